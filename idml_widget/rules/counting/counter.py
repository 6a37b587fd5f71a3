"""Counting the records that meet a rule."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise

import numpy as np
from joblib import effective_n_jobs

from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.compiled import kernel, popcount
from idml_widget.rules.counting.conditions import ALWAYS
from idml_widget.rules.counting.index import (
    FIRST,
    HAS,
    KNOWN,
    LACKS,
    LAST,
    SIZE,
    START,
    STOP,
    Index,
    holds,
)

_WORDS_PER_ROW = 32  # looking up one row costs about as much as intersecting this many words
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
        """[rules, groups, 2]: records with the conditions and a known outcome; those with it.

        The first is left at 0 where the second is under `least` over all groups.
        """
        counts = np.zeros((len(rules), index.n_groups, 2))
        rules, words = np.ascontiguousarray(rules, np.int32), index.bits.shape[1]

        def work(part: slice) -> None:
            _count(index, rules[part], least, np.empty(words, np.uint64), counts[part])

        yield from self.share(work, len(rules), words, progress)
        return counts

    def ahead[T, R](self, work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """Each task's result in turn, made two at a time if there is a second thread."""
        tasks = iter(tasks)
        for task in tasks:
            others = [self._pool.submit(work, other) for other in islice(tasks, self._threads > 1)]
            yield work(task)
            yield from (other.result() for other in others)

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


@kernel
def _count(
    index: Index, rules: np.ndarray, least: int, met: np.ndarray, counts: np.ndarray
) -> None:
    # Unsigned indices need no check for a negative one, so the loops over words are vectorised.
    bits, about, weighted = index.bits, index.about, len(index.weights) > 0
    for at in range(len(rules)):
        known, total = about[rules[at, 0], KNOWN], 0
        for start in range(2):  # with the consequent, then without
            if start and total < least:
                break
            rare, first, last, must_walk = ALWAYS, 0, len(met), False
            for place in range(start, rules.shape[1]):
                condition = rules[at, place]
                rare = condition if about[condition, SIZE] < about[rare, SIZE] else rare
                first = max(first, about[condition, FIRST])
                last = min(last, about[condition, LAST])
                must_walk |= about[condition, HAS] < 0

            if must_walk or about[rare, SIZE] * _WORDS_PER_ROW <= last - first:
                for entry in range(about[rare, START], about[rare, STOP]):
                    row = np.int64(index.item_rows[entry])
                    found = np.int64(bits[known, row >> 6]) >> (row & 63) & 1 == 1
                    for place in range(start, rules.shape[1]):
                        if found and rules[at, place] != rare and rules[at, place] != ALWAYS:
                            found = holds(index, row, rules[at, place])
                    if found:
                        total += 1
                        counts[at, index.groups[row], 1 - start] += (
                            index.weights[row] if weighted else 1.0
                        )
                continue

            for word in range(np.uint64(first), np.uint64(last)):
                met[word] = bits[known, word]
            for place in range(start, rules.shape[1]):
                has, lacks = about[rules[at, place], HAS], about[rules[at, place], LACKS]
                if rules[at, place] != ALWAYS:
                    for word in range(np.uint64(first), np.uint64(last)):
                        met[word] &= bits[has, word] & ~bits[lacks, word]
            if weighted:
                for place in range(first, last):
                    left = met[place]
                    while left:
                        row = 64 * place + popcount(~left & (left - np.uint64(1)))
                        counts[at, index.groups[row], 1 - start] += index.weights[row]
                        left &= left - np.uint64(1)
                continue
            for segment in range(len(index.segments) - 1):
                begin, size = index.segments[segment], 0
                end = min(last, index.segments[segment + 1])
                for word in range(np.uint64(max(first, begin)), np.uint64(end)):
                    size += popcount(met[word])
                total += size
                counts[at, index.groups[64 * begin], 1 - start] += size
