"""The methods of `CohortModel` that take feedback: groups, links, names and undo."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self, TypeAlias
from weakref import WeakKeyDictionary, WeakMethod

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from idml_widget.cohorts.results import Patients, Results
from idml_widget.cohorts.snapshot import Snapshot
from idml_widget.cohorts.study import edits
from idml_widget.cohorts.study.feedback import WAYS_OUT, Side
from idml_widget.cohorts.study.names import clean_name
from idml_widget.cohorts.study.state import Step, Study
from idml_widget.cohorts.study.undo import UndoHistory

WaysOut: TypeAlias = str | Iterable[str] | None

# Kept outside the models, so that models can be copied and pickled.
_editing = threading.RLock()
_watchers: "WeakKeyDictionary[FeedbackMethods, list[WeakMethod[Any]]]" = WeakKeyDictionary()


class FeedbackMethods(Results, BaseEstimator):
    """Each edit is one step of undo, and either happens whole or raises and changes nothing."""

    n_cohorts: int | None
    verbose: bool
    _now: Snapshot

    def snapshot(self) -> Snapshot:
        """The study as it is now, with the model's reading methods. It never changes."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This model has no cohorts yet. Call fit(journeys) first.")
        return replace(self._now, n_cohorts=self.n_cohorts, verbose=self.verbose)

    def restore(self, snapshot: Snapshot) -> Self:
        """Go back to a snapshot. For a fitted model of the same journeys, `undo` reverses this."""
        self.set_params(n_cohorts=snapshot.n_cohorts)
        if self.__sklearn_is_fitted__():
            return self._edit("restore", lambda _: snapshot.study)
        return self._begin(snapshot)

    def must_link(
        self, patients: Patients, group: str | None = None, *, on_conflict: WaysOut = None
    ) -> Self:
        """Say that these patients belong together, in a new group or one that exists.

        With no `group`, patients who overlap one group join it; otherwise they start a new one.
        A patient who is in another group raises `LinkConflict`, which lists the values of
        `on_conflict` that settle it.
        """
        now = self.snapshot()
        rows, study = now.rows(patients), now.study
        if group is None:
            group = next(iter(study.feedback.overlaps(rows)), study.unused_group_name())
        return self._take(Step("must_link", (rows, clean_name(group)), _ways(on_conflict)))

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
        """Take patients out of their groups. A group left empty is removed."""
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
        """Add the links that part a cohort in two at the next `refine`."""
        return self._take(Step("split", (cohort,)), more_cohorts=1)

    def merge(self, *cohorts: str) -> Self:
        """Add the links that join cohorts, under the first name, at the next `refine`."""
        return self._take(Step("merge", cohorts), more_cohorts=1 - len(cohorts))

    def undo(self) -> Self:
        """Take back the last edit or round."""
        return self._move(UndoHistory.back)

    def redo(self) -> Self:
        """Do again what `undo` took back."""
        return self._move(UndoHistory.forward)

    def set_params(self, **params: Any) -> Self:
        """Change settings. A new `n_cohorts` applies from the next round."""
        super().set_params(**params)
        if "n_cohorts" in params and self.__sklearn_is_fitted__():
            self._move(lambda undo: replace(undo, study=replace(undo.study, resized=None)))
        return self

    def watch(self, method: Callable[[], None]) -> None:
        """Call a bound method after every change, for as long as its object lives."""
        _watchers.setdefault(self, []).append(WeakMethod(method))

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
            if not more_cohorts or edited is study:
                return edited
            count = (self.snapshot().wanted_cohorts or len(study.names)) + more_cohorts
            return replace(edited, resized=(self.n_cohorts, max(count, 1)))

        return self._edit(step.method.replace("_link", "-link").replace("_", " "), edit)

    def _edit(self, step: str, edit: Callable[[Study], Study]) -> Self:
        return self._move(lambda undo: undo.then(step, edit(undo.study)))

    def _move(self, move: Callable[[UndoHistory], UndoHistory]) -> Self:
        with _editing:
            now = self.snapshot()
            self._now = replace(now, undo_history=move(now.undo_history))
        self._announce()
        return self

    def _announce(self) -> None:
        for reference in _watchers.get(self, ()):
            if (method := reference()) is not None:
                method()


def _ways(on_conflict: WaysOut) -> tuple[str, ...]:
    ways = [on_conflict] if isinstance(on_conflict, str) else list(on_conflict or ())
    if not set(ways) <= set(WAYS_OUT):
        raise ValueError(
            f"on_conflict takes {', '.join(map(repr, WAYS_OUT))}, not {on_conflict!r}."
        )
    return tuple(ways)
