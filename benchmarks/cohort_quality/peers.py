"""What an analyst could do with the same labels and an off-the-shelf library."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading

import idml_widget as iw
from benchmarks.cohort_quality.tasks import Task


@cache
def tokens(journeys: iw.Journeys) -> np.ndarray:
    """Each event's code, joined with the fifth that its reading falls in."""
    if journeys.event_values is None:
        return journeys.event_codes.astype(np.int64)
    ranks = pd.Series(journeys.event_values).groupby(journeys.event_codes).rank(pct=True)
    return journeys.event_codes * 5 + np.minimum(ranks.fillna(0).to_numpy() * 5, 4).astype(np.int64)


@cache
def tfidf(journeys: iw.Journeys) -> sparse.csr_matrix:
    token = tokens(journeys)
    starts = journeys.event_starts[journeys.visit_starts]
    counts = sparse.csr_matrix((np.ones(len(token)), token, starts), copy=True)
    counts.sum_duplicates()
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts)


@cache
def components(journeys: iw.Journeys) -> np.ndarray:
    return TruncatedSVD(64, random_state=0).fit_transform(tfidf(journeys))


def reduced(journeys: iw.Journeys) -> np.ndarray:
    return normalize(components(journeys))


def kmeans(task: Task, seed: int) -> np.ndarray:
    """On rows as they come. Unit rows suit the other peers, but make this one worse."""
    model = KMeans(task.n_cohorts, n_init=10, random_state=seed)
    return model.fit_predict(components(task.journeys))


def logistic(task: Task, rows: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    table = tfidf(task.journeys)
    model = LogisticRegression(alpha=1 / 10, class_weight="balanced", max_iter=1_000)
    return model.fit(table[rows], labels).predict(table)


def logistic_on_views(
    task: Task, model: iw.CohortModel, rows: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Given the model's own features, in unit rows, which shows how much of its lead they are."""
    table = normalize(model.snapshot().study.round.learner.own.patients.features)
    regression = LogisticRegression(alpha=1 / 10, class_weight="balanced", max_iter=1_000)
    return regression.fit(table[rows], labels).predict(table)


def _against_the_rest(task: Task, members: np.ndarray, refused: np.ndarray) -> np.ndarray:
    """Scores of a logistic regression that takes everyone unmarked for a weak non-member."""
    table, weights = tfidf(task.journeys), np.full(len(task.labels), 100 / len(task.labels))
    weights[members], weights[refused] = 50 / len(members), 1.5
    is_member = np.isin(np.arange(len(weights)), members)
    model = LogisticRegression(alpha=1 / 3, max_iter=1_000).fit(table, is_member, weights)
    return model.decision_function(table)


def find_cohorts(task: Task, examples: dict[int, np.ndarray], rounds: int) -> np.ndarray:
    """Each patient's label or -1, from a few members of each and some rounds of ten answers.

    Without answers, a cohort is 1.6 times the patients who score above its median held-out
    example. With them, it asks about its best-ranked patients, and keeps the scores above 0.
    """
    known = np.concatenate(list(examples.values()))

    def scores() -> np.ndarray:
        sides = [(known[task.labels[known] == c], known[task.labels[known] != c]) for c in examples]
        return np.column_stack([_against_the_rest(task, *side) for side in sides])

    margins = scores()
    for _ in range(rounds):
        margins[known] = -np.inf
        by_turns = pd.unique(np.argsort(-margins, axis=0)[:10].ravel())
        known = np.r_[known, by_turns[:10]]
        margins = scores()
    for column, members in enumerate(examples.values() if not rounds else ()):
        above = []
        for fold in np.array_split(members, 5):
            others = _against_the_rest(task, np.setdiff1d(members, fold), members[:0])
            above += [(np.delete(others, members) >= score).sum() for score in others[fold]]
        kept = min(round(1.6 * np.median(above)), len(margins) - len(members) - 1)
        margins[:, column] -= np.sort(np.delete(margins[:, column], members))[::-1][kept]
    found = np.where(margins.max(axis=1) > 0, np.array(list(examples))[margins.argmax(axis=1)], -1)
    found[known] = task.labels[known]
    return found


def spreading(task: Task, rows: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    known = np.full(len(task.labels), -1)
    known[rows] = labels
    model = LabelSpreading(kernel="knn", n_neighbors=15, alpha=0.8, max_iter=100)
    return model.fit(reduced(task.journeys), known).transduction_


def nca(task: Task, rows: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    points = reduced(task.journeys)
    model = NeighborhoodComponentsAnalysis(n_components=16, random_state=seed)
    points = model.fit(points[rows], labels).transform(points)
    return KMeans(task.n_cohorts, n_init=10, random_state=seed).fit_predict(points)


def pckmeans(task: Task, rows: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """In a process of its own, because importing the package changes NumPy's error mode."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        points = reduced(task.journeys)
        return pool.submit(_pckmeans, points, rows, labels, task.n_cohorts, seed).result()


def _pckmeans(
    points: np.ndarray, rows: np.ndarray, labels: np.ndarray, n_cohorts: int, seed: int
) -> np.ndarray:
    from active_semi_clustering import PCKMeans

    np.random.seed(seed)  # noqa: NPY002  (the only seed it has)
    groups = [rows[labels == label].tolist() for label in np.unique(labels)]
    # It takes the transitive closure itself, so one link per member or pair of groups says it all.
    together = [(group[0], row) for group in groups for row in group[1:]]
    apart = [(a[0], b[0]) for a, b in combinations(groups, 2)]
    return PCKMeans(n_cohorts, max_iter=20).fit(points, ml=together, cl=apart).labels_
