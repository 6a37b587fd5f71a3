"""The synthetic data holds what it says it holds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import cross_val_score

import idml_widget as iw


@pytest.fixture(scope="module")
def discharges():
    return iw.datasets.make_discharges(random_state=0)


def test_a_seed_fixes_the_data():
    for make in (
        lambda seed: iw.datasets.make_journeys(20, random_state=seed).events,
        lambda seed: iw.datasets.make_discharges(20, random_state=seed),
    ):
        pd.testing.assert_frame_equal(make(1), make(1))
        assert not make(1).equals(make(2))


def test_one_patient_or_record_is_enough_and_none_is_refused():
    assert len(iw.datasets.make_journeys(1).to_journeys()) == 1
    assert len(iw.read_nis(iw.datasets.make_discharges(1))) == 1
    for make in (iw.datasets.make_journeys, iw.datasets.make_discharges):
        with pytest.raises(ValueError, match="at least 1"):
            make(0)


def test_journeys_hold_two_independent_groupings_one_of_which_needs_order():
    data = iw.datasets.make_journeys(1_200, random_state=0)
    journeys = iw.Journeys(data.events, "patient", "time", "code", attributes=data.patients)
    assert (journeys.vocabulary["title"] != "").all()
    assert "P0000" not in repr(data)
    disease, course = journeys.attributes["disease"], journeys.attributes["course"]
    assert normalized_mutual_info_score(disease, course) < 0.01

    events = journeys.to_frame()
    events["late"] = events["visit"] / events.groupby("patient")["visit"].transform("max") - 0.55
    by_code = events.groupby(["patient", "code"])["late"]
    counts, timing = by_code.size().unstack(fill_value=0), by_code.sum().unstack(fill_value=0)

    def accuracy(features, labels):
        model = LogisticRegression(max_iter=500)
        return cross_val_score(model, features.to_numpy(), labels.to_numpy(object), cv=2).mean()

    moving = course != "stable"
    assert 0.8 < accuracy(np.log1p(counts), disease) < 0.99
    assert accuracy(np.log1p(counts)[moving], course[moving]) < 0.6
    assert accuracy(timing[moving], course[moving]) > 0.9


def test_discharges_have_real_codes_filled_in_from_the_left(discharges):
    items = iw.read_nis(discharges).items
    assert (items.loc[items["field"].isin(["DX", "PR"]), "title"] != "").all()
    filled = discharges.filter(regex=r"^DX\d").notna().to_numpy()
    assert filled[:, 0].all()
    assert (filled[:, :-1] >= filled[:, 1:]).all()


def test_planted_rules_beat_their_parts_and_decoys_do_not(discharges):
    records = iw.read_nis(discharges)
    died = records.mask("DIED=1")

    def gain(items):
        parts = ([other for other in items if other != item] for item in items)
        return died[records.mask(*items)].mean() / max(died[records.mask(*p)].mean() for p in parts)

    for rule in discharges.attrs["planted"]:
        assert gain(rule["antecedents"]) > 3
    for decoy in discharges.attrs["decoys"]:
        assert gain(decoy["antecedents"]) < 1.2 or records.mask(*decoy["antecedents"]).sum() <= 5
