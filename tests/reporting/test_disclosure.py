"""Studies that differ only in small counts, or within one rounding step, give the same page."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import idml_widget as iw
from idml_widget.disclosure import Disclosure
from tests.cohorts.analysis.shock import with_cohorts
from tests.reporting.pages import read, written

pytestmark = pytest.mark.filterwarnings("ignore:The codes and values")

SMALL = st.integers(1, 10)
COUNTS = {
    "tiny": SMALL,  # a whole cohort
    "excluded": SMALL,  # by the design
    "group": SMALL,
    "rare_code": SMALL,
    "rare_site": SMALL,
    "few_dead": SMALL,
    "unknown": st.integers(1, 2),  # of 60, so that those who are known stay in their step too
    "large": st.integers(98, 102),
    "many_dead": st.integers(38, 42),
}
USUAL = dict(zip(COUNTS, (3, 3, 3, 3, 3, 3, 1, 100, 40), strict=True))


def study(tiny, excluded, group, rare_code, rare_site, few_dead, unknown, large, many_dead):
    """Three cohorts of like patients, and some who have only a code that the design leaves out."""
    cohort = np.repeat(["a", "b", "c", "gone"], [large, 60, tiny, excluded])
    place = pd.Series(cohort).groupby(cohort).cumcount().to_numpy()
    ids, in_a, in_b = np.arange(len(cohort)), cohort == "a", cohort == "b"
    dead = (in_a & (place < many_dead)) | (in_b & (place < few_dead)) | (cohort == "c")
    patients = pd.DataFrame({
        "patient": ids,
        "died": dead,
        "days": np.where(dead, 1 + 9 * (in_a & (place < 20)), 28),
        "site": np.where(in_b & (place < rare_site), f"clinic {rare_site}", "hospital"),
        "smokes": np.where(in_b & (place >= 60 - unknown), None, np.where(place < 30, "y", "n")),
    })  # fmt: skip
    level = pd.Series(cohort).map({"a": 1.0, "b": 5.0, "c": 70.0})
    events = pd.concat([
        pd.DataFrame({"patient": ids, "time": 0, "code": cohort}),
        pd.DataFrame({"patient": ids, "time": 4, "code": "lab", "value": level}).dropna(),
        pd.DataFrame({"patient": ids[in_a][:rare_code], "time": 0, "code": "rare"}),
    ])  # fmt: skip
    journeys = iw.Journeys(events, codes="code", value="value", attributes=patients).without("gone")
    model = iw.CohortModel(2, use_lstm=False).fit(journeys)
    for name, members in (("a", ids[in_a][-40:]), ("b", ids[in_b][-35:]), ("few", ids[:group])):
        model.answer(dict.fromkeys(members, name))
    now = with_cohorts(model, cohort[cohort != "gone"])
    now.study.round.layout.points = np.column_stack([level.dropna()] * 2).astype(np.float32)
    return now


@cache
def page(min_count=11, **counts):
    return written(
        study(**USUAL | counts),
        table_one=["died", "site", "smokes", "rare", "lab"],
        outcomes=["died", {"outcome": "died", "time": "days", "until": 28}],
        courses=["lab", "rare"],
        min_count=min_count,
    )


@settings(max_examples=5, phases=[Phase.generate])
@given(st.fixed_dictionaries(COUNTS))
def test_the_page_is_the_same(counts):
    assert page(**counts).splitlines() == page().splitlines()


def test_what_is_left_is_still_told():
    text = read(page())
    assert "160 patients in 2 cohorts" in text and "c | <11 |" in text
    assert "Read from the table | | 160 | Without gone | <11 | 160 |" in text
    assert "died, n (%) | ≥40 (≥25.0%) | 40 (40.0%) | <11 |" in text
    assert "hospital | ≥150 (≥93.8%) | 100 (100.0%) | all but <11 |" in text
    assert "clinic" not in page() and "70.0" not in page()
    assert page(large=103) != page()
    assert "163 patients in 3 cohorts" in read(page(min_count=1))


def rules(both, conditions_only, neither):
    """Two rules: one with a small cell, and one whose margins each stay within a step."""
    counts = {("x", 1): both, ("x", 0): 100 - both, ("", 0): neither, ("", 1): 30}
    counts |= {("y", 1): 100 - both, ("y", 0): conditions_only}
    table = pd.DataFrame(
        [row for row, n in counts.items() for _ in range(n)], columns=["DX", "DIED"]
    )
    miner = iw.CuckooRuleMiner("DIED=1", max_conditions=1, holdout=0, generations=3, population=20)
    return written(miner.fit(iw.Records(table, sets=["DX"], categories=["DIED"])))


def test_rules_that_differ_within_a_step_read_the_same():
    usual, other = (read(rules(*counts)) for counts in [(60, 1, 400), (59, 1, 399)])
    assert usual == other == read(rules(61, 2, 401))
    assert "DX=y → DIED=1 | 40 | all but <11 | masked |" in usual
    assert "DX=x → DIED=1 | 100 | 60 | 60.0% |" in usual


@given(st.integers(0, 400), st.integers(0, 400), st.sampled_from([2, 6, 11, 20]))
def test_a_released_count_is_near_and_never_small(count, others, least):
    disclosure = Disclosure(least)
    whole = disclosure.release(count + others)
    part = disclosure.part(count, count + others, whole)
    assert np.isfinite(part) == (not count or not (count < least or 0 < others < least))
    if np.isfinite(part) and count:
        assert abs(part - count) < 5 and least <= part <= whole and part % 5 == 0


def test_min_count_is_a_count():
    with pytest.raises(ValueError, match="whole number"):
        Disclosure("11")
