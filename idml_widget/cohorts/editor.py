"""The half of `CohortModel` that takes feedback: groups, links, names, undo."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self, TypeAlias
from weakref import WeakKeyDictionary, WeakMethod

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from idml_widget.cohorts import edits
from idml_widget.cohorts.feedback import WAYS_OUT, Side
from idml_widget.cohorts.links import Rows
from idml_widget.cohorts.naming import clean_name
from idml_widget.cohorts.study import Step, Study
from idml_widget.cohorts.undo import Trail
from idml_widget.data.journeys import Journeys

Patients: TypeAlias = Any
"""Patient ids, a boolean Series indexed by id, or one id."""
WaysOut: TypeAlias = str | Iterable[str] | None

# Kept outside the models, so that these can be copied and pickled.
_editing = threading.RLock()
_watchers: "WeakKeyDictionary[StudyEditor, list[WeakMethod[Any]]]" = WeakKeyDictionary()


class StudyEditor(BaseEstimator):
    """Each edit is one step of undo, and either happens whole or raises and changes nothing."""

    n_cohorts: int | None
    journeys_: Journeys
    _trail: Trail

    def must_link(
        self, patients: Patients, group: str | None = None, *, on_conflict: WaysOut = None
    ) -> Self:
        """Say that these patients belong together, in a new group or one that exists.

        With no `group`, patients who overlap one group join it; otherwise they start a new one.
        A patient who is in another group raises `LinkConflict`, which lists the values of
        `on_conflict` that settle it.
        """
        rows, feedback = self._rows(patients), self._study.feedback
        if group is None:
            group = next(iter(feedback.overlaps(rows)), self._study.unused_group_name())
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
        return self._take(Step("ungroup", (self._rows(patients),)))

    def remove_group(self, group: str) -> Self:
        """Remove a group and its cannot-links."""
        return self._take(Step("remove_group", (str(group),)))

    def drop_strays(self, group: str | None = None) -> Self:
        """Take the likely strays out of one group, or of all."""
        study = self._study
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
        return self._move(Trail.back)

    def redo(self) -> Self:
        """Do again what `undo` took back."""
        return self._move(Trail.forward)

    def set_params(self, **params: Any) -> Self:
        """Change settings. A new `n_cohorts` applies from the next round."""
        super().set_params(**params)
        if "n_cohorts" in params and "_trail" in vars(self):
            self._move(lambda trail: replace(trail, study=replace(trail.study, resized=None)))
        return self

    def watch(self, method: Callable[[], None]) -> None:
        """Call a bound method after every change, for as long as its object lives."""
        _watchers.setdefault(self, []).append(WeakMethod(method))

    @property
    def groups_(self) -> dict[str, pd.Index]:
        """The patient ids of each must-link group."""
        return {name: self._ids(rows) for name, rows in self._study.feedback.groups.items()}

    @property
    def cannot_links_(self) -> list[tuple[Any, ...]]:
        """The two sides of each cannot-link: a group's name or a list of ids."""
        return [
            tuple(side if isinstance(side, str) else self._ids(side).tolist() for side in pair)
            for pair in self._study.feedback.apart
        ]

    @property
    def _study(self) -> Study:
        if "_trail" not in vars(self):
            raise NotFittedError("This model has no cohorts yet. Call fit(journeys) first.")
        return self._trail.study

    @property
    def _wanted_cohorts(self) -> int | None:
        given, resized = self._study.resized or (None, None)
        return resized if given == self.n_cohorts else self.n_cohorts

    def _ids(self, rows: Any) -> pd.Index:
        return self.journeys_.ids[rows]

    def _rows(self, patients: Patients) -> Rows:
        self._study  # noqa: B018  (raises if there has been no fit)
        rows = rows_of(patients, self.journeys_)
        if not len(rows):
            raise ValueError("No patients were given. Select or list at least one.")
        return rows

    def _side(self, side: str | Patients) -> Side:
        if isinstance(side, Iterable) and not isinstance(side, str):
            return self._rows(side)
        return str(side).strip()

    def _take(self, step: Step, more_cohorts: int = 0) -> Self:
        def edit(study: Study) -> Study:
            edited = edits.apply(study, step)
            if not more_cohorts or edited is study:
                return edited
            count = (self._wanted_cohorts or len(study.names)) + more_cohorts
            return replace(edited, resized=(self.n_cohorts, max(count, 1)))

        return self._edit(step.method.replace("_link", "-link").replace("_", " "), edit)

    def _edit(self, step: str, edit: Callable[[Study], Study]) -> Self:
        return self._move(lambda trail: trail.then(step, edit(trail.study)))

    def _move(self, move: Callable[[Trail], Trail]) -> Self:
        with _editing:
            self._study  # noqa: B018
            self._trail = move(self._trail)
        self._announce()
        return self

    def _announce(self) -> None:
        for reference in _watchers.get(self, ()):
            if (method := reference()) is not None:
                method()


def rows_of(patients: Patients, journeys: Journeys) -> Rows:
    if isinstance(patients, pd.DataFrame):
        raise ValueError("Give patient ids, such as a table's index, not the table itself.")
    if isinstance(patients, pd.Series) and pd.api.types.is_bool_dtype(patients):
        patients = patients.index[patients.fillna(False)]
    return np.unique(journeys.rows(patients))


def _ways(on_conflict: WaysOut) -> tuple[str, ...]:
    ways = [on_conflict] if isinstance(on_conflict, str) else list(on_conflict or ())
    if not set(ways) <= set(WAYS_OUT):
        raise ValueError(
            f"on_conflict takes {', '.join(map(repr, WAYS_OUT))}, not {on_conflict!r}."
        )
    return tuple(ways)
