"""Finding patients by code, measurement or attribute."""

import operator
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.criteria.conditions import quantity
from idml_widget.cohorts.explain.features import Features, categories
from idml_widget.spelling import did_you_mean

_COMPARISONS = {
    "<=": operator.le, ">=": operator.ge, "!=": operator.ne,
    "<": operator.lt, ">": operator.gt, "=": operator.eq,
}  # fmt: skip
_CONDITION = re.compile(rf"(.+?)\s*({'|'.join(_COMPARISONS)})\s*(.+)")


def matching(features: Features, query: str) -> NDArray[np.bool_]:
    """Whether each patient meets all the conditions of `query`, which `&` separates."""
    matches = np.ones(len(features.journeys), dtype=bool)
    whole = (features.journeys.vocabulary["name"] == query.strip()).any()  # a code may hold an &
    for condition in [query] if whole else query.split("&"):
        if condition.strip():
            matches &= _meets(features, condition.strip())
    return matches


def _meets(features: Features, condition: str) -> NDArray[np.bool_]:
    attributes, vocabulary = features.journeys.attributes, features.journeys.vocabulary
    if parts := _CONDITION.fullmatch(condition):
        name, sign, value = parts.groups()
        for attribute, column in attributes.items():
            if str(attribute).casefold() == name.casefold():
                return _compared(column, sign, value)
        measured = np.flatnonzero(vocabulary["measured"] & _named(vocabulary["name"], name))
        if len(measured) == 1:
            means = quantity(features, "mean", vocabulary["name"].iloc[measured[0]])
            return _compared(means, sign, value)

    found = _named(vocabulary["name"], condition)
    if not found.any():
        text = (vocabulary["name"] + " " + vocabulary["title"]).str.casefold()
        words = [text.str.contains(word, regex=False) for word in condition.casefold().split()]
        found = np.logical_and.reduce(words)
    if not found.any():
        hint = did_you_mean(parts[1] if parts else condition, [*attributes, *vocabulary["name"]])
        raise ValueError(f"No code, title or attribute matches {condition!r}.{hint}")
    return np.diff(features.blocks[0].values[:, np.flatnonzero(found)].indptr) > 0


def _named(names: pd.Series, pattern: str) -> NDArray[np.bool_]:
    """The codes written so, with or without their column's name; `*` at the end is a prefix."""
    exact = re.escape(pattern.removesuffix("*")) + (".*" if pattern.endswith("*") else "")
    found: NDArray[np.bool_] = names.str.fullmatch(f"(?:.*=)?{exact}", case=False).to_numpy(bool)
    return found


def _compared(column: pd.Series, sign: str, value: str) -> NDArray[np.bool_]:
    compare = _COMPARISONS[sign]
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        number = pd.to_numeric(value, errors="coerce")
        if pd.isna(number):
            raise ValueError(f"{column.name} holds numbers, and {value!r} is not one.")
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        return np.asarray(compare(numbers, number) & ~np.isnan(numbers))
    if sign not in ("=", "!="):
        raise ValueError(f"{column.name} holds categories: compare it with = or !=.")
    level, levels = categories(column)
    wanted = [index for index, text in enumerate(levels) if text.casefold() == value.casefold()]
    if not wanted:
        raise ValueError(f"No patient has {column.name}={value}.{did_you_mean(value, levels)}")
    return np.asarray(compare(np.isin(level, wanted), True) & (level >= 0))
