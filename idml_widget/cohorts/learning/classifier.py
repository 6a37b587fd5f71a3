"""From the analyst's groups to each patient's chance of belonging with them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from idml_widget.cohorts.learning.arrays import Floats, at_most
from idml_widget.cohorts.learning.chances import Examples, Exhaustive, WithBackground, clumped
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.learning.regression import ridge
from idml_widget.cohorts.learning.space import Patients, Space
from idml_widget.cohorts.learning.threads import one_thread

MAX_EXAMPLES = 900  # bounds the kernel matrix
SAMPLE = 10_000  # unmarked patients who take part
LASSO_WORTH = 1 / 8  # of a lasso's member, in answers
SMOOTHING = 0.8  # weight of the neighbours' mean score beside a patient's own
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
        possible = (examples.outside.all(axis=1, keepdims=True) | ~examples.outside) * shares
        targets = (possible / possible.sum(axis=1, keepdims=True) - shares) / np.sqrt(shares)
    fold, weights = ridge(space, everyone[examples.rows], targets, worth, exhaustive)
    from_nearby = SMOOTHING * space.axes.T @ weights

    kept = np.union1d(np.arange(0, len(everyone), -(-len(everyone) // SAMPLE)), examples.rows)
    patients, marks = everyone if len(kept) == len(everyone) else everyone[kept], marks[kept]
    examples = examples._replace(rows=kept.searchsorted(examples.rows))
    side_by_side = patients.features @ np.hstack([*np.concatenate(weights)])
    scores = patients.nearby @ from_nearby  # [kernels, fits, patients, classes]
    scores += np.moveaxis(side_by_side.reshape(len(kept), *weights.shape[:2], -1), 0, 2)

    def spread(scores: Floats) -> Floats:
        variances = scores.mT.copy().var(axis=-1)[..., None, :] + 1e-10  # quickest along rows
        return np.sqrt(variances.mean(axis=-1, keepdims=True) if exhaustive else variances)

    def standardised(scores: Floats) -> Floats:
        means = scores.mT.copy().mean(axis=-1)[..., None, :]
        return np.round((scores - means) / spread(scores), 5)

    def held_out(scores: Floats) -> Floats:
        """Each example is judged by the fit that held it out."""
        scores = standardised(scores)
        scores[0, examples.rows] = scores[fold % len(scores), examples.rows]
        return np.asarray(scores[0])

    def calibrated(scores: Floats) -> Exhaustive | WithBackground:
        return (Exhaustive if exhaustive else WithBackground).of(held_out(scores), examples)

    shares = _kernel_shares(np.array([held_out(kernel) for kernel in scores]), examples, worth)
    shares = (shares[:, None, None] / spread(scores[:, :1])).astype(np.float32)
    weights, from_nearby, scores = ((shares * x).sum(0) for x in (weights, from_nearby, scores))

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

    others = np.vstack([from_nearby[0], from_context[0], from_reasons])
    parts = [x / spread(scores[0])[0] for x in (weights[0], others, -scores[0].mean(axis=0))]
    from_features, from_others, offset = (part.astype(np.float32) for part in parts)
    return Classifier(from_features, from_others, offset, calibrated(scores))


def _kernel_shares(scores: Floats, examples: Examples, worth: Floats) -> Floats:
    """A kernel counts more if it ranks members high, and the plain one if its scores clump."""
    ranks = rankdata(-scores, axis=1)[:, examples.rows] / scores.shape[1] + 0.01
    evidence = -worth @ (examples.member * np.log(ranks)) / 2  # [kernels, classes]
    for index, member in enumerate(examples.member.T):
        evidence[0, index] += max(clumped(scores[0, :, index], examples.rows[member]), -1)
    return softmax(evidence, axis=0)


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
