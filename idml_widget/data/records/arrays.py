"""Records as `starts` into one array of items, worked on in pieces that need little memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idml_widget.data.ragged import Ints, pick, run_starts, starts_of
from idml_widget.progress import Job, Progress

_PIECE = 1 << 18


def item_type(n_items: int) -> type[np.uint16] | type[np.int32]:
    """The smaller type that can number this many items."""
    return np.uint16 if n_items <= 1 << 16 else np.int32


def pack(rows: Ints, items: Ints, n_rows: int, n_items: int) -> tuple[NDArray[np.int64], Ints]:
    """Pairs of row and item as `starts` and items, sorted and distinct within a row."""
    bits = max(n_items - 1, 1).bit_length()
    # One sort of packed keys, which numpy does with vector instructions; twice as fast if narrow.
    kind: Any = np.uint32 if (n_rows << bits) <= 1 << 32 else np.uint64
    keys = rows.astype(kind)
    keys <<= kind(bits)
    keys |= items.astype(kind)
    keys.sort()
    if not (is_first := run_starts(keys)).all():
        keys = keys[is_first]
    owners = keys >> kind(bits)
    firsts = np.flatnonzero(run_starts(owners))
    lengths = np.zeros(n_rows, np.int64)
    lengths[owners.take(firsts)] = np.diff(firsts, append=len(keys))
    keys &= kind((1 << bits) - 1)
    return starts_of(lengths), keys.astype(item_type(n_items))


def holding(starts: Ints, items: Ints, wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which records hold one of the `wanted` items."""
    holds = np.zeros(len(starts) - 1, bool)
    for piece in _pieces(len(holds)):
        own = starts[piece.start : piece.stop + 1]
        entries = np.flatnonzero(wanted.take(items[own[0] : own[-1]])) + own[0]
        holds[piece][np.searchsorted(own, entries, side="right") - 1] = True
    return holds


def take(starts: Ints, items: Ints, rows: Ints) -> tuple[NDArray[np.int64], Ints]:
    """The starts and items of some records."""
    new_starts = starts_of(starts[rows + 1] - starts[rows])
    new_items = np.empty(new_starts[-1], items.dtype)
    for piece in _pieces(len(rows)):
        _, entries = pick(starts, rows[piece])
        new_items[new_starts[piece.start] : new_starts[piece.stop]] = items[entries]
    return new_starts, new_items


def count_items(items: Ints, n_items: int) -> Job[NDArray[np.int64]]:
    """How many records hold each item."""
    counts = np.zeros(n_items, np.int64)
    for piece in _pieces(len(items)):
        counts += np.bincount(items[piece], minlength=n_items)
        yield Progress("Counting items", piece.stop, len(items))
    return counts


def _pieces(length: int) -> Iterator[slice]:
    return (slice(start, min(start + _PIECE, length)) for start in range(0, length, _PIECE))
