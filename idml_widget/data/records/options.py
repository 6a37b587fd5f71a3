"""Which columns of a table make which fields of its records."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from idml_widget.data.codes.field import Field
from idml_widget.data.codes.options import CodeOptions
from idml_widget.data.columns.bins import Bins
from idml_widget.data.columns.cells import FILLER, MISSING_WORDS
from idml_widget.data.columns.ids import id_texts
from idml_widget.data.tables import Columns, Table
from idml_widget.data.tables.names import as_list, fold
from idml_widget.spelling import did_you_mean


@dataclass(frozen=True)
class RecordOptions:
    """See `Records` for the meaning of each."""

    sets: Mapping[str, Columns] | Columns | None = None
    categories: Columns | None = None
    numbers: Mapping[str, Bins] | Columns | None = None
    principal: Mapping[str, str] | None = None
    record: str | None = None
    patient: str | None = None
    weight: str | None = None
    strata: Columns | None = None
    cluster: Columns | None = None
    where: str | Sequence[str] | None = None
    labels: Mapping[str, Mapping[object, str]] | None = None
    missing: Collection[object] | None = None
    decimal: str | None = None
    encoding: str | None = None
    coding: CodeOptions = field(default_factory=CodeOptions)

    def wanted(self) -> list[str]:
        """The names and patterns of the columns to look for."""
        groups = list(self.sets.values()) if isinstance(self.sets, Mapping) else [self.sets]
        groups += [self.categories, list(self.bins), self.record, self.patient, self.weight]
        groups += [self.strata, self.cluster]
        return [name for group in groups for name in as_list(group)]

    @property
    def bins(self) -> Mapping[str, Bins]:
        if isinstance(self.numbers, Mapping):
            return self.numbers
        return dict.fromkeys(as_list(self.numbers))

    @property
    def missing_words(self) -> frozenset[str]:
        if self.missing is None:
            return MISSING_WORDS
        return frozenset(id_texts([self.missing] if np.isscalar(self.missing) else self.missing))

    def missing_among(self, negatives: Collection[str]) -> bool:
        """Whether a column's negative values are all fillers, and so stand for missing ones."""
        return self.missing is None and all(map(FILLER.fullmatch, negatives))

    def blank_missing(self, values: NDArray[np.float64]) -> None:
        """Set the numbers that stand for a missing one to NaN."""
        negative = values < 0
        if self.missing_among([f"{value:.12g}" for value in np.unique(values[negative])[:1000]]):
            values[negative] = np.nan
        if listed := [float(w) for w in self.missing_words if re.fullmatch(r"-?\d+(\.\d+)?", w)]:
            at = np.flatnonzero(values <= max(listed))
            values[at[np.isin(values[at], listed)]] = np.nan


@dataclass(frozen=True)
class Reader:
    """A field of the records, read from `columns` of `codes`. A principal field reads only some."""

    name: str
    codes: Field
    columns: Sequence[str]


@dataclass(frozen=True)
class RecordColumns:
    """The options as they apply to one table."""

    readers: list[Reader]
    numbers: dict[str, tuple[str, Bins]]
    record: str | None
    patient: str | None
    weight: str | None
    strata: list[str]
    cluster: list[str]

    @property
    def fields(self) -> dict[str, str]:
        """The kind of each field."""
        kinds = {r.name: "category" if r.codes.is_category else "set" for r in self.readers}
        return kinds | dict.fromkeys(self.numbers, "number")


def choose_columns(table: Table, options: RecordOptions) -> RecordColumns:
    """Find the columns that the options name."""
    sets = table.fields(options.sets)
    fields = options.coding.fields(table, sets, options.missing_words)
    readers = [Reader(codes.name, codes, list(codes.systems)) for codes in fields]
    for name, wanted in (options.principal or {}).items():
        columns = table.select(wanted)
        codes = next((f for f in fields if f.name == name and set(columns) <= set(f.systems)), None)
        if codes is None:
            raise ValueError(f"principal: {wanted!r} is not a column of a set named {name!r}.")
        readers.append(Reader(f"{name}1", codes, columns))

    categories = _named(table, as_list(options.categories))
    labels = {fold(name): own for name, own in (options.labels or {}).items()}
    for name in labels.keys() - {fold(name) for name, _ in categories}:
        near = did_you_mean(name, dict(categories))
        raise ValueError(f"labels names {name!r}, which is not among the categories.{near}")
    for name, column in categories:
        own = labels.get(fold(name), {})
        codes = Field(
            name,
            {column: None},
            is_category=True,
            missing=options.missing_words,
            titles=options.coding.titles_of(name, shared=False),
            labels=dict(zip(id_texts(own), map(str, own.values()), strict=True)),
        )
        readers.append(Reader(name, codes, [column]))

    numbers = {
        name: (column, bins)
        for wanted, bins in options.bins.items()
        for name, column in _named(table, [wanted])
    }
    names = [*(reader.name for reader in readers), *numbers]
    if not names:
        raise ValueError("Say which columns to use: pass sets=, categories= or numbers=.")
    banded = [column for column, _ in numbers.values()]
    if twice := [name for own in (names, banded) for name in own if own.count(name) > 1]:
        raise ValueError(f"{twice[0]!r} is given as two fields. Use it once.")
    others = (options.record, options.patient, options.weight)
    record, patient, weight = (name and table.column(name) for name in others)
    if patient in [column for reader in readers for column in reader.columns]:
        raise ValueError(f"Column {patient!r} holds the patients, so it cannot also be a field.")
    strata, cluster = (table.select(as_list(own)) for own in (options.strata, options.cluster))
    return RecordColumns(readers, numbers, record, patient, weight, strata, cluster)


def _named(table: Table, wanted: Sequence[str]) -> list[tuple[str, str]]:
    """Columns, each with the name of its field: as the call spells it, not as this file does."""
    return [
        (str(name) if fold(name) == fold(column) else column, column)
        for name in wanted
        for column in table.select(name)
    ]
