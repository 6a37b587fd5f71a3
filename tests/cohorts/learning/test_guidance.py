"""Strays, suggestions and the held-back estimate."""

import numpy as np

from idml_widget.cohorts import learning
from idml_widget.cohorts.learning.links import Links
from tests.cohorts.learning.studies import DISEASE, ORDER, all_apart, by_label, run_round, sample


def test_strays_are_found_before_training_and_after(metric):
    strays = np.r_[sample(DISEASE == 3, 3), sample(DISEASE == 4, 3)]
    lasso = np.r_[sample(DISEASE == 0, 30), strays]
    for links in (all_apart(lasso), all_apart(lasso, sample(DISEASE == 1, 30))):
        for state in (metric, run_round(metric, links)[0]):
            chance = learning.judge(state, links).stray_chance
            assert set(np.flatnonzero(chance > 0.5)) == set(strays)
            assert not chance[~links.linked(len(chance))].any()


def test_groups_that_the_journeys_cannot_explain_have_few_strays(metric):
    links = by_label(np.random.default_rng(0).integers(3, size=len(DISEASE)), 50)
    assert (learning.judge(metric, links).stray_chance > 0.5).sum() <= 3


def test_the_held_back_score_is_honest_even_after_training(metric):
    scores = []
    for seed in range(3):
        links = by_label(np.random.default_rng(seed).integers(2, size=len(DISEASE)), 60)
        scores.append(learning.judge(run_round(metric, links, 2)[0], links).held_back)
    assert max(scores) < 0.55  # by chance, half of the pairs hold
    assert learning.judge(metric, by_label(DISEASE, 15)).held_back > 0.97
    assert learning.judge(metric, by_label(ORDER, 2)).held_back is None


def test_first_suggestions_cover_every_cohort(metric):
    cohorts = learning.cluster(metric, Links(), n_cohorts=None, seed=0)
    rows, _ = learning.suggest(metric, cohorts, Links(), 12, None, seed=0)
    assert len(set(rows)) == 12
    assert set(DISEASE[rows]) == set(DISEASE)


def test_later_suggestions_are_uncertain_unlinked_and_from_the_pool(metric):
    links = by_label(ORDER, 40)
    metric, cohorts = run_round(metric, links, 2)
    pool = np.arange(500)
    rows, priority = learning.suggest(metric, cohorts, links, 20, pool, seed=0)
    assert len(set(rows) & set(pool)) == 20
    assert not links.linked(len(ORDER))[rows].any()
    assert (np.diff(priority) <= 0).all()
    assert cohorts.confidence[rows].mean() < cohorts.confidence.mean()
    assert len(learning.suggest(metric, cohorts, links, 5, links.sets[0], seed=0)[0]) == 0
