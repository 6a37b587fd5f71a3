"""From a table of events to the arrays of a `Journeys`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data import limits
from idml_widget.data.attributes import earliest_values, read_attributes
from idml_widget.data.cells import MISSING_WORDS, Column, read_numbers
from idml_widget.data.codes.field import Field
from idml_widget.data.codes.options import CodeOptions
from idml_widget.data.ids import read_ids
from idml_widget.data.summary import listed
from idml_widget.data.tables import Columns, Source, Table, open_table
from idml_widget.data.tables.names import as_list, fold
from idml_widget.data.times import Window, read_times
from idml_widget.data.visits import Visits, find_visits, pack_events
from idml_widget.progress import Job, Progress

_TOO_MANY = "Keep the patients or years that you need, or draw a sample of patients, first."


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
    coding: CodeOptions

    def wanted(self) -> list[str]:
        groups = self.codes.values() if isinstance(self.codes, Mapping) else [self.codes]
        named = [name for group in groups for name in as_list(group)]
        return [self.patient, self.time, *named, *as_list(self.value)]


@dataclass(frozen=True)
class JourneyData:
    """Everything that a `Journeys` holds."""

    ids: pd.Index
    vocabulary: pd.DataFrame
    visits: Visits
    dated: bool
    attributes: pd.DataFrame
    left_out: dict[str, int]
    n_invalid: int
    source: str


class _Word(NamedTuple):
    name: str
    title: str
    kind: str
    code: str
    system: str


@dataclass
class _Events:
    """One entry per code in a row. `codes` count into `words`, which may repeat a name."""

    rows: NDArray[np.int32]
    codes: NDArray[np.int32]
    values: NDArray[np.float32] | None
    words: list[_Word]


def read_journeys(source: Source, options: JourneyOptions) -> Job[JourneyData]:
    """Read, check and order a table of events."""
    table = open_table(source, options.wanted())
    patient, time = table.column(options.patient), table.column(options.time)
    fields = _fields(table, options)
    value, wide = _value_columns(table, options, fields)
    if patient in [column for field in fields for column in field.systems] + wide:
        raise ValueError(f"Column {patient!r} holds the patients, so it cannot also hold codes.")
    inline = table.select(options.attributes) if _names_columns(options.attributes, table) else []
    columns = {name: Column(name) for name in [patient, time, *as_list(value), *wide, *inline]}
    pairs = yield from _scan(table, fields, columns)

    yield Progress("Ordering visits")
    left_out: dict[str, int] = {}
    ids, patients = read_ids(columns[patient])
    times = read_times(
        columns[time], dayfirst=options.dayfirst, decimal=options.decimal, window=options.window
    )
    events = _events(fields, pairs, columns, value, wide, options, left_out)
    inline_columns = [columns[name] for name in inline]
    del columns, pairs
    usable = _usable_rows(patients, times.values, events.rows, left_out)
    if not usable.any():
        reasons = f" Left out: {listed(left_out)}." if left_out else ""
        raise ValueError(f"No row of {table.name} has a patient, a time and a code.{reasons}")

    has_events = np.bincount(patients[usable], minlength=len(ids)) > 0
    without_events, ids = ids[~has_events], ids[has_events].rename(options.patient)
    patients = np.where(usable, (np.cumsum(has_events, dtype=np.int32) - 1)[patients], -1)
    attributes = earliest_values(inline_columns, patients, times.values, ids, options.decimal)
    if options.attributes is not None and not inline:
        attributes, others = read_attributes(options.attributes, patient, ids, options.decimal)
        without_events = without_events.astype(str).union(others.astype(str))
    left_out["patients with no events"] = len(without_events)

    yield Progress("Ordering visits")
    span = 0.0 if options.window is None else times.span(options.window)
    visit_starts, visit_times, visits = find_visits(patients[usable], times.values[usable], span)
    visit_of_row = np.full(len(usable), -1, np.int32)
    visit_of_row[usable] = visits
    yield Progress("Ordering visits")
    vocabulary, packed = _pack(events, visit_of_row)
    return JourneyData(
        ids,
        vocabulary,
        Visits(visit_starts, visit_times / times.unit, *packed),
        times.kind == "date",
        attributes,
        {reason: count for reason, count in left_out.items() if count},
        sum(len(field.invalid) for field in fields),
        table.name,
    )


def _fields(table: Table, options: JourneyOptions) -> list[Field]:
    """Unless the call names the fields, all columns of one code system are one field."""
    groups = table.fields(options.codes)
    one_system = isinstance(options.coding.systems, str) and not isinstance(options.codes, Mapping)
    if one_system and len(groups) > 1:
        groups = {"code": [column for columns in groups.values() for column in columns]}
    # Among measurements, NA is sodium.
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


def _names_columns(attributes: Source, table: Table) -> bool:
    if isinstance(attributes, str):
        return fold(attributes) in map(fold, table.columns)
    return isinstance(attributes, list | tuple) and all(isinstance(a, str) for a in attributes)


_Pairs = list[list[tuple[NDArray[np.int32], NDArray[np.int32]]]]


def _scan(table: Table, fields: Sequence[Field], columns: Mapping[str, Column]) -> Job[_Pairs]:
    """Fill `columns`, and return each field's pairs of row and code, batch by batch."""
    limits.check_limit(table.n_rows or 0, limits.MOST_EVENTS, "events", _TOO_MANY)
    pairs: _Pairs = [[] for _ in fields]
    n_rows = n_events = 0
    for batch in table.batches([*columns, *(c for field in fields for c in field.columns)]):
        for name, column in columns.items():
            column.add(batch.cells[name])
        for field, own in zip(fields, pairs, strict=True):
            rows, codes = field.read(batch, table)
            own.append((rows + np.int32(n_rows), codes))
            n_events += len(rows)
        n_rows += len(batch)
        limits.check_limit(max(n_rows, n_events), limits.MOST_EVENTS, "events", _TOO_MANY)
        yield Progress("Reading events", batch.read, table.n_rows)
    return pairs


def _events(
    fields: Sequence[Field],
    pairs: _Pairs,
    columns: Mapping[str, Column],
    value: str | None,
    wide: Sequence[str],
    options: JourneyOptions,
    left_out: dict[str, int],
) -> _Events:
    def numbers(name: str) -> NDArray[np.float32]:
        read = read_numbers(columns[name], options.decimal)
        if read.n_words and np.isnan(read.values).all():
            raise ValueError(f"Column {name!r} holds no numbers, only text like {read.word!r}.")
        left_out[f"values of {name} that are not numbers"] = read.n_words
        return read.values.clip(-3e38, 3e38).astype(np.float32)

    words: list[_Word] = []
    rows, codes = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    for field, own in zip(fields, pairs, strict=True):
        field.check()
        rows += [at for at, _ in own]
        codes += [code + np.int32(len(words)) for _, code in own]
        kind = field.name if len(fields) > 1 else ""
        for code in (field.group(code) or code for code in field.codes):
            name = f"{kind}={code.value}" if kind else code.value
            words.append(_Word(name, code.title, kind, code.value, code.system))
    values = []
    if value is not None:
        values = [numbers(value)[np.concatenate(rows)]]
    elif wide:
        values = [np.full(sum(map(len, rows)), np.nan, np.float32)]
    spelt = {fold(name): str(name) for name in as_list(options.value)}
    for name in wide:
        readings = numbers(name)
        rows.append(np.flatnonzero(~np.isnan(readings)).astype(np.int32))
        codes.append(np.full(len(rows[-1]), len(words), np.int32))
        values.append(readings[rows[-1]])
        shown = spelt.get(fold(name), name)
        words.append(_Word(shown, options.coding.titles_of(name).get(shown, ""), "", shown, ""))
    all_values = np.concatenate(values) if values else None
    return _Events(np.concatenate(rows), np.concatenate(codes), all_values, words)


def _usable_rows(
    patients: NDArray[np.int32],
    times: NDArray[np.float64],
    coded_rows: NDArray[np.int32],
    left_out: dict[str, int],
) -> NDArray[np.bool_]:
    """Rows with all three parts. Each other row is counted once, and an empty row not at all."""
    has_patient, has_time, has_code = patients >= 0, ~np.isnan(times), np.zeros(len(times), bool)
    has_code[coded_rows] = True
    counts = {
        "rows with no patient": (~has_patient & (has_time | has_code)).sum(),
        "rows with no time": (has_patient & ~has_time).sum(),
        "rows with no code": (has_patient & has_time & ~has_code).sum(),
    }
    left_out.update({reason: int(count) for reason, count in counts.items() if count})
    return has_patient & has_time & has_code


def _pack(
    events: _Events, visit_of_row: NDArray[np.int32]
) -> tuple[pd.DataFrame, tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32] | None]]:
    """The vocabulary in order of name, so that it does not depend on the order of the rows."""
    visits = visit_of_row[events.rows]
    codes, values = events.codes, events.values
    if not (kept := visits >= 0).all():
        visits, codes = visits[kept], codes[kept]
        values = None if values is None else values[kept]
    used = np.flatnonzero(np.bincount(codes, minlength=len(events.words)))
    by_name = {events.words[at].name: events.words[at] for at in used}
    vocabulary = pd.DataFrame(sorted(by_name.values()))
    names = pd.Index(vocabulary["name"])
    renumbered = names.get_indexer([word.name for word in events.words]).astype(np.int32)
    starts, codes, values = pack_events(visits, renumbered[codes], values)
    measured = np.zeros(len(names), bool)
    if values is not None:
        measured[codes[~np.isnan(values)]] = True
    vocabulary.insert(2, "measured", measured)
    return vocabulary, (starts, codes, values)
