"""The widget's kernel side, through the real message format."""

import io
import json
import time

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from tests.rules.naive import as_records, mine, random_table
from tests.widgets.view import Refused

QUERY = {"search": "", "sort": "fitness", "descending": True, "confirmed": False, "least": {}}


def small(**settings):
    return iw.CuckooRuleMiner("DIED=1", **({"population": 100, "random_state": 0} | settings))


def until(view, text):
    deadline = time.monotonic() + 60
    while text not in (view.state.get("result") or {}).get("status", ""):
        assert time.monotonic() < deadline, view.state["result"]
        time.sleep(0.01)
        view.sync()


def test_the_form_gives_the_same_rules_as_python(show, records):
    view = show(records, pace=500)
    assert view.state["result"] is None
    view.call("filter", patterns=["AGE>=50"])
    view.call("configure", name="consequent", value=["DIED=1"])
    view.call("configure", name="generations", value=10)
    view.call("run")
    miner = iw.CuckooRuleMiner("DIED=1", generations=10, random_state=0)
    expected = miner.fit(records.where("AGE>=50")).rules_
    pd.testing.assert_frame_equal(view.widget.wait().miner.rules_, expected)


def test_pause_step_stop_and_continue(show, records):
    view = show(records, small(generations=1000), pace=1e-6)
    until(view, "Generation 0 of 1,000")
    view.call("pause")
    view.widget.pace = None
    view.call("step")
    until(view, "Generation 1 of")
    page = view.call("page", query=QUERY, number=0)
    assert page["total"] > 0
    assert not page["rows"][0]["tested"]
    with pytest.raises(Refused, match="still running"):
        view.call("run")
    with pytest.raises(ValueError, match="paused"):
        view.widget.wait()

    view.call("stop")
    miner = view.widget.wait().miner
    assert (miner.stopped_by_, len(miner.history_)) == ("request", 2)
    assert miner.rules_["confirmed"].any()
    view.call("configure", name="generations", value=3)
    view.call("resume")
    assert len(view.widget.wait().miner.history_) == 5
    view.sync()
    assert view.state["curves"]["earlier"] == 0


def test_earlier_runs_stay_until_cleared_and_changes_are_flagged(show, records):
    view = show(records, mine(records))
    assert view.state["controls"] == {
        "state": "idle",
        "steering": False,
        "stale": False,
        "continuable": True,
    }
    view.call("configure", name="min_count", value=20)
    view.sync()
    assert view.state["controls"] == {
        "state": "idle",
        "steering": False,
        "stale": True,
        "continuable": False,
    }
    view.call("run")
    view.widget.wait()
    view.sync()
    assert "Least count = 5" in view.state["curves"]["figure"]["data"][0]["hovertemplate"]
    view.call("forget_earlier")
    assert view.sync() == {"curves"}
    assert view.state["curves"]["earlier"] == 0


def test_the_table_plot_and_csv_follow_the_query(show, records):
    view = show(records, mine(records, None, max_rules=10_000, population=1000, holdout=0.2))
    rules = view.widget.miner.rules_
    assert len(rules) == 10_000
    query = QUERY | {"search": "HEART congest", "sort": "count", "least": {"confidence": 0.2}}
    wanted = rules["description"].str.contains("(?i)heart") & (rules["confidence"] >= 0.2)
    wanted &= rules["description"].str.contains("(?i)congest")
    expected = rules[wanted].sort_values("count", ascending=False, kind="stable").index.tolist()
    page = view.call("page", query=query, number=2)
    assert page["total"] == len(expected) > 30
    assert [row["position"] for row in page["rows"]] == expected[20:30]
    assert view.call("plot", query=query)["total"] == len(expected)
    csv = pd.read_csv(io.BytesIO(view.call("csv", query=query).tobytes()), index_col="rule")
    assert csv.index.tolist() == expected
    confirmed = view.call("page", query=QUERY | {"confirmed": True}, number=10**6)
    assert confirmed["total"] == rules["confirmed"].sum()
    assert confirmed["number"] == confirmed["pages"] - 1
    assert view.call("plot", query=QUERY | {"search": "no such word"})["total"] == 0


def test_python_reads_and_sets_the_chosen_rule(show, records):
    view = show(records, mine(records, min_count=11))
    widget = view.widget
    assert widget.rule is widget.rule_records is None
    view.call("choose", key=view.call("page", query=QUERY, number=1)["rows"][3]["key"])
    pd.testing.assert_series_equal(widget.rule, widget.miner.rules_.loc[13])
    assert widget.rule_records.index.equals(
        records.index[widget.miner.transform(records, [13]).iloc[:, 0]]
    )
    widget.rule = 25
    view.sync()
    assert view.state["chosen"]["sentence"] == widget.miner.explain(25).sentence
    assert view.call("page", query=QUERY, number=None)["number"] == 2


def test_suggestions_find_codes_words_and_fields(show, records):
    view = show(records)

    def patterns(text, name="where"):
        return [found["pattern"] for found in view.call("suggest", name=name, text=text)]

    assert patterns("4280")[0] == patterns("dx=428.0")[0] == "DX=428.0"
    assert "DX=518.81" in patterns("respiratory acute")
    assert patterns("DX=250.*")[0] == "DX=250.*"
    for text in ("died", "death", "dead", "mortality"):
        assert patterns(text, "consequent")[0] == "DIED=1"
    assert patterns("died", "exclude")[0] == "DIED"
    assert patterns("250 & not AGE>=60") == ["250 & not AGE>=60"]
    assert patterns("(nothing[") == []
    together = patterns("diabetes type II")[0]
    assert (records.mask(together) == records.mask("DX=250.?0|250.?2")).all()


def test_a_pattern_lists_its_items_and_those_left_out(show, records):
    found = show(records).call("members", pattern="type 2 diabetes except DX=250.02")
    assert found["base"] == "type 2 diabetes"
    assert [item["name"] for item in found["items"] if not item["ticked"]] == ["DX=250.02"]
    assert found["items"][0]["title"].startswith("Diabetes mellitus without")


def test_mistakes_are_named_and_change_nothing(show, records):
    view = show(records, where="DX=250.*")
    with pytest.raises(Refused, match="Did you mean 'DIED'"):
        view.call("configure", name="consequent", value=["DEID=1"])
    with pytest.raises(Refused, match=r"^“Abandoned share pa” must be a number from 0 to 1\.$"):
        view.call("configure", name="pa", value=7)
    with pytest.raises(Refused, match="No record has"):
        view.call("filter", patterns=["DX=250.99"])
    assert not view.sync()
    assert view.widget.where == ["DX=250.*"]


def test_a_filter_that_leaves_too_few_says_so(show, records):
    view = show(records, where="DX=994.1")
    assert view.state["form"]["hints"]["where"]["text"].startswith("Only 5 records are left")
    view.call("run")
    view.widget.wait()
    view.sync()
    assert view.state["result"]["reason"].startswith("Only 5 records are left")


def test_a_failed_run_shows_its_error_and_keeps_the_rules(show, records):
    view = show(records, mine(records))
    before = view.widget.miner.rules_
    view.widget.miner.set_params(fitness=lambda counts: 1 / 0)
    view.call("run")
    with pytest.raises(ZeroDivisionError):
        view.widget.wait()
    view.sync()
    assert "ZeroDivisionError" in view.state["failure"]
    assert view.state["controls"]["state"] == "idle"
    assert view.widget.miner.rules_ is before


def test_closing_ends_a_paused_search(show, records):
    view = show(records, small(), pace=1e-6)
    until(view, "Generation 0")
    view.call("pause")
    view.widget.close()
    assert not hasattr(view.widget.miner, "rules_")


def test_users_text_stays_text_and_out_of_the_notebook(show, tmp_path):
    table = random_table(0).replace("A", "<img src=x>")
    table["=1+1"] = table["DIED"]
    records = iw.Records(table, sets={"DX": r"DX\d"}, categories=["=1+1", "DIED"])
    view = show(records, mine(records))
    hovers = "".join(view.call("plot", query=QUERY)["figure"]["data"][0]["hovertext"])
    assert "&lt;img src=x&gt;" in hovers
    assert "<img" not in hovers
    data = view.call("csv", query=QUERY).tobytes()
    best = pd.read_csv(io.BytesIO(data)).iloc[0]
    assert (best["antecedents"], best["description"]) == ("'=1+1=1", "'=1+1=1 → DIED=1")
    view.widget.miner.to_csv(tmp_path / "rules.csv")
    assert (tmp_path / "rules.csv").read_bytes() == data
    state = {key: value for key, value in view.widget.get_state().items() if key[0] != "_"}
    assert "img" not in json.dumps(state) + repr(view.widget)


def test_a_miner_fitted_on_other_records_shows_its_own(show, records):
    other = as_records(random_table(0))
    view = show(records, mine(other))
    assert view.state["controls"]["stale"]
    rows = view.call("page", query=QUERY | {"search": "ward"}, number=0)["rows"]
    assert rows
    assert np.all([any("WARD" in item["name"] for item in row["items"]) for row in rows])
