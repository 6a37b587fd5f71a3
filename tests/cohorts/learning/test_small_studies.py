"""Studies too small, too uniform or too lopsided to learn much from still give a sound result."""

import numpy as np
import pandas as pd
import pytest

from idml_widget.cohorts import learning
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.learning.sequences import MAX_STEPS
from tests.cohorts.learning.studies import all_apart, journeys_of, pretrained, run_round

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

STUDIES = {
    **{
        f"{n} patients": [(p, t, f"c{p + t}") for p in range(n) for t in range(2)]
        for n in (1, 2, 3, 5)
    },
    "identical": [(p, t, f"c{t}") for p in range(60) for t in range(3)],
    "one visit each": [(p, 0, f"c{p % 4}") for p in range(60)],
    "nothing in common": [(p, 0, f"c{p}") for p in range(60)],
}


def check(metric, links, n_cohorts):
    metric, cohorts = run_round(metric, links, n_cohorts)
    labels = cohorts.labels
    assert metric.embedding.dtype == cohorts.confidence.dtype == np.float32
    assert np.isfinite(metric.embedding).all()
    assert set(labels) == set(range(labels.max() + 1))
    for share in (cohorts.confidence, learning.judge(metric, links).stray_chance):
        assert ((share >= 0) & (share <= 1)).all()
    assert all(len(set(labels[rows])) == 1 for rows in links.groups)
    assert not any(set(labels[links.sets[a]]) & set(labels[links.sets[b]]) for a, b in links.apart)
    assert 0 <= (learning.judge(metric, links).held_back or 0) <= 1
    rows = learning.suggest(metric, cohorts, links, 4, None, seed=0)[0]
    assert len(set(rows)) == min(4, (~links.linked(len(labels))).sum())
    return labels


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.parametrize("use_lstm", [True, False])
def test_every_kind_of_feedback(name, use_lstm):
    metric = pretrained(journeys_of(STUDIES[name]), use_lstm=use_lstm, n_updates=5)
    rows = np.arange(len(metric.embedding))
    feedback = [Links(), all_apart(rows[:2]), all_apart(rows)]
    if len(rows) > 1:
        feedback += [
            Links((rows[:1], rows[1:2]), 0, ((0, 1),)),
            all_apart(rows[::2][:6], rows[1::2][:6]),
        ]
    for links in feedback:
        for n_cohorts in (None, min(len(rows), 3)):
            check(metric, links, n_cohorts)


def test_there_are_as_many_cohorts_as_the_distinct_patients_allow():
    five, four_kinds, same = (
        pretrained(journeys_of(STUDIES[name]))
        for name in ("5 patients", "one visit each", "identical")
    )
    assert check(five, Links(), 5).max() == 4
    assert check(five, all_apart([0, 1]), 4).max() == 3
    assert check(five, Links((np.array([0, 1]), np.array([2, 3, 4])), 0, ((0, 1),)), 5).max() == 4
    assert check(four_kinds, Links(), 6).max() == check(four_kinds, Links(), None).max() == 3
    assert check(same, Links(), 3).max() == check(same, Links(), None).max() == 0


def test_one_very_long_journey_is_pooled():
    rows = STUDIES["one visit each"] + [(60, t, f"c{t % 7}") for t in range(10_000)]
    metric = pretrained(journeys_of(rows))
    assert np.diff(metric.patients.steps.starts).max() == MAX_STEPS
    check(metric, all_apart([0, 4], [60]), None)


def test_readings_may_be_constant_missing_or_absent_later():
    table = pd.DataFrame(STUDIES["one visit each"], columns=["patient", "time", "code"])
    valued = table.assign(value=np.tile([1.0, np.nan, 2.0, 3.0, 1.0, np.nan, np.nan, 9.0], 8)[:60])
    with_values, without = journeys_of(valued, value="value"), journeys_of(table)
    for trained, other in ((with_values, without), (without, with_values)):
        assert np.isfinite(pretrained(trained, n_updates=5).transform(other)).all()
