"""The rule widget."""

from collections.abc import Callable
from dataclasses import asdict
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from idml_widget.data.records import Records
from idml_widget.plots.rules import fitness_curves
from idml_widget.plots.style import as_json
from idml_widget.progress import Job
from idml_widget.rules.counting.space import PATTERN_SETTINGS, Patterns, as_list, items_named
from idml_widget.rules.miner import CuckooRuleMiner, check_records
from idml_widget.rules.results.applying import cover
from idml_widget.rules.settings import SETTINGS, check_settings
from idml_widget.widgets.bridge.reruns import take_place
from idml_widget.widgets.bridge.widget import STATIC, BridgeWidget, Section, command
from idml_widget.widgets.rules import lookup, wording
from idml_widget.widgets.rules.browser import Browser
from idml_widget.widgets.rules.linked import Linked
from idml_widget.widgets.rules.runner import Result, Runner

if TYPE_CHECKING:
    from idml_widget.widgets.cohort.widget import CohortWidget


class RuleWidget(BridgeWidget):
    """Set up a Cuckoo Search, watch it run, and browse its rules.

    Parameters
    ----------
    records : Records
    miner : CuckooRuleMiner, optional
        Its settings fill the form, and the form changes them. A fitted miner shows its rules, and
        one that is not starts at once. Without one, the widget waits for Run.
    where : str or list of str, optional
        The first filter, as for `Records.where`.
    pace : float or None
        Generations a second, or None for full speed. The rules do not depend on it.
    cohorts : CohortWidget, optional
        For records from its `model.to_records()`. A chosen rule's patients are then selected on
        its map, and a button makes them a group.
    """

    _esm = STATIC / "rules.js"
    _css = STATIC / "rules.css"

    def __init__(
        self,
        records: Records,
        miner: CuckooRuleMiner | None = None,
        *,
        where: Patterns = None,
        pace: float | None = 25,
        cohorts: "CohortWidget | None" = None,
    ) -> None:
        check_records(records)
        self._all = records
        self._runner = Runner(CuckooRuleMiner(random_state=0) if miner is None else miner, None)
        self._browser = Browser(self._runner)
        self._set_pace(pace)
        self._filter(as_list(where))
        self._check(self.miner.get_params(deep=False))
        self._linked = None if cohorts is None else Linked(cohorts, records, self._chosen_patients)
        super().__init__()
        self._worker = self._add_worker()
        self._serve(self._browser, self._linked)
        take_place(self)
        if miner is not None and self._runner.result is None:
            self.run()

    @property
    def miner(self) -> CuckooRuleMiner:
        """Has the form's settings and, after a run, the table as `rules_`."""
        return self._runner.miner

    @property
    def records(self) -> Records:
        """The records that the filter keeps."""
        return self._records

    @property
    def where(self) -> list[str]:
        """The filter: patterns that a record must all match."""
        return list(self._where)

    @where.setter
    def where(self, patterns: Patterns) -> None:
        self._filter(as_list(patterns))
        self._changed()

    @property
    def pace(self) -> float | None:
        """Generations a second, or None for full speed."""
        return self._runner.pace

    @pace.setter
    def pace(self, pace: float | None) -> None:
        self._set_pace(pace)
        self._changed()

    @property
    def rule(self) -> pd.Series | None:
        """The chosen row of the table, or None. Set it to a row label of `miner.rules_`."""
        result = self._runner.result
        if result is None or (at := self._browser.position(result.findings)) is None:
            return None
        return result.findings.to_frame([at]).iloc[0]

    @rule.setter
    def rule(self, label: int | None) -> None:
        self._choose(None if label is None else self._browser.findings().key(label))
        self._changed()

    @property
    def rule_records(self) -> Records | None:
        """The mined records that have all the chosen rule's conditions, or None."""
        result = self._runner.result
        if result is None or (at := self._browser.position(result.findings)) is None:
            return None
        return result.records.take(cover(result.records, result.findings.rules[[at], 1:])[0])

    @command
    def run(self) -> None:
        """Start a new search in the background, as the Run button does."""
        records = self._records
        self._start(lambda stop: self.miner.fit_steps(records, stop), anew=True)

    @command
    def pause(self) -> None:
        """Hold the search between two generations."""
        self._move("running", "paused")

    @command
    def step(self) -> None:
        """Let a paused search take one generation."""
        if self._runner.state == "paused":
            self._runner.steps += 1

    @command
    def resume(self) -> None:
        """Go on with a paused search, or continue one that has ended."""
        if self._runner.state == "idle":
            self._browser.findings()
            self._start(lambda stop: self.miner.resume_steps(stop=stop), anew=False)
        else:
            self._move("paused", "running")

    @command
    def stop(self) -> None:
        """End the search and confirm the rules found so far. A second call abandons the run."""
        if self._runner.state == "stopping":
            super().stop()
        self._move("paused", "stopping")
        self._move("running", "stopping")

    def wait(self, timeout: float | None = None) -> Self:
        """Block until the search has ended, and raise its error if it failed."""
        if self._runner.state == "paused":
            raise ValueError(
                "The search is paused, so it would never end. Resume or stop it first."
            )
        return super().wait(timeout)

    def _start(self, make: Callable[[Callable[[], bool]], Job[Any]], anew: bool) -> None:
        with self._handling:
            if self._runner.state != "idle":
                raise ValueError("A search is still running. Wait for it to end, or press Stop.")
            self._worker.join()
            self._runner.state = "running"
            self._worker.start(self._runner.job(make, anew), "Starting")
        self._changed()

    def _move(self, old: str, new: str) -> None:
        if self._runner.move(old, new):
            self._changed()

    def _check(self, settings: dict[str, Any]) -> None:
        check_settings(settings)
        for name in PATTERN_SETTINGS:
            items_named(self._all, settings[name])

    def _chosen_patients(self) -> tuple[list[str], pd.Index] | None:
        rule, records = self.rule, self.rule_records
        if rule is None or records is None:
            return None
        return sorted(rule["antecedents"]), records.index

    @command
    def _choose(self, key: list[int] | None) -> None:
        self._browser.chosen = key
        if self._linked:
            self._linked.light_up()

    @command
    def _configure(self, name: str, value: Any) -> None:
        if name in PATTERN_SETTINGS:
            value = value[0] if len(value) == 1 else value or None
        self._check({**self.miner.get_params(deep=False), name: value})
        self.miner.set_params(**{name: value})

    @command
    def _filter(self, patterns: list[str]) -> None:
        self._records, self._where = self._all.where(*patterns), tuple(patterns)

    @command
    def _set_pace(self, pace: float | None) -> None:
        if pace is not None and not (isinstance(pace, Real) and pace > 0):
            raise ValueError(f"pace is generations a second, above 0, or None; not {pace!r}.")
        self._runner.pace = pace

    @command
    def _suggest(self, name: str, text: str) -> list[dict[str, Any]]:
        return lookup.suggest(self._records, text, name)

    @command
    def _members(self, pattern: str) -> dict[str, Any]:
        return lookup.members(self._all, pattern)

    @command
    def _forget_earlier(self) -> None:
        self._runner.earlier = ()

    def _sections(self) -> dict[str, Section]:
        runner, browser = self._runner, self._browser
        state, result, earlier = runner.state, runner.result, runner.earlier
        form = (*self.miner.get_params(deep=False).values(), self._records, runner.pace)
        return {
            "choices": Section((), lambda: _choices(linked=self._linked is not None)),
            "form": Section(form, self._form),
            "controls": Section((state, result, *form), lambda: self._controls(state, result)),
            "result": Section((result,), lambda: result and self._summary(result)),
            "curves": Section((result, earlier), lambda: result and _curves(result, earlier)),
            "chosen": Section(
                (result, browser.chosen), lambda: result and browser.detail(result.findings)
            ),
        }

    def _form(self) -> dict[str, Any]:
        miner, settings = self.miner, self.miner.get_params(deep=False)
        return {
            "patterns": {name: as_list(settings[name]) for name in PATTERN_SETTINGS}
            | {"where": self.where},
            "numbers": {name: settings[name] for name in SETTINGS},
            "fitness": miner.fitness if isinstance(miner.fitness, str) else None,
            "pace": self.pace,
            "hints": {
                "where": wording.about_filter(self._records, self._all, miner.min_count),
                "consequent": wording.about_consequent(self._records, miner),
            },
        }

    def _controls(self, state: str, result: Result | None) -> dict[str, Any]:
        ended = state == "idle" and result is not None
        stale = ended and (self.miner.records_ is not self._records or bool(self.miner.changed()))
        continuable = ended and not stale and len(self.miner.history_) > 0
        return {"state": state, "stale": stale, "continuable": continuable}

    def _summary(self, result: Result) -> dict[str, Any]:
        live = result.until is not None
        return {
            "status": wording.status(result, self.miner),
            "live": live,
            "reason": None if live else self.miner.reason_,
        }


def _choices(linked: bool) -> dict[str, Any]:
    return {
        "linked": linked,
        "numbers": [{"name": name, **asdict(setting)} for name, setting in SETTINGS.items()],
        "fitnesses": [
            {"name": name, "label": label, "explanation": explanation}
            for name, (label, explanation) in wording.FITNESSES.items()
        ],
    }


def _curves(result: Result, earlier: tuple[Result, ...]) -> dict[str, Any]:
    """Runs with another fitness are left out: their curves are on another scale."""
    others = {
        f"{len(earlier) - at} back: {wording.contrast(old, result)}": old.history
        for at, old in enumerate(earlier)
        if old.settings["fitness"] == result.settings["fitness"]
    }
    figure = fitness_curves(result.history, others, result.until)
    return {"figure": as_json(figure), "earlier": len(others)}
