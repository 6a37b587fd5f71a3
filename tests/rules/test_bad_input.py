import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from tests.rules.naive import as_records, listed, mine, random_table


@pytest.fixture(scope="module")
def records():
    return as_records(random_table(0))


def empty(records, reason, consequent="DIED=1", **settings):
    with pytest.warns(UserWarning, match=reason):
        miner = mine(records, consequent, **({"min_count": 11} | settings))
    assert miner.rules_.empty
    assert {"antecedents", "confidence", "confirmed"} <= set(miner.rules_)
    assert miner.shortlist().empty
    assert miner.evaluate(records).empty
    assert miner.transform(records).shape == (len(records), 0)
    return miner


@pytest.mark.parametrize(
    ("n", "reason"), [(0, "No records"), (1, "Only 1 record is"), (4, "Only 4 records are left")]
)
@pytest.mark.parametrize("consequent", ["DIED=1", None])
def test_too_few_records_say_so(n, reason, consequent):
    records = as_records(random_table(0), patient="ID", weight="WEIGHT")
    assert reason in empty(records.take(np.arange(n)), reason, consequent).reason_


def test_each_empty_table_has_its_own_reason(records):
    empty(records, r"DIED=1 is in only \d+ of the 400 records", min_count=300)
    empty(records.where("DIED=1"), "in every record where it is known")
    only_deaths = as_records(random_table(0).replace({"DIED": {"0": None}}))
    empty(only_deaths, "in every record where it is known")
    empty(records, "about the same thing", require=["WARD=east", "WARD=west"])
    empty(records.where("WARD=east"), "WARD=west is required but is in only 0", require="WARD=west")
    empty(records, "No rule was found", exclude=["WARD", "DX"])


@pytest.mark.parametrize("fitness", ["informative", "support_confidence"])
@pytest.mark.parametrize("gaps", [False, True])
def test_a_constant_column_makes_no_rule(fitness, gaps):
    table = random_table(0)
    table["WARD"] = np.where(gaps & table["DIED"].isna(), None, "east")
    rules = listed(mine(as_records(table), ["DIED", "WARD"], fitness=fitness))
    assert rules
    assert not any("WARD=east" in {*conditions, consequent} for conditions, consequent in rules)


def test_confidence_one_gives_no_nan():
    table = random_table(0)
    table["WARD"] = table["DIED"]
    miner = mine(as_records(table, patient="ID"))
    best = miner.rules_.iloc[0]
    assert (best["antecedents"], best["confidence"], best["confirmed"]) == ({"WARD=1"}, 1, True)
    assert 1 < best["risk_ratio_low"] < best["risk_ratio"] == np.inf
    assert not miner.rules_.isna().any(axis=None)
    assert "No other record has it." in repr(miner.explain(0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"consequent": "DEID=1"}, "Did you mean 'DIED'"),
        ({"consequent": "DIED=yes"}, "No record has 'DIED=yes'"),
        ({"consequent": 1}, "no item"),
        ({"require": "WADR"}, "Did you mean 'WARD'"),
        ({"exclude": "WARD=est"}, "Did you mean 'WARD="),
        ({"exclude": "DIED"}, "both the consequent and excluded"),
        ({"require": "DX=A", "exclude": "DX"}, "both required and excluded"),
        ({"require": "DX!=A|B"}, "not the absence of one code"),
        ({"adjust": "DX"}, "make no strata"),
        ({"adjust": "WADR"}, "Did you mean 'WARD'"),
        ({"adjust": "DIED"}, "the same throughout each stratum"),
        ({"direction": "down"}, '"higher" or "lower"'),
        ({"absent": "DX=A"}, "True or False"),
        ({"left_out": ["DX=A"]}, "needs one of the reasons"),
        ({"fitness": "lfit"}, "Did you mean 'lift'"),
        ({"fitness": lambda counts: 1.0}, "a finite number for each"),
        ({"fitness": lambda counts: counts.lift * np.nan}, "a finite number for each"),
        ({"fitness": "support_confidence", "beta": 0, "gamma": 0}, "both 0"),
        ({"pa": 1.5}, "pa must be a number from 0 to 1, not 1.5"),
        ({"pa": float("nan")}, "pa must be"),
        ({"population": 2.5}, "population must be a whole number"),
        ({"max_conditions": 30}, "from 1 to 8"),
        ({"max_time": "1m"}, "or None"),
        ({"random_state": -1}, "random_state must be"),
    ],
)
def test_bad_settings_are_named(records, settings, message):
    with pytest.raises(ValueError, match=message):
        mine(records, **settings)


def test_a_plain_table_is_refused_with_the_way_out():
    with pytest.raises(ValueError, match=r"not DataFrame.*iw\.Records"):
        iw.CuckooRuleMiner().fit(random_table(0))


def test_transform_refuses_records_that_mean_something_else(records):
    miner = mine(records)
    with pytest.raises(ValueError, match="field 'WARD'"):
        miner.transform(iw.Records(random_table(1), sets={"DX": r"DX\d"}))
    with pytest.raises(ValueError, match="No rule 5000"):
        miner.explain(5000)
    with pytest.raises(ValueError, match="field 'DIED'"):
        miner.evaluate(iw.Records(random_table(1), sets={"DX": r"DX\d"}, categories="WARD"))
    ages = pd.DataFrame({"AGE": np.arange(400) % 100, "DIED": (np.arange(400) % 100 > 70) * 1})
    miner = mine(iw.Records(ages, categories="DIED", numbers={"AGE": [30, 60]}))
    with pytest.raises(ValueError, match="AGE has other bins"):
        miner.transform(iw.Records(ages, numbers={"AGE": [50]}))
