"""The rule widget."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakSet

import pandas as pd

from idml_widget.data.records import Records
from idml_widget.progress import Job
from idml_widget.rules.counting.patterns import PATTERN_SETTINGS, Patterns, as_list
from idml_widget.rules.counting.space import check_patterns
from idml_widget.rules.miner import CuckooRuleMiner, check_records, compiling
from idml_widget.rules.results.applying import cover
from idml_widget.rules.settings import check_settings, differences, left_out_with, left_out_without
from idml_widget.widgets.bridge.widget import STATIC, BridgeWidget, Section, command, plain_words
from idml_widget.widgets.bridge.worker import Worker
from idml_widget.widgets.rules import lookup, sections, wording
from idml_widget.widgets.rules.browser import Browser
from idml_widget.widgets.rules.flights import FlightLog
from idml_widget.widgets.rules.linked import Linked
from idml_widget.widgets.rules.request import Request, Start, same_records, take_up
from idml_widget.widgets.rules.runner import Runner

if TYPE_CHECKING:
    from idml_widget.widgets.cohort.widget import CohortWidget


type Making = Callable[[Callable[[], bool]], Job[Any]]
"""Builds a job around a test for "stop now"."""

_widgets: "WeakSet[RuleWidget]" = WeakSet()


class RuleWidget(BridgeWidget):
    """Set up a Cuckoo Search, watch it run, and browse its rules.

    Parameters
    ----------
    records : Records
    miner : CuckooRuleMiner, optional
        Its settings fill the form, and the form changes them. A fitted miner shows its rules, and
        one that is not starts at once. Without one, the widget waits for Run. A miner that another
        open widget has is copied.
    where : str or list of str, optional
        The first filter, as for `Records.where`.
    pace : float or None
        Generations a second, or None for full speed. The rules do not depend on it.
    replicate_on : Records or dict of them by name, optional
        Other years or sites. The short list is evaluated on those that the same filter keeps.
    cohorts : CohortWidget, optional
        For records from its `model.to_records()`. A chosen rule's patients are then selected on
        its map, and a button makes them a group. The records follow its cohorts.

    Running the widget's cell again keeps the form, the miner and its rules.
    """

    _esm = STATIC / "rules.js"
    _css = STATIC / "rules.css"
    _about = "Rule widget: a Cuckoo Search for association rules."

    def __init__(
        self,
        records: Records,
        miner: CuckooRuleMiner | None = None,
        *,
        where: Patterns = None,
        pace: float | None = 25,
        replicate_on: Records | Mapping[str, Records] | None = None,
        cohorts: "CohortWidget | None" = None,
    ) -> None:
        check_records(records)
        params = (CuckooRuleMiner() if miner is None else miner).get_params(deep=False)
        self._request: Request = Request(records, params, as_list(where))
        self._linked = None if cohorts is None else Linked(cohorts, records, self._chosen_patients)
        self._all = self._linked.follow(records) if self._linked else records
        self._check(params)
        before = self._predecessor()
        in_use = [widget.miner for widget in _widgets if widget.comm is not None]
        start = take_up(self._request, miner, before and (before._request, before._runner), in_use)
        self._runner: Runner = start.runner
        self._browser = Browser(self._runner)
        self._steering: dict[str, str] | None = None
        self._unfinished: tuple[Making, str] | None = None
        self._where: tuple[str, ...] = ()
        self._set_others(replicate_on)
        self._set_pace(pace)
        self._filter(self._request.where)
        if before and start.goes_on:
            self._take_form(before)
        self._as_left = self._form()
        super().__init__()
        _widgets.add(self)
        self._worker: Worker = self._add_worker()
        self._serve(self._browser, self._linked, FlightLog(self._runner))
        self._begin(start, before if start.goes_on else None, miner is not None)

    @property
    def miner(self) -> CuckooRuleMiner:
        """Has the form's settings, and the rules on show as `rules_`."""
        return self._runner.miner

    @property
    def records(self) -> Records:
        """The records that the filter keeps."""
        self._follow_cohorts()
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
    def replicate_on(self) -> dict[str, Records]:
        """The other records, by name, on which the short list is evaluated."""
        return dict(self._runner.others)

    @replicate_on.setter
    def replicate_on(self, others: Records | Mapping[str, Records] | None) -> None:
        self._set_others(others)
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
        return result.records.take(
            cover(result.records, result.findings.conditions, result.findings.rules[[at]])[0]
        )

    @command
    def run(self) -> None:
        """Start a new search in the background, as the Run button does."""
        miner, records = self.miner, self.records
        self._check(miner.get_params(deep=False))
        self._start(lambda stop: miner.fit_steps(records, stop), "run")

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
            miner = self.miner
            self._start(lambda stop: miner.resume_steps(stop=stop), "continue")
        else:
            self._move("paused", "running")

    @command
    def stop(self) -> None:
        """End the search and confirm the rules found so far. A second call abandons the run."""
        if self._runner.state == "stopping":
            super().stop()
        self._end()

    def leave_out(self, *patterns: str, because: str = "known") -> None:
        """As the miner's `leave_out`, in the background. Before any run it only notes them."""
        self._leave_out(as_list(patterns), because)

    def put_back(self, *patterns: str) -> None:
        """Undo `leave_out` for some patterns, or for all."""
        self._put_back(as_list(patterns))

    def wait(self, timeout: float | None = None) -> Self:
        """Block until the search has ended, at full speed, and raise its error if it failed."""
        if self._runner.state == "paused":
            raise ValueError(
                "The search is paused, so it would never end. Resume or stop it first."
            )
        self._runner.hurried = True
        try:
            return super().wait(timeout)
        finally:
            self._runner.hurried = False

    def _take_form(self, before: Self) -> None:
        """Whatever of the form she left still fits the records."""
        with suppress(ValueError):
            self._check(settings := before.miner.get_params(deep=False))
            self.miner.set_params(**settings)
        if before._request.where == self._request.where:
            with suppress(ValueError):
                self._filter(before.where)

    def _begin(self, start: Start, before: Self | None, is_given: bool) -> None:
        """Take up a search that the rerun cut short, or start the one that the cell asks for."""
        runner = self._runner
        searched = before is not None and before._runner.result is not None
        is_stale = runner.is_stale(self._records)
        if before and before._unfinished and before._worker in before._interrupted:
            make, kind = before._unfinished
            if kind == "run" or is_stale or runner is not before._runner:
                return self.run()
            self._steering = before._steering
            return self._start(make, kind)
        asks_anew = start.borrowed or (before and (is_given or before.where != self.where))
        if (runner.result is None and (is_given or searched)) or (is_stale and asks_anew):
            self.run()
        elif runner.result is None and (job := compiling(self._all)):  # while the form is filled in
            self._add_worker().start(job, "Preparing the search")
        return None

    def _form(self) -> tuple[object, ...]:
        return (*self.miner.get_params(deep=False).values(), self._records)

    def _follow_cohorts(self) -> None:
        with self._handling:
            if not self._linked or self._runner.state != "idle":
                return
            if (records := self._linked.follow(self._all)) is not self._all:
                self._all, self._browser.chosen = records, None
                self._filter(self.where)

    def _in_words(self, error: Exception) -> str:
        return wording.on_screen(plain_words(error))

    def _start(self, make: Making, kind: str) -> None:
        with self._handling:
            if self._runner.state != "idle":
                raise ValueError("A search is still running. Wait for it to end, or press Stop.")
            self._worker.halt()  # it may be making a short list
            self._unfinished = make, kind
            self._runner.state, self._runner.kind = "running", kind
            self._worker.start(self._runner.job(partial(self._search, make)), "Starting")
        self._changed()

    def _search(self, make: Making, stop: Callable[[], bool]) -> Job[None]:
        yield from make(stop)
        self._unfinished = None

    def _left_out(self) -> Mapping[str, str]:
        """What is left out, or will be once the search for it has ended."""
        steering = self._steering if self._runner.kind == "steer" else None
        return (self.miner.left_out or {}) if steering is None else steering

    def _steer(self, left_out: dict[str, str]) -> None:
        with self._handling:
            self._check({**self.miner.get_params(deep=False), "left_out": left_out})
            if left_out == self._left_out():
                return
            if self._runner.kind == "steer":  # a newer click takes over
                self._worker.halt()
            if self._runner.state == "idle" and self._runner.result is None:
                self.miner.set_params(left_out=left_out or None)
                self._changed()
            else:
                miner = self.miner
                self._start(lambda stop: miner.steer_steps(left_out or None, stop), "steer")
                self._steering = left_out

    def _set_others(self, others: Records | Mapping[str, Records] | None) -> None:
        named = (
            others
            if isinstance(others, Mapping)
            else {}
            if others is None
            else {"other records": others}
        )
        for records in named.values():
            check_records(records)
        self._runner.others = {str(name): records for name, records in named.items()}

    def _move(self, old: str, new: str) -> None:
        if self._runner.move(old, new):
            self._changed()

    def _check(self, settings: dict[str, Any]) -> None:
        check_settings(settings)
        check_patterns(self._all, settings)

    def _chosen_patients(self) -> tuple[list[str], pd.Index] | None:
        rule, records = self.rule, self.rule_records
        if rule is None or records is None:
            return None
        return sorted(rule["antecedents"]), records.index

    @command
    def _end(self) -> None:
        self._move("paused", "stopping")
        self._move("running", "stopping")

    @command
    def _reset_form(self) -> None:
        self._filter(self._request.where)
        self.miner.set_params(**self._request.params)

    @command
    def _choose(self, key: list[int] | None) -> None:
        self._browser.chosen = key
        if self._linked:
            self._linked.light_up()

    @command
    def _configure(self, name: str, value: Any) -> None:
        if name in PATTERN_SETTINGS:
            value = value[0] if len(value) == 1 else value or None
        # Other patterns may name a cohort that is gone, and must not stand in this one's way.
        others = {} if name == "ranges" else dict.fromkeys((*PATTERN_SETTINGS, "left_out"))
        self._check({**self.miner.get_params(deep=False), **others, name: value})
        self.miner.set_params(**{name: value})

    @command
    def _leave_out(self, patterns: list[str], because: str) -> None:
        self._steer(left_out_with(self._left_out(), patterns, because))

    @command
    def _put_back(self, patterns: list[str]) -> None:
        self._steer(left_out_without(self._left_out(), patterns))

    @command
    def _filter(self, patterns: list[str]) -> None:
        try:
            kept = self._all.where(*patterns)
        except ValueError:
            if not {*patterns} <= {*self._where}:
                raise
            kept = self._all.take([])  # its cohort is gone
        mined = getattr(self.miner, "records_", kept)
        self._records, self._where = mined if same_records(mined, kept) else kept, tuple(patterns)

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

    @command
    def _sync(self, have: dict[str, int]) -> dict[str, Any]:
        self._follow_cohorts()
        if not self._worker.busy and self._runner.lacks_digest():  # as after a fit in a cell
            self._worker.start(self._runner.digesting(), "Making the short list")
        return super()._sync(have)

    def _sections(self) -> dict[str, Section]:
        runner, browser, miner, records = self._runner, self._browser, self.miner, self._records
        state, result, earlier = runner.state, runner.result, runner.earlier
        digest, left_out = runner.digest(result), self._left_out()
        form = (*self._form(), runner.pace)
        is_earlier = runner.kind == "run" or (state == "idle" and runner.is_stale(records))
        is_earlier &= result is not None and result.until is None
        is_as_left = all(a is b for a, b in zip(form, self._as_left, strict=False)) and (
            bool(differences(self._request.params, miner.get_params(deep=False)))
            or self.where != self._request.where
        )
        subject = (*form, browser.chosen, self._linked and self._linked.feedback)
        return {
            "subject": Section(subject, lambda: None),
            "as_left": Section((is_as_left,), lambda: is_as_left),
            "choices": Section((), lambda: sections.choices(self._all, self._linked is not None)),
            "form": Section(form, lambda: sections.form(runner, records, self._all, self.where)),
            "left_out": Section(
                (left_out or None,), lambda: sections.left_out(left_out, self._all)
            ),
            "controls": Section(
                (state, result, *form), lambda: sections.controls(runner, state, result, records)
            ),
            "result": Section(
                (result, is_earlier), lambda: result and sections.summary(result, is_earlier)
            ),
            "shortlist": Section(
                (digest,), lambda: digest and sections.shortlist(digest, len(runner.tested))
            ),
            "forest": Section((digest,), lambda: digest and sections.forest(digest)),
            "curves": Section(
                (result, earlier), lambda: result and sections.curves(result, earlier)
            ),
            "chosen": Section(
                (result, browser.chosen), lambda: result and browser.detail(result.findings)
            ),
        }
