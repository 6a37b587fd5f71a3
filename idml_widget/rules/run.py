"""One run from end to end: hold records out, search the rest, then count and confirm."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress
from idml_widget.rules.counting.cache import RuleCache
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.index import build_index
from idml_widget.rules.counting.space import Space, define_space
from idml_widget.rules.counting.strata import Strata, age_and_sex
from idml_widget.rules.results.findings import Findings, Labels
from idml_widget.rules.results.replication import replicate
from idml_widget.rules.results.shortlist import Shortlist, make_shortlist
from idml_widget.rules.search.archive import best_first, judge
from idml_widget.rules.search.cuckoo import Generation, Search, StepSettings
from idml_widget.rules.search.fitness import choose_fitness, evidence
from idml_widget.rules.statistics.census import Census
from idml_widget.rules.statistics.confirmation import LEVEL, Verdicts
from idml_widget.rules.statistics.description import describe
from idml_widget.rules.statistics.holdout import SEARCHED, TESTED, split

# A rule's rank on all records differs from its rank on the searched ones, so more are carried on.
_SPARE_CANDIDATES = 1000
_LENIENCY = 0.75  # a rule may have less than its share of `min_count` in the searched records
_ENOUGH_CASES = 10_000  # `max_searched` gives way until the search sees this many consequents
_MOST_CHOSEN_BY = 2_000_000
_CACHE_BYTES = 1.5e9  # about 16 million rules, or fewer with strata


@dataclass(frozen=True)
class Searching(Progress):
    """Yielded between generations, when `run` may be read."""

    run: "Run | None" = None


@dataclass(frozen=True, eq=False)
class Run:
    """The state that a fitted miner keeps, so that it can go on."""

    records: Records
    settings: dict[str, Any]
    sides: np.ndarray
    search: Search
    verdicts: Verdicts
    is_format_1: bool = False
    """Such a run keeps its rules: `exclude` is literal, the first test has all of the level, and
    the table is cut by fitness alone."""

    @classmethod
    def begin(
        cls,
        records: Records,
        settings: dict[str, Any],
        sides: np.ndarray | None = None,
        verdicts: Verdicts | None = None,
        is_format_1: bool = False,
    ) -> Job["Run"]:
        """Index the records, after splitting them unless their `sides` are given."""
        fitness = choose_fitness(settings["fitness"], settings["beta"], settings["gamma"])
        space = define_space(records, settings, literal=is_format_1)
        rng = np.random.default_rng(settings["random_state"])
        if sides is None:
            sides = yield from split(records, _searched_share(records, space, settings), rng)
        least = max(1, int(settings["min_count"] * (1 - settings["holdout"]) * _LENIENCY))
        index = yield from build_index(
            records,
            space.conditions,
            np.flatnonzero(sides == SEARCHED),
            np.flatnonzero(space.is_condition | space.is_consequent),
            space.strata,
            np.flatnonzero(space.is_consequent),
            least=0 if space.lower else least,
        )
        search = Search(
            index,
            space,
            fitness,
            least=least,
            max_conditions=settings["max_conditions"],
            archive_size=settings["max_rules"] + _SPARE_CANDIDATES,
            rng=rng.spawn(1)[0],  # the same whether or not the split was drawn
        )
        verdicts = verdicts or Verdicts.none(settings["max_conditions"])
        return cls(records, settings, sides, search, verdicts, is_format_1)

    def continued(self, settings: dict[str, Any]) -> "Run":
        """A copy to go on with, so that an interruption leaves this run as it is."""
        fixed = self.search.index, self.search.fitness, self.search.moves, self.search.cache.space
        shared = {id(kept): kept for kept in fixed}
        search = copy.deepcopy(self.search, shared)
        search.stagnant = 0
        return replace(self, settings=settings, search=search)

    def advance(self, counter: Counter, stop: Callable[[], bool]) -> Job[str]:
        """Search until a limit is met, and return which."""
        search, settings = self.search, self.settings
        if not search.moves.possible:
            return "nothing to search"
        tuning = StepSettings(
            **{name: settings[name] for name in StepSettings.__dataclass_fields__}
        )
        before = search.history[-1] if search.history else None
        last = settings["generations"] + (before.generation if before else 0)
        progress = Progress("Searching", 0, last)
        while True:
            yield from search.step(tuning, counter, progress)
            now = search.history[-1]
            progress = Progress("Searching", now.generation, last)
            yield Searching(**vars(progress), run=self)
            spent = now.seconds - (before or search.history[0]).seconds  # compiling is left out
            limits = {
                "generations": now.generation >= last,
                "request": stop(),
                "time": settings["max_time"] is not None and spent >= settings["max_time"],
                "stagnation": search.stagnant >= (settings["patience"] or np.inf),
                "cache": search.cache.size * (84 + 8 * search.cache.space.strata.size)
                >= _CACHE_BYTES,
            }
            if any(limits.values()):
                return next(limit for limit, met in limits.items() if met)

    def history(self) -> pd.DataFrame:
        """A row for each generation."""
        return pd.DataFrame(self.search.history, columns=Generation._fields).set_index("generation")

    def so_far(self) -> Findings:
        """The best rules yet, untested and counted on the searched records alone."""
        cache, ids = self.search.cache, self.search.archive.best()
        ids = ids[cache.table.counts[ids, 1] >= self.settings["min_count"]]
        return Findings.of(cache, ids[: self.settings["max_rules"]])

    def conclude(self, counter: Counter) -> Job[tuple["Run", Findings]]:
        """Freeze the archive, test it on the held-out records, and describe it on all of them.

        The run that is returned has the new verdicts.
        """
        records, searched, verdicts = self.records, self.search.cache, self.verdicts
        space, frozen = searched.space, self.search.archive.best()
        cache = RuleCache(space, self.settings["max_conditions"])
        candidates = cache.add(searched.table.rules[frozen])
        cache.add_simpler_forms(candidates)
        rules = cache.table.rules[: cache.size]
        census = Census(records, space.conditions, rules, space.strata, counter)
        unseen, tested = cache.as_hits((yield from census.held_out(self.sides)))
        cache.store(0, unseen + searched.table.by_stratum[searched.find(rules)])
        passed = judge(cache, candidates, self.search.fitness, self.settings["min_count"])
        ids, most = best_first(cache, passed), self.settings["max_rules"]
        if is_tested := (self.sides == TESTED).any():
            # The correction covers every candidate: dropping some afterwards adds no false finding.
            strength = evidence(searched.counts(frozen))
            share = 1.0 if self.is_format_1 and not verdicts.shares else None
            verdicts = verdicts.with_tests_of(cache, candidates, tested, strength, share)
        # The table's second half takes confirmed rules before fitter ones that may be chance.
        yields = ~(verdicts.of(cache, ids) <= LEVEL) & (np.arange(len(ids)) >= (most + 1) // 2)
        ids = ids[np.sort(np.argsort(yields & (not self.is_format_1), kind="stable")[:most])]

        findings = Findings.of(cache, ids)
        strata = space.strata if space.strata.names else Strata.by(records, age_and_sex(records))
        census = Census(records, space.conditions, findings.rules, strata, counter)
        findings = findings.with_measures((yield from describe(census)), strata.names)
        if is_tested:
            held_out = cache.as_hits(tested[ids].sum(axis=1))
            findings = findings.with_tests(verdicts.of(cache, ids), held_out)
        return replace(self, verdicts=verdicts), findings

    def shortlist(self, findings: Findings, n: int) -> Job[Shortlist]:
        """Of very many records, the searched ones are enough to choose by."""
        sample = np.flatnonzero((self.sides == SEARCHED) | (len(self.records) <= _MOST_CHOSEN_BY))
        with Counter(self.settings["n_jobs"]) as counter:
            return (yield from make_shortlist(findings, self.records, sample, n, counter))

    def replicate(self, findings: Findings, labels: Labels, records: Records) -> Job[pd.DataFrame]:
        """Some of the rules on other records."""
        with Counter(self.settings["n_jobs"]) as counter:
            rows = findings.positions(labels)
            return (yield from replicate(findings, self.search.cache.space, rows, records, counter))


def _searched_share(records: Records, space: Space, settings: dict[str, Any]) -> float:
    share = 1 - settings["holdout"]
    if settings["max_searched"] is None or not space.is_consequent.any():
        return float(share)
    sizes = space.conditions.sizes(records.items["count"].to_numpy(), len(records))
    cases = sizes[space.is_consequent].max()
    return float(min(share, max(settings["max_searched"] / len(records), _ENOUGH_CASES / cases)))
