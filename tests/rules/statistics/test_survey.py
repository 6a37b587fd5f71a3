"""Design-based intervals equal those of R's survey package, 4.5.

Each design is svydesign(~HOSPITAL or ~1, strata=~STRATUM, weights=~WEIGHT), cut by subset(), with
degf() of the whole. The measures came from svytotal, svyciprop(method="xlogit"), svyglm with
quasipoisson, and svycontrast of the log Mantel-Haenszel ratio in the strata's weighted cells.
"""

import numpy as np
import pytest

from idml_widget.progress import finish
from idml_widget.rules.counting.conditions import Conditions
from idml_widget.rules.counting.counter import Counter
from idml_widget.rules.counting.strata import Strata
from idml_widget.rules.results.numbers import times
from idml_widget.rules.statistics import census, survey
from idml_widget.rules.statistics.census import Census
from idml_widget.rules.statistics.description import describe
from tests.rules.naive import as_records, mine, random_table, with_people

MEASURES = ("count", "confidence", "risk_ratio", "adjusted_risk_ratio")
FROM_R = {
    "HOSPITAL": [309.58417, 540.54839, 0.3771528, 0.5592263, 1.299388, 2.099248, 1.379334, 2.11316],
    None: [325.92811, 524.20445, 0.3880489, 0.5478264, 1.306678, 2.087536, 1.3505, 2.158277],
}


def survey_table():
    table = with_people(random_table(7, n=1500))
    hospital = np.arange(len(table)) * 7 % 31
    table = table.assign(HOSPITAL=hospital, STRATUM=hospital % 4)
    table.loc[(hospital % 5 == 0) & (table["DX1"] == "A") & table["DIED"].notna(), "DIED"] = "1"
    return table


@pytest.mark.parametrize("small_steps", [False, True])
@pytest.mark.parametrize("cluster", FROM_R)
def test_intervals_equal_r_in_a_subpopulation_that_lacks_a_hospital(
    cluster, small_steps, monkeypatch
):
    table = survey_table()
    records = as_records(table, weight="WEIGHT", strata="STRATUM", cluster=cluster)
    records = records.take((table["WARD"] == "east") & (table["HOSPITAL"] != 3))
    if small_steps:
        monkeypatch.setattr(census, "_BLOCK", 90)
        monkeypatch.setattr(survey, "_CELLS", 1000)
    conditions = Conditions(records)
    rules = np.array(
        [
            conditions.named(["DIED=1", "DX=A", "DX!=B"]),
            conditions.named(["DX=C", "DX=A", "AGE>=60"]),
        ]
    )
    with Counter(1) as counter:
        found = finish(
            describe(
                Census(records, conditions, rules, Strata.by(records, ["AGE", "FEMALE"]), counter)
            )
        )
    limits = [found[f"weighted_{name}_{end}"][0] for name in MEASURES for end in ("low", "high")]
    assert limits == pytest.approx(FROM_R[cluster], rel=1e-6)


def test_a_survey_has_its_intervals_in_the_table_and_in_words():
    miner = mine(as_records(survey_table(), weight="WEIGHT", strata="STRATUM", cluster="HOSPITAL"))
    best = miner.rules_.iloc[0]
    assert (
        best["weighted_risk_ratio_low"]
        < best["weighted_risk_ratio"]
        < best["weighted_risk_ratio_high"]
    )
    assert f"to {times(best['weighted_risk_ratio_high'])})" in miner.explain(0).population


def test_weights_alone_give_estimates_but_no_intervals():
    rules = mine(as_records(survey_table(), weight="WEIGHT")).rules_
    assert rules.filter(like="weighted").columns.tolist() == [
        "weighted_antecedent_count",
        "weighted_count",
    ]
