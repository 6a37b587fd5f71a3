"""Every rule met so far, with its counts, so that none is counted twice."""

from typing import Any, NamedTuple

import numpy as np

from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.compiled import inlined, kernel
from idml_widget.rules.counting.conditions import ALWAYS, NEVER
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.index import Index
from idml_widget.rules.counting.measures import Counts
from idml_widget.rules.counting.space import Space

_ROUNDING = 1e-12


class Table(NamedTuple):
    """A rule's id is its line in every array. Count pairs are records covered, and hits."""

    keys: np.ndarray  # the sum of its conditions' tags, and so the same in any order
    rules: np.ndarray  # [capacity, 1 + conditions]
    counts: np.ndarray  # [capacity, 2]
    by_stratum: np.ndarray  # [capacity, strata, 2]
    simpler: np.ndarray  # [capacity, any] ids of the forms that are one step simpler, or -1
    ceilings: np.ndarray  # the highest confidence among all the simpler forms
    fitness: np.ndarray  # -inf unless the rule passes every filter


class RuleCache:
    """A growing table of distinct rules. Ids are given in order of arrival."""

    def __init__(self, space: Space, max_conditions: int) -> None:
        self.space, self.size = space, 0
        self.tags = np.random.default_rng(0).integers(2**63, size=(2, len(space.conditions)))
        """A random number for each condition as a consequent, and another as a condition."""
        self.tags[:, ALWAYS] = 0
        self.table = Table(
            keys=np.empty(0, np.int64),
            rules=np.empty((0, 1 + max_conditions), np.int32),
            counts=np.empty((0, 2), np.int64),
            by_stratum=np.empty((0, space.strata.size, 2), np.int32),
            simpler=np.empty((0, max_conditions * space.wider.shape[1]), np.int32),
            ceilings=np.empty(0),
            fitness=np.empty(0),
        )
        self._reserve(2**16 if space.strata.size == 1 else 2**12)

    def keys(self, rules: np.ndarray) -> np.ndarray:
        """Two of a million rules have the same key in one run of ten million."""
        return self.tags[0].take(rules[:, 0]) + self.tags[1].take(rules[:, 1:].T).sum(axis=0)

    def bare_keys(self, ids: np.ndarray) -> np.ndarray:
        """The keys of some rules' consequents, with no condition."""
        return self.tags[0].take(self.table.rules[ids, 0])

    def add(self, rules: np.ndarray) -> np.ndarray:
        """The ids of the rules. Those not met before are added, uncounted."""
        start, ids = self.size, self._ids(self.keys(rules), add=True)
        new = np.flatnonzero(ids >= start)
        self.table.rules[ids[new]] = rules.take(new, axis=0)
        self.table.simpler[start : self.size], self.table.fitness[start : self.size] = -1, -np.inf
        return ids

    def find(self, rules: np.ndarray) -> np.ndarray:
        """The ids of the rules; -1 for one that was never met."""
        return self._ids(self.keys(rules), add=False)

    def add_simpler_forms(self, ids: np.ndarray) -> None:
        """Add all simpler forms of some new rules."""
        wider, lineage = self.space.wider, self.space.conditions.lineage
        while len(ids):
            rules, start = self.table.rules.take(ids, axis=0), self.size
            steps = wider.take(rules[:, 1:], axis=0).reshape(len(ids), -1)
            owner, step = np.divmod(np.flatnonzero(steps != NEVER), steps.shape[1])
            forms, into = rules.take(owner, axis=0), steps[owner, step]
            if (into != ALWAYS).any():  # no form holds what its consequent implies
                into[(lineage[forms[:, 0]] == lineage[into, :1]).any(axis=1)] = ALWAYS
            forms[np.arange(len(forms)), 1 + step // wider.shape[1]] = into
            simpler = self.add(forms)
            self.table.simpler[ids[owner], step] = simpler
            ids = np.arange(start, self.size)

    def count(
        self, start: int, index: Index, counter: Counter, progress: Progress, least: int
    ) -> Job[None]:
        """Count the rules from id `start` on. Of those under `least`, only the hits."""
        rules = self.table.rules[start : self.size]
        counts = yield from counter.count(index, rules, progress, 0 if self.space.lower else least)
        self.store(start, self.as_hits(counts))

    def as_hits(self, counts: np.ndarray) -> np.ndarray:
        """Pairs of records covered and those with the consequent as pairs with hits, or back."""
        if not self.space.lower:
            return counts
        return np.stack([counts[..., 0], counts[..., 0] - counts[..., 1]], axis=-1)

    def store(self, start: int, by_stratum: np.ndarray) -> None:
        """Take the counts of the rules from id `start` on."""
        self.table.by_stratum[start : self.size] = by_stratum
        self.table.counts[start : self.size] = np.einsum("rsc->rc", by_stratum)

    def beating_their_forms(self, ids: np.ndarray) -> np.ndarray:
        """The rules whose confidence is above every simpler form's. Sets their ceilings."""
        table = self.table
        confidence = table.counts[ids, 1] / table.counts[ids, 0]
        ceilings = np.zeros(len(ids))
        owners, forms = np.arange(len(ids)), ids
        while len(forms):
            owners, forms = self._one_step(owners, forms)
            np.maximum.at(ceilings, owners, self.standardised(forms, ids[owners]))
            beating = confidence > ceilings + _ROUNDING
            owners, forms = owners[still := beating[owners]], forms[still]
        table.ceilings[ids] = ceilings
        return ids[beating] if len(ids) else ids

    def standardised(self, forms: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """The confidence that each form would have if its records had its rule's mix of strata."""
        theirs = self.table.by_stratum.take(forms, axis=0)
        confidence = theirs[..., 1] / np.maximum(theirs[..., 0], 1)
        if self.space.strata.size == 1:
            return confidence[:, 0]
        expected = np.einsum("rs,rs->r", self.table.by_stratum[ids, :, 0], confidence)
        return expected / self.table.counts[ids, 0]

    def counts(self, ids: np.ndarray) -> Counts:
        """The counts of rules that beat their forms."""
        table = self.table
        bases = self._ids(self.bare_keys(ids), add=False)
        own, base = table.counts.take(ids, axis=0), table.counts.take(bases, axis=0)
        return Counts(own[:, 1], own[:, 0], base[:, 1], base[:, 0], table.ceilings[ids])

    def forms(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a rule (as a position in `ids`) and the id of one of its simpler forms."""
        levels = [self._one_step(np.arange(len(ids)), ids)]
        while len(levels[-1][0]):
            levels.append(self._one_step(*levels[-1]))
        owners, forms = zip(*levels, strict=True)
        return np.concatenate(owners), np.concatenate(forms)

    def _one_step(self, owners: np.ndarray, forms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pairs = (owners[:, None] << 32 | self.table.simpler.take(forms, axis=0)).ravel()
        pairs.sort()  # those with no form are -1, and come first
        pairs = (
            pairs[1:][pairs[1:] != pairs[:-1]] if len(pairs) and pairs[0] < 0 else np.unique(pairs)
        )
        return pairs >> 32, pairs & 0xFFFFFFFF

    def _ids(self, keys: np.ndarray, add: bool) -> np.ndarray:
        if add:
            self._reserve(len(keys))
        ids = np.empty(len(keys), np.int64)
        self.size = _look_up(self.buckets, self.table.keys, self.size, keys, add, ids)
        return ids

    def _reserve(self, more: int) -> None:
        old, size = self.table, self.size
        if size + more <= len(old.keys):
            return
        capacity = 1 << (size + more - 1).bit_length()
        self.table = Table(*(np.empty((capacity, *part.shape[1:]), part.dtype) for part in old))
        for new_column, old_column in zip(self.table, old, strict=True):
            new_column[:size] = old_column[:size]
        self.buckets = np.full(2 * capacity, -1, np.int32)
        """A hash table of ids."""
        _look_up(self.buckets, self.table.keys, 0, old.keys[:size], True, np.empty(size, np.int64))


@inlined
def bucket(buckets: np.ndarray, keys: np.ndarray, key: int) -> int:
    """The bucket that holds a key's id, or else the empty one (-1) where it belongs."""
    place: Any = key & (len(buckets) - 1)
    while buckets[place] >= 0 and keys[buckets[place]] != key:
        place = (place + 1) & (len(buckets) - 1)
    return place


@kernel
def _look_up(
    buckets: np.ndarray, keys: np.ndarray, size: int, wanted: np.ndarray, add: bool, ids: np.ndarray
) -> int:
    for at in range(len(wanted)):
        place = bucket(buckets, keys, wanted[at])
        if add and buckets[place] < 0:
            buckets[place], keys[size] = size, wanted[at]
            size += 1
        ids[at] = buckets[place]
    return size
