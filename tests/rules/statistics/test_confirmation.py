import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

import idml_widget as iw
from idml_widget.rules.statistics.confirmation import holm
from tests.rules.naive import Naive, as_records, listed, mine, random_table, with_people


def test_holm_rejects_what_the_step_down_procedure_rejects():
    rng = np.random.default_rng(0)
    for _ in range(200):
        p_values, weights = rng.random(8) ** 6, rng.random(8)
        left = list(np.argsort(p_values / weights))
        while left and p_values[left[0]] <= 0.05 * weights[left[0]] / weights[left].sum():
            left.pop(0)
        assert set(np.flatnonzero(holm(p_values, weights) > 0.05)) == set(left)


def test_p_value_is_no_less_than_each_test_on_the_held_out_records():
    table = random_table(2, n=3000)
    miner, naive = mine(as_records(table, principal={"DX": "DX1"})), Naive(table, principal=True)
    assert 0 < miner.rules_["confirmed"].sum() < len(miner.rules_)
    candidates = len(miner.run_.search.archive.best())
    for (conditions, consequent), p_value in zip(
        listed(miner)[:40], miner.rules_["p_value"], strict=False
    ):
        _, covered, outcome = naive.masks(conditions, consequent)
        worst = 0
        for form in naive.simpler_forms(conditions, consequent):
            parts = covered, naive.masks(form, consequent)[1] & ~covered
            cells = [[(p & miner.tested_ & o).sum() for o in (outcome, ~outcome)] for p in parts]
            worst = max(worst, fisher_exact(cells, "greater").pvalue)
        assert worst * 0.999 <= p_value <= worst * candidates * (1 + np.log(candidates)) / 0.8


def test_the_search_never_sees_held_out_records():
    table = random_table(0, n=1000)
    first = mine(as_records(table))
    table.loc[first.tested_, "DIED"] = table.loc[first.tested_, "DIED"].to_numpy()[::-1]
    second = mine(as_records(table))
    assert (first.searched_ == ~second.tested_).all()
    pd.testing.assert_frame_equal(*(m.history_.drop(columns="seconds") for m in (first, second)))
    assert first.rules_["confirmed"].any()
    assert not second.rules_["confirmed"].any()


def test_a_patient_stays_on_one_side_and_is_tested_once():
    table = random_table(0)
    miner = mine(as_records(table, patient="ID"))
    sides = pd.DataFrame({"searched": miner.searched_, "tested": miner.tested_}).groupby(
        table["ID"]
    )
    assert set(sides["searched"].mean()) == {0, 1}
    assert (sides["tested"].sum() == 1 - sides["searched"].mean()).all()


@pytest.mark.parametrize("repeats", [1, 8])
def test_a_shuffled_outcome_is_rarely_confirmed(repeats):
    """Also where each patient's record is repeated, which would fool a test of all records."""
    table, rng = random_table(0, n=600).assign(ID=range(600)), np.random.default_rng(0)
    false = 0
    for seed in range(30):
        table["DIED"] = rng.permutation(table["DIED"])
        records = as_records(pd.concat([table] * repeats, ignore_index=True), patient="ID")
        false += mine(records, generations=5, random_state=seed).rules_["confirmed"].any()
    assert false <= 3


def test_planted_rules_are_confirmed_and_decoys_are_not():
    table = iw.datasets.make_discharges(100_000, random_state=0)
    rules = iw.CuckooRuleMiner("DIED=1", random_state=0).fit(iw.read_nis(table)).rules_
    confirmed = set(rules.query("confirmed")["antecedents"])
    assert {frozenset(rule["antecedents"]) for rule in table.attrs["planted"]} <= confirmed
    assert not {frozenset(rule["antecedents"]) for rule in table.attrs["decoys"]} & confirmed
    assert "DX=518.81 (Acute respiratory failure) → DIED=1" in rules["description"][:5].str.cat()


def test_without_a_holdout_nothing_is_confirmed():
    miner = mine(as_records(random_table(0)), holdout=0)
    assert miner.searched_.all()
    assert miner.rules_["p_value"].isna().all()
    assert not miner.rules_["confirmed"].any()
    assert miner.explain(0).verdict == "Not tested on held-out records."


def test_past_max_searched_the_rest_is_held_out_unless_the_consequent_is_rare(monkeypatch):
    records = as_records(random_table(0, n=8000))
    assert mine(records, max_searched=1000).searched_.sum() == 4000
    monkeypatch.setattr("idml_widget.rules.run._ENOUGH_CASES", 10)
    miner = mine(records, max_searched=1000)
    assert (miner.searched_.sum(), miner.tested_.sum()) == (1000, 7000)
    assert miner.rules_["n_records"][0] == records.mask("DIED=*").sum()


def test_an_effect_that_is_only_age_is_not_confirmed_within_strata():
    table, false = with_people(random_table(0, n=8000)), 0
    for seed in range(20):
        risk = 0.02 + 0.15 * (table["AGE"] // 20).fillna(2)
        table["DIED"] = (np.random.default_rng(seed).random(len(table)) < risk).astype(int)
        records = as_records(table)
        false += (
            mine(records, adjust="AGE", generations=5, random_state=seed).rules_["confirmed"].any()
        )
    assert false <= 2
    crude = mine(records).rules_.set_index("description").loc["DX=D → DIED=1"]
    assert crude["confirmed"]
    assert crude["explained"]


def test_a_real_effect_is_confirmed_within_strata():
    miner = mine(as_records(with_people(random_table(0, n=3000))), adjust=["AGE", "FEMALE"])
    assert {frozenset({"DX=A"}), frozenset({"DX=B", "DX=C"})} <= set(
        miner.rules_.query("confirmed")["antecedents"]
    )
    assert "among records alike in AGE and FEMALE" in miner.explain(0).verdict
