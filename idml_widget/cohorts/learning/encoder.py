"""The LSTM that reads a journey visit by visit, and its training without and with links."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from idml_widget.cohorts.learning.arrays import Floats, Ints, at_most
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.learning.sequences import WIDTH, Sequences
from idml_widget.progress import Job, Progress

HIDDEN = 32
BATCH = 128
PRETRAINING, RETRAINING = 120, 60  # updates
RATE = 0.025


class Encoder(nn.Module):
    def __init__(self, device: str, rng: np.random.Generator, weights: Floats | None) -> None:
        super().__init__()
        # Built empty and filled here, or it would draw from torch's global generator.
        self.lstm = nn.LSTM(WIDTH + 2, HIDDEN, batch_first=True, device="meta").to_empty(
            device=device
        )
        if weights is None:
            weights = rng.uniform(-1, 1, len(self.weights)) / HIDDEN**0.5
            weights[-3 * HIDDEN : -2 * HIDDEN] += 1  # the forget gate starts open
        flat = torch.tensor(weights, dtype=torch.float32, device=device)
        nn.utils.vector_to_parameters(flat, self.parameters())
        self.lstm.flatten_parameters()
        self.device = device

    @property
    def weights(self) -> Floats:
        return nn.utils.parameters_to_vector(self.parameters()).detach().cpu().numpy()

    def forward(self, sequences: Sequences, rows: Ints) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Inputs, states, which steps are real, and the memory: the mean state and the last."""
        inputs = torch.as_tensor(sequences.padded(rows), device=self.device)
        states = self.lstm(inputs)[0]
        length = torch.as_tensor(sequences.lengths[rows, None], device=self.device)
        place = torch.arange(states.shape[1], device=self.device)
        pooling = torch.stack([(place < length) / length, (place == length - 1).float()], dim=1)
        return inputs, states, (place < length)[..., None], (pooling @ states).flatten(1)

    @torch.no_grad()
    def remember(self, sequences: Sequences) -> Floats:
        """The memory [patients, 2 * HIDDEN] of each journey."""
        order = np.argsort(sequences.lengths, kind="stable")  # like lengths pad least
        parts = [self(sequences, rows)[3] for rows in np.array_split(order, -(-len(order) // 512))]
        return torch.cat(parts).cpu().numpy()[np.argsort(order)]


def pretrain(encoder: Encoder, sequences: Sequences, rng: np.random.Generator) -> Job[None]:
    """Train without labels: predict each next visit, and recall the whole journey at its end."""
    device = encoder.device
    predict = torch.zeros(HIDDEN, WIDTH + 1, device=device, requires_grad=True)
    recall = torch.zeros(2 * HIDDEN, WIDTH + 1, device=device, requires_grad=True)

    def loss() -> Tensor:
        rows = at_most(np.arange(len(sequences.lengths)), BATCH, rng)
        inputs, states, real, memory = encoder(sequences, rows)
        visits = inputs[..., :-1] * real
        missed = (states[:, :-1] @ predict - visits[:, 1:]) * real[:, 1:]
        forgotten = memory @ recall - visits.sum(dim=1) / real.sum(dim=1)
        return missed.square().sum() / real.sum() + forgotten.square().sum() / len(rows)

    parameters = [*encoder.parameters(), predict, recall]
    yield from _descend(loss, parameters, PRETRAINING, RATE, "Pretraining the LSTM")


def retrain(
    start: Encoder, sequences: Sequences, links: Links, rng: np.random.Generator
) -> Job[Encoder]:
    """Go on from the present weights: draw must-linked pairs together, and push others apart."""
    encoder = Encoder(start.device, rng, start.weights)

    def loss() -> Tensor:
        first, second, together = links.sample_pairs(BATCH, rng)
        memory = nn.functional.normalize(encoder(sequences, np.r_[first, second])[3])
        signs = torch.as_tensor(2.0 * together - 1, device=encoder.device)
        return nn.functional.cosine_embedding_loss(memory[:BATCH], memory[BATCH:], signs)

    yield from _descend(loss, [*encoder.parameters()], RETRAINING, RATE / 12, "Retraining the LSTM")
    return encoder


def _descend(
    loss: Callable[[], Tensor], parameters: list[Tensor], n_updates: int, rate: float, stage: str
) -> Job[None]:
    """Adam with a falling rate. Its function is used because its class takes seconds to load."""
    means, squares = ([torch.zeros_like(p) for p in parameters] for _ in range(2))
    counts = [torch.tensor(0.0) for _ in parameters]
    for update in range(n_updates):
        with torch.enable_grad():
            value = loss()
            slopes = list(torch.autograd.grad(value, parameters))
        with torch.no_grad():
            adam(
                parameters, slopes, means, squares, [], counts, amsgrad=False, maximize=False,
                lr=rate * min(1, 2 - 2 * update / n_updates), beta1=0.5, beta2=0.99, eps=1e-5,
                weight_decay=0,
            )  # fmt: skip
        yield Progress(stage, update + 1, n_updates, value.item())
