"""Saving, replaying and exporting a study."""

import io
import json
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget import storage
from tests.cohorts.studies import fitted, journeys, tiny, worked_on


@pytest.fixture(scope="module")
def model():
    return worked_on()


def assert_same_study(a, b):
    pd.testing.assert_frame_equal(a.to_frame(), b.to_frame())
    pd.testing.assert_frame_equal(a.embedding_, b.embedding_)
    pd.testing.assert_frame_equal(a.history_, b.history_)
    pd.testing.assert_frame_equal(a.moves_, b.moves_)
    pd.testing.assert_frame_equal(a.chances_, b.chances_)
    pd.testing.assert_series_equal(a.answers_, b.answers_)
    assert a.reasons_ == b.reasons_
    assert a.cannot_links_ == b.cannot_links_
    assert a.snapshot().study.colours == b.snapshot().study.colours
    assert a.to_python() == b.to_python()


@pytest.mark.parametrize("mapped", [False, True])
def test_a_saved_study_reopens_the_same_and_goes_on_the_same(mapped, tmp_path):
    model = worked_on()
    if mapped:
        assert len(model.layout_)
    model.save(tmp_path / "study.idml")
    loaded = iw.CohortModel.load(tmp_path / "study.idml", journeys())
    assert loaded.get_params() == model.get_params()
    pd.testing.assert_frame_equal(loaded.audit(), model.audit())
    pd.testing.assert_frame_equal(loaded.transform(journeys(50)), model.transform(journeys(50)))
    assert_same_study(loaded, model)
    pd.testing.assert_frame_equal(loaded.layout_, model.layout_)
    assert_same_study(loaded.refine(), model.refine())


def test_files_of_format_1_still_open():
    visits = {f"p{n:02}": ["ab", "c", "ad"[n % 2], "efg"[n % 3]][n % 4 // 3 :] for n in range(24)}
    old = Path(__file__).with_name("formats")
    model = iw.CohortModel.load(old / "study-1.idml", tiny(visits))
    expected = pd.read_csv(old / "study-1.csv", index_col="patient")
    assert model.labels_.tolist() == expected["cohort"].tolist()
    np.testing.assert_allclose(model.layout_, expected[["x", "y"]], atol=1e-5)
    np.testing.assert_allclose(model.transform(tiny(visits)), model.embedding_, atol=1e-3)
    assert model.cannot_links_ == [("even", "odd")]
    assert model.refine().history_.index.tolist() == [0, 1, 2]

    replayed = iw.CohortModel.replay(old / "feedback-1.json", tiny(visits))
    assert replayed.to_frame()["group"].equals(model.to_frame()["group"])


def test_a_format_1_study_with_a_split_opens_whole_and_goes_on(tmp_path):
    old, patients = Path(__file__).with_name("formats"), journeys(120)
    model = iw.CohortModel.load(old / "split-1.idml", patients)
    expected = pd.read_csv(old / "split-1.csv", index_col="patient")
    found = model.to_frame().join(model.layout_).astype({"cohort": str, "group": object})
    pd.testing.assert_frame_equal(
        found, expected, check_dtype=False, check_names=False, check_index_type=False, atol=1e-5
    )
    assert model.history_["cohorts"].tolist() == [4, 4, 5]
    assert (model.predict(patients) == model.labels_).mean() > 0.85

    model.save(tmp_path / "again.idml")
    again = iw.CohortModel.load(tmp_path / "again.idml", patients)
    assert_same_study(again, model)
    script = {"journeys": patients}
    exec(model.to_python(), script)
    replayed = iw.CohortModel.replay(old / "split-1.json", patients)
    for other in (script["model"], replayed, again.refine()):
        assert other.to_frame()["group"].astype(object).equals(found["group"])
        assert sorted(other.cannot_links_) == sorted(model.cannot_links_)
        assert (other.labels_.astype(str) == found["cohort"]).mean() > 0.7


@pytest.mark.filterwarnings("ignore:The codes and values")
def test_the_file_holds_no_reading_and_no_code(tmp_path):
    table = pd.DataFrame(
        {"patient": range(30), "time": 0, "code": "SECRET", "value": np.linspace(7.123, 9.876, 30)}
    )
    iw.CohortModel(2).fit(iw.Journeys(table, codes="code", value="value")).save(tmp_path / "s")
    with zipfile.ZipFile(tmp_path / "s") as box:
        everything = b"".join(map(box.read, box.namelist()))
    assert b"SECRET" not in everything
    assert not any(
        kind(x).tobytes() in everything for x in table["value"] for kind in (np.float32, np.float64)
    )


def test_the_file_holds_no_ids(model, tmp_path):
    model.save(tmp_path / "study.idml")
    with zipfile.ZipFile(tmp_path / "study.idml") as box:
        everything = b"".join(map(box.read, box.namelist()))
    assert not any(patient.encode() in everything for patient in journeys().ids)


def test_a_failed_save_leaves_the_old_file_whole(model, tmp_path, monkeypatch):
    path = tmp_path / "study.idml"
    model.save(path)
    before = path.read_bytes()

    def disk_full(*arguments, **options):
        raise OSError("No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", disk_full)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_disk_that_fills_as_the_file_closes_leaves_nothing_behind(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"), storage.replacing(tmp_path / "s") as file:
            file.write(bytes(1000))  # which stays in the buffer
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("method", "name"), [("save", "s.idml"), ("export_feedback", "s.json")])
def test_a_file_with_work_that_the_new_one_lacks_is_kept(method, name, tmp_path):
    path, ids, model = tmp_path / name, journeys().ids, fitted()
    for edit in (
        lambda: model,
        lambda: model.must_link(ids[:3]),
        lambda: model.rename("Cohort 1", "a"),
    ):
        getattr(edit(), method)(path)
    assert list(tmp_path.iterdir()) == [path]

    audited = fitted().must_link(ids[:3]).rename("Cohort 1", "a")
    audited.audit({audited.audit_sample()[0]: None})
    getattr(audited, method)(path)
    for number, poorer in enumerate([model, fitted()], 1):
        before = path.read_bytes()
        with pytest.warns(UserWarning, match=f"kept as s.earlier-{number}"):
            getattr(poorer, method)(path)
        assert path.with_stem(f"s.earlier-{number}").read_bytes() == before


def test_a_file_whose_parts_disagree_is_refused(model, tmp_path):
    model.save(tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "whole") as box:
        members = {name: box.read(name) for name in box.namelist()}
    content = json.loads(members["manifest.json"])["content"]

    def npy(array):
        np.save(stream := io.BytesIO(), array)
        return stream.getvalue()

    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(huge := io.BytesIO(), claim)
    group = content["feedback"][0]["groups"][0][1]
    for part, damaged in [
        (content["cohorts"]["labels"], npy(np.zeros(5, np.int16))),
        (content["cohorts"]["labels"], npy(np.full(600, 99))),
        (content["cohorts"]["chances"], npy(np.zeros((600, 1), np.float32))),
        (content["round"]["embedding"], npy(np.full((600, 2), np.nan))),
        (content["round"]["embedding"], huge.getvalue()),
        (content["round"]["moved"], npy(np.zeros(599, bool))),
        (content["audit"]["sample"], npy(np.array([600]))),
        (group, npy(np.array([-1, -2]))),
        (group, npy(np.array([0.5]))),
    ]:
        with zipfile.ZipFile(tmp_path / "s", "w") as box:
            for name, data in (members | {part["$array"]: damaged}).items():
                box.writestr(name, data)
        with pytest.raises(ValueError, match="s is not a saved cohort study, or"):
            iw.CohortModel.load(tmp_path / "s", journeys())


def test_on_more_patients_a_name_follows_its_patients_or_is_dropped(tmp_path):
    def kinds(**sizes):
        return tiny(
            {f"{k}{n}": [k, k + k.upper()] for k, size in sizes.items() for n in range(size)}
        )

    model = iw.CohortModel(3, use_lstm=False).fit(kinds(a=30, b=20, c=10))
    for kind in "abc":
        model.rename(model.labels_[f"{kind}0"], f"kind {kind}")
    model.export_feedback(tmp_path / "f")
    more = iw.CohortModel.replay(tmp_path / "f", kinds(a=31, b=40, c=35))
    assert more.labels_[["a0", "b0", "c0"]].tolist() == ["kind a", "kind b", "kind c"]
    with pytest.warns(UserWarning, match="left out.*kind b.*kind c"):
        pooled = iw.CohortModel.replay(tmp_path / "f", kinds(a=31, b=20, c=10), n_cohorts=1)
    assert not {"kind b", "kind c"} & {*pooled.labels_}


def test_other_journeys_are_told_apart(tmp_path):
    visits = {"a": ["xy", "z"], "b": ["x"], "c": ["y", "z"]}
    iw.CohortModel().fit(tiny(visits)).save(tmp_path / "s")
    iw.CohortModel.load(tmp_path / "s", tiny(dict(reversed(visits.items()))))
    other = {"a": ["z", "xy"], "b": ["x"], "d": ["y"], "e": ["y"]}
    message = "1 patient of the study missing; 2 patients not in the study; 1 patient with other"
    with pytest.raises(ValueError, match=message):
        iw.CohortModel.load(tmp_path / "s", tiny(other))


def test_truncated_foreign_and_newer_files_are_refused(model, tmp_path):
    path = tmp_path / "study.idml"

    def refused(message):
        with pytest.raises(ValueError, match=message):
            iw.CohortModel.load(path, journeys())

    model.save(path)
    whole = path.read_bytes()
    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    for content in (b"", whole[: len(whole) // 2], flipped, b"id,code\n", pickle.dumps(print)):
        path.write_bytes(content)
        refused("study.idml is not a saved cohort study")

    with zipfile.ZipFile(path, "w") as box, box.open("0.npy", "w") as member:
        np.save(member, np.array([print]), allow_pickle=True)
    with zipfile.ZipFile(path, "a") as box:
        manifest = {"kind": "cohort study", "format": 1, "content": {"$array": "0.npy"}}
        box.writestr("manifest.json", json.dumps(manifest))
    refused("not a saved cohort study")

    storage.save(path, "rule run", {})
    refused("holds a rule run")
    storage.save(path, "cohort study", {}, version=99)
    refused("newer idml-widget")


def test_exported_python_and_json_replay_to_the_same_study(model, tmp_path):
    script = {"journeys": journeys()}
    exec(model.to_python(), script)
    assert_same_study(script["model"], model)

    model.export_feedback(tmp_path / "feedback.json")
    exported = json.loads((tmp_path / "feedback.json").read_bytes())
    assert exported["groups"] == {name: ids.tolist() for name, ids in model.groups_.items()}
    assert_same_study(iw.CohortModel.replay(tmp_path / "feedback.json", journeys()), model)


def test_a_study_without_a_seed_replays_too():
    model = iw.CohortModel(3, random_state=None).fit(journeys(50)).split("Cohort 1").refine()
    script = {"journeys": journeys(50)}
    exec(model.set_params(n_cohorts=3).refine().to_python(), script)
    assert script["model"].history_["cohorts"].tolist() == [3, 4, 3]
    assert_same_study(script["model"], model)


def test_replay_runs_nothing_but_feedback(tmp_path):
    path = tmp_path / "feedback.json"
    fitted().export_feedback(path)
    steps = [{"call": "save", "arguments": [str(tmp_path / "written")]}]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"steps": steps}))
    with pytest.raises(ValueError, match="'save', which is not feedback"):
        iw.CohortModel.replay(path, journeys())
    path.write_text("{")
    with pytest.raises(ValueError, match="not exported feedback"):
        iw.CohortModel.replay(path, journeys())


def test_csv_keeps_ids_and_names_as_text(tmp_path):
    model = iw.CohortModel().fit(tiny({"=1+1": ["a"], "007": ["b"]}))
    model.must_link(["007"], "@SUM(A1)").to_csv(tmp_path / "cohorts.csv")
    table = pd.read_csv(tmp_path / "cohorts.csv", dtype=str, keep_default_na=False)
    assert table[["patient", "group"]].to_numpy().tolist() == [["007", "'@SUM(A1)"], ["'=1+1", ""]]


def test_a_saved_study_holds_no_reading(tmp_path):
    data = iw.datasets.make_stays(60, random_state=0)
    data.events["value"] += 7_000  # far from any number that the study has of its own
    model = iw.CohortModel(2).fit(data.to_journeys())
    model.must_link(model.journeys_.ids[:5], "a").refine().save(tmp_path / "study.idml")
    with zipfile.ZipFile(tmp_path / "study.idml") as box:
        arrays = [np.load(box.open(name)) for name in box.namelist() if name.endswith(".npy")]
        assert not re.search(r"\b7\d{3}\b", box.read("manifest.json").decode())
    assert len(arrays) > 10
    assert not any(((array >= 7_000) & (array < 9_000)).any() for array in arrays)
