"""Views of a journey: blocks of columns that each describe it in one way.

Feedback later decides how much each view counts. All views sit side by side in one sparse table.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from idml_widget.cohorts.learning.arrays import Flags, Floats, Ints, Sparse
from idml_widget.cohorts.learning.codebook import Codebook, Events

BANDS = 5  # overlapping ranges of a measurement, from lowest to highest
MAX_COLUMNS = 5_000  # per view, the commonest


class View(NamedTuple):
    table: Sparse  # [patients, columns]
    is_count: bool = False  # counts get TF-IDF weights and unit rows
    on_map: float = 1.0  # its weight before there is any feedback


def describe(events: Events, codebook: Codebook, memory: Floats | None) -> list[View]:
    """Every view of the journeys. `memory` is the LSTM's summary of each."""
    shape = (len(events.lengths), len(codebook.names))
    course = events.course[events.visit]
    cells = _Cells(events.patient[events.visit], events.code, shape)
    visits = cells.total(None)
    counts = cells.table(visits)
    views = [
        View(counts, is_count=True),
        View(cells.table(cells.total(_early(course))), is_count=True),
        View(cells.table(cells.total(2 * course - 1) / visits)),
        View(_sizes(events, counts), on_map=0.0),
    ]
    for level in np.unique(codebook.family_level):
        views.append(View(counts @ codebook.families[:, codebook.family_level == level], True))
    if codebook.measured.any():
        views += _measurements(events, shape)
    if memory is not None:
        views.append(View(sparse.csr_array(memory)))
    return views


def _early(course: Floats) -> Floats:
    """Weights that fall along the journey and average about 1."""
    return 3 * np.exp(-4 * course)


class _Cells:
    """Events gathered by patient and code."""

    def __init__(self, patient: Ints, code: Ints, shape: tuple[int, int]) -> None:
        keys = patient.astype(np.int64) * shape[1] + code
        self.order = np.argsort(keys, kind="stable")
        keys = keys[self.order]
        self.starts = np.flatnonzero(np.diff(keys, prepend=-1))
        rows, columns = np.divmod(keys[self.starts], shape[1])
        self.columns = columns.astype(np.int32)
        self.row_starts = rows.searchsorted(np.arange(shape[0] + 1)).astype(np.int32)
        self.shape = shape

    def total(self, values: Floats | None, how: np.ufunc = np.add) -> Floats:
        ordered = np.ones(len(self.order), np.float32) if values is None else values[self.order]
        return how.reduceat(ordered, self.starts)

    def table(self, per_cell: Floats) -> Sparse:
        parts = (per_cell.astype(np.float32), self.columns, self.row_starts)
        return sparse.csr_array(parts, shape=self.shape)


def _sizes(events: Events, counts: Sparse) -> Sparse:
    ends = np.cumsum(events.lengths)
    span = events.times[ends - 1] - events.times[ends - events.lengths]
    sizes = [events.lengths, counts.sum(axis=1) / events.lengths, np.diff(counts.indptr), span]
    return sparse.csr_array(np.log1p(np.column_stack(sizes)).astype(np.float32))


def _measurements(events: Events, shape: tuple[int, int]) -> list[View]:
    """Level, extremes, start, end and time spent in each band, for each measured code."""
    read = ~np.isnan(events.rank)
    rank, course = events.rank[read], events.course[events.visit[read]]
    cells = _Cells(events.patient[events.visit[read]], events.code[read], shape)
    score = ndtri(rank)  # normal scores ignore units, skew and wild readings
    early, late, readings = _early(course), _early(1 - course), cells.total(None)
    low, high = cells.total(score, np.minimum), cells.total(score, np.maximum)
    views = [
        View(cells.table(cells.total(score) / readings)),
        View(sparse.hstack([cells.table(low), cells.table(high)], format="csr")),
        View(cells.table(high - low)),
        View(cells.table(np.ones_like(readings))),
        View(cells.table(np.log1p(readings))),
    ]
    for weight in (early, late):
        views.append(View(cells.table(cells.total(score * weight) / (cells.total(weight) + 0.15))))
    for weight in (np.ones_like(early), early):
        shares = (np.maximum(0, 1 - abs(rank * (BANDS - 1) - band)) for band in range(BANDS))
        bands = sparse.hstack([cells.table(cells.total(s * weight)) for s in shares], format="csr")
        bands.eliminate_zeros()
        views.append(View(bands, is_count=True))
    return views


@dataclass(frozen=True, eq=False)
class Scaling:
    """Which columns of the views are kept, and the weights that give each view unit variance."""

    view: Ints  # [features] the view of each feature
    column: Ints  # [features] its column in that view
    rarity: Floats  # [features] root of the inverse document frequency
    scale: Floats  # [views]
    on_map: Floats  # [views]

    @classmethod
    def of(cls, views: list[View]) -> "Scaling":
        columns, rarities, scales = [], [], []
        for view in views:
            n_patients, width = view.table.shape
            seen = np.bincount(view.table.indices, minlength=width)
            kept = _commonest(seen, n_patients)
            rarity = np.sqrt(np.log((1 + n_patients) / (1 + seen[kept])) + 1).astype(np.float32)
            table = _weighted(view, kept, rarity).astype(np.float64)
            variance = (table.data**2).sum() / n_patients - (table.mean(axis=0) ** 2).sum()
            columns.append(np.flatnonzero(kept))
            rarities.append(rarity)
            # The floor keeps a view in which almost nobody differs from being blown up.
            scales.append(max(variance, 0.01) ** -0.5 if variance > 1e-9 else 0.0)
        return cls(
            np.repeat(np.arange(len(views)), [len(kept) for kept in columns]),
            np.concatenate(columns),
            np.concatenate(rarities),
            np.array(scales, dtype=np.float32),
            np.array([view.on_map for view in views], dtype=np.float32),
        )

    def apply(self, views: list[View]) -> Sparse:
        """The table of features [patients, features]."""
        tables = [
            _weighted(view, self.column[self.view == i], self.rarity[self.view == i]) * scale
            for i, (view, scale) in enumerate(zip(views, self.scale, strict=True))
        ]
        return sparse.hstack(tables, format="csr", dtype=np.float32)


def _commonest(seen: Ints, n_patients: int) -> Flags:
    """Columns worth keeping. In a study of any size, one seen in a single patient links nobody."""
    kept = seen >= (2 if n_patients >= 50 else 1)
    kept[np.argsort(-seen, kind="stable")[MAX_COLUMNS:]] = False
    return kept


def _weighted(view: View, columns: Ints | Flags, rarity: Floats) -> Sparse:
    table = view.table[:, columns]
    if view.is_count:
        table.data = np.log1p(table.data) * rarity[table.indices]
        lengths = np.sqrt(table.multiply(table).sum(axis=1))
        table.data /= np.repeat(np.maximum(lengths, 1e-6), np.diff(table.indptr))
    return table
