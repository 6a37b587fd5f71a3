"""A table from anywhere, behind one interface."""

import codecs
import csv
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyreadstat
from python_calamine import CalamineError

from idml_widget.data.tables.frames import FramePart, frame_part, plain
from idml_widget.data.tables.names import Columns, as_list, columns_like, fold, looks_like_data
from idml_widget.data.tables.parts import ArrowPart, Batch, Hint, ParquetPart, Part
from idml_widget.data.tables.paths import PARQUET, find_files
from idml_widget.data.tables.sheets import SheetPart, excel_part
from idml_widget.data.tables.statistical import STATISTICAL, StatisticalPart
from idml_widget.data.tables.text_files import DelimitedPart
from idml_widget.spelling import did_you_mean

type Source = Any
"""A pandas, Polars or Arrow table; or the path of a file, a folder or a glob; or several paths."""

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARCHIVES = r"\.(zip|bz2|xz|7z|tar|zst)"
_FOR_PANDAS = r"\.(feather|arrow|orc|avro|rds|rdata|pkl|h5|sqlite|db|mdb|accdb|dbf)"
_READ_ERRORS = (
    *(duckdb.Error, pa.ArrowException, csv.Error, zlib.error, CalamineError),
    *(pyreadstat.ReadstatError, pyreadstat.PyreadstatError, EOFError, OSError, ValueError),
)


@dataclass
class Table:
    """One or more parts, read one after another. A column that a part lacks is empty there."""

    name: str
    parts: Sequence[Part]
    index: pd.Index | None = None
    attrs: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Files of one table may spell a header differently. The first spelling stands for all.
        self.columns: list[str] = []
        self._spellings: list[dict[str, str]] = []
        for part in self.parts:
            earlier = {fold(name): name for name in self.columns if name not in part.columns}
            spelling = {earlier.get(fold(name), name): name for name in part.columns if name}
            self.columns += [name for name in spelling if name not in self.columns]
            self._spellings.append(spelling)

    @property
    def n_rows(self) -> int | None:
        """The number of rows, where it is known without reading them."""
        counts = [part.n_rows for part in self.parts]
        return None if None in counts else sum(count or 0 for count in counts)

    @property
    def least_rows(self) -> int:
        """A low estimate of the number of rows, for refusing a table before it is read."""
        return sum(part.n_rows or getattr(part, "least_rows", 0) for part in self.parts)

    @property
    def left_out(self) -> dict[str, int]:
        """What has been skipped while reading, by reason."""
        count = sum(part.n_notes for part in self.parts if isinstance(part, SheetPart))
        return {"rows of totals or notes": count} if count else {}

    @property
    def has_semicolons(self) -> bool:
        """Whether this is the kind of file that spreadsheets write where decimals take a comma."""
        return any(getattr(part, "delimiter", "") == ";" for part in self.parts)

    def select(self, wanted: Columns) -> list[str]:
        """The columns that names or regular expressions stand for. Each must find one."""
        found: list[str] = []
        for name in as_list(wanted):
            if not (columns := columns_like(name, self.columns)):
                raise ValueError(f"No column {name!r} in {self.name}.{self._advice(name)}")
            found += columns
        for column in found:
            if any(part.columns.count(column) > 1 for part in self.parts):
                raise ValueError(f"There are two columns {column!r} in {self.name}. Rename one.")
        return list(dict.fromkeys(found))

    def column(self, wanted: str) -> str:
        """The one column that a name stands for."""
        first, *others = self.select(wanted)
        if others:
            raise ValueError(f"{wanted!r} could be {first!r} or {others[0]!r}. Name one of them.")
        return first

    def fields(self, wanted: Mapping[str, Columns] | Columns | None) -> dict[str, list[str]]:
        """Columns by field. Unless a dict says otherwise, DX1 and DX2 are the field DX."""
        if isinstance(wanted, Mapping):
            return {str(name): self.select(columns) for name, columns in wanted.items()}
        fields: dict[str, list[str]] = {}
        for name in map(str, as_list(wanted)):
            for column in self.select(name):
                stem = re.sub(r"(?<=.)(___.+|[ _.]*\d+)$", "", column)
                # A field is named as the call spells it, whatever case this file's header has.
                stem = name[: len(stem)] if fold(name).startswith(fold(stem)) else stem
                fields.setdefault(stem, []).append(column)
        return fields

    def mixes_in_numbers(self, column: str) -> bool:
        """Whether some of the cells read so far were numbers before they were turned into text."""
        return any(isinstance(part, FramePart) and column in part.numeric for part in self.parts)

    def numbers_of(self, column: str) -> dict[str, float]:
        """The number behind each label that a statistical package's file has for a column."""
        parts = [part for part in self.parts if isinstance(part, FramePart)]
        return {k: v for part in parts for k, v in part.numbers_of.get(column, {}).items()}

    def head(self, columns: Sequence[str]) -> dict[str, pa.Array]:
        """The first rows of the first part that has one of these columns."""
        parts = zip(self.parts, self._spellings, strict=True)
        part, spelling = next(own for own in parts if own[1].keys() & set(columns))
        names = {spelling[column]: column for column in columns if column in spelling}
        with reading(self.name):
            return {names[name]: plain(cells) for name, cells in part.head(list(names)).items()}

    def batches(self, columns: Sequence[str], hints: Sequence[Hint] = ()) -> Iterator[Batch]:
        """The rows in order, with these columns. Rows that fail a hint may be left out."""
        before = 0
        for part, spelling in zip(self.parts, self._spellings, strict=True):
            present = list(dict.fromkeys(spelling[c] for c in columns if c in spelling))
            if not present:
                raise ValueError(f"A file of {self.name} has none of the columns {list(columns)}.")
            own_hints = [
                Hint([spelling[c] for c in hint.columns if c in spelling], hint.spellings)
                for hint in hints
            ]
            read = 0
            with reading(self.name):
                for batch in part.batches(present, own_hints):
                    empty = pa.nulls(len(batch))
                    cells = {c: batch.cells.get(spelling.get(c, ""), empty) for c in columns}
                    read = batch.read
                    yield Batch(cells, batch.rows + before, read + before)
            before += read

    def _advice(self, wanted: str) -> str:
        if not any(self.columns):
            return " It is empty."
        if any(map(looks_like_data, self.columns)):
            return " Its first row looks like data, not like a header. Give the columns names."
        if near := did_you_mean(wanted, self.columns):
            return near
        if isinstance(self.parts[0], SheetPart):  # Without a header, a row of data stands in.
            return f" Check the name, and that its {len(self.columns)} columns have a header."
        more = ", ..." if len(self.columns) > 12 else "."
        return f" Its columns are {', '.join(name[:40] for name in self.columns[:12])}{more}"


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a library's failure to read a file into an error that says what to do.

    The library's own error is not chained, and what it quotes is cut: it may be a patient's row.
    """
    try:
        yield
    except _READ_ERRORS as error:
        if isinstance(error, UnicodeError) or re.search("(?i)unicode|encoding", str(error)):
            raise ValueError(
                f"{name} is not UTF-8 text, nor in any encoding that you gave. Pass its own, "
                "such as encoding='cp1252' or encoding='utf-16'."
            ) from None
        cause = re.sub(r"^[\w ]+ Error: |\s*(?<!\w)['\"].*", "", str(error).strip().split("\n")[0])
        raise ValueError(f"Cannot read {name}: {cause.rstrip('.:')}.") from None


def open_table(
    source: Source,
    wanted: Sequence[str] = (),
    encoding: str | None = None,
    *,
    value_labels: bool = True,
) -> Table:
    """Open a table without reading its rows. `wanted` columns tell which row is its header."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.Series | dict):
        source = pd.DataFrame(source)
    if isinstance(source, pd.DataFrame):
        return Table("the table", [frame_part(source)], source.index, source.attrs)
    if any(hasattr(source, method) for method in ("__arrow_c_stream__", "scanner", "collect")):
        return Table("the table", [ArrowPart(source)])
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"No encoding {encoding!r}. Try 'cp1252' or 'utf-16'.") from None
    name, files = find_files(source)
    parts = []
    for path, root in files:
        if not path.stat().st_size:
            raise ValueError(f"{path.name} is empty.")
        with reading(path.name):
            parts.append(_open_file(path, root, wanted, encoding, value_labels))
    return Table(name, parts)


def _open_file(
    path: Path, root: Path | None, wanted: Sequence[str], encoding: str | None, value_labels: bool
) -> Part:
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        return ParquetPart(path, root)
    if suffix in STATISTICAL:
        return StatisticalPart(path, encoding, value_labels=value_labels)
    if re.fullmatch(_ARCHIVES, suffix):
        raise ValueError("it is an archive, and only gzip is read without unpacking")
    if re.fullmatch(_FOR_PANDAS, suffix):
        raise ValueError(f"it is a {suffix} file; read it with pandas and pass the DataFrame")
    with path.open("rb") as file:
        is_workbook = file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
    if is_workbook != (suffix in _WORKBOOKS):
        kind = "a workbook; name it .xlsx" if is_workbook else "text or HTML; if CSV, name it .csv"
        raise ValueError(f"despite its name it is {kind}")
    return excel_part(path, wanted) if is_workbook else DelimitedPart(path, wanted, encoding)
