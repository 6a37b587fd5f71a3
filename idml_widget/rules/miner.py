"""The estimator."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from idml_widget import storage
from idml_widget.data.records import Records
from idml_widget.progress import Job, finish
from idml_widget.rules import saving
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.patterns import Patterns, as_list
from idml_widget.rules.results.applying import cover
from idml_widget.rules.results.explanation import Explanation, explain
from idml_widget.rules.results.export import as_csv
from idml_widget.rules.results.findings import Findings, Labels
from idml_widget.rules.results.flights import flights_table
from idml_widget.rules.results.reasons import why_empty
from idml_widget.rules.results.shortlist import USUAL_LENGTH
from idml_widget.rules.run import Run
from idml_widget.rules.search.fitness import Fitness
from idml_widget.rules.search.growth import is_compiled
from idml_widget.rules.settings import check_settings, differences, left_out_with, left_out_without
from idml_widget.rules.statistics.holdout import SEARCHED, TESTED

_MOST_CELLS = 2**32  # of the table that `transform` returns, a byte each
_MAY_CHANGE = {
    "population", "generations", "pa", "alpha", "levy_exponent", "max_time", "patience",
    "n_jobs", "verbose",
}  # fmt: skip


class CuckooRuleMiner(BaseEstimator):
    """Finds association rules by Cuckoo Search, and confirms them on held-out records.

    Parameters
    ----------
    consequent : str or list of str, optional
        An item ("DIED=1"), a prefix ("DX=428.*") or a field ("LOS"): each rule has one of the
        matching items as its consequent. A range ("LOS>=4") is one consequent. None allows any.
    require : str or list of str, optional
        Items, prefixes, fields, ranges ("AGE>=60") or absences ("DX!=401.9"). Every rule has a
        condition that matches each of them.
    exclude : str or list of str, optional
        Items, prefixes or fields that no rule may use.
    adjust : str or list of str, optional
        Fields or codes, such as ["AGE", "FEMALE"]. Rules are searched for and tested among
        records that are alike in these.
    direction : {"higher", "lower"}
        Whether rules raise the risk of the consequent or lower it.
    ranges : bool
        Whether a condition may be a run of a number's bands, such as "AGE>=60" or "AGE=40-69".
    absent : bool
        Whether a condition may be the absence of a common code, such as "DX!=401.9".
    left_out : dict, optional
        What `leave_out` has excluded, each with its reason.
    fitness : {"informative", "support_confidence", "lift", "leverage"} or callable
        "informative" is the rise in confidence over the rule's best simpler form, discounted where
        evidence is thin. "support_confidence" is (beta * support + gamma * confidence) /
        (beta + gamma). A callable takes a `Counts` of arrays and returns an array.
    beta, gamma : float
        The weights in "support_confidence".
    max_conditions, min_count, max_rules : int
        The most conditions in a rule, the fewest records it must hold in, and the most rules kept.
    population, generations : int
        The number of nests, and of rounds.
    pa : float
        The share of nests abandoned in each generation.
    alpha, levy_exponent : float
        The scale (α) and tail exponent (λ) of the Lévy flights.
    max_time : float, optional
        Stop after this many seconds of searching. The result then depends on the machine.
    patience : int, optional
        Stop after this many generations in which the best 100 rules stay the same.
    holdout : float
        The share of records kept from the search to confirm rules. With 0, none is tested.
    max_searched : int, optional
        The search sees at most this many records, or more if the consequent is rare. The others
        are held out too. Counts and measures always describe all records.
    n_jobs : int
        Threads; -1 is one for each core. The result does not depend on it.
    random_state : int or None
        The seed of the split and of the search.
    verbose : bool
        Show a progress bar for work that lasts.

    Attributes
    ----------
    rules_ : DataFrame
        One row per rule, best first. Counts and measures describe all records; `p_value` and
        `confirmed` come from the held-out ones. A rule that names the `cohort` of
        `CohortModel.to_records` is `descriptive`, and never confirmed.
    history_ : DataFrame
        By generation: the nests' best and mean fitness on the searched records, the mean of the
        archive's best 100, the distinct rules evaluated, and the seconds spent.
    adjusted_for_ : list of str
        What `adjusted_risk_ratio` allows for: `adjust`, or else the records' age and sex.
    stopped_by_ : str
        "generations", "time", "stagnation", "request", "cache" or "nothing to search".
    reason_ : str or None
        Why `rules_` is empty, if it is.

    Examples
    --------
    >>> import idml_widget as iw
    >>> records = iw.read_nis(iw.datasets.make_discharges(20_000, random_state=0))
    >>> miner = iw.CuckooRuleMiner("DIED=1").fit(records)
    >>> frozenset({"DX=518.81"}) in set(miner.shortlist()["antecedents"])
    True
    """

    so_far: tuple[Findings, pd.DataFrame] | None = None
    """The rules and history of a search that a widget shows while it runs or is paused."""

    _before: tuple[Run, Findings, str] | None = None
    """The results before the last `leave_out` or `put_back`, so that undoing it needs no search."""

    def __init__(
        self,
        consequent: Patterns = None,
        *,
        require: Patterns = None,
        exclude: Patterns = None,
        adjust: Patterns = None,
        direction: Literal["higher", "lower"] = "higher",
        ranges: bool = True,
        absent: bool = False,
        left_out: Mapping[str, str] | None = None,
        fitness: str | Fitness = "informative",
        beta: float = 1.0,
        gamma: float = 1.0,
        max_conditions: int = 4,
        min_count: int = 11,
        max_rules: int = 1000,
        population: int = 1000,
        generations: int = 60,
        pa: float = 0.25,
        alpha: float = 1.0,
        levy_exponent: float = 1.5,
        max_time: float | None = None,
        patience: int | None = None,
        holdout: float = 0.5,
        max_searched: int | None = 2_000_000,
        n_jobs: int | None = -1,
        random_state: int | None = 0,
        verbose: bool = True,
    ) -> None:
        self.consequent = consequent
        self.require = require
        self.exclude = exclude
        self.adjust = adjust
        self.direction = direction
        self.ranges = ranges
        self.absent = absent
        self.left_out = left_out
        self.fitness = fitness
        self.beta = beta
        self.gamma = gamma
        self.max_conditions = max_conditions
        self.min_count = min_count
        self.max_rules = max_rules
        self.population = population
        self.generations = generations
        self.pa = pa
        self.alpha = alpha
        self.levy_exponent = levy_exponent
        self.max_time = max_time
        self.patience = patience
        self.holdout = holdout
        self.max_searched = max_searched
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, records: Records, y: None = None) -> Self:
        """Search for rules and confirm them. If there is none, a warning gives the reason."""
        return self._finish(self.fit_steps(records))

    def resume(self, generations: int | None = None) -> Self:
        """Search on from the present nests, for `generations` more, and test the new rules."""
        return self._finish(self.resume_steps(generations))

    def leave_out(self, *patterns: str, because: str = "known") -> Self:
        """Search again without some conditions, on the same split, and note why.

        `because` is "follows" (from the outcome), "known" (to you already) or "later" (than
        admission). Rules keep the verdicts that they have, and new ones are tested within what is
        left of the 5%.
        """
        return self._steer(left_out_with(self.left_out, as_list(patterns), because))

    def put_back(self, *patterns: str) -> Self:
        """Undo `leave_out` for some patterns, or for all."""
        return self._steer(left_out_without(self.left_out, patterns) or None)

    def fit_steps(self, records: Records, stop: Callable[[], bool] = bool) -> Job[Self]:
        """`fit`, step by step. Once `stop()` is true, the rules found so far are confirmed."""
        check_records(records)
        settings = self.get_params(deep=False)
        check_settings(settings)
        run = yield from Run.begin(records, settings)
        self._before = None
        return (yield from self._complete(run, stop))

    def resume_steps(
        self, generations: int | None = None, stop: Callable[[], bool] = bool
    ) -> Job[Self]:
        """`resume`, step by step."""
        check_is_fitted(self)
        settings = self.get_params(deep=False)
        if changed := self.changed():
            raise ValueError(f"{changed[0]} has changed, so the search cannot go on. Run it anew.")
        if generations is not None:
            settings["generations"] = generations
        check_settings(settings)
        return (yield from self._complete(self.run_.continued(settings), stop))

    def steer_steps(
        self, left_out: Mapping[str, str] | None, stop: Callable[[], bool] = bool
    ) -> Job[Self]:
        """`leave_out` or `put_back`, step by step, given all that is to be left out."""
        check_is_fitted(self)
        old = self.run_
        settings = old.settings | {name: getattr(self, name) for name in _MAY_CHANGE}
        check_settings(settings := settings | {"left_out": left_out})
        before, present = self._before, (old, self.findings_, self.stopped_by_)
        if before and not differences(before[0].settings, settings):
            self._keep(replace(before[0], verdicts=old.verdicts), *before[1:])
        else:
            run = yield from Run.begin(old.records, settings, old.sides, old.verdicts)
            yield from self._complete(run, stop)
        self.left_out, self._before = left_out, present
        return self

    def changed(self) -> list[str]:
        """The settings that were changed since `fit` and that `resume` cannot take up."""
        then, now = self.run_.settings, self.get_params(deep=False)
        return [name for name in differences(then, now) if name not in _MAY_CHANGE]

    @property
    def rules_(self) -> pd.DataFrame:
        so_far = self.so_far
        return so_far[0].to_frame() if so_far else self._fitted()._rules

    @property
    def history_(self) -> pd.DataFrame:
        so_far = self.so_far
        return so_far[1] if so_far else self._fitted()._history

    @property
    def records_(self) -> Records:
        """The records that were mined."""
        return self.run_.records

    @property
    def searched_(self) -> np.ndarray:
        """For each record, whether the search saw it."""
        return self.run_.sides == SEARCHED

    @property
    def tested_(self) -> np.ndarray:
        """For each record, whether the rules were tested on it."""
        return self.run_.sides == TESTED

    @property
    def adjusted_for_(self) -> list[str]:
        return list(self.findings_.adjusted_for)

    @property
    def flights_(self) -> pd.DataFrame:
        """Fifty random flights of each recent generation: which rule became which, and how."""
        return flights_table(self.run_.search, self.run_.search.flights)

    def shortlist(self, n: int = USUAL_LENGTH) -> pd.DataFrame:
        """Up to `n` confirmed rules that each add cases: rows of `rules_`, under the same index.

        Further columns give the cases that each adds (`added_count`), what the list covers down
        to that rule (`joint_count`, `joint_confidence`, `joint_recall`), and the row labels of its
        near-duplicates (`folded`).
        """
        self._check_ended()
        if not isinstance(n, int | np.integer) or n < 1:
            raise ValueError(f"n is the length of the list, a whole number from 1; not {n!r}.")
        listed = finish(self.run_.shortlist(self.findings_, n), verbose=self.verbose)
        return listed.to_frame(self.findings_)

    def evaluate(self, records: Records, rules: Labels = None) -> pd.DataFrame:
        """The rules on other records, such as another year's or another site's.

        The columns are those of `rules_`, measured on these records, beside `mined_count`,
        `mined_risk_ratio` and so on. A rule is `replicated` if it passes the test here that
        confirms it. `rules` are row labels of `rules_`; the default is all. `plots.forest` draws
        the result.
        """
        check_records(records)
        self._check_ended()
        return finish(self.run_.replicate(self.findings_, rules, records), verbose=self.verbose)

    def explain(self, rule: int = 0) -> Explanation:
        """A sentence, the 2x2 counts and what each condition adds, for a row label of `rules_`."""
        return explain(self._shown(), rule)

    def transform(self, records: Records, rules: Labels = None) -> pd.DataFrame:
        """Records by rules: whether each record has all of each rule's conditions.

        The records may be new, and need not have the consequent. `rules` are row labels of
        `rules_`; the default is all.
        """
        check_records(records)
        findings = self._shown()
        positions = findings.positions(rules)
        if len(records) * len(positions) > _MOST_CELLS:
            raise ValueError(
                f"{len(records):,} records by {len(positions):,} rules would take over 4 GB. "
                "Choose fewer, as with rules=range(20)."
            )
        met = cover(records, findings.conditions, findings.rules[positions])
        return pd.DataFrame(
            met.T, records.index, findings.spelt(positions, findings.names), copy=False
        )

    def fit_transform(self, records: Records, y: None = None) -> pd.DataFrame:
        """`fit`, then `transform` the same records."""
        return self.fit(records).transform(records)

    def to_csv(self, path: storage.FilePath) -> None:
        """Write the rules for a spreadsheet, with item names kept from being read as formulas."""
        table = self._shown().to_frame()
        with storage.replacing(path) as file:
            file.write(as_csv(table))

    def save(self, path: storage.FilePath) -> None:
        """Write the settings, split, nests, archive and history. The file holds no record.

        A file that leaves out conditions which this run does not is kept, as run.earlier-1.idml.
        """
        check_is_fitted(self)
        settings = self.run_.settings | {name: getattr(self, name) for name in _MAY_CHANGE}
        content = saving.content_of(self.run_, settings, self.stopped_by_)
        storage.warn_of_kept(path, saving.write(path, content))

    @classmethod
    def load(cls, path: storage.FilePath, records: Records, fitness: Fitness | None = None) -> Self:
        """Reopen a saved run on the records it was made on, with your `fitness` if it had one."""
        check_records(records)

        def build(content: dict[str, Any]) -> Any:
            content = saving.upgraded(content)
            mined = saving.records_of(content, records)
            miner = cls(**saving.settings_of(content, mined, fitness))
            return finish(miner._reopening(content, mined), verbose=miner.verbose)

        loaded: Self = storage.load(path, saving.KIND, build, saving.FORMAT)
        return loaded

    def _fitted(self) -> Self:
        check_is_fitted(self)
        return self

    def _shown(self) -> Findings:
        so_far = self.so_far
        return so_far[0] if so_far else self._fitted().findings_

    def _check_ended(self) -> None:
        if self.so_far:
            raise ValueError("The search has not ended, so no rule is tested. Stop it, or wait.")
        check_is_fitted(self)

    def _reopening(self, content: dict[str, Any], records: Records) -> Job[Self]:
        settings = self.get_params(deep=False)
        check_settings(settings)
        with Counter(self.n_jobs) as counter:
            run = yield from saving.reopen(content, records, settings, counter)
            return self._keep(*(yield from run.conclude(counter)), content["stopped_by"])

    def _steer(self, left_out: Mapping[str, str] | None) -> Self:
        if not hasattr(self, "run_"):
            return cast(Self, self.set_params(left_out=left_out))
        return self._finish(self.steer_steps(left_out))

    def _finish(self, job: Job[Self]) -> Self:
        finish(job, verbose=self.verbose)
        if self.reason_:
            warnings.warn(self.reason_, stacklevel=3)
        return self

    def _complete(self, run: Run, stop: Callable[[], bool]) -> Job[Self]:
        with Counter(self.n_jobs) as counter:
            stopped_by = yield from run.advance(counter, stop)
            return self._keep(*(yield from run.conclude(counter)), stopped_by)

    def _keep(self, run: Run, findings: Findings, stopped_by: str) -> Self:
        self._rules, self._history = findings.to_frame(), run.history()
        self.reason_ = None if len(findings) else why_empty(run.records, run.settings)
        self.run_: Run = run
        self.stopped_by_ = stopped_by
        self.findings_ = findings  # set last: a widget reads the results once this changes
        return self


def compiling(records: Records) -> Job[object] | None:
    """A job that readies the compiled code for records like these, unless it is ready."""
    if is_compiled():
        return None
    tiny = CuckooRuleMiner(min_count=1, population=2, generations=1, max_rules=1, n_jobs=1)
    return tiny.fit_steps(records.take(np.arange(min(len(records), 100))))


def check_records(records: object) -> None:
    """Refuse a plain table."""
    if not isinstance(records, Records):
        raise ValueError(
            f"Rules are mined from Records, not {type(records).__name__}. "
            "Make them with iw.Records(table, ...) or iw.read_nis(path)."
        )
