"""One condition of an inclusion rule: tested on patients, and said in words, pandas and SQL."""

import operator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.explain.features import Features

_SIGNS = {">=": operator.ge, "<": operator.lt, "==": operator.eq}


class Tables(NamedTuple):
    """The names of the tables and columns that an expression or query reads."""

    events: str = "events"
    patients: str = "patients"
    patient: str = "patient"
    time: str = "time"
    code: str = "code"
    value: str = "value"


@dataclass(frozen=True)
class Condition:
    """A patient's number of visits with a code, mean of a measurement, or attribute, compared."""

    of: Literal["visits", "mean", "attribute"]
    name: str
    label: str
    sign: str
    value: Any

    def holds(self, features: Features) -> NDArray[np.bool_]:
        """For each patient. A missing measurement or attribute meets no condition."""
        met = _SIGNS[self.sign](quantity(features, self.of, self.name), self.value)
        return np.asarray(met.fillna(False), dtype=bool)

    def words(self) -> str:
        what = self.label
        if self.of != "visits":
            sign = {">=": "≥", "==": "="}.get(self.sign, self.sign)
            return f"{'mean ' * (self.of == 'mean')}{what} {sign} {self.value}"
        if self.sign == "<":
            return f"never {what}"
        return what if self.value == 1 else f"{what} in {self.value}+ visits"

    def pandas(self, names: Tables) -> str:
        if self.of == "attribute":
            return f"({names.patients}[{self.name!r}] {self.sign} {self.value!r})"
        events = names.events
        column, summary = (names.time, "nunique") if self.of == "visits" else (names.value, "mean")
        return (
            f"({events}[{column!r}].where({events}[{names.code!r}] == {self.name!r})"
            f".groupby({events}[{names.patient!r}]).{summary}() {self.sign} {self.value!r})"
        )

    def sql(self, names: Tables) -> str:
        test = f"{self.sign.replace('==', '=')} {_literal(self.value)}"
        if self.of == "attribute":
            patient, table = identifier(names.patient), identifier(names.patients, table=True)
            return (
                f"{patient} IN (SELECT {patient} FROM {table} WHERE {identifier(self.name)} {test})"
            )
        column = identifier(names.time if self.of == "visits" else names.value)
        case = f"CASE WHEN {identifier(names.code)} = {_literal(self.name)} THEN {column} END"
        return f"COUNT(DISTINCT {case}) {test}" if self.of == "visits" else f"AVG({case}) {test}"


def quantity(features: Features, of: str, name: str) -> pd.Series:
    """What a condition compares, for each patient."""
    if of == "attribute":
        if name not in features.journeys.attributes:
            raise ValueError(f"The rules use the attribute {name!r}, which these journeys lack.")
        return features.journeys.attributes[name]
    values = np.full(len(features.journeys), 0.0 if of == "visits" else np.nan)
    if block := features.block("code" if of == "visits" else "measurement"):
        cells = block.by_feature[:, np.flatnonzero(block.names == name)]
        values[cells.indices] = cells.data
    return pd.Series(values, name=name)


def identifier(name: str, *, table: bool = False) -> str:
    """A quoted name. That of a table may have its schema before a dot."""
    parts = name.split(".") if table else [name]
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def _literal(value: Any) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value).upper()
