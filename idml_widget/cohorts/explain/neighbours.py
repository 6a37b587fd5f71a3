"""Who is near whom in the learned space."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin_min

from idml_widget.cohorts.learning.links import Rows

_MOST_ANCHORS = 500


def typical(embedding: NDArray[np.float32], rows: Rows, n: int) -> NDArray[np.int64]:
    """The `n` of `rows` nearest their own centre, nearest first."""
    distance = np.linalg.norm(embedding[rows] - embedding[rows].mean(axis=0), axis=1)
    return rows[np.argsort(distance, kind="stable")[:n]]


def similar(embedding: NDArray[np.float32], rows: Rows, n: int, among: Rows) -> NDArray[np.int64]:
    """The `n` others of `among` nearest to `rows`, nearest first."""
    others = np.setdiff1d(among, rows)
    if not len(others):
        return others
    anchors = embedding[rows[:: -(-len(rows) // _MOST_ANCHORS)]]
    # The nearest member follows a selection's shape; the centre keeps a stray from leading it off.
    nearest = pairwise_distances_argmin_min(embedding[others], anchors)[1]
    centre = np.linalg.norm(embedding[others] - anchors.mean(axis=0), axis=1)
    return others[np.argsort(nearest + centre, kind="stable")[:n]]
