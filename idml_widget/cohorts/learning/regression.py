"""Kernel ridge regression from the features to the groups, in closed form."""

import numpy as np
from scipy import linalg

from idml_widget.cohorts.learning.arrays import Floats, Ints, Sparse
from idml_widget.cohorts.learning.space import Patients, Space

FOLDS = 5
NOISE = 1.5  # variance of an answer's label, where the kernel's is 1
DAMPING = 0.004  # a principal component with this share of the variance counts half
CHANCE_LEVEL = 3.0  # squared z-score past which a feature is telling
FOCUS = 0.2  # a telling feature's extra prior variance, for each unit past that


def ridge(
    space: Space, examples: Patients, targets: Floats, worth: Floats, exhaustive: bool
) -> tuple[Ints, Floats]:
    """Each example's fold, and weights [kernels, fits, features, classes]. Fit n leaves out fold n.

    `targets` is [examples, classes], and `worth` is 1 for an example as good as an answer. If the
    classes are `exhaustive`, the examples are compared with each other. Otherwise it is with
    everyone, and a second kernel damps what varies most, which says little about a rare class.
    """
    features, mean, axes = examples.features, space.mean, space.axes
    components, products = features @ axes - mean @ axes, _products(features, mean)

    def solve(train: Ints, damping: Floats) -> Floats:
        table, wanted, leading = features[train], targets[train], components[train]
        columns, extra = _telling(table, wanted, worth[train], 100 * exhaustive)
        telling = table[:, columns].toarray() - mean[columns]
        scale = max(space.total_variance - float(space.variances @ damping), 1e-3)
        kernel = products[np.ix_(train, train)] - (leading * damping) @ leading.T
        kernel += (telling * extra) @ telling.T + scale * (
            np.diag(NOISE / worth[train]) + exhaustive
        )
        dual = linalg.cho_solve(linalg.cho_factor(kernel), wanted).astype(np.float32)
        plain = table.T @ dual - np.outer(mean, dual.sum(axis=0))
        weights = plain - axes @ (damping[:, None] * (leading.T @ dual))
        weights[columns] += extra[:, None] * plain[columns]
        return np.asarray(weights)

    fold = 1 + np.argsort(np.argsort(targets.argmax(axis=1), kind="stable")) % FOLDS
    trains = [np.flatnonzero(fold != n) for n in range(1 + fold.max() * (len(fold) > 1))]
    damped = space.variances / (space.variances + DAMPING * space.total_variance)
    dampings = [0 * damped, damped][: 2 - exhaustive]
    return fold, np.array([[solve(train, damping) for train in trains] for damping in dampings])


def _products(features: Sparse, mean: Floats) -> Floats:
    """Inner products of the centred rows."""
    seen = np.bincount(features.indices, minlength=features.shape[1])
    common = seen > 0.03 * features.shape[0]  # past this, a dense product is the quicker
    dense, rare = features[:, common].toarray().astype(np.float64), features[:, ~common]
    shift = features @ mean.astype(np.float64) - np.square(mean, dtype=np.float64).sum() / 2
    return dense @ dense.T + (rare @ rare.T).toarray() - shift - shift[:, None]


def _telling(features: Sparse, targets: Floats, worth: Floats, most: int) -> tuple[Ints, Floats]:
    """The features tied to a class more closely than chance allows, and their extra variance."""
    if not most:
        return np.arange(0), np.zeros(0)
    mean = worth @ features / worth.sum()
    weighted, squared = targets * worth[:, None], targets**2 * worth[:, None]
    covariance = features.T @ weighted - np.outer(mean, weighted.sum(axis=0))
    spread = features.power(2).T @ squared - 2 * mean[:, None] * (features.T @ squared)
    spread += np.outer(mean**2, squared.sum(axis=0))
    excess = np.maximum(covariance**2 / (spread + 1e-4) - CHANCE_LEVEL, 0).max(axis=1)
    columns = np.argsort(-excess, kind="stable")[: min(most, np.count_nonzero(excess))]
    return columns, FOCUS * excess[columns]
