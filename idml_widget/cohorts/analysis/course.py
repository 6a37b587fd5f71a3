"""The course of a code or a measurement by cohort, in real time from the index."""

import numpy as np
import pandas as pd
from scipy import stats

from idml_widget.cohorts.analysis.intervals import round_step, share_with_interval
from idml_widget.cohorts.analysis.outcomes import as_counts
from idml_widget.cohorts.analysis.population import Population
from idml_widget.cohorts.analysis.variables import code_label
from idml_widget.cohorts.criteria.query import quantity_named
from idml_widget.data.columns.times import Window
from idml_widget.data.journeys import Journeys

_USUAL_PERIODS, _MOST_PERIODS = 12, 1_000


def course_of(people: Population, what: str, every: Window | None = None) -> pd.DataFrame:
    """See `CohortModel.course_of`."""
    journeys, disclosure = people.checked().features.journeys, people.disclosure
    codes, measured, label = _chosen(people, what)
    events, scale = journeys.data.events, journeys.data.clock.scale
    first, last = (f.reduceat(events.times, events.starts[:-1]) for f in (np.minimum, np.maximum))
    zero = first if journeys.index_times is None else np.zeros(len(first))
    first, last = (first - zero) / scale, (last - zero) / scale
    inside = people.cohort >= 0
    edges = _edges(journeys, first[inside], last[inside], every)
    shape = len(people.names), len(edges) - 1

    def period(times: np.ndarray) -> np.ndarray:
        """From -1, before the first, to one past the last. The last includes its end."""
        times = times.round(9)
        return np.asarray(edges.searchsorted(times, "right") - 1 - (times == edges[-1]))

    readings = journeys.readings(codes)
    readings = readings.dropna() if measured else readings
    row = readings["row"].to_numpy()
    when = period(readings["time"].to_numpy() - zero[row] / scale)
    kept = inside[row] & (when >= 0) & (when < shape[1])
    pairs, pair = np.unique(row[kept] * shape[1] + when[kept], return_inverse=True)
    cell = people.cohort[pairs // shape[1]] * shape[1] + pairs % shape[1]
    having = np.bincount(cell, minlength=np.prod(shape))

    if measured:
        own = np.bincount(pair, readings["value"].to_numpy()[kept]) / np.bincount(pair)
        by_cell = pd.Series(own).groupby(cell).agg(["mean", "std"]).reindex(range(len(having)))
        patients = disclosure.release(having)
        mean = by_cell["mean"].to_numpy() + 0 * patients
        with np.errstate(invalid="ignore", divide="ignore"):
            reach = stats.t.ppf(0.975, patients - 1) * by_cell["std"].to_numpy() / np.sqrt(patients)
        columns = {"patients": patients, "mean": mean}
        columns |= {"mean_low": mean - reach, "mean_high": mean + reach}
    else:
        # A patient is followed from the period of their first event to that of their last.
        changes = np.zeros((shape[0], shape[1] + 1), np.int64)
        for ends, change in ((period(first), 1), (period(last) + 1, -1)):
            np.add.at(changes, (people.cohort[inside], ends[inside].clip(0, shape[1])), change)
        followed = changes.cumsum(axis=1)[:, :-1].ravel()
        released, exact = (np.repeat(n, shape[1]) for n in (people.sizes, people.exact_sizes))
        patients = disclosure.rest(released, exact, exact - followed)
        count = disclosure.part(having, followed, patients)
        share, low, high = share_with_interval(count, patients)
        columns = {"patients": patients, "count": count, "share": share}
        columns |= {"share_low": low, "share_high": high}
    index = pd.MultiIndex.from_product([people.names, edges[:-1]], names=["cohort", "start"])
    table = pd.DataFrame({"end": np.tile(edges[1:], shape[0])} | columns, index)
    origin = "the first event" if journeys.index_times is None else "the index"
    table.attrs = {"of": label, "time": f"{(journeys.unit or 'time').capitalize()} from {origin}"}
    table.attrs["colours"] = people.colours
    return as_counts(table, *({"patients", "count"} & {*columns}))


def _chosen(people: Population, what: str) -> tuple[np.ndarray, bool, str]:
    """Rows of the vocabulary, whether they are one measurement, and their name."""
    journeys = people.features.journeys
    if not isinstance(what, str) or not what.strip():
        raise ValueError("Name a measurement, such as 'Lactate', or codes, such as 'I50*'.")
    if (found := quantity_named(people.features, what.strip())) is not None:
        if (code := found[1]) is None:
            raise ValueError(f"{what!r} is an attribute, which has no course. Name a code.")
        if found[2] != "mean":
            raise ValueError("A course is of mean readings. Name the measurement alone.")
        return np.array([code]), True, code_label(people.features, code)
    codes = np.flatnonzero(journeys.data.catalog.select(what).marks)
    measured = journeys.vocabulary["measured"].to_numpy(bool)[codes]
    if measured.all() and len(codes) > 1:
        names = " or ".join(journeys.vocabulary["name"].iloc[codes[:3]])
        raise ValueError(f"{what!r} could be {names}. Name one measurement.")
    label = code_label(people.features, codes[0]) if len(codes) == 1 else what.strip()
    return codes, bool(measured.all()), label


def _edges(
    journeys: Journeys, first: np.ndarray, last: np.ndarray, every: Window | None
) -> np.ndarray:
    """Periods that cover the time in which a tenth of the patients or more are followed."""
    start, end = np.quantile(first, 0.1, method="lower"), np.quantile(last, 0.9, method="higher")
    clock = journeys.data.clock
    if every is None:
        step = round_step(end - start, _USUAL_PERIODS, journeys.unit)
        step = max(step, 1) if (journeys.visit_times % 1 == 0).all() else step
    elif not 0 < (step := clock.span(every, "every") / clock.scale) < np.inf:
        raise ValueError(f"every is a length of time above 0, such as '6h'; not {every!r}.")
    low, high = np.floor(round(start / step, 6)), np.ceil(round(end / step, 6))
    if high - low > _MOST_PERIODS:
        raise ValueError(f"every={every!r} gives over {_MOST_PERIODS:,} periods. Make it longer.")
    return np.asarray((np.arange(low, max(high, low + 1) + 1) * step).round(9))
