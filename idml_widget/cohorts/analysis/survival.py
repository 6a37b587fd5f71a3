"""Kaplan-Meier curves by cohort, with numbers at risk and the log-rank test."""

import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from idml_widget.cohorts.analysis.intervals import round_step
from idml_widget.cohorts.analysis.outcomes import as_counts
from idml_widget.cohorts.analysis.population import Population
from idml_widget.cohorts.analysis.variables import Variable, by_patient, is_time
from idml_widget.cohorts.criteria.query import quantity_named
from idml_widget.cohorts.explain.features import Features
from idml_widget.data.summary import counted
from idml_widget.disclosure import STEP, Disclosure
from idml_widget.spelling import did_you_mean

_MOST_TICKS, _MOST_STEPS = 7, 45


class FollowUp(NamedTuple):
    """Each patient's time to the outcome, or to when they were last seen without it."""

    label: str
    times: NDArray[np.float64]


def follow_up(features: Features, given: Any) -> FollowUp:
    """Numbers as they are; durations in days; dates in days from the index."""
    journeys = features.journeys
    if isinstance(given, pd.Series):
        column = by_patient(given, journeys)
    elif isinstance(given, str) and (found := quantity_named(features, given)) and found[1] is None:
        column = found[0]
    else:
        hint = did_you_mean(str(given), journeys.attributes)
        raise ValueError(f"time is an attribute's name or a Series by patient id.{hint}")
    label = str(column.name or "time")
    if is_time(column) and pd.api.types.infer_dtype(column).startswith("date"):
        index = journeys.index_times
        if index is None or not is_time(index):
            raise ValueError(
                f"{label!r} holds dates, and follow-up needs a start. Align dated journeys with "
                "around(...), or give lengths of time."
            )
        # A date with no time of day is on the day of the index, not before it.
        dates = pd.to_datetime(column, utc=True).dt.tz_localize(None)
        whole_days = (dates.dropna() == dates.dropna().dt.normalize()).all()
        column = dates - (index.dt.normalize() if whole_days else index)
        label = "Days from the index"
    if is_time(column):
        column = pd.to_timedelta(column) / pd.Timedelta(days=1)
    if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        raise ValueError(f"{label!r} holds neither lengths of time nor dates.")
    times = column.to_numpy(float, na_value=np.nan)
    if (times < 0).any():
        raise ValueError(
            f"{label!r} is negative for {counted(int((times < 0).sum()), journeys.noun)}. "
            "Follow-up cannot end before it starts: make those times missing, or mend them."
        )
    return FollowUp(label, times)


def survival(
    people: Population, outcome: Variable, follow: FollowUp, until: float | None = None
) -> pd.DataFrame:
    """See `CohortModel.outcomes`."""
    if until is not None and (not isinstance(until, Real) or not 0 < until < np.inf):
        raise ValueError(f"until is a number above 0, in the unit of the times; not {until!r}.")
    disclosure = people.checked().disclosure
    known = outcome.known & np.isfinite(follow.times) & (people.cohort >= 0)
    sizes = people.known(known)[0]
    if not (sizes > 0).any():
        raise ValueError(f"Too few patients have both {outcome.label!r} and {follow.label!r}.")
    times, events, cohort = follow.times[known], outcome.values[known] == 1, people.cohort[known]
    ticks = _ticks(np.sort(times)[-max(disclosure.min_count, 1)], until, disclosure)
    if (end := ticks[-1] if disclosure.applies else until) is not None:
        times, events = np.minimum(times, end), events & (times <= end)
    step = round_step(ticks[-1], _MOST_STEPS)
    grid = np.union1d(np.arange(0, ticks[-1], step).round(9), ticks)

    curves, totals = {}, {}
    for index, name in enumerate(people.names):
        own = times[cohort == index], events[cohort == index]
        total = disclosure.part(own[1].sum(), len(own[1]), sizes[index])
        totals[name] = disclosure.words(sizes[index]), disclosure.words(total)
        if sizes[index] > 0:
            exact = not disclosure.applies
            curves[name] = (
                _curve(*own) if exact else _released(*own, sizes[index], grid, disclosure)
            )
    table = pd.concat(curves, names=["cohort"])
    lost = people.count(~known & (outcome.values == 0)), people.count(known & (outcome.values == 0))
    table.attrs = {
        "outcome": outcome.label,
        "time": follow.label,
        "ticks": ticks.tolist(),
        "totals": totals,
        "colours": people.colours,
        "log_rank": _log_rank(list(curves.values())),
        "step": step if disclosure.applies else None,
        "caution": (
            f"Most of those without the outcome have no {follow.label!r} and are left out, so the "
            "curves overstate the risk. Give them the time at which they were last seen."
        )
        * bool(lost[0].sum() > lost[1].sum()),
    }
    return as_counts(table, "at_risk", "events", "censored")


def _ticks(longest: float, until: float | None, disclosure: Disclosure) -> NDArray[np.float64]:
    """Round times from 0 to the end of follow-up, at which the numbers at risk are given."""
    end = longest if until is None else until
    step = round_step(end, _MOST_TICKS)
    even = [end / n for n in range(_MOST_TICKS, 2, -1) if end / n in (7, 14, 15, 30, 60, 90, 365)]
    step = even[0] if even else step
    ticks = np.arange(0, end * (1 + 1e-9) or step, step).round(9)
    if until is None:
        return ticks if len(ticks) > 1 or not disclosure.applies else np.array([0, step])
    return np.append(ticks[ticks < until - step / 3], until)


def _curve(times: NDArray[np.float64], events: NDArray[np.bool_]) -> pd.DataFrame:
    """With Greenwood's interval on the log-log scale."""
    steps, step = np.unique(np.append(times, 0), return_inverse=True)
    ended, happened = (np.bincount(step[:-1], w, len(steps)) for w in (None, events))
    curve = stats.ecdf(stats.CensoredData.right_censored(times, ~events)).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # at 0 and at 1
        interval = curve.confidence_interval(method="log-log")
    survival = curve.evaluate(steps)
    low, high = (end.evaluate(steps) for end in (interval.low, interval.high))
    is_edge = (survival == 0) | (survival == 1)
    low, high = np.where(is_edge, survival, low), np.where(is_edge, survival, high)
    columns = {
        "at_risk": ended[::-1].cumsum()[::-1],
        "events": happened,
        "censored": ended - happened,
        "survival": survival,
        "survival_low": low,
        "survival_high": high,
        "risk": 1 - survival,
        "risk_low": 1 - high,
        "risk_high": 1 - low,
    }
    return pd.DataFrame(columns, pd.Index(steps, name="time"), dtype=float)


def _released(
    times: NDArray[np.float64],
    events: NDArray[np.bool_],
    size: float,
    grid: NDArray[np.float64],
    disclosure: Disclosure,
) -> pd.DataFrame:
    """The curve of as many made-up patients as the released running totals call for.

    It has no estimate while the events so far are too few, and ends when those left are.
    """
    step = np.minimum(grid.searchsorted(times), len(grid) - 1)
    had, lost = (np.bincount(step, w, len(grid)).cumsum() for w in (events, ~events))
    lost_before = np.append(0, lost[:-1])
    shown = max(int((len(times) - had - lost_before >= disclosure.min_count).sum()), 1)
    exact, least = had[:shown], disclosure.release(disclosure.min_count)
    had, lost = disclosure.release(exact), disclosure.release(lost[: shown - 1])
    # The least released count stands for some well below it, so the curve waits for a fair one.
    had[(exact < min(least - STEP // 2, exact[-1])) & (exact[-1] > 0)] = np.nan
    happened, censored = (np.diff(np.nan_to_num(total), prepend=0) for total in (had, lost))
    if (left := size - happened.sum() - censored.sum()) <= 0:  # nearly all had it at time 0
        had, happened, left = had * np.nan, happened * 0, size
    table = pd.DataFrame(
        {"events": happened + 0 * had, "censored": np.append(censored, left)},
        pd.Index(grid[:shown], name="time"),
    )
    curve = _curve(*_patients_of(table)).reindex(table.index, method="ffill")
    curve.loc[np.isnan(had) & (table.index > 0)] = np.nan
    at_risk = table.sum(axis=1).to_numpy()[::-1].cumsum()[::-1]
    return curve.assign(at_risk=np.maximum(at_risk, least), **table)


def _log_rank(curves: list[pd.DataFrame]) -> float:
    """The p-value among the cohorts whose events are not all masked, from the curves' counts."""
    from statsmodels.duration.survfunc import survdiff  # slow to import

    parts = [_patients_of(curve) for curve in curves if not np.isnan(curve["events"].iloc[-1])]
    first = min((times[events].min() for times, events in parts if events.any()), default=np.inf)
    # A cohort that is gone before the first event tells nothing, and would make the test singular.
    parts = [(times, events) for times, events in parts if times.max() >= first]
    if len(parts) < 2:
        return np.nan
    cohort = np.arange(len(parts)).repeat([len(times) for times, _ in parts])
    try:
        chi_squared = survdiff(*map(np.concatenate, zip(*parts, strict=True)), cohort)[0]
    except np.linalg.LinAlgError:  # everyone had the outcome at once
        return np.nan
    return float(stats.chi2.sf(chi_squared, len(parts) - 1))


def _patients_of(curve: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Times and events that give these counts.

    A released curve's first events may have come at any time before, and get a constant hazard.
    """
    steps, censored = curve.index.to_numpy(), curve["censored"].to_numpy()
    events = np.nan_to_num(curve["events"].to_numpy())
    if first := int(curve["events"].notna().argmax()):
        remaining = (events + censored)[::-1].cumsum()[::-1]
        exposure = (remaining * np.diff(steps, prepend=0))[: first + 1].cumsum()
        events[: first + 1] = np.diff(np.round(events[first] * exposure / exposure[-1]), prepend=0)
    counts = np.concatenate([events, censored]).astype(np.int64)
    return np.tile(steps, 2).repeat(counts), np.repeat([True, False], len(steps)).repeat(counts)


def log_rank_words(curves: pd.DataFrame) -> str:
    if np.isnan(p := curves.attrs["log_rank"]):
        return ""
    return f"Log-rank p {'< 0.001' if p < 0.001 else f'= {p:.2g}'}."
