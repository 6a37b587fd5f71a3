"""Run definitions on PostgreSQL and on local Spark, and compare whom they select with `apply`.

    pip install 'psycopg[binary]' pyspark
    python -m scripts.check_warehouses postgres DATA_FOLDER postgresql://localhost/scratch
    python -m scripts.check_warehouses spark DATA_FOLDER

It uses the tests' layouts, and studies of half of the public data run on all of it. In PostgreSQL
it makes only temporary tables.
"""

import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

import idml_widget as iw
from idml_widget.cohorts.criteria.covering import define
from idml_widget.cohorts.criteria.definition import Definition
from idml_widget.cohorts.explain.features import Features
from tests.cohorts.criteria.studies import cases

Tables = dict[str, pd.DataFrame]
Run = Callable[[str], list]


def studies(data_home: str) -> Iterator[tuple[str, Tables, iw.Journeys, list[Definition]]]:
    for name, case in cases().items():
        tables = {"events": case.events, "patients": case.patients}
        yield name, tables, case.read(), case.definitions()
    for fetch, label, design in (
        (
            iw.datasets.fetch_eicu_demo,
            "organ_system",
            lambda j: j.around(0, 0, "24h").without("drug"),
        ),
        (iw.datasets.fetch_physionet2012, "icu_type", lambda j: j.around("MAP<65", "2h", "12h")),
        (iw.datasets.fetch_diabetes130, "age_band", lambda j: j.around("250", 0).only("diagnosis")),
    ):
        data = fetch(data_home)
        whole = data.to_journeys()
        sample = design(whole.take(whole.ids[::2]))
        labels, features = sample.attributes[label].reset_index(drop=True), Features(sample)
        members = (labels.index[labels == own].to_numpy() for own in labels.dropna().unique())
        found = [define(features, rows, ["sex"], 3, 3, 0) for rows in members]
        tables = {"events": data.events, "patients": data.patients[["patient", "sex"]]}
        yield fetch.__name__, tables, whole, [own for own in found if own.conditions]


@contextmanager
def postgres(tables: Tables, address: str) -> Iterator[Run]:
    import psycopg

    kinds = {"i": "BIGINT", "f": "DOUBLE PRECISION", "M": "TIMESTAMP"}
    with psycopg.connect(address) as database:
        for name, table in tables.items():
            columns = ", ".join(f'"{c}" {kinds.get(table[c].dtype.kind, "TEXT")}' for c in table)
            database.execute(f"CREATE TEMPORARY TABLE {name} ({columns})")
            with database.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv)") as copy:
                copy.write(table.to_csv(index=False, header=False))
            database.execute(f"ANALYZE {name}")
        yield lambda query: database.execute(query).fetchall()


@contextmanager
def spark(tables: Tables) -> Iterator[Run]:
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_parquet(path := Path(folder, name), index=False, coerce_timestamps="us")
            session.read.parquet(str(path)).createOrReplaceTempView(name)
        yield lambda query: session.sql(query).collect()


def main(dialect: str, data_home: str, *address: str) -> None:
    warnings.simplefilter("ignore")
    wrong = 0
    for name, tables, whole, definitions in studies(data_home):
        with {"postgres": postgres, "spark": spark}[dialect](tables, *address) as run:
            found = [
                sorted(row[0] for row in run(own.to_sql(dialect=dialect))) for own in definitions
            ]
        same = sum(
            ids == own.apply(whole).tolist() for ids, own in zip(found, definitions, strict=True)
        )
        print(
            f"{name}: {same} of {len(found)} the same, selecting {[*map(len, found)]}", flush=True
        )
        wrong += len(found) - same
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main(*sys.argv[1:])
