"""Passes over all the records for a fixed list of rules, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress, finish
from idml_widget.rules.counting.conditions import ALWAYS, Conditions
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.index import Index, bits_of, build_index, rows_in
from idml_widget.rules.counting.strata import Strata
from idml_widget.rules.statistics import holdout

_CELLS = 2**22  # rules x groups counted at a time
_BLOCK = 2**17  # records whose items stay in the processor's cache while they are indexed
_SMALL_BLOCK = 2**16  # more records than this are worth indexing on two threads


@dataclass(frozen=True, eq=False)
class Census:
    """Indexes blocks of records for just the conditions that some rules use."""

    records: Records
    conditions: Conditions
    rules: np.ndarray
    strata: Strata
    counter: Counter

    def blocks(
        self, stage: str, together: np.ndarray | None = None, sides: np.ndarray | None = None
    ) -> Iterator[tuple[Index, Progress]]:
        """Records with the same value in `together` are in one block.

        Given `sides`, searched records are passed over, and tested ones get groups of their own.
        """
        n, consequents = len(self.records), np.unique(self.rules[:, 0])

        def indexed(block: np.ndarray) -> tuple[Index, int]:
            rows = block if sides is None else block[sides[block] != holdout.SEARCHED]
            job = build_index(
                self.records, self.conditions, rows, self.rules.ravel(), self.strata, consequents,
                apart=None if sides is None else sides[rows] == holdout.TESTED,
            )  # fmt: skip
            return finish(job), len(block)

        done = 0
        for index, size in self.counter.ahead(indexed, _blocks(n, together)):
            yield index, Progress(stage, done, n)
            done += size

    def batches(self, index: Index, progress: Progress) -> Iterator[tuple[slice, np.ndarray]]:
        """Some of the rules at a time, and their counts as `Counter.count` gives them."""
        step = max(1, min(_CELLS // index.n_groups, 2**28 // index.bits.shape[1]))
        for start in range(0, len(self.rules), step):
            some = slice(start, start + step)
            yield some, finish(self.counter.count(index, self.rules[some], progress))

    def held_out(self, sides: np.ndarray) -> Job[np.ndarray]:
        """[2, rules, strata, 2]: the counts on all held-out records, and on the tested ones."""
        counts = np.zeros((len(self.rules), 2, self.strata.size, 2), np.int32)
        for index, progress in self.blocks("Testing rules", sides=sides):
            for some, found in self.batches(index, progress):
                counts[some] += found.astype(np.int32).reshape(-1, 2, self.strata.size, 2)
                yield progress
        return np.stack([counts[:, 0] + counts[:, 1], counts[:, 1]])

    def cover(self) -> np.ndarray:
        """bool [rules, records]: whether the record meets all the rule's conditions."""
        found = np.zeros((len(self.rules), len(self.records)), bool)
        for index, _ in self.blocks("Matching records"):
            for at, rule in enumerate(self.rules):
                found[at, index.rows[rows_in(bits_of(index, rule[1:]))]] = True
        return found


def add_bases(rules: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rules and then their consequents with no condition; and the line of each rule's."""
    consequents, which = np.unique(rules[:, 0], return_inverse=True)
    bases = np.full((len(consequents), rules.shape[1]), ALWAYS, np.int32)
    bases[:, 0] = consequents
    return np.concatenate([rules, bases]), len(rules) + which


def _blocks(n: int, together: np.ndarray | None) -> Iterator[np.ndarray]:
    size = min(_BLOCK, max(_SMALL_BLOCK, -(-n // 2)))
    if together is None:
        for start in range(0, n, size):
            yield np.arange(start, min(start + size, n))
    elif n:
        rows = np.argsort(together, kind="stable")
        firsts = np.searchsorted(together, together[rows[::size]], sorter=rows)
        yield from np.split(rows, np.unique(firsts)[1:])
