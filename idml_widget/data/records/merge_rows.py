"""Several rows of a table as one record, for tables with a row per code."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.columns.cells import Column
from idml_widget.data.columns.ids import read_ids
from idml_widget.data.ragged import Ints, run_starts
from idml_widget.data.records.arrays import pack


class RowGroups:
    """The rows that share an id in one column. `first` holds a row of each record."""

    def __init__(self, column: Column) -> None:
        self.ids, self._records = read_ids(column)
        known = np.flatnonzero(self._records >= 0)
        self.n_without_id = len(self._records) - len(known)
        self.first = np.empty(len(self.ids), np.int64)
        self.first[self._records[known[::-1]]] = known[::-1]

    def merge(
        self, starts: Ints, packed: Ints, items: pd.DataFrame, single: list[str]
    ) -> tuple[NDArray[np.int64], Ints]:
        """The items of rows as those of records, which may hold one of each `single` field."""
        owners = self._records.repeat(np.diff(starts))
        known = owners >= 0
        starts, packed = pack(owners[known], packed[known], len(self.ids), len(items))
        records = np.arange(len(self.ids)).repeat(np.diff(starts))
        for name in single:
            holders = records[(items["field"] == name).to_numpy(bool)[packed]]
            self._refuse(holders[~run_starts(holders)], name)
        return starts, packed

    def shared(self, values: np.ndarray, name: str) -> np.ndarray:
        """Each record's value, which all of its rows must have."""
        own = values[self.first]
        self._refuse(self._records[(own[self._records] != values) & (self._records >= 0)], name)
        return own

    def _refuse(self, records: Ints, name: str) -> None:
        if len(records):
            raise ValueError(
                f"Row {self.first[records[0]] + 1:,} and another row of its record differ in "
                f"{name!r}. Give them one value, or pass the column among sets=."
            )
