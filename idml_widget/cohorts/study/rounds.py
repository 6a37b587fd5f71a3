"""The two long jobs: the first fit, and a round of retraining. Neither touches a model."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from idml_widget.cohorts import learning
from idml_widget.cohorts.learning.links import links_held
from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.study import edits
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.cohorts.study.names import assign_colours, in_order, name_cohorts, safest, stayed
from idml_widget.cohorts.study.state import Outcome, Round, Step, Study, seed_of
from idml_widget.data.journeys import Journeys
from idml_widget.progress import Job, Progress

_CLUSTERING = Progress("Finding cohorts")


def first_study(journeys: Journeys, settings: dict[str, Any], device: str) -> Job[Study]:
    seed, n_cohorts = seed_of(settings), settings["n_cohorts"]
    metric = yield from learning.pretrain(
        journeys, seed=seed, device=device, use_lstm=settings["use_lstm"]
    )
    yield _CLUSTERING
    cohorts = learning.cluster(metric, Feedback().links, n_cohorts=n_cohorts, seed=seed)
    yield _CLUSTERING
    return _concluded(None, metric, cohorts, settings, n_cohorts)


def next_round(start: Study, n_cohorts: int | None) -> Job[Callable[[Study], Study]]:
    """Retrain on the feedback of `start`. The result carries the study as it is by then across."""
    links, seed = start.feedback.links, start.seed + start.round.number + 1
    losses: list[float] = []
    with ThreadPoolExecutor(1) as aside:
        judgement = aside.submit(learning.judge, start.round.metric, links)
        metric = yield from _noting_losses(
            learning.retrain(start.round.metric, links, n_cohorts=n_cohorts, seed=seed), losses
        )
    yield _CLUSTERING
    cohorts = learning.cluster(metric, links, n_cohorts=n_cohorts, seed=seed)
    held_back = judgement.result().held_back
    yield _CLUSTERING

    def swap_in(present: Study) -> Study:
        seen = len(start.journal)
        if (
            present.round.metric is not start.round.metric
            or present.journal[:seen] != start.journal
        ):
            raise ValueError("An undo or another round overtook this round. Retrain again.")
        study = _concluded(start, metric, cohorts, start.settings, n_cohorts, losses, held_back)
        for step in present.journal[seen:]:  # feedback given meanwhile comes after the round
            study = edits.apply(study, step)
        if start.resized and start.resized[0] is None and present.resized is start.resized:
            return replace(study, round=replace(study.round, n_cohorts=None))  # chosen again next
        return replace(study, resized=present.resized)

    return swap_in


def _noting_losses(job: Job[learning.Metric], losses: list[float]) -> Job[learning.Metric]:
    try:
        while True:
            progress = next(job)
            if progress.loss is not None:
                losses.append(progress.loss)
            yield progress
    except StopIteration as end:
        metric: learning.Metric = end.value
        return metric


def _concluded(
    before: Study | None,
    metric: learning.Metric,
    cohorts: learning.Cohorts,
    settings: dict[str, Any],
    n_cohorts: int | None,
    losses: Sequence[float] = (),
    held_back: float | None = None,
) -> Study:
    labels, feedback = cohorts.labels, before.feedback if before else Feedback()
    names = name_cohorts(labels, feedback, *((before.labels, before.names) if before else ()))
    came_from, old_names = (before.labels, before.names) if before else (labels, names)

    moved = ~stayed(came_from, old_names, labels, names)

    linked = feedback.links.linked(len(labels))
    summary = {
        "cohorts": len(names),
        "groups": len(feedback.groups),
        "linked": int(linked.sum()),
        "moved": int(moved.sum()),
        "loss": losses[-1] if losses else np.nan,
        "links_held": links_held(feedback.links, labels),
        "held_back": np.nan if held_back is None else held_back,
    }
    outcome = Outcome(labels.astype(np.int16), linked, losses, summary)
    latest = Round(
        metric=metric,
        cohorts=cohorts,
        layout=Layout(metric.embedding, seed_of(settings), before.round.layout if before else None),
        feedback=feedback,
        n_cohorts=n_cohorts,
        history=(*(before.round.history if before else ()), outcome),
        came_from=came_from,
        old_names=old_names,
        moved=moved,
    )
    colours = assign_colours(feedback.groups, in_order(names), before.colours if before else {})
    journal = (*before.journal, Step("refine", (n_cohorts,))) if before else ()
    return Study(latest, feedback, names, safest(colours), settings, journal)
