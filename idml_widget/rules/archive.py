"""The best distinct rules met so far, kept whatever becomes of their nests."""

import numpy as np

from idml_widget.rules.fitness import Fitness
from idml_widget.rules.memory import Memory

_LEADERS = 100  # the search stagnates when this many best rules stay the same


def judge(memory: Memory, ids: np.ndarray, fitness: Fitness, least: int) -> np.ndarray:
    """Score those rules that pass every filter, and return their ids.

    A rule must have a condition, meet the requirements, be counted at least `least` times, and
    beat all its simpler forms: one that does not only restates one of them.
    """
    table, space = memory.table, memory.space
    ids = ids[(table.counts[ids, 1] >= least) & (table.rules[ids, 1] >= 0)]
    ids = ids[table.counts[ids, 1] / table.counts[ids, 0] > table.ceilings[ids]]
    if space.requirements:
        conditions = table.rules[ids, 1:]
        met = np.bitwise_or.reduce(space.meets[conditions] * (conditions >= 0), axis=1)
        ids = ids[met == space.requirements]
    if len(ids):
        table.fitness[ids] = fitness(memory.counts(ids))
    return ids[table.fitness[ids] > -np.inf]


def best_first(memory: Memory, ids: np.ndarray) -> np.ndarray:
    """Order rules by fitness. Ties go to the larger count, the shorter rule, the earlier items."""
    table = memory.table
    rules = table.rules[ids]
    keys = (*rules.T[::-1], (rules >= 0).sum(axis=1), -table.counts[ids, 1], -table.fitness[ids])
    return ids[np.lexsort(keys)]


class Archive:
    """Holds the ids of the `size` fittest rules offered to it."""

    def __init__(self, memory: Memory, size: int) -> None:
        self._memory = memory
        self._size = size
        self._ids = np.empty(0, np.int64)
        self._entry = self._lead = -np.inf  # the fitness needed to enter, and to join the leaders

    def offer(self, ids: np.ndarray) -> bool:
        """Take in newly judged rules, and say whether one of them is among the leaders."""
        fitness = self._memory.table.fitness
        ids = ids[fitness[ids] >= self._entry]
        leads = bool((fitness[ids] > self._lead).any())
        self._ids = np.concatenate([self._ids, ids])
        if len(self._ids) > 2 * self._size:
            self._ids = self.best()
            self._entry = fitness[self._ids[-1]]
        if leads and len(self._ids) >= _LEADERS:
            self._lead = np.partition(fitness[self._ids], -_LEADERS)[-_LEADERS]
        return leads

    def best(self) -> np.ndarray:
        """The ids, best first."""
        return best_first(self._memory, self._ids)[: self._size]
