"""One round of learning: from the analyst's classes to a score for every patient."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from idml_widget.cohorts.learning.arrays import Floats
from idml_widget.cohorts.learning.basis import Basis, Patients
from idml_widget.cohorts.learning.classes import Classes
from idml_widget.cohorts.learning.encoder import Encoder, tune_encoder
from idml_widget.cohorts.learning.regression import calibrate, doubt, regress
from idml_widget.progress import Job, Progress

TUNING_UPDATES = 60


@dataclass(frozen=True, eq=False)
class Head:
    """Log chances of the classes, as a sum over three paths."""

    from_features: Floats  # [features, classes]
    from_context: Floats  # [dimensions, classes]
    from_memory: Floats  # [2 * hidden, classes], from the retrained LSTM
    offset: Floats  # [classes]

    def scores(self, patients: Patients, memory: Floats) -> Floats:
        direct = patients.features @ self.from_features + patients.context @ self.from_context
        return (direct + memory @ self.from_memory + self.offset).astype(np.float32)


def teach(
    basis: Basis,
    patients: Patients,
    encoder: Encoder | None,
    classes: Classes,
    device: str,
    rng: np.random.Generator,
) -> Job[tuple[Head, Encoder | None, Floats]]:
    """The new head, the encoder trained on from where it was, and its summary of each patient."""
    yield Progress("Weighing the views")
    rows = classes.examples(rng)
    labels = classes.of_patient[rows]
    regression = regress(patients.features[rows], basis.scaling.view, labels, rng)
    turn, shift = calibrate(regression.held_back, labels)
    trust = 1 - doubt(softmax(regression.held_back @ turn + shift, axis=1), labels)
    memory = np.zeros((len(patients.context), 0), dtype=np.float32)
    readout = np.zeros((0, classes.count))
    if encoder is not None and basis.encoder is not None and patients.steps is not None:
        encoder = replace(encoder, weights=(encoder.weights + basis.encoder.weights) / 2)
        odds = trust / np.bincount(labels)[labels]
        encoder, readout = yield from tune_encoder(
            encoder,
            patients.steps,
            rows,
            np.eye(classes.count)[labels],
            odds,
            n_updates=TUNING_UPDATES,
            device=device,
            rng=rng,
        )
        memory = yield from encoder.remember(patients.steps, device)
        readout = readout * 0.5
    head = Head(
        (regression.weights @ turn).astype(np.float32),
        np.zeros((patients.context.shape[1], classes.count), np.float32),
        readout,
        regression.offset @ turn + shift - memory.mean(axis=0) @ readout,
    )
    return head, encoder, memory
