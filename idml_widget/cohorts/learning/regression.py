"""Gaussian-process regression from the features to the classes, in closed form.

The kernel is a weighted sum of one linear kernel per view, plus one over the few features that
set the classes apart most plainly. The weights maximise the marginal likelihood (Rasmussen and
Williams 2006, section 5.4).
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.special import softmax

from idml_widget.cohorts.learning.arrays import Flags, Floats, Ints, Sparse, at_most
from idml_widget.cohorts.learning.basis import Patients
from idml_widget.cohorts.learning.kmeans import means, squared_distances

FOLDS = 5
NOISE = 1.2  # variance of a label, where the kernel's is 1
SHARED_NOISE = 3.0  # noise shared by the members of one lasso, relative to their own
REGION_NOISE = 0.5
PATCHY = 1.4  # examples for each independent one
PRIOR_WIDTH = 0.4  # of the views' log weights; wider overfits a few hundred examples
CHANCE_LEVEL = 2.0  # squared z-score past which a feature gets extra prior variance
FOCUS = 0.2  # that extra, for each unit of excess
MAX_TELLING = 100
STRAY_RATE = 0.15  # expected of a lasso, before looking at its members


@dataclass(frozen=True, eq=False)
class Regression:
    weights: Floats  # [features, classes]
    offset: Floats  # [classes]
    scores: Floats  # [patients, classes]; an example's come from a fit that left it out
    trust: Floats  # [examples] 1, or less for a likely stray
    accuracy: float  # on the trusted examples, each left out
    evidence: float  # the number of examples, counting those of one patch as fewer


def regress(
    patients: Patients, view: Ints, rows: Ints, labels: Ints, rng: np.random.Generator
) -> Regression:
    """Fit the features of the patients at `rows` to `labels`. `view` is each feature's view."""
    features = patients.features[rows]
    used = np.flatnonzero(np.bincount(features.indices, minlength=len(view)))
    patches = _patches(patients.neighbours[rows], labels)
    noise = NOISE * patches + _regions(patients.context[rows], patches, labels)
    problem = _Problem(features[:, used], view[used], labels, patches, noise, rng)

    fold = np.empty(len(labels), dtype=int)
    fold[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % FOLDS
    held_back = np.empty_like(problem.targets)
    for part in np.unique(fold):
        weights = problem.solve(fold != part, np.ones(len(labels)))
        held_back[fold == part] = problem.features[fold == part] @ weights - problem.mean @ weights

    chances = class_chances(held_back, held_back, labels)
    trust = np.minimum(1, 2 - 2 * doubt(chances, labels))
    accuracy = (trust @ (chances.argmax(axis=1) == labels) + 1) / (trust.sum() + 1.5)
    weights = np.zeros((len(view), held_back.shape[1]), dtype=np.float32)
    weights[used] = problem.solve(fold >= 0, trust)
    offset = -problem.mean @ weights[used]
    scores = patients.features @ weights + offset
    scores[rows] = held_back
    return Regression(weights, offset, scores, trust, accuracy, len(labels) / problem.repeats)


def is_lassoed(patients: Patients, rows: Ints, labels: Ints) -> bool:
    """Whether the examples come in patches, rather than scattered over the map."""
    return bool(_patches(patients.neighbours[rows], labels).sum() > PATCHY * len(rows))


def class_chances(scores: Floats, held_back: Floats, labels: Ints) -> Floats:
    """Chances by nearness to each class's mean held-back score, given the spread around it."""
    n_classes = scores.shape[1]
    centres = means(held_back, labels, np.zeros((n_classes, n_classes)))
    variance = ((held_back - centres[labels]) ** 2).sum(axis=1).mean() / (n_classes - 1) + 1e-3
    return softmax(-squared_distances(scores, centres) / (2 * variance), axis=1)


def doubt(chances: Floats, labels: Ints) -> Floats:
    """The chance that each marked patient is a stray, given what the journey alone suggests."""
    own = chances[np.arange(len(labels)), labels]
    stray = STRAY_RATE * (1 - own) / (chances.shape[1] - 1)
    return stray / (stray + (1 - STRAY_RATE) * own + 1e-12)


class _Problem:
    """The examples with their fitted kernel, to be solved on all of them or on some."""

    def __init__(
        self,
        features: Sparse,
        view: Ints,
        labels: Ints,
        patches: Floats,
        noise: Floats,
        rng: np.random.Generator,
    ) -> None:
        self.features, self.mean = features, features.mean(axis=0).astype(np.float64)
        self.targets = class_targets(labels, int(labels.max()) + 1)
        self.noise, self.repeats = noise, float(patches.sum()) / len(labels)
        some = at_most(np.arange(len(labels)), 300, rng)
        by_column = features[some].tocsc()
        kernels = np.array(
            [_kernel(by_column[:, view == v].tocsr()) for v in range(view.max(initial=0) + 1)]
        )
        weights = _view_weights(kernels, patches[np.ix_(some, some)], self.targets[some])
        self.prior = weights[view]
        self.kernel = _kernel(features @ sparse.diags_array(np.sqrt(self.prior)))

    def solve(self, train: Flags, trust: Floats) -> Floats:
        """The weights [features, classes] that the `train` examples give."""
        features, targets = self.features[train], self.targets[train]
        columns, excess = _telling(features, targets, self.repeats)
        extra = FOCUS * excess * self.prior[columns]
        telling = features[:, columns].toarray() - self.mean[columns]
        covariance = (
            (self.kernel + self.noise)[np.ix_(train, train)] + (telling * extra) @ telling.T + 1
        )
        covariance[np.diag_indices(len(targets))] += NOISE * (
            1 / np.maximum(trust[train], 0.02) - 1
        )
        dual = linalg.cho_solve(linalg.cho_factor(covariance, lower=True), targets)
        variances = self.prior.copy()
        variances[columns] += extra
        return variances[:, None] * (features.T @ dual - np.outer(self.mean, dual.sum(axis=0)))


def _patches(neighbours: Sparse, labels: Ints) -> Floats:
    """Correlation of the labels' errors. Members with the same neighbours were caught together."""
    shared = (neighbours @ neighbours.T).toarray().astype(np.float64) * (labels[:, None] == labels)
    size = np.sqrt(np.maximum(np.diag(shared), 1e-9))
    return (np.eye(len(labels)) + SHARED_NOISE * shared / size / size[:, None]) / (1 + SHARED_NOISE)


def _regions(context: Floats, patches: Floats, labels: Ints) -> Floats:
    """Further shared error among lassos from one region, which an analyst tends to return to."""
    leading = context[:, :16].astype(np.float64)
    leading /= np.maximum(np.linalg.norm(leading, axis=1, keepdims=True), 1e-6)
    lassoed = np.clip((patches.sum(axis=1) - 1) / 2, 0, 1)
    nearness = np.exp(-squared_distances(leading, leading) / 0.6)
    return REGION_NOISE * np.outer(lassoed, lassoed) * nearness * (labels[:, None] == labels)


def class_targets(labels: Ints, n_classes: int) -> Floats:
    """Centred class indicators of unit variance, with rare classes partly weighted up."""
    indicators = np.eye(n_classes)[labels]
    shares = indicators.mean(axis=0)
    targets = (indicators - shares) / np.sqrt(shares)
    return targets / np.sqrt((targets**2).mean())


def _kernel(features: Sparse) -> Floats:
    """Inner products of the centred rows."""
    seen = np.bincount(features.indices, minlength=features.shape[1])
    common = seen > 0.03 * features.shape[0]  # past this, a dense product is the quicker
    dense, rare = features[:, common].toarray().astype(np.float64), features[:, ~common]
    kernel = dense @ dense.T + (rare @ rare.T).toarray()
    kernel -= kernel.mean(axis=0)
    return kernel - kernel.mean(axis=1, keepdims=True)


def _view_weights(kernels: Floats, noise: Floats, targets: Floats) -> Floats:
    """The share of each kernel. The size of the noise is fitted with them, as the last weight."""
    size, n_classes = targets.shape
    flat = kernels.reshape(len(kernels), -1)
    start = np.log(np.r_[np.full(len(kernels), 0.5 / len(kernels)), 0.6])
    share = (n_classes - 1) / n_classes  # centred indicators have one column too many

    def objective(logs: Floats) -> tuple[float, Floats]:
        weights = np.exp(logs)
        kernel = (weights[:-1] @ flat).reshape(size, size) + (weights[-1] + 1e-3) * noise + 1
        root = linalg.cholesky(kernel, lower=True, check_finite=False)
        lower = linalg.lapack.dpotri(root, lower=True)[0]
        inverse = lower + np.tril(lower, -1).T
        dual = inverse @ targets
        slope = n_classes * inverse - dual @ dual.T
        misfit = (dual * targets).sum() + 2 * n_classes * np.log(root.diagonal()).sum()
        gradient = weights * np.r_[flat @ slope.ravel(), (slope * noise).sum()]
        drift = (logs - start) / PRIOR_WIDTH
        return (share * misfit + drift @ drift) / 2, share * gradient / 2 + drift / PRIOR_WIDTH

    bounds = [(log - 4, log + 4) for log in start]
    found = optimize.minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": 8})
    return softmax(found.x[:-1])


def _telling(features: Sparse, targets: Floats, repeats: float) -> tuple[Ints, Floats]:
    """The features tied to the classes more closely than chance allows, and by how much."""
    spread = features.power(2).sum(axis=0) - features.sum(axis=0) ** 2 / len(targets)
    covariance = features.T @ (targets - targets.mean(axis=0))
    excess = (covariance**2).mean(axis=1) / np.maximum(spread, 1e-3) / repeats - CHANCE_LEVEL
    columns = np.argsort(-excess, kind="stable")[:MAX_TELLING]
    columns = columns[excess[columns] > 0]
    return columns, excess[columns]
