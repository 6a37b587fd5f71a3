"""Records by item: packed bits for the commoner items, and a list of rows for each."""

from typing import NamedTuple

import numpy as np

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.compiled import inlined, kernel

_BITS_BUDGET = 256 * 2**17  # bytes; the commonest items get packed bits until it is spent
_STEP_RECORDS = 2**17  # records indexed between two reports of progress


class Index(NamedTuple):
    """Some of the records, by item and by record. Rows count from 0 within the index."""

    bits: np.ndarray  # uint64 [slots, words]
    slots: np.ndarray  # [items] the item's line of `bits`, or -1 if it is too rare to have one
    known: np.ndarray  # [items] the line of `bits` that marks where the item's field is not missing
    item_starts: np.ndarray  # [items + 1] into item_rows
    item_rows: np.ndarray
    record_starts: np.ndarray  # [rows + 1] into record_items
    record_items: np.ndarray


def field_lines(records: Records) -> np.ndarray:
    """For each item, 0 if its field is a set and so never missing, else the field's own number."""
    single = [field for field, kind in records.fields.items() if kind != "set"]
    lines = {field: line for line, field in enumerate(single, start=1)}
    return np.array([lines.get(field, 0) for field in records.items["field"].tolist()], np.int32)


def build_index(
    records: Records, rows: np.ndarray, wanted: np.ndarray, known: np.ndarray
) -> Job[Index]:
    """Index the given rows for the items where `wanted` is true. `known` is from `field_lines`."""
    source = records.record_starts, records.record_items
    steps = range(0, len(rows), _STEP_RECORDS)
    sizes = np.zeros(len(wanted), np.int64)
    for start in steps:
        _tally_items(*source, rows[start : start + _STEP_RECORDS], sizes)
        if start:
            yield Progress("Indexing records", start, 2 * len(rows))
    sizes *= wanted

    words = max(1, -(-len(rows) // 64))
    masks = int(known.max(initial=0)) + 1
    commonest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    packed = commonest[: _BITS_BUDGET // (8 * words)]
    slots = np.full(len(wanted), -1, np.int32)
    slots[packed] = masks + np.arange(len(packed))
    item_starts = np.concatenate([[0], np.cumsum(sizes)])
    index = Index(
        bits=np.zeros((masks + len(packed), words), np.uint64),
        slots=slots,
        known=known,
        item_starts=item_starts,
        item_rows=np.empty(item_starts[-1], np.int32),
        record_starts=np.zeros(len(rows) + 1, np.int64),
        record_items=np.empty(item_starts[-1], records.record_items.dtype),
    )
    ends = item_starts[:-1].copy()
    for start in steps:
        _fill(index, *source, rows[start : start + _STEP_RECORDS], start, wanted, ends)
        if start:
            yield Progress("Indexing records", len(rows) + start, 2 * len(rows))
    return index


def grouped_by(records: Records, rows: np.ndarray, item: int) -> Job[np.ndarray]:
    """The rows with those that have the item first, where they fill few words and count quickly."""
    has = np.zeros(len(rows), bool)
    for start in range(0, len(rows), _STEP_RECORDS):
        step = slice(start, start + _STEP_RECORDS)
        _mark(records.record_starts, records.record_items, rows[step], item, has[step])
        yield Progress("Ordering records", start, len(rows))
    return np.concatenate([rows[has], rows[~has]])


@inlined
def bit_of(row: int) -> np.uint64:
    """A row's bit within its word, which is word `row >> 6`."""
    return np.uint64(1) << np.uint64(row & 63)


@kernel
def _tally_items(
    starts: np.ndarray, items: np.ndarray, rows: np.ndarray, sizes: np.ndarray
) -> None:
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            sizes[items[at]] += 1


@kernel
def _mark(
    starts: np.ndarray, items: np.ndarray, rows: np.ndarray, item: int, has: np.ndarray
) -> None:
    for offset in range(len(rows)):
        for at in range(starts[rows[offset]], starts[rows[offset] + 1]):
            has[offset] |= items[at] == item


@kernel
def _fill(
    index: Index,
    starts: np.ndarray,
    items: np.ndarray,
    rows: np.ndarray,
    first: int,
    wanted: np.ndarray,
    ends: np.ndarray,
) -> None:
    filled = index.record_starts[first]
    for offset in range(len(rows)):
        row = first + offset
        word, bit = row >> 6, bit_of(row)
        index.bits[0, word] |= bit
        for at in range(starts[rows[offset]], starts[rows[offset] + 1]):
            item = items[at]
            index.bits[index.known[item], word] |= bit
            if wanted[item]:
                if index.slots[item] >= 0:
                    index.bits[index.slots[item], word] |= bit
                index.item_rows[ends[item]] = row
                ends[item] += 1
                index.record_items[filled] = item
                filled += 1
        index.record_starts[row + 1] = filled


@inlined
def is_set(index: Index, slot: int, row: int) -> bool:
    return index.bits[slot, row >> 6] & bit_of(row) != 0


@inlined
def holds(index: Index, row: int, item: int) -> bool:
    """Whether a record has an item."""
    if index.slots[item] >= 0:
        return is_set(index, index.slots[item], row)
    found = False
    for at in range(index.record_starts[row], index.record_starts[row + 1]):
        found |= index.record_items[at] == item
    return found


@inlined
def holds_all(index: Index, row: int, items: np.ndarray, given: int) -> bool:
    """Whether a record that is known to have the item `given` has all the others too."""
    for at in range(len(items)):
        if items[at] >= 0 and items[at] != given and not holds(index, row, items[at]):
            return False
    return True


@inlined
def rarest(index: Index, items: np.ndarray) -> int:
    """The item in the fewest records, or -1 if there is no item."""
    best, fewest = -1, 0
    for at in range(len(items)):
        item = items[at]
        if item >= 0:
            size = index.item_starts[item + 1] - index.item_starts[item]
            if best < 0 or size < fewest:
                best, fewest = item, size
    return best
