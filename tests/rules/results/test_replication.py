import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from tests.rules.naive import Naive, as_records, listed, mine, random_table, with_people


def halves():
    table = with_people(random_table(0, n=6000))
    return table[:3000], table[3000:].copy()


@pytest.mark.parametrize("settings", [{}, {"adjust": "FEMALE", "direction": "lower"}], ids=str)
def test_measures_on_other_records_equal_pandas(settings):
    here, there = halves()
    there = there.replace("E", None)  # so that the items have other numbers
    miner = mine(as_records(here), absent=True, max_rules=150, **settings)
    found, naive = miner.evaluate(as_records(there)), Naive(there)
    assert found.index.equals(miner.rules_.index)
    assert found["mined_risk_ratio"].equals(miner.rules_["risk_ratio"])
    assert miner.rules_["description"].str.contains("=E").any()
    for rule, row in zip(listed(miner), found.itertuples(), strict=True):
        known, covered, outcome = naive.masks(*rule)
        assert (row.count, row.antecedent_count) == ((covered & outcome).sum(), covered.sum())
        if covered.any() and (known & ~covered).any():
            assert row.risk_ratio == pytest.approx(
                outcome[covered].mean() / outcome[known & ~covered].mean()
            )
        else:
            assert not row.replicated


def test_on_the_mined_records_it_gives_the_table_back():
    miner = mine(as_records(halves()[0], weight="WEIGHT", patient="ID"))
    found = miner.evaluate(miner.records_, [3, 1]).drop(columns="p_value")
    shared = found.columns.intersection(miner.rules_.columns)
    assert {"adjusted_risk_ratio_low", "weighted_count"} <= set(shared)
    pd.testing.assert_frame_equal(found[shared], miner.rules_.loc[[3, 1], shared])


def test_real_rules_replicate_and_none_does_where_the_outcome_is_shuffled():
    here, there = halves()
    miner = mine(as_records(here))
    rules = miner.shortlist().index[:3]
    real = miner.evaluate(as_records(there), rules)
    there["DIED"] = np.random.default_rng(0).permutation(there["DIED"])
    luck = miner.evaluate(as_records(there), rules)
    assert real["replicated"].all()
    assert not luck["replicated"].any()

    mined, first, second = iw.plots.forest({"2011": real, "<b>": luck}).data
    assert (mined.name, second.name) == ("mined", "&lt;b&gt;")
    np.testing.assert_allclose(mined.x, miner.rules_["risk_ratio"][rules])
    np.testing.assert_allclose(np.add(first.x, first.error_x.array), real["risk_ratio_high"])


def test_another_code_system_is_refused():
    miner = mine(
        iw.read_nis(iw.datasets.make_discharges(5_000, random_state=0)),
        exclude=["PR", "LOS", "ATYPE", "AGE", "FEMALE"],
    )
    later = pd.DataFrame({"I10_DX1": ["I509", "J9600"], "DIED": [0, 1]})
    with pytest.raises(ValueError, match="another code system"):
        miner.evaluate(iw.read_nis(later))
