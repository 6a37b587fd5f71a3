"""What every kind of file or in-memory table offers, and the kinds that DuckDB reads as typed."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

BATCH_ROWS = 1 << 17
HEAD_ROWS = 1 << 12
# One Parquet query covers about this many rows: few enough to hold, and to report between.
_QUERY_ROWS = 950_000


@dataclass(frozen=True)
class Batch:
    """Some rows of a table. `rows` are their positions in it; `read` counts all rows passed."""

    cells: Mapping[str, pa.Array]
    rows: NDArray[np.int64]
    read: int

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Hint:
    """A row is of use only if one of `columns` holds all the pieces of one of `spellings`, in
    order. Rows that fail may be skipped while reading; the exact test comes later."""

    columns: Sequence[str]
    spellings: Sequence[Sequence[str]]


class Part:
    """One file, or one in-memory table."""

    columns: list[str]
    n_rows: int | None = None

    def batches(self, columns: Sequence[str], hints: Sequence[Hint]) -> Iterator[Batch]:
        raise NotImplementedError

    def head(self, columns: Sequence[str]) -> Mapping[str, pa.Array]:
        """The first rows of some columns."""
        batch = next(self.batches(columns, ()), None)
        cells = batch.cells if batch else dict.fromkeys(columns, pa.nulls(0))
        return {name: cells[name][:HEAD_ROWS] for name in columns}


def connect() -> duckdb.DuckDBPyConnection:
    """A private database that neither downloads extensions nor spills patient data to disk."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
        }
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


def by_position(names: Sequence[str]) -> tuple[str, dict[str, str]]:
    """An alias that renames a table's columns to f0, f1 and on, and the new name of each.

    SQL would take two names that differ only in case for one.
    """
    alias = f"AS source({', '.join(f'f{at}' for at in range(len(names)))})"
    return alias, {name.strip(): f"f{at}" for at, name in enumerate(names)}


def literal(text: str) -> str:
    """Text as SQL."""
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def path_literal(path: Path) -> str:
    """A path as SQL. DuckDB would take brackets and stars in a file's name for a glob."""
    return literal("".join(f"[{c}]" if c in "[*?" else c for c in str(path.absolute())))


def condition(hints: Sequence[Hint], sql_of: Mapping[str, str]) -> str:
    """The hints as one SQL test, given the SQL for each column that this part has."""
    tests = []
    for hint in hints:
        either = [
            f"CAST({sql_of[column]} AS VARCHAR) LIKE {literal('%' + '%'.join(pieces) + '%')}"
            for column in hint.columns
            if column in sql_of
            for pieces in hint.spellings
        ]
        tests.append(f"({' OR '.join(either) or 'false'})")
    return " AND ".join(tests) or "true"


def arrow_reader(connection: duckdb.DuckDBPyConnection, query: str) -> pa.RecordBatchReader:
    """The result of a query, a batch at a time."""
    result: Any = connection.sql(query)
    # DuckDB renamed this method in version 1.5.
    read = getattr(result, "to_arrow_reader", None) or result.fetch_arrow_reader
    return read(BATCH_ROWS)


def ahead[T](things: Iterable[T]) -> Generator[T]:
    """The same things, each fetched on a thread while the one before is used."""
    rest = iter(things)
    with ThreadPoolExecutor(1) as fetcher:
        coming = fetcher.submit(next, rest, None)
        while (thing := coming.result()) is not None:
            coming = fetcher.submit(next, rest, None)
            yield thing


def stream(
    connection: duckdb.DuckDBPyConnection,
    rows_sql: str,
    sql_of: Mapping[str, str],
    hints: Sequence[Hint],
) -> Iterator[Batch]:
    """Batches from `FROM rows_sql`, for sources in which DuckDB cannot number rows in parallel.

    The filter comes back as a column, so that rows are counted here before they are dropped.
    """
    selected = [*sql_of.values(), f"coalesce({condition(hints, sql_of)}, false)"]
    named = ", ".join(f"{sql} AS c{at}" for at, sql in enumerate(selected))
    read = 0
    for batch in arrow_reader(connection, f"SELECT {named} FROM {rows_sql}"):
        rows = np.arange(read, read + batch.num_rows)
        read += batch.num_rows
        if hints:
            keep = batch.columns[-1]
            rows, batch = rows[keep.to_numpy(zero_copy_only=False)], batch.filter(keep)
        yield Batch(dict(zip(sql_of, batch.columns, strict=False)), rows, read)


class ArrowPart(Part):
    """An Arrow table or dataset, or a Polars frame."""

    def __init__(self, table: Any) -> None:
        if hasattr(table, "collect"):
            table = table.collect()
        # A stream can be read only once, and a table may be needed twice.
        self._table = table if hasattr(table, "scanner") else pa.table(table)
        self._alias, self._sql_of = by_position(self._table.schema.names)
        self.columns = [name.strip() for name in self._table.schema.names]
        self.n_rows = getattr(self._table, "num_rows", None)

    def batches(self, columns: Sequence[str], hints: Sequence[Hint]) -> Iterator[Batch]:
        with connect() as connection:
            connection.register("given", self._table)
            sql_of = {column: self._sql_of[column] for column in columns}
            yield from stream(connection, f"given {self._alias}", sql_of, hints)


class ParquetPart(Part):
    """One Parquet file. Folders named `key=value` below `root` give it further columns."""

    def __init__(self, path: Path, root: Path | None = None) -> None:
        self._path = path
        with pq.ParquetFile(path) as file:
            names, metadata = file.schema_arrow.names, file.metadata
        sizes = [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]
        self._edges = _stretch_edges(sizes)
        self._alias, self._sql_of = by_position(names)
        for folder in path.relative_to(root).parent.parts if root else ():
            key, is_partition, value = folder.partition("=")
            if is_partition:
                missing = value == "__HIVE_DEFAULT_PARTITION__"
                self._sql_of.setdefault(key, literal("" if missing else value))
        self.columns = list(self._sql_of)
        self.n_rows = metadata.num_rows

    def head(self, columns: Sequence[str]) -> Mapping[str, pa.Array]:
        with pq.ParquetFile(self._path) as file:
            names = {
                name.strip(): name for name in file.schema_arrow.names if name.strip() in columns
            }
            batch = next(file.iter_batches(HEAD_ROWS, columns=list(names.values())), None)
        return {c: batch[names[c]] if batch and c in names else pa.nulls(0) for c in columns}

    def batches(self, columns: Sequence[str], hints: Sequence[Hint]) -> Iterator[Batch]:
        sql_of = {column: self._sql_of[column] for column in columns}
        selected = "".join(f"{sql} AS c{at}, " for at, sql in enumerate(sql_of.values()))

        def fetch(start: int, end: int) -> pa.Table:
            query = f"""
                SELECT {selected} file_row_number
                FROM read_parquet({path_literal(self._path)}, file_row_number = true,
                                  hive_partitioning = false) {self._alias}
                WHERE file_row_number >= {start} AND file_row_number < {end}
                  AND {condition(hints, sql_of)}"""
            kept = connection.sql(query).to_arrow_table()
            return kept.combine_chunks() if hints else kept

        # A stretch is fetched whole, which DuckDB does on all cores, while the one before is used.
        with (
            connect() as connection,
            closing(ahead(starmap(fetch, pairwise(self._edges)))) as tables,
        ):
            connection.execute("SET parquet_metadata_cache = true")
            for end, kept in zip(self._edges[1:], tables, strict=True):
                for batch in kept.to_batches(BATCH_ROWS):
                    if len(rows := batch.columns[-1].to_numpy().copy()):
                        cells = dict(zip(sql_of, batch.columns, strict=False))
                        yield Batch(cells, rows, int(rows[-1]) + 1)
                yield Batch({}, np.empty(0, np.int64), end)


def _stretch_edges(group_sizes: Sequence[int]) -> list[int]:
    """Where to cut a Parquet file: between row groups, and inside any that is very large."""
    edges, n_rows = [0], sum(group_sizes)
    for end in accumulate(group_sizes):
        while end - edges[-1] > 4 * _QUERY_ROWS:
            edges.append(edges[-1] + 2 * _QUERY_ROWS)
        if end - edges[-1] >= _QUERY_ROWS or end == n_rows:
            edges.append(end)
    return edges
