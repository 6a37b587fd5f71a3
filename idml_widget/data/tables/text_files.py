"""Delimited and fixed-width files. Every cell is read as text, so no zero is ever lost."""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import duckdb
import pyarrow as pa

from idml_widget.data.tables.names import HEADER_SEARCH_ROWS, header_score
from idml_widget.data.tables.parts import (
    BATCH_ROWS,
    Batch,
    Hint,
    connect,
    literal,
    path_literal,
    stream,
)

_DELIMITERS = ",;\t|"
_HEAD_CHARACTERS = 1 << 17


def _open(path: Path) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", newline="")
    return path.open(encoding="utf-8-sig", newline="")


def _compression(path: Path) -> str:
    return "'gzip'" if path.suffix.lower() == ".gz" else "'none'"


class DelimitedPart:
    """A CSV file or the like. Its header is the row, and its delimiter the one, that best show
    the `wanted` columns.

    DuckDB reads a well-formed file on all cores. Its lenient modes can lose rows after a stray
    quote without a word, so a file with titles, short rows or mixed line ends goes to `csv`.
    """

    n_rows: int | None = None

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        self._path = path
        with _open(path) as file:
            head = file.read(_HEAD_CHARACTERS)
        self._spaced_quotes = bool(re.search(rf'[{_DELIMITERS}] +"', head))
        # Halved, since the lines further down may be longer than the first.
        self.least_rows = path.stat().st_size * head.count("\n") // (2 * len(head.encode()) + 1)
        best = (-1, -1)
        for delimiter in _DELIMITERS:
            lines = io.StringIO(head or "\n", newline="")
            rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for row in islice(rows, HEADER_SEARCH_ROWS):
                cells = [cell.strip() for cell in row]
                if (score := header_score(cells, wanted)) > best:
                    best, self.columns, self.delimiter = score, cells, delimiter
                    self._header_lines = rows.line_num
                if score == (len(wanted), 2) and wanted:
                    return

    def batches(self, columns: Sequence[str], hints: Sequence[Hint]) -> Iterator[Batch]:
        places = {column: self.columns.index(column) for column in columns}
        sql_of = {column: f"f{at}" for column, at in places.items()}
        # A row with a key and nothing else is still a row, so the first fields count too.
        telling = sorted({*range(min(3, len(self.columns))), *places.values()})
        filled = ", ".join(f"nullif(trim(f{at}, ' \t\xa0\x1a'), '')" for at in telling)
        is_header = " AND ".join(f"trim({sql}) = {literal(name)}" for name, sql in sql_of.items())
        # Trimming costs three times the reading, so only rows that need it are trimmed.
        name, sql = next(iter(sql_of.items()))
        plainly_data = f"{sql} BETWEEN '!' AND '~' AND NOT contains({sql}, {literal(name)})"
        is_data = f"""WHERE CASE WHEN {plainly_data} THEN true
                      ELSE coalesce({filled}) IS NOT NULL AND ({is_header}) IS NOT TRUE END"""
        delivered = 0
        if self._header_lines == 1 and not self._spaced_quotes:
            # Errors that arise while a result streams arrive from Arrow as OSError.
            with connect() as connection, suppress(duckdb.InvalidInputException, OSError):
                for batch in stream(connection, f"{self._strictly()} {is_data}", sql_of, hints):
                    delivered = batch.read
                    yield batch
                return
        with connect() as connection:
            before = 0
            for cells in self._leniently(telling):
                connection.register("source", cells)
                read = 0
                for batch in stream(connection, f"source {is_data}", sql_of, hints):
                    rows, read = batch.rows + before, batch.read
                    old = int((rows < delivered).sum())
                    new = {name: array[old:] for name, array in batch.cells.items()}
                    yield Batch(new, rows[old:], max(read + before, delivered))
                before += read

    def _strictly(self) -> str:
        fields = ", ".join(f"'f{at}': 'VARCHAR'" for at in range(len(self.columns)))
        return f"""
            read_csv({path_literal(self._path)}, auto_detect = false, header = true,
                     delim = {literal(self.delimiter)}, quote = '"', escape = '"',
                     columns = {{{fields}}}, strict_mode = true, hive_partitioning = false,
                     compression = {_compression(self._path)})"""

    def _leniently(self, places: Sequence[int]) -> Iterator[pa.Table]:
        rows = self._rows(places)
        while some := list(islice(rows, BATCH_ROWS)):
            columns = (pa.array(cells, pa.string()) for cells in zip(*some, strict=True))
            yield pa.table({f"f{at}": cells for at, cells in zip(places, columns, strict=True)})

    def _rows(self, places: Sequence[int]) -> Iterator[list[str | None]]:
        space_after_quote = re.compile(rf'" +(?=[{self.delimiter}\r\n]|$)')
        with _open(self._path) as file:
            lines = (space_after_quote.sub('"', n) for n in islice(file, self._header_lines, None))
            rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            line = self._header_lines + 1
            try:
                for row in rows:
                    if "".join(row[len(self.columns) :]).strip():
                        raise ValueError(f"line {line} has more cells than the header")
                    yield [row[at] or None if at < len(row) else None for at in places]
                    line = self._header_lines + rows.line_num + 1
            except csv.Error as error:
                raise ValueError(f"line {line} has a quote that is not closed") from error


class FixedWidthPart:
    """A file of lines cut at fixed places. `spans` gives each column's first and last, from 1."""

    n_rows: int | None = None

    def __init__(
        self, path: Path, spans: Mapping[str, tuple[int, int]], *, skip: int, shortest: int
    ) -> None:
        self._path, self._spans, self._skip, self._shortest = path, spans, skip, shortest
        self.columns = list(spans)

    def batches(self, columns: Sequence[str], hints: Sequence[Hint]) -> Iterator[Batch]:
        # Bytes are cut at once, where characters are counted from the start of the line.
        sql_of = {
            column: "nullif(trim(decode(bytes[{}:{}])), '')".format(*self._spans[column])
            for column in columns
        }
        rows = f"""
            (SELECT encode(line) AS bytes FROM
            read_csv({path_literal(self._path)}, auto_detect = false, header = false,
                     delim = '\x1f', quote = '', escape = '', columns = {{'line': 'VARCHAR'}},
                     strict_mode = false, compression = {_compression(self._path)},
                     skip = {self._skip}, hive_partitioning = false)
            WHERE CASE WHEN strlen(line) >= {self._shortest} THEN trim(line) <> ''
                       WHEN coalesce(trim(line, ' \x1a'), '') = '' THEN false
                       ELSE error('a line is shorter than its load program says') END)"""
        with connect() as connection:
            yield from stream(connection, rows, sql_of, hints)
