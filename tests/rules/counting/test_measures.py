"""Every count and measure equals a naive computation on the raw table."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import relative_risk

from idml_widget.rules.counting import counter, index
from idml_widget.rules.statistics import census, holdout
from tests.rules.naive import Naive, as_records, listed, mine, random_table, with_people


@pytest.fixture(params=["bits", "lists", "small steps"])
def path(request, monkeypatch):
    """Each way of counting that only large data would otherwise take."""
    if request.param == "lists":
        monkeypatch.setattr(index, "_BITS_BUDGET", 100)
        monkeypatch.setattr(index, "_FEWEST_LINES", 0)
    if request.param == "small steps":
        monkeypatch.setattr(index, "_STEP_RECORDS", 37)
        monkeypatch.setattr(holdout, "BLOCK", 90)
        monkeypatch.setattr(census, "_BLOCK", 90)
        monkeypatch.setattr(counter, "_STEP_WORDS", 200)
        monkeypatch.setattr(counter, "_THREAD_WORDS", 1)


@pytest.mark.parametrize("seed", range(4))
def test_every_column_equals_pandas(seed, path):
    table = with_people(random_table(seed, n=[64, 129, 400, 1500][seed]))
    principal, lower, adjust = seed % 2 == 1, seed == 2, ["FEMALE", "AGE"] * (seed == 3)
    records = as_records(table, weight="WEIGHT", principal={"DX": "DX1"} if principal else None)
    miner = mine(
        records,
        None,
        max_rules=100,
        min_count=3,
        absent=True,
        adjust=adjust,
        direction="lower" if lower else "higher",
    )
    naive = Naive(table, principal, adjust, lower)
    assert miner.rules_["description"].str.contains("!=").any()
    assert adjust or miner.rules_["description"].str.contains("AGE[<>]").any()
    assert miner.rules_["fitness"].is_monotonic_decreasing
    for rule, row in zip(listed(miner), miner.rules_.to_dict("records"), strict=True):
        _, covered, outcome = naive.masks(*rule)
        expected = naive.measures(*rule) | {
            "weighted_count": table["WEIGHT"][covered & outcome].sum(),
            "weighted_antecedent_count": table["WEIGHT"][covered].sum(),
            "held_out_count": (covered & outcome & miner.tested_).sum(),
            "held_out_antecedent_count": (covered & miner.tested_).sum(),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_space_is_searched_completely(seed, path):
    table = random_table(seed)
    principal = seed % 2 == 1
    records = as_records(table, principal={"DX": "DX1"} if principal else None)
    miner = mine(records, ["DIED", "WARD"], holdout=0, max_conditions=3, generations=150)
    consequents = ["DIED=0", "DIED=1", "WARD=east", "WARD=west"]
    assert len(set(listed(miner))) == len(miner.rules_)
    assert set(listed(miner)) == Naive(table, principal).all_rules(consequents, 3, 5)


@pytest.mark.parametrize("settings", [{}, {"direction": "lower"}, {"adjust": ["FEMALE"]}])
def test_ranges_and_absences_are_searched_all_but_completely(settings):
    table = with_people(random_table(4))
    miner = mine(
        as_records(table), holdout=0, max_conditions=2, absent=True, generations=100, **settings
    )
    naive = Naive(table, adjust=settings.get("adjust", ()), lower="direction" in settings)
    everything = naive.all_rules(["DIED=1"], 2, 5, absent=True)
    assert set(listed(miner)) <= everything
    assert len(miner.rules_) > 0.95 * len(everything)


def test_risk_ratio_interval_equals_scipy():
    rules = mine(as_records(random_table(0))).rules_.query("confidence < 1")
    assert len(rules) > 5
    for rule in rules.to_dict("records"):
        cases, exposed = rule["count"], rule["antecedent_count"]
        others = rule["consequent_count"] - cases, rule["n_records"] - exposed
        low, high = relative_risk(cases, exposed, *others).confidence_interval()
        assert (rule["risk_ratio_low"], rule["risk_ratio_high"]) == pytest.approx((low, high))


def test_repeat_patients_widen_the_interval_as_a_sandwich_estimate_does(path):
    once = random_table(1, n=300)
    table = pd.concat([once, once, random_table(2, n=300)], ignore_index=True)
    miner, naive = mine(as_records(table, patient="ID")), Naive(table)
    widened = 0
    for rule, row in zip(listed(miner), miner.rules_.to_dict("records"), strict=True):
        if row["confidence"] == 1:
            continue
        known, covered, outcome = naive.masks(*rule)
        influence = np.zeros(len(table))
        for sign, part in ((1, covered), (-1, known & ~covered)):
            influence[part] = sign * (outcome[part] - outcome[part].mean()) / outcome[part].sum()
        robust = (pd.Series(influence).groupby(table["ID"]).sum() ** 2).sum()
        plain = (influence**2).sum()
        widened += robust > plain
        expected = row["risk_ratio"] * np.exp(1.959964 * np.sqrt(max(robust, plain)))
        assert row["risk_ratio_high"] == pytest.approx(expected)
    assert widened > 10


@pytest.mark.parametrize(
    ("settings", "formula"),
    [
        ({"fitness": "support_confidence"}, "(support + confidence) / 2"),
        (
            {"fitness": "support_confidence", "beta": 3, "gamma": 1},
            "(3 * support + confidence) / 4",
        ),
        ({"fitness": "lift"}, "lift"),
        ({"fitness": "leverage"}, "leverage"),
        ({"fitness": lambda c: -c.support * c.lift}, "-support * lift"),
    ],
)
def test_each_fitness_is_its_formula(settings, formula):
    rules = mine(as_records(random_table(0)), **settings).rules_
    assert len(rules) > 5
    assert rules["fitness"].is_monotonic_decreasing
    np.testing.assert_allclose(rules["fitness"], rules.eval(formula))


def test_transform_equals_pandas_on_new_records(path):
    miner = mine(as_records(with_people(random_table(0))), absent=True, max_rules=200)
    new = with_people(random_table(5, n=200)).set_axis(range(1000, 1200)).drop(columns="DIED")
    new = new.replace("A", None).assign(DIED=None)
    table = miner.transform(as_records(new))
    naive = Naive(new)
    assert table.index.equals(new.index)
    assert table.columns.is_unique
    for (conditions, _), name in zip(listed(miner), table, strict=True):
        assert table[name].equals(naive.has[list(conditions)].all(axis=1))
    assert miner.transform(as_records(new), [2, 0]).equals(table.iloc[:, [2, 0]])


def test_explanation_equals_pandas():
    table = random_table(0)
    miner, naive = mine(as_records(table)), Naive(table)
    for at, (conditions, consequent) in enumerate(listed(miner)):
        known, covered, outcome = naive.masks(conditions, consequent)
        told = miner.explain(at)
        crossed = pd.crosstab(~covered[known], ~outcome[known])
        assert told.table.to_numpy().tolist() == crossed.to_numpy().tolist()
        assert told.sentence.startswith(f"Of {covered.sum()} records with ")
        for item in conditions:
            without = naive.confidence(conditions - {item}, consequent)
            adds = naive.confidence(conditions, consequent) - without
            assert told.conditions.loc[item, "adds"] == pytest.approx(adds)
