"""The learned metric: where each patient lies, before feedback and after."""

from dataclasses import dataclass, replace

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats, Ints
from idml_widget.cohorts.learning.basis import Basis, Patients, learn_basis
from idml_widget.cohorts.learning.classes import find_classes
from idml_widget.cohorts.learning.encoder import Encoder
from idml_widget.cohorts.learning.heads import Heads
from idml_widget.cohorts.learning.kmeans import nearest
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.learning.teaching import teach
from idml_widget.cohorts.learning.threads import in_blocks, steps_on_one_thread
from idml_widget.data.journeys import Journeys
from idml_widget.progress import Job, finish

CONTEXT_WEIGHT = 0.4
BLOCK = 12_500


@dataclass(frozen=True, eq=False)
class Metric:
    """One round's state. Rounds share `basis`, `patients` and `natural`."""

    basis: Basis
    patients: Patients
    natural: Ints  # [patients] clusters before any feedback
    device: str
    encoder: Encoder | None  # as trained so far
    embedding: Floats  # [patients, dimensions]
    heads: Heads | None = None  # None until feedback has told two cohorts apart
    chances: Floats | None = None  # [patients, classes]

    def transform(self, journeys: Journeys) -> Floats:
        """Embed other patients, each independently of the rest. Unknown codes are ignored."""

        def embed(patients: Patients) -> Floats:
            if self.heads is None:
                return patients.context
            memory = self.encoder.summarise(patients.steps, self.device) if self.encoder else None
            return _embed(self.heads, patients, memory)[0]

        return np.vstack(finish(self.basis.read_each(journeys, self.device, embed)))


@steps_on_one_thread
def pretrain(
    journeys: Journeys,
    *,
    seed: int,
    device: str,
    use_lstm: bool = True,
    dimensions: int = 64,
    hidden: int = 32,
    n_updates: int = 120,
) -> Job[Metric]:
    """Learn an embedding from the journeys alone.

    `hidden` is the size of the LSTM's state, and `n_updates` the number of batches it trains on.
    """
    basis = yield from learn_basis(
        journeys,
        dimensions=dimensions,
        hidden=hidden if use_lstm else None,
        n_updates=n_updates,
        device=device,
        rng=np.random.default_rng(seed),
    )
    patients = yield from basis.read(journeys, device)
    natural = np.unique(nearest(patients.context, basis.natural_centres), return_inverse=True)[1]
    return Metric(basis, patients, natural, device, basis.encoder, patients.context)


@steps_on_one_thread
def retrain(metric: Metric, links: Links, *, n_cohorts: int | None, seed: int) -> Job[Metric]:
    """Fit the metric to all the links. The LSTM continues from its present weights."""
    rng = np.random.default_rng(seed)
    basis, patients = metric.basis, metric.patients
    untaught = Metric(
        basis, patients, metric.natural, metric.device, basis.encoder, patients.context
    )
    if not links.sets:
        return untaught
    classes = find_classes(patients, basis.scaling.view, metric.natural, links, n_cohorts, rng)
    if classes.count < 2:
        return untaught
    heads, encoder, memory = yield from teach(
        basis, patients, metric.encoder, classes, metric.device, rng
    )

    def embed(block: slice) -> tuple[Floats, Floats]:
        part = patients.take(np.arange(block.start, block.stop))
        return _embed(heads, part, None if memory is None else memory[block])

    parts = yield from in_blocks(embed, len(patients.context), BLOCK, "Placing the patients")
    embedding, chances = map(np.vstack, zip(*parts, strict=True))
    return replace(metric, encoder=encoder, embedding=embedding, heads=heads, chances=chances)


def _embed(heads: Heads, patients: Patients, memory: Floats | None) -> tuple[Floats, Floats]:
    """The embedding and the chances. Places part the classes; context keeps structure within."""
    places, chances = heads.judge(patients, memory)
    return np.hstack([places, CONTEXT_WEIGHT * patients.context]), chances
