"""The two long jobs: the first fit, and a round of retraining. Neither touches a model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.arrays import Floats
from idml_widget.cohorts.learning.classifier import embed
from idml_widget.cohorts.learning.links import links_held
from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.study import edits
from idml_widget.cohorts.study.classes import classes_of
from idml_widget.cohorts.study.cohorts import Clusters, Cohorts
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.cohorts.study.forming import form_cohorts
from idml_widget.cohorts.study.learner import Described, Learner
from idml_widget.cohorts.study.names import safest, stayed
from idml_widget.cohorts.study.relearning import find_clusters, relearned
from idml_widget.cohorts.study.state import Outcome, Round, Step, Study, seed_of
from idml_widget.progress import Job, Progress

_CLUSTERING = Progress("Finding cohorts")


def first_study(features: Features, settings: dict[str, Any], device: str) -> Job[Study]:
    seed, feedback = seed_of(settings), Feedback()
    learner = Learner(features, settings["aspects"], settings["use_lstm"], seed, device)
    points = (yield from learner.prepare())[1].points
    yield _CLUSTERING
    clusters = find_clusters(learner, settings["n_cohorts"])
    cohorts = form_cohorts(learner, feedback, clusters, {})
    yield _CLUSTERING
    labels, names, nobody = cohorts.labels, cohorts.names, np.zeros(len(points), bool)
    history = (_outcome(cohorts, feedback, nobody, (), np.nan),)
    layout = Layout(points, seed, None)
    first = Round(learner, points, layout, feedback, history, names, labels, names, nobody)
    return Study(first, feedback, cohorts, feedback, clusters, {}, settings).coloured()


def next_round(start: Study, settings: dict[str, Any]) -> Job[Callable[[Study], Study]]:
    """Retrain on the feedback of `start`. The result carries the study as it is by then across.

    `settings` are the round's `n_cohorts` and `aspects`.
    """
    learner, links, wanted = start.round.learner, start.feedback.links, settings["n_cohorts"]
    losses: list[float] = []
    if settings["aspects"] != learner.aspects:
        learner = Learner(
            learner.features, settings["aspects"], learner.use_lstm, learner.seed, learner.device
        )
    yield from learner.prepare()
    if learner.use_lstm == "only" and links.sets:
        seed = start.seed + start.round.number + 1
        learner = yield from _noting_losses(learner.retrained(links, seed), losses)
        yield from learner.prepare()

    yield _CLUSTERING
    study, clusters = replace(start, round=replace(start.round, learner=learner)), start.clusters
    if clusters is None or clusters.wanted != wanted or learner is not start.round.learner:
        clusters = find_clusters(learner, wanted, start)
        yield _CLUSTERING
    classes = classes_of(start.feedback, clusters, learner.own.patients.points)[0]
    if clusters is not start.clusters or start.learned is not start.feedback:
        study = relearned(replace(study, clusters=clusters))
    if wanted and len(classes.groups) > wanted and not start.feedback.covers:
        raise ValueError(
            f"The groups and cannot-links need {len(classes.groups)} cohorts, and {wanted} are "
            "asked for. Raise the number of cohorts, leave it open, or remove a cannot-link."
        )
    yield _CLUSTERING
    embedding = embedded(learner, start.feedback, clusters, learner.own)
    finished = _concluded(study, embedding, losses, Step("refine", (), settings))

    def swap_in(present: Study) -> Study:
        seen = len(start.journal)
        if (
            present.round.layout is not start.round.layout
            or present.journal[:seen] != start.journal
        ):
            raise ValueError("An undo or another round overtook this round. Retrain again.")
        study = finished
        for step in present.journal[seen:]:  # feedback given meanwhile comes after the round
            try:
                study = edits.apply(study, step)
            except ValueError:
                if not edits.is_dispensable(step):
                    raise
        return replace(study, resized=present.resized, audit=present.audit, origin=present.origin)

    return swap_in


def embedded(learner: Learner, feedback: Feedback, clusters: Clusters, who: Described) -> Floats:
    """Patients in the space that this feedback gives. With the LSTM alone, that is the LSTM's."""
    if learner.use_lstm == "only":
        return who.patients.points.copy()
    classes, exhaustive = classes_of(feedback, clusters, learner.own.patients.points)
    return embed(who.patients, learner.classify(classes, exhaustive, who)[1], exhaustive)


def _noting_losses[T](job: Job[T], losses: list[float]) -> Job[T]:
    try:
        while True:
            progress = next(job)
            if progress.loss is not None:
                losses.append(progress.loss)
            yield progress
    except StopIteration as end:
        result: T = end.value
        return result


def _concluded(study: Study, embedding: Floats, losses: Sequence[float], step: Step) -> Study:
    before, came_from = study.round, study.round.history[-1].labels
    moved = ~stayed(came_from, before.names, study.labels, study.names)
    outcome = _outcome(study.cohorts, study.feedback, moved, losses, study.held_back)
    latest = Round(
        learner=before.learner,
        embedding=embedding,
        layout=Layout(embedding, study.seed, before.layout),
        feedback=study.feedback,
        history=(*before.history, outcome),
        names=study.names,
        came_from=came_from,
        old_names=before.names,
        moved=moved,
    )
    return replace(
        study, round=latest, colours=safest(study.colours), journal=(*study.journal, step)
    )


def _outcome(
    cohorts: Cohorts,
    feedback: Feedback,
    moved: np.ndarray,
    losses: Sequence[float],
    held_back: float,
) -> Outcome:
    linked = feedback.links.linked(len(moved))
    summary = {
        "cohorts": len(cohorts.names),
        "groups": len(feedback.groups),
        "linked": int(linked.sum()),
        "moved": int(moved.sum()),
        "loss": losses[-1] if losses else np.nan,
        "links_held": links_held(feedback.links, cohorts.labels),
        "held_back": held_back,
    }
    return Outcome(cohorts.labels, linked, losses, summary)
