import numpy as np
import pandas as pd
import pytest
from scipy import stats

import idml_widget as iw
from tests.cohorts import studies
from tests.cohorts.analysis.shock import data, fitted, journeys, patients, with_cohorts

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def test_risks_and_their_intervals():
    table, known = fitted().outcomes("died"), patients().dropna(subset="outcome")
    counts = (known["outcome"] == "died").groupby(known["cohort"]).agg(["sum", "size"])
    for name, (events, n) in counts.iterrows():
        row, wilson = table.loc[name], stats.binomtest(events, n).proportion_ci(method="wilson")
        assert (row.events, row.patients) == (events, n)
        assert (row.risk, row.risk_low, row.risk_high) == pytest.approx((events / n, *wilson))
        if events and name != (base := table.attrs["against"]):
            ratio = stats.contingency.relative_risk(events, n, *counts.loc[base])
            assert row.iloc[-3:].tolist() == pytest.approx(
                [ratio.relative_risk, *ratio.confidence_interval()]
            )
    assert table["missing"].sum() == len(journeys()) - len(known) > 0
    same = fitted().outcomes((known["outcome"] == "died").rename("died").iloc[::-1])
    pd.testing.assert_frame_equal(table, same)


def test_survival_curves_equal_those_of_lifelines():
    lifelines = pytest.importorskip("lifelines", reason="it needs pandas 2: make test-colab")
    table = patients().dropna(subset="outcome")
    table["died"] = table["outcome"] == "died"
    curves = fitted().outcomes("died", time="stay_days")
    for name, own in table.groupby("cohort"):
        theirs, ours = lifelines.KaplanMeierFitter().fit(own.stay_days, own.died), curves.loc[name]
        expected = pd.concat([theirs.survival_function_, theirs.confidence_interval_], axis=1)
        np.testing.assert_allclose(ours.filter(like="survival"), expected, atol=1e-9)
        events = theirs.event_table[["at_risk", "observed", "censored"]]
        assert ours[["at_risk", "events", "censored"]].to_numpy().tolist() == events.values.tolist()
    test = lifelines.statistics.multivariate_logrank_test(table.stay_days, table.cohort, table.died)
    assert curves.attrs["log_rank"] == pytest.approx(test.p_value)


def test_the_remission_times_of_freireich():
    """The 6-MP trial, whose curve and log-rank statistic (16.79) are in every textbook."""
    treated = "6 6 6 6+ 7 9+ 10 10+ 11+ 13 16 17+ 19+ 20+ 22 23 25+ 32+ 32+ 34+ 35+"
    control = "1 1 2 2 3 4 4 5 5 8 8 8 8 11 11 12 12 15 17 22 23"
    weeks = pd.Series(f"{treated} {control}".split(), journeys().ids[:42])
    study = with_cohorts(fitted(), ["6-MP"] * 21 + ["control"] * (len(journeys()) - 21))
    relapsed, time = ~weeks.str.endswith("+"), weeks.str.rstrip("+").astype(int)
    curves = study.outcomes(relapsed, time)
    steps = curves.loc["6-MP"].query("events > 0")
    assert steps["survival"].round(3).tolist() == [0.857, 0.807, 0.753, 0.69, 0.627, 0.538, 0.448]
    assert steps["at_risk"].tolist() == [21, 17, 15, 12, 11, 7, 6]
    assert steps.loc[23, ["survival_low", "survival_high"]].round(3).tolist() == [0.188, 0.68]
    assert stats.chi2.isf(curves.attrs["log_rank"], 1) == pytest.approx(16.79, abs=0.01)
    cut = study.outcomes(relapsed, time, until=14).loc["6-MP"]
    assert (cut.index[-1], round(cut["survival"].iloc[-1], 2)) == (14, 0.69)
    numbers = iw.plots.outcomes(curves).data[-2]
    assert dict(zip(numbers.x, numbers.text, strict=True))[14] == "11"


def test_released_curves_stay_close_and_rest_on_rounded_counts():
    exact, released = (
        fitted().outcomes("died_in_90_days", "follow_up_days", until=90, min_count=least)
        for least in (1, 11)
    )
    counts = released[["at_risk", "events", "censored"]].dropna()
    assert (counts % 5 == 0).all().all() and counts["at_risk"].min() >= 11
    for name, own in released.dropna(subset="survival").groupby("cohort"):
        truth = exact.loc[name, "survival"].asof(own.loc[name].index)
        assert abs(own["survival"].to_numpy() - truth).max() < 5 / own["at_risk"].iloc[0]


def test_a_released_curve_stays_close_when_most_leave_early():
    rng, ids = np.random.default_rng(0), journeys().ids
    study, gaps = with_cohorts(fitted(), ["all"] * len(ids)), []
    for _ in range(10):
        death, discharge = rng.exponential([[70], [4]], (2, len(ids)))
        died, days = pd.Series(death < discharge, ids), pd.Series(np.fmin(death, discharge), ids)
        exact, released = (study.outcomes(died, days, min_count=n).loc["all"] for n in (1, 11))
        first = released["risk"].dropna().iloc[1:2]
        gaps += [risk - exact["risk"].asof(time) for time, risk in first.items()]
    assert len(gaps) > 7 and abs(np.mean(gaps)) < 0.02


def test_dates_count_from_the_index():
    aligned = studies.journeys(60).around("first")
    days = pd.Series(np.arange(60), aligned.ids)
    model, had = iw.CohortModel(2, use_lstm=False).fit(aligned), days % 3 == 0
    by_date = model.outcomes(had, aligned.index_times + pd.to_timedelta(days, "D"))
    pd.testing.assert_frame_equal(by_date, model.outcomes(had, days))


def test_an_outcome_that_was_an_input_is_named():
    with pytest.warns(UserWarning, match="Lactate.*was among the inputs"):
        fitted().outcomes("max(Lactate)>4")
    model = fitted().set_params(aspects={"outcome": 1}).refine()
    with pytest.warns(UserWarning, match="was among the inputs"):
        model.outcomes("died")
    model = fitted().must_link(journeys().ids[:12], "a", because="outcome=died").refine()
    with pytest.warns(UserWarning, match="as a reason for the group “a”"):
        model.outcomes("died")
    dead = fitted().matching("died")[:15]
    with pytest.warns(UserWarning, match="picked by the outcome"):
        fitted().answer(dict.fromkeys(dead, "dead")).outcomes("died")

    dead = data().patients.query("outcome == 'died'")[["patient"]].assign(time=9, code="Expired")
    events = pd.concat([data().events, dead])
    told = iw.Journeys(events, codes="code", value="value", attributes=data().patients)
    with pytest.warns(UserWarning, match="“Expired” all but restates"):
        iw.CohortModel(2, use_lstm=False).fit(told).outcomes("died")


def test_times_that_only_the_dead_have_are_named():
    table = patients()
    with pytest.warns(UserWarning, match="overstate the risk"):
        fitted().outcomes("died", table["stay_days"].where(table["outcome"] == "died"))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["outcome"], {}, "such as 'outcome=died'"),
        (["death"], {}, "could be 'outcome=died' or 'died_in_90_days=True'"),
        (["stay_days"], {}, "such as 'stay_days>7'"),
        (["died", "stay_day"], {}, "Did you mean 'stay_days'"),
        (["died", "sex"], {}, "neither lengths of time nor dates"),
        (["died"], {"until": 30}, "until needs time"),
        (["died", "stay_days"], {"until": "30D"}, "a number above 0"),
        (["died"], {"against": "Cohort 9"}, "No cohort"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        fitted().outcomes(*arguments, **options)
