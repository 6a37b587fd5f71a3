"""Cohorts honour the links, and find what the links leave unsaid."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.metrics import silhouette_score

from idml_widget.cohorts import learning
from idml_widget.cohorts.learning.blocks import Blocks
from idml_widget.cohorts.learning.kmeans import silhouette, squared_distances
from idml_widget.cohorts.learning.links import Links
from tests.cohorts.learning.studies import (
    DISEASE,
    ORDER,
    all_apart,
    by_label,
    events,
    journeys_of,
    pretrained,
    run_round,
    sample,
)


def test_the_number_of_cohorts_is_found_without_feedback(metric):
    cohorts = learning.cluster(metric, Links(), n_cohorts=None, seed=0)
    assert agreement(DISEASE, cohorts.labels) > 0.98
    assert (cohorts.assign(metric.embedding) == cohorts.labels).all()


@pytest.mark.parametrize("n_cohorts", [None, 6])
@pytest.mark.parametrize("marked", [1, 2, 5])
def test_unmarked_cohorts_are_still_found(metric, marked, n_cohorts):
    links = all_apart(*(sample(disease == DISEASE, 25) for disease in range(marked)))
    assert agreement(DISEASE, run_round(metric, links, n_cohorts)[1].labels) > 0.97


@pytest.mark.parametrize("n_cohorts", [None, 7])
def test_two_groups_kept_apart_split_a_cohort(metric, n_cohorts):
    links = all_apart(*(sample((DISEASE == 0) & (order == ORDER), 30) for order in (0, 1)))
    labels = run_round(metric, links, n_cohorts)[1].labels
    assert labels.max() == 6
    assert agreement(DISEASE[DISEASE > 0], labels[DISEASE > 0]) > 0.97
    assert agreement(ORDER[DISEASE == 0], labels[DISEASE == 0]) > 0.4


@pytest.mark.parametrize("n_cohorts", [None, 5])
@pytest.mark.parametrize("size", [16, 300])
def test_a_group_across_two_cohorts_merges_them(metric, size, n_cohorts):
    links = all_apart(np.r_[sample(DISEASE == 0, size // 2), sample(DISEASE == 1, size // 2)])
    assert agreement(np.maximum(DISEASE, 1), run_round(metric, links, n_cohorts)[1].labels) > 0.97
    assert learning.judge(metric, links).stray_chance.max() < 0.5


def test_groups_without_a_link_may_share_a_cohort_or_not(metric):
    first = np.flatnonzero(DISEASE == 0)
    links = Links((first[:20], first[20:40], sample(DISEASE == 1, 20)), 3)
    for n_cohorts in (None, 6):
        assert agreement(DISEASE, run_round(metric, links, n_cohorts)[1].labels) > 0.97


def test_listed_patients_are_kept_apart_but_not_together(metric):
    left, right = sample(DISEASE < 2, 30), np.r_[sample(DISEASE == 2, 10)]
    labels = run_round(metric, Links((left, right), 0, ((0, 1),)))[1].labels
    assert agreement(DISEASE, labels) > 0.97
    alike = np.flatnonzero(DISEASE == 3)
    labels = run_round(metric, Links((alike[:3], alike[3:5]), 0, ((0, 1),)), 6)[1].labels
    assert not set(labels[alike[:3]]) & set(labels[alike[3:5]])


@pytest.mark.parametrize("seed", range(3))
def test_clear_strays_leave_a_lasso_but_not_a_hand_picked_group(metric, seed):
    strays = sample(DISEASE == 2, 4, seed)
    lasso = all_apart(np.r_[sample(DISEASE == 0, 40), strays], sample(DISEASE == 1, 40))
    labels = run_round(metric, lasso)[1].labels
    assert agreement(DISEASE[lasso.sets[0]], labels[lasso.sets[0]]) == 1
    picked = all_apart(np.r_[sample(DISEASE == 0, 7), strays[:1]], sample(DISEASE == 1, 8))
    assert len(set(run_round(metric, picked)[1].labels[picked.sets[0]])) == 1


def test_a_lasso_that_spills_into_a_neighbour_does_not_swallow_it(metric):
    lasso = np.r_[sample(DISEASE == 0, 36), sample(DISEASE == 2, 12)]
    links = all_apart(lasso, sample(DISEASE == 1, 40))
    unlinked = ~links.linked(len(DISEASE))
    assert agreement(DISEASE[unlinked], run_round(metric, links)[1].labels[unlinked]) > 0.97


@pytest.mark.parametrize("n_cohorts", [None, 3])
def test_patients_like_neither_group_are_not_absorbed(n_cohorts):
    trait = np.arange(900) // 6 % 10  # unrelated to the diseases; only 0 and 1 leave a code
    rows = [(p, t, f"trait{trait[p]}") for p in np.flatnonzero(trait < 2) for t in (0, 3)]
    table = pd.concat([events(), pd.DataFrame(rows, columns=events().columns)])
    links = all_apart(sample(trait == 0, 40), sample(trait == 1, 40))
    labels = run_round(pretrained(journeys_of(table)), links, n_cohorts)[1].labels
    with_a_group = np.isin(labels, labels[links.linked(900)])
    assert (with_a_group == (trait < 2)).mean() > 0.9


@pytest.mark.parametrize("n_cohorts", [2, 3, 9, 40])
def test_a_given_number_of_cohorts_is_met(metric, n_cohorts):
    links = by_label(ORDER, 10)
    for cohorts in (
        run_round(metric, links, n_cohorts)[1],
        learning.cluster(metric, links, n_cohorts=n_cohorts, seed=0),  # links not yet trained on
    ):
        assert set(cohorts.labels) == set(range(n_cohorts))
        (first,), (second,) = (set(cohorts.labels[rows]) for rows in links.sets)
        assert first != second


def test_too_few_cohorts_for_the_cannot_links_are_refused(metric):
    ring = Links(by_label(DISEASE, 5).sets[:5], 5, tuple((a, (a + 1) % 5) for a in range(5)))
    for links, n_cohorts in ((by_label(DISEASE, 5), 5), (ring, 2)):
        with pytest.raises(ValueError, match=f"more cohorts than n_cohorts={n_cohorts}"):
            run_round(metric, links, n_cohorts)
    labels = run_round(metric, ring, 3)[1].labels
    assert all(labels[ring.sets[a][0]] != labels[ring.sets[b][0]] for a, b in ring.apart)


@pytest.mark.parametrize("seed", range(20))
def test_blocks_are_placed_as_trying_every_placement_would(seed):
    rng = np.random.default_rng(seed)
    pairs = np.array([p for p in combinations(range(5), 2) if rng.random() < 0.7]).reshape(-1, 2)
    costs = rng.random((5, 3))
    allowed = [p for p in product(range(3), repeat=5) if all(p[a] != p[b] for a, b in pairs)]
    placed = Blocks([np.array([row]) for row in range(5)], pairs).place(costs)
    if not allowed:
        assert placed is None
    else:
        assert tuple(placed) in allowed
        assert costs[range(5), placed].sum() <= 1.06 * min(
            costs[range(5), p].sum() for p in allowed
        )


def test_the_silhouette_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    points, labels = rng.random((50, 3)), np.r_[3, rng.integers(3, size=49)]
    distances = np.sqrt(squared_distances(points, points))
    assert silhouette(distances, labels) == pytest.approx(
        silhouette_score(points, labels), abs=1e-6
    )
