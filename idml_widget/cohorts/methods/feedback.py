"""The methods of `CohortModel` that take feedback: groups, links, names and undo."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self
from weakref import WeakKeyDictionary, WeakMethod

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from idml_widget.cohorts.methods.explanations import Patients
from idml_widget.cohorts.methods.results import Results
from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.study import edits
from idml_widget.cohorts.study.audit import Audit
from idml_widget.cohorts.study.conflicts import WAYS_OUT, Side
from idml_widget.cohorts.study.names import clean_name
from idml_widget.cohorts.study.state import Step, Study
from idml_widget.cohorts.study.undo import UndoHistory
from idml_widget.spelling import did_you_mean

type WaysOut = str | Iterable[str] | None
type Answers = Mapping[Any, str | None] | pd.Series

# Kept outside the models, so that models can be copied and pickled.
_editing = threading.RLock()
_watchers: "WeakKeyDictionary[FeedbackMethods, list[WeakMethod[Any]]]" = WeakKeyDictionary()


class FeedbackMethods(Results, BaseEstimator):
    """Each edit is one step of undo, and either happens whole or raises and changes nothing."""

    n_cohorts: int | None
    aspects: dict[str, float] | None
    verbose: bool
    _now: Snapshot

    def snapshot(self) -> Snapshot:
        """The study as it is now, with the model's reading methods. It never changes."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This model has no cohorts yet. Call fit(journeys) first.")
        return replace(
            self._now, n_cohorts=self.n_cohorts, aspects=self.aspects, verbose=self.verbose
        )

    def restore(self, snapshot: Snapshot) -> Self:
        """Go back to a snapshot. For a fitted model of the same journeys, `undo` reverses this."""
        self.n_cohorts, self.aspects = snapshot.n_cohorts, snapshot.aspects
        if self.__sklearn_is_fitted__():
            return self._edit("restore", lambda _: replace(snapshot.study, origin=object()))
        return self._begin(snapshot)

    def must_link(
        self,
        patients: Patients,
        group: str | None = None,
        *,
        because: str | Iterable[str] | None = None,
        on_conflict: WaysOut = None,
    ) -> Self:
        """Say that these patients belong together, in a new group or one that exists.

        With no `group`, patients who overlap one group join it; otherwise they start a new one.
        A patient who is in another group raises `LinkConflict`, which lists the values of
        `on_conflict` that settle it. `because` gives the group's reasons: queries, as for
        `matching`, for what makes its patients one kind.
        """
        now = self.snapshot()
        rows, study = now.rows(patients), now.study
        if group is None:
            group = next(iter(study.feedback.overlaps(rows)), study.unused_group_name())
        options = _ways(on_conflict)
        if because is not None:
            options["because"] = [because] if isinstance(because, str) else list(map(str, because))
        return self._take(Step("must_link", (rows, clean_name(group)), options))

    def answer(self, answers: Answers, *, on_conflict: WaysOut = None) -> Self:
        """Say of single patients which group they belong in; None is "none of my groups".

        `answers` is a dict or Series by patient id. A new name makes a new group. An answer is
        always obeyed, and the cohorts learn from it at once; the map follows at the next round.
        """
        given = _by_row(answers, self.snapshot())
        rows = np.array(sorted(given), np.int64)
        step = Step("answer", (rows, [given[row] for row in rows]), _ways(on_conflict))
        return self._take(step)

    def cover_everyone(self, covers: bool = True) -> Self:
        """Say that every patient belongs in one of the groups, whichever those come to be."""
        return self._take(Step("cover_everyone", (bool(covers),)))

    def audit_sample(self, n: int = 80, *, random_state: int = 0) -> pd.Index:
        """Draw a stratified random sample of patients to answer for in `audit`.

        While the cohorts stay the same, so does the sample, and a larger one includes it.
        """
        if not isinstance(n, Integral) or n < 1:
            raise ValueError(f"Ask for one patient or more, not {n!r}.")

        def draw(study: Study) -> Study:
            names, seed = study.taught or list(study.names), study.seed + random_state
            audit = Audit.draw(study.cohorts, names, study.learned.answered, n, seed)
            if old := study.audit:
                if np.array_equal(old.sample, audit.sample) and old.is_of(study.cohorts):
                    return study
                audit = replace(audit, answers=old.answers)
            return replace(study, audit=audit)

        now = self._edit("audit", draw).snapshot()
        return now.ids(_audit_of(now.study).sample)

    def audit(self, answers: Answers | None = None) -> pd.DataFrame:
        """Each cohort's precision, recall and true size, with 95% intervals.

        `answers` gives the true cohort, or None, of patients from `audit_sample`; they may come in
        several calls. The cohorts do not learn from them unless you pass them to `answer` too.
        """
        now = self.snapshot()
        if answers is not None:
            given, known = _by_row(answers, now), {*now.study.names, *_audit_of(now.study).names}
            for name in {*given.values()} - {*known, *now.study.feedback.groups, None}:
                raise ValueError(
                    f"No cohort {name!r}.{did_you_mean(name, known)} Answer None for a patient "
                    "who belongs in none of them."
                )

            def note(study: Study) -> Study:
                audit = _audit_of(study).answered(given)
                return study if audit is study.audit else replace(study, audit=audit)

            now = self._edit("audit answer", note).snapshot()
        return _audit_of(now.study).estimates()

    def cannot_link(self, *sides: str | Patients, on_conflict: WaysOut = None) -> Self:
        """Keep each side apart from every other. A side is a group's name or a list of ids.

        The patients of one list are not linked to each other.
        """
        if len(sides) < 2:
            raise ValueError("A cannot-link needs two sides: groups' names or lists of ids.")
        return self._take(Step("cannot_link", tuple(map(self._side, sides)), _ways(on_conflict)))

    def remove_link(self, a: str | Patients, b: str | Patients) -> Self:
        """Remove the cannot-link between two sides."""
        return self._take(Step("remove_link", (self._side(a), self._side(b))))

    def ungroup(self, patients: Patients) -> Self:
        """Forget the groups and answers of these patients. A group left empty is removed."""
        return self._take(Step("ungroup", (self.snapshot().rows(patients),)))

    def remove_group(self, group: str) -> Self:
        """Remove a group and its cannot-links."""
        return self._take(Step("remove_group", (str(group),)))

    def drop_strays(self, group: str | None = None) -> Self:
        """Take the likely strays out of one group, or of all."""
        study = self.snapshot().study
        groups = study.feedback.groups if group is None else [group]
        strays = np.array([row for name in groups for row in study.strays(name)], np.int64)
        return self._take(Step("ungroup", (np.sort(strays),)))

    def rename(self, old: str, new: str) -> Self:
        """Rename a group or cohort. A cohort named after a group is renamed with it."""
        return self._take(Step("rename", (old, clean_name(new))))

    def split(self, cohort: str) -> Self:
        """Part a cohort in two. No other cohort changes."""
        return self._take(Step("split", (cohort,)), more_cohorts=1)

    def merge(self, *cohorts: str) -> Self:
        """Join cohorts, and the groups in them, under the first name. No other cohort changes."""
        return self._take(Step("merge", cohorts), more_cohorts=1 - len(cohorts))

    def undo(self) -> Self:
        """Take back the last edit or round."""
        return self._move(UndoHistory.back)

    def redo(self) -> Self:
        """Do again what `undo` took back."""
        return self._move(UndoHistory.forward)

    def set_params(self, **params: Any) -> Self:
        """Change settings. New `n_cohorts` and `aspects` apply from the next round."""
        super().set_params(**params)
        if self.__sklearn_is_fitted__():
            resized = None if "n_cohorts" in params else self.snapshot().study.resized
            self._move(lambda undo: replace(undo, study=replace(undo.study, resized=resized)))
        return self

    def watch(self, method: Callable[[], None]) -> None:
        """Call a bound method after every change, for as long as its object lives."""
        with _editing:
            living = [reference for reference in _watchers.get(self, ()) if reference()]
            _watchers[self] = [*living, WeakMethod(method)]

    def __sklearn_is_fitted__(self) -> bool:
        return "_now" in vars(self)

    def _begin(self, snapshot: Snapshot) -> Self:
        self._now = snapshot
        self._announce()
        return self

    def _side(self, side: str | Patients) -> Side:
        if isinstance(side, Iterable) and not isinstance(side, str):
            return self.snapshot().rows(side)
        return str(side).strip()

    def _take(self, step: Step, more_cohorts: int = 0) -> Self:
        def edit(study: Study) -> Study:
            edited = edits.apply(study, step)
            wanted = self.snapshot().wanted_cohorts
            if not (more_cohorts and wanted and self.n_cohorts):
                return edited
            return replace(edited, resized=(self.n_cohorts, max(wanted + more_cohorts, 1)))

        return self._edit(step.method.replace("_link", "-link").replace("_", " "), edit)

    def _edit(self, step: str, edit: Callable[[Study], Study]) -> Self:
        return self._move(lambda undo: undo.then(step, edit(undo.study)))

    def _move(self, move: Callable[[UndoHistory], UndoHistory]) -> Self:
        with _editing:
            now = self.snapshot()
            moved, features = move(now.undo_history), now.features
            if moved.study.updates != now.study.updates:  # it is a study of other journeys
                features = moved.study.round.learner.features
            self._now = replace(now, undo_history=moved, features=features)
        self._announce()
        return self

    def _announce(self) -> None:
        with _editing:  # a cell that is run again makes a second model with the same attributes
            found = [r for m, own in _watchers.items() if vars(m) is vars(self) for r in own]
        for reference in found:
            if (method := reference()) is not None:
                method()


def _ways(on_conflict: WaysOut) -> dict[str, Any]:
    ways = [on_conflict] if isinstance(on_conflict, str) else list(on_conflict or ())
    if not set(ways) <= set(WAYS_OUT):
        raise ValueError(
            f"on_conflict takes {', '.join(map(repr, WAYS_OUT))}, not {on_conflict!r}."
        )
    return {"on_conflict": ways} if ways else {}


def _by_row(answers: Answers, now: Snapshot) -> dict[int, str | None]:
    """A missing value or an empty text is "none of them", as in a spreadsheet of answers."""
    if not isinstance(answers, Mapping | pd.Series) or not len(answers):
        raise ValueError("Give answers as a dict or Series from patient id to a name, or to None.")
    ids, names = zip(*answers.items(), strict=True)
    given: dict[int, str | None] = {}
    for row, name in zip(now.journeys.rows(list(ids)).tolist(), names, strict=True):
        if isinstance(name, bool | np.bool_):
            raise ValueError("An answer is a group's name, or None; not True or False.")
        name = None if pd.isna(name) or not str(name).strip() else clean_name(name)
        if given.setdefault(row, name) != name:
            raise ValueError("A patient has two different answers. Give one for each.")
    return given


def _audit_of(study: Study) -> Audit:
    if study.audit is None:
        raise ValueError("There is no audit yet. Draw its patients with audit_sample().")
    return study.audit
