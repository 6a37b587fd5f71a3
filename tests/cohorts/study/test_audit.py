import numpy as np
import pandas as pd
import pytest

from idml_widget.cohorts.study.audit import Audit
from idml_widget.cohorts.study.cohorts import Cohorts
from tests.cohorts.studies import fitted, journeys

TRUTH = journeys().attributes["disease"].astype(object).where(lambda name: name == "COPD")


def taught():
    return fitted(None).answer(TRUTH.dropna().iloc[:10])


def test_an_audit_of_everyone_is_exact_and_changes_no_cohort():
    model = taught()
    labels, member = model.labels_, TRUTH.notna()
    ids = model.audit_sample(600)
    assert len(ids) == 590
    line = model.audit(TRUTH[ids]).loc["COPD"]
    inside = labels == "COPD"
    true = {
        "precision": member[inside].mean(),
        "recall": inside[member].mean(),
        "size": member.sum(),
    }
    for name, value in true.items():
        assert line[[name, f"{name}_low", f"{name}_high"]].tolist() == pytest.approx([value] * 3)
    assert model.labels_.equals(labels)


def test_answers_add_up_over_calls_and_only_for_the_sample():
    model = taught()
    ids = model.audit_sample(40)
    model.audit(TRUTH[ids[:15]])
    assert model.audit_sample(40).equals(ids)
    pd.testing.assert_frame_equal(
        model.audit(TRUTH[ids[15:]]), (t := taught()).audit(TRUTH[t.audit_sample(40)])
    )
    with pytest.raises(ValueError, match="not in the audit's sample"):
        model.audit(TRUTH.drop(ids).iloc[-3:])
    with pytest.raises(ValueError, match="Did you mean 'COPD'"):
        model.audit({ids[0]: "copd"})
    assert ids.isin(model.audit_sample(60)).all()
    assert len(model.answer(model.audit_answers_).answers_) == 50


@pytest.mark.parametrize(("precision", "missed"), [(0.3, 0.02), (0.7, 0.002), (0.97, 0.2)])
def test_the_intervals_hold_the_truth_nine_times_in_ten(precision, missed):
    rng = np.random.default_rng(0)
    labels = (np.arange(3_000) >= 200).astype(np.int16)
    chance = np.where(labels, 2 * missed * rng.random(3_000), precision)
    member = rng.random(3_000) < chance
    cohorts = Cohorts(labels, ("x", "rest"), np.column_stack([chance, 1 - chance]))
    true = {
        "precision": member[:200].mean(),
        "recall": member[:200].sum() / member.sum(),
        "size": member.sum(),
    }
    held = []
    for seed in range(100):
        audit = Audit.draw(cohorts, ["x"], np.empty(0, int), 80, seed)
        line = (
            audit.answered({row: "x" if member[row] else None for row in audit.sample})
            .estimates()
            .loc["x"]
        )
        held.append([line[f"{m}_low"] <= x <= line[f"{m}_high"] for m, x in true.items()])
    assert (np.mean(held, axis=0) >= 0.9).all()
