"""Views of a journey: blocks of columns that each describe it in one way.

All views sit side by side in one sparse table of features, each with the variance that the square
of its weight gives it.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from idml_widget.cohorts.learning.arrays import Flags, Floats, Ints, Sparse
from idml_widget.cohorts.learning.codebook import Codebook, Events

BANDS = 5  # overlapping ranges of a measurement, from lowest to highest
MAX_COLUMNS = 5_000  # per view, the commonest
# Weights of single views, beside 1 for the rest.
SIZE, EARLY, MINOR = 0.3, 1.15, 0.7


class View(NamedTuple):
    table: Sparse  # [patients, columns]
    weight: float = 1.0
    holds: Literal["numbers", "counts", "values"] = "numbers"
    """Counts get TF-IDF weights and unit rows. A value that is missing counts as an average one."""
    emphasis: Floats | None = None  # [columns] the weights of their kinds of code


def describe(events: Events, codebook: Codebook, aspects: dict[str, float]) -> list[View]:
    """The views of codes, timing and measurements."""
    timing, course = aspects["timing"], events.course[events.visit]
    views = []
    for measured in (False, True)[: 1 + bool(codebook.measured.any())]:
        cells = _Cells(events, codebook, codebook.measured[events.code] == measured)
        visits, weight = cells.total(np.ones_like(course)), aspects["measured"] if measured else 1.0
        views += [
            cells.view(visits, weight, "counts"),
            cells.view(cells.total(_early(course)), EARLY * weight * timing, "counts"),
            cells.view(cells.total(2 * course - 1) / visits, weight * timing),
        ]
    views.append(View(_sizes(events), SIZE * timing))
    counts = (views[0].table + timing * views[1].table) / (1 + timing)
    views += [View(counts @ level, weight, "counts") for level, weight in codebook.levels]
    if codebook.measured.any():
        views += _values(events, codebook, aspects["values"], timing)
    return views


def _early(course: Floats) -> Floats:
    """Weights that fall along the journey."""
    return 4.5 * np.exp(-6 * course)


class _Cells:
    """The chosen events, gathered by patient and code."""

    def __init__(self, events: Events, codebook: Codebook, chosen: Flags) -> None:
        self.shape, self.emphasis = (len(events.lengths), len(codebook.names)), codebook.weight
        keys = events.patient[events.visit] * self.shape[1] + events.code
        self.order = np.flatnonzero(chosen)[np.argsort(keys[chosen], kind="stable")]
        self.starts = np.flatnonzero(np.diff(keys[self.order], prepend=-1))
        rows, columns = np.divmod(keys[self.order[self.starts]], self.shape[1])
        self.columns = columns.astype(np.int32)
        self.row_starts = rows.searchsorted(np.arange(self.shape[0] + 1)).astype(np.int32)

    def total(self, per_event: Floats, how: np.ufunc = np.add) -> Floats:
        return how.reduceat(per_event[self.order], self.starts)

    def view(self, per_cell: Floats, weight: float, holds: Any = "numbers") -> View:
        parts = (per_cell.astype(np.float32), self.columns, self.row_starts)
        return View(sparse.csr_array(parts, shape=self.shape), weight, holds, self.emphasis)


def _sizes(events: Events) -> Sparse:
    ends = np.cumsum(events.lengths)
    span = events.times[ends - 1] - events.times[ends - events.lengths]
    return sparse.csr_array(np.log1p(np.column_stack([events.lengths, span])).astype(np.float32))


def _values(events: Events, codebook: Codebook, weight: float, timing: float) -> list[View]:
    """Extremes, range, level and time in each band, for each measured code; also early and late."""
    cells = _Cells(events, codebook, ~np.isnan(events.rank))
    score = ndtri(events.rank)  # normal scores ignore units, skew and wild readings
    low, high = cells.total(score, np.minimum), cells.total(score, np.maximum)
    views = [cells.view(part, MINOR * weight) for part in (low, high, high - low)]
    bands = [np.maximum(0, 1 - abs(events.rank * (BANDS - 1) - band)) for band in range(BANDS)]
    course = events.course[events.visit]
    phases = [
        (course**0, 1),
        (_early(course), EARLY * timing),
        (_early(1 - course), MINOR * timing),
    ]
    for when, stress in phases:
        total = cells.total(when)
        views.append(cells.view(cells.total(score * when) / (total + 0.15), weight * stress))
        shares = [cells.view(cells.total(band * when) / total, 0).table for band in bands]
        table = sparse.hstack(shares, format="csr")
        views.append(View(table, MINOR * weight * stress, "values", np.tile(cells.emphasis, BANDS)))
    return [view._replace(holds="values") for view in views]


@dataclass(frozen=True, eq=False)
class Scaling:
    """Which columns of one view are kept, and how they are weighted."""

    columns: Ints
    weights: Floats  # [columns] the emphasis and, for counts, the inverse document frequency
    means: Floats  # [columns] of the values that are there; else zero
    scale: float = 1.0

    @classmethod
    def of(cls, view: View) -> "Scaling":
        n_patients, width = view.table.shape
        seen = np.bincount(view.table.indices, minlength=width) * (view.weight > 0)
        # In a study of any size, a column seen in a single patient says nothing of likeness.
        columns = np.sort(np.argsort(-seen, kind="stable")[:MAX_COLUMNS])
        columns = columns[seen[columns] >= (2 if n_patients >= 50 else 1)]
        emphasis = np.ones(width) if view.emphasis is None else view.emphasis
        rarity = (
            (np.log((1 + n_patients) / (1 + seen)) + 1) ** 0.75 if view.holds == "counts" else 1
        )
        weights = (emphasis * rarity)[columns].astype(np.float32)
        means = (view.table.sum(axis=0)[columns] / seen[columns]) * (view.holds == "values")
        table = cls(columns, weights, means).apply(view).astype(np.float64)
        variance = (table.data**2).sum() / n_patients - (table.mean(axis=0) ** 2).sum()
        # The floor keeps a view in which almost nobody differs from being blown up.
        scale = view.weight * emphasis[columns].max(initial=0) / max(variance, 0.01) ** 0.5
        return cls(columns, weights, means, float(scale))

    def apply(self, view: View) -> Sparse:
        table = view.table[:, self.columns]
        table.data = np.log1p(table.data) if view.holds == "counts" else table.data
        table.data -= self.means[table.indices]
        table.data *= self.weights[table.indices]
        if view.holds == "counts":
            lengths = np.sqrt(table.multiply(table).sum(axis=1))
            table.data /= np.repeat(np.maximum(lengths, 1e-6), np.diff(table.indptr))
        return table * self.scale
