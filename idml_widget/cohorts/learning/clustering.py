"""Clusters of the patients before any feedback, and whether the data has structure at all."""

import warnings

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances, silhouette_score

from idml_widget.cohorts.learning.arrays import Floats, Ints, thinned, unit_rows
from idml_widget.cohorts.learning.threads import one_thread

MAX_CLUSTERS = 12  # when the data decide
LEAST_SIGNAL = 0.2  # random codes reach about 0.1, and the public datasets 0.5 to 0.8


@one_thread()
def kmeans(points: Floats, count: int, seed: int, n_starts: int = 8) -> KMeans:
    """Fitted to a sample. Identical points may leave fewer clusters than `count` in use."""
    model = KMeans(min(count, len(points)), n_init=n_starts, max_iter=30, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(thinned(points, max(4_000, 20 * count)))


@one_thread()
def cluster(points: Floats, count: int | None, seed: int) -> Ints:
    """Each patient's cluster, largest first. With no `count`, the best silhouette decides."""
    if count is None:
        sample, scores = thinned(points, 1_500), {1: 0.0}
        distances = pairwise_distances(sample)
        for k in range(2, min(MAX_CLUSTERS, len(sample) // 2) + 1):
            labels = kmeans(sample, k, seed, n_starts=3).labels_
            if len(set(labels)) == k:
                scores[k] = round(silhouette_score(distances, labels, metric="precomputed"), 4)
        count = max(scores, key=scores.__getitem__)
    labels = kmeans(points, count, seed).predict(points)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels].astype(np.int16)


@one_thread()
def cluster_chances(
    points: Floats, labels: Ints, others: Floats, signal: float, kept: list[int]
) -> Floats:
    """The chances [others, kept clusters] under a Gaussian mixture of the labelled `points`.

    They are flattened as far as the data is noise, since k-means cuts noise into clean parts too.
    """
    members = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    centres = members @ points / np.maximum(members.sum(axis=1), 1)[:, None]
    directions = unit_rows(10 * (centres - centres.mean(axis=0)))
    within = (thinned(points, 4_000) - centres[thinned(labels, 4_000)]) @ directions.T
    nearness = others @ centres.T - (centres**2).sum(axis=1) / 2
    return softmax(signal**2 * nearness[:, kept] / (within.var() + 1e-4), axis=1)


@one_thread()
def signal_share(tables: list[Floats], seed: int) -> float:
    """How much of the leading principal component is more than chance, from 0 to 1.

    This is Horn's parallel analysis: the same table with each column shuffled has no structure.
    `tables` [patients, columns] are the counts of codes, then any others. Long journeys have more
    of every code, which is no structure, so length is regressed out first.
    """
    length = np.log1p(tables[0].sum(axis=1))
    if len(length) < 20:
        return 0.5  # too few patients to tell
    table, trend = (
        np.hstack([np.log1p(tables[0]), *tables[1:]]),
        np.vander(length - length.mean(), 4),
    )
    table = table - trend @ np.linalg.lstsq(trend, table)[0]
    table = unit_rows(table / (table.std(axis=0) + 0.1))
    shuffled = np.random.default_rng(seed).permuted(table, axis=0)
    real, noise = (np.linalg.eigvalsh(t.T @ t)[-3:].sum() + 1e-6 for t in (table, shuffled))
    share = 1 - noise / real
    return float(share) if share > LEAST_SIGNAL else 0.0
