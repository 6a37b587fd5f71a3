"""Journeys as the LSTM reads them: a short run of steps, each a dense vector."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from idml_widget.cohorts.learning.arrays import Floats, Ints, Sparse, principal_axes
from idml_widget.cohorts.learning.codebook import Codebook, Events
from idml_widget.data.ragged import starts_of

MAX_STEPS = 24  # longer journeys have neighbouring visits pooled, which bounds all padding
WIDTH = 48  # principal components of a step's codes and readings
CLOCK = 3.0  # the weight of a step's gap and place beside them


@dataclass(frozen=True, eq=False)
class Sequences:
    inputs: Floats  # [steps, WIDTH + 2]: codes and readings, then the gap and place of the step
    lengths: Ints  # [patients]

    def padded(self, rows: Ints) -> Floats:
        """[patients, longest, inputs]. A journey's last step is repeated after its end."""
        place = np.minimum(np.arange(self.lengths[rows].max()), self.lengths[rows, None] - 1)
        return self.inputs[starts_of(self.lengths)[rows, None] + place]


@dataclass(frozen=True, eq=False)
class StepReader:
    """Turns events into sequences."""

    weights: Floats  # [2, codes] of having a code, higher for rarer ones, and of its reading
    timing: float  # at 0, a whole journey is one step
    usual_gap: float
    axes: Floats | None = None  # [2 * codes, WIDTH]
    origin: Floats | None = None

    @classmethod
    def of(cls, events: Events, codebook: Codebook, aspects: dict[str, float]) -> "StepReader":
        seen = np.bincount(events.code, minlength=len(codebook.names))
        rarity = np.sqrt(1 + np.log(len(events.times) / seen)) * codebook.weight
        taken = np.where(codebook.measured, aspects.get("measured", 0), 1)
        weights = np.array([rarity * taken, codebook.weight * aspects.get("values", 0)], np.float32)
        gaps = _gaps(events)
        reader = cls(
            weights, aspects["timing"], float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        )
        table, _, lengths = reader._steps(events)
        owner = np.repeat(np.arange(len(lengths)), lengths)
        averaging = sparse.csr_array((1 / lengths[owner], (owner, np.arange(len(owner)))))
        # Half of the axes tell patients apart, and half the steps of a journey.
        sources = (averaging @ table, table[:: -(-table.shape[0] // 8_000)])
        axes = np.hstack([principal_axes(s.astype(np.float32), WIDTH // 2)[0] for s in sources])
        steps = table @ axes
        spread = 2 * max(float(steps.var(axis=0).mean()) ** 0.5, 0.01)
        return replace(reader, axes=axes / spread, origin=steps.mean(axis=0) / spread)

    def read(self, events: Events) -> Sequences:
        table, step, lengths = self._steps(events)
        gap, place = (
            np.bincount(step, x) / np.bincount(step) for x in (_gaps(events), events.course)
        )
        clock = np.column_stack([np.minimum(np.log1p(gap / self.usual_gap), 4) - 0.7, place - 0.5])
        parts = [table @ self.axes - self.origin, CLOCK * min(self.timing, 2) * clock]
        return Sequences(np.hstack(parts, dtype=np.float32), lengths)

    def _steps(self, events: Events) -> tuple[Sparse, Ints, Ints]:
        """Codes and readings [steps, 2 * codes], each visit's step, and each patient's steps."""
        lengths = np.minimum(events.lengths, MAX_STEPS if self.timing else 1)
        starts, owner = starts_of(lengths), events.patient
        step = starts[owner] + events.position * lengths[owner] // events.lengths[owner]
        cells, shape = (step[events.visit], events.code), (starts[-1], self.weights.shape[1])
        codes, readings = (
            sparse.csr_array((weight[events.code] * value, cells), shape)
            for weight, value in zip(
                self.weights, (1, np.nan_to_num(ndtri(events.rank))), strict=True
            )
        )
        scale = sparse.diags_array(1 / np.maximum(np.sqrt((codes**2).sum(axis=1)), 1))
        return scale @ sparse.hstack([codes, readings], format="csr"), step, lengths


def _gaps(events: Events) -> Floats:
    """Time since the patient's previous visit; 0 for a first visit."""
    return np.diff(events.times, prepend=0.0) * (events.position > 0)
