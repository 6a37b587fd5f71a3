import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import idml_widget as iw
from idml_widget.cohorts.criteria.query import matching
from idml_widget.cohorts.explain import differences
from idml_widget.cohorts.explain.features import Features
from tests.cohorts.studies import fitted, journeys


def measured(seed):
    """Events and attributes in which the first 60 of 200 patients differ in every way."""
    rng = np.random.default_rng(seed)
    rows = []
    for patient in range(200):
        marked, visits = patient < 60, rng.integers(3, 9)
        for time in range(visits):
            rows.append((patient, time, "pulse", float(rng.integers(-2, 3) + 2 * marked)))
            rows.append((patient, time, rng.choice(["a1", "a2", "b"][: 3 - marked]), np.nan))
        rows.append((patient, 0 if marked else visits - 1, "R&D", np.nan))
    marked = np.arange(200) < 60
    attributes = pd.DataFrame({
        "patient": range(200),
        "age": np.where(rng.random(200) < 0.1, np.nan, rng.normal(50 + 20 * marked, 9)),
        "ward": np.where(rng.random(200) < 0.2, None, np.where(marked, "East", "West")),
    })  # fmt: skip
    events = pd.DataFrame(rows, columns=["patient", "time", "code", "value"])
    built = iw.Journeys(events, "patient", "time", "code", value="value", attributes=attributes)
    return Features(built), built.to_frame(), attributes


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("against", [None, np.arange(100, 180)])
def test_shares_means_and_effects_equal_those_from_pandas(seed, against):
    features, events, attributes = measured(seed)
    rows, others = np.arange(60), np.arange(60, 200) if against is None else against
    visits = events.groupby("patient")["visit"].transform("max")
    events["position"] = (events["visit"] - 0.5) / visits
    per_patient = events.groupby(["code", "patient"])[["value", "position"]].mean()
    columns = {
        ("code", "b"): pd.Series(np.isin(range(200), per_patient.loc["b"].index)),
        ("measurement", "pulse"): per_patient.loc["pulse", "value"],
        ("timing", "R&D"): per_patient.loc["R&D", "position"],
        ("attribute", "age"): attributes["age"],
        ("attribute", "ward=East"): attributes["ward"].dropna() == "East",
    }
    table = differences.compare(features, rows, against, 50).set_index(["kind", "feature"])
    for key, column in columns.items():
        a, b = (column.reindex(side).dropna().astype(float) for side in (rows, others))
        if column.dtype == bool:
            effect = 2 * (np.arcsin(a.mean() ** 0.5) - np.arcsin(b.mean() ** 0.5))
        else:
            pooled = ((len(a) - 1) * a.var() + (len(b) - 1) * b.var()) / (len(a) + len(b) - 2)
            effect = (a.mean() - b.mean()) / pooled**0.5
        found = table.loc[key, ["inside", "outside", "effect"]].tolist()
        assert found == pytest.approx([a.mean(), b.mean(), np.clip(effect, -10, 10)], rel=1e-4)
    assert ("measured", "pulse") not in table.index  # everyone has it


def test_the_course_equals_that_from_pandas():
    features, events, _ = measured(0)
    events = events[events["patient"] < 60]
    last = events.groupby("patient")["visit"].transform("max")
    events = events.assign(stage=((events["visit"] - 0.5) * 5 // last).astype(int))
    visits = events.drop_duplicates(["patient", "visit"])["stage"].value_counts().sort_index()
    compared = pd.DataFrame(
        {"feature": ["a1", "pulse"], "kind": ["code", "measurement"], "effect": 1}
    )
    table = differences.course(features, np.arange(60), compared, 2)[list(differences.STAGES)]
    a1, pulse = (events[events["code"] == code].groupby("stage") for code in ("a1", "pulse"))
    np.testing.assert_allclose(table.loc["a1"], a1.size() / visits)
    np.testing.assert_allclose(table.loc["pulse"], pulse["value"].mean(), rtol=1e-5)


def test_queries_match_as_pandas_does():
    features, events, attributes = measured(0)

    def has(*codes):
        return np.isin(range(200), events.loc[events["code"].isin(codes), "patient"])

    pulse = events[events["code"] == "pulse"].groupby("patient")["value"].mean()
    expected = {
        "B": has("b"),
        "a*": has("a1", "a2"),
        "R&D": has("R&D"),
        "Age >= 60 & ward=east": (attributes["age"] >= 60) & (attributes["ward"] == "East"),
        "ward != East": attributes["ward"] == "West",
        "pulse>1 & a2": (pulse > 1) & has("a2"),
    }
    for query, patients in expected.items():
        np.testing.assert_array_equal(matching(features, query), patients, query)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("aeg>60", "Did you mean 'age'"),
        ("ward=Eats", "Did you mean 'ward=East'"),
        ("age>old", "holds numbers"),
        ("ward>1", "holds categories"),
        ("(", "No code, title or attribute"),
    ],
)
def test_a_query_that_cannot_be_met_says_why(query, message):
    with pytest.raises(ValueError, match=message):
        matching(measured(0)[0], query)


def test_patients_are_described_in_clinical_words():
    model = fitted()
    failing = journeys().attributes["disease"] == "heart failure"
    assert "heart" in model.suggest_name(failing).lower()
    assert failing[model.matching("failure heart")].mean() > 1.5 * failing.mean()
    assert set(model.explain(n=3)["cohort"]) == set(model.labels_)

    core = model.typical(failing, 20)
    grown = model.similar(core, 20)
    assert failing[core].all()
    assert not grown.isin(core).any()
    assert failing[grown].mean() > 0.7


@pytest.mark.parametrize("size", [5, 15, 60, 250])
def test_a_random_set_of_patients_is_seldom_explained_or_named(size):
    model, rng = fitted(), np.random.default_rng(size)
    sets = [rng.choice(journeys().ids, size, replace=False) for _ in range(30)]
    assert sum(len(model.explain(ids)) > 0 for ids in sets) <= 2
    assert sum(model.suggest_name(ids) is not None for ids in sets) <= 2


def test_reasons_are_queries_that_the_patients_mostly_meet():
    model, disease = fitted(), journeys().attributes["disease"]
    members = disease.index[disease == "COPD"]
    for query in model.reasons(members, 3)["query"]:
        meets = disease.index.isin(model.matching(query))
        assert meets[disease == "COPD"].mean() > meets[disease != "COPD"].mean() + 0.3


def test_the_evidence_speaks_for_a_typical_member_and_against_another_cohorts():
    model = fitted()
    own, other = (model.why(model.typical(n, 1)[0], "Cohort 1") for n in ("Cohort 1", "Cohort 2"))
    assert own["weight"].sum() > 0 > other["weight"].sum()
    has = set(journeys().timeline(model.typical("Cohort 1", 1)[0])["code"])
    assert all(
        (row.feature in has) != row.description.startswith("No ") for row in own.itertuples()
    )


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(*[st.integers(0, 3)] * 2, st.sampled_from("ab"), st.sampled_from([1, 2.5, None])),
        min_size=1,
    )
)
def test_summaries_of_readings_equal_those_of_pandas(rows):
    table = pd.DataFrame(rows, columns=["patient", "time", "code", "value"]).astype(
        {"value": float}
    )
    table.loc[len(table)] = 0, 0, "a", 7.0
    features = Features(iw.Journeys(table, codes="code", value="value", unit="hours"))
    own = table[table["code"] == "a"].drop_duplicates().groupby("patient")
    expected = own["value"].agg(["mean", "min", "max"])
    expected["times"], expected["spread"] = own["time"].nunique(), own["time"].agg(np.ptp)
    expected = expected.reindex(features.journeys.ids).fillna({"times": 0})
    np.testing.assert_allclose(features.of_readings(0), expected.astype(float))
