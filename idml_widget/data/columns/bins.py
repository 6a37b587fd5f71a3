"""Cutting a column of numbers into a few bands that read well."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import floor, inf, log10

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Bins = Sequence[float] | int | None
"""The values at which a new band starts; or how many bands of like size; or None for a choice."""

_USUAL_BANDS = 5
_MOST_BANDS = 1_000
_AGE = re.compile(r"(?i)(.*[ _])?age([ _](in[ _])?(years|yrs|at.*))?")


@dataclass(frozen=True)
class Band:
    """The numbers from `low` to `high`, both included."""

    label: str
    low: float
    high: float


def choose_bands(name: str, values: NDArray[np.float64], bins: Bins) -> list[Band]:
    """Bands in rising order that between them hold all of `values` but NaN."""
    tally = pc.value_counts(pa.array(values + 0.0, from_pandas=True).drop_null())
    order = np.argsort(tally.field("values").to_numpy())
    distinct, counts = (tally.field(part).to_numpy()[order] for part in ("values", "counts"))
    whole = bool((distinct % 1 == 0).all())
    if bins is not None and not isinstance(bins, int | np.integer):
        return _between(_checked(name, bins), whole, not len(distinct) or distinct[0] >= 0)
    n_bands = _USUAL_BANDS if bins is None else int(bins)
    if not 2 <= n_bands <= _MOST_BANDS:
        raise ValueError(f"{name!r} needs from 2 to {_MOST_BANDS:,} bands, not {n_bands}.")
    # MIMIC-III masks ages over 89 as about 300.
    oldest = distinct[(distinct < 290) | (distinct > 320)].max(initial=0)
    if bins is None and _AGE.fullmatch(name) and 30 <= oldest <= 125:
        return _between(list(range(10, 100, 10)), whole, distinct[0] >= 0)
    if len(distinct) <= n_bands:
        return [Band(_shown(value), value, value) for value in distinct]
    return _between(_even_edges(distinct, counts, n_bands), whole, distinct[0] >= 0)


def _checked(name: str, bins: Sequence[float]) -> list[float]:
    try:
        edges = [float(edge) for edge in bins if abs(edge) != inf]
    except (TypeError, ValueError):
        edges = []
    if not 0 < len(edges) < _MOST_BANDS or not all(a < b for a, b in pairwise([-inf, *edges])):
        raise ValueError(
            f"The bins of {name!r} must be rising numbers at which a band starts, such as "
            f"[18, 45, 65], or a count of bands; not {bins!r}."
        )
    return edges


def _even_edges(distinct: NDArray[np.float64], counts: NDArray[np.int64], n: int) -> list[float]:
    """Starts of bands of like size. After a value that fills a band alone, the rest is shared."""
    below = np.cumsum(counts)
    edges: list[float] = []
    at = 0
    for left in range(n, 1, -1):
        done = below[at - 1] if at else 0
        goal = done + (below[-1] - done) / left
        previous, at = at, at + int(np.abs(below[at:] - goal).argmin()) + 1
        if at >= len(distinct):
            break
        # Round each edge as far as possible, while no band empties and few values change band.
        edge = float(distinct[at])
        coarsest = -floor(log10((edge - distinct[previous]) / 2))
        for rounded in (round(edge, coarsest + digits) for digits in range(4)):
            moved = int(np.searchsorted(distinct, rounded))
            shifted = abs(below[moved - 1] - below[at - 1])
            if previous < moved < len(distinct) and shifted <= (goal - done) / 4:
                edge, at = rounded, moved
                break
        edges.append(edge)
    return edges


def _between(edges: Sequence[float], whole: bool, from_zero: bool) -> list[Band]:
    whole = whole and all(edge % 1 == 0 for edge in edges)
    bands = []
    lowest = [-inf] if not from_zero else [0] if edges[0] > 0 else []
    for low, end in pairwise([*lowest, *edges, inf]):
        high = end - 1 if whole else float(np.nextafter(end, -inf))
        if end == inf:
            label = f"{_shown(low)}+"
        elif low == -inf:
            label = f"under {_shown(end)}"
        elif not whole:
            label = f"{_shown(low)} to <{_shown(end)}"
        elif low == high:
            label = _shown(low)
        else:
            label = f"{_shown(low)}{'-' if low >= 0 else ' to '}{_shown(high)}"
        bands.append(Band(label, low, high))
    return bands


def _shown(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")
