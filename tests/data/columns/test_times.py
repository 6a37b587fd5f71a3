"""Dates and numbers, however they are written."""

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw

DAYS = pd.to_datetime(["2024-01-31", "2024-02-01"])


def read(times, **options):
    table = pd.DataFrame({"patient": 1, "date": times, "code": "x"})
    return iw.Journeys(table, time="date", codes="code", **options)


def values(cells, **options):
    table = pd.DataFrame({"patient": 1, "time": range(len(cells)), "lab": cells})
    return iw.Journeys(table, value=["lab"], **options).event_values.tolist()


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        DAYS.date,
        DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        DAYS.to_period("D"),
        pd.Categorical(["2024-01-31", "2024-02-01"]),
        ["2024-01-31", " 2024-02-01 "],
        ["2024-01-31 00:00", "2024-02-01T00:00:00.000"],
        ["2024-01-31T00:00:00Z", "2024-02-01T01:00:00+01:00"],
        ["2024-01-31", "2024-01-31T19:00:00-05:00"],
        ["2024-01-31 00:00:00 UTC", "2024-02-01 00:00:00 UTC"],
        ["2024/01/31", "2024/2/1"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/2024 12:00 AM", "2/1/24"],
        ["31.01.2024", "1.2.2024 00:00:00"],
        ["31 Jan 2024", "1 February 2024"],
        ["Jan 31, 2024", "Thursday, February 1st, 2024"],
        ["31JAN2024", "01FEB2024:00:00:00"],
        ["31-Jan-24", "01-Feb-24"],
        [45322, 45323],
        ["45322", "45323.0"],
        [pd.Timestamp("2024-01-31"), 45323],
        [20240131, 20240201],
        ["20240131", "20240201"],
    ],
    ids=lambda times: str(times[-1]),
)
def test_every_way_to_write_a_date_gives_the_same_journey(times):
    journeys = read(times)
    assert journeys.dated
    assert journeys.timeline(1)["time"].tolist() == DAYS.tolist()


def test_years_past_2100():
    for times in (["2164-10-23 21:09:00"], ["23/10/2164 21:09"]):
        assert read(times).timeline(1)["time"][0] == pd.Timestamp("2164-10-23 21:09")


def test_months_stand_for_their_first_day():
    assert read(["2024-11", "Dec 2024"]).timeline(1)["time"].dt.month.tolist() == [11, 12]


def test_ambiguous_dates_name_the_option():
    times = ["01/02/2024", "03/01/2024"]
    with pytest.raises(ValueError, match=r"row 1 .*'99/99/9999'.*dayfirst=True"):
        read(times)
    assert read(times, dayfirst=True).timeline(1)["time"].dt.day.tolist() == [3, 1]
    assert read(times, dayfirst=False).timeline(1)["time"].dt.day.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["31/01/2024", "01/31/2024"], {}, "mixes day-first"),
        (["31/01/2024"], {"dayfirst": False}, "cannot be read with dayfirst=False"),
        (["2024-01-31", "last week"], {}, "row 2 .*'aaaa aaaa'"),
        (["2024-01-31", "2024-02-30"], {}, "row 2 "),
        (["2024-01-31", "7"], {}, "row 2 "),
        (["2024-01-31", "12345"], {}, "row 2 "),
        (["2024-01-31", "1-2-3"], {}, "row 2 "),
        ([1, 2], {"window": "6h"}, "plain numbers"),
        ([1, 2], {"window": -1}, "zero or more"),
        (DAYS, {"window": "6"}, "no unit"),
        (DAYS, {"window": "soon"}, "not a length of time"),
    ],
)
def test_unreadable_times_are_named(times, options, message):
    with pytest.raises(ValueError, match=message):
        read(times, **options)


def test_plain_numbers_stay_as_given():
    journeys = read(["10", "-2,5", "9"])
    assert not journeys.dated
    assert journeys.visit_times.tolist() == [-2.5, 9, 10]


@pytest.mark.parametrize("window", ["6h", pd.Timedelta(hours=6), np.timedelta64(6, "h"), 0.25])
def test_a_visit_reaches_one_window_from_its_first_event(window):
    hours = pd.to_timedelta([0, 4, 6, 8, 15], unit="h")
    for times in (DAYS[0] + hours, hours, ["00:00", "04:00", "06:00", "08:00", "15:00"]):
        assert np.diff(read(times, window=window).visit_times * 24) == pytest.approx([8, 7])


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2"],
        ["1234,5", "−2"],
        ["1,234.5", "(2)"],
        ["1.234,5", "2-"],
        ["1\xa0234,5", "-2,000"],
        ["1'234.50", "-2e0"],
    ],
)
def test_every_way_to_write_a_number(cells):
    assert values(cells) == [1234.5, -2]


def test_an_ambiguous_comma_names_the_option():
    with pytest.raises(ValueError, match=r"row 1 .*decimal="):
        values(["1,250", "7"])
    assert values(["1,250", "7"], decimal=",") == [1.25, 7]
    assert values(["1,250", "7"], decimal=".") == [1250, 7]
    with pytest.raises(ValueError, match="mixes decimal marks"):
        values(["1,5", "2.5"])


def test_a_point_is_ambiguous_between_semicolons(tmp_path):
    (path := tmp_path / "labs.csv").write_text("patient;time;lab\n1;1;1.250\n")
    with pytest.raises(ValueError, match="decimal="):
        iw.Journeys(path, value=["lab"])
