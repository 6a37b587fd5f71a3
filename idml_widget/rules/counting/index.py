"""Records by condition: packed bits for the commoner ones, and a list of rows for each."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.compiled import inlined, kernel
from idml_widget.rules.counting.conditions import ALWAYS, NEVER, Conditions
from idml_widget.rules.counting.strata import Strata

_BITS_BUDGET = 256 * 2**17  # bytes; the commonest items get packed bits until it is spent
_FEWEST_LINES = 512  # but so many get them however many records there are
_STEP_RECORDS = 2**17  # records indexed between two reports of progress

# The columns of `Index.about`. A condition holds in the rows of line HAS of `bits` that are not in
# line LACKS; a rare item has no line (-1). Line KNOWN marks where its field is not missing. Its
# SIZE rows are item_rows[START:STOP], and lie in the words from FIRST up to LAST. An absence has
# no list of its own: it has everyone's, and a SIZE above all others.
HAS, LACKS, KNOWN, SIZE, START, STOP, FIRST, LAST = range(8)
EVERYONE, NO_ONE = 0, 1


class Index(NamedTuple):
    """Some of the records, in segments of whole words that each hold one group's."""

    bits: np.ndarray  # uint64 [lines, words]
    about: np.ndarray  # [conditions, 8]
    item_rows: np.ndarray
    record_starts: np.ndarray  # [rows + 1] into record_items
    record_items: np.ndarray
    segments: np.ndarray  # [segments + 1] the word at which each starts
    rows: np.ndarray  # [rows] the position among the records; -1 for a segment's padding
    groups: np.ndarray  # [rows] what each row is counted under
    n_groups: int
    weights: np.ndarray  # [rows], or empty if each row counts as one


def build_index(
    records: Records,
    conditions: Conditions,
    rows: np.ndarray,
    wanted: np.ndarray,
    strata: Strata,
    consequents: np.ndarray,
    apart: np.ndarray | None = None,
    least: int = 0,
) -> Job[Index]:
    """Index some rows for the `wanted` conditions, with a group for each stratum.

    The rows marked in `apart` get a second set of groups. If there is one of the `consequents`,
    its records come first, where they fill few words and count quickly; and an item is not
    wanted unless `least` of them have it.
    """
    is_wanted = np.zeros(len(conditions), bool)
    is_wanted[wanted] = True
    n = conditions.n_items
    pinned = is_wanted[conditions.absences].copy()  # the items that must have a line
    ranged = set(conditions.field[conditions.ranges][is_wanted[conditions.ranges]].tolist())
    numbers = [bands for bands in conditions.bands if conditions.field[bands[0]] in ranged]
    for bands in numbers:
        pinned[bands] = True

    marks, first_mark = strata.marks.copy(), len(strata.table)
    if len(consequents) == 1 and consequents[0] != NEVER:
        marks[conditions.low[consequents[0]] : conditions.high[consequents[0]] + 1] |= first_mark
    sizes, labels = np.zeros(n, np.int64), np.zeros(len(rows), np.int32)
    source = records.record_starts, records.record_items
    for start in range(0, len(rows), _STEP_RECORDS):
        step = slice(start, start + _STEP_RECORDS)
        _survey(*source, rows[step], marks, sizes, labels[step])
        if start:
            yield Progress("Indexing records", start, 2 * len(rows))
    if least and (marks >= first_mark).any():
        cases, shared = rows[labels >= first_mark], np.zeros(n, np.int64)
        _survey(*source, cases, marks, shared, np.zeros(len(cases), np.int32))
        is_wanted[:n] &= shared >= least
    sizes *= is_wanted[:n] | pinned
    n_groups = strata.size * (1 if apart is None else 2)
    segment = strata.table[labels % first_mark] + n_groups * (labels < first_mark)
    rows, groups, segments = _padded(
        rows, segment if apart is None else segment + strata.size * apart
    )

    words = len(rows) // 64
    single = np.unique(conditions.field[:n][~conditions.is_code[:n]])
    known = np.where(
        conditions.is_code[:n], EVERYONE, 2 + np.searchsorted(single, conditions.field[:n])
    )
    commonest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    pinned[commonest[: max(_FEWEST_LINES, _BITS_BUDGET // (8 * words))]] = True
    lines = np.where(sizes > 0, -1, NO_ONE)
    lines[pinned] = 2 + len(single) + np.arange(pinned.sum())
    n_lines = 2 + len(single) + pinned.sum()
    starts = np.concatenate([[0], np.cumsum(sizes)])
    index = Index(
        bits=np.zeros((n_lines + sum(len(bands) + 1 for bands in numbers), words), np.uint64),
        about=np.empty((len(conditions), 8), np.int64),
        item_rows=np.zeros(starts[-1] + 1, np.int32),
        record_starts=np.zeros(len(rows) + 1, np.int64),
        record_items=np.empty(starts[-1], records.record_items.dtype),
        segments=segments,
        rows=rows,
        groups=groups % n_groups,
        n_groups=n_groups,
        weights=np.empty(0),
    )
    ends = np.where(sizes > 0, starts[:-1], -1)
    for start in range(0, len(rows), _STEP_RECORDS):
        _fill(index, *source, start, min(start + _STEP_RECORDS, len(rows)), lines, known, ends)
        if start:
            yield Progress("Indexing records", len(rows) + start, 2 * len(rows))

    about, low, high = index.about, conditions.low, conditions.high
    about[:, HAS], about[:, LACKS] = conditions.spread(lines, NO_ONE), NO_ONE
    about[:, KNOWN] = conditions.spread(known, EVERYONE)
    about[:, START], about[:, STOP] = starts[low], starts[high + 1]
    about[:, SIZE] = conditions.total(sizes)
    about[:, FIRST] = index.item_rows[about[:, START]] >> 6
    about[:, LAST] = (index.item_rows[about[:, STOP] - 1] >> 6) + 1
    # A range is "from its first band up", less "from the band after its last up".
    upwards = np.full(n, NO_ONE)
    for bands in numbers:
        upwards[bands] = n_lines + np.arange(len(bands))
        index.bits[upwards[bands]] = np.bitwise_or.accumulate(index.bits[lines[bands[::-1]]])[::-1]
        n_lines += len(bands) + 1
    ranges = conditions.ranges
    about[ranges, HAS] = upwards[low[ranges]]
    about[ranges, LACKS] = np.where(
        upwards[high[ranges]] == NO_ONE, NO_ONE, upwards[high[ranges]] + 1
    )
    about[ranges, FIRST], about[ranges, LAST] = 0, words
    about[conditions.absences] = about[ALWAYS] = (
        EVERYONE,
        NO_ONE,
        EVERYONE,
        2**40,
        0,
        starts[-1],
        0,
        words,
    )
    about[conditions.absences, LACKS] = lines
    about[NEVER] = NO_ONE, NO_ONE, EVERYONE, 0, 0, 0, 0, 0
    return index


def _padded(rows: np.ndarray, segment: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows by segment, each filled up with -1s to whole words; their segments; the edges."""
    sizes = np.bincount(segment, minlength=1)
    words = -(-sizes // 64)
    words[0] += not len(rows)
    edges = np.concatenate([[0], np.cumsum(words)])
    padding = 64 * edges[:-1] - (np.cumsum(sizes) - sizes)
    padded = np.full(64 * edges[-1], -1, np.int64)
    order = np.argsort(segment.astype(np.uint16), kind="stable")
    padded[np.arange(len(rows)) + padding.repeat(sizes)] = rows[order]
    return padded, np.arange(len(sizes), dtype=np.int32).repeat(64 * words), np.unique(edges)


@kernel
def _survey(
    starts: np.ndarray,
    items: np.ndarray,
    rows: np.ndarray,
    marks: np.ndarray,
    sizes: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Count the rows that have each item, and join the marks of each row's items."""
    for offset in range(len(rows)):
        for at in range(starts[rows[offset]], starts[rows[offset] + 1]):
            sizes[items[at]] += 1
            labels[offset] |= marks[items[at]]


@kernel
def _fill(
    index: Index,
    starts: np.ndarray,
    items: np.ndarray,
    first: int,
    last: int,
    lines: np.ndarray,
    known: np.ndarray,
    ends: np.ndarray,
) -> None:
    """`ends` is where each item's next row goes, or -1 for an item that is not wanted."""
    bits, filled = index.bits, index.record_starts[first]
    for row in range(first, last):
        record, word, bit = index.rows[row], row >> 6, np.uint64(1 << (row & 63))
        if record >= 0:
            bits[EVERYONE, word] |= bit
            for at in range(np.uint64(starts[record]), np.uint64(starts[record + 1])):
                item = items[at]
                if known[item] != EVERYONE:
                    bits[known[item], word] |= bit
                if ends[item] >= 0:
                    if lines[item] >= 0:
                        bits[lines[item], word] |= bit
                    index.item_rows[ends[item]] = row
                    ends[item] += 1
                    index.record_items[filled] = item
                    filled += 1
        index.record_starts[row + 1] = filled


@inlined
def holds(index: Index, row: np.int64, condition: np.int32) -> bool:
    """Whether a record meets a condition."""
    has, lacks = index.about[condition, HAS], index.about[condition, LACKS]
    if has >= 0:
        return (
            np.int64(index.bits[has, row >> 6] & ~index.bits[lacks, row >> 6]) >> (row & 63) & 1
            == 1
        )
    found = False
    for at in range(index.record_starts[row], index.record_starts[row + 1]):
        found |= index.record_items[at] == condition
    return found


def bits_of(index: Index, conditions: np.ndarray) -> np.ndarray:
    """The packed rows that meet all of some conditions."""
    met = index.bits[EVERYONE].copy()
    for has, lacks, _, _, start, stop, _, _ in index.about[conditions].tolist():
        if has >= 0:
            met &= index.bits[has] & ~index.bits[lacks]
        else:
            rows, line = index.item_rows[start:stop], np.zeros_like(met)
            np.add.at(line, rows >> 6, np.uint64(1) << (rows & 63).astype(np.uint64))
            met &= line
    return met


@contextmanager
def narrowed(index: Index, bits: np.ndarray) -> Iterator[None]:
    """Meanwhile, only the rows in `bits` are counted."""
    lines = np.flatnonzero(np.bincount(index.about[:, KNOWN]))
    whole = index.bits[lines]
    index.bits[lines] &= bits
    yield
    index.bits[lines] = whole


def rows_in(bits: np.ndarray) -> np.ndarray:
    """The places of the set bits."""
    words = np.flatnonzero(bits)
    places = np.flatnonzero(np.unpackbits(bits[words].view(np.uint8), bitorder="little").view(bool))
    return words[places >> 6] * 64 + (places & 63)
