"""Tables that come through pandas: DataFrames, Excel, Stata and SAS."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from idml_widget.data.tables.names import HEADER_SEARCH_ROWS, header_score
from idml_widget.data.tables.parts import BATCH_ROWS, Batch, Hint, connect, stream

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
    if cells.dtype != object or pd.api.types.infer_dtype(cells) == "string":
        return False
    return any(isinstance(cell, Real) for cell in cells.dropna().explode().dropna())


class FramePart:
    """A table that pandas delivers a frame at a time.

    `numeric` collects the columns of mixed type in which some cells were numbers.
    """

    def __init__(
        self,
        names: Sequence[object],
        frames: Callable[[], Iterator[pd.DataFrame]],
        n_rows: int | None = None,
    ) -> None:
        self.columns = [str(name).strip() for name in names]
        self.n_rows = n_rows
        self.numeric: set[str] = set()
        self._frames = frames

    def batches(self, columns: Sequence[str], hints: Sequence[Hint]) -> Iterator[Batch]:
        read = 0
        for frame in self._frames():
            series = {column: frame.iloc[:, self.columns.index(column)] for column in columns}
            self.numeric.update(name for name, cells in series.items() if _holds_numbers(cells))
            cells = {name: to_arrow(cells) for name, cells in series.items()}
            rows = np.arange(len(frame))
            if hints and len(frame):
                rows = _passing(cells, hints)
                cells = {name: array.take(rows) for name, array in cells.items()}
            yield Batch(cells, rows + read, read + len(frame))
            read += len(frame)


class SheetPart(FramePart):
    """A sheet of a workbook."""


def _passing(cells: dict[str, pa.Array], hints: Sequence[Hint]) -> np.ndarray:
    tested = {column for hint in hints for column in hint.columns}
    sql_of = {name: f"f{at}" for at, name in enumerate(cells) if name in tested}
    if not sql_of:
        return np.empty(0, np.int64)
    with connect() as connection:
        connection.register("source", pa.table({sql: cells[name] for name, sql in sql_of.items()}))
        return np.concatenate([batch.rows for batch in stream(connection, "source", sql_of, hints)])


def frame_part(frame: pd.DataFrame, kind: type[FramePart] = FramePart) -> FramePart:
    """A DataFrame, in which a named index counts as a column."""
    names = [name for name in frame.index.names if name is not None and name not in frame.columns]

    def frames() -> Iterator[pd.DataFrame]:
        for start in range(0, len(frame), BATCH_ROWS):
            rows = frame.iloc[start : start + BATCH_ROWS]
            yield rows.reset_index(level=names) if names else rows

    return kind([*names, *frame.columns], frames, len(frame))


def excel_part(path: Path, wanted: Sequence[str]) -> FramePart:
    """The sheet, from the row, that best shows the `wanted` columns."""
    with pd.ExcelFile(path) as book:
        options = {"header": None, "dtype": object, "keep_default_na": False, "na_values": [""]}
        headers = [
            (sheet, at, [(cell_text(cell) or "").strip() for cell in row])
            for sheet in book.sheet_names
            for at, row in enumerate(
                pd.read_excel(book, sheet, nrows=HEADER_SEARCH_ROWS, **options).values
            )
        ]
        if not headers:
            return frame_part(pd.DataFrame())
        sheet, at, names = max(headers, key=lambda header: header_score(header[2], wanted))
        cells = pd.read_excel(book, sheet, **options).iloc[at + 1 :, : len(names)].dropna(how="all")
    return frame_part(cells.set_axis(names, axis=1), SheetPart)


def stata_part(path: Path, *, value_labels: bool) -> FramePart:
    """A Stata file, with labelled numbers as their labels if `value_labels`."""
    with pd.read_stata(path, iterator=True) as reader:
        names = list(reader.variable_labels())

    def frames() -> Iterator[pd.DataFrame]:
        with pd.read_stata(path, chunksize=BATCH_ROWS, convert_categoricals=value_labels) as reader:
            yield from reader

    return FramePart(names, frames)


def sas_part(path: Path) -> FramePart:
    """A SAS data set or transport file."""
    encoding = "infer" if path.suffix.lower() == ".sas7bdat" else "utf-8"
    with pd.read_sas(path, iterator=True, encoding=encoding) as reader:
        names = list(reader.read(1).columns)

    def frames() -> Iterator[pd.DataFrame]:
        with pd.read_sas(path, chunksize=BATCH_ROWS, encoding=encoding) as reader:
            # pandas reads a transport file's zero as the smallest IBM float, 5.4e-79.
            yield from (frame.replace(16.0**-65, 0.0) for frame in reader)

    return FramePart(names, frames)
