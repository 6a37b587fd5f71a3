"""Names for the array types of this package, and operations that several stages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Sparse = sparse.csr_array


def at_most(rows: Ints, limit: int, rng: np.random.Generator) -> Ints:
    """All of `rows`, or a sorted random sample of `limit` of them."""
    return rows if len(rows) <= limit else np.sort(rng.choice(rows, limit, replace=False))


def thinned(rows: NDArray[Any], most: int) -> NDArray[Any]:
    """At most so many of the rows, evenly spaced."""
    return rows[:: max(-(-len(rows) // most), 1)]


def unit_rows(table: Floats) -> Floats:
    """Rows of length 1, except that rounding error about zero is not blown up."""
    return table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 0.1)


def principal_axes(table: Sparse, count: int) -> tuple[Floats, Floats]:
    """The leading axes [columns, count], and the variance along each; zero beyond the rank.

    The table is reduced before it is centred, so that it stays sparse.
    """
    directions = randomized_svd(table, count + 1, n_iter=3, random_state=0)[2].T
    reduced = (table @ directions).astype(np.float64)
    variances, turn = np.linalg.eigh(np.atleast_2d(np.cov(reduced.T, bias=True)))
    rank = min(int((variances > 1e-7).sum()), count)
    axes, along = np.zeros((table.shape[1], count), np.float32), np.zeros(count, np.float32)
    axes[:, :rank], along[:rank] = directions @ turn[:, ::-1][:, :rank], variances[::-1][:rank]
    return axes, along
