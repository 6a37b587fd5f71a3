"""Whom the analyst should review next."""

import numpy as np
import pandas as pd

from idml_widget.cohorts.learning.arrays import Floats, Ints, thinned
from idml_widget.cohorts.learning.clustering import kmeans

DOUBTFUL = 0.3  # the share of the patients among whom diverse ones are sought


def suggest(
    embedding: Floats, chances: Floats, rows: Ints, n: int, exhaustive: bool, seed: int
) -> tuple[Ints, Floats]:
    """Up to `n` of `rows`, most useful first, and a priority from 0 to 1 for each.

    `chances` [patients, classes] has a column for each cohort that comes from feedback.
    """
    chances, n_classes = chances[rows], chances.shape[1]
    if n_classes and not exhaustive:
        # For each class in turn, those nearest an even chance: for a rare one, its best-ranked.
        priority = 1 - abs(chances - 0.55) / 0.55
        chosen = pd.unique(np.argsort(-priority, axis=0, kind="stable")[:n].ravel())[:n]
        return rows[chosen], priority[chosen].max(axis=1, initial=0)
    priority = np.ones(len(rows))
    if n_classes > 1:
        priority = 1 - np.diff(np.sort(chances, axis=1)[:, -2:])[:, 0]
    pool = np.argsort(-priority, kind="stable")
    pool = thinned(
        pool[: max(n, round(DOUBTFUL * len(pool)))] if n_classes else pool, 2_000 + 2 * n
    )
    points, chosen = embedding[rows[pool]], []
    distances = kmeans(points, n, seed, n_starts=1).transform(points)
    for column in distances.T:  # the patient nearest each centre
        chosen.append(pool[column.argmin()])
        distances[column.argmin()] = np.inf
    chosen.sort(key=lambda at: -priority[at])
    return rows[chosen], priority[chosen]
