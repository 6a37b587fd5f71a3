"""A cohort as inclusion criteria that can be applied to other patients."""

import html
from dataclasses import dataclass

import numpy as np
import pandas as pd

from idml_widget.cohorts.criteria.conditions import Condition, Tables, identifier
from idml_widget.cohorts.explain.features import Features
from idml_widget.data.journeys import Journeys


@dataclass(frozen=True, eq=False, repr=False)
class Definition:
    """A patient is included who meets all the conditions of any one rule.

    Attributes
    ----------
    rules : DataFrame
        Each `rule` in words, the patients it `includes`, how many of them are `members`, and its
        `precision` and `recall`.
    scores : DataFrame
        The same for the rules together: on "all" patients and, unless there were too few members
        to spare, on those "held out" from the search.
    """

    conditions: tuple[tuple[Condition, ...], ...]
    rules: pd.DataFrame
    scores: pd.DataFrame

    def apply(self, journeys: Journeys) -> pd.Index:
        """The ids of the patients whom the rules include."""
        features, included = Features(journeys), np.zeros(len(journeys), dtype=bool)
        for rule in self.conditions:
            included |= np.logical_and.reduce([part.holds(features) for part in rule])
        return journeys.ids[included]

    def to_pandas(self, **names: str) -> str:
        """An expression for a boolean Series by patient.

        It reads `events`, laid out like `Journeys.to_frame()`, and for attributes `patients`,
        indexed by id. Other names go in `events`, `patients`, `patient`, `time`, `code`, `value`.
        """
        tables = Tables(**names)
        rules = ["\n    & ".join(part.pandas(tables) for part in rule) for rule in self._some()]
        return "(\n    " + "\n) | (\n    ".join(rules) + "\n)"

    def to_sql(self, **names: str) -> str:
        """A standard SQL query for the ids of the included patients. Names as for `to_pandas`."""
        tables = Tables(**names)
        rules = ["\n    AND ".join(part.sql(tables) for part in rule) for rule in self._some()]
        patient, events = identifier(tables.patient), identifier(tables.events, table=True)
        having = "(\n    " + "\n) OR (\n    ".join(rules) + "\n)"
        return f"SELECT {patient}\nFROM {events}\nGROUP BY {patient}\nHAVING {having}"

    def summary(self) -> str:
        """Precision and recall in a sentence."""
        if not self.conditions:
            return "No short rule tells these patients from the others."
        measured = [
            f"precision {row.precision:.0%} and recall {row.recall:.0%} on {row.Index} patients"
            for row in self.scores.fillna(0).itertuples()
        ]
        return f"Together: {'; '.join(measured)}."

    def __repr__(self) -> str:
        lines = [
            f"{'or' if row.Index else '  '} {row.rule}  "
            f"(precision {row.precision:.0%}, recall {row.recall:.0%})"
            for row in self.rules.itertuples()
        ]
        return "\n".join([*lines, self.summary()])

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            table = self.rules.to_html(index=False, float_format="{:.0%}".format)
        return f"{table if self.conditions else ''}<p>{html.escape(self.summary())}</p>"

    def _some(self) -> tuple[tuple[Condition, ...], ...]:
        if not self.conditions:
            raise ValueError(self.summary())
        return self.conditions
