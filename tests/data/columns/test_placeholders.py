"""Times that are not what they seem: digits, placeholders, short years and plain numbers."""

import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.data.summary import LeftOutWarning


def read(times, name="time", **options):
    table = pd.DataFrame({"patient": 1, name: times, "code": "x"})
    return iw.Journeys(table, time=name, codes="code", **options)


def days(journeys):
    return journeys.timeline(1)["time"].dt.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    "times",
    [
        [20230330, 20230402, 99991231],
        ["20230330", "20230402", "00000000"],
        [20230330.0, 20230402.0, 99999999.0],
        [20230330, 20230402, 19000101],
        ["20230330", "2023-04-02", "0000-00-00"],
        [202303301200, 202304020830, 0],
        ["20230330120000", "20230402083015", "99991231235959"],
        [2023033012, 2023040208, 0],
        [30032023, 2042023, 0],
        ["03302023", "04022023", "12319999"],
        ["2023-03-30", "2023-04-02", "1900-01-01"],
        ["2023-03-30", "2023-04-02", "9999-12-31"],
        ["2023-03-30", "2023-04-02", "0001-01-01"],
        ["2023-03-30", "2023-04-02", "1970-01-01"],
        ["2023-03-30", "2023-04-02", "2099-12-31"],
        ["30/03/2023", "02/04/2023", "31/12/9999"],
        ["30 Mar 2023", "2 Apr 2023", "30 Dec 1899"],
        pd.to_datetime(["2023-03-30", "2023-04-02", "1753-01-01"]),
    ],
    ids=lambda times: f"{times[0]} {times[2]}",
)
def test_a_placeholder_is_left_out_and_the_rest_are_dates(times):
    with pytest.warns(LeftOutWarning, match="placeholder date: 1"):
        assert days(read(times)) == ["2023-03-30", "2023-04-02"]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["4/20/75", "4/20/66", "4/20/19"], ["1966-04-20", "1975-04-20", "2019-04-20"]),
        (["20-Apr-66", "20APR05"], ["1966-04-20", "2005-04-20"]),
        (["2015-06", "2011", "2015-06-07"], ["2011-01-01", "2015-06-01", "2015-06-07"]),
        (["06/2015", "2016-UN-UN"], ["2015-06-01", "2016-01-01"]),
        ([201812, 201901], ["2018-12-01", "2019-01-01"]),
        (["1970-01-01", "1974-05-06"], ["1970-01-01", "1974-05-06"]),
        (["1900-01-01 08:00", "1900-01-01 09:00"], ["1900-01-01"] * 2),
    ],
    ids=str,
)
def test_short_and_partial_dates(times, expected):
    assert days(read(times)) == expected


@pytest.mark.parametrize(
    ("times", "option"),
    [
        ([230330, 230402], "unit="),
        ([300323, 20423], "unit="),
        ([20230330, 20230402, 20231345], "unit="),
        ([1022023, 3042023], "dayfirst="),
        (["19-05-06", "20-11-13"], "dayfirst="),
        (["2024-13-01", "2024-01-13"], "2024-01-31"),
        (["2024-01-31 10:00 EST"], "2024-01-31"),
    ],
    ids=str,
)
def test_what_could_be_misread_is_refused(times, option):
    with pytest.raises(ValueError, match=option):
        read(times)


def test_a_time_is_shown_with_its_unit():
    shown = {
        "h": "25 min",
        "days": "10 h",
        "encounters": "Encounter 0.4166666667",
        None: "Time 0.4166666667",
    }
    for unit, words in shown.items():
        assert read([1], unit=unit).when(25 / 60) == words
    assert read([1], unit="hours").when(-26.5) == "−1 d 2 h 30 min"
    assert read([1], unit="days").when(3) == "Day 3"


def test_numbers_are_dates_only_by_the_name_of_their_column_or_by_unit():
    for times in ([30000, 30600, 86000], [2011, 2015], [1_700_000_000, 1_700_086_400]):
        assert read(times).visit_times.tolist() == times
    assert read([230330, 230402], unit="s").unit == "seconds"
    assert read([45322], "visit_date", unit="minutes").visit_times.tolist() == [45322]
    assert days(read([45322], unit="date")) == days(read([45322], "visit_date")) == ["2024-01-31"]
    assert len(read([0, 300, 400], unit="min", window="6h").visit_times) == 2
