"""Which columns of a table say who, when and what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from idml_widget.data.codes.field import Field
from idml_widget.data.codes.options import CodeOptions
from idml_widget.data.columns.cells import MISSING_WORDS
from idml_widget.data.columns.times import Window
from idml_widget.data.tables import Columns, Source, Table
from idml_widget.data.tables.names import as_list, fold


@dataclass(frozen=True)
class JourneyOptions:
    """See `Journeys` for the meaning of each."""

    patient: str
    time: str
    codes: Columns | Mapping[str, Columns] | None
    value: Columns | None
    window: Window | None
    attributes: Source
    dayfirst: bool | None
    decimal: str | None
    encoding: str | None
    unit: str | None
    coding: CodeOptions

    def wanted(self) -> list[str]:
        groups = self.codes.values() if isinstance(self.codes, Mapping) else [self.codes]
        named = [name for group in groups for name in as_list(group)]
        return [self.patient, self.time, *named, *as_list(self.value)]


@dataclass(frozen=True)
class JourneyColumns:
    """The options as they apply to one table.

    `value` holds the measurement of each row's code; each of `measures` is a code of its own.
    """

    patient: str
    time: str
    fields: list[Field]
    value: str | None
    measures: list[str]
    attributes: list[str]

    def kind_of(self, field: Field) -> str:
        """What stands before the `=` in the names of a field's codes, if anything."""
        return field.name if len(self.fields) > 1 else ""


def choose_columns(table: Table, options: JourneyOptions) -> JourneyColumns:
    """Find the columns that the options name."""
    patient, time = table.column(options.patient), table.column(options.time)
    fields = _fields(table, options)
    value, measures = _value_columns(table, options, fields)
    if patient in [time, *(column for field in fields for column in field.systems), *measures]:
        raise ValueError(f"Column {patient!r} holds the patients, so it can hold nothing else.")
    inline = table.select(options.attributes) if names_columns(options.attributes, table) else []
    return JourneyColumns(patient, time, fields, value, measures, inline)


def _fields(table: Table, options: JourneyOptions) -> list[Field]:
    """Unless the call names the fields, all columns of one code system are one field."""
    groups = table.fields(options.codes)
    one_system = isinstance(options.coding.systems, str) and not isinstance(options.codes, Mapping)
    if one_system and len(groups) > 1:
        groups = {"code": [column for columns in groups.values() for column in columns]}
    # In a column of measurements, NA is the code for sodium and not a missing value.
    missing = MISSING_WORDS - {"NA"} if options.value is not None else MISSING_WORDS
    return options.coding.fields(table, groups, missing)


def _value_columns(
    table: Table, options: JourneyOptions, fields: Sequence[Field]
) -> tuple[str | None, list[str]]:
    """The column with the value of each row's code; or the columns that are one measure each."""
    if options.value is None and not fields:
        raise ValueError("Pass codes=, the column or columns that say what happened.")
    columns = table.select(options.value) if options.value is not None else []
    if not (fields and isinstance(options.value, str) and len(columns) == 1):
        return None, columns
    if sum(len(field.systems) for field in fields) > 1:
        raise ValueError(
            f"value={options.value!r} could belong to any of several columns of codes. Use one "
            f"column of codes, or value=[{options.value!r}] if it is a measure of its own."
        )
    return columns[0], []


def names_columns(attributes: Source, table: Table) -> bool:
    """Whether `attributes` names columns of the events, and is no table of its own."""
    if isinstance(attributes, str):
        return fold(attributes) in map(fold, table.columns) or not set(attributes) & set("./\\")
    return isinstance(attributes, list | tuple) and all(isinstance(a, str) for a in attributes)
