"""Telling a lasso from patients picked one by one, and finding its strays."""

import numpy as np
import torch
from scipy.stats import norm
from sklearn.metrics import euclidean_distances

from idml_widget.cohorts.learning.arrays import Floats, Ints, thinned
from idml_widget.cohorts.learning.threads import one_thread

SMALL = 15  # so few patients are taken at the analyst's word
STRAY_RATE = 0.15  # expected of a lasso, before looking at its members


@one_thread()
def is_lasso(embedding: Floats, rows: Ints) -> bool:
    """Whether these patients lie together over a quarter as closely as a ball of neighbours."""
    if len(rows) <= SMALL:
        return False
    stride = max(1, min(len(embedding) // 10_000, len(rows) // 30))
    points, given = embedding[::stride], np.isin(np.arange(0, len(embedding), stride), rows)

    def nearest(to: Ints, count: int) -> Ints:
        distances = euclidean_distances(points[to], points, squared=True)
        return torch.from_numpy(distances).topk(min(count, len(points)), largest=False)[1].numpy()

    def cohesion(members: Ints) -> float:
        """How many members lie among a member's nearest, beyond what chance puts there."""
        near = nearest(thinned(members, 20), 3 * len(members))
        by_chance = 1 + (len(members) - 1) * near.shape[1] / len(points)
        return float(np.isin(near, members).sum(axis=1).mean() - by_chance)

    members = np.flatnonzero(given)
    balls = nearest(thinned(members, 3), len(members))
    return bool(cohesion(members) > np.mean([cohesion(ball) for ball in balls]) * 0.27)


@one_thread()
def stray_chances(embedding: Floats, rows: Ints) -> Floats:
    """The chance that each member is more like any patient than like the other members."""
    everyone = thinned(embedding, 4_000)
    members = embedding[rows] - everyone.mean(axis=0)
    direction = members.mean(axis=0)
    own = members @ direction - (members**2).sum(axis=1) / len(rows)  # each left out
    middle, usual = np.median(own), (everyone @ direction).std() + 1e-6
    spread = max(1.5 * np.median(abs(own - middle)), usual / 4)
    stray = STRAY_RATE * norm.pdf(np.clip(own, 0, max(middle, 0)), 0, usual)
    return stray / (
        stray + (1 - STRAY_RATE) * norm.pdf(np.clip(own, 0, middle), middle, spread) + 1e-30
    )
