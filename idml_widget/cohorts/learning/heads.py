"""The last layer: from what is known of a patient to a score for each class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from idml_widget.cohorts.learning.arrays import Floats, Ints
from idml_widget.cohorts.learning.basis import Patients


@dataclass(frozen=True, eq=False)
class Head:
    """Scores for one choice between classes, as a sum over four paths."""

    from_features: Floats  # [features, classes]
    from_neighbours: Floats  # [landmarks, classes]
    from_context: Floats  # [dimensions, classes]
    from_memory: Floats | None  # [2 * hidden, classes], from the retrained LSTM
    offset: Floats  # [classes]
    certainty: float  # the factor from scores to log chances

    def scores(self, patients: Patients, memory: Floats | None) -> Floats:
        scores = patients.features @ self.from_features + self.offset
        scores += patients.neighbours @ self.from_neighbours + patients.context @ self.from_context
        if self.from_memory is not None and memory is not None:
            scores += memory @ self.from_memory
        return scores.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Heads:
    """One head chooses the branch, and one more chooses within each branch of several classes.

    A branch is a cohort that the analyst has split. Were its parts learned alongside the other
    cohorts, the plain differences between those would drown the fine one between the parts.
    """

    branch: Ints  # [classes]
    top: Head
    within: tuple[Head, ...]  # in the order of `split_branches`
    sharpness: float  # how far apart the classes are drawn; it grows with the evidence

    def judge(self, patients: Patients, memory: Floats | None) -> tuple[Floats, Floats]:
        """Places on a simplex with a corner for each class, and chances; [patients, classes]."""
        top = self.top.scores(patients, memory)
        scores = top[:, self.branch]
        chances = softmax(self.top.certainty * top, axis=1)[:, self.branch]
        for branch, head in zip(split_branches(self.branch), self.within, strict=True):
            inner = head.scores(patients, memory)
            scores[:, self.branch == branch] += inner - inner.max(axis=1, keepdims=True)
            chances[:, self.branch == branch] *= softmax(head.certainty * inner, axis=1)
        return softmax(self.sharpness * scores, axis=1), chances


def split_branches(branch: Ints) -> Ints:
    return np.flatnonzero(np.bincount(branch) > 1)
