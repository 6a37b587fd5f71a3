"""Renaming, splitting and merging cohorts. Each takes effect at once, and moves nobody else."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from idml_widget.cohorts.learning.clustering import kmeans
from idml_widget.cohorts.learning.links import NOBODY, Rows
from idml_widget.cohorts.study.cohorts import Cohorts
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.cohorts.study.names import numbered
from idml_widget.cohorts.study.state import Study
from idml_widget.spelling import did_you_mean

_SAMPLE = 40  # patients who stand for each half of a split group


def rename(study: Study, old: str, new: str) -> Study:
    """Rename the group and the cohort called `old`."""
    study.members(old)
    if old == new:
        return study
    for kind, names in (("cohort", study.names), ("group", study.feedback.groups)):
        if old in names and new in names:
            raise ValueError(f"There is already a {kind} named {new!r}.")
    renamed = _pooled(study, [old], new)
    latest = study.round
    if new not in latest.names:
        latest = replace(renamed.round, names=tuple(new if n == old else n for n in latest.names))
        renamed = replace(renamed, round=latest)
    audit = study.audit and study.audit.renamed(old, new)
    return replace(
        renamed, audit=audit, colours={new: study.colours[old]} | study.colours
    ).coloured()


def merge(study: Study, cohorts: list[str]) -> Study:
    """One cohort under the first name. The groups that these cohorts hold become one too."""
    names = merged_names(study, cohorts)
    if not 2 <= len(cohorts) == len(set(cohorts)):
        raise ValueError("Name two or more different cohorts to merge.")
    return _resized(_pooled(study, names, cohorts[0]), 1 - len(cohorts)).coloured()


def merged_names(study: Study, cohorts: list[str]) -> set[str]:
    """These cohorts, and the groups that they hold."""
    rows = np.concatenate([_cohort(study, cohort) for cohort in cohorts])
    held = [n for n, members in study.learned.groups.items() if np.isin(members, rows).mean() > 0.5]
    return {*cohorts, *held}


def split(study: Study, cohort: str) -> Study:
    """Part a cohort at its widest. A group is parted with it, into two with a cannot-link."""
    rows, embedding = _cohort(study, cohort), study.round.embedding
    if np.ptp(embedding[rows], axis=0).max() < 1e-4:
        raise ValueError(f"{cohort!r} cannot be split: its patients are all alike.")
    halves = kmeans(embedding[rows], 2, study.seed, n_starts=3)
    side = halves.predict(embedding)
    far = side != np.bincount(side[study.feedback.groups.get(cohort, rows)]).argmax()
    taken = {
        *study.names,
        *study.feedback.groups,
        *(study.clusters.names if study.clusters else ()),
    }
    other = numbered(re.sub(r" \d+$", "", cohort), taken, start=2)

    index, old = study.names.index(cohort), study.cohorts
    chances = np.column_stack([old.chances, old.chances[:, index] * far])
    chances[:, index] *= ~far
    labels = np.where((old.labels == index) & far, len(old.names), old.labels)
    parted = replace(study, cohorts=Cohorts.of(labels, [*old.names, other], chances))
    if cohort in study.feedback.groups:
        parted = _relearned_as(
            parted, _split_group(study, cohort, other, rows[~far[rows]], rows[far[rows]])
        )
    elif cohort not in (study.clusters.names if study.clusters else study.names):
        raise ValueError(
            f"{cohort!r} follows from your answers. Make groups of its patients instead."
        )
    if clusters := study.clusters:
        labels, names = clusters.labels.copy(), list(clusters.names)
        for cluster in np.flatnonzero(np.array(names, object) == cohort):
            leaving = far & (labels == cluster)
            if leaving.sum() == (labels == cluster).sum():
                names[cluster] = other
            elif leaving.any():
                labels[leaving] = len(names)
                names.append(other)
        parted = replace(parted, clusters=replace(clusters, labels=labels, names=tuple(names)))
    return _resized(parted, 1).coloured()


def _split_group(study: Study, name: str, other: str, staying: Rows, leaving: Rows) -> Feedback:
    before = study.feedback
    moving = np.intersect1d(leaving, before.groups[name])
    feedback = before.answer({other: moving}, NOBODY)
    feedback = replace(
        feedback, lassoed=before.lassoed, answered=before.answered, asked=before.asked
    )
    if name in before.refused:
        feedback = replace(feedback, refused=feedback.refused | {other: before.refused[name]})
    unlinked = ~before.links.linked(len(study.labels))
    for group, rows in ((name, staying), (other, leaving)):
        surest = rows[unlinked[rows]][np.argsort(-study.cohorts.confidence[rows[unlinked[rows]]])]
        sample = np.random.default_rng(study.seed).permutation(
            surest[: max(_SAMPLE, len(surest) // 2)]
        )
        feedback = feedback.must_link(np.sort(sample[:_SAMPLE]), group, lasso=True)
    if not {name, other} <= feedback.groups.keys():
        raise ValueError(f"Other groups hold {name!r}. To split it, cannot-link two of them.")
    for side in (name, *before.apart_from(name)):
        feedback = feedback.cannot_link([other, side])
    return feedback


def _relearned_as(study: Study, feedback: Feedback) -> Study:
    """Other feedback that the present cohorts stand for, unless some is still to be learned."""
    current = study.learned is study.feedback
    return replace(study, feedback=feedback, learned=feedback if current else study.learned)


def _pooled(study: Study, old: Collection[str], new: str) -> Study:
    """Every cohort, cluster and group with one of the `old` names takes the new one."""

    def renamed(names: Collection[str]) -> list[str]:
        return [new if name in old else name for name in names]

    feedback, learned, trained = study.feedback, study.learned, study.round.feedback
    pooled = {id(given): given.merge(old, new) for given in (feedback, learned, trained)}
    clusters = study.clusters and replace(
        study.clusters, names=tuple(renamed(study.clusters.names))
    )
    known = {*feedback.groups, *learned.groups, *(study.clusters.names if study.clusters else old)}
    aliases = dict(zip(study.aliases, renamed(study.aliases.values()), strict=True))
    aliases |= {name: new for name in old if name not in {*known, *study.aliases.values()}}
    return replace(
        study,
        round=replace(study.round, feedback=pooled[id(trained)]),
        feedback=pooled[id(feedback)],
        learned=pooled[id(learned)],
        cohorts=Cohorts.of(study.labels, renamed(study.names), study.cohorts.chances),
        clusters=clusters,
        aliases=aliases,
    )


def _resized(study: Study, more: int) -> Study:
    clusters = study.clusters
    if clusters is None or clusters.wanted is None:
        return study
    return replace(study, clusters=replace(clusters, wanted=clusters.wanted + more))


def _cohort(study: Study, name: str) -> Rows:
    if name not in study.names:
        raise ValueError(f"No cohort {name!r}.{did_you_mean(name, study.names)}")
    return study.members(name)
