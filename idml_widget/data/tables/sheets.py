"""Tables as people lay them out in text files and workbooks: titles, units, gaps and totals."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idml_widget.data.tables.frames import FramePart, cell_text, frame_part
from idml_widget.data.tables.names import HEADER_SEARCH_ROWS, likeliest_header

_TOTALS = pa.array(
    spelling + colon
    for word in ("total", "totals", "grand total", "subtotal")
    for spelling in (word, word.capitalize(), word.title(), word.upper())
    for colon in ("", ":")
)
_UNIT = re.compile(r"(?!(NA|N/A|NULL|NaN|[.?])$)(\D|10[\^*E]\d+|(?<=m)[23]|(?<=H)2O)+")
_MOST_NOTES = 20


class SheetPart(FramePart):
    """The rows below a header, less those that are no data. `n_notes` counts units and totals.

    `below` holds the first of those rows, as text.
    """

    def __init__(
        self,
        names: Sequence[str],
        below: Sequence[Sequence[str]],
        frames: Callable[[list[int]], Iterator[pd.DataFrame]],
    ) -> None:
        super().__init__(names, frames)
        self._has_units = _starts_with_units([row for row in below if any(row)])
        self._below, self.n_notes = [row for row in below if any(row)][self._has_units :], 0

    def head(self, columns: Sequence[str]) -> Mapping[str, pa.Array]:
        places = {name: self.columns.index(name) for name in columns}
        rows = self._below[:-1] or self._below  # The last may be cut short, or be a total.
        return {
            n: pa.array([r[at] for r in rows if at < len(r)], pa.string())
            for n, at in places.items()
        }

    def _tables(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        # A row with a key and nothing else is still a row, so the first columns count too.
        leading = [name for name in self.columns if name][:3]
        skip = self.n_notes = int(self._has_units)
        held = None
        for table in super()._tables(list(dict.fromkeys([*leading, *columns]))):
            table = _without(table, _all(table, lambda _, cells: pc.equal(cells, "")))
            table = _without(table, _all(table, lambda name, cells: pc.equal(cells, name)))
            table, skip = table.slice(skip), 0
            if held is not None and len(table) <= _MOST_NOTES and held.schema == table.schema:
                table = pa.concat_tables([held, table]).combine_chunks()
            elif held is not None:
                yield self._without_notes(held, is_last=False)
            held = table
        if held is not None:
            yield self._without_notes(held, is_last=True)

    def _without_notes(self, table: pa.Table, is_last: bool) -> pa.Table:
        """The word "Total" is a note among ids. Among other words it may well be data."""
        n_rows, first = len(table), table.column(0)
        if pa.types.is_string(first.type):
            is_total = pc.is_in(first, _TOTALS)
            if pc.any(is_total).as_py() and _share(first, r"^\S*\d") >= 0.5:
                table = table.filter(pc.invert(is_total))
            while is_last and n_rows - len(table) < _MOST_NOTES and _ends_with_note(table):
                table = table.slice(0, len(table) - 1)
        self.n_notes += n_rows - len(table)
        return table


def _all(table: pa.Table, test: Callable[[str, pa.Array], pa.Array]) -> NDArray[np.int64]:
    """The rows in which every cell, as trimmed text, passes a test."""
    rows = np.arange(len(table))
    for name, cells in zip(table.column_names, table.columns, strict=True):
        text = cells.take(rows).cast(pa.string()).fill_null("")
        rows = rows[test(name, pc.utf8_trim(text, " \t\xa0\x1a\ufeff")).to_numpy()]
    return rows


def _without(table: pa.Table, rows: NDArray[np.int64]) -> pa.Table:
    return table.take(np.delete(np.arange(len(table)), rows)) if len(rows) else table


def _share(cells: pa.ChunkedArray, pattern: str) -> float:
    return pc.mean(pc.match_substring_regex(cells, pattern)).as_py() or 0.0


def _ends_with_note(table: pa.Table) -> bool:
    """Whether the last row is a footnote that stands alone, or a total of the rows above."""
    if len(table) < 2:
        return False
    first, *rest = (cells[-1].as_py() for cells in table.columns)
    is_total, is_alone = first in _TOTALS.to_pylist(), len(rest) > 1 and rest == [None] * len(rest)
    if not (is_total or (is_alone and re.search(r"\S \S|^\W+$", first or ""))):
        return False
    rows = table.to_pandas()
    if (rows.iloc[:-1, 0] == first).any():
        return False
    if is_alone:
        return not rows.iloc[:-_MOST_NOTES, 1:].isna().all(axis=1).any()
    numbers = rows.iloc[:, 1:].astype(str).apply(pd.to_numeric, errors="coerce")
    above, last = numbers.iloc[:-1], numbers.iloc[-1]
    return bool(((last > above.max()) & (last >= 0.999 * above.sum())).any())


def _starts_with_units(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row holds nothing but words, each above numbers or in brackets."""

    def is_unit(at: int, cell: str) -> bool:
        below = [row[at] for row in rows[1:] if at < len(row) and row[at]]
        numbers = sum(bool(re.match(r"[-+<> ]*\.?\d", text)) for text in below)
        marked = re.fullmatch(r"(?i)units?|\([^']*\)|\[[^']+\]", cell)
        return bool(_UNIT.fullmatch(cell) and (marked or 2 * numbers > len(below)))

    return (
        len(rows) > 1 and len(rows[0]) > 1 and all(is_unit(*c) for c in enumerate(rows[0]) if c[1])
    )


def excel_part(path: Path, wanted: Sequence[str]) -> FramePart:
    """The sheet, from the row, that best shows the `wanted` columns."""
    options = {"header": None, "dtype": object, "keep_default_na": False, "na_values": [""]}
    sheets = pd.read_excel(path, None, engine="calamine", **options).values()
    heads = [
        (
            sheet,
            [
                [(cell_text(c) or "").strip() for c in row]
                for row in sheet.values[:HEADER_SEARCH_ROWS]
            ],
        )
        for sheet in sheets
    ]
    headers = [(head, at, sheet) for sheet, head in heads for at in range(len(head))]
    if not headers:
        return frame_part(pd.DataFrame())
    head, at, sheet = likeliest_header(headers, wanted)
    return SheetPart(head[at], head[at + 1 :], lambda places: iter([sheet.iloc[at + 1 :, places]]))
