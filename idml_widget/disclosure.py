"""Disclosure control, as OpenSAFELY applies it: once, to the counts.

Small counts are masked and the others rounded. Every total, share, effect and curve is then
computed from what is left, so that no two figures can be combined to give a masked count away.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

STEP = 5
Counts = NDArray[np.float64]
"""Released counts. One that is masked is NaN, and one that is nearly its whole is infinite."""


@dataclass(frozen=True)
class Disclosure:
    """Counts from 1 up to, but not including, `min_count` are masked. With 1, all stay exact."""

    min_count: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.min_count, Integral) or self.min_count < 0:
            raise ValueError(
                f"min_count is a whole number, such as 11, or 1 for exact counts; "
                f"not {self.min_count!r}."
            )

    @property
    def applies(self) -> bool:
        return self.min_count > 1

    def release(self, counts: ArrayLike) -> Any:
        """Rounded to the nearest step, though never down into the masked range."""
        exact = np.asarray(counts, np.float64)
        if not self.applies:
            return exact[()]
        rounded = np.maximum(np.round(exact / STEP), np.ceil(self.min_count / STEP)) * STEP
        return np.select([exact == 0, exact < self.min_count], [0, np.nan], rounded)[()]

    def part(self, counts: ArrayLike, wholes: ArrayLike, released: ArrayLike) -> Any:
        """Counts out of exact `wholes`, which were released as `released`.

        A count is masked too if what it leaves of the whole is small.
        """
        own, rest = self.release(counts), self.release(np.subtract(wholes, counts))
        hidden = np.isnan(released) | np.isnan(own)
        cases = [own == 0, hidden, rest == 0, np.isnan(rest)]
        return np.select(cases, [0, np.nan, released, np.inf], np.fmin(own, released))[()]

    def rest(self, released: ArrayLike, wholes: ArrayLike, gone: ArrayLike) -> Any:
        """What is left of released counts when `gone` is taken from the exact `wholes`."""
        left = self.release(np.subtract(wholes, gone))
        taken = np.subtract(released, np.nan_to_num(self.release(gone)))
        return np.where(left > 0, np.maximum(taken, self.release(self.min_count or 1)), left)[()]

    def guess(self, parts: ArrayLike, wholes: ArrayLike) -> Any:
        """Released parts, with a masked count at the middle of its range: for effects."""
        middle = self.min_count // 2
        cases = [np.isnan(parts), np.isinf(parts)]
        return np.select(cases, [middle, np.subtract(wholes, middle)], parts)[()]

    def words(self, count: float) -> str:
        """A released count."""
        if np.isfinite(count):
            return f"{count:,.0f}"
        return f"{'all but ' * bool(np.isinf(count))}<{self.min_count}"

    def statement(self) -> str:
        if not self.applies:
            return "Counts are exact."
        return (
            f"Counts from 1 to {self.min_count - 1} are masked, and the others are rounded to a "
            f"multiple of {STEP}. Totals, shares and curves are computed from what is left."
        )
