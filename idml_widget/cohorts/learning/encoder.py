"""The LSTM that reads a journey visit by visit, and its two kinds of training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.special import ndtri
from torch import Tensor
from torch.nn import functional

from idml_widget.cohorts.learning.arrays import Floats, Ints, Sparse, at_most, principal_axes
from idml_widget.cohorts.learning.codebook import Codebook, Events
from idml_widget.progress import Job, Progress

MAX_STEPS = 24  # longer journeys have neighbouring visits pooled, which bounds all padding
MAX_CODES = 4_000  # the commonest
WIDTH = 32  # of a visit's vector
BATCH = 128


@dataclass(frozen=True, eq=False)
class Steps:
    """Journeys as the LSTM reads them."""

    inputs: Sparse  # [steps, inputs]: codes, their readings, then the gap and place of the step
    starts: Ints  # [patients + 1] into steps

    def batch(self, rows: Ints) -> tuple[Sparse, Ints]:
        """The patients' inputs, right-padded to [patients * longest, inputs], and their lengths."""
        lengths = self.starts[rows + 1] - self.starts[rows]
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
        weight = np.sqrt(1 + np.log(len(events.times) / np.maximum(seen, 1))) * (seen > 0)
        weight[np.argsort(-seen, kind="stable")[MAX_CODES:]] = 0
        gaps = _gaps(events)
        usual_gap = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        measured = np.flatnonzero(codebook.measured & (weight > 0))
        return cls(weight.astype(np.float32), measured, usual_gap)

    def read(self, events: Events) -> Steps:
        n_steps = np.minimum(events.lengths, MAX_STEPS)
        starts = np.r_[0, np.cumsum(n_steps)]
        first_visit = np.cumsum(events.lengths) - events.lengths
        owner = np.repeat(np.arange(len(n_steps)), events.lengths)
        position = np.arange(len(owner)) - first_visit[owner]
        step_of_visit = starts[owner] + position * n_steps[owner] // events.lengths[owner]
        step = step_of_visit[first_visit[events.patient] + events.position].astype(np.int32)
        visits = np.bincount(step_of_visit)

        def table(values: Floats, columns: Ints) -> Sparse:
            shape = (starts[-1], len(self.weight))
            return sparse.csr_array((values, (step, events.code)), shape=shape)[:, columns]

        codes = table(self.weight[events.code], np.flatnonzero(self.weight))
        scale = np.maximum(np.sqrt(codes.multiply(codes).sum(axis=1)), 1e-6) ** -1
        readings = table(np.nan_to_num(ndtri(events.rank)), self.measured)
        gap = np.log1p(np.bincount(step_of_visit, _gaps(events)) / visits / self.usual_gap)
        place = np.bincount(step_of_visit, (position + 0.5) / events.lengths[owner]) / visits
        clock = sparse.csr_array(np.column_stack([np.minimum(gap, 4) / 2, place - 0.5]))
        content = sparse.diags_array(scale) @ sparse.hstack([codes, readings], format="csr")
        return Steps(sparse.hstack([content, clock], format="csr", dtype=np.float32), starts)


def _gaps(events: Events) -> Floats:
    """Time since the patient's previous visit; 0 for a first visit."""
    gaps = np.diff(events.times, prepend=0.0)
    gaps[np.cumsum(events.lengths) - events.lengths] = 0
    return gaps


class _Pass(NamedTuple):
    states: Tensor  # [patients, steps, hidden]
    real: Tensor  # [patients, steps], false on padding
    memory: Tensor  # [patients, 2 * hidden]: the mean state and the last


@dataclass(frozen=True, eq=False)
class Encoder:
    """One flat vector holds the LSTM's weights, then a vector for each input."""

    weights: Floats
    hidden: int

    def remember(self, steps: Steps, device: str) -> Job[Floats]:
        """The summary [patients, 2 * hidden] of each journey."""
        weights = torch.tensor(self.weights, device=device)
        order = np.argsort(np.diff(steps.starts), kind="stable")  # like lengths pad least
        memory = np.empty((len(order), 2 * self.hidden), dtype=np.float32)
        for start in range(0, len(order), 1024):
            rows = order[start : start + 1024]
            memory[rows] = self._run(weights, *steps.batch(rows)).memory.cpu().numpy()
            yield Progress("Reading journeys", start + len(rows), len(order))
        return memory

    def _run(self, weights: Tensor, inputs: Sparse, lengths: Ints) -> _Pass:
        gates = 4 * self.hidden
        sizes = [gates * WIDTH, gates * self.hidden, gates, gates, inputs.shape[1] * WIDTH]
        from_input, from_state, bias, state_bias, vectors = weights.split(sizes)
        visits = _SparseProduct.apply(vectors.view(-1, WIDTH), inputs).view(len(lengths), -1, WIDTH)
        start = weights.new_zeros(1, len(lengths), self.hidden)
        cell = [from_input.view(gates, -1), from_state.view(gates, -1), bias, state_bias]
        # The function behind nn.LSTM, whose constructor would draw from the global generator.
        states = torch.lstm(
            visits, (start, start), cell, True, 1, 0.0, weights.requires_grad, False, True
        )[0]
        length = torch.as_tensor(lengths, device=weights.device)[:, None]
        place = torch.arange(states.shape[1], device=weights.device)
        pooling = torch.stack([(place < length) / length, (place == length - 1).float()], dim=1)
        return _Pass(states, place < length, (pooling @ states).flatten(1))


class _SparseProduct(torch.autograd.Function):
    """`inputs @ vectors` through SciPy: unlike `embedding_bag`, its gradient needs no sort."""

    @staticmethod
    def forward(ctx, vectors: Tensor, inputs: Sparse) -> Tensor:  # type: ignore[no-untyped-def]  # noqa: ANN001
        ctx.inputs = inputs
        return torch.as_tensor(inputs @ vectors.detach().cpu().numpy(), device=vectors.device)

    @staticmethod
    def backward(ctx, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[no-untyped-def]  # noqa: ANN001
        product = ctx.inputs.T @ gradient.cpu().numpy()
        return torch.as_tensor(product, device=gradient.device), None


def pretrain_encoder(
    steps: Steps, *, hidden: int, n_updates: int, device: str, rng: np.random.Generator
) -> Job[Encoder]:
    """Train without labels: predict each next visit, and recall the whole journey at its end."""
    patients = np.arange(len(steps.starts) - 1)
    sample, lengths = steps.batch(at_most(patients, 5_000, rng))
    owner = np.repeat(np.arange(len(lengths)), lengths.max())
    averaging = sparse.csr_array((1 / lengths[owner], (owner, np.arange(len(owner)))))
    vectors, _ = principal_axes((averaging @ sample).astype(np.float32), WIDTH, rng)
    visits = (sample @ vectors)[np.diff(sample.indptr) > 0]
    centre, spread = visits.mean(axis=0), max(float(visits.var(axis=0).mean()) ** 0.5, 0.01)
    vectors = vectors / np.float32(2 * spread)
    centre = centre / np.float32(2 * spread)

    cell = rng.uniform(-1, 1, 4 * hidden * (WIDTH + hidden + 2)) / hidden**0.5
    cell[-3 * hidden : -2 * hidden] += 1  # the forget gate starts open
    encoder = Encoder(np.concatenate([cell, vectors.ravel()], dtype=np.float32), hidden)
    weights = torch.tensor(encoder.weights, device=device, requires_grad=True)
    predict = torch.zeros(hidden, WIDTH, device=device, requires_grad=True)
    recall = torch.zeros(2 * hidden, WIDTH, device=device, requires_grad=True)

    def loss() -> Tensor:
        inputs, lengths = steps.batch(at_most(patients, BATCH, rng))
        states, real, memory = encoder._run(weights, inputs, lengths)
        visits = torch.as_tensor(inputs @ vectors - centre, device=device)
        visits = visits.view(len(lengths), -1, WIDTH) * real[..., None]
        missed = (states[:, :-1] @ predict - visits[:, 1:]) * real[:, 1:, None]
        forgotten = memory @ recall - visits.sum(dim=1) / real.sum(dim=1, keepdim=True)
        return missed.square().sum() / real.sum() + forgotten.square().sum() / len(lengths)

    yield from _descend(loss, [weights, predict, recall], n_updates, 0.01, "Pretraining the LSTM")
    return replace(encoder, weights=weights.detach().cpu().numpy())


def tune_encoder(
    encoder: Encoder,
    steps: Steps,
    rows: Ints,
    targets: Floats,
    odds: Floats,
    *,
    n_updates: int,
    device: str,
    rng: np.random.Generator,
) -> Job[tuple[Encoder, Floats]]:
    """Teach the encoder the chances [rows, classes] of patients drawn with the given odds.

    Also returns the read-out [2 * hidden, classes] from a summary to class scores.
    """
    weights = torch.tensor(encoder.weights, device=device, requires_grad=True)
    readout = weights.new_zeros(2 * encoder.hidden, targets.shape[1]).requires_grad_()
    bias = weights.new_zeros(targets.shape[1]).requires_grad_()
    draws = iter(rng.choice(len(rows), (n_updates, BATCH), p=odds / odds.sum()))

    def loss() -> Tensor:
        drawn = next(draws)
        inputs, lengths = steps.batch(rows[drawn])
        inputs.data *= (rng.random(inputs.nnz, dtype=np.float32) > 0.2) / np.float32(0.8)
        scores = 4 * encoder._run(weights, inputs, lengths).memory @ readout + bias
        return functional.cross_entropy(scores, scores.new_tensor(targets[drawn]))

    yield from _descend(loss, [weights, readout, bias], n_updates, 0.01, "Retraining the LSTM")
    tuned = replace(encoder, weights=weights.detach().cpu().numpy())
    return tuned, readout.detach().cpu().numpy()


def _descend(
    loss: Callable[[], Tensor], parameters: list[Tensor], n_updates: int, rate: float, stage: str
) -> Job[None]:
    """Adam with a falling rate. It is written out because `torch.optim` takes seconds to load."""
    moments = [(torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]
    for update in range(1, n_updates + 1):
        with torch.enable_grad():
            value = loss()
            gradients = torch.autograd.grad(value, parameters)
        step = rate * min(1, 2 * (1 - (update - 1) / n_updates)) / (1 - 0.9**update)
        for parameter, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean.lerp_(gradient, 0.1)
            square.lerp_(gradient.square(), 0.01)
            size = (square / (1 - 0.99**update)).sqrt_().add_(1e-5)
            parameter.detach().addcdiv_(mean, size, value=-step)
        yield Progress(stage, update, n_updates, value.item())
