"""Gradient descent over batches of journeys."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from idml_widget.cohorts.learning.arrays import Ints
from idml_widget.cohorts.learning.sequences import Steps
from idml_widget.cohorts.learning.threads import SharedWork
from idml_widget.progress import Job, Progress

RATE = 0.025
MOMENTUM = 0.5  # low, as a run is only some dozens of updates


def descend(
    loss: Callable[[Ints, Ints, np.random.Generator], Tensor],
    parameters: list[Tensor],
    steps: Steps,
    batches: list[Ints],
    rng: np.random.Generator,
    stage: str,
) -> Job[None]:
    """Adam with a falling rate. It is written out because `torch.optim` takes seconds to load.

    `loss(rows, batch, rng)` is the share of a batch's loss that falls to some of its rows. Short
    and long journeys go apart, which spares most of the padding and gives two cores a half each.
    """

    @torch.enable_grad()
    def slope(half: tuple[Ints, Ints, np.random.Generator]) -> tuple[float, Tensor]:
        value = loss(*half)
        return value.item(), torch.cat([g.ravel() for g in torch.autograd.grad(value, parameters)])

    sizes, rngs = [parameter.numel() for parameter in parameters], rng.spawn(2)
    mean, square = parameters[0].new_zeros(2, sum(sizes))
    with SharedWork() as pool:
        for update, batch in enumerate(batches, 1):
            halves = [(rows, batch, rngs[i]) for i, rows in enumerate(steps.halves(batch))]
            values, gradients = zip(*pool.each(slope, halves), strict=True)
            gradient = sum(gradients[1:], gradients[0])
            mean.lerp_(gradient, 1 - MOMENTUM)
            square.lerp_(gradient.square(), 0.01)
            move = mean / (square / (1 - 0.99**update)).sqrt_().add_(1e-5)
            step = RATE * min(1, 2 * (1 - (update - 1) / len(batches))) / (1 - MOMENTUM**update)
            for parameter, part in zip(parameters, move.split(sizes), strict=True):
                parameter.detach().sub_(part.view_as(parameter), alpha=step)
            yield Progress(stage, update, len(batches), sum(values))
