"""K-means in which some centres are tied to marked patients.

scikit-learn's has no such ties, and changes the process's thread limits while it runs.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from idml_widget.cohorts.learning.arrays import Floats, Ints, at_most

MAX_COHORTS = 12  # when the data decide
SAMPLE = 4_000
PULL = 0.25  # of an anchor on its centre


def squared_distances(points: Floats, centres: Floats) -> Floats:
    distances = (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
    return np.maximum(distances, 0)


def nearest(points: Floats, centres: Floats) -> Ints:
    return (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)


def means(points: Floats, labels: Ints, fallback: Floats) -> Floats:
    """The mean point of each label, or its row of `fallback` if it has none."""
    n = len(points)
    members = sparse.csc_array(
        (np.ones(n, points.dtype), labels, np.arange(n + 1)), shape=(len(fallback), n)
    )
    sizes = np.bincount(labels, minlength=len(fallback))[:, None].astype(points.dtype)
    return np.where(sizes > 0, members @ points / np.maximum(sizes, 1), fallback)


def kmeans(
    points: Floats,
    n_free: int,
    rng: np.random.Generator,
    anchors: Sequence[Floats] = (),
    n_starts: int = 8,
) -> Floats:
    """Centres: one held near each anchor, then `n_free` more. The best of several starts."""
    points = points[at_most(np.arange(len(points)), max(SAMPLE, 20 * n_free), rng)]
    tied = np.array(anchors, dtype=points.dtype).reshape(-1, points.shape[1])
    best, least = tied, np.inf
    for _ in range(n_starts if n_free else 1):
        centres, labels = _spread_out(points, tied, n_free, rng), np.full(len(points), -1)
        for _ in range(25):
            previous, labels = labels, nearest(points, centres)
            if (labels != previous).mean() < 0.002:
                break
            centres = means(points, labels, centres)
            centres[: len(tied)] += PULL * (tied - centres[: len(tied)])
        inertia = squared_distances(points, centres).min(axis=1).sum()
        if inertia < least:
            best, least = centres, inertia
    return best


def _spread_out(points: Floats, centres: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Add centres by greedy k-means++."""
    gaps = squared_distances(points, centres).min(axis=1, initial=1e6).astype(np.float64)
    for _ in range(count):
        odds = gaps + 1e-12
        candidates = points[rng.choice(len(points), 4, p=odds / odds.sum())]
        after = np.minimum(gaps[:, None], squared_distances(points, candidates))
        choice = after.sum(axis=0).argmin()
        centres, gaps = np.vstack([centres, candidates[choice]]), after[:, choice]
    return centres


def natural_centres(points: Floats, rng: np.random.Generator) -> Floats:
    """Centres of the clustering with the best silhouette, among 2 to `MAX_COHORTS` clusters."""
    points = points[at_most(np.arange(len(points)), 1_500, rng)]
    distances = np.sqrt(squared_distances(points, points))
    best, highest = points.mean(axis=0, keepdims=True), 0.0
    if distances.max() < 1e-2:
        return best
    for count in range(2, min(MAX_COHORTS, max(2, len(points) // 2)) + 1):
        centres = kmeans(points, count, rng, n_starts=3)
        used, labels = np.unique(nearest(points, centres), return_inverse=True)
        score = silhouette(distances, labels) if len(used) == count else -1
        if score > highest + 1e-4:
            best, highest = centres, score
    return best


def silhouette(distances: Floats, labels: Ints) -> float:
    members = np.eye(labels.max() + 1, dtype=distances.dtype)[labels]
    totals, sizes = distances @ members, members.sum(axis=0)
    within = (totals * members).sum(axis=1) / np.maximum(sizes[labels] - 1, 1)
    between = np.where(members > 0, np.inf, totals / sizes).min(axis=1)
    scores = (between - within) / np.maximum(np.maximum(between, within), 1e-9)
    return float((scores * (sizes[labels] > 1)).mean())
