"""Taking a newer extract into a study, with its feedback, names and map."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin

from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.arrays import Flags, thinned
from idml_widget.cohorts.learning.links import Rows
from idml_widget.cohorts.learning.threads import one_thread
from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.study import rounds
from idml_widget.cohorts.study.audit import Audit
from idml_widget.cohorts.study.cohorts import Clusters, Cohorts
from idml_widget.cohorts.study.feedback import Feedback, moved_rows
from idml_widget.cohorts.study.learner import Learner
from idml_widget.cohorts.study.names import numbered
from idml_widget.cohorts.study.relearning import relearned
from idml_widget.cohorts.study.state import Step, Study
from idml_widget.progress import Job, Progress

NEW = "(new)"


def updated(
    study: Study, features: Features, places: Rows, same: Flags, settings: dict[str, Any]
) -> Job[Study]:
    """A round on newer journeys.

    `places` has each of the study's patients' row in them, or -1; `same` says for each of those
    rows whether the journey is as it was. Such patients keep their clusters.
    """
    drawn = yield from study.round.layout.draw()
    old, count = study.round.learner, len(same)
    came_from = _carried(np.arange(len(places)), places, count, -1)
    learner = Learner(features, settings["aspects"], old.use_lstm, old.seed, old.device)
    points = (yield from learner.prepare())[1].points
    yield Progress("Finding cohorts")
    clusters = study.clusters or Clusters(study.labels, study.names, study.wanted, 0)
    labels, known = clusters.labels[came_from], came_from >= 0
    present = np.unique(labels[known])
    centres = np.array([points[known & (labels == cluster)].mean(axis=0) for cluster in present])
    with one_thread():
        nearest = pairwise_distances_argmin(points, centres)
    labels = np.where(same, present.searchsorted(labels), nearest).astype(np.int16)
    signal = learner.basis.signal(features.journeys, learner.seed)
    clusters = Clusters(labels, tuple(clusters.names[c] for c in present), clusters.wanted, signal)

    feedback, latest = study.feedback.moved(places), study.round
    was = _carried(study.labels, places, count, len(study.names))
    names = (*study.names, numbered(NEW, study.names) if NEW in study.names else NEW)
    history = tuple(
        replace(
            outcome,
            labels=_carried(outcome.labels, places, count, -1),
            linked=_carried(outcome.linked, places, count, False),
        )
        for outcome in latest.history
    )
    start = replace(
        study,
        round=replace(
            latest,
            learner=learner,
            embedding=points,
            layout=_layout(study, drawn, points, came_from),
            feedback=Feedback(),
            history=(*history[:-1], replace(history[-1], labels=was)),
            names=names,
        ),
        feedback=feedback,
        cohorts=Cohorts(was, names, np.zeros((count, 0), np.float32)),
        clusters=clusters,
        journal=tuple(filter(None, (_step(step, places) for step in study.journal))),
        checks=_by_row(study.checks, places),
        audit=study.audit and _audit(study.audit, places, count),
    )
    start = relearned(start)
    done = (yield from rounds.next_round(start, settings))(start)

    moved, last = done.round.moved & known, done.round.history[-1]
    last = replace(last, summary=last.summary | {"moved": int(moved.sum())})
    return replace(
        done,
        round=replace(done.round, history=(*history, last), moved=moved | ~known),
        journal=(*done.journal[:-1], replace(done.journal[-1], method="update")),
    )


def _carried(values: NDArray[Any], places: Rows, count: int, new: Any) -> NDArray[Any]:
    carried = np.full(count, new, values.dtype)
    carried[places[places >= 0]] = values[places >= 0]
    return carried


def _by_row(values: dict[int, Any], places: Rows) -> dict[int, Any]:
    return {int(places[row]): value for row, value in values.items() if places[row] >= 0}


@one_thread()
def _layout(study: Study, drawn: np.ndarray, points: np.ndarray, came_from: Rows) -> Layout:
    """The old map, with each new patient on the spot of a patient like them."""
    known = thinned(np.flatnonzero(came_from >= 0), 4_000)
    rows, new = came_from.copy(), came_from < 0
    if new.any():
        rows[new] = came_from[known[pairwise_distances_argmin(points[new], points[known])]]
    layout = Layout(points, study.seed, None)
    layout.points = drawn[rows]
    return layout


def _step(step: Step, places: Rows) -> Step | None:
    """None if it was only about patients who are gone."""
    if step.method == "answer":
        rows, answers = step.arguments
        given = _by_row(dict(zip(rows.tolist(), answers, strict=True)), places)
        rows = np.array(sorted(given), np.int64)
        return replace(step, arguments=(rows, [given[row] for row in rows])) if given else None
    moved = [moved_rows(a, places) if isinstance(a, np.ndarray) else a for a in step.arguments]
    if any(isinstance(part, np.ndarray) and not len(part) for part in moved):
        return None
    about = {name: (moved_rows(rows, places), share) for name, (rows, share) in step.about.items()}
    return replace(step, arguments=tuple(moved), about=about)


def _audit(audit: Audit, places: Rows, count: int) -> Audit:
    """It goes on judging the cohorts as they were, and its answers can be used again."""
    sample = places[audit.sample]
    return replace(
        audit,
        strata=_carried(audit.strata, places, count, -1),
        sample=sample[sample >= 0],
        answers=_by_row(audit.answers, places),
    )
