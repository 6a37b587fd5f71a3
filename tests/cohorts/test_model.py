import pickle
import random

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, mutual_info_score

import idml_widget as iw
from idml_widget.cohorts.study import undo
from tests.cohorts.studies import fitted, journeys, teach, tiny


def nmi(model, truth):
    return model.evaluate(truth).at["unlinked", "nmi"]


def test_feedback_steers_the_same_patients_toward_either_grouping():
    by_disease = teach(fitted(), "disease").refine()
    by_course = teach(fitted().set_params(n_cohorts=3), "course").refine()
    assert nmi(by_disease, "disease") > nmi(by_course, "disease") + 0.3
    assert nmi(by_course, "course") > nmi(by_disease, "course") + 0.3
    assert set(by_course.labels_) == set(journeys().attributes["course"])


def test_results_are_indexed_by_patient_and_are_copies():
    model = fitted()
    for table in (model.labels_, model.embedding_, model.confidence_):
        assert table.index.equals(journeys().ids)
    embedding = model.embedding_
    embedding.iloc[:] = 0
    assert model.embedding_.to_numpy().any()
    assert model.labels_.value_counts().index.tolist() == [f"Cohort {n}" for n in (1, 2, 3, 4)]


def test_a_seed_fixes_the_result_and_global_state_is_left_alone():
    def state():
        seeds = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()  # noqa: NPY002
        return seeds, random.getstate(), torch.get_num_threads()

    before = state()
    again = teach(clone(fitted()).fit(journeys()), "disease").refine()
    assert state() == before
    pd.testing.assert_frame_equal(again.embedding_, teach(fitted(), "disease").refine().embedding_)


def test_attributes_are_not_trained_on():
    data = iw.datasets.make_journeys(600, random_state=0)
    bare = iw.CohortModel(4).fit(data.to_journeys(attributes=None))
    pd.testing.assert_frame_equal(bare.embedding_, fitted().embedding_)


def test_it_is_a_scikit_learn_estimator():
    model = teach(fitted(), "disease")
    assert vars(clone(model)) == model.get_params()
    assert not hasattr(clone(model), "labels_")
    with pytest.raises(NotFittedError, match="Call fit"):
        clone(model).must_link(["a"])
    copied = pickle.loads(pickle.dumps(model))
    pd.testing.assert_series_equal(copied.refine().labels_, model.refine().labels_)


def test_undo_and_redo_walk_through_edits_and_rounds():
    model = fitted()
    first = model.labels_
    second = teach(model, "disease").refine().labels_
    assert model.history_.index.tolist() == [0, 1]
    pd.testing.assert_series_equal(model.undo().labels_, first)
    assert (len(model.history_), len(model.cannot_links_)) == (1, 6)
    assert model.undo().cannot_links_ == []
    pd.testing.assert_series_equal(model.redo().redo().labels_, second)


def test_only_so_many_rounds_are_kept_for_undo(monkeypatch):
    monkeypatch.setattr(undo, "MOST_ROUNDS", 2)
    model = fitted().refine().refine().refine().undo().undo()
    assert len(model.history_) == 2
    with pytest.raises(ValueError, match="nothing to undo"):
        model.undo()


def test_a_round_stopped_at_any_step_changes_nothing():
    model = teach(fitted(), "disease")
    steps = len(list(teach(fitted(), "disease").refine_steps()))
    for stop_after in (1, steps // 2, steps):
        job = model.refine_steps()
        for _ in range(stop_after):
            next(job)
        job.close()
    assert len(model.history_) == 1
    expected = teach(fitted(), "disease").refine().embedding_
    pd.testing.assert_frame_equal(model.refine().embedding_, expected)


def test_feedback_given_during_a_round_is_kept_for_the_next():
    model = teach(fitted(), "disease")
    job = model.refine_steps()
    next(job)
    model.must_link(journeys().ids[-3:], "late")
    list(job)
    assert "late" in model.groups_
    assert model.history_["groups"].tolist() == [0, 4]


def test_a_round_that_was_overtaken_is_refused():
    model = teach(fitted(), "disease")
    job = model.refine_steps()
    next(job)
    model.refine()
    with pytest.raises(ValueError, match="overtook"):
        list(job)
    assert len(model.history_) == 2


def test_few_cohorts_wear_the_colour_blind_safe_colours():
    model = fitted(10)
    for name in ("Cohort 1", "Cohort 9", "Cohort 10"):
        model.must_link(model.typical(name, 15), name.replace("Cohort", "Kind"))
    assert model.snapshot().study.colours["Kind 10"] == 0
    model.cannot_link(*model.groups_).set_params(n_cohorts=3).refine()
    assert model.snapshot().study.colours == {"Kind 1": 1, "Kind 9": 2, "Kind 10": 0}


def test_cohorts_keep_names_and_colours():
    model = fitted().rename("Cohort 2", "mine")
    before, colours = model.labels_, model.snapshot().study.colours
    model.must_link(model.typical("Cohort 1", 30), "named").refine()
    assert set(model.labels_) == {"named", "mine", "Cohort 3", "Cohort 4"}
    assert (model.labels_[before == "mine"] == "mine").mean() > 0.7
    assert model.snapshot().study.colours["mine"] == colours["mine"]

    moved = before.cat.rename_categories({"Cohort 1": "named"}).astype(str) != model.labels_.astype(
        str
    )
    assert model.moves_.index.equals(moved.index[moved])
    assert model.moves_["before"].tolist() == before[moved].tolist()


def test_evaluate_matches_the_definitions():
    model = teach(fitted(), "disease").refine()
    truth = journeys().attributes["disease"].iloc[:500].sample(frac=1, random_state=0)
    linked = np.concatenate(list(model.groups_.values()))
    for row, known in (("all", truth), ("unlinked", truth.drop(linked))):
        found = model.labels_[known.index]
        entropies = mutual_info_score(known, known) + mutual_info_score(found, found)
        expected = {
            "nmi": 2 * mutual_info_score(known, found) / entropies,
            "ari": adjusted_rand_score(known, found),
            "purity": pd.crosstab(known, found).max().sum() / len(known),
            "patients": len(known),
        }
        assert model.evaluate(truth).loc[row].to_dict() == pytest.approx(expected)
    by_round = model.evaluate("disease", by_round=True)
    pd.testing.assert_frame_equal(by_round.loc[0], fitted().evaluate("disease"))


def test_new_patients_are_placed_like_known_ones():
    model = teach(fitted(), "disease").refine()
    some = journeys().take(journeys().ids[-100:])
    np.testing.assert_allclose(model.transform(some), model.embedding_.iloc[-100:], atol=1e-4)
    assert (model.predict(some) == model.labels_.iloc[-100:]).all()
    np.testing.assert_allclose(model.predict_proba(some), model.chances_.iloc[-100:], atol=1e-3)

    new = iw.datasets.make_journeys(300, random_state=1).to_journeys()
    assert (model.predict(new).astype(str) == new.attributes["disease"].astype(str)).mean() > 0.7


def test_strays_are_pointed_out_and_dropped():
    model = fitted()
    wrong = model.typical("Cohort 2", 3)
    model.must_link([*model.similar(model.typical("Cohort 1", 1), 40), *wrong], "lasso")
    assert (model.strays_.loc[wrong, "group"] == "lasso").all()
    assert not model.drop_strays().groups_["lasso"].isin(wrong).any()
    assert len(model.groups_["lasso"]) >= 36


def test_suggestions_come_from_the_pool_and_skip_linked_patients():
    pool = journeys().ids[:200]
    assert len(fitted().suggest(7)) == 7
    model = teach(fitted(), "disease")
    offered = model.suggest(20, among=pool).index
    assert len(offered.intersection(pool)) == 20
    assert not any(offered.isin(ids).any() for ids in model.groups_.values())


VARIED = {name: [name * 2, "xy", name] for name in "abcde"}
ALIKE = {name: ["xy", "z"] for name in "abcde"}


@pytest.mark.parametrize(
    "visits",
    [
        *(dict(list(VARIED.items())[:n]) for n in (1, 2, 3, 5)),
        ALIKE,
        {name: [f"{name}x"] for name in "abcde"},
        VARIED | {"long": ["xy", "a"] * 5000},
    ],
    ids=["one", "two", "three", "five", "identical", "one visit each", "10,000 visits"],
)
def test_unusual_patients_work_throughout(visits):
    model = iw.CohortModel().fit(tiny(visits))
    if len(visits) > 1:
        model.cannot_link(["a"], ["b"])
    model.must_link(["a"]).refine()
    assert np.isfinite(model.embedding_).all(axis=None)
    assert np.isfinite(model.layout_).all(axis=None)
    assert len(visits) == 1 or model.labels_["a"] != model.labels_["b"]
    assert model.explain()["effect"].notna().all()
    assert len(model.suggest(10)) == max(len(visits) - 2, 0)


@pytest.mark.parametrize("kind", ["must", "cannot"])
def test_one_kind_of_link_alone_is_honoured(kind):
    model = fitted()
    a, b = model.typical("Cohort 1", 2)
    if kind == "must":
        b = model.typical("Cohort 2", 1)[0]
        model.must_link([a, b])
    else:
        model.cannot_link([a], [b])
    assert np.isfinite(model.refine().embedding_).all(axis=None)
    assert (model.labels_[a] == model.labels_[b]) == (kind == "must")
    assert model.history_.at[1, "links_held"] == 1


def test_ids_come_back_as_given():
    for ids in (["NA", "007", "7", str(2**53 + 1)], [7, 2**53, 2**53 + 1, 2**53 + 2]):
        model = iw.CohortModel().fit(tiny(dict(zip(ids, VARIED.values(), strict=False))))
        assert set(model.labels_.index.tolist()) == set(ids)
        assert model.must_link([ids[2]], "x").groups_["x"].tolist() == [ids[2]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: iw.CohortModel(6).fit(tiny(VARIED)), r"Too few patients \(5\) for 6"),
        (lambda: iw.CohortModel(2.5).fit(tiny(VARIED)), "whole number"),
        (lambda: iw.CohortModel(device="gpu").fit(tiny(VARIED)), "device 'gpu'"),
        (lambda: iw.CohortModel().fit(pd.DataFrame()), "Wrap a table"),
        (lambda: iw.CohortModel(use_lstm="yes").fit(tiny(VARIED)), "True, False or 'only'"),
        (lambda: iw.CohortModel(aspects={"timeing": 0}).fit(tiny(VARIED)), "mean 'timing'"),
        (lambda: iw.CohortModel(aspects={"timing": -1}).fit(tiny(VARIED)), "from 0 to 10"),
        (lambda: iw.CohortModel(aspects={"codes": 0}).fit(tiny(VARIED)), "something to go by"),
        (lambda: fitted().answer(["a"]), "dict or Series"),
        (lambda: fitted().answer({journeys().ids[0]: True}), "not True or False"),
        (lambda: fitted().must_link(journeys().ids[:3], because="zzzz"), "zzzz"),
        (lambda: fitted().audit(), "audit_sample"),
        (lambda: fitted().evaluate("desease"), "Did you mean 'disease'"),
        (lambda: fitted().evaluate(pd.Series([1, 2])), "Index the labels by patient id"),
        (lambda: fitted().explain("cohort1"), "Did you mean 'Cohort 1'"),
        (lambda: teach(fitted().set_params(n_cohorts=2), "disease").refine(), "cohorts"),
    ],
)
def test_bad_settings_are_explained(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
