"""The rule widget shows what Python has, whatever is run again or changed meanwhile."""

import io
import random

import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.rules.miner import CuckooRuleMiner
from tests.cohorts.studies import fitted, journeys, teach
from tests.widgets.rules.test_widget import QUERY, small, until
from tests.widgets.view import Refused, View


def status(view):
    return view.settled()["result"]["status"]


def test_a_paused_search_gives_the_rules_on_show(notebook, records):
    view = notebook.run("a", iw.RuleWidget, records, small(generations=3), pace=1e-6)
    miner = view.widget.miner
    for consequent in ("DIED=1", "FEMALE=1"):
        until(view, "Generation 0 of")
        view.call("pause")
        page = view.call("page", query=QUERY, number=0)
        table = pd.read_csv(io.BytesIO(view.call("csv", query=QUERY).tobytes()))
        assert len(miner.rules_) == len(table) == page["total"] > 0
        assert set(miner.rules_["consequents"]) == {frozenset([consequent])}
        assert consequent in miner.explain(0).sentence
        with pytest.raises(ValueError, match="has not ended"):
            miner.shortlist()
        view.call("resume")
        assert status(view).startswith("Finished")  # at that pace, only if wait() ignores it
        view.call("configure", name="consequent", value=["FEMALE=1"])
        view.call("run")
        view.sync()
    until(view, "Generation 0 of")
    finished = miner.findings_
    for command in ("end", "end"):
        view.call(command)
    assert view.widget.wait().miner.findings_ is not finished


def test_a_rerun_never_shows_old_rules_as_new(notebook, records):
    miner = small(generations=2)
    view = notebook.run("a", iw.RuleWidget, records, miner, pace=1e-6)
    view.settled()
    view.call("configure", name="consequent", value=["FEMALE=1"])
    assert status(view).startswith("From an earlier search")
    view.call("run")
    until(view, "Generation 0 of")
    view = notebook.run("a", iw.RuleWidget, records, miner)
    assert status(view).startswith("Finished")
    assert set(miner.rules_["consequents"]) == {frozenset(["FEMALE=1"])}

    view = notebook.run("a", iw.RuleWidget, records, miner, where="AGE>=60")
    assert f"in {len(records.where('AGE>=60')):,} records" in status(view)
    assert miner.records_ is view.widget.records


def test_two_widgets_given_one_miner_keep_their_own(notebook, records):
    miner = small(generations=2)
    old = notebook.run("a", iw.RuleWidget, records, miner, where="AGE>=60")
    young = notebook.run("b", iw.RuleWidget, records, miner, where="AGE<60")
    young.settled(), old.settled()
    young.call("configure", name="min_count", value=30)
    assert old.widget.miner is miner
    assert (miner.records_.filters, miner.min_count) == (old.widget.records.filters, 11)
    assert young.widget.miner.records_ is young.widget.records


def test_a_chip_that_is_removed_and_added_back_changes_nothing(notebook, records):
    miner, where = small(generations=2, exclude=["LOS", "FEMALE"]), ["AGE>=60", "DX=250.*"]
    view = notebook.run("a", iw.RuleWidget, records, miner, where=where)
    view.settled()
    view.call("filter", patterns=where[1:])
    assert not view.settled()["controls"]["continuable"]
    view.call("filter", patterns=where[::-1])
    view.call("configure", name="exclude", value=["FEMALE", "LOS"])
    assert view.settled()["controls"]["continuable"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"require": "DIED=1"}, "both the consequent DIED=1 and the required DIED=1"),
        ({"require": ["AGE<40", "AGE>=60"]}, "they are about the same thing"),
        ({"require": ["AGE", "FEMALE"], "max_conditions": 1}, "may have 1 (“Conditions”)"),
        ({"require": ["DX=518.81", "AGE<30"], "min_count": 60}, "and the required AGE<30, and a"),
    ],
)
def test_an_impossible_require_names_its_cause(show, records, settings, cause):
    reason = show(records, small(generations=1, **settings)).settled()["result"]["reason"]
    assert cause in reason
    assert "_" not in reason


def test_a_linked_widget_follows_the_map_through_reruns_and_rounds(notebook):
    cohorts = notebook.run("a", iw.CohortWidget, model := fitted()).widget
    miner = iw.CuckooRuleMiner("cohort=Cohort 1", generations=2, population=100)
    view = notebook.run("b", iw.RuleWidget, model.to_records(), miner, cohorts=cohorts)
    view.settled()
    cohorts = notebook.run("a", iw.CohortWidget, model := fitted()).widget
    view.widget.rule = 0
    assert view.call("make_group", ways=[]) is None
    (name, members), *_ = model.groups_.items()
    assert members.equals(cohorts.selection)

    teach(model.remove_group(name), "disease").refine()
    assert status(view).startswith("From an earlier search")
    assert view.state["form"]["hints"]["consequent"]["warn"]
    with pytest.raises(Refused, match="Cohort 1"):
        view.call("run")
    view.call("configure", name="consequent", value=["cohort=COPD"])
    view.call("run")
    view.settled()
    assert miner.rules_["consequent_count"][0] == (model.labels_ == "COPD").sum()


def test_a_long_rule_becomes_a_group(notebook):
    cohorts = notebook.run("a", iw.CohortWidget, fitted()).widget
    disease = journeys().attributes["disease"].astype(str)
    table = pd.DataFrame({"kind": "x" * 250 + disease, "sick": disease == "COPD"})
    miner = iw.CuckooRuleMiner("sick", generations=2, population=50)
    records = iw.Records(table, categories=["kind", "sick"])
    view = notebook.run("b", iw.RuleWidget, records, miner, cohorts=cohorts)
    view.widget.wait().rule = 0
    assert view.call("make_group", ways=[]) is None
    assert [ids.equals(cohorts.selection) for ids in cohorts.model.groups_.values()] == [True]
    view.widget.rule = 1
    assert "already a group named" in view.call("make_group", ways=[])["cause"]


def test_a_random_sequence_shows_what_a_simple_model_does(notebook, records):
    rng, gate = random.Random(0), notebook.gate(CuckooRuleMiner, "fit_steps")
    few, miners = records.take(range(2000)), []
    form = mined = {"where": [], "min_count": 11}

    def cell():
        miners.append(small(generations=1, population=20))
        return notebook.run("a", iw.RuleWidget, few.take(range(2000)), miners[-1], pace=None)

    view = cell()
    view.settled()
    for _ in range(50):
        move = rng.choice(["filter", "set", "run", "abandon", "rerun", "rerun in a run", "reload"])
        if move == "filter":
            form = form | {"where": rng.choice([[], ["AGE>=40"]])}
            view.call("filter", patterns=form["where"])
        elif move == "set":
            form = form | {"min_count": rng.choice([5, 11])}
            view.call("configure", name="min_count", value=form["min_count"])
        elif move == "reload":
            view = View(view.widget)
        elif move == "rerun":
            view, mined = cell(), form
        else:
            gate.clear()
            view.call("run")
            if move == "abandon":
                view.call("end"), view.call("stop"), view.settled()
            else:
                view, mined = view if move == "run" else cell(), form
            gate.set()

        shown = view.settled()
        assert shown["form"]["patterns"]["where"] == form["where"], move
        assert shown["form"]["numbers"]["min_count"] == form["min_count"], move
        assert shown["result"]["status"].startswith("Finished") == (form == mined), move
        for miner in miners:
            assert miner.run_.settings["min_count"] == mined["min_count"], move
            assert len(miner.records_) == len(few.where(*mined["where"])), move
    view.call("reset_form")
    assert (view.widget.where, view.widget.miner.min_count) == ([], 11)
