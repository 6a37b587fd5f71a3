"""Answers, lassos and reasons, and the cohorts that follow from them under default settings."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import idml_widget as iw
from tests.cohorts.learning.studies import DISEASE, ORDER, journeys_of, sample, six_diseases
from tests.cohorts.studies import fitted, journeys


def examples(*diseases, n=15):
    return {row: f"d{d}" for d in diseases for row in sample(d == DISEASE, n)}


def lasso(model, row, n=40):
    return model.similar([row], n)


def test_examples_give_a_cohort_of_the_right_size_and_leave_the_others_alone():
    model = six_diseases()
    before = model.labels_.astype(str)
    labels = model.answer(examples(0)).labels_.astype(str)
    assert f1_score(DISEASE == 0, labels == "d0") > 0.95
    assert labels[DISEASE != 0].equals(before[DISEASE != 0])
    assert model.refine().labels_.astype(str).equals(labels)
    assert model.n_cohorts_ == 6


def test_examples_of_a_common_disease_find_all_of_it():
    disease, scores = journeys(2_000).attributes["disease"], []
    model = iw.CohortModel().fit(journeys(2_000))
    for name, members in disease.groupby(disease, observed=True):
        labels = model.answer(dict.fromkeys(members.index[:15], name)).labels_
        scores.append(f1_score(disease == name, labels == name))
        model.undo()
    assert np.mean(scores) > 0.8


def test_a_lasso_grows_to_its_island_and_stays_modest():
    model = six_diseases()
    labels = model.must_link(lasso(model, 1), "d1").refine().labels_
    assert f1_score(DISEASE == 1, labels == "d1") > 0.9
    assert np.isnan(model.history_.at[1, "held_back"])
    assert model.confidence_[labels == "d1"].max() < 1


def test_examples_of_nothing_in_particular_give_a_small_and_unsure_cohort():
    rows = sample(DISEASE >= 0, 15)
    model = six_diseases().answer(dict.fromkeys(rows, "random"))
    inside = (model.labels_ == "random").drop(rows)
    assert inside.sum() < 90
    assert model.chances_["random"][inside.index[inside]].mean() < 0.2


def test_a_rare_kind_that_cuts_across_the_clusters_is_found_by_review():
    rng = np.random.default_rng(0)
    table = six_diseases().journeys_.to_frame()[["patient", "time", "code"]]
    members = sample(DISEASE >= 0, 60, seed=1)
    marks = [(row, 0, f"rare{code}") for row in members for code in rng.choice(4, 3)]
    patients = journeys_of(pd.concat([table, pd.DataFrame(marks, columns=table.columns)]))
    model = iw.CohortModel().fit(patients).answer(dict.fromkeys(members[:10], "rare"))
    offered = model.suggest(10).index
    assert offered.isin(members).sum() >= 7
    model.answer({row: "rare" if row in members else None for row in offered})
    assert f1_score(np.isin(np.arange(900), members), model.labels_ == "rare") > 0.85


@settings(max_examples=15)
@given(
    st.lists(
        st.dictionaries(
            st.integers(0, 30), st.sampled_from(["a", "b", None]), min_size=1, max_size=5
        ),
        min_size=1,
        max_size=3,
    ),
    st.booleans(),
)
def test_any_answers_are_obeyed_at_once_and_after_a_round(batches, covers):
    model, said = six_diseases().answer({100: "a", 101: "b"}).cover_everyone(covers), {}
    for batch in batches:
        said |= batch
        model.answer(batch)
    for labels in (model.labels_, model.refine().labels_):
        assert {row: labels[row] if labels[row] in ("a", "b") else None for row in said} == said
    assert model.answers_[list(said)].to_dict() == said
    assert model.strays_.empty


def test_a_lasso_overrules_no_answer_and_an_answer_is_no_stray():
    model = six_diseases()
    caught = lasso(model, 0)
    model.answer({caught[0]: "other", 1: "d0", caught[1]: None}).must_link(caught, "d0")
    labels = model.drop_strays().refine().labels_
    assert (labels[caught[0]], labels[1]) == ("other", "d0")
    assert labels[caught[1]] != "d0"


def test_none_speaks_of_the_groups_there_were():
    model = six_diseases().answer({6: None}).answer(examples(0)).answer({1: None})
    labels = model.answer(examples(1)).labels_
    assert labels[6] != "d0"
    assert labels[1] == "d1"


def test_covering_everyone_follows_the_groups_and_can_be_undone():
    model = six_diseases().answer(examples(0, 1))
    assert set(model.cover_everyone().refine().labels_) == {"d0", "d1"}
    assert set(model.answer(examples(2)).labels_) == {"d0", "d1", "d2"}
    assert not model.undo().undo().undo().covers_everyone_
    assert model.n_cohorts_ == 6


def test_held_back_counts_only_answers_that_were_predicted_first():
    model = six_diseases().answer(examples(0)).refine()
    assert np.isnan(model.history_.at[1, "held_back"])
    fresh = np.setdiff1d(np.flatnonzero(model.labels_ == "d0"), list(examples(0)))[:12]
    model.answer(dict.fromkeys(fresh[:9], "d0") | dict.fromkeys(fresh[9:], None))
    model.answer(dict.fromkeys(sample(DISEASE == 3, 50), None))  # too easy to count
    assert model.refine().history_.at[2, "held_back"] == 9 / 12


def test_confidence_is_near_the_share_that_is_right():
    course = journeys().attributes["course"].astype(str)
    model = fitted(3).answer(course.iloc[:90])
    right = (model.labels_.astype(str) == course).iloc[90:]
    assert 0.5 < right.mean() < 0.95
    assert model.confidence_.iloc[90:].mean() == pytest.approx(right.mean(), abs=0.1)


def test_order_is_learned_from_answers():
    rows = sample(ORDER >= 0, 200)
    model = six_diseases(2).answer(pd.Series(ORDER[rows].astype(str), rows))
    assert (model.labels_.astype(int) == ORDER).mean() > 0.9


def test_a_reason_carries_a_lasso_to_the_others_who_meet_it():
    model = fitted(None)
    meets = model.matching("N18*")
    caught = meets[meets.isin(model.labels_.index[model.labels_ == "Cohort 1"])]
    shares = [
        (fitted(None).must_link(caught, "x", because=because).refine().labels_[meets] == "x").mean()
        for because in (None, ["N18*"])
    ]
    assert shares[1] > shares[0] + 0.2


def test_like_lassos_share_a_cohort_unless_a_cannot_link_parts_them():
    model = six_diseases()
    first = lasso(model, 0)
    second = model.similar([6], 30, among=model.labels_.index.difference(first))
    labels = model.must_link(first, "big").must_link(second, "small").refine().labels_
    assert set(labels[second]) == {"big"}
    assert set(model.cannot_link("big", "small").refine().labels_[second]) == {"small"}


def test_two_lists_with_a_cannot_link_teach_what_parts_them():
    model = six_diseases(2).cannot_link(sample(ORDER == 0, 100), sample(ORDER == 1, 100)).refine()
    assert pd.crosstab(model.labels_, ORDER).max().sum() > 0.9 * 900


@pytest.mark.parametrize(("n_cohorts", "truth"), [(2, ORDER), (6, DISEASE), (None, ORDER)])
def test_many_cannot_links_between_single_patients_all_hold(n_cohorts, truth):
    model = six_diseases(n_cohorts)
    pairs = np.random.default_rng(0).integers(900, size=(500, 2))
    for a, b in pairs[truth[pairs[:, 0]] != truth[pairs[:, 1]]]:
        model.cannot_link([a], [b])
    assert model.refine().history_.at[1, "links_held"] == 1
    assert model.n_cohorts_ == (n_cohorts or 6)


def test_a_hundred_groups_are_kept_apart():
    model = six_diseases()
    for group in range(100):
        model.must_link(range(3 * group, 3 * group + 3), f"g{group}")
    model.cannot_link(*model.groups_).refine()
    assert model.cannot_links_ == list(combinations(model.groups_, 2))
    assert model.history_.at[1, "links_held"] == 1


def test_predict_says_when_patients_share_almost_no_codes_with_the_study():
    strangers = journeys_of([(0, 0, "x"), (1, 0, "y"), (2, 0, "d0-1")])
    with pytest.warns(UserWarning, match="2 patients of 3 share almost no codes"):
        assert len(six_diseases().predict(strangers)) == 3


def test_random_examples_never_make_a_sure_cohort():
    for seed in range(1, 41):
        rows = sample(DISEASE >= 0, 15, seed=seed)
        chances = six_diseases().answer(dict.fromkeys(rows, "random")).chances_["random"]
        assert chances.drop(rows).max() < 0.4
