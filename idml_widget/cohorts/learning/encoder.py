"""The LSTM that reads a journey visit by visit, and its two kinds of training."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from idml_widget.cohorts.learning.arrays import Floats, Ints, Sparse, at_most, principal_axes
from idml_widget.cohorts.learning.descent import descend
from idml_widget.cohorts.learning.sequences import Steps
from idml_widget.cohorts.learning.threads import in_blocks
from idml_widget.progress import Job

WIDTH = 32  # of a visit's vector
BATCH = 128
CHUNK = 12_500  # patients that a thread reads at a time
DROPOUT = 0.2  # share of the inputs hidden while retraining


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
        memory = np.empty((len(steps.lengths), 2 * self.hidden), dtype=np.float32)

        def fill(block: slice) -> None:
            memory[block] = self.summarise(steps, device, block)

        yield from in_blocks(fill, len(memory), CHUNK, "Reading journeys")
        return memory

    @torch.no_grad()
    def summarise(self, steps: Steps, device: str, block: slice = slice(None)) -> Floats:
        """The summaries of a block of the journeys, in one go."""
        rows = np.arange(*block.indices(len(steps.lengths)))
        weights = torch.tensor(self.weights, device=device)
        order = np.argsort(steps.lengths[rows], kind="stable")
        memory = np.empty((len(rows), 2 * self.hidden), dtype=np.float32)
        for alike in np.array_split(order, -(-len(rows) // 512)):  # like lengths pad least
            memory[alike] = self._run(weights, *steps.batch(rows[alike])).memory.cpu().numpy()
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
    def forward(ctx: Any, vectors: Tensor, inputs: Sparse) -> Tensor:
        ctx.inputs = inputs
        return torch.as_tensor(inputs @ vectors.detach().cpu().numpy(), device=vectors.device)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        product = ctx.inputs.T @ gradient.cpu().numpy()
        return torch.as_tensor(product, device=gradient.device), None


def pretrain_encoder(
    steps: Steps, *, hidden: int, n_updates: int, device: str, rng: np.random.Generator
) -> Job[Encoder]:
    """Train without labels: predict each next visit, and recall the whole journey at its end."""
    patients = np.arange(len(steps.lengths))
    sample, lengths = steps.batch(patients)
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

    def loss(rows: Ints, batch: Ints, _rng: np.random.Generator) -> Tensor:
        inputs, lengths = steps.batch(rows)
        states, real, memory = encoder._run(weights, inputs, lengths)
        visits = torch.as_tensor(inputs @ vectors - centre, device=device)
        visits = visits.view(len(lengths), -1, WIDTH) * real[..., None]
        missed = (states[:, :-1] @ predict - visits[:, 1:]) * real[:, 1:, None]
        forgotten = memory @ recall - visits.sum(dim=1) / real.sum(dim=1, keepdim=True)
        n_steps = int(steps.lengths[batch].sum())
        return missed.square().sum() / n_steps + forgotten.square().sum() / len(batch)

    batches = [at_most(patients, BATCH, rng) for _ in range(n_updates)]
    parameters = [weights, predict, recall]
    yield from descend(loss, parameters, steps, batches, rng, "Pretraining the LSTM")
    return replace(encoder, weights=weights.detach().cpu().numpy())


def tune_encoder(
    encoder: Encoder,
    steps: Steps,
    targets: list[Floats],
    odds: Floats,
    *,
    n_updates: int,
    device: str,
    rng: np.random.Generator,
) -> Job[tuple[Encoder, list[Floats]]]:
    """Teach the encoder each table of chances [patients, classes], drawing patients by `odds`.

    Also returns, for each table, the read-out [2 * hidden, classes] from a summary to its scores.
    """
    widths = [table.shape[1] for table in targets]
    wanted = torch.tensor(np.hstack(targets), dtype=torch.float32, device=device)
    weights = torch.tensor(encoder.weights, device=device, requires_grad=True)
    readout = weights.new_zeros(2 * encoder.hidden, sum(widths)).requires_grad_()
    bias = weights.new_zeros(sum(widths)).requires_grad_()
    batches = list(rng.choice(len(odds), (n_updates, BATCH), p=odds / odds.sum()))

    def loss(rows: Ints, batch: Ints, rng: np.random.Generator) -> Tensor:
        inputs, lengths = steps.batch(rows)
        inputs.data *= (rng.random(inputs.nnz, dtype=np.float32) > DROPOUT) / (1 - DROPOUT)
        # The states are small, so without the factor the read-out would lag behind the LSTM.
        scores = 4 * encoder._run(weights, inputs, lengths).memory @ readout + bias
        log_chances = torch.cat([part.log_softmax(dim=1) for part in scores.split(widths, 1)], 1)
        return -(wanted[rows] * log_chances).sum() / len(batch)

    yield from descend(loss, [weights, readout, bias], steps, batches, rng, "Retraining the LSTM")
    tuned = replace(encoder, weights=weights.detach().cpu().numpy())
    return tuned, [part.numpy() for part in readout.detach().cpu().split(widths, 1)]
