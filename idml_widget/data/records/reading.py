"""From a table with a row per record to the arrays of a `Records`.

The table is read once. Codes are numbered as they are met and stored packed, two bytes each;
when all are known, each batch is renumbered, given its bands and groups, and filtered.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.columns.bins import Band, choose_bands
from idml_widget.data.columns.cells import Column, columns_of, read_numbers
from idml_widget.data.columns.ids import read_ids
from idml_widget.data.ragged import Ints, starts_of
from idml_widget.data.records import patterns
from idml_widget.data.records.arrays import count_items, holding, item_type, pack
from idml_widget.data.records.items import item_table
from idml_widget.data.records.merge_rows import RowGroups
from idml_widget.data.records.options import RecordColumns, RecordOptions, choose_columns
from idml_widget.data.records.scan import Scan
from idml_widget.data.tables import Hint, Source, Table, open_table
from idml_widget.data.tables.names import as_list
from idml_widget.progress import Job, Progress


@dataclass(frozen=True)
class RecordData:
    """Everything that a `Records` holds."""

    items: pd.DataFrame
    fields: dict[str, Any]
    record_starts: NDArray[np.int64]
    record_items: Ints
    patients: NDArray[np.int32] | None
    weights: NDArray[np.float64] | None
    index: pd.Index
    left_out: dict[str, int]
    n_invalid: int
    source: str
    filters: tuple[str, ...]
    n_unfiltered: int


def read_records(source: Source, options: RecordOptions) -> Job[RecordData]:
    """Read, check and pack a table of records."""
    table = open_table(source, options.wanted())
    layout = choose_columns(table, options)
    filters = tuple(as_list(options.where))
    hints = _hints(filters, layout)
    scan = Scan(table, layout)
    yield from scan.run(hints)
    if not scan.n_read:
        raise ValueError(f"There are no rows in {table.name}.")
    fields = {reader.codes.name: reader.codes for reader in layout.readers}.values()
    for field in fields:
        field.check()

    groups = RowGroups(scan.columns[layout.record]) if layout.record else None
    bands, banded = yield from _band_numbers(scan, groups, options, filtered=bool(hints))
    items, places = item_table(layout.readers, scan.met, bands, options)
    try:
        wanted = [np.isin(items.index, patterns.match(p, items, layout.fields)) for p in filters]
    except patterns.NoMatchError:
        if not hints:
            raise
        asked = " and ".join(map(repr, filters))
        advice = _advice(table, layout, bands, options)
        raise patterns.NoMatchError(f"No record has {asked}.", advice) from None

    left_out = table.left_out
    starts, packed, kept = yield from _assemble(
        scan, items, places, banded, [] if groups else wanted
    )
    if groups:
        single = [name for name, kind in layout.fields.items() if kind != "set"]
        starts, packed, kept = _filter(*groups.merge(starts, packed, items, single), wanted)
        index, n_unfiltered = groups.ids, len(groups.ids)
        if groups.n_without_id:
            left_out[f"rows with no {layout.record}"] = groups.n_without_id
    else:
        index = pd.RangeIndex(scan.n_read) if table.index is None else table.index
        index, n_unfiltered = index.take(np.concatenate(scan.rows)) if hints else index, scan.n_read
    items["count"] = yield from count_items(packed, len(items))

    patients = _patients(scan.columns[layout.patient], groups)[kept] if layout.patient else None
    weights = (
        _weights(scan.columns[layout.weight], groups, options)[kept] if layout.weight else None
    )
    if weights is not None and (unweighted := weights < 0).any():
        left_out["records with no weight, from weighted counts only"] = int(unweighted.sum())
        weights[unweighted] = 0
    return RecordData(
        items=items,
        fields=layout.fields,
        record_starts=starts,
        record_items=packed,
        patients=patients,
        weights=weights,
        index=index[kept],
        left_out=left_out,
        n_invalid=sum(len(field.invalid) for field in fields),
        source=table.name,
        filters=filters,
        n_unfiltered=n_unfiltered,
    )


def _hints(filters: Sequence[str], layout: RecordColumns) -> list[Hint]:
    hints = []
    for pattern in (patterns.parse(text, layout.fields) for text in filters):
        for reader in layout.readers:
            if reader.name == pattern.field and (hint := patterns.hint(pattern, reader.codes)):
                hints.append(Hint(reader.columns, hint.spellings))
    # A row that fails a filter may still belong to a record that passes.
    return [] if layout.record else hints


def _advice(
    table: Table, layout: RecordColumns, bands: Mapping[str, list[Band]], options: RecordOptions
) -> str:
    """Items near a filter that kept no row, sought among the first rows of the table."""
    scan = Scan(table, layout)
    with closing(scan.run([])) as reading:
        next(reading)
    items, _ = item_table(layout.readers, scan.met, bands, options)
    try:
        for pattern in as_list(options.where):
            patterns.match(pattern, items, layout.fields)
    except patterns.NoMatchError as error:
        return error.advice
    return ""


def _numbers(column: Column, options: RecordOptions) -> NDArray[np.float64]:
    read = read_numbers(column, options.decimal, options.missing_words)
    if read.n_words:
        raise ValueError(
            f"Column {column.name!r} holds {read.word!r}, which is not a number. Replace it, list "
            "it in missing=, or use the column as a category."
        )
    options.blank_missing(read.values)
    return read.values


def _weights(
    column: Column, groups: RowGroups | None, options: RecordOptions
) -> NDArray[np.float64]:
    """Negative where missing."""
    weights = _numbers(column, options)
    weights[np.isnan(weights)] = -1
    return groups.shared(weights, column.name) if groups else weights


def _patients(column: Column, groups: RowGroups | None) -> NDArray[np.int32]:
    """A record with no id is taken to be of a patient who has no other."""
    ids, patients = read_ids(column)
    patients = groups.shared(patients, column.name) if groups else patients
    unknown = np.flatnonzero(patients < 0)
    patients[unknown] = len(ids) + np.arange(len(unknown))
    return patients


def _band_numbers(
    scan: Scan, groups: RowGroups | None, options: RecordOptions, *, filtered: bool
) -> Job[tuple[dict[str, list[Band]], dict[str, NDArray[np.int16]]]]:
    """Each field's bands, and each record's band or -1."""
    numbers = scan.layout.numbers
    # Bands are chosen from the whole table, so that it is the same to filter now or later.
    unset = [column for column, bins in numbers.values() if not isinstance(bins, Iterable)]
    unfiltered = columns_of(scan.table, unset if filtered else [])
    for batch in scan.table.batches(list(unfiltered)) if unfiltered else ():
        for name, whole in unfiltered.items():
            whole.add(batch.cells[name])
        yield Progress("Choosing bands", batch.read, scan.n_read)
    bands, banded = {}, {}
    for done, (name, (column, bins)) in enumerate(numbers.items()):
        yield Progress("Banding numbers", done, len(numbers))
        values = _numbers(scan.columns[column], options)
        if column not in (scan.layout.weight, scan.layout.patient):
            del scan.columns[column]
        basis = _numbers(unfiltered.pop(column), options) if column in unfiltered else values
        bands[name] = choose_bands(name, basis[groups.first] if groups else basis, bins)
        banded[name] = np.full(len(values), -1, np.int16)
        for band in bands[name]:
            banded[name] += values >= band.low
    return bands, banded


def _assemble(
    scan: Scan,
    items: pd.DataFrame,
    places: NDArray[np.int32],
    banded: Mapping[str, NDArray[np.int16]],
    wanted: Sequence[NDArray[np.bool_]],
) -> Job[tuple[NDArray[np.int64], Ints, NDArray[np.bool_] | slice]]:
    """`record_starts`, `record_items`, and which of the rows read they stand for."""
    fields, parents = items["field"].to_numpy(object), items["parent"].to_numpy()
    first_band = {name: int((fields == name).argmax()) for name in banded if name in fields}
    groups = np.where(fields[parents] == fields, parents, -1).astype(np.int32)
    rolled_up = bool((groups >= 0).any())
    # Allocate for the largest possible size. Pages that are never written take no memory.
    n_codes = sum(len(packed) for _, packed in scan.batches)
    room = n_codes * (1 + rolled_up) + scan.n_kept * len(banded)
    all_items, all_starts = (
        np.empty(room, item_type(len(items))),
        np.zeros(scan.n_kept + 1, np.int64),
    )
    kept = np.ones(scan.n_kept if wanted else 0, bool)
    done = n_records = 0
    while scan.batches:
        lengths, packed = scan.batches.popleft()
        own, span = np.arange(len(lengths), dtype=np.int32), slice(done, done + len(lengths))
        rows, entries = [own.repeat(lengths)], [places.take(packed)]
        if rolled_up:
            rows.append(rows[0])
            entries.append(np.append(groups, -1).take(entries[0]))
        for name, first in first_band.items():
            rows.append(own)
            entries.append(
                np.where(banded[name][span] < 0, -1, banded[name][span] + np.int32(first))
            )
        row, entry = np.concatenate(rows), np.concatenate(entries)
        if not (known := entry >= 0).all():
            row, entry = row[known], entry[known]
        starts, packed = pack(row, entry, len(own), len(items))
        if wanted:
            starts, packed, kept[span] = _filter(starts, packed, wanted)
        before = all_starts[n_records]
        all_items[before : before + len(packed)] = packed
        all_starts[n_records : n_records + len(starts)] = starts + before
        done, n_records = span.stop, n_records + len(starts) - 1
        yield Progress("Packing records", done, scan.n_kept)
    all_starts = all_starts[: n_records + 1]
    return all_starts, all_items[: all_starts[-1]], kept if wanted else slice(None)


def _filter(
    starts: NDArray[np.int64], packed: Ints, wanted: Sequence[NDArray[np.bool_]]
) -> tuple[NDArray[np.int64], Ints, NDArray[np.bool_]]:
    """The records that hold an item of each of `wanted`, and which those are."""
    kept = np.ones(len(starts) - 1, bool)
    for marks in wanted:
        kept &= holding(starts, packed, marks)
    lengths = np.diff(starts)
    return starts_of(lengths[kept]), packed[kept.repeat(lengths)], kept
