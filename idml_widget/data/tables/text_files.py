"""Delimited and fixed-width files. Every cell is read as text, so no zero is ever lost."""

import csv
import gzip
import io
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa

from idml_widget.data.tables.names import HEADER_SEARCH_ROWS, likeliest_header
from idml_widget.data.tables.parts import Batch, Hint, Part, ahead, connect, path_literal, stream
from idml_widget.data.tables.sheets import SheetPart

_DELIMITERS = ",;\t|"
_HEAD_CHARACTERS = 1 << 17
_CHUNK_ROWS = 1 << 16


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


class DelimitedPart(SheetPart):
    """A CSV file or the like. Its header is the row, and its delimiter the one, that best show
    the `wanted` columns."""

    def __init__(self, path: Path, wanted: Sequence[str], encoding: str | None) -> None:
        self._path, self._encoding = path, encoding or "utf-8"
        with self._open() as file:
            head = file.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
        if head[:100].count("\0") > 1:  # UTF-16 without its mark
            raise UnicodeError
        if re.match(r'(?i)\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html|table)', head):
            kind = "XML or HTML" if head.lstrip()[0] == "<" else "JSON or NDJSON"
            raise ValueError(f"it is {kind}; read it with pandas and pass the DataFrame")
        # Halved, since the lines further down may be longer than the first.
        self.least_rows = path.stat().st_size * head.count("\n") // (2 * len(head.encode()) + 1)
        rows, at, self.delimiter, self._header_lines = likeliest_header(_rows_of(head), wanted)
        super().__init__(rows[at], rows[at + 1 :], self._chunks)

    def _open(self) -> TextIO:
        opener = gzip.open if _is_gzip(self._path) else open
        return opener(self._path, "rt", encoding=self._encoding)

    def _chunks(self, places: list[int]) -> Iterator[pd.DataFrame]:
        """pandas passes over surplus cells, so one column more is read, and must be empty."""
        surplus, n_rows = len(self.columns), 0
        with self._open() as file:
            deque(islice(file, self._header_lines), 0)
            body = _Body(self.delimiter.join(map(str, range(surplus + 1))) + "\n", file)
            chunks = pd.read_csv(
                body,
                sep=self.delimiter,
                usecols=[*places, surplus],
                index_col=False,
                dtype=pd.ArrowDtype(pa.string()),
                low_memory=False,
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
                chunksize=_CHUNK_ROWS,
            )
            try:
                with closing(ahead(chunks)) as coming:
                    for chunk in coming:
                        if len(extra := chunk[str(surplus)].dropna()):
                            line = self._header_lines + extra.index[0] + 1
                            raise ValueError(f"line {line} has more cells than the header")
                        n_rows += len(chunk)
                        yield chunk[list(map(str, places))]
            except pd.errors.ParserError:
                self._check_quotes()
                raise
        if body.n_lines > n_rows:
            self._check_quotes()

    def _check_quotes(self) -> None:
        """Some cell spans lines. That is fine, unless a stray quote has swallowed rows."""
        with self._open() as file:
            lines = (re.sub('" +', '"', line) for line in islice(file, self._header_lines, None))
            rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            done = 0
            try:
                for _ in rows:
                    done = rows.line_num
            except csv.Error:
                line = self._header_lines + done + 1
                raise ValueError(f"line {line} has a quote that is not closed") from None


def _rows_of(head: str) -> Iterator[tuple[list[list[str]], int, str, int]]:
    """Each possible header: the first rows, its place there, its delimiter and its last line."""
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(head or "\n"), delimiter=delimiter, skipinitialspace=True)
        read = [(row, reader.line_num) for row in islice(reader, HEADER_SEARCH_ROWS)]
        rows = [[cell.strip() for cell in row] for row, _ in read]
        yield from ((rows, at, delimiter, line) for at, (_, line) in enumerate(read))


class _Body(io.TextIOBase):
    """The rest of a file under a header of our own. It counts the lines that have been read."""

    def __init__(self, header: str, file: TextIO) -> None:
        self._header, self._file = header, file
        self._n_ends, self._is_open = 0, False

    def read(self, size: int | None = -1) -> str:
        header, self._header, text = self._header, "", self._file.read(size or -1)
        if "\0" in text:  # pandas would end the cell there.
            raise ValueError("it holds a NUL character")
        self._n_ends += text.count("\n")
        self._is_open = not text.endswith("\n") if text else self._is_open
        return header + text

    @property
    def n_lines(self) -> int:
        return self._n_ends + self._is_open


class FixedWidthPart(Part):
    """A file of lines cut at fixed places. `spans` gives each column's first and last, from 1."""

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
        compression = "'gzip'" if _is_gzip(self._path) else "'none'"
        rows = f"""
            (SELECT encode(line) AS bytes FROM
            read_csv({path_literal(self._path)}, auto_detect = false, header = false,
                     delim = '\x1f', quote = '', escape = '', columns = {{'line': 'VARCHAR'}},
                     strict_mode = false, compression = {compression},
                     skip = {self._skip}, hive_partitioning = false)
            WHERE CASE WHEN strlen(line) >= {self._shortest} THEN trim(line) <> ''
                       WHEN coalesce(trim(line, ' \x1a'), '') = '' THEN false
                       ELSE error('a line is shorter than its load program says') END)"""
        with connect() as connection:
            yield from stream(connection, rows, sql_of, hints)
