"""The one pass over a table of records."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from idml_widget.data import limits
from idml_widget.data.codes.field import Code
from idml_widget.data.columns.cells import columns_of
from idml_widget.data.ragged import Ints
from idml_widget.data.records.arrays import pack
from idml_widget.data.records.options import Reader, RecordColumns
from idml_widget.data.tables import Batch, Hint, Table
from idml_widget.progress import Job, Progress

_TOO_MANY = "Pass where= to keep only the records of one disease, or read fewer years at a time."


class Scan:
    """What has been read of a table: packed codes by batch, and other columns whole."""

    def __init__(self, table: Table, layout: RecordColumns) -> None:
        self.table, self.layout = table, layout
        numbers = [column for column, _ in layout.numbers.values()]
        others = [layout.record, layout.patient, layout.weight, *layout.strata, *layout.cluster]
        self.columns = columns_of(table, [*numbers, *others])
        self.met: list[tuple[Reader, Code]] = []
        self.batches: deque[tuple[Ints, Ints]] = deque()
        self.rows: list[NDArray[np.int64]] = []
        for column in self.columns.values():
            column.rows = self.rows
        self.n_kept = self.n_read = 0
        self._numbers = [np.empty(0, np.int32) for _ in layout.readers]

    def run(self, hints: Sequence[Hint]) -> Job[None]:
        """Read the rows that pass the hints."""
        if not hints:
            limits.check_limit(self.table.least_rows, limits.MOST_RECORDS, "records", _TOO_MANY)
        coded = [column for reader in self.layout.readers for column in reader.codes.columns]
        for batch in self.table.batches([*coded, *self.columns], hints):
            self.n_read, self.n_kept = batch.read, self.n_kept + len(batch)
            limits.check_limit(self.n_kept, limits.MOST_RECORDS, "records", _TOO_MANY)
            if len(batch):
                self._add(batch)
                self.rows += [batch.rows] if hints else []
            yield Progress("Reading records", batch.read, self.table.n_rows)

    def _add(self, batch: Batch) -> None:
        for name, column in self.columns.items():
            column.add(batch.cells[name])
        rows, items = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for at, reader in enumerate(self.layout.readers):
            own_rows, codes = reader.codes.read(batch, self.table, reader.columns)
            rows.append(own_rows)
            items.append(self._renumbered(at, reader, codes))
        starts, packed = pack(
            np.concatenate(rows), np.concatenate(items), len(batch), len(self.met)
        )
        lengths = np.diff(starts)
        self.batches.append((lengths.astype(np.min_scalar_type(lengths.max())), packed))

    def _renumbered(self, at: int, reader: Reader, codes: NDArray[np.int32]) -> NDArray[np.int32]:
        """A field's own numbers as numbers across all fields."""
        known, numbers = reader.codes.codes, self._numbers[at]
        numbers = np.append(numbers, np.full(len(known) - len(numbers), -1, np.int32))
        self._numbers[at] = numbers
        items = numbers.take(codes)
        if not len(new := np.unique(codes[items < 0])):
            return items
        numbers[new] = len(self.met) + np.arange(len(new))
        self.met += [(reader, known[code]) for code in new.tolist()]
        return numbers.take(codes)
