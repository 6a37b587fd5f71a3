"""One round of learning: from the analyst's classes to a score for every patient.

A regression on the marked patients comes first. The unmarked patients then correct it, through
their neighbours and by self-training. Last, the LSTM is trained on the marked patients and on
those scores, and its opinion is averaged in.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from idml_widget.cohorts.learning.arrays import Flags, Floats, Ints, at_most
from idml_widget.cohorts.learning.basis import Basis, Patients
from idml_widget.cohorts.learning.classes import Classes
from idml_widget.cohorts.learning.encoder import Encoder, tune_encoder
from idml_widget.cohorts.learning.heads import Head, Heads, split_branches
from idml_widget.cohorts.learning.kmeans import means, squared_distances
from idml_widget.cohorts.learning.regression import Regression, class_targets, regress
from idml_widget.progress import Job, Progress

MAX_EXAMPLES = 900  # bounds the kernel matrix
MAX_UNMARKED = 10_000
HOPS = 3  # from neighbour to neighbour, over which scores are averaged
SELF_TRAINING = 0.5  # weight of the scores fitted to everyone's guessed class
TIE = 0.5  # how near a class's centre stays to its marked members
SIZE_BIAS = 0.4  # how much a doubtful patient leans to the larger class, over the class count
LSTM_SHARE = 0.5
LSTM_UPDATES = 60
MARKED_SHARE = 0.25  # of the LSTM's training draws
FIRMNESS = 4.0  # the factor from scores to the log chances that the LSTM is taught
FULL_EVIDENCE = 60  # independent examples per class at which the map has a sharpness of 1


@dataclass(frozen=True, eq=False)
class _Lesson:
    """One choice between classes, as far as it is learned before the LSTM."""

    head: Head
    scores: Floats  # [patients, classes]
    among: Flags  # [patients] those it is learned from
    targets: Floats  # [patients, classes] for the LSTM; zero for the others
    odds: Floats  # [patients] of being drawn to train the LSTM
    lstm_share: float
    evidence: float  # independent examples per class

    def with_lstm(self, memory: Floats, readout: Floats) -> Head:
        """Average the head with the LSTM's scores, once those have the same mean and size."""
        head, share = self.head, self.lstm_share
        scores, memory = self.scores[self.among], memory[self.among]
        readout = readout - readout.mean(axis=1, keepdims=True)
        readout *= _size(scores - scores.mean(axis=1, keepdims=True)) / _size(memory @ readout)
        offset = scores.mean(axis=0) - memory.mean(axis=0) @ readout
        return Head(
            (1 - share) * head.from_features,
            (1 - share) * head.from_neighbours,
            (1 - share) * head.from_context,
            share * readout,
            (1 - share) * head.offset + share * offset,
            head.certainty,
        )


def teach(
    basis: Basis,
    everyone: Patients,
    encoder: Encoder | None,
    classes: Classes,
    device: str,
    rng: np.random.Generator,
) -> Job[tuple[Heads, Encoder | None, Floats | None]]:
    """The new heads, the encoder trained on from where it was, and its summary of each patient."""
    rows = classes.examples(MAX_EXAMPLES, rng)
    labels = classes.of_patient[rows]
    branches = classes.branch[labels]
    unmarked = at_most(np.arange(len(everyone.context)), MAX_UNMARKED, rng)
    # Only these patients take part, and from here on rows count among them.
    kept = np.unique(np.r_[rows, unmarked, basis.landmark_rows])
    patients, sample = everyone.take(kept), np.isin(kept, np.r_[rows, unmarked])
    basis = replace(basis, landmark_rows=kept.searchsorted(basis.landmark_rows))
    rows = kept.searchsorted(rows)
    lessons = [(yield from _learn(basis, patients, sample, rows, branches, rng))]
    for branch in split_branches(classes.branch):
        inside, among = branches == branch, sample & (lessons[0].scores.argmax(axis=1) == branch)
        among[rows[inside]] = True
        parts = np.unique(labels[inside], return_inverse=True)[1]
        lessons.append((yield from _learn(basis, patients, among, rows[inside], parts, rng)))

    heads, memory = [lesson.head for lesson in lessons], None
    if encoder is not None and basis.encoder is not None:
        # Halfway back to its pretrained weights, so that feedback since withdrawn fades away.
        encoder, readouts = yield from tune_encoder(
            replace(encoder, weights=(encoder.weights + basis.encoder.weights) / 2),
            patients.steps,
            [lesson.targets for lesson in lessons],
            np.mean([lesson.odds for lesson in lessons], axis=0),
            n_updates=LSTM_UPDATES,
            device=device,
            rng=rng,
        )
        memory = yield from encoder.remember(everyone.steps, device)
        known = memory[kept]
        heads = [lesson.with_lstm(known, r) for lesson, r in zip(lessons, readouts, strict=True)]
    # A map that commits early only invites lassos that confirm it.
    sharpness = float(np.clip(lessons[0].evidence / FULL_EVIDENCE, 0.5, 1.5))
    return Heads(classes.branch, heads[0], tuple(heads[1:]), sharpness), encoder, memory


def _learn(
    basis: Basis,
    patients: Patients,
    among: Flags,
    rows: Ints,
    labels: Ints,
    rng: np.random.Generator,
) -> Job[_Lesson]:
    yield Progress("Weighing the evidence")
    regression = regress(patients, basis.scaling.view, rows, labels, rng)
    yield Progress("Weighing the evidence")
    from_neighbours, from_context, scores = _spread(
        regression, basis, patients, among, rows, labels
    )
    lstm_share = LSTM_SHARE
    if _overlap(scores[rows], labels) > _overlap(regression.scores[rows], labels):
        # The classes follow a sharp rule, such as having one code, which likeness only blurs.
        from_neighbours, from_context, scores = (
            0 * from_neighbours,
            0 * from_context,
            regression.scores,
        )
        lstm_share = 0.4 * LSTM_SHARE
    turn, shift, certainty = _settle(scores[among], scores[rows], labels)
    # Self-training flatters the spread, so the held-back examples cap the confidence.
    placed = scores[among] @ turn + shift
    while certainty > 0.1 and softmax(certainty * placed, 1).max(1).mean() > regression.accuracy:
        certainty *= 0.85
    head = Head(
        (regression.weights @ turn).astype(np.float32),
        from_neighbours @ turn,
        from_context @ turn,
        None,
        regression.offset @ turn + shift,
        certainty,
    )
    scores = head.scores(patients, None)
    targets = softmax(FIRMNESS * scores, axis=1) * among[:, None]
    targets[rows] = np.eye(len(shift))[labels]
    odds = (1 - MARKED_SHARE) * among / among.sum()
    odds[rows] += MARKED_SHARE * regression.trust / (regression.trust.sum() + 1e-9)
    return _Lesson(head, scores, among, targets, odds, lstm_share, regression.evidence / len(shift))


def _spread(
    regression: Regression, basis: Basis, patients: Patients, among: Flags, rows: Ints, labels: Ints
) -> tuple[Floats, Floats, Floats]:
    """Carry the scores along the structure of all the patients.

    Returns the weights from neighbours and from context, and the scores with both added.
    """
    from_neighbours = regression.scores[basis.landmark_rows]
    for _ in range(HOPS - 1):
        from_neighbours = patients.neighbours[basis.landmark_rows] @ from_neighbours
    scores = smoothed = regression.scores + patients.neighbours @ from_neighbours

    context = patients.context[among].astype(np.float64)
    context -= context.mean(axis=0)
    gram = context.T @ context + np.eye(context.shape[1])
    for _ in range(2):
        turn, shift, _ = _settle(scores[among], scores[rows], labels)
        guesses = (scores @ turn + shift).argmax(axis=1)
        guesses[rows] = labels
        from_context = np.linalg.solve(gram, context.T @ class_targets(guesses[among], len(shift)))
        from_context *= SELF_TRAINING * _size(smoothed[among]) / _size(context @ from_context)
        scores = smoothed + patients.context @ from_context
    return from_neighbours, from_context, scores


def _settle(scores: Floats, marked: Floats, labels: Ints) -> tuple[Floats, Floats, float]:
    """Find the classes' centres among the scores, each tied to the scores of its marked members.

    Returns the matrix and offset that score nearness to each centre, and their certainty.
    """
    n_classes, variance = scores.shape[1], _size(scores) ** 2
    centres = anchors = means(marked, labels, np.zeros((n_classes, n_classes)))
    favour = np.zeros(n_classes)
    for _ in range(6):
        guesses = (favour - squared_distances(scores, centres) / (2 * variance)).argmax(axis=1)
        centres = TIE * anchors + (1 - TIE) * means(scores, guesses, anchors)
        favour = (
            SIZE_BIAS
            / max(n_classes, 3)
            * np.log(np.bincount(guesses, minlength=n_classes) / len(scores) + 0.02)
        )
    # A lasso's members are more alike than its cohort, so the wider spread is the one to believe.
    spread = max(_size(marked - anchors[labels]), _size(scores - centres[guesses])) ** 2
    certainty = variance * (n_classes - 1) / (spread + 0.01 * variance)
    return centres.T / variance, favour - (centres**2).sum(axis=1) / (2 * variance), certainty


def _overlap(scores: Floats, labels: Ints) -> float:
    """The share of the scores' spread that lies within classes."""
    centres = means(scores, labels, np.zeros((scores.shape[1], scores.shape[1])))
    return _size(scores - centres[labels]) / _size(scores)


def _size(scores: Floats) -> float:
    """Root mean squared distance of the rows from their mean; never quite zero."""
    return float(np.sqrt(scores.var(axis=0).sum() + 1e-8))
