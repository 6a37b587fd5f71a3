"""The SQL and the pandas expression select whom `apply` does, on the analyst's own table."""

import sqlite3
from contextlib import closing
from functools import cache

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot

from idml_widget.data.codes.systems import CodeSystem
from tests.cohorts.criteria.studies import ICD9, ICD10, Case, cases

pytestmark = pytest.mark.filterwarnings("ignore::idml_widget.data.summary.LeftOutWarning")
CASES = cases()


@pytest.fixture(autouse=True)
def few_known_codes(monkeypatch):
    """Spelling out all 90,000 codes takes seconds, so only the families in use are known."""
    known, families = CodeSystem.known, {code[:3] for code in (*ICD9, *ICD10, "I10", "3893")}
    monkeypatch.setattr(CodeSystem, "known", lambda s: {c for c in known(s) if c[:3] in families})


@cache
def expected(name):
    whole = CASES[name].read()
    return [(own, own.apply(whole).tolist()) for own in CASES[name].definitions()]


def ids(database, query):
    return sorted(patient for (patient,) in database.execute(query).fetchall())


@pytest.mark.parametrize("name", CASES)
def test_a_study_of_a_sample_selects_the_same_patients_everywhere(name):
    case = CASES[name]
    tables = {"events": case.events, "patients": case.patients}
    assert sum(0 < len(included) < 110 for _, included in expected(name)) >= 7
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        for table_name, table in tables.items():
            table.to_sql(table_name, lite, index=False)
            duck.register(table_name, pa.Table.from_pandas(table))
        for definition, included in expected(name):
            selected = eval(definition.to_pandas(), dict(tables))
            assert selected.index[selected].tolist() == included, definition.conditions
            assert ids(lite, definition.to_sql(dialect="sqlite")) == included, definition.conditions
            assert ids(duck, definition.to_sql()) == included, definition.conditions


@pytest.mark.parametrize("name", ["words and a window", "text for numbers"])
def test_each_dialect_parses_as_itself(name):
    for dialect in ("PostgreSQL", "SQL Server", "bigquery", "snowflake", "spark"):
        read = {"PostgreSQL": "postgres", "SQL Server": "tsql"}.get(dialect, dialect)
        query = sqlglot.parse_one(expected(name)[-1][0].to_sql(dialect=dialect, events="a.b"), read)
        assert {"b"} < {table.name.lower() for table in query.find_all(sqlglot.exp.Table)}


def test_apply_takes_the_steps_that_the_journeys_have_not_taken():
    case = CASES["words and a window"]
    for definition, included in expected("words and a window")[:3]:
        assert definition.apply(case.design(case.read())).tolist() == included
    with pytest.raises(ValueError, match="roll_up="):
        expected("overlapping groups")[0][0].apply(case.read())


def test_other_names_and_index_times_of_ones_own():
    case = CASES["undotted codes"]
    times = case.patients.set_index("Member ID")["admitted"]
    own = Case(case.events, case.patients, case.options, lambda j: j.around(times, 0, "20D"))
    definition = own.definitions()[-1]
    with pytest.raises(ValueError, match="index="):
        definition.to_sql()
    with pytest.raises(ValueError, match="Did you mean 'spark'"):
        definition.to_sql(dialect="sparc")
    renamed = {"Member ID": "id", "when": "day", "dx": "icd", "age": "years"}
    names = {"events": "claims", "patients": "members", "index": "admitted"}
    names |= {"patient": "id", "time": "day", "code": "icd", "columns": {"age": "years"}}
    tables = {
        "claims": case.events.rename(columns=renamed),
        "members": case.patients.rename(columns=renamed),
    }
    included = definition.apply(case.read()).tolist()
    selected = eval(definition.to_pandas(**names), dict(tables))
    assert selected.index[selected].tolist() == included != []
    with closing(sqlite3.connect(":memory:")) as lite:
        for name, table in tables.items():
            table.to_sql(name, lite, index=False)
        assert ids(lite, definition.to_sql(dialect="sqlite", **names)) == included
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            ids(lite, definition.to_sql(dialect="sqlite", **{**names, "code": "misspelt"}))


def test_dates_in_another_form_and_cells_of_several_codes():
    case = CASES["words and a window"]
    events = case.events.assign(when=case.events["when"].dt.strftime("%d.%m.%Y"))
    own = Case(events, case.patients, case.options, case.design)
    definition = own.definitions()[0]
    selected = eval(definition.to_pandas(), {"events": events, "pd": pd})
    assert selected.index[selected].tolist() == expected("words and a window")[0][1]
    with pytest.raises(ValueError, match="time="):
        definition.to_sql(dialect="sqlite")
    lists = Case(case.events.assign(dx=case.events["dx"] + " J449"), case.patients, case.options)
    with pytest.raises(ValueError, match="one code in a cell"):
        lists.definitions()[0].to_sql()
