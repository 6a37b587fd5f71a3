"""What a paper reports of the cohorts: Table 1, outcomes, courses and stability."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from idml_widget.cohorts.analysis import course, outcomes, survival, variables
from idml_widget.cohorts.analysis.population import Population
from idml_widget.cohorts.analysis.stability import REPEATS, Stability, measure_stability
from idml_widget.cohorts.analysis.table_one import TableOne, table_one
from idml_widget.cohorts.methods.explanations import Explanations
from idml_widget.data.columns.times import Window
from idml_widget.progress import Job, finish


class Analyses(Explanations):
    """`min_count=11` applies disclosure control to any of these tables, as the report does."""

    def table_one(
        self,
        rows: Any = None,
        *,
        also: Any = (),
        median: bool | str | Iterable[str] | None = None,
        min_count: int = 1,
    ) -> TableOne:
        """Characteristics by cohort, with missing values and standardised differences.

        Parameters
        ----------
        rows
            Attributes, measurements ("Lactate", "max(Lactate)"), queries ("I50*", "age>=65") or
            Series by patient id: a list, or a dict from your own labels to them. By default, the
            attributes and the number of visits.
        also
            More of the same, after those.
        median
            The numbers to give as median [IQR] and not as mean (SD); or True or False for all.
            By default, the skewed ones.
        """
        now = self.snapshot()
        chosen = [] if rows is not None else variables.usual_variables(now.features)
        labels = {own.label: own.label for own in chosen}
        for label, given in [*_labelled(rows), *_labelled(also)]:
            own = variables.variable(now.features, given)
            chosen.append(own if label is None else replace(own, label=str(label)))
            labels |= dict.fromkeys([chosen[-1].label, _name(given)], chosen[-1].label)
        if not chosen:
            raise ValueError("Table 1 needs a row. Name an attribute, a measurement or a query.")
        medians = None
        if isinstance(median, bool):
            medians = list(labels.values()) if median else []
        elif median is not None:
            named = [median] if isinstance(median, str) else list(median)
            if unknown := [name for name in named if name not in labels]:
                raise ValueError(f"median names {unknown[0]!r}, which is no row of this table.")
            medians = [labels[name] for name in named]
        return table_one(Population.of(now.features, now.study, min_count), chosen, medians)

    def outcomes(
        self,
        outcome: Any,
        time: Any = None,
        *,
        until: float | None = None,
        against: str | None = None,
        min_count: int = 1,
    ) -> pd.DataFrame:
        """An outcome by cohort, with 95% intervals. It warns if the cohorts were formed from it.

        Without `time`, a row for each cohort has the `patients` whose outcome is known, their
        `events`, the `risk`, and the `risk_ratio` against one cohort, by default the largest.
        With `time`, the rows are by cohort and time: `at_risk`, `events`, `censored`, and the
        Kaplan-Meier `survival` and `risk`. `attrs["log_rank"]` is then the p-value.

        Parameters
        ----------
        outcome
            A yes-or-no attribute, a query such as "outcome=died", or a Series by patient id.
        time
            An attribute or a Series: the time to the outcome or, for those without it, to when
            they were last seen. Dates count in days from the index.
        until
            The time at which follow-up ends for everyone.
        """
        table = outcome_table(self, outcome, time, until, against, min_count)
        if caution := table.attrs["caution"]:
            warnings.warn(caution, stacklevel=2)
        return table

    def course_of(
        self, what: str, *, every: Window | None = None, min_count: int = 1
    ) -> pd.DataFrame:
        """A measurement or some codes by cohort and period of time, with 95% intervals.

        Time counts from the index of `Journeys.around`, or else from each patient's first event.
        For a measurement, `mean` is that of the patients' own means in the period. For codes,
        `share` is of the `patients` whose journeys reach into it. `every` is a period's length,
        such as "6h".
        """
        now = self.snapshot()
        return course.course_of(Population.of(now.features, now.study, min_count), what, every)

    def stability(self, repeats: int = REPEATS) -> Stability:
        """Make the study again from random 80% of the patients and other seeds, and compare.

        The result says which cohorts come back, and how well each number of clusters does.
        """
        return finish(self.stability_steps(repeats), verbose=self.snapshot().verbose)

    def stability_steps(self, repeats: int = REPEATS) -> Job[Stability]:
        """`stability` as a generator of progress."""
        return measure_stability(self.snapshot().study, repeats)


def outcome_table(
    model: Explanations,
    outcome: Any,
    time: Any = None,
    until: float | None = None,
    against: str | None = None,
    min_count: int = 1,
) -> pd.DataFrame:
    """`outcomes`, for those who show `attrs["caution"]` themselves."""
    now = model.snapshot()
    people = Population.of(now.features, now.study, min_count)
    own = outcomes.outcome_of(now.features, outcome)
    if time is not None:
        table = survival.survival(people, own, survival.follow_up(now.features, time), until)
    elif until is None:
        table = outcomes.risks(people, own, against)
    else:
        raise ValueError("until needs time=, the time to the outcome or to the end of follow-up.")
    cautions = [outcomes.circularity(people, now.study, own), table.attrs.get("caution")]
    table.attrs["caution"] = " ".join(filter(None, cautions))
    return table


def _labelled(rows: Any) -> list[tuple[Any, Any]]:
    if isinstance(rows, Mapping):
        return list(rows.items())
    several = isinstance(rows, Iterable) and not isinstance(rows, str | pd.Series)
    return [(None, given) for given in (rows if several else [rows] * (rows is not None))]


def _name(given: Any) -> str:
    return given if isinstance(given, str) else str(given.name)
