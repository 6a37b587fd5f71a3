"""Whether the parts of a study that was read from a file agree with each other."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.cohorts.study.state import Study


def check_sound(study: Study, n: int) -> None:
    """Raise ValueError unless this can be a study of `n` patients."""
    if not all(_checks(study, n)):
        raise ValueError("The parts of the study disagree.")


def _checks(study: Study, n: int) -> Iterator[bool]:
    latest, names = study.round, study.names
    yield _are_names((*names, *latest.names, *latest.old_names)) and len(set(names)) == len(names)
    yield _are_labels(study.labels, n, names)
    yield _are_numbers(study.cohorts.chances, n, len(names))
    yield _are_numbers(latest.embedding, n) and _is_layout(latest.layout, n)
    yield _are_labels(latest.history[-1].labels, n, latest.names)
    yield _are_labels(latest.came_from, n, latest.old_names)
    for outcome in latest.history:
        yield outcome.labels.shape == (n,) and outcome.labels.dtype.kind in "iu"
        yield all(f.shape == (n,) and f.dtype == bool for f in (outcome.linked, latest.moved))
    if study.clusters is not None:
        yield _are_labels(study.clusters.labels, n, study.clusters.names)
    for feedback in (study.feedback, study.learned, latest.feedback):
        yield from _feedback_checks(feedback, n)
    yield all(int(study.colours[name]) >= 0 for name in (*names, *study.feedback.groups))
    yield all(0 <= row < n for row in study.checks)
    if (audit := study.audit) is not None:
        yield _are_names(audit.names) and _are_rows(np.array(audit.known), n + 1)
        yield _are_labels(audit.strata + 1, n, range(len(audit.names) + 3))
        yield _are_rows(audit.sample, n) and len(audit.known) == len(audit.names)
        yield all(0 <= row < n for row in audit.answers)
    for step in study.journal:
        listed = [part for part in step.arguments if isinstance(part, np.ndarray)]
        listed += [rows for rows, _ in step.about.values()]
        yield all(_are_rows(rows, n) for rows in listed)


def _feedback_checks(feedback: Feedback, n: int) -> Iterator[bool]:
    groups = list(feedback.groups.values())
    sides = [feedback.rows(side) for pair in feedback.apart for side in pair]
    others = [feedback.lassoed, feedback.answered, feedback.asked, *feedback.refused.values()]
    yield all(_are_rows(rows, n) for rows in (*groups, *sides, *others))
    yield _are_names(feedback.groups) and all(map(len, groups))
    yield not groups or np.bincount(np.concatenate(groups)).max() == 1
    yield {*feedback.refused, *feedback.reasons} <= {*feedback.groups}


def _is_layout(layout: Layout, n: int) -> bool:
    state = layout.to_state()
    while state:
        points, embedding = state["points"], state.get("embedding")
        if not (points is None or _are_numbers(points, n, 2)):
            return False
        if not (embedding is None or _are_numbers(embedding, n)):
            return False
        state = state["before"]
    return True


def _are_names(names: Collection[Any]) -> bool:
    return all(isinstance(name, str) for name in names)


def _are_rows(rows: np.ndarray, n: int) -> bool:
    return rows.ndim == 1 and rows.dtype.kind in "iu" and bool(((rows >= 0) & (rows < n)).all())


def _are_labels(labels: np.ndarray, n: int, names: Collection[Any]) -> bool:
    return len(labels) == n and _are_rows(labels, len(names))


def _are_numbers(table: np.ndarray, n: int, columns: int | None = None) -> bool:
    shape = (n, columns or max(table.shape[1], 1))
    return table.shape == shape and table.dtype.kind == "f" and bool(np.isfinite(table).all())
