"""From what the analyst names, an attribute, a measurement or a query, to a value a patient."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.criteria.query import examine, quantity_named
from idml_widget.cohorts.explain.features import Features, categories, in_words, is_number
from idml_widget.data.columns.ids import id_texts
from idml_widget.data.journeys import Journeys
from idml_widget.data.tables.names import fold

MOST_LEVELS = 20
_ANSWERS = {"1": 1, "yes": 1, "y": 1, "true": 1, "0": 0, "no": 0, "n": 0, "false": 0}
_SUMMARIES = {"mean": "", "min": ", lowest", "max": ", highest"}
_ID = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[Dd]$")


@dataclass(frozen=True, eq=False)
class Variable:
    """`values` are numbers, 0 and 1, or positions in `levels`. NaN is missing."""

    label: str
    kind: Literal["number", "yes or no", "category"]
    values: NDArray[np.float64]
    levels: list[str] = field(default_factory=list)
    attributes: frozenset[str] = frozenset()
    """The attributes that it was read from."""
    codes: frozenset[int] = frozenset()
    """And the rows of the vocabulary."""

    @property
    def known(self) -> NDArray[np.bool_]:
        return np.isfinite(self.values)


def variable(features: Features, given: Any) -> Variable:
    """A Series by patient id; an attribute; a measurement, such as "max(Lactate)"; or a query."""
    journeys = features.journeys
    if isinstance(given, pd.Series):
        return of_column(by_patient(given, journeys), str(given.name or "unnamed"))
    if not isinstance(given, str) or not given.strip():
        raise ValueError(
            "Name an attribute or a measurement, write a query such as 'I50*' or 'age>=65', or "
            "give a Series by patient id."
        )
    if (found := quantity_named(features, given.strip())) is not None:
        column, code, summary = found
        if code is None:
            return of_column(column, str(column.name), frozenset([str(column.name)]))
        return of_measurement(features, code, summary)
    match = examine(features, given)
    if match.rivals:
        raise ValueError(f"{given!r} could be {' or '.join(map(repr, match.rivals))}. Write one.")
    codes = np.flatnonzero(match.codes).tolist()
    named = len(codes) == 1 and fold(given) == fold(journeys.vocabulary["name"].iloc[codes[0]])
    return Variable(
        code_label(features, codes[0]) if named else given.strip(),
        "yes or no",
        np.where(match.known, match.met, np.nan),
        attributes=frozenset(match.attributes),
        codes=frozenset(codes),
    )


def of_measurement(features: Features, code: int, summary: str = "mean") -> Variable:
    """One that only ever reads 1, such as being ventilated, is a yes or no."""
    readings, label, codes = (
        features.of_readings(code),
        code_label(features, code),
        frozenset([code]),
    )
    if readings["min"].min() == readings["max"].max() == 1:
        return Variable(label, "yes or no", (readings["times"] > 0).to_numpy(float), codes=codes)
    return Variable(
        label + _SUMMARIES[summary], "number", readings[summary].to_numpy(float), codes=codes
    )


def code_label(features: Features, code: int) -> str:
    """A code with its title, or a measurement's title."""
    name, measured = features.journeys.vocabulary[["name", "measured"]].iloc[code]
    return features.labels[name] if measured else in_words(name, features.titles[code])


def usual_variables(features: Features) -> list[Variable]:
    """The attributes other than ids, dates and free text, and the number of visits."""
    found = [
        of_column(column, str(name), frozenset([str(name)]))
        for name, column in features.journeys.attributes.items()
        if not (is_time(column) or _ID.search(str(name))) and column.notna().any()
    ]
    visits = Variable("Number of visits", "number", features.n_visits.astype(float))
    return [*(own for own in found if len(own.levels) <= 2.5 * MOST_LEVELS), visits]


def of_column(column: pd.Series, label: str, attributes: frozenset[str] = frozenset()) -> Variable:
    if is_time(column):
        raise ValueError(f"{label!r} holds times. Compare it, as in '{label}>=2020-01-01'.")
    if is_number(column):
        return Variable(label, "number", column.to_numpy(float, na_value=np.nan), [], attributes)
    level, levels = categories(column)
    answers = [_ANSWERS.get(fold(name)) for name in levels]
    if levels and None not in answers:
        return Variable(label, "yes or no", np.array([*answers, np.nan])[level], [], attributes)
    return Variable(label, "category", np.where(level < 0, np.nan, level), levels, attributes)


def is_time(column: pd.Series) -> bool:
    kinds = ("datetime64", "datetime", "date", "timedelta64", "timedelta")
    return pd.api.types.infer_dtype(column) in kinds


def by_patient(values: pd.Series, journeys: Journeys) -> pd.Series:
    """A row for each of the study's patients. Others are ignored."""
    ids = id_texts(values.index)
    if ids.has_duplicates:
        raise ValueError("The Series lists a patient twice. Give one value a patient.")
    positions = ids.get_indexer(id_texts(journeys.ids))
    if (positions < 0).all():
        raise ValueError("The Series has none of the study's patients. Index it by patient id.")
    return values.reset_index(drop=True).reindex(positions).set_axis(journeys.ids)
