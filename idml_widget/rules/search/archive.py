"""The best distinct rules met so far, kept whatever becomes of their nests."""

import numpy as np

from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.search.fitness import Fitness

_BANDS = np.array([2, 5, 20])  # where a band of counts starts, in multiples of the least count
_LEADERS = 100  # the search stagnates when this many best rules stay the same


def judge(cache: RuleCache, ids: np.ndarray, fitness: Fitness, least: int) -> np.ndarray:
    """Score those rules that pass every filter, and return their ids.

    A rule must have a condition, meet the requirements, be counted at least `least` times, and
    beat all its simpler forms: one that does not only restates one of them.
    """
    table, space = cache.table, cache.space
    ids = ids[(table.counts[ids, 1] >= least) & (table.rules[ids, 1] >= 0)]
    ids = ids[table.counts[ids, 1] / table.counts[ids, 0] > table.ceilings[ids]]
    if space.requirements:
        conditions = table.rules[ids, 1:]
        met = np.bitwise_or.reduce(space.meets[conditions] * (conditions >= 0), axis=1)
        ids = ids[met == space.requirements]
    if len(ids):
        table.fitness[ids] = fitness(cache.counts(ids))
    return ids[table.fitness[ids] > -np.inf]


def best_first(cache: RuleCache, ids: np.ndarray) -> np.ndarray:
    """Order rules by fitness. Ties go to the larger count, the shorter rule, the earlier items."""
    table = cache.table
    rules = table.rules[ids]
    keys = (*rules.T[::-1], (rules >= 0).sum(axis=1), -table.counts[ids, 1], -table.fitness[ids])
    return ids[np.lexsort(keys)]


class Archive:
    """Holds the ids of the fittest rules offered to it: `size` in each band of counts.

    On one shelf, the countless flukes of a handful of records would crowd out the modest, common
    rules that hold up on other records.
    """

    def __init__(self, cache: RuleCache, size: int, least: int) -> None:
        self._memory, self._size = cache, size
        self._edges = least * _BANDS
        self._ids = np.empty(0, np.int64)
        self._entry = np.full(len(_BANDS) + 1, -np.inf)  # the fitness needed to enter each band
        self._leaders = np.full(_LEADERS, -np.inf)  # the highest fitnesses, rising

    def offer(self, ids: np.ndarray) -> bool:
        """Take in newly judged rules, and say whether one of them is among the leaders."""
        fitness = self._memory.table.fitness[ids]
        self._ids = np.concatenate([self._ids, ids[fitness >= self._entry[self._band(ids)]]])
        if len(self._ids) > 2 * self._size * len(self._entry):
            self._ids = self.best()
            for band in np.flatnonzero(np.bincount(self._band(self._ids)) == self._size):
                last = self._ids[self._band(self._ids) == band][-1]
                self._entry[band] = self._memory.table.fitness[last]
        leading = fitness[fitness > self._leaders[0]]
        self._leaders = np.sort(np.concatenate([self._leaders, leading]))[-_LEADERS:]
        return len(leading) > 0

    def best(self) -> np.ndarray:
        """The ids, best first."""
        ids = best_first(self._memory, self._ids)
        in_band = self._band(ids)[:, None] == np.arange(len(self._entry))
        return ids[in_band.cumsum(axis=0)[in_band] <= self._size]

    def _band(self, ids: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._edges, self._memory.table.counts[ids, 1], side="right")
