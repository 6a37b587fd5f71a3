"""A table from anywhere, behind one interface."""

import csv
import re
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import duckdb
import pandas as pd
import pyarrow as pa

from idml_widget.data.tables.frames import (
    FramePart,
    SheetPart,
    excel_part,
    frame_part,
    sas_part,
    stata_part,
)
from idml_widget.data.tables.names import Columns, as_list, columns_like, fold
from idml_widget.data.tables.notes import without_notes
from idml_widget.data.tables.parts import ArrowPart, Batch, Hint, ParquetPart, Part
from idml_widget.data.tables.paths import PARQUET, find_files
from idml_widget.data.tables.text_files import DelimitedPart
from idml_widget.spelling import did_you_mean

Source: TypeAlias = Any
"""A pandas, Polars or Arrow table; or the path of a file, a folder or a glob; or several paths."""

_ARCHIVES = (".zip", ".bz2", ".xz", ".7z", ".tar", ".zst")
_READ_ERRORS = (
    *(duckdb.Error, pa.ArrowException, csv.Error, zlib.error, struct.error),
    *(BadZipFile, EOFError, OSError, ValueError),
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
        self._n_notes: dict[int, int] = {}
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
        count = sum(self._n_notes.values())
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
                hint = did_you_mean(name, self.columns) or f" {self._listing()}"
                raise ValueError(f"No column {name!r} in {self.name}.{hint}")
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
                stem = re.sub(r"(?<=.)[ _.]*\d+$", "", column)
                # A field is named as the call spells it, whatever case this file's header has.
                stem = name[: len(stem)] if fold(name).startswith(fold(stem)) else stem
                fields.setdefault(stem, []).append(column)
        return fields

    def mixes_in_numbers(self, column: str) -> bool:
        """Whether some of the cells read so far were numbers before they were turned into text."""
        return any(isinstance(part, FramePart) and column in part.numeric for part in self.parts)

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
                for batch in self._rows_of(part, present, own_hints):
                    empty = pa.nulls(len(batch))
                    cells = {c: batch.cells.get(spelling.get(c, ""), empty) for c in columns}
                    read = batch.read
                    yield Batch(cells, batch.rows + before, read + before)
            before += read

    def _rows_of(self, part: Part, columns: list[str], hints: list[Hint]) -> Iterator[Batch]:
        if not isinstance(part, DelimitedPart | SheetPart):
            yield from part.batches(columns, hints)
            return
        for batch, dropped in without_notes(part, columns, hints):
            self._n_notes[id(part)] = dropped
            yield batch

    def _listing(self) -> str:
        if not self.columns:
            return "It is empty."
        more = ", ..." if len(self.columns) > 12 else "."
        return f"Its columns are {', '.join(name[:40] for name in self.columns[:12])}{more}"


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a library's failure to read a file into an error that says what to do."""
    try:
        yield
    except _READ_ERRORS as error:
        if isinstance(error, UnicodeError) or "unicode" in str(error).lower():
            raise ValueError(
                f"{name} is not UTF-8 text. Save it as 'CSV UTF-8', or read it with "
                "pandas.read_csv(path, dtype=str, encoding=...) and pass the DataFrame."
            ) from error
        cause = re.sub(r"^[\w ]+ Error: ", "", str(error).strip().split("\n")[0]).rstrip(".")
        raise ValueError(f"Cannot read {name}: {cause}. Mend it or export it again.") from error


def open_table(source: Source, wanted: Sequence[str] = (), *, value_labels: bool = True) -> Table:
    """Open a table without reading its rows. `wanted` columns tell which row is its header."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.Series | dict):
        source = pd.DataFrame(source)
    if isinstance(source, pd.DataFrame):
        return Table("the table", [frame_part(source)], source.index, source.attrs)
    if any(hasattr(source, method) for method in ("__arrow_c_stream__", "scanner", "collect")):
        return Table("the table", [ArrowPart(source)])
    name, files = find_files(source)
    parts = []
    for path, root in files:
        if not path.stat().st_size:
            raise ValueError(f"{path.name} is empty.")
        with reading(path.name):
            parts.append(_open_file(path, root, wanted, value_labels))
    return Table(name, parts)


def _open_file(path: Path, root: Path | None, wanted: Sequence[str], value_labels: bool) -> Part:
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        return ParquetPart(path, root)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return excel_part(path, wanted)
    if suffix == ".dta":
        return stata_part(path, value_labels=value_labels)
    if suffix in (".sas7bdat", ".xpt"):
        return sas_part(path)
    if suffix in _ARCHIVES:
        raise ValueError("it is an archive, and only gzip is read without unpacking")
    return DelimitedPart(path, wanted)
