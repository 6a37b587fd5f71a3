import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.cohorts.saving.fingerprint import Fingerprint

DATA = iw.datasets.make_journeys(400, random_state=0)
EVENTS = DATA.events
# Every fourth patient is new, so rows shift; some of the others have new visits.
LATER = (EVENTS["patient"].str[1:].astype(int) % 4 == 0) | (EVENTS["time"] > "2021-03-01")


def read(events, **options):
    patients = DATA.patients[DATA.patients["patient"].isin(events["patient"])]
    return iw.Journeys(events, codes="code", attributes=patients, **options)


@cache
def _study():
    model = iw.CohortModel(use_lstm=False).fit(read(EVENTS[~LATER]))
    disease, ids = model.journeys_.attributes["disease"], model.journeys_.ids
    model.must_link(ids[disease == "COPD"][:20], "COPD", because="J44*")
    model.answer({ids[disease == "diabetes"][0]: None}).cannot_link(ids[-1:], ids[-2:-1]).refine()
    model.rename(model.labels_[disease == "diabetes"].mode()[0], "sugar")
    model.audit({model.audit_sample(20)[0]: None})
    return model


def test_feedback_and_names_stay_and_the_moves_are_listed(tmp_path):
    before, newer = _study(), read(EVENTS)
    model = copy.copy(before).update(newer)
    assert model.journeys_ is newer
    assert model.groups_["COPD"].equals(before.groups_["COPD"])
    assert (model.cannot_links_, model.reasons_) == (before.cannot_links_, before.reasons_)
    assert model.answers_.equals(before.answers_)
    assert model.audit_answers_.equals(before.audit_answers_)
    assert not model.snapshot().study.audit.is_of(model.snapshot().study.cohorts)
    assert set(model.labels_) == set(before.labels_)

    was, now = before.labels_.astype(str).reindex(newer.ids), model.labels_.astype(str)
    expected = pd.DataFrame({"before": was.fillna("(new)"), "after": now})[was != now]
    assert model.moves_.astype(str).to_dict() == expected.to_dict()
    assert model.history_["moved"].iloc[-1] == (was.notna() & (was != now)).sum() < 20
    disease = newer.attributes["disease"][was.isna()]
    assert (now[disease.index[disease == "diabetes"]] == "sugar").mean() > 0.8
    scored = model.evaluate("disease", by_round=True).xs("all", level=1)["patients"]
    assert scored.tolist() == [300, 300, 400]
    kept = before.layout_.index
    assert np.corrcoef(before.layout_["x"], model.layout_.loc[kept, "x"])[0, 1] > 0.8

    model.save(tmp_path / "study.idml")
    assert iw.CohortModel.load(tmp_path / "study.idml", newer).labels_.equals(model.labels_)
    model.export_feedback(tmp_path / "feedback.json")
    again = iw.CohortModel.replay(tmp_path / "feedback.json", before.journeys_, newer)
    assert again.labels_.equals(model.labels_)
    assert model.to_python().endswith("model.update(journeys_2)\n")
    assert model.undo().labels_.equals(before.labels_) and model.journeys_ is before.journeys_
    assert model.redo().journeys_ is newer


@pytest.mark.parametrize("newer", [LATER, LATER | (EVENTS["time"] > "2020-01-01")])
def test_an_extract_of_what_is_new_gives_the_whole(newer):
    joined, whole = read(EVENTS[~LATER]).updated(read(EVENTS[newer])), read(EVENTS)
    assert Fingerprint.of(joined).differences(Fingerprint.of(whole)) == []
    pd.testing.assert_frame_equal(joined.attributes, whole.attributes)


def test_absent_patients_stay_unless_they_are_dropped():
    gone = _study().groups_["COPD"][:3].union(_study().journeys_.ids[-1:])
    newer = read(EVENTS[~EVENTS["patient"].isin(gone)])
    assert len(copy.copy(_study()).update(newer).groups_["COPD"]) == 20
    model = copy.copy(_study()).update(newer, drop_absent=True)
    assert (len(model.groups_["COPD"]), model.cannot_links_) == (17, [])
    assert not any(patient in model.to_python() for patient in gone)


def test_the_newer_extract_takes_the_steps_of_the_study():
    def designed(journeys):
        return journeys.without("Z*").around("first", 0, "400D")

    model = iw.CohortModel(4, use_lstm=False).fit(designed(read(EVENTS[~LATER])))
    model.update(read(EVENTS))
    assert model.journeys_.to_frame().equals(designed(read(EVENTS)).to_frame())


def test_an_extract_that_was_read_otherwise_changes_nothing():
    model = copy.copy(_study())
    for newer, message in (
        (read(EVENTS, window="30D"), "differ in their window"),
        (read(EVENTS.assign(code="x" + EVENTS["code"]), systems={}), "share no code"),
    ):
        with pytest.raises(ValueError, match=message):
            model.update(newer)
    assert model.snapshot().study is _study().snapshot().study
