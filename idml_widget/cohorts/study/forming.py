"""From feedback to cohorts: one for each group's kind, and clusters of everyone else."""

import numpy as np

from idml_widget.cohorts.learning.clustering import cluster_chances
from idml_widget.cohorts.study.classes import classes_of
from idml_widget.cohorts.study.cohorts import Clusters, Cohorts
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.cohorts.study.learner import Described, Learner
from idml_widget.cohorts.study.obeying import obeying

_REMNANT = 0.25  # a cluster with less of it left over is shared out among the others


def form_cohorts(
    learner: Learner,
    feedback: Feedback,
    clusters: Clusters,
    aliases: dict[str, str],
    others: Described | None = None,
) -> Cohorts:
    """The cohorts of the study's patients, which obey all the feedback, or those of `others`."""
    own = learner.own
    points = own.patients.points
    classes, exhaustive = classes_of(feedback, clusters, points)
    links, names = classes.links, list(classes.groups)
    chances, claims = learner.classify(classes, exhaustive, own)
    claims = claims.copy()
    group = links.group_of(len(points))
    for column, rows in zip(claims.T, links.outside, strict=True):
        column[rows] = -1
    claimed = (group >= 0) | (claims.max(axis=1, initial=0) >= 1)
    kept = [] if exhaustive else _surviving(clusters, claimed, names)

    cluster = clusters.labels
    if others is not None:
        chances, claims = learner.classify(classes, exhaustive, others)
    if kept:
        placed = points if others is None else others.patients.points
        inside = cluster_chances(points, cluster, placed, max(clusters.signal, 0.05), kept)
        # A cluster claims a little less than a class needs, and its own patients first.
        rank = 0.9 + 0.05 * inside + (0.04 * (cluster[:, None] == kept) if others is None else 0)
        claims = np.hstack([np.where(claims >= 1, claims, np.minimum(claims, 0.8)), rank])
        chances = np.hstack([chances, inside * (1 - chances.sum(axis=1, keepdims=True))])
    names = [aliases.get(name, name) for name in names + [clusters.names[c] for c in kept]]
    if others is not None:
        return Cohorts.of(claims.argmax(axis=1), names, chances, keep_empty=True)
    return obeying(links, names, chances, claims, aliases)


def _surviving(clusters: Clusters, claimed: np.ndarray, classes: list[str]) -> list[int]:
    """The clusters that remain cohorts: all but those which the classes have mostly taken."""
    names = np.array(clusters.names, object)
    free = [name for name in dict.fromkeys(clusters.names) if name not in classes]
    left = np.bincount(clusters.labels, ~claimed, len(names))
    sizes = np.bincount(clusters.labels, minlength=len(names))
    share = {name: left[names == name].sum() / max(sizes[names == name].sum(), 1) for name in free}
    count = sum(part >= _REMNANT for part in share.values())
    if clusters.wanted is not None:
        count = clusters.wanted - len(classes)
    ranked = sorted(free, key=lambda name: (-round(share[name], 1), -left[names == name].sum()))
    living = {*classes, *ranked[: max(count, 1)]}
    return [index for index, name in enumerate(clusters.names) if name in living]
