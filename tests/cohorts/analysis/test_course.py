import numpy as np
import pytest
from scipy import stats

import idml_widget as iw
from tests.cohorts import studies
from tests.cohorts.analysis.shock import data, fitted, journeys


def test_a_measurement_from_the_index():
    events = data().events.query("code == 'MAP'").drop_duplicates()
    hours = (events["time"] - events["patient"].map(journeys().index_times)).round(9)
    events = events.assign(start=(hours // 6 * 6).clip(upper=18))[hours.between(0, 24)]
    events["cohort"] = events["patient"].map(fitted().labels_.astype(str))
    means = events.groupby(["cohort", "start", "patient"])["value"].mean()
    table = fitted().course_of("map", every="6h")
    assert len(table) == 3 * 4 and table.attrs["time"] == "Hours from the index"
    for key, own in means.groupby(["cohort", "start"]):
        interval = stats.ttest_1samp(own, 0).confidence_interval()
        assert table.loc[key].tolist() == pytest.approx(
            [key[1] + 6, len(own), own.mean(), *interval]
        )
    assert len(iw.plots.course_of(table).data) == 2 * 3


def test_a_code_among_those_still_followed():
    model = studies.fitted()
    events = model.journeys_.to_frame()
    days = (events["time"] - events.groupby("patient")["time"].transform("min")).dt.days
    table = model.course_of("I50*", every="180D")
    end = table["end"].max()
    events["start"] = (days - (days == end)) // 180 * 180
    for (cohort, start), row in table.iterrows():
        own = events[events["patient"].map(model.labels_) == cohort]
        followed = (own.groupby("patient")["start"].max() >= start).sum()
        having = own.loc[(own["start"] == start) & own["code"].str.startswith("I50"), "patient"]
        assert (row["patients"], row["count"]) == (followed, having.nunique())
    assert np.allclose(table["share"], table["count"] / table["patients"], equal_nan=True)


@pytest.mark.parametrize(
    ("what", "every", "message"),
    [
        ("age", None, "is an attribute"),
        ("Lactat3", None, "No code"),
        ("pressure", None, "Name one measurement"),
        ("HR", 0, "above 0"),
        ("HR", "1s", "Make it longer"),
    ],
)
def test_bad_input(what, every, message):
    with pytest.raises(ValueError, match=message):
        fitted().course_of(what, every=every)
