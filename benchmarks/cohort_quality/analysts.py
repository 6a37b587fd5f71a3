"""Simulated analysts. Each gives feedback to a fitted model through its public methods."""

from collections.abc import Collection, Iterator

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


def lasso_each(
    model: iw.CohortModel, task: Task, caught: np.ndarray, size: int, rng: np.random.Generator
) -> None:
    """For each label, add to `caught` the purest patch of the map around a few random members."""
    points = model.layout_.to_numpy()
    for label in range(task.n_cohorts):
        free = np.flatnonzero(caught < 0)
        members = rng.permutation(free[task.labels[free] == label])[:LASSO_TRIES]
        distances = np.linalg.norm(points[members, None] - points[free], axis=2)
        patches = free[np.argsort(distances, axis=1, kind="stable")[:, :size]]
        caught[patches[(task.labels[patches] == label).sum(axis=1).argmax()]] = label


def named(model: iw.CohortModel) -> np.ndarray:
    """Each patient's label as their cohort's name gives it, or -1."""
    return model.labels_.str.extract(r"label (\d+)")[0].fillna(-1).to_numpy(int)


def answer(model: iw.CohortModel, task: Task, rows: np.ndarray, wanted: Collection[int]) -> None:
    """Answer truly for these patients, then run a round."""
    names = [f"label {label}" if label in wanted else None for label in task.labels[rows]]
    model.answer(dict(zip(task.journeys.ids[rows], names, strict=True))).refine()


def review(
    model: iw.CohortModel, task: Task, wanted: Collection[int], pool: np.ndarray | None = None
) -> None:
    """Four rounds of answers for the ten patients that `suggest` offers."""
    among = None if pool is None else task.journeys.ids[pool]
    for _ in range(4):
        answer(model, task, task.journeys.rows(model.suggest(10, among).index), wanted)


def true_reasons(model: iw.CohortModel, task: Task, label: int) -> list[str]:
    """Of the reasons offered for a group, up to three that hold for its label as a whole."""
    effects = {}
    for query in model.reasons(model.groups_[f"label {label}"])["query"]:
        meets = task.journeys.ids.isin(model.matching(query))
        sides = task.labels == label, (task.labels != label) & (task.labels >= 0)
        effects[query] = -2 * np.diff([np.arcsin(meets[side].mean() ** 0.5) for side in sides])[0]
    return [q for q in sorted(effects, key=effects.get, reverse=True)[:3] if effects[q] > 0.3]


def lasso(model: iw.CohortModel, task: Task, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Lasso a patch of the map for each label in each round, strays and all.

    Returns the last round's cohorts, and the label that each patient was caught under, or -1.
    """
    rng = np.random.default_rng(seed)
    caught = np.full(len(task.labels), -1)
    for _ in range(LASSO_ROUNDS):
        lasso_each(model, task, caught, BATCH, rng)
        rows = np.flatnonzero(caught >= 0)
        found = teach(model, task, rows, caught[rows])
    return found, caught
