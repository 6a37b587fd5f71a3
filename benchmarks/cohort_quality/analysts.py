"""Simulated analysts. Each gives feedback to a fitted model through its public methods."""

from collections.abc import Iterator

import numpy as np

import idml_widget as iw
from benchmarks.cohort_quality.tasks import Task

BATCH = 20
LASSO_ROUNDS = 5
LASSO_TRIES = 5


def teach(model: iw.CohortModel, task: Task, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Add the rows to a group per label, keep all groups apart, run a round; each one's cohort."""
    for label in np.unique(labels):
        model.must_link(task.journeys.ids[rows[labels == label]], group=f"label {label}")
    if len(model.groups_) > 1:
        model.cannot_link(*model.groups_)
    return cohorts(model.refine())


def cohorts(model: iw.CohortModel) -> np.ndarray:
    return model.labels_.factorize()[0]


def guided(model: iw.CohortModel, task: Task, pool: np.ndarray) -> Iterator[np.ndarray]:
    """Label whom `suggest` offers from the pool, a batch a round. Yields each round's cohorts."""
    while True:
        rows = task.journeys.rows(model.suggest(BATCH, among=task.journeys.ids[pool]).index)
        yield teach(model, task, rows, task.labels[rows])


def lasso(model: iw.CohortModel, task: Task, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Lasso a patch of the map for each label in each round, strays and all.

    Returns the last round's cohorts, and the label that each patient was caught under, or -1.
    """
    rng = np.random.default_rng(seed)
    caught = np.full(len(task.labels), -1)
    for _ in range(LASSO_ROUNDS):
        points = model.layout_.to_numpy()
        for label in range(task.n_cohorts):
            free = np.flatnonzero(caught < 0)
            members = rng.permutation(free[task.labels[free] == label])[:LASSO_TRIES]
            distances = np.linalg.norm(points[members, None] - points[free], axis=2)
            patches = free[np.argsort(distances, axis=1, kind="stable")[:, :BATCH]]
            caught[patches[(task.labels[patches] == label).sum(axis=1).argmax()]] = label
        rows = np.flatnonzero(caught >= 0)
        found = teach(model, task, rows, caught[rows])
    return found, caught
