"""How fast, and in how much memory, tables become `Records` and `Journeys`.

    python -m benchmarks.reading DATA_FOLDER [nhds] [events] [nis] [--scratch FOLDER]

`nhds` needs mlxtend. `events` and `nis` generate their input, about 2 GB in all, in a scratch
folder. Every measurement runs in a process of its own, whose peak memory is reported.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import idml_widget as iw

CATEGORIES = ["ATYPE", "DIED", "FEMALE"]
BINS = {"AGE": list(range(10, 100, 10)), "LOS": [2, 4, 8]}


def measure(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result of some work in a fresh process, and that process's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result = work(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def timed(work: Callable[..., Any], *arguments: Any, repeats: int = 1) -> tuple[float, Any]:
    """The best of several times, and the result."""
    times = []
    for _ in range(repeats):
        result = None
        start = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times), result


def own_records(path: Path) -> tuple[int, int]:
    records = iw.Records(path, {"DX": r"DX\d+", "PR": r"PR\d+"}, CATEGORIES, BINS, verbose=False)
    return len(records.items), len(records.record_items)


def mlxtend_records(path: Path) -> tuple[int, int]:
    from mlxtend.preprocessing import TransactionEncoder

    table = pd.read_csv(path, dtype=str)
    for name, edges in BINS.items():
        bands = pd.cut(table[name].astype(int), [0, *edges, 10**6], right=False)
        table[name] = bands.cat.rename_categories(str).astype(str)
    table[CATEGORIES] = table[CATEGORIES].where(table[CATEGORIES] != "-9")
    columns = [*table.filter(regex=r"^(DX|PR)\d+$"), *CATEGORIES, *BINS]
    named = pd.DataFrame({c: c.rstrip("0123456789") + "=" + table[c] for c in columns})
    baskets = [[i for i in row if i] for row in named.to_numpy(object, na_value="").tolist()]
    matrix = TransactionEncoder().fit(baskets).transform(baskets, sparse=True)
    return matrix.shape[1], matrix.nnz


def best_of_five(work: Callable[..., Any], path: Path) -> tuple[float, Any]:
    return timed(work, path, repeats=5)


def nhds(data: Path, scratch: Path) -> Iterator[str]:
    table = iw.datasets.fetch_nhds2010(data).fillna(dict.fromkeys(CATEGORIES, -9))
    for path in (scratch / "nhds.csv", scratch / "nhds.csv.gz"):
        table.to_csv(path, index=False)
        (own, own_size), _ = measure(best_of_five, own_records, path)
        (peer, peer_size), _ = measure(best_of_five, mlxtend_records, path)
        assert own_size == peer_size, "both must find the same items"
        yield f"{path.name}: Records {own:.2f} s, mlxtend {peer:.2f} s: {peer / own:.1f}x"


def write_events(path: Path, n_events: int) -> None:
    """Shuffled events of synthetic patients, each with a time of day and a value."""
    events = iw.datasets.make_journeys(n_events // 37, random_state=0).events.head(n_events)
    assert len(events) == n_events
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.register("events", pa.Table.from_pandas(events))
    duckdb.sql(
        f"""COPY (SELECT patient, time::TIMESTAMP + to_seconds(hash(patient, time) % 86400) AS time,
                         code, hash(patient, time, code) % 10000 / 10 AS value
                  FROM events ORDER BY hash(code, time, patient)) TO '{path}'"""
    )


def read_events(path: Path) -> float:
    options = {"codes": "code", "value": "value", "window": "7D", "systems": "icd10cm"}
    journeys = iw.Journeys
    return timed(lambda: len(journeys(path, verbose=False, **options)), repeats=3)[0]


def events(_: Path, scratch: Path) -> Iterator[str]:
    for suffix in ("parquet", "csv"):
        figures = []
        for n_events in (1_000_000, 10_000_000):
            if not (path := scratch / f"events_{n_events}.{suffix}").exists():
                measure(write_events, path, n_events)
            figures.append(measure(read_events, path))
            yield "{:,} events, {}: {:.2f} s, {:.2f} GB".format(n_events, suffix, *figures[-1])
        more_time, more_memory = (large / small for small, large in zip(*figures, strict=True))
        yield f"  ten times the input: {more_time:.1f}x the time, {more_memory:.1f}x the memory"


def write_discharges(path: Path, millions: int = 64) -> None:
    tables = (
        pa.Table.from_pandas(iw.datasets.make_discharges(1_000_000, random_state=seed))
        for seed in range(millions)
    )
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first, row_group_size=125_000)
        for table in tables:
            writer.write_table(table.cast(first.schema), row_group_size=125_000)


def bare_filter(path: Path, test: str) -> tuple[float, int]:
    either = " OR ".join(f"DX{at} {test}" for at in range(1, 16))
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    return timed(lambda: len(connection.sql(f"FROM '{path}' WHERE {either}").to_arrow_table()))


def read_and_mine(path: Path, where: str | None) -> tuple[float, float, int]:
    # Loading the libraries and the compiled code is no part of the job.
    sample = iw.read_nis(iw.datasets.make_discharges(5_000, random_state=0))
    iw.CuckooRuleMiner(consequent="DIED=1", random_state=0).fit(sample)
    reading, records = timed(lambda: iw.read_nis(path, where=where))
    mining, _ = timed(iw.CuckooRuleMiner(consequent="DIED=1", random_state=0).fit, records)
    return reading, mining, len(records)


def nis(_: Path, scratch: Path) -> Iterator[str]:
    if not (path := scratch / "nis.parquet").exists():
        measure(write_discharges, path)
    for where, test in (("DX=250.30", "= '25030'"), ("DX=250.*", "LIKE '250%'"), (None, None)):
        (reading, mining, n_records), memory = measure(read_and_mine, path, where)
        line = f"{where or 'all'}: {n_records:,} records, read in {reading:.1f} s, "
        line += f"mined in {mining:.1f} s, {memory:.2f} GB"
        if test:
            (bare, n_bare), _ = measure(bare_filter, path, test)
            assert n_bare == n_records, "both must keep the same records"
            line += f"; bare filter {bare:.1f} s: {(reading + mining) / bare:.2f}x its time"
        yield line


def main() -> None:
    parts = {"nhds": nhds, "events": events, "nis": nis}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--scratch", type=Path, help="keep the generated files here, to reuse them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = arguments.scratch or Path(temporary)
        scratch.mkdir(parents=True, exist_ok=True)
        for name in arguments.parts or parts:
            for line in parts[name](arguments.data, scratch):
                print(line, flush=True)


if __name__ == "__main__":
    main()
