"""`around`, `without` and `only` give the journeys of a table that was cut by hand."""

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw

pytestmark = pytest.mark.filterwarnings("ignore::idml_widget.data.summary.LeftOutWarning")
OPTIONS = {"codes": "code", "value": "value", "window": "6h", "unit": "hours"}


def random_events(seed):
    rng = np.random.default_rng(seed)
    columns = {
        "patient": rng.integers(40, size=300),
        "time": rng.integers(-20, 80, 300).astype(float),
        "code": rng.choice(["drug=1", "drug=12", "sepsis", "Lactate"], 300),
        "value": rng.integers(5, size=300).astype(float),
    }
    return pd.DataFrame(columns)


def assert_same(journeys, table):
    expected = iw.Journeys(table, **OPTIONS)
    pd.testing.assert_frame_equal(journeys.to_frame(), expected.to_frame())
    pd.testing.assert_frame_equal(journeys.vocabulary, expected.vocabulary)
    assert journeys.attributes.index.equals(expected.ids)


@pytest.mark.parametrize("seed", range(3))
def test_each_step_equals_cutting_the_table(seed):
    table = random_events(seed)
    given = pd.Series(np.arange(30.0), name="onset")
    journeys = iw.Journeys(table, **OPTIONS, attributes=given.rename_axis("patient"))

    def first(rows):
        return table["time"].where(rows).groupby(table["patient"]).transform("min")

    zeros = [
        ("first", first(table["time"].notna())),
        ("last", table.groupby("patient")["time"].transform("max")),
        ("sepsis", first(table["code"] == "sepsis")),
        ("Lactate>2", first((table["code"] == "Lactate") & (table["value"] > 2))),
        (5, 5),
        ("onset", table["patient"].map(given)),
        (given, table["patient"].map(given)),
    ]
    for index, zero in zeros:
        aligned = table.assign(time=table["time"] - zero)
        assert_same(journeys.around(index), aligned.dropna())
        assert_same(journeys.around(index, 3, "1D"), aligned.query("-3 <= time <= 24"))
    is_drug = table["code"].str.startswith("drug")
    assert_same(journeys.without("drug=*", "Z51.5"), table[~is_drug])
    assert_same(journeys.only(["drug=1", "sepsis"]), table.query("code in ['drug=1', 'sepsis']"))


def test_dates_become_days_from_the_index_and_the_flow_is_told():
    events = pd.DataFrame(
        {
            "patient": [1, 1, 1, 2, 3, 3],
            "time": pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 24, 49, 0, 0, 9], unit="h"),
            "code": ["I10", "I509", "Z515", "I10", "Z515", "I5022"],
        }
    )
    read = iw.Journeys(events, codes="code", systems="icd10cm")
    journeys = read.around("heart failure", "36h", "24h").only("I10", "palliative").take([1])
    assert journeys.to_frame()[["time", "code"]].to_numpy().tolist() == [[-1, "I10"]]
    assert (journeys.dated, journeys.unit) == (False, "days")
    assert journeys.index_times.to_dict() == {1: pd.Timestamp("2020-01-02")}
    assert journeys.flow.to_numpy().tolist() == [
        ["Read from the table", 3, 6],
        ["Aligned at the first heart failure, from 36 hours before to 24 hours after", 2, 4],
        ["Only I10, palliative", 2, 2],
        ["Chosen by id", 1, 1],
    ]
    assert "Step 3: Only I10, palliative: 2 patients" in repr(journeys)
    assert read.around({"3": "2020-01-01 09:00"}, 0).to_frame()["code"].tolist() == ["I50.22"]


def test_the_end_of_a_window_is_included_whatever_floating_point_says():
    table = pd.DataFrame({"patient": 1, "time": [8.2, 32.2], "code": "x", "value": 1})
    assert len(iw.Journeys(table, **OPTIONS).around(after="24h").visit_times) == 2


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda j: j.without("sepsiss x"), "No code"),
        (lambda j: j.without("drug=*", "lactose"), "'lactose'"),
        (lambda j: j.only(), "needs a code"),
        (lambda j: j.without("*"), "No event is left"),
        (lambda j: j.around(0, -9, 3), "no time between"),
        (lambda j: j.around(after="24"), "no unit"),
        (lambda j: j.around([1, 2]), "Series of times"),
        (lambda j: j.around(pd.Series([1, 2], index=[7, 7])), "more than one"),
        (lambda j: j.around(pd.Series(pd.to_datetime(["2020-01-01"]))), "index times are dates"),
    ],
)
def test_a_step_that_cannot_be_taken_says_why(step, message):
    with pytest.raises(ValueError, match=message):
        step(iw.Journeys(random_events(0), **OPTIONS))


def test_own_groups_take_the_place_of_their_codes():
    table = pd.DataFrame({"patient": 1, "time": 0, "DX": ["C787", "I10"], "drug": ["a", "b"]})
    groups = {
        "metastasis": ["C77*", "C78*"],
        "cancer": "DX=C*",
        "both": ["I10", "drug=b"],
        "no": "Z9",
    }
    with pytest.warns(UserWarning, match="Groups that match no code: no"):
        journeys = iw.Journeys(
            table, codes=["DX", "drug"], systems={"DX": "icd10cm"}, groups=groups
        )
    assert journeys.vocabulary["name"].tolist() == [
        "DX=cancer",
        "DX=metastasis",
        "drug=a",
        "group=both",
    ]
