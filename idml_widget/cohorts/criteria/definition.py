"""A cohort as inclusion criteria that can be applied to other patients, and run in a database."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from idml_widget.cohorts.criteria.code_lists import codes_of
from idml_widget.cohorts.criteria.frames import to_pandas
from idml_widget.cohorts.criteria.plan import Names, Plan, Rules
from idml_widget.cohorts.explain.features import Features
from idml_widget.data.journeys import Journeys, checked_journeys, design
from idml_widget.data.journeys.data import JourneyData, Origin, Step
from idml_widget.data.queries import NoMatchError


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
    steps
        The study's `around`, `without` and `only`, which come before the rules.
    """

    conditions: Rules
    rules: pd.DataFrame
    scores: pd.DataFrame
    origin: Origin
    steps: tuple[Step, ...]

    def apply(self, journeys: Journeys) -> pd.Index:
        """The ids of the patients whom the rules include.

        The journeys must have been read with the study's options. They first take those of its
        `steps` that they have not taken yet.
        """
        data = designed(checked_journeys(journeys).data, self.origin, self.steps)
        if data is None:
            return journeys.ids[:0]
        features, included = Features(Journeys.of(data)), np.zeros(len(data.ids), dtype=bool)
        for rule in self.conditions:
            included |= np.logical_and.reduce([part.holds(features) for part in rule])
        return data.ids[included]

    def to_sql(self, *, dialect: str | None = None, **names: Any) -> str:
        """A query for the ids that `apply` gives, on a table like the one that was read.

        Parameters
        ----------
        dialect
            "postgres", "tsql" (SQL Server), "bigquery", "snowflake", "spark", "duckdb" or "sqlite".
        events, patients
            The names of the table of events and of that of attributes.
        patient, time, code, value
            The names of these columns, if they differ from those that were read. `code` may be a
            list, or a dict by field. `columns` renames any other: `{"icd_version": "ver"}`.
        index
            The patients' column with the index times, if `around` was given a Series.
        """
        from idml_widget.cohorts.criteria.sql import to_sql  # sqlglot is slow to import.

        return to_sql(self._plan(names, portable=not dialect), dialect)

    def to_pandas(self, **names: Any) -> str:
        """An expression for a boolean Series by patient, on DataFrames named as for `to_sql`."""
        return to_pandas(self._plan(names))

    def snippets(self) -> dict[str, str]:
        """The code for pandas and for SQL; or, for one that needs an option, what that is."""
        snippets = {}
        for language, write in (("pandas", self.to_pandas), ("SQL", self.to_sql)):
            try:
                snippets[language] = write()
            except ValueError as error:
                snippets[language] = str(error)
        return snippets if self.conditions else {}

    def summary(self) -> str:
        """Precision and recall in a sentence."""
        if not self.conditions:
            return "No short rule tells these patients from the others."
        measured = [
            f"precision {row.precision:.0%} and recall {row.recall:.0%} on {row.Index} patients"
            for row in self.scores.fillna(0).itertuples()
        ]
        return f"Together: {'; '.join(measured)}."

    def design(self) -> str:
        """The steps before the rules, in words; empty if there are none."""
        return " ".join(f"{step.words}." for step in self.steps)

    def __repr__(self) -> str:
        lines = [
            f"{'or' if row.Index else '  '} {row.rule}  "
            f"(precision {row.precision:.0%}, recall {row.recall:.0%})"
            for row in self.rules.itertuples()
        ]
        return "\n".join(filter(None, [self.design(), *lines, self.summary()]))

    def _repr_html_(self) -> str:
        rules = self.rules.set_axis(["or" if at else "" for at in range(len(self.rules))])
        with pd.option_context("display.max_colwidth", None):
            table = rules.to_html(float_format="{:.0%}".format) if self.conditions else ""
        before, after = (f"<p>{html.escape(text)}</p>" for text in (self.design(), self.summary()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{before}{table}{after}</div>'

    def _plan(self, names: dict[str, Any], portable: bool = False) -> Plan:
        if not self.conditions:
            raise ValueError(self.summary())
        codes = codes_of(self.origin, self.steps)
        return Plan(self.origin, self.steps, self.conditions, codes, Names(**names), portable)


def designed(data: JourneyData, origin: Origin, steps: tuple[Step, ...]) -> JourneyData | None:
    """The journeys after a study's steps that they have yet to take; None if no event is left.

    Journeys with a design of their own are taken as they are.
    """
    if _grouping(origin) - _grouping(data.origin):
        raise ValueError("Read these journeys with the study's roll_up= and groups=.")
    done = [step.words for step in design.steps_of(data)]
    if done != [step.words for step in steps[: len(done)]]:
        return data
    for step in steps[len(done) :]:
        choices = step.choices or [c for c in [step.index and step.index.codes] if c]
        marks = codes_of(origin, steps).marks(choices, data.vocabulary) if choices else None
        if step.index and data.origin.clock.kind != origin.clock.kind:
            raise ValueError(f"The study's times were {origin.clock.kind}s; these are not.")
        try:
            data = design.take_step(data, step, marks)
        except NoMatchError:
            if step.index and step.index.of == "given":
                raise ValueError("Align these journeys first, with around(times).") from None
            return None
    return data


def _grouping(origin: Origin) -> set[str]:
    own = {"groups"} if origin.groups else set()
    return own | {field.roll_up for field in origin.columns.fields if field.roll_up}
