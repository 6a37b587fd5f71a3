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
from idml_widget.rules.counting.index import build_index, field_lines, grouped_by
from idml_widget.rules.counting.space import (
    PATTERN_SETTINGS,
    Space,
    as_list,
    define_space,
    items_named,
)
from idml_widget.rules.results.findings import Findings
from idml_widget.rules.search.archive import best_first, judge
from idml_widget.rules.search.cuckoo import Generation, Search, StepSettings
from idml_widget.rules.search.fitness import choose_fitness, evidence
from idml_widget.rules.statistics.confirmation import confirm
from idml_widget.rules.statistics.holdout import SEARCHED, TESTED, split
from idml_widget.rules.statistics.totals import patient_variance, tally, weigh

# A rule's rank on all records differs from its rank on the searched ones, so more are carried on.
_SPARE_CANDIDATES = 1000
_LENIENCY = 0.75  # a rule may have less than its share of `min_count` in the searched records
_ENOUGH_CASES = 10_000  # `max_searched` gives way until the search sees this many consequents
_MOST_EVALUATED = 16_000_000  # about 1.3 GB of memory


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

    @classmethod
    def begin(
        cls, records: Records, settings: dict[str, Any], sides: np.ndarray | None = None
    ) -> Job["Run"]:
        """Index the records, after splitting them unless their `sides` are given."""
        fitness = choose_fitness(settings["fitness"], settings["beta"], settings["gamma"])
        space = define_space(
            records,
            **{name: settings[name] for name in PATTERN_SETTINGS},
            min_count=settings["min_count"],
        )
        rng = np.random.default_rng(settings["random_state"])
        if sides is None:
            sides = yield from split(records, _searched_share(records, space, settings), rng)
        wanted = space.is_condition | space.is_consequent
        rows = np.flatnonzero(sides == SEARCHED)
        for consequent in np.flatnonzero(space.is_consequent)[:1]:
            rows = yield from grouped_by(records, rows, consequent)
        index = yield from build_index(records, rows, wanted, field_lines(records))
        search = Search(
            index,
            space,
            fitness,
            least=max(1, int(settings["min_count"] * (1 - settings["holdout"]) * _LENIENCY)),
            max_conditions=settings["max_conditions"],
            archive_size=settings["max_rules"] + _SPARE_CANDIDATES,
            rng=rng,
        )
        return cls(records, settings, sides, search)

    def continued(self, settings: dict[str, Any]) -> "Run":
        """A copy to go on with, so that an interruption leaves this run as it is."""
        shared = {id(kept): kept for kept in (self.search.index, self.search.fitness)}
        search = copy.deepcopy(self.search, shared)
        search.stagnant = 0
        return replace(self, settings=settings, search=search)

    def advance(self, counter: Counter, stop: Callable[[], bool]) -> Job[str]:
        """Search until a limit is met, and return which."""
        search, settings = self.search, self.settings
        if not search.possible:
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
                "cache": now.evaluated >= _MOST_EVALUATED,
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
        return Findings.of(self.records.items, cache, ids[: self.settings["max_rules"]])

    def conclude(self, counter: Counter) -> Job[Findings]:
        """Freeze the archive, test it on the held-out records, and describe it on all of them."""
        records, searched = self.records, self.search.cache
        frozen = self.search.archive.best()
        cache = RuleCache(searched.space, self.settings["max_conditions"])
        candidates = cache.add(searched.table.rules[frozen])
        cache.add_simpler_forms(0, 0)
        tested = np.zeros((0, 2), np.int64)
        if cache.size:
            rules = cache.table.rules[: cache.size]
            counts, tested = yield from tally(records, rules, self.sides, counter)
            cache.table.counts[: cache.size] = counts
        cache.compare(0)
        passed = judge(cache, candidates, self.search.fitness, self.settings["min_count"])
        ids = best_first(cache, passed)[: self.settings["max_rules"]]
        findings = Findings.of(records.items, cache, ids)

        if (self.sides == TESTED).any():
            # The correction covers every candidate: dropping some afterwards adds no false finding.
            p_values = confirm(cache, candidates, tested, evidence(searched.counts(frozen)))
            findings = replace(findings, p_values=p_values[ids], held_out=tested[ids])
        if records.weights is not None:
            weighted = yield from weigh(records, findings.rules, records.weights)
            findings = replace(findings, weighted=weighted)
        if records.patients is not None:
            job = patient_variance(records, findings.rules, findings.counts, records.patients)
            findings = replace(findings, extra_variance=(yield from job))
        return findings

    def why_empty(self) -> str:
        """The reason that no rule passed, and the way out."""
        n, least = len(self.records), self.settings["min_count"]
        if reason := too_few(n, least):
            return reason
        if named := as_list(self.settings["consequent"]):
            most = self.records.items["count"][items_named(self.records, named)].max()
            if not most >= least:
                return (
                    f"{' or '.join(named)} is in only {np.nan_to_num(most):,.0f} of the {n:,} "
                    f"records, and {_need(least)}. Use more records, or a commoner consequent."
                )
            known = self.search.cache.table.counts[: self.search.cache.size]
            if most == n or (len(named) == 1 and len(known) and (known[:, 0] <= known[:, 1]).all()):
                return (
                    f"{' or '.join(named)} is in every record where it is known, so no condition "
                    "can make it likelier. Use a wider filter, or another consequent."
                )
        return (
            f"No rule was found that holds in at least {least:,} of the {n:,} records and beats "
            "both the base rate and its own simpler forms. Lower min_count, require or exclude "
            "less, or search for longer."
        )


def too_few(n: int, min_count: int) -> str | None:
    """Why so many records cannot be mined, if they cannot."""
    if n > min_count:
        return None
    left = {0: "No records are", 1: "Only 1 record is"}.get(n, f"Only {n:,} records are")
    return f"{left} left, too few to mine: {_need(min_count)}. Use a wider filter."


def _need(min_count: int) -> str:
    return f"a rule must hold in at least {min_count:,} (min_count)"


def _searched_share(records: Records, space: Space, settings: dict[str, Any]) -> float:
    share = 1 - settings["holdout"]
    if settings["max_searched"] is None or not space.is_consequent.any():
        return float(share)
    cases = records.items["count"].to_numpy()[space.is_consequent].max()
    return float(min(share, max(settings["max_searched"] / len(records), _ENOUGH_CASES / cases)))
