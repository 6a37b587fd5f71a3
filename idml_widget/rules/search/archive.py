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
    table = cache.table
    ids = ids[table.counts[ids, 1] >= least]
    ids = cache.beating_their_forms(ids[table.keys[ids] != cache.bare_keys(ids)])
    ids = ids[cache.space.is_sound(table.rules.take(ids, axis=0))]
    if len(ids):
        table.fitness[ids] = fitness(cache.counts(ids))
    return ids[table.fitness[ids] > -np.inf]


def best_first(cache: RuleCache, ids: np.ndarray) -> np.ndarray:
    """Order rules by fitness. Ties go to the larger count, the shorter rule, the earlier items."""
    table = cache.table
    ids = ids[np.argsort(-table.fitness[ids])]
    same = np.flatnonzero(table.fitness[ids[1:]] == table.fitness[ids[:-1]])
    places = np.union1d(same, same + 1)
    tied = ids[places]
    rules = cache.space.conditions.in_order(table.rules[tied])
    keys = (*rules.T[::-1], (rules >= 0).sum(axis=1), -table.counts[tied, 1], -table.fitness[tied])
    ids[places] = tied[np.lexsort(keys)]
    return ids


class Archive:
    """Holds the ids of the fittest rules offered to it: `size` in each band of counts.

    On one shelf, the countless flukes of a handful of records would crowd out the modest, common
    rules that hold up on other records.
    """

    def __init__(self, cache: RuleCache, size: int, least: int) -> None:
        self._memory, self._size = cache, size
        self._edges = least * _BANDS
        self.ids = np.empty(0, np.int64)
        self._entry = np.full(len(_BANDS) + 1, -np.inf)  # the fitness needed to enter each band
        self._leaders = np.full(_LEADERS, -np.inf)  # the highest fitnesses, rising

    def offer(self, ids: np.ndarray) -> bool:
        """Take in newly judged rules, and say whether one of them is among the leaders."""
        fitness = self._memory.table.fitness[ids]
        self.ids = np.concatenate([self.ids, ids[fitness >= self._entry[self._band(ids)]]])
        if len(self.ids) > 2 * self._size * len(self._entry):
            self.ids = self.best()
            for band in np.flatnonzero(np.bincount(self._band(self.ids)) == self._size):
                last = self.ids[self._band(self.ids) == band][-1]
                self._entry[band] = self._memory.table.fitness[last]
        leading = fitness[fitness > self._leaders[0]]
        self._leaders = np.sort(np.concatenate([self._leaders, leading]))[-_LEADERS:]
        return len(leading) > 0

    @property
    def level(self) -> float:
        """The mean fitness of the best hundred. A place that is still empty counts as 0."""
        return float(
            np.maximum(self._leaders, self._leaders[self._leaders > -np.inf].min(initial=0)).mean()
        )

    def best(self) -> np.ndarray:
        """The ids, best first."""
        ids = best_first(self._memory, self.ids)
        in_band = self._band(ids)[:, None] == np.arange(len(self._entry))
        return ids[in_band.cumsum(axis=0)[in_band] <= self._size]

    def _band(self, ids: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._edges, self._memory.table.counts[ids, 1], side="right")
