"""Every rule met so far, with its counts, so that none is counted twice."""

from typing import Any, NamedTuple

import numpy as np

from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.compiled import inlined, kernel
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.index import Index
from idml_widget.rules.counting.measures import Counts
from idml_widget.rules.counting.space import Space, length, simplify

UNCOUNTED = -1


class Table(NamedTuple):
    """A rule's id is its line in every array but `buckets`, a hash table of those ids."""

    buckets: np.ndarray
    rules: np.ndarray  # [capacity, 1 + conditions]
    counts: np.ndarray  # [capacity, 2], as Counter.count gives them
    simpler: np.ndarray  # [capacity, conditions] ids of the forms that are one step simpler, or -1
    bases: np.ndarray  # [capacity] id of the form with no condition
    ceilings: np.ndarray  # [capacity] the highest confidence among all the simpler forms
    fitness: np.ndarray  # [capacity] -inf unless the rule passes every filter
    nested: np.ndarray  # [capacity] whether a nest holds the rule


def _empty_table(capacity: int, max_conditions: int) -> Table:
    return Table(
        buckets=np.full(2 * capacity, -1, np.int32),
        rules=np.empty((capacity, 1 + max_conditions), np.int32),
        counts=np.empty((capacity, 2), np.int64),
        simpler=np.empty((capacity, max_conditions), np.int32),
        bases=np.empty(capacity, np.int32),
        ceilings=np.empty(capacity),
        fitness=np.empty(capacity),
        nested=np.zeros(capacity, bool),
    )


class RuleCache:
    """A growing table of distinct rules. Ids are given in order of arrival."""

    def __init__(self, space: Space, max_conditions: int) -> None:
        self.space = space
        self.table = _empty_table(2**12, max_conditions)
        self.size = 0

    def add(self, rules: np.ndarray) -> np.ndarray:
        """The ids of the rules. Those not met before are added, uncounted."""
        self._reserve(len(rules))
        ids = np.empty(len(rules), np.int64)
        self.size = _add_all(self.table, self.size, rules, ids)
        return ids

    def find(self, rules: np.ndarray) -> np.ndarray:
        """The ids of the rules; -1 for one that was never met."""
        ids = np.empty(len(rules), np.int64)
        _find_all(self.table, np.ascontiguousarray(rules), ids)
        return ids

    def add_simpler_forms(self, start: int, least: int) -> None:
        """Add all simpler forms of the rules from id `start` on, unless counted under `least`."""
        scratch = np.empty_like(self.table.rules[0])
        while start < self.size:
            self._reserve(len(scratch))
            start, self.size = _add_forms(self.table, self.space, start, self.size, least, scratch)

    def count(
        self, start: int, index: Index, counter: Counter, progress: Progress, least: int
    ) -> Job[None]:
        """Count the rules from id `start` on."""
        new = slice(start, self.size)
        rules = self.table.rules[new]
        self.table.counts[new] = yield from counter.count(index, rules, progress, least)

    def compare(self, start: int) -> None:
        """Set the ceilings of the rules from id `start` on, once all their forms are counted."""
        _compare(self.table, start, self.size)

    def counts(self, ids: np.ndarray) -> Counts:
        """The counts of rules that have been compared with their simpler forms."""
        own, base = self.table.counts[ids], self.table.counts[self.table.bases[ids]]
        return Counts(own[:, 1], own[:, 0], base[:, 1], base[:, 0], self.table.ceilings[ids])

    def forms(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of a rule (as a position in `ids`) and the id of one of its simpler forms."""
        pairs = [np.empty(0, np.int64)]
        owners, forms = np.arange(len(ids)), ids
        while len(forms):
            simpler = self.table.simpler[forms]
            pairs.append(np.unique((owners[:, None] * self.size + simpler)[simpler >= 0]))
            owners, forms = np.divmod(pairs[-1], self.size)
        return np.divmod(np.unique(np.concatenate(pairs)), self.size)

    def _reserve(self, more: int) -> None:
        old = self.table
        if self.size + more > len(old.rules):
            capacity = 1 << (self.size + more - 1).bit_length()
            self.table = _empty_table(capacity, old.simpler.shape[1])
            _add_all(self.table, 0, old.rules[: self.size], np.empty(self.size, np.int64))
            for new_column, old_column in zip(self.table[2:], old[2:], strict=True):
                new_column[: self.size] = old_column[: self.size]


@inlined
def bucket(table: Table, rule: np.ndarray) -> int:
    """The bucket that holds the rule's id, or else the empty one (-1) where it belongs."""
    mixed = np.uint64(0)
    for at in range(len(rule)):
        mixed = (mixed + np.uint64(rule[at] + 2)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    mask = len(table.buckets) - 1
    place: Any = np.int64(mixed >> np.uint64(1)) & mask
    while table.buckets[place] >= 0:
        same = True
        for at in range(len(rule)):
            same &= table.rules[table.buckets[place], at] == rule[at]
        if same:
            break
        place = (place + 1) & mask
    return place


@inlined
def copy_rule(source: np.ndarray, target: np.ndarray) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@inlined
def _add(table: Table, size: int, rule: np.ndarray) -> int:
    """The rule's id, which is `size` if the rule is new."""
    place = bucket(table, rule)
    if table.buckets[place] < 0:
        table.buckets[place] = size
        copy_rule(rule, table.rules[size])
        table.counts[size, 0] = table.counts[size, 1] = UNCOUNTED
        for at in range(len(rule) - 1):
            table.simpler[size, at] = -1
        table.bases[size] = size
        table.ceilings[size] = 0.0
        table.fitness[size] = -np.inf
    return table.buckets[place]


@kernel
def _add_all(table: Table, size: int, rules: np.ndarray, ids: np.ndarray) -> int:
    for at in range(len(rules)):
        ids[at] = _add(table, size, rules[at])
        size = max(size, ids[at] + 1)
    return size


@kernel
def _find_all(table: Table, rules: np.ndarray, ids: np.ndarray) -> None:
    for at in range(len(rules)):
        ids[at] = table.buckets[bucket(table, rules[at])]


@kernel
def _add_forms(
    table: Table, space: Space, start: int, size: int, least: int, form: np.ndarray
) -> tuple[int, int]:
    """Stops early when the table is full. New forms join the queue, so theirs are added too."""
    while start < size and size + len(form) <= len(table.rules):
        if table.counts[start, 1] >= least or table.counts[start, 1] == UNCOUNTED:
            for at in range(length(table.rules[start])):
                copy_rule(table.rules[start], form)
                simplify(space, form, at + 1)
                table.simpler[start, at] = _add(table, size, form)
                size = max(size, table.simpler[start, at] + 1)
        start += 1
    return start, size


@kernel
def _compare(table: Table, start: int, stop: int) -> None:
    # Forms mostly come after their rule, so going backwards settles in two or three passes.
    changed = True
    while changed:
        changed = False
        for rule in range(stop - 1, start - 1, -1):
            for at in range(table.simpler.shape[1]):
                form = table.simpler[rule, at]
                if form < 0:
                    break
                confidence = table.counts[form, 1] / max(1, table.counts[form, 0])
                ceiling = max(confidence, table.ceilings[form])
                if ceiling > table.ceilings[rule]:
                    table.ceilings[rule] = ceiling
                    changed = True
                if at == 0 and table.bases[rule] != table.bases[form]:
                    table.bases[rule] = table.bases[form]
                    changed = True
