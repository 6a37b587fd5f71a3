"""Delimited and fixed-width files. Every cell is read as text, so no zero is ever lost."""

import csv
import gzip
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from idml_widget.data.tables.names import HEADER_SEARCH_ROWS, header_score
from idml_widget.data.tables.parts import Batch, Hint, connect, literal, path_literal, stream

_DELIMITERS = ",;\t|"
_HEAD_CHARACTERS = 1 << 20


def _head(path: Path) -> list[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        text = file.read(_HEAD_CHARACTERS)
    return [line[0] for line in islice(re.finditer(r"[^\r\n]*(\r\n|\r|\n|$)", text), 1000)]


def _compression(path: Path) -> str:
    return "'gzip'" if path.suffix.lower() == ".gz" else "'none'"


class DelimitedPart:
    """A CSV file or the like. Its header is the row, and its delimiter the one, that best show
    the `wanted` columns."""

    n_rows: int | None = None

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        self._path = path
        lines = _head(path)
        self._quoted = any('"' in line for line in lines)
        best = (-1, -1)
        for delimiter in _DELIMITERS:
            rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for at, row in enumerate(islice(rows, HEADER_SEARCH_ROWS)):
                cells = [cell.strip() for cell in row]
                if (score := header_score(cells, wanted)) > best:
                    best, self.columns, self.delimiter, self._skip = score, cells, delimiter, at + 1
                if score == (len(wanted), 2) and wanted:
                    return

    def batches(self, columns: Sequence[str], hints: Sequence[Hint]) -> Iterator[Batch]:
        sql_of = {column: f"f{self.columns.index(column)}" for column in columns}
        # One field more than the header has: it is empty unless a row has slipped out of line.
        width = len(self.columns)
        fields = ", ".join(f"'f{at}': 'VARCHAR'" for at in range(width + 1))
        # A row with a key and nothing else is still a row, so the first fields count too.
        telling = dict.fromkeys([*(f"f{at}" for at in range(min(3, width))), *sql_of.values()])
        filled = ", ".join(f"nullif(trim({field}, ' \t\xa0\x1a'), '')" for field in telling)
        is_header = " AND ".join(f"{sql} = {literal(name)}" for name, sql in sql_of.items())
        slipped = literal("a row has more cells than the header, and starts with ")
        rows = f"""
            read_csv({path_literal(self._path)}, auto_detect = false, header = false,
                     skip = {self._skip}, delim = {literal(self.delimiter)}, quote = '"',
                     escape = '"', columns = {{{fields}}}, null_padding = true,
                     strict_mode = false, parallel = {not self._quoted},
                     compression = {_compression(self._path)}, hive_partitioning = false)
            WHERE CASE WHEN trim(f{width}) <> '' THEN error({slipped} || coalesce(f0, ''))
                       ELSE coalesce({filled}) IS NOT NULL AND ({is_header}) IS NOT TRUE END"""
        with connect() as connection:
            yield from stream(connection, rows, sql_of, hints)


class FixedWidthPart:
    """A file of lines cut at fixed places. `spans` gives each column's first and last, from 1."""

    n_rows: int | None = None

    def __init__(
        self, path: Path, spans: Mapping[str, tuple[int, int]], *, skip: int, shortest: int
    ) -> None:
        self._path, self._spans, self._skip, self._shortest = path, spans, skip, shortest
        self.columns = list(spans)

    def batches(self, columns: Sequence[str], hints: Sequence[Hint]) -> Iterator[Batch]:
        sql_of = {
            column: "nullif(trim(line[{}:{}]), '')".format(*self._spans[column])
            for column in columns
        }
        rows = f"""
            read_csv({path_literal(self._path)}, auto_detect = false, header = false,
                     delim = '\x1f', quote = '', escape = '', columns = {{'line': 'VARCHAR'}},
                     strict_mode = false, compression = {_compression(self._path)},
                     skip = {self._skip}, hive_partitioning = false)
            WHERE CASE WHEN strlen(line) >= {self._shortest} THEN line[1] <> ' ' OR trim(line) <> ''
                       WHEN coalesce(trim(line, ' \x1a'), '') = '' THEN false
                       ELSE error('a line is shorter than its load program says') END"""
        with connect() as connection:
            yield from stream(connection, rows, sql_of, hints)
