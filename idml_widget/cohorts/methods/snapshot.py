"""A study at one moment, with its patients: what widgets, plots and reports read."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.links import Rows
from idml_widget.cohorts.methods.explanations import Patients
from idml_widget.cohorts.methods.results import Results
from idml_widget.cohorts.study.state import Study
from idml_widget.cohorts.study.undo import UndoHistory
from idml_widget.data.journeys import Journeys


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot(Results):
    """Read-only. Later edits and rounds of the model leave it as it is."""

    features: Features
    undo_history: UndoHistory
    n_cohorts: int | None = None
    aspects: dict[str, float] | None = None
    verbose: bool = False

    @classmethod
    def of(cls, study: Study) -> "Snapshot":
        return cls(study.round.learner.features, UndoHistory(study))

    def snapshot(self) -> "Snapshot":
        return self

    def on(self, journeys: Journeys) -> "Snapshot":
        """The same study, of the same patients read again. Their attributes may differ."""
        if journeys is self.journeys:
            return self
        features, alike = Features(journeys), journeys.attributes.equals(self.journeys.attributes)
        learner = cache(lambda old: old.on(features, alike))
        updates = self.study.updates
        moved = cache(lambda old: replace(old, learner=learner(old.learner)))
        history = self.undo_history.mapped(
            lambda study: (
                replace(study, round=moved(study.round)) if study.updates == updates else study
            )
        )
        return replace(self, features=features, undo_history=history)

    @property
    def journeys(self) -> Journeys:
        return self.features.journeys

    @property
    def study(self) -> Study:
        return self.undo_history.study

    @property
    def wanted_cohorts(self) -> int | None:
        """The number for the next round: `n_cohorts`, unless a split or merge has changed it."""
        given, resized = self.study.resized or (None, None)
        return resized if given == self.n_cohorts else self.n_cohorts

    @property
    def awaits_round(self) -> bool:
        """Whether a setting or some feedback has not reached the cohorts yet."""
        study = self.study
        changed = (study.wanted, study.round.learner.aspects) != (
            self.wanted_cohorts,
            self.aspects or None,
        )
        return changed or study.learned is not study.feedback

    def ids(self, rows: Any) -> pd.Index:
        return self.journeys.ids[rows]

    def rows(self, patients: Patients) -> Rows:
        """The positions of at least one patient."""
        rows = rows_of(patients, self.journeys)
        if not len(rows):
            raise ValueError("No patients were given. Select or list at least one.")
        return rows

    def who(self, who: Any) -> Rows:
        """The positions of a cohort's or a group's patients, or of listed ones."""
        return self.study.members(who) if isinstance(who, str) else self.rows(who)


def rows_of(patients: Patients, journeys: Journeys) -> Rows:
    if isinstance(patients, pd.DataFrame):
        raise ValueError("Give patient ids, such as a table's index, not the table itself.")
    if isinstance(patients, pd.Series) and pd.api.types.is_bool_dtype(patients):
        patients = patients.index[patients.fillna(False)]
    return np.unique(journeys.rows(patients))
