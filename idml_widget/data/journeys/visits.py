"""Events in any order, gathered into each patient's visits."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from idml_widget.data.ragged import run_starts, starts_of
from idml_widget.progress import Job, Progress

_BLOCK = 1 << 16


@dataclass(frozen=True)
class Visits:
    """See `Journeys` for the meaning and shape of each array."""

    visit_starts: NDArray[np.int64]
    visit_times: NDArray[np.float64]
    event_starts: NDArray[np.int64]
    event_codes: NDArray[np.int32]
    event_values: NDArray[np.float32] | None


def gather_visits(
    patients: NDArray[np.int32],
    times: NDArray[np.float64],
    codes: NDArray[np.int32],
    values: NDArray[np.float32] | None,
    window: float,
) -> Job[Visits]:
    """The visits, given each event's patient, time, code and value. No patient may lack events.

    After one sort by patient, the work is done for a few patients at a time. That keeps it in
    the processor's cache, and its memory small.
    """
    order = patients.astype(np.int64) << 32
    order |= np.arange(len(order), dtype=np.int32)
    order.sort()
    bounds = [*np.unique(np.searchsorted(order, order[::_BLOCK] >> 32 << 32)), len(order)]
    blocks = []
    for start, end in pairwise(bounds):
        yield Progress("Ordering visits", int(start), len(order))
        owners, own = order[start:end] >> 32, order[start:end] & 0xFFFFFFFF
        n_visits, visit_times, visits = _find_visits(owners - owners[0], times[own], window)
        own_values = None if values is None else values[own]
        blocks.append((n_visits, visit_times, *_pack_events(visits, codes[own], own_values)))
    del order
    n_visits, visit_times, n_events, codes, means = map(np.concatenate, zip(*blocks, strict=True))
    kept_values = None if values is None else means
    return Visits(starts_of(n_visits), visit_times, starts_of(n_events), codes, kept_values)


def _find_visits(
    patients: NDArray[np.int64], times: NDArray[np.float64], window: float
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]:
    """Each patient's number of visits, each visit's time, and each event's visit.

    A visit opens at a patient's first time not yet covered and takes in `window` from there.
    Chaining close events instead would make one visit of a whole stay in intensive care.
    """
    clock, ticks = np.unique(times, return_inverse=True)
    moments, moment_of_event = np.unique(patients * len(clock) + ticks, return_inverse=True)
    owner, tick = np.divmod(moments, len(clock))
    opens = np.ones(len(moments), bool)
    if window:
        # A tolerance for rounding: in floating point, 0.1 + 0.7 is just under 0.8.
        reach = clock + window + np.spacing(np.abs(clock) + window) * 2
        beyond = np.searchsorted(clock, np.nan_to_num(reach, nan=np.inf), side="right")
        following = np.searchsorted(moments, owner * len(clock) + beyond[tick])
        opens = np.append(run_starts(owner), True)
        frontier = np.flatnonzero(opens[:-1])
        while len(frontier):
            frontier = following[frontier]
            frontier = frontier[~opens[frontier]]
            opens[frontier] = True
        opens = opens[:-1]
    visit_of_moment = np.cumsum(opens) - 1
    return np.bincount(owner[opens]), clock[tick[opens]], visit_of_moment[moment_of_event]


def _pack_events(
    visits: NDArray[np.int64], codes: NDArray[np.int32], values: NDArray[np.float32] | None
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]]:
    """Each visit's number of codes, those codes, and the mean of each one's values if given."""
    keys, means = visits << 32 | codes, np.empty(0, np.float32)
    if values is None:
        keys.sort()
        keys = keys[run_starts(keys)]
    else:
        keys, events = np.unique(keys, return_inverse=True)
        known = ~np.isnan(values)
        sums = np.bincount(events[known], values[known], len(keys))
        with np.errstate(invalid="ignore"):
            means = (sums / np.bincount(events[known], minlength=len(keys))).astype(np.float32)
    return np.bincount(keys >> 32).astype(np.int32), keys.astype(np.int32), means
