"""Studies too small, too uniform or too lopsided to learn much from still give a sound result."""

import copy

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.cohorts.learning import encoder
from tests.cohorts.learning.studies import journeys_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:The codes and values")

STUDIES = {
    **{
        f"{n} patients": [(p, t, f"c{p + t}") for p in range(n) for t in range(2)]
        for n in (1, 2, 3, 5)
    },
    "identical": [(p, t, f"c{t}") for p in range(60) for t in range(3)],
    "one visit each": [(p, 0, f"c{p % 4}") for p in range(60)],
    "nothing in common": [(p, 0, f"c{p}") for p in range(60)],
}


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(encoder, "PRETRAINING", 3)
    monkeypatch.setattr(encoder, "RETRAINING", 3)


def check(model):
    labels, chances = model.refine().labels_, model.chances_
    assert np.isfinite(model.embedding_).all(axis=None)
    assert set(labels) == set(chances.columns)
    assert (chances >= 0).all(axis=None)
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert model.history_["links_held"].fillna(1).iloc[-1] == 1
    assert model.suggest(4).index.is_unique
    assert model.strays_["chance"].between(0, 1).all()
    assert model.predict(model.journeys_).notna().all()
    return labels


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.parametrize("use_lstm", [True, False, "only"])
def test_every_kind_of_feedback(name, use_lstm):
    fitted = iw.CohortModel(use_lstm=use_lstm).fit(journeys_of(STUDIES[name]))
    ids = fitted.journeys_.ids
    feedback = [lambda m: m, lambda m: m.must_link(ids[:2]), lambda m: m.must_link(ids)]
    if len(ids) > 1:
        feedback += [
            lambda m: m.cannot_link(ids[:1], ids[1:2]),
            lambda m: m.answer({ids[0]: None}),
            lambda m: m.answer({ids[0]: "a", ids[1]: None}),
            lambda m: m.answer({ids[0]: "a", ids[1]: "b"}).cover_everyone(),
        ]
    for give in feedback:
        check(give(copy.copy(fitted)))


def test_there_are_as_many_cohorts_as_the_distinct_patients_allow():
    for name, asked, formed in [
        ("5 patients", 5, 5),
        ("one visit each", 6, 4),
        ("identical", 3, 1),
    ]:
        assert iw.CohortModel(asked).fit(journeys_of(STUDIES[name])).n_cohorts_ == formed


def test_readings_may_be_constant_missing_or_absent_later():
    table = pd.DataFrame(STUDIES["one visit each"], columns=["patient", "time", "code"])
    valued = table.assign(value=np.tile([1.0, np.nan, 2.0, 3.0, 1.0, np.nan, np.nan, 9.0], 8)[:60])
    with_values, without = journeys_of(valued, value="value"), journeys_of(table)
    for trained, other in ((with_values, without), (without, with_values)):
        assert np.isfinite(iw.CohortModel().fit(trained).transform(other)).all(axis=None)
