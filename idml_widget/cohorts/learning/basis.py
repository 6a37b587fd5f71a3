"""What is learned from the journeys alone. Every round of a study shares it."""

from dataclasses import dataclass

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats, Ints, Sparse, principal_axes
from idml_widget.cohorts.learning.codebook import Codebook
from idml_widget.cohorts.learning.encoder import Encoder, Reader, Steps, pretrain_encoder
from idml_widget.cohorts.learning.features import Scaling, describe
from idml_widget.cohorts.learning.kmeans import natural_centres, nearest
from idml_widget.data.journeys import Journeys
from idml_widget.progress import Job, Progress

WHITENING = 0.25


@dataclass(frozen=True, eq=False)
class Patients:
    """Journeys in the form that learning reads."""

    features: Sparse  # [patients, features]
    steps: Steps | None  # None without the LSTM
    context: Floats  # [patients, dimensions] unit rows: the embedding before any feedback


@dataclass(frozen=True, eq=False)
class Basis:
    codebook: Codebook
    reader: Reader
    encoder: Encoder | None  # as pretrained
    scaling: Scaling
    axes: Floats  # [features, dimensions]
    origin: Floats  # [dimensions]
    natural_centres: Floats  # [clusters, dimensions] of the context

    def read(self, journeys: Journeys, device: str) -> Job[Patients]:
        events = self.codebook.read(journeys)
        steps = memory = None
        if self.encoder is not None:
            steps = self.reader.read(events)
            memory = yield from self.encoder.remember(steps, device)
        features = self.scaling.apply(describe(events, self.codebook, memory))
        return Patients(features, steps, _context(features, self.axes, self.origin))

    def natural(self, patients: Patients) -> Ints:
        """The clusters that the patients form before any feedback."""
        return np.unique(nearest(patients.context, self.natural_centres), return_inverse=True)[1]


def learn_basis(
    journeys: Journeys,
    *,
    dimensions: int,
    hidden: int | None,
    n_updates: int,
    device: str,
    rng: np.random.Generator,
) -> Job[tuple[Basis, Patients]]:
    """Without `hidden` there is no LSTM."""
    yield Progress("Reading journeys")
    codebook = Codebook.of(journeys)
    events = codebook.read(journeys)
    reader = Reader.of(events, codebook)
    encoder = steps = memory = None
    if hidden is not None:
        steps = reader.read(events)
        encoder = yield from pretrain_encoder(
            steps, hidden=hidden, n_updates=n_updates, device=device, rng=rng
        )
        memory = yield from encoder.remember(steps, device)
    views = describe(events, codebook, memory)
    yield Progress("Describing journeys")
    scaling = Scaling.of(views)
    features = scaling.apply(views)
    del views
    yield Progress("Finding structure")
    on_map = scaling.on_map[scaling.view]
    axes, spread = principal_axes(features, dimensions, rng, on_map)
    # Partly whitened, so that the one or two strongest axes do not decide everything.
    axes *= np.maximum(spread, 1e-3) ** -WHITENING
    origin = (features @ axes).mean(axis=0, dtype=np.float64).astype(np.float32)
    context = _context(features, axes, origin)
    yield Progress("Finding structure")
    centres = natural_centres(context, rng)
    basis = Basis(codebook, reader, encoder, scaling, axes, origin, centres)
    return basis, Patients(features, steps, context)


def _context(features: Sparse, axes: Floats, origin: Floats) -> Floats:
    points = features @ axes - origin
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 0.1)
