"""From a cohort to rules and records."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from tests.cohorts.studies import fitted, journeys, teach

ODD = "it's; --\"\\"


def planted(seed):
    """Patients, and those among them with ODD twice and a high mean, or else old and without b."""
    rng = np.random.default_rng(seed)
    rows = []
    for patient in range(400):
        level = rng.choice([3.0, 9.0])
        for time in range(4):
            rows.append((patient, time, "level", round(level + rng.normal(), 1)))
            rows.append((patient, time, rng.choice([ODD, "b", "c"]), np.nan))
    events = pd.DataFrame(rows, columns=["patient", "time", "code", "value"])
    patients = pd.DataFrame(
        {"age": rng.integers(20, 90, 400), "o'ward": rng.choice(["E'", "W"], 400)}
    )
    counts = pd.crosstab(events["patient"], events["code"])
    high = events.groupby("patient")["value"].mean() > 6
    members = ((counts[ODD] >= 2) & high) | ((patients["o'ward"] == "E'") & (counts["b"] == 0))
    patients = patients.rename_axis("patient")
    built = iw.Journeys(events, codes="code", value="value", attributes=patients.reset_index())
    return built, events, patients, members


@pytest.mark.parametrize("seed", range(3))
def test_planted_criteria_are_found_and_mean_the_same_everywhere(seed):
    built, events, patients, members = planted(seed)
    model = iw.CohortModel(2, use_lstm=False).fit(built)
    definition = model.describe(members, attributes=["age", "o'ward"])
    assert definition.scores.loc["held-out", ["precision", "recall"]].min() > 0.85

    included = definition.apply(built)
    assert definition.scores.at["all", "precision"] == members[included].mean()
    assert definition.scores.at["all", "recall"] == members[included].sum() / members.sum()
    by_pandas = eval(definition.to_pandas(), {"events": events, "patients": patients})
    assert by_pandas.index[by_pandas].tolist() == included.tolist()

    lite, duck = sqlite3.connect(":memory:"), duckdb.connect()
    tables = {
        "my events": events.rename(columns={"code": "dx"}),
        "patients": patients.reset_index(),
    }
    for name, table in tables.items():
        table.to_sql(name, lite, index=False)
        duck.register(name, table.astype({c: object for c in ("dx", "o'ward") if c in table}))
    for database in (lite, duck):
        found = database.execute(definition.to_sql(events="my events", code="dx")).fetchall()
        assert sorted(patient for (patient,) in found) == included.tolist()
        database.close()


def test_rules_carry_over_to_other_patients():
    definition = teach(fitted(), "disease").refine().describe("COPD")
    others = iw.datasets.make_journeys(600, random_state=1).to_journeys()
    disease = others.attributes["disease"]
    assert (disease[definition.apply(others)] == "COPD").mean() > 2 * (disease == "COPD").mean()
    assert "precision" in repr(definition)


def test_a_random_selection_gets_no_flattering_score():
    chosen = journeys().attributes.sample(150, random_state=0).index
    scores = fitted().describe(chosen).scores.fillna(0)
    assert scores.at["held-out", "precision"] < 0.4


def test_everyone_has_no_definition():
    definition = fitted().describe(journeys().ids)
    assert definition.rules.empty
    with pytest.raises(ValueError, match="No short rule"):
        definition.to_sql()


def test_records_carry_codes_attributes_and_cohort():
    model = teach(fitted(), "disease").refine()
    records = model.to_records()
    table, events = records.to_frame(), journeys().to_frame()
    assert table.index.equals(journeys().ids)
    assert table["cohort"].tolist() == model.labels_.tolist()
    assert table["sex"].tolist() == journeys().attributes["sex"].tolist()
    assert table["code"].map(set).tolist() == events.groupby("patient")["code"].agg(set).tolist()

    miner = iw.CuckooRuleMiner("cohort=COPD", exclude="disease", generations=10, random_state=0)
    assert miner.fit(records).rules_["description"].head(10).str.contains("code=J4").any()
