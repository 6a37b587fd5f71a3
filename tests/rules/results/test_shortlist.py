import numpy as np
import pytest

import idml_widget as iw
from tests.rules.naive import Naive, as_records, mine, random_table, with_people


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("seed", range(2))
def test_coverage_and_folding_equal_pandas(seed, direction):
    table = with_people(random_table(seed, n=4000))
    miner = mine(as_records(table, principal={"DX": "DX1"}), absent=True, direction=direction)
    rules, short, naive = miner.rules_, miner.shortlist(), Naive(table, principal=True)
    assert len(short) > (direction == "higher")
    assert short["confirmed"].all()
    assert short[rules.columns].equals(rules.loc[short.index])

    def masks(label):
        return naive.masks(rules["antecedents"][label], "DIED=1")[1:]

    def codes(label):
        return {
            name.replace("DX1", "DX")
            for name in rules["antecedents"][label]
            if "!" not in name and "AGE" not in name
        }

    so_far = np.zeros(len(table), bool)
    for row in short.itertuples():
        covered, died = masks(row.Index)
        hit = died == (direction == "higher")
        assert row.added_count == (covered & died & ~so_far).sum()
        assert (covered & hit & ~so_far).sum() >= 3
        so_far |= covered
        assert (row.joint_count, row.joint_antecedent_count) == (
            (so_far & died).sum(),
            so_far.sum(),
        )
        assert (row.joint_confidence, row.joint_recall) == (
            died[so_far].mean(),
            so_far[died].mean(),
        )
        for other in row.folded:
            assert (
                codes(other) == codes(row.Index) or covered[masks(other)[0] & hit].mean() >= 2 / 3
            )
    folded = short["folded"].sum()
    assert len(set(folded) - set(short.index)) == len(folded) > 0


def test_the_list_is_the_planted_rules_and_little_else():
    table = iw.datasets.make_discharges(100_000, random_state=0)
    miner = iw.CuckooRuleMiner("DIED=1").fit(iw.read_nis(table))
    planted = {frozenset(rule["antecedents"]) for rule in table.attrs["planted"]}
    assert set(miner.shortlist()["antecedents"]) == planted
    assert len(miner.shortlist(2)) == 2
    with pytest.raises(ValueError, match="whole number from 1"):
        miner.shortlist(0)


def test_for_any_consequent_reversals_and_principal_twins_are_folded():
    table = random_table(0, n=4000)
    table.loc[(table["DX1"] == "A") & (table.index % 2 == 0), "DIED"] = "1"
    miner = mine(as_records(table, principal={"DX": "DX1"}), None, max_conditions=1)
    rules, short = miner.rules_["description"], miner.shortlist(20)
    alike = {"DX=A → DIED=1", "DIED=1 → DX=A", "DX1=A → DIED=1", "DIED=1 → DX1=A"}
    (listed,) = short.index[short["description"].isin(alike)]
    assert alike <= {rules[listed], *rules[short["folded"][listed]]}
