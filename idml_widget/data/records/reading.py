"""From a table with a row per record to the arrays of a `Records`.

The table is read once. Codes are numbered as they are met and stored packed, two bytes each;
when all are known, each batch is renumbered, given its bands and groups, and filtered.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.columns.bins import Band, choose_bands
from idml_widget.data.columns.cells import Column, columns_of, read_numbers
from idml_widget.data.columns.ids import read_ids
from idml_widget.data.queries import Catalog, NoMatchError, parse
from idml_widget.data.ragged import Ints, pick, starts_of
from idml_widget.data.records.arrays import count_items, item_type, pack
from idml_widget.data.records.filters import Test, hints_of, passing, tests_of
from idml_widget.data.records.items import catalog_of, item_table
from idml_widget.data.records.merge_rows import RowGroups
from idml_widget.data.records.options import RecordColumns, RecordOptions, choose_columns
from idml_widget.data.records.scan import Scan
from idml_widget.data.records.survey import Survey, read_survey
from idml_widget.data.summary import code_notes
from idml_widget.data.tables import Hint, Source, Table, open_table
from idml_widget.data.tables.names import as_list
from idml_widget.progress import Job, Progress


@dataclass(frozen=True)
class RecordData:
    """Everything that a `Records` holds."""

    items: pd.DataFrame
    catalog: Catalog
    fields: dict[str, Any]
    record_starts: NDArray[np.int64]
    record_items: Ints
    patients: NDArray[np.int32] | None
    weights: NDArray[np.float64] | None
    survey: Survey
    implied: NDArray[np.int32]
    index: pd.Index
    left_out: dict[str, int]
    code_notes: dict[str, str]
    blind_spots: tuple[str, ...]
    source: str
    filters: tuple[str, ...]
    n_unfiltered: int
    after_admission: tuple[str, ...] = ()
    derived: tuple[str, ...] = ()
    """Fields that were worked out from the others, as a cohort is."""
    added: tuple[str, ...] = ()
    first_form: Callable[[], Any] | None = None
    """This and `added`, the items and columns that version 0.1 did not read, serve format_1.py."""


def read_records(source: Source, options: RecordOptions) -> Job[RecordData]:
    """Read, check and pack a table of records."""
    table = open_table(source, options.wanted(), options.encoding)
    layout = choose_columns(table, options)
    filters = tuple(as_list(options.where))
    hints = _hints(filters, layout, options)
    scan = Scan(table, layout)
    yield from scan.run(hints)
    if not scan.n_read:
        raise ValueError(f"There are no rows in {table.name}.")
    fields = {reader.codes.name: reader.codes for reader in layout.readers}.values()
    for field in fields:
        field.check()

    groups = RowGroups(scan.columns[layout.record]) if layout.record else None
    whole = yield from _unfiltered(scan, filtered=bool(hints))
    rows = np.concatenate(scan.rows or [np.empty(0, np.int64)]) if hints else slice(None)
    survey = read_survey(
        whole, layout.strata, layout.cluster, groups.first if groups else slice(None)
    )
    bands, banded = yield from _band_numbers(scan, whole, groups, options)
    items, kinds, implied, places = item_table(layout, scan.met, bands, options)
    catalog = catalog_of(items, layout, kinds)
    try:
        wanted = tests_of(filters, catalog)
    except NoMatchError:
        if not hints:
            raise
        asked = " and ".join(map(repr, filters))
        advice = _advice(table, layout, bands, options)
        raise NoMatchError(f"No record has {asked}.", advice) from None

    left_out = table.left_out
    starts, packed, kept = yield from _assemble(
        scan, items, implied, places, banded, [] if groups else wanted
    )
    if groups:
        single = [name for name, kind in layout.fields.items() if kind != "set"]
        starts, packed, kept = _filter(*groups.merge(starts, packed, items, single), wanted)
        index, n_unfiltered = groups.ids, len(groups.ids)
        if groups.n_without_id:
            left_out[f"rows with no {layout.record}"] = groups.n_without_id
    else:
        index = pd.RangeIndex(scan.n_read) if table.index is None else table.index
        index, n_unfiltered = index[rows], scan.n_read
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
        catalog=catalog,
        fields=kinds,
        record_starts=starts,
        record_items=packed,
        patients=patients,
        weights=weights,
        survey=survey.take(rows).take(kept),
        implied=implied,
        index=index[kept],
        left_out=left_out,
        code_notes=code_notes(fields, options.coding.groups, items["value"]),
        blind_spots=tuple(test.blind_spot for test in wanted if test.blind_spot),
        source=table.name,
        filters=filters,
        n_unfiltered=n_unfiltered,
    )


def _hints(filters: Sequence[str], layout: RecordColumns, options: RecordOptions) -> list[Hint]:
    # A row that fails a filter may belong to a record that passes, or to a group that does.
    if not filters or layout.record or options.coding.groups:
        return []
    catalog = catalog_of(item_table(layout, [], {}, options).table, layout)
    clauses = [clause for query in filters for clause in parse(query, catalog)]
    return hints_of(clauses, layout.readers, catalog)


def _advice(
    table: Table, layout: RecordColumns, bands: Mapping[str, list[Band]], options: RecordOptions
) -> str:
    """Items near a filter that kept no row, sought among the first rows of the table."""
    scan = Scan(table, layout)
    with closing(scan.run([])) as reading:
        next(reading)
    items = item_table(layout, scan.met, bands, options).table
    try:
        tests_of(as_list(options.where), catalog_of(items, layout))
    except NoMatchError as error:
        return error.advice
    return ""


def _numbers(column: Column, options: RecordOptions) -> NDArray[np.float64]:
    read = read_numbers(column, options.decimal, options.missing_words, capped=True)
    if read.n_words:
        raise ValueError(
            f"Column {column.name!r} holds no number in {read.where}. Replace that, list "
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


def _unfiltered(scan: Scan, *, filtered: bool) -> Job[dict[str, Column]]:
    """Bands and the survey's design rest on all rows, so it is the same to filter now or later."""
    layout = scan.layout
    unset = [column for column, bins in layout.numbers.values() if not isinstance(bins, Iterable)]
    names = [*unset, *layout.strata, *layout.cluster]
    if not (filtered and names):
        return {name: scan.columns[name] for name in names}
    columns = columns_of(scan.table, names)
    for batch in scan.table.batches(names):
        for name, column in columns.items():
            column.add(batch.cells[name])
        yield Progress("Reading the other records", batch.read, scan.n_read)
    return columns


def _band_numbers(
    scan: Scan, whole: dict[str, Column], groups: RowGroups | None, options: RecordOptions
) -> Job[tuple[dict[str, list[Band]], dict[str, NDArray[np.int16]]]]:
    """Each field's bands, and each record's band or -1."""
    numbers = scan.layout.numbers
    bands, banded = {}, {}
    for done, (name, (column, bins)) in enumerate(numbers.items()):
        yield Progress("Banding numbers", done, len(numbers))
        own = scan.columns[column]
        values, unfiltered = _numbers(own, options), whole.pop(column, own)
        if column not in (scan.layout.weight, scan.layout.patient):
            del scan.columns[column]
        basis = values if unfiltered is own else _numbers(unfiltered, options)
        bands[name] = choose_bands(name, basis[groups.first] if groups else basis, bins)
        banded[name] = np.full(len(values), -1, np.int16)
        for band in bands[name]:
            banded[name] += values >= band.low
    return bands, banded


def _assemble(
    scan: Scan,
    items: pd.DataFrame,
    implied: NDArray[np.int32],
    places: NDArray[np.int32],
    banded: Mapping[str, NDArray[np.int16]],
    wanted: Sequence[Test],
) -> Job[tuple[NDArray[np.int64], Ints, NDArray[np.bool_] | slice]]:
    """`record_starts`, `record_items`, and which of the rows read they stand for."""
    fields = items["field"].to_numpy(object)
    first_band = {name: int((fields == name).argmax()) for name in banded if name in fields}
    is_group = np.append(items["is_group"], False)[implied]
    group_starts, groups = starts_of(is_group.sum(axis=1)), implied[is_group]
    # Allocate for the largest possible size. Pages that are never written take no memory.
    n_codes = sum(len(packed) for _, packed in scan.batches)
    room = n_codes + scan.n_kept * len(banded)
    room *= 1 + is_group.sum(axis=1).max(initial=0)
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
        for name, first in first_band.items():
            rows.append(own)
            entries.append(
                np.where(banded[name][span] < 0, -1, banded[name][span] + np.int32(first))
            )
        row, entry = np.concatenate(rows), np.concatenate(entries)
        if not (known := entry >= 0).all():
            row, entry = row[known], entry[known]
        if len(groups):
            own_starts, own_groups = pick(group_starts, entry)
            row = np.concatenate([row, row.repeat(np.diff(own_starts))])
            entry = np.concatenate([entry, groups[own_groups]])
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
    starts: NDArray[np.int64], packed: Ints, wanted: Sequence[Test]
) -> tuple[NDArray[np.int64], Ints, NDArray[np.bool_]]:
    """The records that pass the tests, and which those are."""
    kept = passing(starts, packed, wanted)
    lengths = np.diff(starts)
    return starts_of(lengths[kept]), packed[kept.repeat(lengths)], kept
