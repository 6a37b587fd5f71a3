"""Finding patients by code, measurement or attribute. docs/queries.md describes the language."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.explain.features import Features, categories
from idml_widget.data.queries import Catalog, Clause, NoMatchError, Term, parse
from idml_widget.data.queries.syntax import COMPARE
from idml_widget.data.queries.words import words_of
from idml_widget.data.summary import warn
from idml_widget.data.tables.names import fold
from idml_widget.spelling import did_you_mean

Mask = NDArray[np.bool_]

_SUMMARIES = {
    "mean": "mean",
    **dict.fromkeys(("min", "least", "lowest"), "min"),
    **dict.fromkeys(("max", "greatest", "highest"), "max"),
}
_SUMMARY = re.compile(rf"(?is)({'|'.join(_SUMMARIES)})(?:\s*\((.+)\)|\s+(.+))")
_MOST_LABELS = 50


Quantity = tuple[pd.Series, int | None, str]
"""A value for each patient and, for a measurement, its row of the vocabulary and its summary."""


@dataclass
class Match:
    """Who meets a query, and what it read."""

    met: Mask
    known: Mask
    """Who has every attribute and measurement that it compares."""
    codes: Mask
    attributes: set[str] = field(default_factory=set)
    rivals: list[str] = field(default_factory=list)
    """Where a word fits several attributes, and they disagree: a query for each."""


def matching(features: Features, query: str) -> Mask:
    """Whether each patient meets a query."""
    return examine(features, query).met


def examine(features: Features, query: str) -> Match:
    search = _Search(features)
    for clause in parse(query, search):
        search.match.met &= search.clause(clause)
    return search.match


def quantity_named(features: Features, name: str) -> Quantity | None:
    """An attribute, or a measurement such as "Lactate" or "max(Lactate)"; None if it is neither."""
    return _Search(features).quantity(name)


class _Search:
    """The codes, measurements and attributes of some journeys, as a query names them."""

    def __init__(self, features: Features) -> None:
        self._features, self._codes = features, features.journeys.data.catalog
        self._attributes = features.journeys.attributes
        self.has_name = self._codes.has_name
        everyone = np.ones(len(self._attributes), bool)
        self.match = Match(everyone, everyone.copy(), np.zeros(len(self._codes.table), bool))

    def has_subject(self, text: str) -> bool:
        return self._codes.has_subject(text) or self.quantity(text) is not None

    def has_compound(self, text: str) -> bool:
        if self._codes.has_compound(text) or self._attribute(text) is not None:
            return True
        column = self._attribute(text.partition("=")[0].rstrip("! "))
        return column is not None and fold(text.partition("=")[2]) in map(
            fold, categories(column)[1]
        )

    def clause(self, clause: Clause) -> Mask:
        met, coded = np.zeros(len(self._attributes), bool), []
        for term in clause.terms:
            if (own := self._term(term)) is None:
                coded.append(term)
            else:
                met |= own
        if not coded:
            if clause.excepted:
                raise ValueError(f"In {str(clause)!r}, except must follow codes. Write '& not'.")
            return met != clause.negated
        if len(coded) == len(clause.terms):
            clause = self._codes.with_sets_negated(clause)
            coded = clause.terms
        found = self._codes.clause(replace(clause, terms=coded))
        warn(self._codes.blind_spot([found]))
        self.match.codes |= found.marks
        held = self._features.blocks[0].values[:, np.flatnonzero(found.marks)]
        return (met | (np.diff(held.indptr) > 0)) != clause.negated

    def _term(self, term: Term) -> Mask | None:
        """Who meets a term; None if it is one about codes."""
        if term.subject is None:
            return self._labelled(term.choices[0])
        if self._codes.has_name(str(term)):
            return None
        if (found := self.quantity(term.subject)) is not None:
            return self._compared(self._read(*found[:2]), term)
        if self._codes.has_subject(term.subject) and term.sign in ("=", "!="):
            return None
        measured = self._features.journeys.vocabulary.query("measured")["name"]
        near = did_you_mean(term.subject, [*self._attributes, *self._codes.fields, *measured])
        raise ValueError(f"No attribute, field or measurement {term.subject!r}.{near}")

    def _labelled(self, text: str) -> Mask | None:
        """Words are sought in codes first, but "male" and "died" are not about a code's title."""
        if self._codes.has_name(text) or (
            words_of(text) not in (["male"], ["female"], ["death"])
            and self._codes.term(Term(None, "=", [text]))
        ):
            return None
        found = []
        for _, column in self._attributes.items():
            level, levels = categories(column)
            if len(levels) <= _MOST_LABELS:
                marks = _catalog_of(column, level, levels).labelled(text)
                if marks.any():
                    found.append((column, levels[marks.argmax()], np.append(marks, False)[level]))
        # A value that is spelt so comes before a yes that is only named so.
        found = [one for one in found if fold(one[1]) == fold(text)] or found
        hits = {f"{self._read(column, None).name}={value}": met for column, value, met in found}
        if len({met.tobytes() for met in hits.values()}) > 1:
            self.match.rivals = list(hits)
        return np.asarray(np.any([*hits.values()], axis=0)) if hits else None

    def _read(self, column: pd.Series, code: int | None) -> pd.Series:
        self.match.known &= column.notna().to_numpy()
        if code is None:
            self.match.attributes.add(str(column.name))
        else:
            self.match.codes[code] = True
        return column

    def _attribute(self, name: str) -> pd.Series | None:
        alike = sorted(
            (c for c in self._attributes if fold(c) == fold(name)), key=lambda c: c != name
        )
        return self._attributes[alike[0]] if alike else None

    def quantity(self, subject: str) -> Quantity | None:
        """An attribute; or a measurement's mean, or its least or greatest reading."""
        if (column := self._attribute(subject)) is not None:
            return column, None, ""
        readings = [("mean", subject)]
        if parts := _SUMMARY.fullmatch(subject):
            readings.insert(
                self.has_name(subject), (_SUMMARIES[parts[1].lower()], parts[2] or parts[3])
            )
        for summary, name in readings:
            if (code := self._measurement(name.strip())) is not None:
                return self._features.of_readings(code)[summary].rename(subject), code, summary
        return None

    def _measurement(self, name: str) -> int | None:
        """The one measured code with this name or this title."""
        table = self._codes.table[self._features.journeys.vocabulary["measured"]]
        for hits in (
            table["name"] == name,
            *(table[c].map(fold) == fold(name) for c in ("name", "value", "title")),
        ):
            if hits.sum() > 1:
                raise ValueError(
                    f"{name!r} could be {' or '.join(table['name'][hits][:3])}. Name one."
                )
            if hits.any():
                return int(hits.idxmax())
        return None

    def _compared(self, column: pd.Series, term: Term) -> Mask:
        """A missing value meets no comparison. After a bar may come a condition of its own."""
        met, others = np.zeros(len(column), bool), np.zeros(len(column), bool)
        for at, text in enumerate(term.choices):
            try:
                met |= _meets(column, "=" if term.sign == "!=" else term.sign, text)
            except NoMatchError as error:
                with suppress(ValueError):
                    if at and term.sign == "=":
                        others |= self.clause(Clause(False, [Term(None, "=", [text])]))
                        continue
                raise error
        return column.notna().to_numpy() & ~met if term.sign == "!=" else met | others


def _meets(column: pd.Series, sign: str, text: str) -> Mask:
    if pd.api.types.is_datetime64_any_dtype(column):
        when = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=column.dt.tz is not None)
        if pd.isna(when):
            raise NoMatchError(
                f"{column.name} holds dates. Write one like 2024-01-31, not {text!r}."
            )
        return COMPARE[sign](column, when).to_numpy(bool)
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        bound = pd.to_numeric(text, errors="coerce")
        if pd.isna(bound):
            raise NoMatchError(f"{column.name} holds numbers, and {text!r} is not one.")
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        # The mean of three readings of 3.6 is 3.6, whatever floating point makes of it.
        is_single = str(column.dtype).lower() == "float32"
        on_it = np.isclose(numbers, bound, rtol=1e-7 if is_single else 1e-14, atol=0)
        return np.asarray(COMPARE[sign](np.where(on_it, bound, numbers), bound))
    if sign != "=":
        raise ValueError(f"{column.name} holds categories: compare it with = or !=.")
    level, levels = categories(column)
    found = _catalog_of(column, level, levels).either([Term(str(column.name), "=", [text])])
    return np.append(found.marks, False)[level]


def _catalog_of(column: pd.Series, level: NDArray[np.int64], levels: list[str]) -> Catalog:
    name, counts = str(column.name), np.bincount(level[level >= 0], minlength=len(levels))
    table = pd.DataFrame({"value": levels, "key": levels, "count": counts})
    table = table.assign(name=[f"{name}={v}" for v in levels], field=name, title="", system="")
    return Catalog(table, {name: "category"}, nobody="No patient has")
