"""Which items follow from which: a principal code, the code, and the groups that hold it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

Marks = NDArray[np.bool_]


def implied_items(pairs: Sequence[tuple[int, int]], is_group: Marks) -> NDArray[np.int32]:
    """`Records.implied`, from pairs of an item and one that it directly implies."""
    n_items = len(is_group)
    if not pairs:
        return np.empty((n_items, 0), np.int32)
    edges = sparse.csr_array((np.ones(len(pairs)), np.transpose(pairs)), (n_items, n_items))
    reach = edges
    while (wider := reach + reach @ edges).nnz > reach.nnz:
        reach = wider
    reach = reach.sign()
    # A group lies in another if all its codes do.
    members = sparse.diags_array(1.0 - is_group) @ reach
    shared = (members.T @ members).tocoo()
    inside = (shared.data == shared.diagonal()[shared.row]) & (shared.row != shared.col)
    inside &= is_group[shared.row] & is_group[shared.col]
    nested = (shared.data[inside], (shared.row[inside], shared.col[inside]))
    reach = (reach + sparse.csr_array(nested, reach.shape)).tocsr()
    reach.sort_indices()
    lengths = np.diff(reach.indptr)
    implied = np.full((n_items, lengths.max()), -1, np.int32)
    implied[np.arange(lengths.max()) < lengths[:, None]] = reach.indices
    return implied


def implying(marks: Marks, implied: NDArray[np.int32]) -> Marks:
    """The marked items, and those that imply one of them."""
    return marks | np.append(marks, False)[implied].any(axis=1)


def standing_for(marks: Marks, items: pd.DataFrame, implied: NDArray[np.int32]) -> Marks:
    """The marked items, those that imply one, and groups that owe most of their count to them."""
    marks = implying(marks, implied)
    members, slots = np.nonzero(implied >= 0)
    groups = implied[members, slots]
    is_group = items["is_group"].to_numpy()
    # Only plain codes count: not groups, and not principal codes, whose parent is no group.
    counts = items["count"].to_numpy() * (~is_group & is_group[items["parent"]])
    total, marked = (
        np.bincount(groups, weights[members], len(items)) for weights in (counts, counts * marks)
    )
    return marks | (is_group & (2 * marked > total))
