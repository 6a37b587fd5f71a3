import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.storage import Mismatch
from tests.rules.naive import as_records, mine, random_table

load = iw.CuckooRuleMiner.load


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.idml"


@pytest.mark.parametrize("consequent", ["DIED=1", None])
def test_a_reopened_run_is_the_same_and_goes_on(path, consequent):
    records = iw.read_nis(iw.datasets.make_discharges(10_000, random_state=0))
    miner = mine(
        records,
        consequent,
        random_state=None,
        exclude=["PR1"],
        max_rules=50,
        absent=True,
        adjust="FEMALE",
    )
    miner.leave_out("LOS", because="later")
    miner.save(path)
    again = load(path, records)
    assert again.get_params() == miner.get_params()
    assert again.run_.verdicts.shares == miner.run_.verdicts.shares
    assert again.stopped_by_ == "generations"
    pd.testing.assert_frame_equal(again.rules_, miner.rules_)
    pd.testing.assert_frame_equal(again.history_, miner.history_)

    history = again.resume(5).history_
    assert (again.tested_ == miner.tested_).all()
    assert len(history) == len(miner.history_) + 5
    assert history[["best_fitness", "evaluated"]].diff().min(axis=None) >= 0
    pd.testing.assert_frame_equal(load(path, records).resume(5).rules_, again.rules_)


def test_a_run_without_rules_reopens(path):
    records = as_records(random_table(0)).take([0, 1, 2])
    with pytest.warns(UserWarning, match="too few"):
        mine(records).save(path)
    assert "too few" in load(path, records).reason_


def test_other_records_are_named_as_such(path):
    table = random_table(0)
    mine(as_records(table, patient="ID")).save(path)
    for records, difference in (
        (as_records(table[:300], patient="ID"), "it had 400 records and these are 300"),
        (iw.Records(table, sets={"DX": r"DX\d"}), "its fields were"),
        (as_records(table[::-1], patient="ID"), "another order"),
        (as_records(table), "other patients"),
        (as_records(table, patient="ID", weight="WEIGHT"), "other weights"),
    ):
        with pytest.raises(Mismatch, match=difference):
            load(path, records)


def test_a_fitness_function_is_asked_for_again(path):
    def rare(counts):
        return -counts.support

    records = as_records(random_table(0))
    miner = mine(records, fitness=rare)
    miner.save(path)
    with pytest.raises(Mismatch, match="Pass it again"):
        load(path, records)
    pd.testing.assert_frame_equal(load(path, records, rare).rules_, miner.rules_)


def test_the_file_names_no_rare_item_or_patient_and_damage_is_noticed(path):
    table = random_table(0).astype({"ID": str})
    table.loc[0, ["DX1", "ID"]] = "MARKER"
    records = as_records(table, patient="ID")
    mine(records).save(path)
    with zipfile.ZipFile(path) as box:
        assert not any(b"MARKER" in box.read(name) for name in box.namelist())
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="cut short or damaged"):
        load(path, records)


def literal_records():
    row = np.arange(240)
    smoker, old = row % 3 == 0, row % 4 < 2
    died = (smoker & old & (row % 5 > 0)) | (row % 17 == 0)
    table = pd.DataFrame({"SMOKER": smoker * 1, "OLD": old * 1, "DIED": died * 1})
    return iw.Records(table, categories=list(table))


def test_a_file_of_format_1_still_opens():
    miner = load(Path(__file__).with_name("formats") / "format-1.idml", literal_records())
    both = miner.rules_[miner.rules_["antecedents"] == frozenset({"SMOKER=1", "OLD=1"})].iloc[0]
    assert (both["count"], both["antecedent_count"], both["confirmed"]) == (33, 40, True)
    assert len(miner.resume(2).history_) == 8


def literal_stays():
    row = np.arange(1200)
    codes = np.array(["4280", "4281", "486", "5849", "0389"])
    first, second, age = codes[row % 5], codes[row * row % 7 % 5], row * 37 % 100
    died = ((age >= 60) & (second == "5849") & (row % 3 > 0)) | ((first == "486") & (row % 4 == 0))
    table = pd.DataFrame({"DX1": first, "DX2": second, "AGE": age, "DIED": died | (row % 19 == 0)})
    options = {"principal": {"DX": "DX1"}, "systems": "icd9cm", "roll_up": "category"}
    return iw.Records(table.astype({"DIED": int}), {"DX": r"DX\d"}, "DIED", ["AGE"], **options)


@pytest.mark.parametrize("name", ["format-1-bands", "format-1-any"])
def test_format_1_has_the_rules_that_the_release_had(name, path):
    """The release wrote both files: a run on `literal_stays`, and its table."""
    folder, records = Path(__file__).with_name("formats"), literal_stays()
    then = pd.read_csv(folder / f"{name}.csv", index_col="rule").drop(columns="description")
    load(folder / f"{name}.idml", records).save(path)
    for miner in (load(folder / f"{name}.idml", records), load(path, records)):
        miner.to_csv(path.with_suffix(".csv"))
        now = pd.read_csv(path.with_suffix(".csv"), index_col="rule")[then.columns]
        now["p_value"] = now["p_value"].where(then["p_value"] < 0.5, then["p_value"])
        pd.testing.assert_frame_equal(now, then)
    assert not miner.leave_out("DX=486").rules_["description"].str.contains("486").any()


def test_a_file_with_steering_that_the_new_run_lacks_is_kept(tmp_path):
    records, path = as_records(random_table(0)), tmp_path / "run.idml"
    mine(records).save(path)
    mine(records, left_out={"WARD": "known"}).save(path)
    with pytest.warns(UserWarning, match="run.earlier-1.idml"):
        mine(records).save(path)
    assert iw.CuckooRuleMiner.load(tmp_path / "run.earlier-1.idml", records).left_out
