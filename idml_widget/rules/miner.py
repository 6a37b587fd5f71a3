"""The estimator."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from idml_widget import storage
from idml_widget.data.records import Records
from idml_widget.progress import Job, finish
from idml_widget.rules import saving
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.space import Patterns
from idml_widget.rules.results.applying import cover, translate
from idml_widget.rules.results.explanation import Explanation, explain
from idml_widget.rules.results.export import as_csv
from idml_widget.rules.results.findings import Findings
from idml_widget.rules.run import Run
from idml_widget.rules.search.fitness import Fitness
from idml_widget.rules.settings import check_settings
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
        An item ("DIED=1"), a prefix ("DX=428.*") or a field ("LOS"). Each rule has one of the
        matching items as its consequent. None allows any.
    require : str or list of str, optional
        Items, prefixes or fields. Every rule has a condition that matches each of them.
    exclude : str or list of str, optional
        Items, prefixes or fields that no rule may use.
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
    random_state : int, optional
    verbose : bool
        Show a progress bar for work that lasts.

    Attributes
    ----------
    rules_ : DataFrame
        One row per rule, best first. Counts and measures describe all records; `p_value` and
        `confirmed` come from the held-out ones.
    history_ : DataFrame
        By generation: the nests' best and mean fitness on the searched records, the distinct
        rules evaluated, and the seconds spent.
    stopped_by_ : str
        "generations", "time", "stagnation", "request", "cache" or "nothing to search".
    reason_ : str or None
        Why `rules_` is empty, if it is.

    Examples
    --------
    >>> import idml_widget as iw
    >>> records = iw.read_nis(iw.datasets.make_discharges(20_000, random_state=0))
    >>> miner = iw.CuckooRuleMiner("DIED=1", random_state=0).fit(records)
    >>> frozenset({"DX=518.81"}) in set(miner.rules_.query("confirmed")["antecedents"])
    True
    """

    def __init__(
        self,
        consequent: Patterns = None,
        *,
        require: Patterns = None,
        exclude: Patterns = None,
        fitness: str | Fitness = "informative",
        beta: float = 1.0,
        gamma: float = 1.0,
        max_conditions: int = 4,
        min_count: int = 11,
        max_rules: int = 1000,
        population: int = 1000,
        generations: int = 100,
        pa: float = 0.25,
        alpha: float = 1.0,
        levy_exponent: float = 1.5,
        max_time: float | None = None,
        patience: int | None = None,
        holdout: float = 0.5,
        max_searched: int | None = 2_000_000,
        n_jobs: int | None = -1,
        random_state: int | None = None,
        verbose: bool = True,
    ) -> None:
        self.consequent = consequent
        self.require = require
        self.exclude = exclude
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
        """Search on from the present nests, for `generations` more, and confirm again."""
        return self._finish(self.resume_steps(generations))

    def fit_steps(self, records: Records, stop: Callable[[], bool] = bool) -> Job[Self]:
        """`fit`, step by step. Once `stop()` is true, the rules found so far are confirmed."""
        check_records(records)
        settings = self.get_params(deep=False)
        check_settings(settings)
        run = yield from Run.begin(records, settings)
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

    def changed(self) -> list[str]:
        """The settings that were changed since `fit` and that `resume` cannot take up."""
        then, now = self.run_.settings, self.get_params(deep=False)
        return [n for n in now if n not in _MAY_CHANGE and not np.array_equal(now[n], then[n])]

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

    def explain(self, rule: int = 0) -> Explanation:
        """A sentence, the 2x2 counts and what each condition adds, for a row label of `rules_`."""
        check_is_fitted(self)
        return explain(self.findings_, rule)

    def transform(self, records: Records, rules: Sequence[int] | None = None) -> pd.DataFrame:
        """Records by rules: whether each record has all of each rule's conditions.

        The records may be new, and need not have the consequent. `rules` are row labels of
        `rules_`; the default is all.
        """
        check_records(records)
        check_is_fitted(self)
        positions = self.findings_.positions(rules)
        if len(records) * len(positions) > _MOST_CELLS:
            raise ValueError(
                f"{len(records):,} records by {len(positions):,} rules would take over 4 GB. "
                "Choose fewer, as with rules=range(20)."
            )
        conditions = translate(self.findings_.rules[positions, 1:], self.records_.items, records)
        names = self.findings_.spelt(positions, self.findings_.names)
        return pd.DataFrame(cover(records, conditions).T, records.index, names, copy=False)

    def fit_transform(self, records: Records, y: None = None) -> pd.DataFrame:
        """`fit`, then `transform` the same records."""
        return self.fit(records).transform(records)

    def to_csv(self, path: storage.FilePath) -> None:
        """Write the rules for a spreadsheet, with item names kept from being read as formulas."""
        check_is_fitted(self)
        with storage.replacing(path) as file:
            file.write(as_csv(self.findings_.to_frame()))

    def save(self, path: storage.FilePath) -> None:
        """Write the settings, split, nests, archive and history. The file holds no record."""
        check_is_fitted(self)
        settings = self.run_.settings | {name: getattr(self, name) for name in _MAY_CHANGE}
        storage.save(path, saving.KIND, saving.content_of(self.run_, settings, self.stopped_by_))

    @classmethod
    def load(cls, path: storage.FilePath, records: Records, fitness: Fitness | None = None) -> Self:
        """Reopen a saved run on the records it was made on, with your `fitness` if it had one."""
        check_records(records)

        def build(content: dict[str, Any]) -> Any:
            mined = saving.records_of(content, records)
            miner = cls(**saving.settings_of(content, mined, fitness))
            return finish(miner._reopening(content, mined), verbose=miner.verbose)

        loaded: Self = storage.load(path, saving.KIND, build)
        return loaded

    def _reopening(self, content: dict[str, Any], records: Records) -> Job[Self]:
        settings = self.get_params(deep=False)
        check_settings(settings)
        with Counter(self.n_jobs) as counter:
            run = yield from saving.reopen(content, records, settings, counter)
            return self._keep(run, (yield from run.conclude(counter)), content["stopped_by"])

    def _finish(self, job: Job[Self]) -> Self:
        finish(job, verbose=self.verbose)
        if self.reason_:
            warnings.warn(self.reason_, stacklevel=3)
        return self

    def _complete(self, run: Run, stop: Callable[[], bool]) -> Job[Self]:
        with Counter(self.n_jobs) as counter:
            stopped_by = yield from run.advance(counter, stop)
            return self._keep(run, (yield from run.conclude(counter)), stopped_by)

    def _keep(self, run: Run, findings: Findings, stopped_by: str) -> Self:
        self.rules_, self.history_ = findings.to_frame(), run.history()
        self.reason_ = None if len(findings) else run.why_empty()
        self.run_: Run = run
        self.stopped_by_ = stopped_by
        self.findings_ = findings  # set last: a widget reads the results once this changes
        return self


def check_records(records: object) -> None:
    """Refuse a plain table."""
    if not isinstance(records, Records):
        raise ValueError(
            f"Rules are mined from Records, not {type(records).__name__}. "
            "Make them with iw.Records(table, ...) or iw.read_nis(path)."
        )
