"""Lists of unequal length, held as `starts` [lists + 1] into one flat array."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]


def starts_of(lengths: Ints) -> NDArray[np.int64]:
    """Where each list starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def pick(starts: Ints, lists: Ints) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The starts of the chosen lists once packed together, and where their entries now lie."""
    lengths = starts[lists + 1] - starts[lists]
    packed = starts_of(lengths)
    return packed, np.repeat(starts[lists] - packed[:-1], lengths) + np.arange(packed[-1])


def run_starts(ordered: NDArray[np.generic]) -> NDArray[np.bool_]:
    """Marks the first of each run of equal values."""
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return is_first
