"""The short list, steering, replication and flights, through the real message format."""

import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.rules.results.numbers import percent
from tests.cohorts.studies import fitted
from tests.rules.naive import mine
from tests.widgets.view import Refused


def settle(view):
    view.sync()
    view.widget.wait()
    view.sync()
    return view.state


def positions(state):
    return [row["position"] for row in state["shortlist"]["rows"]]


def test_the_short_list_is_the_miners_also_after_a_fit_in_a_cell(show, records):
    miner = mine(records)
    view = show(records, miner)
    assert positions(view.state) == miner.shortlist().index.tolist()
    assert (
        percent(miner.shortlist()["joint_recall"].iloc[-1]) in view.state["shortlist"]["coverage"]
    )
    miner.set_params(consequent="LOS=8+").fit(records)
    assert positions(settle(view)) == miner.shortlist().index.tolist()
    assert "LOS=8+" in view.state["shortlist"]["coverage"]


def test_clicks_leave_out_what_python_would_and_can_be_undone(show, records):
    view = show(records, mine(records), pace=1e-6)  # searching again ignores the pace
    first = view.widget.miner.rules_
    later = view.state["left_out"]["later"]
    view.call("leave_out", patterns=["DX=518.81"], because="follows")
    view.call("leave_out", patterns=later, because="later")  # before the first has ended
    view.sync()
    chips = view.state["left_out"]["chips"]
    assert [chip["why"] for chip in chips] == ["follows from the outcome", "after admission"]
    assert chips[0]["labels"] == ["DX=518.81 (Acute respiratory failure)"]

    state, miner = settle(view), view.widget.miner
    expected = mine(records, left_out=miner.left_out)
    assert list(miner.left_out) == ["DX=518.81", *later]
    assert miner.rules_["description"][:100].equals(expected.rules_["description"][:100])
    assert (state["left_out"]["later"], state["controls"]["stale"]) == ([], False)
    assert "searches together" in state["shortlist"]["guarantee"]["text"]

    view.widget.put_back()
    assert settle(view)["left_out"]["chips"] == []
    pd.testing.assert_frame_equal(miner.rules_, first)


def test_before_a_run_leaving_out_only_notes_it(show, records):
    view = show(records)
    with pytest.raises(Refused, match="No record has"):
        view.call("leave_out", patterns=["DX=000.00"], because="known")
    view.widget.leave_out("LOS", because="later")
    assert settle(view)["result"] is None
    assert view.widget.miner.left_out == {"LOS": "later"}


def test_separate_runs_are_counted_against_the_guarantee(show, records):
    view = show(records, mine(records))
    view.call("run")
    assert not settle(view)["shortlist"]["guarantee"]["warn"]  # the same run again
    view.call("configure", name="random_state", value=1)
    view.call("run")
    assert settle(view)["shortlist"]["guarantee"]["text"].startswith("2 different runs")


def test_other_records_get_the_same_filter_and_a_problem_is_named(show, records):
    table = iw.datasets.make_discharges(20_000, random_state=1)
    others = {"2011": iw.read_nis(table), "no outcome": iw.read_nis(table.drop(columns="DIED"))}
    miner = iw.CuckooRuleMiner("DIED=1", generations=10)
    state = settle(show(records, miner, where="AGE>=50", replicate_on=others))
    expected = miner.evaluate(others["2011"].where("AGE>=50"), miner.shortlist().index)
    assert state["forest"]["figure"]["data"][1]["x"] == pytest.approx(
        expected["risk_ratio"].tolist()
    )
    assert (
        f"{expected['replicated'].sum()} of {len(expected)} rules"
        in state["forest"]["notes"][0]["text"]
    )
    assert "field 'DIED'" in state["forest"]["notes"][1]["text"]


def test_flights_are_the_miners(show, records):
    view = show(records, mine(records, generations=5))
    flown = view.call("flights", generation=3)
    expected = view.widget.miner.flights_.query("generation == 3")
    shown = [(row["nest"], row["egg"], row["fate"]) for row in flown["rows"]]
    assert len(shown) == 10
    assert set(shown) <= set(zip(expected["nest"], expected["egg"], expected["fate"], strict=True))
    assert view.call("flights", generation=None)["generation"] == 5


def test_a_half_is_rounded_alike_in_the_sentence_and_the_table_and_one_rule_is_singular(show):
    table = pd.DataFrame({"X": [1] * 32 + [0] * 200, "DIED": [1] * 18 + [0] * 212 + [1] * 2})
    records = iw.Records(table, categories=["X", "DIED"])
    view = show(records, mine(records))
    view.widget.rule = 0
    view.sync()
    chosen = view.state["chosen"]
    assert chosen["shown"]["confidence"] == chosen["risks"][0] == "56.2%"
    assert "(56.2%)" in chosen["sentence"]
    assert " 1 rule in " in view.state["result"]["status"]
    assert view.state["shortlist"]["coverage"].startswith("1 confirmed rule covers 18 of")


def test_a_rule_for_a_cohort_is_a_description(show):
    patients = fitted().to_records()
    miner = mine(patients, "cohort")
    assert miner.rules_["descriptive"].all()
    assert miner.rules_["p_value"].isna().all()
    assert not miner.rules_["confirmed"].any()
    view = show(patients, miner)
    view.widget.rule = positions(view.state)[0]
    view.sync()
    assert view.state["chosen"]["verdict"].startswith("A description")
    assert "is a description" in view.state["shortlist"]["guarantee"]["text"]
    assert "confirmed" not in view.state["result"]["status"] + view.state["shortlist"]["coverage"]

    rules = mine(patients.where("sex=*"), None).rules_
    names_cohort = rules["description"].str.contains("cohort=")
    assert rules["descriptive"].equals(names_cohort)
    assert rules["confirmed"].any()
    assert not (rules["confirmed"] & names_cohort).any()
