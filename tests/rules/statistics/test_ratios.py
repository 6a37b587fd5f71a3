import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

import idml_widget as iw
from tests.rules.naive import Naive, as_records, listed, mine, random_table, with_people


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "settings", [{}, {"direction": "lower"}, {"adjust": ["WARD", "AGE"]}], ids=str
)
def test_adjusted_ratios_equal_statsmodels(settings):
    table = with_people(random_table(len(str(settings)), n=1200))
    miner = mine(as_records(table), absent=True, max_rules=60, **settings)
    naive = Naive(table, adjust=settings.get("adjust", ["AGE", "FEMALE"]))
    assert miner.adjusted_for_ == settings.get("adjust", ["AGE", "FEMALE"])
    for rule, row in zip(listed(miner), miner.rules_.itertuples(), strict=True):
        known, covered, outcome = naive.masks(*rule)
        cells = np.zeros((2, 2, naive.strata.max() + 1))
        np.add.at(cells, (1 - covered, 1 - outcome, naive.strata), known)
        cells = cells[..., cells.any(axis=(0, 1))]
        ratio = StratifiedTable(cells).riskratio_pooled
        assert row.adjusted_risk_ratio == pytest.approx(ratio, nan_ok=True)

        # Greenland and Robins (1985), which statsmodels lacks.
        (a, b), (c, d) = cells
        n = a + b + c + d
        if all(side[(a + b > 0) & (c + d > 0)].any() for side in (a, b, c, d)):
            variance = (((a + c) * (a + b) * (c + d) - a * c * n) / n**2).sum()
            variance /= (a * (c + d) / n).sum() * (c * (a + b) / n).sum()
            assert row.adjusted_risk_ratio_high == pytest.approx(
                ratio * np.exp(1.959964 * variance**0.5)
            )


def test_lower_rules_have_ratios_below_one():
    miner = mine(as_records(with_people(random_table(0, n=2000))), direction="lower", absent=True)
    assert (miner.rules_["risk_ratio"] < 1).all()
    assert miner.rules_.set_index("description").loc["DX!=A → less DIED=1", "confirmed"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [(["Age", "gender"], ["Age", "gender"]), (["dosage", "SEX"], ["SEX"]), (["stage", "x"], [])],
)
def test_age_and_sex_are_known_by_their_names(fields, expected):
    table = with_people(random_table(0)).rename(
        columns=dict(zip(["AGE", "FEMALE"], fields, strict=True))
    )
    miner = mine(iw.Records(table, {"DX": r"DX\d"}, ["DIED", fields[1]], fields[0]))
    assert miner.adjusted_for_ == expected
    assert ("adjusted_risk_ratio" in miner.rules_) == bool(expected)


def test_a_rule_about_age_alone_says_that_it_has_no_adjusted_ratio():
    miner = mine(as_records(with_people(random_table(0, n=2000))), max_conditions=1)
    at = miner.rules_["description"].eq("AGE>=60 → DIED=1").idxmax()
    assert pd.isna(miner.rules_["adjusted_risk_ratio"][at])
    assert "has no adjusted ratio" in miner.explain(at).adjusted
