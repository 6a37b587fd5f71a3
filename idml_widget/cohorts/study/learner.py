"""The learning core, tied to one study's journeys and settings."""

from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from idml_widget.cohorts.criteria.query import matching
from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.arrays import Floats
from idml_widget.cohorts.learning.aspects import weigh_aspects
from idml_widget.cohorts.learning.basis import Basis, learn_basis
from idml_widget.cohorts.learning.classifier import Classifier, fit_classifier
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.learning.space import Patients
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.progress import Job, finish


class Described(NamedTuple):
    """Patients as learning reads them, and in the clinical words that reasons use."""

    patients: Patients
    features: Features


@dataclass(eq=False)
class Learner:
    """What it learns follows from its fields, so a loaded study learns it again on first use."""

    features: Features
    aspects: dict[str, float] | None
    use_lstm: bool | str
    seed: int
    device: str
    lstm_weights: Floats | None = None
    """None until the LSTM is pretrained."""
    _ready: tuple[Basis, Patients] | None = field(default=None, repr=False)
    _last: tuple[Any, ...] = field(default=(None,), repr=False)

    @property
    def ready(self) -> bool:
        return self._ready is not None

    def prepare(self) -> Job[tuple[Basis, Patients]]:
        """Of two threads that prepare at once, the later stops when the other has finished."""
        with closing(self._learn()) as steps:
            while self._ready is None:
                if progress := next(steps, None):
                    yield progress
        return self._ready

    def _learn(self) -> Job[None]:
        journeys = self.features.journeys
        weights = weigh_aspects(journeys, self.aspects)
        basis = yield from learn_basis(
            journeys, weights, self.use_lstm, self.seed, self.device, self.lstm_weights
        )
        patients = yield from basis.read(journeys)
        self.lstm_weights = encoder.weights if (encoder := basis.describer.encoder) else None
        self._ready = basis, patients

    @property
    def basis(self) -> Basis:
        return finish(self.prepare())[0]

    @property
    def own(self) -> Described:
        """The study's patients."""
        return Described(finish(self.prepare())[1], self.features)

    def on(self, features: Features, same_attributes: bool) -> "Learner":
        """The learner of the same patients, read again. Only aspects bring in attributes."""
        ready = self._ready if same_attributes or not self.aspects else None
        return replace(self, features=features, _ready=ready, _last=(None,))

    def retrained(self, links: Links, seed: int) -> Job["Learner"]:
        """The learner whose LSTM has gone on to train on the links."""
        weights = yield from self.basis.retrain(self.features.journeys, links, seed)
        return replace(self, lstm_weights=weights, _ready=None, _last=(None,))

    def classify(
        self, classes: Feedback, exhaustive: bool, who: Described
    ) -> tuple[Floats, Floats]:
        """Chances and claims [patients, groups], from the patients' journeys alone."""
        if not classes.groups:
            return (np.zeros((len(who.patients), 0), np.float32),) * 2
        own, last = self.own, self._last
        if last[:2] != (classes, exhaustive):
            marks = _marks(classes, self.features)
            fitted = fit_classifier(
                self.basis.space, own.patients, marks, classes.links, exhaustive
            )
            last = self._last = classes, exhaustive, fitted, fitted(own.patients, marks)
        classifier: Classifier = last[2]
        if who.patients is own.patients:
            return last[3][0], last[3][1]
        return classifier(who.patients, _marks(classes, who.features))


def _marks(classes: Feedback, features: Features) -> Floats:
    """Who meets each reason [patients, reasons]."""
    queries = [query for queries in classes.reasons.values() for query in queries]
    marks = np.zeros((len(features.journeys), len(queries)), np.float32)
    for column, query in zip(marks.T, queries, strict=True):
        with suppress(ValueError):  # other patients may lack the code altogether
            column[:] = matching(features, query)
    return marks
