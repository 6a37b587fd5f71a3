"""Cuckoo Search in which each nest holds one rule."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.index import Index
from idml_widget.rules.counting.space import Space
from idml_widget.rules.flight import levy_steps
from idml_widget.rules.search.archive import Archive, judge
from idml_widget.rules.search.fitness import Fitness
from idml_widget.rules.search.moves import FlightInputs, fly

_FLIGHT_WORDS = 2**12  # a flight costs about as much as intersecting this many words
_PRECOUNT_WORDS = 256  # a flight checks the count of an egg if that takes no more words
_FEW_CONSEQUENTS = 10  # with no more than this, building nests around conditions gains nothing


@dataclass(frozen=True)
class StepSettings:
    """The settings that may change when a search is continued."""

    population: int
    pa: float
    alpha: float
    levy_exponent: float


class Generation(NamedTuple):
    """One line of the history."""

    generation: int
    best_fitness: float
    mean_fitness: float
    evaluated: int
    seconds: float


class Search:
    """The state of a search. It is whole between generations, and can go on from there."""

    def __init__(
        self,
        index: Index,
        space: Space,
        fitness: Fitness,
        *,
        least: int,
        max_conditions: int,
        archive_size: int,
        rng: np.random.Generator,
    ) -> None:
        sizes = np.diff(index.item_starts)
        often = sizes >= least
        space = space._replace(
            is_consequent=space.is_consequent & often, is_condition=space.is_condition & often
        )
        self._consequents = np.flatnonzero(space.is_consequent)
        anchors = space.is_condition & (
            space.meets > 0 if space.requirements else len(self._consequents) > _FEW_CONSEQUENTS
        )
        self.cache = RuleCache(space, max_conditions)
        self.archive = Archive(self.cache, archive_size, least)
        self.history: list[Generation] = []
        self.stagnant = 0
        """Generations since the best rules last changed."""
        self.nests = np.empty(0, np.int64)
        """The id of the rule in each nest."""
        # Items are repeated, so the chance of starting from one grows as the root of its count.
        self._anchors = np.arange(len(sizes)).repeat(anchors * np.sqrt(sizes / least).astype(int))
        self.index, self.fitness = index, fitness
        self.rng, self._least = rng, least
        self._forgotten = 0  # rules evaluated before a save, and not in it

    @property
    def possible(self) -> bool:
        """Whether any consequent occurs often enough to make a rule."""
        return len(self._consequents) > 0

    def step(self, tuning: StepSettings, counter: Counter, progress: Progress) -> Job[None]:
        """One generation. The first builds the nests."""
        if not fly.signatures:
            yield Progress("Preparing the search (slow only the first time)")
        began = time.perf_counter()
        nests = self._fittest_first(self.nests)[: tuning.population]
        abandoned = min(round(tuning.pa * len(nests)), max(0, len(nests) - 1))  # never the best
        built = tuning.population - len(nests) + abandoned

        steps = tuning.alpha * np.abs(levy_steps(self.rng, len(nests), tuning.levy_exponent))
        farthest = 2 * self.cache.table.rules.shape[1]  # enough edits to replace every item
        edits = np.ceil(np.clip(steps, 1, farthest)).astype(np.int64)
        rules = yield from self._lay(nests, edits, built, counter, progress)
        ids = yield from self._evaluate(rules, counter, progress)
        eggs, rebuilt = ids[: len(nests)], ids[len(nests) :]

        fitness = self.cache.table.fitness
        hosts = self.rng.permutation(len(nests))
        fitter = np.flatnonzero(fitness[eggs] > fitness[nests[hosts]])
        hatching = fitter[_first_copies(eggs[fitter], nests)]
        nests[hosts[hatching]] = eggs[hatching]
        survivors = self._fittest_first(nests)[: len(nests) - abandoned]
        # A nest rebuilt as a copy of another stays empty until the next generation.
        self.nests = np.concatenate([survivors, rebuilt[_first_copies(rebuilt, survivors)]])
        self._record(time.perf_counter() - began)

    def restore(
        self, rules: np.ndarray, n_nests: int, history: list[Generation], counter: Counter
    ) -> Job[None]:
        """Take up a saved search: the rules of its nests, then those of its archive."""
        ids = yield from self._evaluate(rules, counter, Progress("Reopening the search"))
        self.nests, self.history = ids[:n_nests], history
        self._forgotten = history[-1].evaluated - self.cache.size if history else 0

    def _fittest_first(self, nests: np.ndarray) -> np.ndarray:
        return nests[np.argsort(-self.cache.table.fitness[nests], kind="stable")]

    def _lay(
        self,
        nests: np.ndarray,
        edits: np.ndarray,
        built: int,
        counter: Counter,
        progress: Progress,
    ) -> Job[np.ndarray]:
        """An egg from each nest, fittest first, then `built` rules made from nothing."""
        table = self.cache.table
        median = float(table.fitness[nests[len(nests) // 2]]) if len(nests) else np.inf
        choices = self.cache.space, self._consequents, self._anchors, self._least
        origins = np.concatenate([nests, np.full(built, -1)])
        edits = np.concatenate([edits, np.zeros(built, np.int64)])
        states = self.rng.integers(2**64, size=len(origins), dtype=np.uint64)
        rules = np.empty((len(origins), table.rules.shape[1]), np.int32)

        def work(part: slice) -> None:
            inputs = FlightInputs(
                self.index, *choices, table, median, np.empty(_PRECOUNT_WORDS, np.uint64)
            )
            fly(inputs, origins[part], edits[part], states[part], rules[part])

        table.nested[nests] = True
        yield from counter.share(work, len(rules), _FLIGHT_WORDS, progress)
        table.nested[nests] = False
        return rules

    def _evaluate(self, rules: np.ndarray, counter: Counter, progress: Progress) -> Job[np.ndarray]:
        """Count the new rules and their simpler forms, offer them to the archive, and give ids."""
        cache, start = self.cache, self.cache.size
        ids = cache.add(rules)
        yield from cache.count(start, self.index, counter, progress, self._least)
        forms = cache.size
        cache.add_simpler_forms(start, self._least)
        yield from cache.count(forms, self.index, counter, progress, self._least)
        cache.compare(start)
        passed = judge(cache, np.arange(start, cache.size), self.fitness, self._least)
        self.stagnant = 0 if self.archive.offer(passed) else self.stagnant + 1
        return ids

    def _record(self, seconds: float) -> None:
        fitness = self.cache.table.fitness[self.nests]
        # A nest whose rule fails a filter counts as 0, or as the worst score if that is lower.
        fitness = np.maximum(fitness, fitness[fitness > -np.inf].min(initial=0.0))
        seconds += self.history[-1].seconds if self.history else 0.0
        evaluated = self._forgotten + self.cache.size
        line = len(self.history), fitness.max(), fitness.mean(), evaluated, seconds
        self.history.append(Generation(*line))


def _first_copies(ids: np.ndarray, nests: np.ndarray) -> np.ndarray:
    """Positions of the rules that are in no nest, once each. Else the best would fill them all."""
    first = np.unique(np.concatenate([nests, ids]), return_index=True)[1] - len(nests)
    return first[first >= 0]
