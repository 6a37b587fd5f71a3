"""Cells that are run again, kernels that restart, and the study's file."""

import errno
import random

import numpy as np
import pytest

import idml_widget as iw
from idml_widget.cohorts.study import rounds
from tests.cohorts.studies import journeys
from tests.widgets.view import Refused, View

N = 60
IDS = journeys(N).ids


def quick(n_cohorts=None):
    return iw.CohortModel(n_cohorts, use_lstm=False)


def read_again():
    return iw.datasets.make_journeys(N, random_state=0).to_journeys()


def groups(view):
    return [group["name"] for group in view.settled()["groups"]["list"]]


def note(view):
    return (view.settled()["studies"]["note"] or {}).get("text", "")


def saved(path):
    return list(iw.CohortModel.load(path, journeys(N)).groups_)


def test_every_name_for_the_model_stays_with_the_map(notebook):
    model = notebook.run("a", iw.CohortWidget, journeys(N), quick()).widget.model
    with pytest.raises(ValueError, match="nonsense"):
        notebook.run("a", iw.CohortWidget, journeys(N), quick(), truth="nonsense")
    data = iw.datasets.make_journeys(N, random_state=0)
    data.patients["ward"] = ["east", "west"] * (N // 2)
    given = quick()
    view = notebook.run("a", iw.CohortWidget, data.to_journeys(), given)
    assert view.widget.model is model
    model.must_link(IDS[:3], "by the old name", because="ward=east")
    view.messages.clear()
    given.must_link(IDS[3:6], "by the new")
    assert view.messages == [({"changed": True}, None)]
    assert groups(view) == list(model.groups_) == ["by the old name", "by the new"]

    view = notebook.run("a", iw.CohortWidget, read_again(), model)
    assert note(view).startswith("Your study is as you left it: 2 groups")
    assert list(view.widget.model.undo().groups_) == ["by the old name"]


def test_other_settings_and_other_cells_list_a_study_and_its_own_resume_it(notebook):
    first = notebook.run("a", iw.CohortWidget, journeys(N), quick(2)).widget.model
    first.must_link(IDS[:3], "first")
    view = notebook.run("a", iw.CohortWidget, journeys(N), quick(3))
    assert groups(view) == []
    assert "earlier study of these patients: 1 group, 2 cohorts" in note(view)
    view.widget.model.must_link(IDS[:3], "second")

    view = notebook.run("a", iw.CohortWidget, journeys(N), quick(3))
    assert (groups(view), len(view.widget.earlier_studies)) == (["second"], 1)
    view.widget.restore()
    assert groups(view) == ["first"]
    view.call("open", key=view.state["studies"]["list"][0][0])
    assert groups(view) == ["second"]
    assert notebook.run("a", iw.CohortWidget, journeys(N), quick(2)).widget.model is first

    other = notebook.run("b", iw.CohortWidget, journeys(N), quick(2))
    assert (groups(other), len(other.widget.earlier_studies)) == ([], 2)
    with pytest.raises(ValueError, match="no earlier study"):
        notebook.run("c", iw.CohortWidget, journeys(20), quick()).widget.restore()


def test_a_cell_that_loads_a_file_offers_the_later_work(notebook, tmp_path):
    quick().fit(journeys(N)).must_link(IDS[:3], "saved").save(tmp_path / "s")

    def cell():
        return notebook.run("a", iw.CohortWidget, iw.CohortModel.load(tmp_path / "s", journeys(N)))

    cell().widget.model.must_link(IDS[3:6], "later")
    view = cell()
    assert groups(view) == ["saved"]
    view.call("open", key=view.state["studies"]["note"]["key"])
    assert groups(view) == ["saved", "later"]


@pytest.mark.parametrize("discard", ["undo", "start_over"])
def test_discarded_work_does_not_come_back(notebook, discard):
    view = notebook.run("a", iw.CohortWidget, journeys(N), quick())
    view.widget.model.must_link(IDS[:3], "discarded")
    gate = notebook.gate(rounds, "first_study")
    gate.clear()
    view.call(discard)
    view = notebook.run("a", iw.CohortWidget, journeys(N), quick())
    gate.set()
    assert groups(view) == []
    assert "as you left it" not in note(view)


def test_a_path_is_opened_kept_up_to_date_and_loses_nothing(notebook, tmp_path):
    path = tmp_path / "study.idml"

    def cell(model):
        return notebook.run("a", iw.CohortWidget, read_again(), model, path=path)

    view = cell(quick(2))
    model = view.widget.model.must_link(IDS[:3], "kept").must_link(IDS[3:6], "undone")
    assert groups(view) == saved(path) == ["kept", "undone"]
    model.undo()
    assert groups(view) == saved(path) == ["kept"]
    model.save(path)
    assert cell(quick(2)).widget.wait().model is model
    assert list(tmp_path.iterdir()) == [path]

    notebook.restart()
    before = path.read_bytes()
    view = cell(quick(3))
    assert view.sync() >= {"map"}
    assert view.state["map"]["current"]
    assert note(view).endswith("round 0. It was begun with n_cohorts=2, unlike this cell.")
    assert path.read_bytes() == before
    view.call("start_over")
    assert groups(view) == saved(path) == []
    assert saved(tmp_path / "study.earlier-1.idml") == ["kept"]

    notebook.restart()
    view = cell(quick(3))
    assert "study.earlier-1.idml" in note(view)
    view.widget.restore()
    assert groups(view) == saved(path) == ["kept"]
    assert (
        notebook.run("b", iw.CohortWidget, journeys(N), path=path).widget.model is view.widget.model
    )

    notebook.restart()
    assert groups(notebook.run("a", iw.CohortWidget, quick().fit(journeys(N)), path=path)) == [
        "kept"
    ]
    with pytest.raises(ValueError, match=r"other journeys.*give another path"):
        notebook.run("a", iw.CohortWidget, journeys(20), path=path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        notebook.run("a", iw.CohortWidget, journeys(N), path=tmp_path / "none" / "study.idml")
    assert saved(path) == ["kept"]


def test_what_another_kernel_wrote_to_the_file_is_kept(notebook, tmp_path):
    path = tmp_path / "study.idml"
    view = notebook.run("a", iw.CohortWidget, journeys(N), quick(), path=path)
    view.settled()
    iw.CohortModel.load(path, journeys(N)).must_link(IDS[:3], "theirs").save(path)
    view.widget.model.must_link(IDS[:3], "mine")
    assert groups(view) == saved(path) == ["mine"]
    assert saved(tmp_path / "study.earlier-1.idml") == ["theirs"]


def test_a_failed_save_shows_until_one_succeeds(notebook, tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    view = notebook.run("a", iw.CohortWidget, journeys(N), quick(), path=tmp_path / "s")
    view.settled()
    with monkeypatch.context() as patch:
        patch.setattr(np.lib.format, "write_array", full)
        view.widget.model.must_link(IDS[:3], "unsaved")
        with pytest.raises(OSError, match="No space"):
            view.widget.wait()
        view.sync()
        assert view.state["file"]["error"] == "No space left on device"
        view = notebook.run("a", iw.CohortWidget, journeys(N), quick(), path=tmp_path / "s")
    view.call("save")
    assert groups(view) == saved(tmp_path / "s") == ["unsaved"]
    assert view.state["file"] == {"name": "s", "busy": False, "error": None}


class Expected:
    """What should be on screen: for each of the cell's settings, a line of (groups, round)."""

    FRESH = ((), 0)

    def __init__(self):
        self.setting, self.lines, self.aside = 2, {2: ([self.FRESH], 0)}, set()

    @property
    def shown(self):
        line, at = self.lines[self.setting]
        return line[at]

    def then(self, groups, round):
        line, at = self.lines[self.setting]
        self.lines[self.setting] = [*line[: at + 1], (groups, round)], at + 1

    def move(self, by):
        line, at = self.lines[self.setting]
        if possible := 0 <= at + by < len(line):
            self.lines[self.setting] = line, at + by
        return possible


@pytest.mark.parametrize("seed", range(2))
def test_a_random_sequence_shows_what_a_simple_model_does(notebook, tmp_path, seed):
    rng, expected, path = random.Random(seed), Expected(), tmp_path / "study.idml"
    gate, names = notebook.gate(rounds, "next_round"), {}

    def cell():
        model, data = quick(expected.setting), rng.choice([journeys(N), read_again()])
        names.setdefault(expected.setting, []).append(model)
        return notebook.run("a", iw.CohortWidget, data, model, path=path)

    def add_group(turn):
        shown, round = expected.shown
        view.call("must_link", rows=np.int32([turn]), group=f"g{turn}", ways=[], new=True)
        expected.then((*shown, f"g{turn}"), round)

    view = cell()
    view.settled()
    moves = ["group"] * 3 + ["undo", "redo", "round", "stop", "rerun", "reload", "other", "over"]
    for turn in range(50):
        move, (shown, round) = rng.choice([*moves, "restart", "rerun in a round"]), expected.shown
        if move == "group":
            add_group(turn)
        elif move in ("undo", "redo"):
            if expected.move(-1 if move == "undo" else 1):
                view.call(move)
            else:
                with pytest.raises(Refused, match="nothing to"):
                    view.call(move)
        elif move in ("round", "stop", "rerun in a round"):
            gate.clear()
            notebook.reached.clear()
            view.call("retrain")
            notebook.reached.wait()
            if rng.random() < 0.5:
                add_group(turn)
            if move == "stop":
                view.call("stop")
                view.settled()
            else:
                view = view if move == "round" else cell()
                expected.then(expected.shown[0], round + 1)
            gate.set()
        elif move == "rerun":
            view = cell()
        elif move == "reload":
            view = View(view.widget)
        elif move == "over":
            expected.aside.add(shown)
            view.call("start_over")
            expected.then(*Expected.FRESH)
        elif move == "other":
            if expected.shown == Expected.FRESH:  # a study without work is not kept
                del expected.lines[expected.setting], names[expected.setting]
            expected.aside.add(shown)
            expected.setting = 5 - expected.setting
            expected.lines.setdefault(expected.setting, ([Expected.FRESH], 0))
            view = cell()
        elif move == "restart":
            notebook.restart()
            names.clear()
            expected.lines = {expected.setting: ([expected.shown], 0)}
            view = cell()

        assert (tuple(groups(view)), view.state["standing"]["round"]) == expected.shown, move
        for model in [*names[expected.setting], iw.CohortModel.load(path, journeys(N))]:
            assert (tuple(model.groups_), len(model.history_) - 1) == expected.shown, move

    # Whatever was put aside is still to be had, even after a restart.
    within_reach = [saved(file) for file in tmp_path.iterdir()]
    for shown in expected.aside:
        assert any(found[: len(shown)] == list(shown) for found in within_reach)
