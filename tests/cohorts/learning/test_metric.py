"""The metric follows feedback, and is a pure function of journeys, links and seed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import adjusted_rand_score as agreement
from threadpoolctl import threadpool_info

from idml_widget.cohorts import learning
from idml_widget.cohorts.learning import basis, teaching
from idml_widget.cohorts.learning.links import Links
from idml_widget.datasets import make_journeys
from tests.cohorts.learning.studies import (
    DISEASE,
    ORDER,
    all_apart,
    by_label,
    events,
    journeys_of,
    pretrained,
    run_round,
)


@pytest.fixture(scope="module")
def taught(metric):
    return run_round(metric, by_label(ORDER, 80), 2)[0]


@pytest.mark.parametrize("truth", [ORDER, DISEASE // 2])
def test_feedback_steers_the_same_patients_either_way(metric, truth):
    links = by_label(truth, 80)
    unlinked = ~links.linked(len(truth))
    assert agreement(truth[unlinked], run_round(metric, links)[1].labels[unlinked]) > 0.8


def test_lassos_that_agree_with_the_cohorts_do_not_spoil_them():
    journeys = make_journeys(2_000, random_state=1).to_journeys(verbose=False)
    disease = journeys.attributes["disease"].factorize()[0]
    metric = pretrained(journeys)
    before = learning.cluster(metric, Links(), n_cohorts=4, seed=0).labels
    patches = []
    for label in range(4):
        members = np.flatnonzero(disease == label)
        likeness = metric.embedding[members] @ metric.embedding[members[0]]
        patches.append(members[np.argsort(-likeness)[:40]])
    cohorts = run_round(metric, all_apart(*patches))[1]
    assert agreement(disease, cohorts.labels) > agreement(disease, before) - 0.03
    assert abs(cohorts.confidence.mean() - (cohorts.labels == disease).mean()) < 0.07


def test_only_the_lstm_sees_the_pace_of_visits():
    rng = np.random.default_rng(0)
    quickens = np.arange(400) % 2
    gaps = np.where(quickens[:, None], [9, 9, 9, 1, 1, 1], [1, 1, 1, 9, 9, 9])
    times = np.c_[np.zeros(400), np.cumsum(gaps * rng.uniform(0.5, 1.5, gaps.shape), axis=1)]
    rows = [(p, t, f"c{rng.integers(30)}") for p in range(400) for t in times[p]]
    scores = [
        agreement(quickens, run_round(metric, by_label(quickens, 50), 2)[1].labels)
        for metric in (pretrained(journeys_of(rows), use_lstm=use) for use in (True, False))
    ]
    assert scores[0] > 0.9 > 0.2 > scores[1]


def test_measurements_count_by_rank_whatever_their_unit():
    rng = np.random.default_rng(0)
    high = np.arange(300) % 2
    table = pd.DataFrame(
        [
            (p, t, f"lab{c}", rng.normal(2 * high[p] * (c == 0)))
            for p, t, c in np.ndindex(300, 4, 5)
        ],
        columns=["patient", "time", "code", "value"],
    )
    plain = pretrained(journeys_of(table, value="value"))
    skewed = pretrained(journeys_of(table.assign(value=np.exp(table["value"])), value="value"))
    np.testing.assert_allclose(plain.embedding, skewed.embedding, atol=1e-2)
    assert agreement(high, run_round(plain, by_label(high, 20), 2)[1].labels) > 0.7


def test_a_round_reaches_the_lstm_and_continues_from_its_weights(metric, taught):
    links, before = by_label(ORDER, 80), metric.encoder.weights.copy()
    losses = [
        [p.loss for p in learning.retrain(start, links, n_cohorts=2, seed=0) if p.loss is not None]
        for start in (metric, taught)
    ]
    assert np.mean(losses[0][-10:]) < np.mean(losses[0][:10])
    assert np.mean(losses[1][:30]) < np.mean(losses[0][:30])
    cell = slice(0, 4 * 32 * 64)
    assert np.abs(taught.encoder.weights[cell] - before[cell]).mean() > 1e-3
    assert (metric.encoder.weights == before).all()
    assert taught.patients is metric.patients


def test_withdrawn_feedback_fades(metric, taught):
    assert agreement(DISEASE, run_round(taught, by_label(DISEASE, 15))[1].labels) > 0.97
    assert (run_round(taught, Links())[0].embedding == metric.embedding).all()


def test_a_patients_place_does_not_depend_on_the_others(six_diseases, metric, taught):
    some = events()[events()["patient"].isin([5, 17, 640])]
    unseen = pd.DataFrame({"patient": [5, 17], "time": [0, 2.5], "code": "never seen"})
    for state in (metric, taught):
        np.testing.assert_allclose(state.transform(six_diseases), state.embedding, atol=1e-4)
        placed = state.transform(journeys_of(pd.concat([some, unseen])))
        np.testing.assert_allclose(placed, state.embedding[[5, 17, 640]], atol=1e-4)
        assert np.isfinite(state.transform(journeys_of(unseen))).all()


def test_a_large_study_is_learned_from_a_sample(six_diseases, monkeypatch):
    for name, value in {"SAMPLE": 400, "CHUNK": 250, "LANDMARKS": 300}.items():
        monkeypatch.setattr(basis, name, value)
    monkeypatch.setattr(teaching, "MAX_UNMARKED", 300)
    metric, cohorts = run_round(pretrained(six_diseases), by_label(DISEASE, 140))
    assert agreement(DISEASE, cohorts.labels) > 0.97
    np.testing.assert_allclose(metric.transform(six_diseases), metric.embedding, atol=1e-4)


def test_a_seed_gives_one_result_on_any_thread_and_no_global_state_changes(six_diseases, taught):
    def global_state():
        pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()  # noqa: NPY002
        return pools, generators, torch.get_num_threads()

    def study(_):
        with torch.no_grad():
            return run_round(pretrained(six_diseases), by_label(ORDER, 80), 2)[0].embedding

    before = global_state()
    with ThreadPoolExecutor(2) as pool:
        assert all((embedding == taught.embedding).all() for embedding in pool.map(study, "ab"))
    paused = learning.pretrain(six_diseases, seed=0, device="cpu")
    next(paused)
    assert global_state() == before
