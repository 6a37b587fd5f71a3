"""The design of a study: which patients, which codes, and which time around an index event."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.columns.cells import Column
from idml_widget.data.columns.dates import Floats
from idml_widget.data.columns.ids import id_texts
from idml_widget.data.columns.times import Clock, Window, read_times
from idml_widget.data.journeys.data import Index, JourneyData, Step
from idml_widget.data.journeys.visits import Events, gather_visits
from idml_widget.data.queries import Choice, NoMatchError
from idml_widget.data.queries.syntax import COMPARE
from idml_widget.data.ragged import pick, starts_of
from idml_widget.data.summary import warn
from idml_widget.data.tables.frames import to_arrow
from idml_widget.data.tables.names import fold
from idml_widget.progress import finish

_TEST = re.compile(r"(.+?)\s*([<>]=?|=)\s*(-?\d*\.?\d+)")

TIME_DIGITS = 9
"""Differences of times are rounded so, or 24.1 - 0.1 hours would be more than a day."""


def taken(data: JourneyData, rows: NDArray[np.int64]) -> JourneyData:
    """Some patients, with the same vocabulary."""
    starts, entries = pick(data.events.starts, rows)
    events = data.events.take(starts, entries)
    return _with(data, rows, events, Step("take", "Chosen by id"))


def choose_codes(
    data: JourneyData, kind: Literal["without", "only"], patterns: Sequence[str]
) -> JourneyData:
    """The events that have none of these codes, or one of them."""
    if not patterns:
        raise ValueError(f"{kind} needs a code or a pattern, such as 'Z51.5' or 'drug=*'.")
    each = data.catalog.several(patterns)
    warn(data.catalog.blind_spot(each))
    words = f"{kind.capitalize()} {', '.join(patterns)}"
    step = Step(kind, words, [found.choice for found in each])
    return take_step(data, step, np.any([found.marks for found in each], axis=0))


def steps_of(data: JourneyData) -> tuple[Step, ...]:
    """The steps that other patients can take too."""
    return tuple(step for step in data.steps if step.kind not in ("read", "take"))


def take_step(data: JourneyData, step: Step, marks: NDArray[np.bool_] | None) -> JourneyData:
    """`marks` are the words that the step names, if it names any."""
    if step.index is not None:
        return _aligned(data, step, _zeros(data, step.index, marks))
    assert marks is not None
    return _keeping(data, (marks == (step.kind == "only"))[data.events.codes], step)


def around(
    data: JourneyData, index: Any, before: Window | None, after: Window | None
) -> JourneyData:
    """See `Journeys.around`."""
    early, late = (
        None if length is None else data.clock.span(length, option)
        for option, length in (("before", before), ("after", after))
    )
    if early is not None and late is not None and not early + late >= 0:
        raise ValueError(f"before={before!r} and after={after!r} leave no time between them.")

    def end(span: float | None, side: int) -> str:
        if span is None:
            return "the start" if side < 0 else "the end"
        way = "after" if span * side > 0 else "before"
        return f"{data.clock.in_words(abs(span))} {way}" if span else "the index"

    found, words = _index(data, index)
    window = "" if early is None and late is None else f", from {end(early, -1)} to {end(late, 1)}"
    step = Step("around", f"Aligned at {words}{window}", (), found, early, late)
    return take_step(data, step, data.catalog.again(found.codes) if found.codes else None)


def _index(data: JourneyData, index: Any) -> tuple[Index, str]:
    if isinstance(index, pd.Series | Mapping):
        return Index("given", pd.Series(index)), "a time given for each " + data.noun
    if not pd.api.types.is_scalar(index) or pd.isna(index):
        raise ValueError(
            "around needs 'first', 'last', a code or words, an attribute's name, one time, or a "
            "Series of times by patient id."
        )
    if not isinstance(index, str) or (data.clock.kind == "date" and _is_date(index)):
        return Index("constant", _as_times(pd.Series([index]), data)[0]), f"time {index}"
    if index in ("first", "last"):
        return Index("first" if index == "first" else "last"), f"the {index} event"
    if name := next((c for c in data.attributes if fold(c) == fold(index)), None):
        return Index("attribute", name), f"the attribute {name}"
    words, catalog = f"the first {index}", data.catalog
    if not catalog.has_name(index) and (test := _TEST.fullmatch(index)):
        codes = catalog.select(test[1], strict=False)
        if data.vocabulary["measured"][codes.marks].any():
            if codes.marks.sum() > 1:
                raise ValueError(f"{test[1]!r} stands for several codes. Name one measurement.")
            return Index(
                "first", None, Choice(codes.choice.names), (test[2], float(test[3]))
            ), words
    found = catalog.select(index)
    warn(catalog.blind_spot([found]))
    return Index("first", None, found.choice), words


def _is_date(text: str) -> bool:
    return len(text) >= 10 and text[:4].isdigit() and text[4] == text[7] == "-"


def _aligned(data: JourneyData, step: Step, zero: Floats) -> JourneyData:
    events = data.events
    times = np.round(events.times - zero.repeat(np.diff(events.starts)), TIME_DIGITS)
    kept = times >= (-np.inf if step.before is None else -step.before)
    kept &= times <= (np.inf if step.after is None else step.after)
    clock = Clock("duration") if data.clock.kind == "date" else data.clock
    shown = pd.Series(data.clock.shown(zero / data.clock.scale), data.ids, name="index")
    aligned = replace(data, events=replace(events, times=times), clock=clock, index_times=shown)
    return _keeping(aligned, kept, step)


def _zeros(data: JourneyData, index: Index, marks: NDArray[np.bool_] | None) -> Floats:
    if index.of == "constant":
        return np.full(len(data.ids), index.value)
    if index.of == "attribute":
        if index.value not in data.attributes:
            raise ValueError(f"These journeys lack the attribute {index.value!r}.")
        return _as_times(data.attributes[index.value], data)
    if index.of == "given":
        ids = id_texts(index.value.index)
        if ids.has_duplicates:
            raise ValueError("The index times give a patient more than one. Keep one each.")
        times = np.append(_as_times(index.value, data), np.nan)
        return times[ids.get_indexer(id_texts(data.ids))]
    events = data.events
    counts = np.ones(len(events.codes), bool)
    if marks is not None:
        counts = marks[events.codes]
    if index.test is not None and events.values is not None:
        counts &= COMPARE[index.test[0]](events.values, index.test[1]) & ~np.isnan(events.values)
    extreme = np.fmax if index.of == "last" else np.fmin
    return extreme.reduceat(np.where(counts, events.times, np.nan), events.starts[:-1])


def _as_times(cells: pd.Series, data: JourneyData) -> Floats:
    column, dated = Column(str(cells.name or "index")), data.clock.kind == "date"
    column.add(to_arrow(cells))
    unit = None if dated else "numbers"
    times, clock = read_times(column, dayfirst=data.origin.clock.dayfirst, unit=unit)
    if (clock.kind == "date") != dated and not np.isnan(times).all():
        kinds = ("dates", "not dates") if dated else ("not dates", "dates")
        raise ValueError(
            "The times of the events are {}, and the index times are {}.".format(*kinds)
        )
    if clock.kind == "duration":
        return times * data.clock.span(pd.Timedelta(milliseconds=1), "index")
    times[(times < clock.real[0]) | (times >= clock.real[1])] = np.nan
    return times if dated else times * data.clock.scale


def _keeping(data: JourneyData, kept: NDArray[np.bool_], step: Step) -> JourneyData:
    """As if only these events had been read."""
    if not kept.any():
        raise NoMatchError(f"No event is left after this step: {step.words}.")
    counts = np.add.reduceat(kept, data.events.starts[:-1], dtype=np.int64)
    rows = np.flatnonzero(counts)
    events, vocabulary = data.events.take(starts_of(counts[rows]), kept).renumbered(data.vocabulary)
    return _with(replace(data, vocabulary=vocabulary), rows, events, step)


def _with(data: JourneyData, rows: NDArray[np.int64], events: Events, step: Step) -> JourneyData:
    visits = finish(gather_visits(events, data.window, data.clock.scale))
    return replace(
        data,
        ids=data.ids[rows],
        events=events,
        visits=visits,
        attributes=data.attributes.iloc[rows],
        index_times=None if data.index_times is None else data.index_times.iloc[rows],
        steps=(*data.steps, replace(step, patients=len(rows), events=len(visits.event_codes))),
    )
