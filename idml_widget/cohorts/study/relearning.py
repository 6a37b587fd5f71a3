"""Forming the cohorts again from the feedback, which is quick enough to follow every answer."""

from dataclasses import replace

import numpy as np

from idml_widget.cohorts.learning.clustering import cluster
from idml_widget.cohorts.study.cohorts import Clusters
from idml_widget.cohorts.study.forming import form_cohorts
from idml_widget.cohorts.study.learner import Learner
from idml_widget.cohorts.study.names import name_clusters
from idml_widget.cohorts.study.state import Study


def find_clusters(learner: Learner, wanted: int | None, before: Study | None = None) -> Clusters:
    """Data with no structure is one cluster, unless a number is wanted."""
    signal = learner.basis.signal(learner.features.journeys, learner.seed)
    labels = cluster(learner.own.patients.points, wanted or (None if signal else 1), learner.seed)
    if before is None:
        names = tuple(f"Cohort {n + 1}" for n in range(np.max(labels) + 1))
    else:
        names = name_clusters(
            labels, before.labels, before.names, {*before.feedback.groups, *before.taught}
        )
    return Clusters(labels, names, wanted, signal)


def relearned(study: Study) -> Study:
    learner, clusters = study.round.learner, study.clusters
    if clusters is None:
        wanted = study.resized[1] if study.resized else study.wanted
        clusters = find_clusters(learner, wanted, study)
    cohorts = form_cohorts(learner, study.feedback, clusters, study.aliases)
    return replace(study, cohorts=cohorts, learned=study.feedback, clusters=clusters).coloured()
