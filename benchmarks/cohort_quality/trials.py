"""Each trial runs one task with one seed, and yields a row of scores for each method in it."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from itertools import islice
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

import idml_widget as iw
from benchmarks.cohort_quality import analysts, peers
from benchmarks.cohort_quality.plain_lstm import plain_lstm
from benchmarks.cohort_quality.tasks import Task

Scores = Iterator[dict[str, Any]]
SHOWN = 200
CURVE = (20, 40, 100, 200, 400)
OWN, NO_LSTM = "CohortModel", "CohortModel without its LSTM"
LSTM_USES = {OWN: True, NO_LSTM: False, "CohortModel, LSTM only": "only"}
GUIDED_PEERS = {
    "Logistic regression": peers.logistic,
    "Label spreading": peers.spreading,
    "NCA + k-means": peers.nca,
}


@dataclass(frozen=True)
class Trial:
    task: Task
    seed: int
    device: str
    sibling: Task | None  # the same patients under another label

    def model(self, *, use_lstm: bool | str = True, counted: bool = True) -> iw.CohortModel:
        """Studies are immutable, so a shallow copy of one fit serves each use."""
        count = self.task.n_cohorts if counted else None
        return copy.copy(_fitted(self.task.journeys, count, use_lstm, self.device, self.seed))

    def shown(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        rows = self.task.halves(self.seed)[0][:count]
        return rows, self.task.labels[rows]

    def score(
        self, method: str, shown: int, cohorts: np.ndarray, rows: np.ndarray | None = None
    ) -> dict[str, Any]:
        rows = self.task.halves(self.seed)[1] if rows is None else rows
        return {"method": method, "shown": shown} | agreement(self.task.labels[rows], cohorts[rows])


@lru_cache(8)
def _fitted(
    journeys: iw.Journeys, count: int | None, use_lstm: bool, device: str, seed: int
) -> iw.CohortModel:
    settings = {"use_lstm": use_lstm, "device": device, "random_state": seed}
    with warnings.catch_warnings(action="ignore"):  # the planted tasks have no structure in codes
        return iw.CohortModel(count, verbose=False, **settings).fit(journeys)


def agreement(truth: np.ndarray, cohorts: np.ndarray) -> dict[str, float]:
    return {
        "nmi": normalized_mutual_info_score(truth, cohorts),
        "ari": adjusted_rand_score(truth, cohorts),
        "purity": contingency_matrix(truth, cohorts).max(axis=0).sum() / len(truth),
    }


def no_feedback(trial: Trial) -> Scores:
    for method, use in LSTM_USES.items():
        yield trial.score(method, 0, analysts.cohorts(trial.model(use_lstm=use)))
    yield trial.score("k-means", 0, peers.kmeans(trial.task, trial.seed))


def random_analyst(trial: Trial) -> Scores:
    task, shown = trial.task, trial.shown(SHOWN)
    for method, use in LSTM_USES.items():
        model = trial.model(use_lstm=use)
        yield trial.score(method, SHOWN, analysts.teach(model, task, *shown))
    for method, peer in GUIDED_PEERS.items():
        yield trial.score(method, SHOWN, peer(task, *shown, trial.seed))
    on_views = peers.logistic_on_views(task, trial.model(), *shown)
    yield trial.score("Logistic regression on the model's views", SHOWN, on_views)
    if trial.sibling is not None:
        rows = shown[0][trial.sibling.labels[shown[0]] >= 0]
        model = trial.model().set_params(n_cohorts=trial.sibling.n_cohorts)
        cohorts = analysts.teach(model, task, rows, trial.sibling.labels[rows])
        yield trial.score("CohortModel taught the other label", SHOWN, cohorts)


def literal_methods(trial: Trial) -> Scores:
    """The slow peers, with the random analyst. PCKMeans runs if its package is installed."""
    shown = trial.shown(SHOWN)
    yield trial.score("Plain LSTM, pair loss", SHOWN, plain_lstm(trial.task, *shown, trial.seed))
    if find_spec("active_semi_clustering"):
        yield trial.score("PCKMeans", SHOWN, peers.pckmeans(trial.task, *shown, trial.seed))


def curve(trial: Trial) -> Scores:
    task = trial.task
    rounds = analysts.guided(trial.model(), task, task.halves(trial.seed)[0])
    for number, cohorts in enumerate(islice(rounds, max(CURVE) // analysts.BATCH), 1):
        if number * analysts.BATCH in CURVE:
            yield trial.score("CohortModel, guided", number * analysts.BATCH, cohorts)
    for count in CURVE:
        shown = trial.shown(count)
        yield trial.score("CohortModel, random", count, analysts.teach(trial.model(), task, *shown))
        yield trial.score("Logistic regression, random", count, peers.logistic(task, *shown, 0))


def lasso_analyst(trial: Trial) -> Scores:
    task = trial.task
    cohorts, caught = analysts.lasso(trial.model(), task, trial.seed)
    rows, rest = np.flatnonzero(caught >= 0), np.flatnonzero((caught < 0) & (task.labels >= 0))
    for method, found in {
        OWN: cohorts,
        "Logistic regression, same groups": peers.logistic(task, rows, caught[rows], trial.seed),
        "k-means, no feedback": peers.kmeans(task, trial.seed),
    }.items():
        yield trial.score(method, len(rows), found, rest)
