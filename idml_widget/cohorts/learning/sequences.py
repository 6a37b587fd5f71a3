"""Journeys as the LSTM reads them: a short run of steps, each a sparse row of inputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from idml_widget.cohorts.learning.arrays import Floats, Ints, Sparse
from idml_widget.cohorts.learning.codebook import Codebook, Events
from idml_widget.data.ragged import pick, starts_of

MAX_STEPS = 24  # longer journeys have neighbouring visits pooled, which bounds all padding
MAX_CODES = 4_000  # the commonest


@dataclass(frozen=True, eq=False)
class Steps:
    inputs: Sparse  # [steps, inputs]: codes, their readings, then the gap and place of the step
    starts: Ints  # [patients + 1] into steps

    @classmethod
    def join(cls, parts: list["Steps"]) -> "Steps":
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(sparse.vstack([part.inputs for part in parts], format="csr"), starts_of(lengths))

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def take(self, rows: Ints) -> "Steps":
        starts, steps = pick(self.starts, rows)
        return Steps(self.inputs[steps], starts)

    def halves(self, rows: Ints) -> list[Ints]:
        """The shorter journeys and the longer, cut so that both pad to about the same size."""
        rows = rows[np.argsort(self.lengths[rows], kind="stable")]
        lengths, taken = self.lengths[rows], np.arange(1, len(rows) + 1)
        cut = np.maximum(taken * lengths, (len(rows) - taken) * lengths[-1]).argmin() + 1
        return [half for half in (rows[:cut], rows[cut:]) if len(half)]

    def batch(self, rows: Ints) -> tuple[Sparse, Ints]:
        """The patients' inputs, right-padded to [patients * longest, inputs], and their lengths."""
        lengths = self.lengths[rows]
        place = np.arange(lengths.max())
        real = place < lengths[:, None]
        inputs = self.inputs[(self.starts[rows, None] + place)[real]]
        sizes = np.zeros(real.size + 1, dtype=inputs.indptr.dtype)
        sizes[1:][real.ravel()] = np.diff(inputs.indptr)
        parts = (inputs.data, inputs.indices, np.cumsum(sizes, dtype=sizes.dtype))
        return sparse.csr_array(parts, shape=(real.size, inputs.shape[1])), lengths


@dataclass(frozen=True, eq=False)
class Reader:
    """Turns events into steps."""

    weight: Floats  # [codes] higher for rarer codes; 0 for one left out
    measured: Ints  # the codes with readings, among those read
    usual_gap: float

    @classmethod
    def of(cls, events: Events, codebook: Codebook) -> "Reader":
        seen = np.bincount(events.code, minlength=len(codebook.names))
        weight = np.sqrt(1 + np.log(len(events.times) / seen))
        weight[np.argsort(-seen, kind="stable")[MAX_CODES:]] = 0
        gaps = _gaps(events)
        usual_gap = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        measured = np.flatnonzero(codebook.measured & (weight > 0))
        return cls(weight.astype(np.float32), measured, usual_gap)

    def read(self, events: Events) -> Steps:
        n_steps = np.minimum(events.lengths, MAX_STEPS)
        starts, owner = starts_of(n_steps), events.patient
        step_of_visit = starts[owner] + events.position * n_steps[owner] // events.lengths[owner]
        step = step_of_visit[events.visit].astype(np.int32)
        visits = np.bincount(step_of_visit)

        def table(values: Floats, columns: Ints) -> Sparse:
            shape = (starts[-1], len(self.weight))
            return sparse.csr_array((values, (step, events.code)), shape=shape)[:, columns]

        codes = table(self.weight[events.code], np.flatnonzero(self.weight))
        scale = np.maximum(np.sqrt(codes.multiply(codes).sum(axis=1)), 1e-6) ** -1
        readings = table(np.nan_to_num(ndtri(events.rank)), self.measured)
        gap = np.log1p(np.bincount(step_of_visit, _gaps(events)) / visits / self.usual_gap)
        place = np.bincount(step_of_visit, events.course) / visits
        clock = sparse.csr_array(np.column_stack([np.minimum(gap, 4) / 2, place - 0.5]))
        content = sparse.diags_array(scale) @ sparse.hstack([codes, readings], format="csr")
        return Steps(sparse.hstack([content, clock], format="csr", dtype=np.float32), starts)


def _gaps(events: Events) -> Floats:
    """Time since the patient's previous visit; 0 for a first visit."""
    gaps = np.diff(events.times, prepend=0.0)
    gaps[events.position == 0] = 0
    return gaps
