"""Whom the analyst should review next."""

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats, Ints
from idml_widget.cohorts.learning.clustering import Cohorts
from idml_widget.cohorts.learning.kmeans import kmeans, squared_distances
from idml_widget.cohorts.learning.links import Links, Rows
from idml_widget.cohorts.learning.metric import Metric
from idml_widget.cohorts.learning.threads import one_thread

POOL = 5  # uncertain patients considered for each one suggested


@one_thread()
def suggest(
    metric: Metric, cohorts: Cohorts, links: Links, n: int, among: Rows | None = None, *, seed: int
) -> tuple[Ints, Floats]:
    """Up to `n` unlinked patients to review, most useful first, and a priority in 0-1 for each."""
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(~links.linked(len(metric.embedding)))
    if among is not None:
        rows = np.intersect1d(rows, among)
    n = min(n, len(rows))
    if n <= 0:
        return rows[:0], np.zeros(0, dtype=np.float32)
    priority = 1 - cohorts.confidence
    if metric.chances is not None:
        rows = rows[np.argsort(-priority[rows], kind="stable")[: POOL * n]]
    points = metric.patients.context[rows]
    distances = squared_distances(kmeans(points, n, rng, n_starts=1), points)
    chosen = []
    for gaps in distances:
        chosen.append(rows[gaps.argmin()])
        distances[:, gaps.argmin()] = np.inf
    picked = np.array(chosen)
    picked = picked[np.argsort(-priority[picked], kind="stable")]
    return picked, priority[picked]
