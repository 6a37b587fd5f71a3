"""From the analyst's groups to each patient's chance of belonging with them."""

from dataclasses import dataclass

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats, at_most
from idml_widget.cohorts.learning.chances import Examples, Exhaustive, WithBackground
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.learning.regression import ridge
from idml_widget.cohorts.learning.space import Patients, Space
from idml_widget.cohorts.learning.threads import one_thread

MAX_EXAMPLES = 900  # bounds the kernel matrix
SAMPLE = 10_000  # unmarked patients who take part
LASSO_WORTH = 1 / 8  # of a lasso's member, in answers
SELF_TRAINING = 0.8  # weight of the scores fitted to everyone's guessed class
REASON_WORTH = 20  # members picked one by one, at which a group's reasons count half
CONTEXT_WEIGHT = 0.4  # in the embedding, beside the classes


@dataclass(frozen=True, eq=False)
class Classifier:
    from_features: Floats  # [features, classes]
    from_others: Floats  # [2 * dimensions + reasons, classes], for the columns of `_others`
    offset: Floats
    to_chances: Exhaustive | WithBackground

    @one_thread()
    def __call__(self, patients: Patients, marks: Floats) -> tuple[Floats, Floats]:
        """Chances and claims [patients, classes]. `marks` [patients, reasons]: who meets each."""
        scores = patients.features @ self.from_features + self.offset
        width = patients.context.shape[1]
        parts = np.split(self.from_others, [width, 2 * width])
        scores += sum(x @ w for x, w in zip(_others(patients, marks), parts, strict=True))
        return self.to_chances(scores)


def embed(patients: Patients, claims: Floats, exhaustive: bool) -> Floats:
    """The learned space: a corner for each class, beside the likeness within and between them."""
    if not claims.size:
        return patients.points.copy()
    weights = claims**2
    places = weights / (weights.sum(axis=1, keepdims=True) + (not exhaustive))
    return np.hstack([places, CONTEXT_WEIGHT * patients.points], dtype=np.float32)


def _others(patients: Patients, marks: Floats) -> list[Floats]:
    return [patients.nearby, patients.context, marks]


@one_thread()
def fit_classifier(
    space: Space, everyone: Patients, marks: Floats, links: Links, exhaustive: bool
) -> Classifier:
    """A class for each group. Unless they are `exhaustive`, most patients may be in none."""
    examples = _examples(links, len(everyone))
    worth, targets = np.where(examples.lassoed, LASSO_WORTH, 1), examples.member.astype(float)
    if exhaustive:
        shares = worth @ targets / (worth @ targets).sum()
        possible = (
            np.where(examples.outside.all(axis=1, keepdims=True), 1, ~examples.outside) * shares
        )
        targets = (possible / possible.sum(axis=1, keepdims=True) - shares) / np.sqrt(shares)
    fits = ridge(space, everyone[examples.rows], targets, worth, exhaustive)
    folds, weights, from_nearby = zip(*fits, strict=True)

    kept = np.union1d(np.arange(0, len(everyone), -(-len(everyone) // SAMPLE)), examples.rows)
    patients, marks = everyone if len(kept) == len(everyone) else everyone[kept], marks[kept]
    examples = examples._replace(rows=kept.searchsorted(examples.rows))
    scores = patients.features @ np.hstack(weights) + patients.nearby @ np.hstack(from_nearby)
    scores = np.stack(np.hsplit(scores, len(fits)))  # [fits, patients, classes]

    def spread(scores: Floats) -> Floats:
        variances = scores.var(axis=-2, keepdims=True) + 1e-10
        return np.sqrt(variances.mean(axis=-1, keepdims=True) if exhaustive else variances)

    def standardised(scores: Floats) -> Floats:
        return np.round((scores - scores.mean(axis=-2, keepdims=True)) / spread(scores), 5)

    def calibrated(scores: Floats) -> Exhaustive | WithBackground:
        """Each example is judged by the fit that held it out."""
        scores = standardised(scores)
        for held, without in zip(folds[1:], scores[1:], strict=True):
            scores[0, examples.rows[held]] = without[examples.rows[held]]
        return (Exhaustive if exhaustive else WithBackground).of(scores[0], examples)

    # A group's reasons count as much as its lasso, and for less as answers come in.
    from_reasons = np.eye(links.n_groups)[list(links.reasons)] / (marks.std(axis=0)[:, None] + 0.05)
    picked = (examples.member & ~examples.lassoed[:, None]).sum(axis=0)
    from_reasons *= spread(scores[0]) / ((marks @ from_reasons).std(axis=0) + 1e-3)
    from_reasons /= 1 + picked / REASON_WORTH
    scores = scores + marks @ from_reasons

    # Self-training: regress everyone's guessed class on the context, and add that in.
    to_chances = calibrated(scores)
    guesses = np.stack([to_chances(fit)[0] for fit in standardised(scores)])
    if exhaustive:
        guesses = guesses**2 / (guesses**2).sum(axis=2, keepdims=True)
    context = patients.context - patients.context.mean(axis=0)
    gram = context.T @ context + np.eye(context.shape[1])
    from_context = np.linalg.solve(gram, context.T @ guesses)
    from_context *= SELF_TRAINING * spread(scores) / spread(context @ from_context)
    scores = scores + patients.context @ from_context

    parts = (
        weights[0],
        np.vstack([from_nearby[0], from_context[0], from_reasons]),
        -scores[0].mean(axis=0),
    )
    from_features, from_others, offset = (
        (x / spread(scores[0])[0]).astype(np.float32) for x in parts
    )
    return Classifier(from_features, from_others, offset, calibrated(scores))


def _examples(links: Links, n_patients: int) -> Examples:
    """At most `MAX_EXAMPLES`. Only the largest lassos and sets of answers are thinned."""
    group, lassoed = links.group_of(n_patients), np.isin(np.arange(n_patients), links.lassoed)
    marked = np.unique(np.concatenate([*links.groups, *links.outside]))
    kind = (2 * group + lassoed)[marked]
    parts = [marked[kind == each] for each in np.unique(kind)]
    sizes, rng = np.sort([len(part) for part in parts]), np.random.default_rng(0)
    limit = ((MAX_EXAMPLES - np.cumsum(sizes) + sizes) // np.arange(len(sizes), 0, -1)).max()
    rows = np.sort(np.concatenate([at_most(part, limit, rng) for part in parts]))
    member = group[rows, None] == np.arange(links.n_groups)
    outside = np.column_stack([np.isin(rows, listed) for listed in links.outside])
    outside |= (group[rows, None] >= 0) & ~member
    return Examples(rows, member, outside, lassoed[rows], np.isin(rows, links.asked))
