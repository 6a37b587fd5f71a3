"""The options that say how to read codes, which `Journeys` and `Records` share."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from idml_widget.data.codes.field import TICKS, Field
from idml_widget.data.codes.groups import LEVELS
from idml_widget.data.codes.systems import (
    KINDS,
    SYSTEMS,
    CodeSystem,
    find_system,
)
from idml_widget.data.columns.cells import MISSING_WORDS, as_text
from idml_widget.data.columns.ids import id_texts
from idml_widget.data.tables import Table
from idml_widget.data.tables.names import columns_like, fold
from idml_widget.spelling import did_you_mean

type PerField = str | Mapping[str, str] | None
"""One setting for every field of codes, or a setting for each field that is named."""

type Titles = Mapping[Any, Any] | pd.Series | None
"""Titles by code, or by `FIELD=code`; or such titles for each field that is named."""

type Groups = Mapping[str, str | Sequence[str]] | None
"""For each group of the user's own, the patterns of its members."""


@dataclass(frozen=True)
class CodeOptions:
    """See `Journeys` for the meaning of each."""

    systems: PerField = None
    version: PerField = None
    roll_up: PerField = None
    titles: Titles = None
    separator: str | None = None
    groups: Groups = None

    def fields(
        self,
        table: Table,
        columns: Mapping[str, Sequence[str]],
        missing: Collection[str] = MISSING_WORDS,
    ) -> list[Field]:
        """A reader for each field of codes."""
        for option in ("systems", "version", "roll_up"):
            _check_keys(option, getattr(self, option), columns)
        fields = [self._field(table, name, own, missing) for name, own in columns.items()]
        if self.roll_up and not any(
            (f.version or any(f.systems.values())) and f.roll_up for f in fields
        ):
            raise ValueError("roll_up needs to know the codes: pass systems='icd10cm' or the like.")
        return fields

    def titles_of(self, name: str, *, shared: bool = True) -> dict[str, str]:
        """The user's titles for one field's values, with those that name no field if `shared`."""
        flat: dict[object, object] = {}
        for key, title in self.titles.items() if self.titles is not None else ():
            if not isinstance(title, str) and isinstance(title, Mapping | pd.Series):
                flat.update(title.items() if fold(key) == fold(name) else ())
            elif shared or str(key).startswith(f"{name}="):
                flat[key] = title
        return {
            code.removeprefix(f"{name}="): str(title)
            for code, title in zip(id_texts(flat), flat.values(), strict=True)
            if isinstance(title, str) or not pd.isna(title)
        }

    def _field(
        self, table: Table, name: str, columns: Sequence[str], missing: Collection[str]
    ) -> Field:
        version = _setting(self.version, name)
        roll_up = _setting(self.roll_up, name)
        if (
            roll_up is not None
            and (roll_up := re.sub("^ccsr$", "ccs", str(roll_up).lower())) not in LEVELS
        ):
            raise ValueError(f"roll_up must be one of {', '.join(LEVELS)}, not {roll_up!r}.")
        systems = {
            column: _system(_setting(self.systems, name, column), version) or _noted(table, column)
            for column in columns
        }
        return Field(
            name,
            systems,
            version=table.column(version) if version else None,
            separator=self.separator,
            roll_up=roll_up,
            missing=missing,
            is_ticks=not (version or any(systems.values())) and _are_ticks(table, columns),
            titles={**table.attrs.get("code_titles", {}), **self.titles_of(name)},
        )


def _setting(option: PerField, *names: str) -> str | None:
    """The setting for the last of `names` that has one: a column's outranks its field's."""
    if not isinstance(option, Mapping):
        return option
    hits = [value for name in names for key, value in option.items() if columns_like(key, [name])]
    return hits[-1] if hits else None


def _system(name: str | None, version: str | None) -> CodeSystem | None:
    if name not in KINDS:
        return find_system(name) if name else None
    if not version:
        raise ValueError(f"systems={name!r} needs version=, the column that holds 9 or 10.")
    return SYSTEMS["icd10cm" if name == "diagnosis" else "icd10pcs"]


def _noted(table: Table, column: str) -> CodeSystem | None:
    """The system that a loader noted on its DataFrame, unless the column has since been recoded."""
    system = SYSTEMS.get(table.attrs.get("code_systems", {}).get(column))
    if system is None:
        return None
    sample = table.head([column])[column].drop_null()[:100].to_pylist()
    return system if 2 * sum(not system.bare(str(c)) for c in sample) <= len(sample) else None


def _are_ticks(table: Table, columns: Sequence[str]) -> bool:
    """Whether these are the columns of a form's tick boxes, by their first rows."""
    if len(columns) < 2 and "___" not in columns[0]:
        return False
    cells = [own.drop_null() for own in table.head(columns).values()]
    if any(pa.types.is_nested(own.type) for own in cells):
        return False
    texts = {fold(text) for own in cells for text in as_text(own.unique()).to_pylist()} - {""}
    return bool(texts & TICKS.keys()) and texts <= {*TICKS, *map(fold, MISSING_WORDS)}


def _check_keys(option: str, given: PerField, columns: Mapping[str, Sequence[str]]) -> None:
    names = [*columns, *(c for own in columns.values() for c in own if option == "systems")]
    for key in given if isinstance(given, Mapping) else ():
        if not columns_like(key, names):
            hint = did_you_mean(key, names) or f" The fields are {', '.join(columns)}."
            raise ValueError(f"{option} names {key!r}, which is no field of codes.{hint}")
