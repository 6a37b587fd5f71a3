"""Splitting and merging cohorts, said as links so that later rounds keep to it."""

import re

import numpy as np
from sklearn.cluster import KMeans

from idml_widget.cohorts.learning.links import Rows
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.cohorts.study.names import numbered
from idml_widget.cohorts.study.state import Study
from idml_widget.spelling import did_you_mean

_SAMPLE = 40


def split(study: Study, cohort: str) -> Feedback:
    """Two cannot-linked groups, one from each natural half of the cohort."""
    rows = _cohort(study, cohort)
    embedding = study.round.metric.embedding[rows]
    if (embedding == embedding[0]).all():
        raise ValueError(f"{cohort!r} cannot be split: its patients are all alike.")
    half = KMeans(2, n_init=3, random_state=study.seed).fit_predict(embedding)
    feedback = study.feedback
    members = np.isin(rows, feedback.groups.get(cohort, rows))
    keeps_name = half == np.bincount(half[members], minlength=2).argmax()

    other = numbered(re.sub(r" \d+$", "", cohort), {*study.names, *feedback.groups}, start=2)
    inherited = feedback.apart_from(cohort)
    leaving = np.intersect1d(rows[~keeps_name], feedback.groups.get(cohort, rows[:0]))
    feedback = feedback.must_link(leaving, other, ["move"])
    feedback = feedback.must_link(_sample(study, rows[keeps_name]), cohort)
    feedback = feedback.must_link(_sample(study, rows[~keeps_name]), other)
    if not {cohort, other} <= feedback.groups.keys():
        raise ValueError(f"Other groups hold {cohort!r}. To split it, cannot-link two of them.")
    for side in (cohort, *inherited):
        feedback = feedback.cannot_link(other, side)
    return feedback


def merge(study: Study, cohorts: list[str]) -> Feedback:
    """One group, named after the first cohort, with patients from all over each of them."""
    samples = [_sample(study, _cohort(study, cohort)) for cohort in cohorts]
    if not 2 <= len(cohorts) == len(set(cohorts)):
        raise ValueError("Name two or more different cohorts to merge.")
    merged = study.feedback.merge(cohorts, cohorts[0])
    return merged.must_link(np.sort(np.concatenate(samples)), cohorts[0])


def _cohort(study: Study, name: str) -> Rows:
    if name not in study.names:
        raise ValueError(f"No cohort {name!r}.{did_you_mean(name, study.names)}")
    return study.members(name)


def _sample(study: Study, rows: Rows) -> Rows:
    """Some of `rows` that no link mentions, from the half that is surest of its cohort."""
    free = rows[~study.feedback.links.linked(len(study.labels))[rows]]
    surest = free[np.argsort(-study.round.cohorts.confidence[free], kind="stable")]
    surest = surest[: max(_SAMPLE, len(free) // 2)]
    return np.sort(np.random.default_rng(study.seed).permutation(surest)[:_SAMPLE])
