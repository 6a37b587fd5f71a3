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

FOLDS = 5
STRAY_RATE = 0.15  # expected of a lasso, before looking at its members
PRIOR_WIDTH = 0.7  # of the log weights; wider overfits a few hundred examples
NOISE_FACTOR = 1.5
FOCUS = (0.3, 3.0)
MAX_TELLING = 100


@dataclass(frozen=True, eq=False)
class Regression:
    weights: Floats  # [features, classes]
    offset: Floats  # [classes]
    held_back: Floats  # [examples, classes] scores from fits that never saw that example

    def scores(self, features: Sparse) -> Floats:
        return features @ self.weights + self.offset


def regress(features: Sparse, view: Ints, labels: Ints, rng: np.random.Generator) -> Regression:
    """Fit the examples' `features` to their `labels`. `view` is each feature's view."""
    used = np.flatnonzero(np.bincount(features.indices, minlength=len(view)))
    problem = _Problem(features[:, used], view[used], labels, rng)
    trials = [problem.held_back(focus) for focus in FOCUS]
    best = int(np.argmin([((scores - problem.targets) ** 2).mean() for scores in trials]))
    held_back = trials[best]
    turn, shift = calibrate(held_back, labels)
    trust = 1 - doubt(softmax(held_back @ turn + shift, axis=1), labels)
    weights = np.zeros((len(view), held_back.shape[1]), dtype=np.float32)
    weights[used] = problem.weights(FOCUS[best], trust)
    return Regression(weights, -(features.mean(axis=0) @ weights).astype(np.float32), held_back)


class _Problem:
    """The examples with their fitted kernel, to be solved on all of them or on folds."""

    def __init__(
        self, features: Sparse, view: Ints, labels: Ints, rng: np.random.Generator
    ) -> None:
        self.features, self.targets = features, _targets(labels)
        some = at_most(np.arange(len(labels)), 300, rng)
        views, view = np.unique(view, return_inverse=True)
        by_column = features[some].tocsc()
        kernels = np.array([_kernel(by_column[:, view == v].tocsr()) for v in range(len(views))])
        weights = _best_weights(kernels, self.targets[some])
        self.prior, self.noise = weights[view], NOISE_FACTOR * weights[-1]
        self.kernel = _kernel(features @ sparse.diags_array(np.sqrt(self.prior)))
        self.fold = np.empty(len(labels), dtype=int)
        self.fold[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % FOLDS
        self.telling = {
            part: _telling(features, self.targets, self.fold != part, self.prior)
            for part in [-1, *np.unique(self.fold)]
        }

    def held_back(self, focus: float) -> Floats:
        scores = np.empty_like(self.targets)
        for part in np.unique(self.fold):
            kernel, dual = self._solve(part, focus, np.ones(len(scores)))
            scores[self.fold == part] = kernel[self.fold == part] @ dual
        return scores

    def weights(self, focus: float, trust: Floats) -> Floats:
        columns, extra, _ = self.telling[-1]
        variances = self.prior.copy()
        variances[columns] += focus * extra
        dual = self._solve(-1, focus, trust)[1]
        return variances[:, None] * (self.features.T @ (dual - dual.mean(axis=0)))

    def _solve(self, left_out: int, focus: float, trust: Floats) -> tuple[Floats, Floats]:
        train = self.fold != left_out
        _, extra, telling = self.telling[left_out]
        kernel = self.kernel[:, train] + focus * (telling * extra) @ telling[train].T + 1
        noisy = kernel[train] + np.diag(self.noise / np.maximum(trust[train], 0.02))
        factor = linalg.cho_factor(noisy, lower=True, check_finite=False)
        return kernel, linalg.cho_solve(factor, self.targets[train], check_finite=False)


def _targets(labels: Ints) -> Floats:
    """Centred class indicators of unit variance, with rare classes partly weighted up."""
    indicators = np.eye(labels.max() + 1)[labels]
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


def _best_weights(kernels: Floats, targets: Floats) -> Floats:
    """A weight for each kernel, then the noise variance."""
    size, n_classes = targets.shape
    flat = kernels.reshape(len(kernels), -1)
    start = np.log(np.r_[np.full(len(kernels), 0.5 / len(kernels)), 0.6])
    share = (n_classes - 1) / n_classes  # centred indicators have one column too many

    def objective(logs: Floats) -> tuple[float, Floats]:
        weights = np.exp(logs)
        kernel = (weights[:-1] @ flat).reshape(size, size) + (weights[-1] + 1e-3) * np.eye(size) + 1
        inverse = np.linalg.inv(kernel)
        dual = inverse @ targets
        slope = n_classes * inverse - dual @ dual.T
        misfit = (dual * targets).sum() + n_classes * np.linalg.slogdet(kernel)[1]
        gradient = weights * np.r_[flat @ slope.ravel(), np.trace(slope)]
        drift = (logs - start) / PRIOR_WIDTH
        return (share * misfit + drift @ drift) / 2, share * gradient / 2 + drift / PRIOR_WIDTH

    bounds = [(log - 4, log + 4) for log in start]
    found = optimize.minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": 8})
    return np.exp(found.x)


def _telling(
    features: Sparse, targets: Floats, train: Flags, prior: Floats
) -> tuple[Ints, Floats, Floats]:
    """The features tied to the classes more than chance allows, judged on the `train` rows.

    Returns their columns, an extra variance for each, and their centred values in all rows.
    """
    sums = features.T @ np.column_stack(
        [train, train[:, None] * (targets - targets[train].mean(0))]
    )
    spread = features.power(2).T @ train - sums[:, 0] ** 2 / train.sum()
    excess = (sums[:, 1:] ** 2).mean(axis=1) / np.maximum(spread, 1e-3) - 2
    columns = np.argsort(-excess, kind="stable")[:MAX_TELLING]
    columns = columns[excess[columns] > 0]
    values = features[:, columns].toarray().astype(np.float64)
    return columns, prior[columns] * excess[columns], values - values.mean(axis=0)


def calibrate(held_back: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """A matrix and an offset that turn scores into log chances, by nearness to each class's mean."""
    members = np.eye(held_back.shape[1])[labels]
    sizes = members.sum(axis=0)
    centres = members.T @ held_back / sizes[:, None]
    variance = ((held_back - centres[labels]) ** 2).sum() / len(labels) / (len(sizes) - 1) + 1e-3
    return centres.T / variance, -(centres**2).sum(axis=1) / (2 * variance)


def doubt(chances: Floats, labels: Ints) -> Floats:
    """The chance that each marked patient is a stray, given what the journey alone suggests."""
    own = chances[np.arange(len(labels)), labels]
    stray = STRAY_RATE * (1 - own) / max(chances.shape[1] - 1, 1)
    return stray / (stray + (1 - STRAY_RATE) * own + 1e-12)
