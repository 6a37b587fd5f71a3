"""One condition of an inclusion rule: tested on patients, and said in words."""

from dataclasses import dataclass
from math import floor, log10
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.explain.features import Features
from idml_widget.data.columns.times import Clock
from idml_widget.data.journeys.design import TIME_DIGITS
from idml_widget.data.queries.syntax import COMPARE

Quantity = Literal["times", "spread", "mean", "min", "max", "attribute"]

_READINGS = {"mean": "mean", "min": "lowest", "max": "highest"}


@dataclass(frozen=True)
class Condition:
    """A quantity of a patient, compared with `value`.

    The quantities are an attribute, and those of `Features.of_readings` for a code. Each is a plain
    aggregate over rows, so that a database can compute it: none depends on how visits were formed.
    """

    of: Quantity
    name: str
    label: str
    sign: str
    value: Any

    @property
    def digits(self) -> int | None:
        """The decimals to which the quantity is rounded, so that no arithmetic tips a patient over.

        About six digits are kept, which a column of single precision still holds.
        """
        if self.of == "spread":
            return TIME_DIGITS
        if self.of == "times" or not (isinstance(self.value, float) or self.of == "mean"):
            return None
        decimals = len(np.format_float_positional(float(self.value)).partition(".")[2])
        return max(5 - floor(log10(abs(self.value) or 1)), decimals + 1)

    def holds(self, features: Features) -> NDArray[np.bool_]:
        """For each patient. A missing measurement or attribute meets no condition."""
        own = quantity(features, self.of, self.name)
        value = round(self.value, TIME_DIGITS) if self.of == "spread" else self.value
        if self.digits is None:
            return np.asarray(COMPARE[self.sign](own, value).fillna(False), dtype=bool)
        numbers = own.astype(float).to_numpy().round(self.digits)
        return np.asarray(COMPARE[self.sign](numbers, value))

    def words(self, clock: Clock) -> str:
        """Each has its own verb, and quotes its code: a title may hold "and" or "without"."""
        what, sign = f"“{self.label}”", self.sign.replace(">=", "≥")
        if self.of == "attribute":
            value = f"“{self.value}”" if isinstance(self.value, str) else self.value
            return f"{self.label} {sign} {value}"
        if self.of in _READINGS:
            return f"{_READINGS[self.of]} {what} {sign} {self.value}"
        if self.of == "spread":
            return f"has {what} twice, over {clock.in_words(self.value * clock.scale)} apart"
        if self.sign == "<":
            return f"never has {what}"
        return f"has {what}" + f" at {self.value} or more times" * (self.value > 1)


def quantity(features: Features, of: Quantity, name: str) -> pd.Series:
    """What a condition compares, for each patient."""
    journeys = features.journeys
    if of == "attribute":
        if name not in journeys.attributes:
            raise ValueError(f"The rules use the attribute {name!r}, which these journeys lack.")
        return journeys.attributes[name]
    if (code := features.positions.get(name)) is not None:
        return features.of_readings(code)[of]
    return pd.Series(np.full(len(journeys), 0.0 if of == "times" else np.nan))
