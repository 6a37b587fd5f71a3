"""Events in any order, gathered into each patient's visits."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.ragged import Ints, run_starts, starts_of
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


@dataclass(frozen=True)
class Events:
    """Each code as it was read, with its own time and value, in order of patient only."""

    starts: NDArray[np.int64]
    times: NDArray[np.float64]
    codes: NDArray[np.int32]
    values: NDArray[np.float64] | None

    def take(self, starts: NDArray[np.int64], entries: Ints | NDArray[np.bool_]) -> "Events":
        values = None if self.values is None else self.values[entries]
        return Events(starts, self.times[entries], self.codes[entries], values)

    def renumbered(self, words: pd.DataFrame) -> tuple["Events", pd.DataFrame]:
        """These events and their vocabulary: the `words` that they use, once each and by name."""
        used, measured = np.zeros((2, len(words)), bool)
        used[self.codes] = True
        if self.values is not None:
            measured[self.codes[~np.isnan(self.values)]] = True
        names = words["name"].to_numpy(object)
        by_name = {names[at]: at for at in np.flatnonzero(used)}
        vocabulary = words.iloc[[by_name[name] for name in sorted(by_name)]].reset_index(drop=True)
        vocabulary["measured"] = vocabulary["name"].isin(names[measured])
        places = pd.Index(vocabulary["name"]).get_indexer(names).astype(np.int32)
        return replace(self, codes=places[self.codes]), vocabulary


def by_patient(patients: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each patient's events start, and the order that puts them there."""
    order = patients.astype(np.int64) << 32
    order |= np.arange(len(order), dtype=np.int32)
    order.sort()
    starts = np.searchsorted(order, np.arange((order[-1] >> 32) + 2) << 32)
    order &= 0xFFFFFFFF
    return starts, order


def gather_visits(events: Events, window: float, scale: float) -> Job[Visits]:
    """The visits, with their times divided by `scale`. No patient may lack events.

    The work is done for a few patients at a time, which keeps it in the processor's cache.
    """
    starts, blocks = events.starts, []

    def block(first: int, end: int) -> tuple[np.ndarray, ...]:
        own = slice(starts[first], starts[end])
        owners = np.arange(end - first).repeat(np.diff(starts[first : end + 1]))
        n_visits, visit_times, visits = _find_visits(owners, events.times[own], window)
        values = None if events.values is None else events.values[own].astype(np.float32)
        return n_visits, visit_times, *_pack_events(visits, events.codes[own], values)

    firsts = np.unique(np.searchsorted(starts, np.arange(0, starts[-1], _BLOCK), side="right") - 1)
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(block, firsts, [*firsts[1:], len(starts) - 1]):
            blocks.append(found)
            yield Progress("Ordering visits", len(blocks), len(firsts))
    n_visits, visit_times, n_events, codes, means = map(np.concatenate, zip(*blocks, strict=True))
    kept_values = None if events.values is None else means
    return Visits(starts_of(n_visits), visit_times / scale, starts_of(n_events), codes, kept_values)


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
