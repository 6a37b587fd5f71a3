"""Leaving conditions out, and what searching again does to the guarantee."""

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from tests.rules.naive import as_records, mine, random_table


@pytest.fixture(scope="module")
def records():
    return iw.read_nis(iw.datasets.make_discharges(20_000, random_state=0))


def test_what_is_left_out_is_gone_in_every_form_and_comes_back(records):
    miner = mine(records, absent=True)
    p_values = miner.rules_.set_index("description")["p_value"]
    assert p_values.index.str.contains("DX1=518.81").any()
    miner.leave_out("DX=518.81", because="follows").leave_out(
        *records.after_admission, because="later"
    )
    assert miner.left_out["DX=518.81"] == "follows"
    assert not miner.rules_["description"].str.contains("518.81|LOS|PR1?!?=").any()
    kept = miner.rules_.set_index("description")["p_value"]
    both = kept.index.intersection(p_values.index)
    assert (p_values[both] < 0.05).any()
    assert kept[both].equals(p_values[both])

    assert miner.put_back("DX=518.81").rules_["description"].str.contains("518.81").any()
    with pytest.raises(ValueError, match="is not left out"):
        miner.put_back("DX=518.81")


def test_undoing_gives_the_first_table_and_spends_nothing(records):
    miner = mine(records)
    first = miner.rules_
    shares = miner.leave_out("DX=038.9").run_.verdicts.shares
    pd.testing.assert_frame_equal(miner.put_back().rules_, first)
    assert miner.run_.verdicts.shares == shares == pytest.approx((0.8, 0.1))
    assert miner.left_out is None

    assert list(miner.steer_steps({"DX=038.9": "known"})) == []  # one step back needs no search
    assert list(miner.leave_out("LOS").steer_steps(None)) != []
    pd.testing.assert_frame_equal(miner.rules_, first)


def test_the_split_is_kept_without_a_seed(records):
    miner = mine(records, generations=1, random_state=None)
    tested = miner.tested_
    assert (miner.leave_out("LOS").tested_ == tested).all()


def test_a_mistake_changes_nothing(records):
    miner = mine(records)
    before = miner.rules_
    with pytest.raises(ValueError, match="No record has"):
        miner.leave_out("DX=000.00")
    with pytest.raises(ValueError, match="because must be"):
        miner.leave_out("LOS", because="boring")
    assert miner.rules_ is before
    assert miner.left_out is None


def test_a_named_consequent_survives_being_left_out(records):
    miner = iw.CuckooRuleMiner("LOS>=4", generations=5).leave_out(
        *records.after_admission, because="later"
    )
    rules = miner.fit(records).rules_
    assert set(rules["consequents"]) == {frozenset({"LOS>=4"})}
    assert rules["consequent_count"][0] == records.mask("LOS>=4").sum()


def test_many_searches_together_rarely_confirm_a_shuffled_outcome():
    table, rng, false = random_table(0, n=600), np.random.default_rng(0), 0
    for seed in range(20):
        table["DIED"] = rng.permutation(table["DIED"])
        miner = mine(as_records(table), population=10, generations=1, random_state=seed)
        for _ in range(4):
            miner.resume(2)
        assert sum(miner.run_.verdicts.shares) < 1
        false += (miner.run_.verdicts.p_values <= 0.05).any()
    assert false <= 2
