"""What is learned from the journeys alone. Every round of a study shares it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from idml_widget.cohorts.learning.arrays import Floats, Ints, Sparse, at_most, principal_axes
from idml_widget.cohorts.learning.codebook import Codebook
from idml_widget.cohorts.learning.encoder import Encoder, pretrain_encoder
from idml_widget.cohorts.learning.kmeans import natural_centres
from idml_widget.cohorts.learning.sequences import Reader, Steps
from idml_widget.cohorts.learning.threads import in_blocks
from idml_widget.cohorts.learning.views import Scaling, describe
from idml_widget.data.journeys import Journeys
from idml_widget.progress import Job, Progress

T = TypeVar("T")

SAMPLE = 8_000  # patients that the basis is learned from
CHUNK = 2_500
WHITENING = 0.5
LANDMARKS = 4_000  # patients among whom everyone's neighbours are sought
NEIGHBOURS = 12


@dataclass(frozen=True, eq=False)
class Patients:
    """Journeys in the form that learning reads."""

    features: Sparse  # [patients, features]
    steps: Steps
    context: Floats  # [patients, dimensions] unit rows: the embedding before any feedback
    neighbours: Sparse  # [patients, landmarks] weights that sum to 1

    @classmethod
    def join(cls, parts: list["Patients"]) -> "Patients":
        return cls(
            sparse.vstack([part.features for part in parts], format="csr"),
            Steps.join([part.steps for part in parts]),
            np.vstack([part.context for part in parts]),
            sparse.vstack([part.neighbours for part in parts], format="csr"),
        )

    def take(self, rows: Ints) -> "Patients":
        """The patients at `rows`, which are sorted and distinct."""
        if len(rows) == len(self.context):
            return self
        steps = self.steps.take(rows)
        return Patients(self.features[rows], steps, self.context[rows], self.neighbours[rows])


@dataclass(frozen=True, eq=False)
class Basis:
    codebook: Codebook
    reader: Reader
    encoder: Encoder | None  # as pretrained
    scaling: Scaling
    axes: Floats  # [features, dimensions]
    origin: Floats  # [dimensions]
    landmark_rows: Ints  # [landmarks] in the journeys it was learned from
    landmarks: Floats  # [landmarks, dimensions] their context
    natural_centres: Floats  # [clusters, dimensions] of the context

    def read(self, journeys: Journeys, device: str) -> Job[Patients]:
        return Patients.join((yield from self.read_each(journeys, device, lambda part: part)))

    def read_each(
        self, journeys: Journeys, device: str, then: Callable[[Patients], T]
    ) -> Job[list[T]]:
        """What `then` makes of each block of the patients."""

        def read_block(block: slice) -> T:
            rows = np.arange(block.start, block.stop)
            events = self.codebook.read(journeys, rows)
            steps, encoder = self.reader.read(events), self.encoder
            memory = encoder.summarise(steps, device) if encoder else None
            features = self.scaling.apply(describe(events, self.codebook, memory))
            context = _context(features, self.axes, self.origin)
            return then(Patients(features, steps, context, _neighbours(context, self.landmarks)))

        return in_blocks(read_block, len(journeys.ids), CHUNK, "Describing journeys")


def learn_basis(
    journeys: Journeys,
    *,
    dimensions: int,
    hidden: int | None,
    n_updates: int,
    device: str,
    rng: np.random.Generator,
) -> Job[Basis]:
    """Without `hidden` there is no LSTM."""
    yield Progress("Reading journeys")
    rows = at_most(np.arange(len(journeys.ids)), SAMPLE, rng)
    codebook = Codebook.of(journeys, rows)
    events = codebook.read(journeys, rows)
    yield Progress("Reading journeys")
    reader = Reader.of(events, codebook)
    steps = reader.read(events)
    encoder = memory = None
    if hidden is not None:
        encoder = yield from pretrain_encoder(
            steps, hidden=hidden, n_updates=n_updates, device=device, rng=rng
        )
        memory = yield from encoder.remember(steps, device)

    views = describe(events, codebook, memory)
    yield Progress("Finding structure", 0, 5)
    scaling = Scaling.of(views)
    features = scaling.apply(views)
    yield Progress("Finding structure", 1, 5)
    axes, spread = principal_axes(features, dimensions, rng, scaling.on_map[scaling.view])
    # Partly whitened, so that the one or two strongest axes do not decide everything.
    axes *= np.maximum(spread, 1e-3) ** -WHITENING
    yield Progress("Finding structure", 2, 5)
    origin = (features @ axes).mean(axis=0, dtype=np.float64).astype(np.float32)
    context = _context(features, axes, origin)
    yield Progress("Finding structure", 3, 5)
    centres = natural_centres(context, rng)
    yield Progress("Finding structure", 4, 5)

    some = at_most(np.arange(len(rows)), LANDMARKS, rng)
    return Basis(
        codebook, reader, encoder, scaling, axes, origin, rows[some], context[some], centres
    )


def _context(features: Sparse, axes: Floats, origin: Floats) -> Floats:
    points = features @ axes - origin
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 0.1)


def _neighbours(context: Floats, landmarks: Floats) -> Sparse:
    """Weights fade to nothing at the last neighbour, so it never matters how a tie there falls."""
    count = min(NEIGHBOURS + 1, len(landmarks))
    found = [
        largest(torch.from_numpy(context[start : start + 256] @ landmarks.T), count)
        for start in range(0, len(context), 256)
    ]
    likeness, closest = (torch.cat(parts).numpy() for parts in zip(*found, strict=True))
    weights = np.minimum(likeness - likeness[:, -1:], 0.05)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 0.1)
    starts = np.arange(len(context) + 1) * count
    shape = (len(context), len(landmarks))
    return sparse.csr_array((weights.ravel(), closest.ravel(), starts), shape)


def largest(table: Tensor, count: int, stack: int = 16) -> tuple[Tensor, Tensor]:
    """`table.topk(count)`, sooner: those cells lie in the `count` stacks with the top maxima."""
    n_stacks, odd = divmod(table.shape[1], stack)
    if n_stacks < count:
        return table.topk(count)
    tops = table[:, odd:].unflatten(1, (stack, n_stacks)).amax(dim=1).topk(count, sorted=False)[1]
    stacked = (odd + tops[:, None] + n_stacks * torch.arange(stack)[:, None]).flatten(1)
    columns = torch.cat([torch.arange(odd).expand(len(table), -1), stacked], dim=1)
    values, found = table.gather(1, columns).topk(count)
    return values, columns.gather(1, found)
