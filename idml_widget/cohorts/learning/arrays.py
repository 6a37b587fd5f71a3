"""Names for the array types of this package, and the two operations all its stages share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = sparse.csr_array


def at_most(rows: Ints, limit: int, rng: np.random.Generator) -> Ints:
    """All of `rows`, or a sorted random sample of `limit` of them."""
    return rows if len(rows) <= limit else np.sort(rng.choice(rows, limit, replace=False))


def principal_axes(
    table: Sparse, count: int, rng: np.random.Generator, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """Leading axes [columns, count] of the centred table, and the spread along each.

    A randomized SVD (Halko, Martinsson and Tropp 2011) that centres implicitly, so the table stays
    sparse. Axes beyond the table's rank are zero. `weights` scale the columns.
    """
    if weights is not None:
        table = sparse.csr_array(
            (table.data * weights[table.indices], table.indices, table.indptr), table.shape
        )
    mean = table.mean(axis=0).astype(np.float32)
    sketch = rng.standard_normal((table.shape[1], count + 8), dtype=np.float32)
    for _ in range(3):
        patients = table @ sketch - mean @ sketch
        sketch = table.T @ patients - np.outer(mean, patients.sum(axis=0))
        sketch = linalg.qr(sketch, mode="economic", check_finite=False)[0]
    patients = (table @ sketch - mean @ sketch).astype(np.float64)
    variances, turn = np.linalg.eigh(patients.T @ patients / len(patients))
    variances, turn = variances[::-1][:count], turn[:, ::-1][:, :count]
    rank = int((variances > 1e-7).sum())
    axes, spread = np.zeros((table.shape[1], count), np.float32), np.zeros(count, np.float32)
    axes[:, :rank], spread[:rank] = sketch @ turn[:, :rank], np.sqrt(variances[:rank])
    return axes if weights is None else axes * weights[:, None], spread
