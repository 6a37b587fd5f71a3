"""Confidence intervals at 95%, and round steps along a time axis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

Z = special.ndtri(0.975)
_CALENDAR = {
    "hours": (0.25, 0.5, 1, 2, 3, 4, 6, 12, 24, 48, 168),
    "days": (1 / 24, 1 / 12, 1 / 6, 0.25, 0.5, 1, 2, 7, 14, 30, 60, 90, 180, 365),
    "minutes": (1, 2, 5, 10, 15, 30, 60, 120, 240, 360, 720, 1440),
}


def share_with_interval(counts: ArrayLike, totals: ArrayLike) -> tuple[Any, Any, Any]:
    """The share and Wilson's interval; NaN where a count is masked or there is nobody."""
    from statsmodels.stats.proportion import proportion_confint  # slow to import

    counts, totals = np.asarray(counts, float), np.asarray(totals, float)
    totals = np.where(np.isfinite(counts) & (totals > 0), totals, np.nan)
    counts = np.where(np.isnan(totals), np.nan, counts)
    low, high = proportion_confint(counts, totals, method="wilson")
    return counts / totals, np.fmin(low, counts / totals), np.fmax(high, counts / totals)


def round_step(span: float, most: int, unit: str | None = None) -> float:
    """The shortest usual length of time of which `most` cover the span."""
    least = (span or 1) / most * (1 - 1e-9)
    usual = _CALENDAR.get(unit or "", ())
    if usual and usual[0] / 2 < least <= usual[-1]:
        return next(step for step in usual if step >= least)
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(step * power for step in (1, 2, 5, 10) if step * power >= least))
