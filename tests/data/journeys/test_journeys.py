"""Journeys: their visits, ids, attributes and summary."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.data import limits
from idml_widget.data.journeys import visits
from idml_widget.data.summary import LeftOutWarning


def journeys_of(rows, **options):
    table = pd.DataFrame(rows, columns=["patient", "time", "code", "value"][: len(rows[0])])
    return iw.Journeys(table, "patient", "time", "code", **options)


def slow_events(table, window):
    readings = defaultdict(list)
    for patient, own in table.groupby("patient"):
        opened, visit = None, 0
        for row in own.sort_values("time").itertuples():
            if opened is None or row.time > opened + window:
                opened, visit = row.time, visit + 1
            readings[patient, visit, opened, row.code].append(row.value)
    return [(*key, pd.Series(values).mean()) for key, values in sorted(readings.items())]


@pytest.mark.parametrize("seed", range(12))
def test_visits_equal_a_slow_computation(seed, monkeypatch):
    monkeypatch.setattr(visits, "_BLOCK", 32)
    rng = np.random.default_rng(seed)
    n, window = int(rng.integers(1, 400)), seed % 4 * 3
    table = pd.DataFrame(
        {
            "patient": rng.integers(25, size=n),
            "time": rng.integers(-10, 30, n),
            "code": rng.choice(list("abcde"), n),
            "value": np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
        }
    )
    journeys = iw.Journeys(table, codes="code", value="value", window=window)
    found = journeys.to_frame().drop(columns="title")
    expected = pd.DataFrame(slow_events(table, window), columns=found.columns)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-6)


def test_order_and_repeats_of_rows_mean_nothing():
    events = iw.datasets.make_journeys(40, random_state=0).events
    messy = pd.concat([events, events.head(200)]).sample(frac=1, random_state=0)
    clean, other = iw.Journeys(events, codes="code"), iw.Journeys(messy, codes="code")
    pd.testing.assert_frame_equal(clean.vocabulary, other.vocabulary)
    pd.testing.assert_frame_equal(clean.to_frame(), other.to_frame())


def test_wide_table_equals_long_table_and_is_ordered_by_time():
    wide = pd.DataFrame(
        {"id": "a", "visit": [1, 2], "day": [9, 3], "DX1": ["x", "z"], "DX2": [None, "y"]}
    )
    long = journeys_of([("a", 3, "y"), ("a", 3, "z"), ("a", 9, "x")]).to_frame()
    for codes in (["DX1", "DX2"], r"DX\d+", {"DX": r"dx\d+"}):
        pd.testing.assert_frame_equal(iw.Journeys(wide, "id", "day", codes).to_frame(), long)


def test_columns_of_measurements_are_codes_with_values():
    table = pd.DataFrame({"patient": 1, "time": [0, 1], "HR": [80, None], "dx": [None, "x"]})
    journeys = iw.Journeys(table, codes="dx", value=["HR"])
    assert journeys.vocabulary.set_index("name")["measured"].to_dict() == {"HR": True, "x": False}
    np.testing.assert_equal(journeys.event_values, [80, np.nan])


def test_sodium_is_a_measurement_and_words_in_values_are_counted():
    with pytest.warns(LeftOutWarning, match="values of value that are not numbers: 1"):
        journeys = journeys_of([(1, 0, "NA", "140"), (1, 0, "CRP", "<5")], value="value")
    assert journeys.timeline(1)["code"].tolist() == ["CRP", "NA"]
    np.testing.assert_equal(journeys.event_values, [np.nan, 140])


def test_ids_come_back_as_given(tmp_path):
    ids = ["NA", "007", "7", str(2**53 + 1)]
    path = tmp_path / "events.csv"
    path.write_text("patient,time,code\n" + "".join(f"{one},1,x\n" for one in ids))
    journeys = iw.Journeys(path, codes="code")
    assert sorted(journeys.ids) == sorted(ids)
    assert journeys.ids[journeys.rows([7, "007", 2**53 + 1])].tolist() == ["7", "007", ids[3]]
    numbers = journeys_of([(2**53 + 1, 1, "x"), (2**53, 1, "x"), (10, 1, "x"), (9, 1, "x")])
    assert numbers.ids.tolist() == [9, 10, 2**53, 2**53 + 1]


def test_ids_made_floats_work_unless_digits_were_lost():
    assert journeys_of([(7.0, 1, "x")]).ids.tolist() == [7]
    with pytest.raises(ValueError, match="as text"):
        journeys_of([(2.0**53, 1, "x")])


def test_what_is_left_out_is_counted_and_reported_once():
    rows = [("a", 1, "x"), (None, 1, "x"), ("a", None, "x"), ("b", 1, " "), (None, None, None)]
    with pytest.warns(LeftOutWarning) as caught:
        journeys = journeys_of(rows, attributes=pd.DataFrame({"patient": list("abc"), "age": 1}))
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert journeys.left_out == {
        "rows with no patient": 1,
        "rows with no time": 1,
        "rows with no code": 1,
        "patients with no events": 2,
    }
    assert "rows with no time: 1" in repr(journeys)


def test_nothing_usable_says_why():
    with pytest.raises(ValueError, match="rows with no time: 1"):
        journeys_of([("a", None, "x")])


def test_misspelt_names_get_the_nearest():
    table = pd.DataFrame({"Patient ID": ["P17"], "time": 1, "code": "x"})
    with pytest.raises(ValueError, match=r"No column 'patient_id'.*Did you mean 'Patient ID'"):
        iw.Journeys(table, "patient_id", "time", "code")
    with pytest.raises(ValueError, match=r"No patient 'P71' in these journeys\. Ids are"):
        iw.Journeys(table, "patient id", "time", "code").rows(["P71"])


def test_a_long_column_with_few_repeats_is_trimmed_and_may_have_gaps():
    ids = [f" p{at}" for at in range(10_000)]
    table = pd.DataFrame({"patient": [*ids, "p7 ", None, " "], "time": "1", "code": "x"})
    with pytest.warns(LeftOutWarning, match="rows with no patient: 2"):
        assert iw.Journeys(table, codes="code").ids.tolist() == [one.strip() for one in ids]


def test_one_patient_with_ten_thousand_visits():
    table = pd.DataFrame({"patient": "a", "time": np.arange(20_000), "code": "x"})
    assert len(iw.Journeys(table, codes="code", window=1).visit_times) == 10_000


def test_attributes_by_column_index_file_or_inline(tmp_path):
    events = pd.DataFrame(
        {"patient": [2, 1, 1], "time": [1, 5, 2], "code": "x", "age": [7, 41, 40]}
    )
    patients = pd.DataFrame({"patient": ["2", "1"], "age": [7, 40]})
    patients.to_csv(tmp_path / "patients.csv", index=False)
    indexed = patients.set_index("patient")
    for given in (patients, indexed, indexed["age"], tmp_path / "patients.csv", ["age"]):
        journeys = iw.Journeys(events, codes="code", attributes=given)
        assert journeys.attributes["age"].to_dict() == {1: 40, 2: 7}


def test_a_patient_without_attributes_keeps_the_journey():
    known = pd.DataFrame({"patient": ["b", "b"], "sex": "F"})
    journeys = journeys_of([("a", 1, "x"), ("b", 1, "x")], attributes=known)
    assert journeys.attributes["sex"].isna().to_dict() == {"a": True, "b": False}


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"patient": [0, 0], "age": [1, 2]}, "more than one 'age'"),
        ({"patient": [8], "age": [1]}, "No id in the attributes"),
        ({"patient_no": [5, 0], "age": [1, 2]}, "Did you mean 'patient_no'"),
    ],
)
def test_attributes_that_do_not_fit_are_refused(attributes, message):
    with pytest.raises(ValueError, match=message):
        journeys_of([(0, 1, "x")], attributes=pd.DataFrame(attributes))


def test_take_keeps_timelines_and_vocabulary():
    journeys = iw.datasets.make_journeys(30, random_state=0).to_journeys()
    taken = journeys.take(journeys.ids[[20, 3]])
    assert taken.ids.equals(journeys.ids[[3, 20]])
    assert taken.attributes.index.equals(taken.ids)
    for patient in taken.ids:
        pd.testing.assert_frame_equal(taken.timeline(patient), journeys.timeline(patient))


def test_summary_names_no_patient_and_escapes_text():
    journeys = journeys_of([("SECRET", 1, "<img src=x>"), ("SECRET", 2, "=1+1")])
    assert "1 patient, 2 visits, 2 events, 2 codes" in repr(journeys)
    assert "SECRET" not in repr(journeys) + journeys._repr_html_()
    assert "&lt;img src=x&gt;" in journeys._repr_html_()
    assert "<img" not in journeys._repr_html_()


@pytest.mark.parametrize("limit", ["MOST_EVENTS", "MOST_CODES"])
def test_input_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(ValueError, match=r"over 2 .* the limit\. \w+"):
        journeys_of([(1, 1, "x"), (1, 1, "y"), (1, 1, "z")])
