"""Cuckoo Search in which each nest holds one rule."""

import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.counting.conditions import ALWAYS
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.index import SIZE, Index
from idml_widget.rules.counting.space import Space
from idml_widget.rules.flight import levy_steps
from idml_widget.rules.search.archive import Archive, judge
from idml_widget.rules.search.fitness import Fitness
from idml_widget.rules.search.growth import Guide, grow, is_compiled
from idml_widget.rules.search.moves import Moves
from idml_widget.rules.search.narrowing import Narrowing

_FLIGHT_WORDS = 2**12  # a flight costs about as much as intersecting this many words
_WATCHED_FLIGHTS, _WATCHED_GENERATIONS = 50, 200
_NARROW_EVERY, _NESTS_PER_NARROWED = 5, 22  # generations; nests that survive, for each rule
_PRECOUNT_WORDS = 256  # a flight checks the count of an egg if that takes no more words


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
    archive_fitness: float
    evaluated: int
    seconds: float


class Flights(NamedTuple):
    """A random few of one generation's flights. Rules are given by their ids."""

    generation: np.ndarray
    nests: np.ndarray
    steps: np.ndarray
    slid: np.ndarray  # whether the flight moved a range's end, or else made edits
    eggs: np.ndarray
    hosts: np.ndarray
    hatched: np.ndarray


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
        self.cache = RuleCache(space, max_conditions)
        self.archive = Archive(self.cache, archive_size, least)
        self.history: list[Generation] = []
        self.flights: deque[Flights] = deque(maxlen=_WATCHED_GENERATIONS)
        self.stagnant = 0
        """Generations since the best rules last changed."""
        self.nests = np.empty(0, np.int64)
        """The id of the rule in each nest."""
        self.n_records = int((index.rows >= 0).sum())
        sizes = space.conditions.sizes(
            index.about[: space.conditions.n_items, SIZE], self.n_records
        )
        self.moves = Moves(space, sizes, least)
        self._narrowing = Narrowing(space, self.moves.is_condition)
        self.index, self.fitness = index, fitness
        self.rng, self.least = rng, least
        self._forgotten = 0  # rules evaluated before a save, and not in it

    def step(self, tuning: StepSettings, counter: Counter, progress: Progress) -> Job[None]:
        """One generation. The first builds the nests."""
        if not is_compiled():
            yield Progress("Preparing the search (slow only the first time)")
        began = time.perf_counter()
        nests = self._fittest_first(self.nests)[: tuning.population]
        abandoned = min(round(tuning.pa * len(nests)), max(0, len(nests) - 1))  # never the best
        built = tuning.population - len(nests) + abandoned

        steps = tuning.alpha * levy_steps(self.rng, len(nests), tuning.levy_exponent)
        rules, plans, slid = self.moves.plan(self.cache, nests, steps, built, self.rng)
        yield from self._grow(nests, rules, plans, counter, progress)
        if len(self.history) % _NARROW_EVERY == 0:
            turns = -(-(len(nests) - abandoned - 1) // _NESTS_PER_NARROWED)
            job = self._narrowing.narrow(
                self.cache, self.archive.ids, turns, self.index, counter, progress
            )
            rules = np.concatenate([rules, (yield from job)])
        ids = yield from self._evaluate(rules, counter, progress)
        eggs, rebuilt = ids[: len(nests)], ids[len(nests) : len(nests) + built]

        fitness = self.cache.table.fitness
        hosts = self.rng.permutation(len(nests))
        fitter = np.flatnonzero(fitness[eggs] > fitness[nests[hosts]])
        hatching = fitter[_first_copies(eggs[fitter], nests)]
        hatched, seen = np.zeros(len(nests), bool), hosts[:_WATCHED_FLIGHTS]
        hatched[hatching] = True
        flights = nests, steps, slid, eggs, nests[hosts], hatched
        self.flights.append(
            Flights(np.full(len(seen), len(self.history)), *(part[seen] for part in flights))
        )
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

    def _grow(
        self,
        nests: np.ndarray,
        rules: np.ndarray,
        plans: np.ndarray,
        counter: Counter,
        progress: Progress,
    ) -> Job[None]:
        """Fill the gaps. A known rule is laid again only if it is in no nest and beats most."""
        cache, moves = self.cache, self.moves
        fitness = cache.table.fitness[: cache.size]
        worth = fitness > (fitness[nests[len(nests) // 2]] if len(nests) else np.inf)
        worth[nests] = False
        guide = Guide(
            moves.option_starts, moves.options, cache.space.conditions.lineage, cache.tags,
            cache.buckets, cache.table.keys, worth, self.least, cache.space.lower,
        )  # fmt: skip
        seeds = self.rng.integers(2**63, size=len(rules))

        def work(part: slice) -> None:
            scratch = np.empty(1, np.int64), np.empty(_PRECOUNT_WORDS, np.uint64)
            grow(self.index, guide, rules[part], plans[part], seeds[part], *scratch)

        yield from counter.share(work, len(rules), _FLIGHT_WORDS, progress)
        failed = rules[:, 0] == ALWAYS  # no consequent fitted
        rules[failed], rules[failed, 0] = ALWAYS, moves.consequents[0]

    def _evaluate(self, rules: np.ndarray, counter: Counter, progress: Progress) -> Job[np.ndarray]:
        """Count the new rules and their simpler forms, offer them to the archive, and give ids."""
        cache, start = self.cache, self.cache.size
        ids = cache.add(rules)
        yield from cache.count(start, self.index, counter, progress, self.least)
        forms = cache.size
        cache.add_simpler_forms(
            start + np.flatnonzero(cache.table.counts[start:forms, 1] >= self.least)
        )
        yield from cache.count(forms, self.index, counter, progress, self.least)
        passed = judge(cache, np.arange(start, cache.size), self.fitness, self.least)
        self.stagnant = 0 if self.archive.offer(passed) else self.stagnant + 1
        return ids

    def _record(self, seconds: float) -> None:
        fitness = self.cache.table.fitness[self.nests]
        # A nest whose rule fails a filter counts as 0, or as the worst score if that is lower.
        fitness = np.maximum(fitness, fitness[fitness > -np.inf].min(initial=0.0))
        seconds += self.history[-1].seconds if self.history else 0.0
        evaluated = self._forgotten + self.cache.size + self._narrowing.counted
        line = (
            len(self.history),
            fitness.max(),
            fitness.mean(),
            self.archive.level,
            evaluated,
            seconds,
        )
        self.history.append(Generation(*line))


def _first_copies(ids: np.ndarray, nests: np.ndarray) -> np.ndarray:
    """Positions of the rules that are in no nest, once each. Else the best would fill them all."""
    first = np.unique(np.concatenate([nests, ids]), return_index=True)[1] - len(nests)
    return first[first >= 0]
