"""From a table of events to the arrays of a `Journeys`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from idml_widget.data import limits
from idml_widget.data.codes.field import Field
from idml_widget.data.columns.cells import Column, columns_of, read_numbers
from idml_widget.data.columns.ids import read_ids
from idml_widget.data.columns.times import read_times
from idml_widget.data.journeys.attributes import earliest_values, read_attributes
from idml_widget.data.journeys.options import (
    JourneyColumns,
    JourneyOptions,
    choose_columns,
    names_columns,
)
from idml_widget.data.journeys.visits import Visits, gather_visits
from idml_widget.data.ragged import pick, starts_of
from idml_widget.data.summary import listed
from idml_widget.data.tables import Source, Table, open_table
from idml_widget.data.tables.names import as_list, fold
from idml_widget.progress import Job, Progress

_TOO_MANY = "Keep the patients or years that you need, or draw a sample of patients, first."

_Pairs = list[list[tuple[NDArray[np.int32], NDArray[np.int32]]]]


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

    def keep(self, kept: NDArray[np.bool_]) -> None:
        if not kept.all():
            self.rows, self.codes = self.rows[kept], self.codes[kept]
            self.values = None if self.values is None else self.values[kept]

    def renumber(self) -> pd.DataFrame:
        """Make `codes` count into a vocabulary in order of name, whatever the order of the rows."""
        used = np.zeros(len(self.words), bool)
        used[self.codes] = True
        by_name = {self.words[at].name: self.words[at] for at in np.flatnonzero(used)}
        vocabulary = pd.DataFrame(sorted(by_name.values()))
        places = pd.Index(vocabulary["name"]).get_indexer([word.name for word in self.words])
        self.codes = places.astype(np.int32)[self.codes]
        measured = np.zeros(len(vocabulary), bool)
        if self.values is not None:
            measured[self.codes[~np.isnan(self.values)]] = True
        vocabulary.insert(2, "measured", measured)
        return vocabulary


def read_journeys(source: Source, options: JourneyOptions) -> Job[JourneyData]:
    """Read, check and order a table of events."""
    table = open_table(source, options.wanted())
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
    times = read_times(
        columns[layout.time],
        dayfirst=options.dayfirst,
        decimal=options.decimal,
        window=options.window,
    )
    release(layout.time)
    span = 0.0 if options.window is None else times.span(options.window)
    yield Progress("Checking events", 2, 3)
    events = _events(layout, pairs, columns, options, left_out)
    columns.clear()
    pairs.clear()
    usable = _usable_rows(patients, times.values, events.rows, left_out)
    if not usable.any():
        reasons = f" Left out: {listed(left_out)}." if left_out else ""
        raise ValueError(f"No row of {table.name} has a patient, a time and a code.{reasons}")

    has_events = np.zeros(len(ids), bool)
    has_events[patients[usable]] = True
    without_events, ids = ids[~has_events], ids[has_events].rename(options.patient)
    patients = np.where(usable, (np.cumsum(has_events, dtype=np.int32) - 1)[patients], -1)
    attributes = earliest_values(inline, patients, times.values, ids, options.decimal)
    if options.attributes is not None and not names_columns(options.attributes, table):
        attributes, others = read_attributes(
            options.attributes, layout.patient, ids, options.decimal
        )
        without_events = without_events.astype(str).union(others.astype(str))
    if len(without_events):
        left_out["patients with no events"] = len(without_events)

    events.keep(usable[events.rows])
    vocabulary = events.renumber()
    patients, times = patients[events.rows], replace(times, values=times.values[events.rows])
    visits = yield from gather_visits(patients, times.values, events.codes, events.values, span)
    return JourneyData(
        ids=ids,
        vocabulary=vocabulary,
        visits=replace(visits, visit_times=visits.visit_times / times.unit),
        dated=times.kind == "date",
        attributes=attributes,
        left_out=left_out,
        n_invalid=sum(len(field.invalid) for field in layout.fields),
        source=table.name,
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


def _events(
    layout: JourneyColumns,
    pairs: _Pairs,
    columns: Mapping[str, Column],
    options: JourneyOptions,
    left_out: dict[str, int],
) -> _Events:
    def numbers(name: str) -> NDArray[np.float32]:
        read = read_numbers(columns[name], options.decimal)
        if read.n_words and np.isnan(read.values).all():
            raise ValueError(f"Column {name!r} holds no numbers, only text like {read.word!r}.")
        if read.n_words:
            left_out[f"values of {name} that are not numbers"] = read.n_words
        return read.values.clip(-3e38, 3e38, out=read.values).astype(np.float32)

    words: list[_Word] = []
    rows, codes = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    for field, own in zip(layout.fields, pairs, strict=True):
        field.check()
        groups = [field.groups(code) or [code] for code in field.codes]
        starts = starts_of(np.array([len(group) for group in groups], np.int64))
        for at, met in own:
            if starts[-1] > len(groups):
                packed, entries = pick(starts, met)
                at, met = at.repeat(np.diff(packed)), entries.astype(np.int32)
            rows.append(at)
            codes.append(met + np.int32(len(words)))
        kind = field.name if len(layout.fields) > 1 else ""
        for code in (code for group in groups for code in group):
            name = f"{kind}={code.value}" if kind else code.value
            words.append(_Word(name, code.title, kind, code.value, code.system))
    values = []
    if layout.value is not None:
        values = [numbers(layout.value)[np.concatenate(rows)]]
    elif layout.measures:
        values = [np.full(sum(map(len, rows)), np.nan, np.float32)]
    spelt = {fold(name): str(name) for name in as_list(options.value)}
    for name in layout.measures:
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
