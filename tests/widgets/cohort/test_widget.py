"""The kernel's side of the cohort widget, through the real message format."""

import gc
import json
import threading
import weakref

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.cohorts.map import umap
from idml_widget.widgets.bridge.worker import WorkerThread
from tests.cohorts.studies import fitted, journeys, teach, tiny
from tests.widgets.view import Refused, View


def rows(*positions):
    return np.array(positions, np.int32)


@pytest.fixture
def show():
    widgets = []

    def show(*arguments, **options):
        widgets.append(iw.CohortWidget(*arguments, **options))
        return widgets[-1], View(widgets[-1])

    yield show
    for widget in widgets:
        widget.close()


def test_the_widget_gives_what_the_model_gives_alone(show):
    widget, view = show(journeys(), iw.CohortModel(4))
    pd.testing.assert_series_equal(widget.model.labels_, fitted().labels_)
    teach(widget.model, "disease")
    view.call("retrain")
    alone = teach(fitted(), "disease").refine()
    pd.testing.assert_series_equal(widget.model.labels_, alone.labels_)
    pd.testing.assert_frame_equal(widget.model.embedding_, alone.embedding_, check_exact=True)

    widget.wait()
    view.sync()
    np.testing.assert_array_equal(view.state["map"]["points"], alone.layout_.to_numpy().ravel())
    cohorts = view.state["cohorts"]
    assert [cohorts["list"][index]["name"] for index in cohorts["of"]] == alone.labels_.tolist()


def test_there_is_a_map_and_rounds_run_while_umap_is_not_ready(show, monkeypatch):
    def never(*arguments):
        while True:
            threading.Event().wait(0.01)
            yield iw.progress.Progress(umap.STAGE)

    monkeypatch.setattr(umap, "embed", never)
    widget, view = show(journeys())
    teach(widget.model, "disease")
    view.call("retrain")
    assert len(widget.model.history_) == 2
    view.sync()
    assert (len(view.state["map"]["points"]), view.state["map"]["umap"]) == (1200, False)

    view.call("stop")
    widget.wait()
    monkeypatch.undo()
    view.call("draw_map")
    widget.wait()
    view.sync()
    assert view.state["map"]["umap"]
    assert view.state["map"]["current"]


def test_a_loaded_study_gets_ready_for_answers_in_the_background(show, tmp_path):
    model = teach(fitted(), "disease").refine()
    model.layout_  # noqa: B018
    model.save(tmp_path / "study.idml")
    loaded = iw.CohortModel.load(tmp_path / "study.idml", journeys())
    learner = loaded.snapshot().study.round.learner
    overtaken = learner.prepare()
    next(overtaken)
    show(loaded)[0].wait()
    assert learner.ready
    assert not list(overtaken)
    answer = {journeys().ids[-1]: "COPD"}
    pd.testing.assert_series_equal(loaded.answer(answer).labels_, model.answer(answer).labels_)


def test_a_stopped_fit_can_be_started_again(show):
    widget, view = show(journeys())
    widget.stop()
    assert not hasattr(widget.wait().model, "labels_")
    assert view.sync() == {"training", "failure"}
    view.call("retrain")
    assert len(widget.model.labels_) == 600


def test_changes_in_a_cell_reach_the_view(show):
    widget, view = show(fitted())
    widget.wait()
    view.sync()
    view.messages.clear()
    widget.selection = journeys().ids[[5, 3]]
    assert view.messages == [({"changed": True}, None)]
    assert view.sync() == {"selection", "subject"}
    assert view.state["selection"].tolist() == [3, 5]

    widget.model.must_link(widget.selection, "mine")
    assert view.messages[-1] == ({"changed": True}, None)
    assert "map" not in view.sync()
    assert view.state["groups"]["list"][0]["rows"].tolist() == [3, 5]
    assert view.state["standing"]["untrained"]

    widget.model.fit(journeys(50))
    view.sync()
    assert (len(view.state["cohorts"]["of"]), len(widget.selection)) == (50, 0)


def test_a_failed_round_shows_its_cause_and_keeps_the_feedback(show):
    widget, view = show(teach(fitted(), "disease"))
    view.call("count_cohorts", n=2)
    view.call("retrain")
    assert len(widget.model.groups_) == 4
    view.sync()
    assert "cohorts" in view.state["failure"]
    view.call("count_cohorts", n=None)
    view.call("retrain")
    assert len(widget.wait().model.history_) == 2


def test_a_nameless_lasso_never_joins_a_group_unasked(show):
    widget, view = show(fitted())
    assert view.call("must_link", rows=rows(0, 1), group=None, ways=[]) is None
    conflict = view.call("must_link", rows=rows(1, 2), group=None, ways=[])
    assert list(conflict["waysOut"]) == ["move", "skip", "merge"]
    assert list(widget.model.groups_) == ["Group 1"]


def test_every_colouring_accounts_for_every_patient(show):
    widget, view = show(teach(fitted(), "disease").refine())
    view.sync()
    for by in view.state["colouring"]["choices"]:
        widget.colour_by = by
        view.sync()
        legend, classes = (view.state["colouring"][key] for key in ("legend", "classes"))
        sizes = np.bincount(classes, minlength=len(legend))
        assert [entry["size"] for entry in legend] == sizes.tolist()
        if by in ("sex", "course"):
            assert [legend[c]["name"] for c in classes] == journeys().attributes[by].tolist()
    with pytest.raises(ValueError, match="Did you mean 'age'"):
        widget.colour_by = "aeg"


def test_a_long_timeline_comes_in_pages_of_whole_visits(show):
    _, view = show(iw.CohortModel().fit(tiny({2**53 + 1: ["abc"] * 300, 7: ["a"]})))
    visits = []
    while len(visits) < 300:
        patient = view.call("patient", row=1, start=len(visits))
        assert len(patient["page"]) < 300
        visits += patient["page"]
    assert patient["id"] == "9007199254740993"
    assert [(v["time"], len(v["events"])) for v in visits] == [(f"Time {t}", 3) for t in range(300)]


def test_panels_answer_for_any_selection(show):
    _, view = show(teach(fitted(), "disease").refine(), truth="disease")
    for selected in (rows(0), rows(*range(600))):
        assert view.call("profile", rows=selected, against=None)["typical"]
    members = journeys().rows(fitted().matching("disease=COPD")).astype(np.int32)
    profile = view.call("profile", rows=members, against={"group": "diabetes"})
    assert ["disease=COPD", "100% (141 of 141)", "0% (0 of 30)"] in [
        line[:3] for line in profile["table"]
    ]
    assert "NMI" in [trace["name"] for trace in view.call("score_chart")["data"]]
    with pytest.raises(Refused, match="No code, title or attribute"):
        view.call("filter_by", query="zzzz")


def test_review_asks_again_about_a_patient_whose_answer_is_undone(show):
    widget, view = show(teach(fitted(), "disease").refine())
    everyone = rows(*range(600))
    card = view.call("next_to_review", among=everyone)
    chances = widget.model.chances_.iloc[card["row"]]
    assert card["cohorts"][0]["name"] == chances.idxmax()
    assert card["cohorts"][0]["chance"] == pytest.approx(chances.max())
    view.call("answer", row=card["row"], group="COPD", new=False, ways=[])
    assert widget.model.labels_.iloc[card["row"]] == "COPD"
    other = view.call("next_to_review", among=everyone)["row"]
    assert other != card["row"]
    view.call("undo")
    assert view.call("next_to_review", among=np.delete(everyone, other))["row"] == card["row"]


def test_a_journey_is_drawn_by_kind_with_curves_for_measurements(show):
    events = [("a", 0, "dx=x", None), ("a", 4, "dx=x", None), ("a", 1, "drug=p", None)]
    events += [
        ("a", 0, "Na", 130),
        ("a", 2, "Na", 141),
        ("b", 0, "dx=y", None),
        ("b", 0, "drug=q", None),
    ]
    table = pd.DataFrame(events, columns=["patient", "time", "code", "value"])
    patients = iw.Journeys(table, codes="code", value="value", unit="hours")
    _, view = show(iw.CohortModel().fit(patients))
    drawn = view.call("patient", row=0)["journey"]
    assert drawn["ends"] == ["0 h", "4 h"]
    lanes = {lane["kind"]: [line["at"] for line in lane["lines"]] for lane in drawn["lanes"]}
    assert lanes == {"dx": [[0, 1]], "drug": [[0.25]]}
    assert [(c["at"], c["values"], c["range"]) for c in drawn["curves"]] == [
        ([0, 0.5], [130, 141], "130 to 141")
    ]


def test_the_status_says_only_what_has_been_checked(show):
    widget, view = show(teach(fitted(), "disease").refine(), truth="disease")
    truth = journeys().attributes["disease"]

    def known():
        view.sync()
        return view.state["standing"]["known"]

    assert known() == "cohorts unchecked"
    assert "disease" not in [aspect["name"] for aspect in view.state["aspects"]]
    foreseen = (widget.model.labels_.astype(str) == truth).iloc[-12:].sum()
    widget.model.answer(truth.iloc[-12:])
    assert known() == f"foresaw {foreseen} of 12 answers; no audit"
    table = widget.model.audit(truth[widget.model.audit_sample()])
    assert known().startswith(f"audited: precision {table['precision'].min():.0%} (")
    view.call("learn_from_audit", ways=[])
    assert known().endswith("no audit")


def test_no_patient_data_is_in_what_a_notebook_saves(show):
    widget, view = show(iw.CohortModel().fit(tiny({"MARKER-1": ["§"], "MARKER-2": ["§b"]})))
    widget.selection = ["MARKER-1"]
    view.call("must_link", rows=rows(0), group="MARKER group", ways=[])
    saved = [widget.get_state(), widget._repr_mimebundle_(), repr(widget.model)]
    text = json.dumps(saved, ensure_ascii=False)
    assert "MARKER" not in text
    assert "§" not in text
    assert len(text) < 100_000


def test_a_model_with_feedback_is_not_refitted_by_mistake():
    with pytest.raises(ValueError, match="fitted to other journeys"):
        iw.CohortWidget(journeys(50), fitted())


def test_a_closed_widget_is_let_go():
    widget = iw.CohortWidget(journeys(12)).wait()
    widget.close()
    closed = weakref.ref(widget)
    del widget
    gc.collect()
    assert closed() is None


def test_closing_a_widget_ends_its_workers():
    widget = iw.CohortWidget(journeys())
    widget.model.refine()
    widget.retrain()
    widget.close()
    assert not any(isinstance(thread, WorkerThread) for thread in threading.enumerate())


def test_a_used_name_and_a_cannot_link_in_the_way_are_questions(show):
    widget, view = show(teach(fitted(), "disease").refine())
    model = widget.model
    links, copd = model.cannot_links_, journeys().rows(model.groups_["COPD"]).astype(np.int32)
    new = {"rows": rows(598, 599), "group": "COPD", "new": True}
    assert list(view.call("must_link", **new, ways=[])["waysOut"]) == ["add", "number"]
    assert view.call("must_link", **new, ways=["number"]) is None
    assert [len(model.groups_[name]) for name in ("COPD", "COPD 2")] == [30, 2]

    for name, arguments in [
        ("must_link", {"rows": copd, "group": "COPD 2", "ways": ["move"]}),
        ("must_link", {"rows": copd[:3], "group": "diabetes", "ways": ["merge"]}),
        ("merge", {"cohorts": ["diabetes", "COPD"], "ways": []}),
    ]:
        assert "cannot-link" in view.call(name, **arguments)["cause"]
        assert model.cannot_links_ == links
        assert view.call(name, **arguments | {"ways": [*arguments["ways"], "unlink"]}) is None
        assert "COPD" not in model.groups_
        model.undo()


def test_a_refused_filter_leaves_none_in_force(show):
    _, view = show(fitted())
    view.call("filter_by", query="course=stable")
    with pytest.raises(Refused):
        view.call("filter_by", query="coarse=stable")
    view.sync()
    assert view.state["filter"] is None


def test_a_round_does_not_swap_the_patient_under_review(show):
    widget, view = show(teach(fitted(), "disease"))
    everyone = rows(*range(600))
    row = view.call("next_to_review", among=everyone)["row"]
    widget.model.refine()
    assert view.call("next_to_review", among=everyone)["row"] != row
    assert view.call("next_to_review", among=everyone, showing=row)["row"] == row


@pytest.mark.filterwarnings("ignore:The codes and values")
def test_codes_with_one_title_are_told_apart(show):
    titles = {"I50.9": "Heart failure", "428.0": "Heart failure", "J44": "COPD"}
    codes = [*titles, "heart|low pressure|shock", "infection|low pressure|shock"]
    events = [(n, 0, code) for n in range(40) for code in (codes if n < 20 else ["other"])]
    table = pd.DataFrame(events, columns=["patient", "time", "code"])
    patients = iw.Journeys(table, codes="code", titles=titles)
    _, view = show(iw.CohortModel(2, use_lstm=False).fit(patients))
    profile = view.call("profile", rows=rows(*range(20)), against=None)
    lanes = view.call("patient", row=0)["journey"]["lanes"]
    shown = [text for _, text in profile["reasons"]]
    assert {"COPD", "428.0 Heart failure", "shock (heart)"} <= set(shown)
    for labels in (shown, [line["label"] for lane in lanes for line in lane["lines"]]):
        assert len(set(labels)) == len(codes)
    assert len({line[0] for line in profile["table"]}) == len(profile["table"])
