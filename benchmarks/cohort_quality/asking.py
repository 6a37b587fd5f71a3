"""Cohorts as analysts ask for them: a few examples or lassos, then answers and an audit.

F1 goes by the group's name, so a cohort of the wrong size scores low. "off" is the gap between the
mean confidence and the share that is right.
"""

import copy
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score
from sklearn.metrics.cluster import contingency_matrix

import idml_widget as iw
from benchmarks.cohort_quality import analysts, peers
from benchmarks.cohort_quality.tasks import Task
from benchmarks.cohort_quality.trials import OWN, Scores, Trial, agreement

EXAMPLES, LASSO, AUDITED, AUDITS = 15, 40, 80, 40
ANSWERED = ", 40 answers"


def scored(
    method: str,
    task: Task,
    wanted: list[int],
    rows: np.ndarray,
    found: "iw.CohortModel | np.ndarray",
) -> dict[str, Any]:
    labels = found if isinstance(found, np.ndarray) else analysts.named(found)
    row = {
        "method": method,
        "f1": f1_score(
            task.labels[rows], labels[rows], labels=wanted, average="macro", zero_division=0
        ),
        "times its size": max((labels == c).sum() / (task.labels == c).sum() for c in wanted),
    }
    if len(inside := rows[labels[rows] >= 0]) and not isinstance(found, np.ndarray):
        right = labels[inside] == task.labels[inside]
        row["off"] = abs(found.confidence_.iloc[inside].mean() - right.mean())
    return {name: value if name == "method" else float(value) for name, value in row.items()}


def with_examples(trial: Trial, wanted: list[int]) -> tuple[iw.CohortModel, dict[int, np.ndarray]]:
    """A model with default settings that has been given a few random members of each label."""
    examples = {
        c: np.random.default_rng([trial.seed, c]).permutation(
            np.flatnonzero(trial.task.labels == c)
        )[:EXAMPLES]
        for c in wanted
    }
    model = trial.model(counted=False)
    analysts.answer(model, trial.task, np.concatenate(list(examples.values())), wanted)
    return model, examples


def _find(trial: Trial, wanted: list[int]) -> Scores:
    task, (model, examples) = trial.task, with_examples(trial, wanted)
    rest = np.setdiff1d(np.arange(len(task.labels)), np.concatenate(list(examples.values())))
    yield scored(OWN, task, wanted, rest, model)
    analysts.review(model, task, wanted)
    yield scored(OWN + ANSWERED, task, wanted, rest, model)
    for ending, rounds in (("", 0), (ANSWERED, 4)):
        found = peers.find_cohorts(task, examples, rounds)
        yield scored("Logistic regression" + ending, task, wanted, rest, found)


def one_cohort(trial: Trial) -> Scores:
    for label in range(trial.task.n_cohorts):
        yield from _find(trial, [label])


def some_kinds(trial: Trial) -> Scores:
    """Random threes of the labels, so that each is in one."""
    labels = np.random.default_rng(trial.seed).permutation(trial.task.n_cohorts)
    for three in np.resize(labels, (-(-len(labels) // 3), 3)):
        yield from _find(trial, three.tolist())


def with_lassos(trial: Trial) -> tuple[iw.CohortModel, np.ndarray, np.ndarray, np.ndarray]:
    """A model after one lasso a label, whom each caught, and the uncaught pool and scored rows."""
    task, model, caught = trial.task, trial.model(), np.full(len(trial.task.labels), -1)
    analysts.lasso_each(model, task, caught, LASSO, np.random.default_rng(trial.seed))
    analysts.teach(model, task, np.flatnonzero(caught >= 0), caught[caught >= 0])
    pool, rest = (half[caught[half] < 0] for half in task.halves(trial.seed))
    return model, caught, pool, rest


def first_lassos(trial: Trial) -> Scores:
    task, wanted = trial.task, list(range(trial.task.n_cohorts))
    model, caught, pool, rest = with_lassos(trial)

    def row(method: str, found: "iw.CohortModel | np.ndarray") -> dict[str, Any]:
        labels = found if isinstance(found, np.ndarray) else analysts.named(found)
        nmi = agreement(task.labels[rest], labels[rest])["nmi"]
        return scored(method, task, wanted, rest, found) | {"nmi": nmi}

    # Before feedback, each cohort gets the label that suits it best, which favours it.
    first = analysts.cohorts(trial.model())
    shared = contingency_matrix(first[rest], task.labels[rest])
    yield row(f"{OWN}, no feedback", linear_sum_assignment(shared, maximize=True)[1][first])
    yield row(OWN, model)
    reasoned = copy.copy(model)
    for label in wanted:
        reasons = analysts.true_reasons(model, task, label)
        reasoned.must_link(model.groups_[f"label {label}"], f"label {label}", because=reasons)
    yield row(f"{OWN}, with reasons", reasoned.refine())
    analysts.review(model, task, wanted, pool)
    yield row(OWN + ANSWERED, model)
    for ending, asked in (("", pool[:0]), (ANSWERED, pool[:40])):
        rows = np.r_[np.flatnonzero(caught >= 0), asked]
        labels = np.r_[caught[caught >= 0], task.labels[asked]]
        yield row("Logistic regression" + ending, peers.logistic(task, rows, labels, trial.seed))


def audits(trial: Trial) -> Scores:
    """How often the 95% intervals hold the truth: for rare labels one is sought, else all."""
    task = trial.task
    if (task.labels < 0).mean() > 0.5:
        model = with_examples(trial, [trial.seed % task.n_cohorts])[0]
    else:
        model = with_lassos(trial)[0]
    found, truth = analysts.named(model), np.array([f"label {c}" for c in task.labels], object)
    truth[~np.isin(truth, list(model.groups_))] = None
    for draw in range(AUDITS):
        audited = copy.copy(model)
        ids = audited.audit_sample(AUDITED, random_state=draw)
        table = audited.audit(dict(zip(ids, truth[task.journeys.rows(ids)], strict=True)))
        for name, line in table.iterrows():
            inside, member = found == int(name.split()[1]), truth == name
            true = {
                "precision": member[inside].mean(),
                "recall": inside[member].mean(),
                "size": member.sum(),
            }
            held = {m: line[f"{m}_low"] <= x <= line[f"{m}_high"] for m, x in true.items()}
            yield {"method": OWN} | {f"{m} held": float(x) for m, x in held.items()}
