"""Tables that come through pandas."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from idml_widget.data.tables.parts import BATCH_ROWS, Batch, Hint, Part, connect, stream

_LISTS = (list, tuple, set, frozenset, np.ndarray)


def cell_text(cell: Any) -> str | None:
    """One cell of any type as text, or None if it is missing. 389.0 is "389"."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode()
    if cell is None or pd.isna(cell) is True:
        return None
    if isinstance(cell, float | np.floating):
        return str(int(cell)) if float(cell).is_integer() else str(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(cell)


def plain(cells: pa.Array) -> pa.Array:
    """Cells without the encodings that few of Arrow's functions take."""
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    return cells.cast(pa.string()) if cells.type == pa.string_view() else cells


def to_arrow(cells: pd.Series) -> pa.Array:
    """A column as Arrow. One of mixed types becomes text, or lists of text if it holds lists."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    # Arrow would take text after a list for a list of letters, and a number after a date for one.
    if cells.dtype != object or pd.api.types.infer_dtype(cells) not in ("mixed", "mixed-integer"):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            array = pa.array(cells, from_pandas=True)
            array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
            # Types that only pandas knows, such as the intervals of pd.cut, are better as text.
            if not isinstance(getattr(array, "dictionary", array), pa.ExtensionArray):
                return array
    if not any(isinstance(cell, _LISTS) for cell in cells):
        return pa.array([cell_text(cell) for cell in cells], pa.string())
    lists = [cell if isinstance(cell, _LISTS) else [cell] for cell in cells]
    return pa.array([[cell_text(c) for c in cell] for cell in lists], pa.list_(pa.string()))


def _holds_numbers(cells: pd.Series) -> bool:
    return any(isinstance(cell, Real) for cell in cells.dropna().explode().dropna())


class FramePart(Part):
    """A table that pandas delivers a frame at a time, given the positions of the wanted columns.

    `numeric` collects the columns of mixed type in which some cells were numbers.
    """

    def __init__(
        self,
        names: Sequence[object],
        frames: Callable[[list[int]], Iterator[pd.DataFrame]],
        n_rows: int | None = None,
    ) -> None:
        self.columns = [str(name).strip() for name in names]
        self.n_rows = n_rows
        self.numeric: set[str] = set()
        self.numbers_of: dict[str, dict[str, float]] = {}
        self._frames = frames

    def batches(self, columns: Sequence[str], hints: Sequence[Hint]) -> Iterator[Batch]:
        read = 0
        for table in self._tables(columns):
            for batch in table.select(columns).combine_chunks().to_batches(BATCH_ROWS):
                cells, rows = dict(zip(columns, batch.columns, strict=True)), np.arange(len(batch))
                if hints and len(batch):
                    rows = _passing(cells, hints)
                    cells = {name: array.take(rows) for name, array in cells.items()}
                yield Batch(cells, rows + read, read + len(batch))
                read += len(batch)

    def _tables(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        for frame in self._frames([self.columns.index(column) for column in columns]):
            yield pa.table({c: self._array(c, frame.iloc[:, at]) for at, c in enumerate(columns)})

    def _array(self, name: str, cells: pd.Series) -> pa.Array:
        mixed = cells.dtype == object and pd.api.types.infer_dtype(cells) != "string"
        if mixed and _holds_numbers(cells):
            self.numeric.add(name)
        return to_arrow(cells)


def _passing(cells: dict[str, pa.Array], hints: Sequence[Hint]) -> np.ndarray:
    tested = {column for hint in hints for column in hint.columns}
    sql_of = {name: f"f{at}" for at, name in enumerate(cells) if name in tested}
    if not sql_of:
        return np.empty(0, np.int64)
    with connect() as connection:
        connection.register("source", pa.table({sql: cells[name] for name, sql in sql_of.items()}))
        return np.concatenate([batch.rows for batch in stream(connection, "source", sql_of, hints)])


def frame_part(frame: pd.DataFrame) -> FramePart:
    """A DataFrame, in which a named index counts as a column."""
    names = [name for name in frame.index.names if name is not None and name not in frame.columns]

    def frames(places: list[int]) -> Iterator[pd.DataFrame]:
        for start in range(0, len(frame), BATCH_ROWS):
            rows = frame.iloc[start : start + BATCH_ROWS]
            yield (rows.reset_index(level=names) if names else rows).iloc[:, places]

    return FramePart([*names, *frame.columns], frames, len(frame))
