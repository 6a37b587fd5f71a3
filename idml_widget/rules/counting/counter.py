"""Counting the records that hold a set of items.

A rule is a row of item positions: its consequent, then its conditions in rising order, then -1s.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from joblib import effective_n_jobs

from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.compiled import called, kernel, popcount
from idml_widget.rules.counting.index import Index, holds, holds_all, is_set, rarest

_WORDS_PER_ROW = 16  # looking up one row costs about as much as intersecting this many words
_STEP_WORDS = 2**26  # rules x words counted between two reports of progress
_THREAD_WORDS = 2**18  # with fewer rules x words, waking a thread costs more than it saves


class Counter:
    """Counts many rules at a time, on several threads where that pays. Use it in a `with`."""

    def __init__(self, n_jobs: int | None) -> None:
        self._threads: int = effective_n_jobs(n_jobs)
        self._pool = ThreadPoolExecutor(self._threads, thread_name_prefix="idml-count")

    def __enter__(self) -> "Counter":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def count(
        self, index: Index, rules: np.ndarray, progress: Progress, least: int = 0
    ) -> Job[np.ndarray]:
        """[rules, 2]: records with the conditions and a known outcome; those with the consequent.

        The first is left at 0 where the second is under `least`.
        """
        counts = np.zeros((len(rules), 2), np.int64)
        words = index.bits.shape[1]

        def work(part: slice) -> None:
            _count(index, rules[part], least, np.empty(words, np.uint64), counts[part])

        yield from self.share(work, len(rules), words, progress)
        return counts

    def share(
        self, work: Callable[[slice], None], n_rules: int, words: int, progress: Progress
    ) -> Job[None]:
        """Call `work` on slices that cover the rules, repeating `progress` if that takes long."""
        step = max(self._threads, _STEP_WORDS // words)
        for start in range(0, n_rules, step):
            if start:
                yield progress
            stop = min(start + step, n_rules)
            parts = min(self._threads, max(1, (stop - start) * words // _THREAD_WORDS))
            cuts = [start + (stop - start) * part // parts for part in range(parts + 1)]
            slices = [slice(*ends) for ends in pairwise(cuts)]
            others = [self._pool.submit(work, part) for part in slices[1:]]
            work(slices[0])
            for other in others:
                other.result()


@called
def _size(index: Index, items: np.ndarray, within: int, scratch: np.ndarray) -> int:
    """How many of the records marked in line `within` have all the items."""
    rare = rarest(index, items)
    first, last = 0, len(scratch) - 1  # the words in which every item occurs
    walk = False
    for at in range(len(items)):
        if items[at] >= 0:
            start, stop = index.item_starts[items[at]], index.item_starts[items[at] + 1]
            if start == stop:
                return 0
            first = max(first, index.item_rows[start] >> 6)
            last = min(last, index.item_rows[stop - 1] >> 6)
            walk |= index.slots[items[at]] < 0 or (stop - start) * _WORDS_PER_ROW < last - first
    total = 0
    if walk:
        for at in range(index.item_starts[rare], index.item_starts[rare + 1]):
            row = index.item_rows[at]
            if holds_all(index, row, items, rare) and is_set(index, within, row):
                total += 1
        return total
    marked = index.bits[within, first : last + 1]
    for word in range(len(marked)):
        scratch[word] = marked[word]
    for at in range(len(items)):
        if items[at] >= 0:
            line = index.bits[index.slots[items[at]], first : last + 1]
            for word in range(len(line)):
                scratch[word] &= line[word]
    for word in range(len(marked)):
        total += popcount(scratch[word])
    return total


@kernel
def _count(
    index: Index, rules: np.ndarray, least: int, scratch: np.ndarray, counts: np.ndarray
) -> None:
    for at in range(len(rules)):
        rule = rules[at]
        within = index.known[rule[0]]
        counts[at, 1] = _size(index, rule, within, scratch)
        if counts[at, 1] >= least:
            counts[at, 0] = _size(index, rule[1:], within, scratch)


def covered_rows(index: Index, conditions: np.ndarray) -> np.ndarray:
    """The rows, in rising order, that have all of one or more conditions."""
    starts = index.item_starts
    rare = min(conditions[conditions >= 0], key=lambda item: starts[item + 1] - starts[item])
    rows = index.item_rows[starts[rare] : starts[rare + 1]].copy()
    return rows[: _keep_covered(index, conditions, rare, rows)]


@kernel
def _keep_covered(index: Index, conditions: np.ndarray, rare: int, rows: np.ndarray) -> int:
    kept = len(rows)
    for item in conditions:
        if item >= 0 and item != rare:
            before, kept = kept, 0
            for at in range(before):
                rows[kept] = rows[at]
                kept += holds(index, rows[at], item)
    return kept


def outcomes(index: Index, rows: np.ndarray, consequent: int) -> np.ndarray:
    """For each row: 1 with the consequent, 0 without, and -1 if its field is missing."""
    found = np.empty(len(rows), np.int8)
    _read_outcomes(index, rows, consequent, found)
    return found


@kernel
def _read_outcomes(index: Index, rows: np.ndarray, consequent: int, found: np.ndarray) -> None:
    for at in range(len(rows)):
        known = is_set(index, index.known[consequent], rows[at])
        found[at] = np.int8(holds(index, rows[at], consequent)) + np.int8(known) - 1
