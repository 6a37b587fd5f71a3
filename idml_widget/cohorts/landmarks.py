"""Placing many patients on a map that UMAP drew from a sample of them."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from idml_widget.cohorts.learning.threads import in_blocks
from idml_widget.progress import Job

Floats = NDArray[np.float32]

_AROUND = 8  # the landmarks on the map, about a patient's nearest, that decide the patient's place
_SHARPNESS = 3  # of the weights: the power of the ratio of squared distances
_BLOCK = 4_096
_CACHED = 256  # patients at a time, so that their distances stay in the processor's cache


def place(embedding: Floats, landmarks: Floats, points: Floats) -> Job[Floats]:
    """Each patient at a weighted mean of the `points` of the `landmarks` most like them.

    Only landmarks next to the nearest one on the map count, or a patient who resembles two islands
    would land in the empty space between them.
    """
    gaps, around = KDTree(points).query(points, range(1, min(_AROUND, len(points)) + 1))
    # Means clump about the landmarks. A nudge by how each patient differs from the nearest spreads
    # them over the room there is, and keeps identical patients together.
    room = 0.5 * np.median(gaps, axis=1, keepdims=True)
    sideways = np.random.default_rng(0).normal(size=(landmarks.shape[1], 2)).astype(np.float32)
    # With a column of ones beside the patients, one product ranks the landmarks by distance.
    ranker = np.vstack([-2 * landmarks.T, (landmarks**2).sum(axis=1)])

    def place_block(rows: slice) -> Floats:
        block = embedding[rows]
        ones = np.hstack([block, np.ones((len(block), 1), np.float32)])
        parts = np.split(ones, range(_CACHED, len(ones), _CACHED))
        nearest = np.concatenate([(part @ ranker).argmin(axis=1) for part in parts])
        near = around[nearest]
        differs = block[:, None] - landmarks[near]  # [patients, around, dimensions]
        squared = np.maximum(np.einsum("pld,pld->pl", differs, differs), 1e-9)
        weights = (squared.min(axis=1, keepdims=True) / squared) ** _SHARPNESS
        weights /= weights.sum(axis=1, keepdims=True)
        nudge = differs[:, 0] @ sideways / (np.sqrt(squared[:, :1]) + 1e-4)
        placed: Floats = np.einsum("pl,plx->px", weights, points[near]) + room[nearest] * nudge
        return placed

    return np.vstack((yield from in_blocks(place_block, len(embedding), _BLOCK, "Drawing the map")))
