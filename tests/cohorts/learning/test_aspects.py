"""What likeness is based on."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import idml_widget as iw
from idml_widget.cohorts.learning import encoder
from tests.cohorts.learning.studies import DISEASE, ORDER, journeys_of, noise, sample, six_diseases

ROWS = np.arange(160)
ORGAN, HOSPITAL, LEVEL, ORDERED = (ROWS >> bit & 1 for bit in range(4))


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(encoder, "PRETRAINING", 20)


def coded(mark="=", seed=0):
    """Diagnoses follow the organ, and drugs the hospital. `seed` changes only the drugs."""
    own, drugs = np.random.default_rng(9), np.random.default_rng(seed)
    rows = [(p, t, f"dx{mark}{ORGAN[p]}x{own.integers(8)}") for p in ROWS for t in range(4)]
    rows += [
        (p, drugs.integers(9), f"drug{mark}{HOSPITAL[p]}x{drugs.integers(8)}")
        for p in ROWS
        for _ in range(9)
    ]
    return journeys_of(rows, attributes=pd.DataFrame({"patient": ROWS, "age": 50 + 30 * LEVEL}))


def agrees(model, truth):
    return adjusted_rand_score(truth, model.labels_)


def test_a_kind_of_code_with_no_weight_leaves_no_trace_even_in_the_lstm():
    a, b = (iw.CohortModel(2, aspects={"drug": 0}).fit(coded(seed=seed)) for seed in (0, 1))
    assert a.aspects_.to_dict() == {"drug": 0, "dx": 1, "timing": 1, "age": 0}
    np.testing.assert_array_equal(a.embedding_, b.embedding_)
    assert agrees(a, ORGAN) == 1


def test_new_aspects_apply_at_the_next_round_and_keep_the_feedback():
    model = iw.CohortModel(2, aspects={"dx": 0}).fit(coded())
    assert agrees(model, HOSPITAL) == 1
    model.cannot_link([0], [7]).set_params(aspects={"age": 5}).refine()
    assert agrees(model, LEVEL) == 1
    assert model.cannot_links_ == [([0], [7])]
    script = {"journeys": coded()}
    exec(model.to_python(), script)
    assert script["model"].labels_.equals(model.labels_)


def test_codes_in_one_column_do_as_codes_by_kind():
    by_kind, prefixed = (iw.CohortModel(4).fit(coded(mark)) for mark in ("=", "//"))
    np.testing.assert_array_equal(by_kind.embedding_, prefixed.embedding_)


@pytest.mark.parametrize(("aspects", "truth"), [(None, LEVEL), ({"values": 0}, ORDERED)])
def test_values_count_for_more_than_which_tests_were_ordered(aspects, truth):
    rng = np.random.default_rng(0)
    rows = [
        (p, t, f"test{test}", rng.normal(3 * LEVEL[p]))
        for p in ROWS
        for t in range(4)
        for test in range(8 if ORDERED[p] else 4)
    ]
    table = pd.DataFrame(rows, columns=["patient", "time", "code", "value"])
    assert (
        agrees(iw.CohortModel(2, aspects=aspects).fit(journeys_of(table, value="value")), truth)
        > 0.9
    )


def test_noise_is_said_to_have_no_structure():
    with pytest.warns(UserWarning, match="no more than by chance"):
        model = iw.CohortModel().fit(noise())
    assert (model.has_structure_, model.n_cohorts_) == (False, 1)
    assert model.set_params(n_cohorts=4).refine().confidence_.mean() < 0.3
    assert six_diseases().has_structure_
    assert agrees(six_diseases(), DISEASE) > 0.99


def test_the_lstm_alone_goes_on_training_on_the_links(monkeypatch):
    monkeypatch.undo()
    model = six_diseases(2, "only")
    assert agrees(model, ORDER) < 0.1
    model.must_link(sample(ORDER == 0, 150), "a").must_link(sample(ORDER == 1, 150), "b")
    first = model.cannot_link("a", "b").refine().losses_
    second = model.refine().losses_
    assert np.mean(second[:5]) < np.mean(first[:5])
    assert agrees(model, ORDER) > 0.5
