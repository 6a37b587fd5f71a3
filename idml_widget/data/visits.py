"""Events in any order, gathered into each patient's visits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from idml_widget.data.ragged import run_starts, starts_of


@dataclass(frozen=True)
class Visits:
    """See `Journeys` for the meaning and shape of each array."""

    visit_starts: NDArray[np.int64]
    visit_times: NDArray[np.float64]
    event_starts: NDArray[np.int64]
    event_codes: NDArray[np.int32]
    event_values: NDArray[np.float32] | None


def find_visits(
    patients: NDArray[np.int32], times: NDArray[np.float64], window: float
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int32]]:
    """`visit_starts`, `visit_times`, and the visit of each row. No patient may be without a row.

    A visit opens at a patient's first time not yet covered and takes in `window` from there.
    Chaining close events instead would make one visit of a whole stay in intensive care.
    """
    clock, ticks = _ranks(times)
    moments, moment_of_row = _ranks(patients.astype(np.int64) * len(clock) + ticks)
    owner, tick = np.divmod(moments, len(clock))
    opens = np.ones(len(moments), bool)
    if window:
        # The slack lets 0.1 + 0.7 reach 0.8.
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
    visit_of_moment = np.cumsum(opens, dtype=np.int32) - 1
    return starts_of(np.bincount(owner[opens])), clock[tick[opens]], visit_of_moment[moment_of_row]


def pack_events(
    visits: NDArray[np.int32], codes: NDArray[np.int32], values: NDArray[np.float32] | None
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32] | None]:
    """`event_starts`, `event_codes` and `event_values`: each code once a visit, with its mean."""
    keys = visits.astype(np.int64) << 32 | codes
    if values is None:
        keys.sort()
        keys, means = keys[run_starts(keys)], None
    else:
        keys, events = _ranks(keys)
        known = ~np.isnan(values)
        sums = np.bincount(events[known], values[known], len(keys))
        with np.errstate(invalid="ignore"):
            means = (sums / np.bincount(events[known], minlength=len(keys))).astype(np.float32)
    return starts_of(np.bincount(keys >> 32)), keys.astype(np.int32), means


def _ranks(values: np.ndarray) -> tuple[np.ndarray, NDArray[np.int32]]:
    """As `np.unique` with its inverse, in half the memory."""
    order = values.argsort()
    ordered = values[order]
    is_first = run_starts(ordered)
    ranks = np.empty(len(values), np.int32)
    ranks[order] = np.cumsum(is_first, dtype=np.int32) - 1
    return ordered[is_first], ranks
