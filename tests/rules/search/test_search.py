import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import idml_widget as iw
from idml_widget.progress import finish
from idml_widget.rules.counting import counter
from idml_widget.rules.flight import levy_steps
from idml_widget.rules.run import Searching
from tests.rules.naive import listed, mine


@pytest.fixture(scope="module")
def discharges():
    return iw.datasets.make_discharges(20_000, random_state=0)


@pytest.fixture(scope="module")
def records(discharges):
    return iw.read_nis(discharges)


def assert_same(first, second):
    """But for the tests, on which a search that was resumed has spent less of its level."""
    pd.testing.assert_frame_equal(
        *(m.rules_.drop(columns=["p_value", "confirmed"])[:500] for m in (first, second))
    )
    pd.testing.assert_frame_equal(*(m.history_.drop(columns="seconds") for m in (first, second)))


@pytest.mark.parametrize("exponent", [0.7, 1.5])
def test_levy_steps_have_a_power_law_tail(exponent):
    steps = np.abs(levy_steps(np.random.default_rng(0), 1_000_000, exponent))
    assert np.log10((steps > 10).sum() / (steps > 100).sum()) == pytest.approx(exponent, abs=0.1)


def test_the_best_nest_survives_and_the_flock_improves(records):
    history = mine(records, None, pa=0.9).history_
    assert history.index.tolist() == list(range(31))
    assert history["best_fitness"].is_monotonic_increasing
    assert history["archive_fitness"].is_monotonic_increasing
    assert history["archive_fitness"].iloc[-1] > 2 * history["archive_fitness"].iloc[0]
    assert history["mean_fitness"].iloc[-1] > 2 * history["mean_fitness"].iloc[0]


def test_without_abandonment_an_egg_only_ever_replaces_a_less_fit_rule(records):
    mean = mine(records, None, pa=0).history_["mean_fitness"]
    assert mean.is_monotonic_increasing
    assert mean.iloc[-1] > 10 * mean.iloc[0]


def test_each_setting_has_the_effect_it_promises(records):
    def last(**settings):
        return mine(records, None, **settings).history_.iloc[-1]

    usual = last()
    assert last(population=300)["evaluated"] > 2 * usual["evaluated"]
    assert last(pa=0.8)["mean_fitness"] < usual["mean_fitness"]
    assert last(alpha=20)["mean_fitness"] < usual["mean_fitness"]
    assert last(levy_exponent=0.3)["evaluated"] > last(levy_exponent=1.99)["evaluated"]


def test_threads_do_not_change_the_result(records, monkeypatch):
    monkeypatch.setattr(counter, "_THREAD_WORDS", 1)
    assert_same(mine(records, None, n_jobs=1), mine(records, None, n_jobs=5))
    assert listed(mine(records, None)) != listed(mine(records, None, random_state=1))


def test_a_resumed_search_equals_an_unbroken_one(records):
    stored = pickle.dumps(mine(records, generations=10))
    assert_same(pickle.loads(stored).resume(20), mine(records, generations=30))


def test_resuming_takes_new_flock_settings_and_no_others(records):
    miner = mine(records).set_params(population=40, pa=0.5).resume(3)
    nests = miner.run_.search.nests
    assert 30 < len(set(nests)) == len(nests) <= 40
    with pytest.raises(ValueError, match="min_count has changed"):
        miner.set_params(min_count=50).resume()


def test_an_interrupted_job_changes_nothing(records):
    miner = mine(records, generations=10)
    for job in (miner.resume_steps(), miner.fit_steps(records)):
        next(step for step in job if isinstance(step, Searching))
        job.close()
    assert_same(miner.resume(5), mine(records, generations=15))


def test_it_stops_by_time_stagnation_or_request(records):
    assert mine(records).stopped_by_ == "generations"
    assert mine(records, generations=10**6, max_time=0.05).stopped_by_ == "time"
    stagnant = mine(records, generations=10**6, patience=5)
    assert stagnant.stopped_by_ == "stagnation"
    assert len(stagnant.history_) > 6
    stopped = finish(iw.CuckooRuleMiner("DIED=1").fit_steps(records, stop=lambda: True))
    assert (stopped.stopped_by_, len(stopped.history_)) == ("request", 1)
    assert stopped.rules_["confirmed"].any()


def test_consequents_may_be_a_field_a_prefix_or_any(records):
    def fields(consequent):
        return {name.split("=")[0] for _, name in listed(mine(records, consequent))}

    assert fields("los") == {"LOS"}
    assert fields(["DIED=1", "DX=428*"]) == {"DIED", "DX"}
    assert len(fields(None)) > 4


def test_required_and_excluded_items(records):
    rules = listed(mine(records, require=["AGE>=60", "DX=401.9"], exclude=["LOS", "DX=428.*"]))
    assert len(rules) > 5
    for conditions, _ in rules:
        assert "DX=401.9" in conditions
        assert "AGE>=60" in conditions
        assert not any(item.startswith(("LOS", "DX=428")) for item in conditions)


def test_no_rule_holds_an_item_beside_one_that_it_implies(discharges):
    records = iw.read_nis(discharges, roll_up="category")
    items = records.items
    parents = dict(zip(items["name"], items["parent"].map(items["name"]), strict=True))
    assert parents[parents["DX1=428.0"]] == "DX=428"
    rules = listed(mine(records, None, population=400, fitness="leverage"))
    assert len(rules) == 1000
    for conditions, consequent in rules:
        used = {*conditions, consequent}
        assert not used & {parents.get(item) for item in used}
        assert not used & {parents.get(parents.get(item)) for item in used}


def test_it_is_a_scikit_learn_estimator(records):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    miner = mine(records, exclude=["PR"])
    fresh = clone(miner)
    assert fresh.get_params() == miner.get_params()
    with pytest.raises(NotFittedError):
        fresh.transform(records)
    assert fresh.fit_transform(records).shape == (len(records), len(miner.rules_))
    assert_same(fresh, miner)
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_a_planted_range_and_absence_are_found_exactly(discharges):
    has = iw.read_nis(discharges).mask
    covered = has("DX=272.4") & ~has("DX=401.9") & discharges["AGE"].between(40, 69).to_numpy(bool)
    dies = covered & (np.random.default_rng(0).random(len(covered)) < 0.4)
    planted = iw.read_nis(discharges.assign(DIED=discharges["DIED"].mask(dies, 1)))
    listed = iw.CuckooRuleMiner("DIED=1", absent=True).fit(planted).shortlist()
    assert listed["antecedents"].iloc[0] == {"DX=272.4", "DX!=401.9", "AGE=40-69"}


def test_flights_say_which_rule_became_which(records):
    miner = mine(records, generations=20)
    flights = miner.flights_
    assert flights["generation"].unique().tolist() == list(range(1, 21))
    hatched = flights[flights["fate"] == "hatched"]
    assert len(hatched) > 10
    assert (hatched["egg_fitness"] > hatched["host_fitness"].fillna(-1)).all()
    assert (flights.query("fate == 'too rare'")["egg"] == "(too rare to show)").all()

    slid = flights.query("move == 'range' and fate != 'too rare' and nest != '(too rare to show)'")
    conditions = miner.findings_.conditions
    assert len(slid) > 10
    for flight in slid.itertuples():
        old, new = conditions.named([*flight.dropped, *flight.added])
        assert flight.nest.replace(*flight.dropped, *flight.added) == flight.egg
        moved = sum(abs(ends[old] - ends[new]) for ends in (conditions.low, conditions.high))
        assert 1 <= moved <= np.ceil(flight.step)
