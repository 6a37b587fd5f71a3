"""From a table of events to the arrays of a `Journeys`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from idml_widget.data import limits
from idml_widget.data.codes.field import Field
from idml_widget.data.columns.cells import Column, columns_of, read_numbers
from idml_widget.data.columns.dates import Floats
from idml_widget.data.columns.ids import read_ids
from idml_widget.data.columns.times import read_times
from idml_widget.data.journeys.attributes import earliest_values, read_attributes
from idml_widget.data.journeys.data import JourneyData, Origin, Step
from idml_widget.data.journeys.options import (
    JourneyColumns,
    JourneyOptions,
    choose_columns,
    names_columns,
)
from idml_widget.data.journeys.visits import Events, by_patient, gather_visits
from idml_widget.data.journeys.vocabulary import Word, grouped, own_groups, rolled_up
from idml_widget.data.queries import Choice
from idml_widget.data.ragged import pick, starts_of
from idml_widget.data.summary import code_notes, listed
from idml_widget.data.tables import Source, Table, open_table
from idml_widget.data.tables.names import as_list, fold
from idml_widget.progress import Job, Progress

_PLACEHOLDERS = "rows with a placeholder date"
_TOO_MANY = "Keep the patients or years that you need, or draw a sample of patients, first."

_Pairs = list[list[tuple[NDArray[np.int32], NDArray[np.int32]]]]


@dataclass
class _Coded:
    """One entry per code in a row. `codes` count into `words`, which may repeat a name."""

    rows: NDArray[np.int32]
    codes: NDArray[np.int32]
    values: Floats | None
    words: list[Word]
    measures: dict[str, Word]
    groups: dict[str, tuple[str, Choice]]
    written: dict[str, str]

    def take(self, entries: NDArray[np.integer] | NDArray[np.bool_]) -> None:
        self.rows = self.rows[entries]
        self.codes = self.codes[entries]
        self.values = None if self.values is None else self.values[entries]


def read_journeys(source: Source, options: JourneyOptions) -> Job[JourneyData]:
    """Read, check and order a table of events."""
    table = open_table(source, options.wanted(), options.encoding)
    layout = choose_columns(table, options)
    whole = [layout.patient, layout.time, layout.value, *layout.measures, *layout.attributes]
    columns = columns_of(table, whole)
    pairs = yield from _scan(table, layout.fields, columns)

    left_out = table.left_out
    inline = [columns[name] for name in layout.attributes]

    def release(name: str) -> None:
        if whole.count(name) == 1:
            del columns[name]
        pa.default_memory_pool().release_unused()

    yield Progress("Checking events", 0, 3)
    ids, patients = read_ids(columns[layout.patient])
    release(layout.patient)
    yield Progress("Checking events", 1, 3)
    times, clock = read_times(
        columns[layout.time],
        dayfirst=options.dayfirst,
        decimal=options.decimal,
        window=options.window,
        unit=options.unit or table.attrs.get("time_units", {}).get(layout.time),
    )
    release(layout.time)
    window = 0.0 if options.window is None else clock.span(options.window)
    if not window >= 0:
        raise ValueError(f"window must be zero or more, not {options.window!r}.")
    yield Progress("Checking events", 2, 3)
    coded = _coded(layout, pairs, columns, options, left_out)
    columns.clear()
    pairs.clear()
    usable = _usable_rows(patients, times, clock.real, coded.rows, left_out)
    if not usable.any():
        reasons = f" Left out: {listed(left_out)}." if left_out else ""
        raise ValueError(f"No row of {table.name} has a patient, a time and a code.{reasons}")

    has_events = np.zeros(len(ids), bool)
    has_events[patients[usable]] = True
    without_events, ids = ids[~has_events], ids[has_events].rename(options.patient)
    if len(without_events):
        numbers = np.where(has_events, np.cumsum(has_events, dtype=np.int32) - 1, -1)
        patients = np.where(patients < 0, patients, numbers[patients])
    attributes = earliest_values(inline, patients, times, ids, options.decimal)
    if options.attributes is not None and not names_columns(options.attributes, table):
        attributes = read_attributes(
            options.attributes, layout.patient, ids, options.decimal, options.encoding
        )
        without_events = without_events.astype(str).union(attributes.others.astype(str))
    if len(without_events):
        left_out["patients with no events"] = len(without_events)

    if not usable.all():
        coded.take(usable[coded.rows])
    starts, order = by_patient(patients[coded.rows])
    coded.take(order)
    times = times[coded.rows]
    words = pd.DataFrame(coded.words)
    words.insert(2, "measured", False)
    events, vocabulary = Events(starts, times, coded.codes, coded.values).renumbered(words)
    origin = Origin(
        name=table.name,
        columns=layout,
        clock=clock,
        measures=coded.measures,
        groups=coded.groups,
        written=coded.written,
        capped=attributes.capped,
        attribute_id=attributes.id_column,
        has_placeholders=_PLACEHOLDERS in left_out,
    )
    del order, coded, patients
    visits = yield from gather_visits(events, window, clock.scale)
    read = Step(
        "read", f"Read from {table.name}", patients=len(ids), events=len(visits.event_codes)
    )
    return JourneyData(
        ids=ids,
        vocabulary=vocabulary,
        events=events,
        visits=visits,
        clock=clock,
        window=window,
        attributes=attributes.table,
        left_out=left_out,
        code_notes=code_notes(layout.fields, options.coding.groups, origin.groups),
        origin=origin,
        noun=table.attrs.get("patient_noun", "patient"),
        steps=(read,),
    )


def _scan(table: Table, fields: Sequence[Field], columns: Mapping[str, Column]) -> Job[_Pairs]:
    """Fill `columns`, and return each field's pairs of row and code, batch by batch."""
    limits.check_limit(table.least_rows, limits.MOST_EVENTS, "events", _TOO_MANY)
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


def _coded(
    layout: JourneyColumns,
    pairs: _Pairs,
    columns: Mapping[str, Column],
    options: JourneyOptions,
    left_out: dict[str, int],
) -> _Coded:
    written = {}

    def numbers(name: str) -> Floats:
        read = read_numbers(columns[name], options.decimal)
        if read.n_words and np.isnan(read.values).all():
            raise ValueError(f"Column {name!r} holds no numbers, only text as in {read.where}.")
        if read.n_words:
            left_out[f"values of {name} that are not numbers"] = read.n_words
        if columns[name].typed() is None:
            written[name] = columns[name].decimal
        return read.values.clip(-3e38, 3e38, out=read.values)

    met: list[list[Word]] = []
    rows, codes = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    for field, own in zip(layout.fields, pairs, strict=True):
        field.check()
        rows += [at for at, _ in own]
        codes += [code + np.int32(len(met)) for _, code in own]
        met += [rolled_up(field, code, layout.kind_of(field)) for code in field.codes]
    values, measures = [], {}
    if layout.value is not None:
        values = [numbers(layout.value)[np.concatenate(rows)]]
    elif layout.measures:
        values = [np.full(sum(map(len, rows)), np.nan)]
    spelt = {fold(name): str(name) for name in as_list(options.value)}
    for name in layout.measures:
        readings, shown = numbers(name), spelt.get(fold(name), name)
        rows.append(np.flatnonzero(~np.isnan(readings)).astype(np.int32))
        codes.append(np.full(len(rows[-1]), len(met), np.int32))
        values.append(readings[rows[-1]])
        measures[name] = Word(shown, options.coding.titles_of(name).get(shown, ""), "", shown, "")
        met.append([measures[name]])

    groups = own_groups(met, options.coding.groups) if options.coding.groups and met else {}
    words = grouped(met, groups)
    coded = _Coded(
        np.concatenate(rows),
        np.concatenate(codes),
        None if not values else values[0] if len(values) == 1 else np.concatenate(values),
        [word for own_words in words for word in own_words],
        measures,
        groups,
        written,
    )
    if len(coded.words) > len(words):  # A code in several groups is an event of each.
        starts, entries = pick(starts_of(np.array([len(own) for own in words])), coded.codes)
        coded.take(np.arange(len(coded.codes)).repeat(np.diff(starts)))
        coded.codes = entries.astype(np.int32)
    return coded


def _usable_rows(
    patients: NDArray[np.int32],
    times: Floats,
    real: tuple[float, float],
    coded_rows: NDArray[np.int32],
    left_out: dict[str, int],
) -> NDArray[np.bool_]:
    """Rows with all three parts. Each other row is counted once, and an empty row not at all.

    Placeholders among the times are set to NaN.
    """
    has_patient, has_time, has_code = patients >= 0, ~np.isnan(times), np.zeros(len(times), bool)
    has_code[coded_rows] = True
    is_placeholder = (times < real[0]) | (times >= real[1])
    times[is_placeholder] = np.nan
    timed = has_patient & has_time & ~is_placeholder
    counts = {
        "rows with no patient": ~has_patient & (has_time | has_code),
        "rows with no time": has_patient & ~has_time,
        _PLACEHOLDERS: has_patient & is_placeholder,
        "rows with no code": timed & ~has_code,
    }
    left_out |= {why: int(np.count_nonzero(rows)) for why, rows in counts.items() if rows.any()}
    return timed & has_code
