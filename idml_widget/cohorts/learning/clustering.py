"""Cohorts in the learned space that honour the links."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from idml_widget.cohorts.learning.arrays import Floats, Ints
from idml_widget.cohorts.learning.blocks import Blocks
from idml_widget.cohorts.learning.classes import count_classes, find_classes
from idml_widget.cohorts.learning.judging import judge
from idml_widget.cohorts.learning.kmeans import kmeans, means, nearest, squared_distances
from idml_widget.cohorts.learning.links import Links
from idml_widget.cohorts.learning.metric import Metric
from idml_widget.cohorts.learning.threads import one_thread

SMALL_GROUP = 15  # one this small was picked patient by patient, and is taken at its word
CLEAR_STRAY = 0.99  # the chance, by a fit that left the patient out
SOFTNESS = 0.05  # of confidence before feedback, as a share of the squared distance to a centre


@dataclass(frozen=True, eq=False)
class Cohorts:
    labels: Ints  # [patients] in 0..k-1
    confidence: Floats  # [patients] the chance that the journey alone belongs in its cohort
    centres: Floats  # [k, dimensions]

    def assign(self, embedding: Floats) -> Ints:
        """The nearest cohort of each embedded patient."""
        return nearest(embedding, self.centres)


@one_thread()
def cluster(metric: Metric, links: Links, *, n_cohorts: int | None, seed: int) -> Cohorts:
    """Each patient goes to the nearest centre, except that linked ones move as blocks."""
    rng = np.random.default_rng(seed)
    points = metric.embedding
    centres, labels = _start(metric, links, n_cohorts, rng)
    if links.sets:
        blocks = Blocks.of(links, nearest(points, centres))
        for rows, cohort in zip(blocks.rows, _place(blocks, points, centres), strict=True):
            labels[rows] = cohort
        _release_strays(metric, links, labels, nearest(points, centres))
    _fill_empty(points, centres, labels, links)
    used, labels = np.unique(labels, return_inverse=True)
    return Cohorts(labels, _confidence(metric, centres[used], labels), centres[used])


def _start(
    metric: Metric, links: Links, n_cohorts: int | None, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """The centres, and the nearest to each patient. A taught metric's are its corners."""
    points, context = metric.embedding, metric.patients.context
    if n_cohorts is not None:
        count = min(n_cohorts, len(points))
    elif links.sets:
        taught = 0 if metric.chances is None else metric.chances.shape[1]
        count = max(count_classes(context, metric.natural, links), taught)
    else:
        count = int(metric.natural.max()) + 1
    if metric.chances is not None and metric.chances.shape[1] == count:
        centres = np.eye(count, points.shape[1], dtype=np.float32)
    elif links.sets:
        view = metric.basis.scaling.view
        classes = find_classes(metric.patients, view, metric.natural, links, count, rng)
        anchors = [points[classes.of_patient == c].mean(axis=0) for c in range(classes.count)]
        centres = kmeans(points, max(count - classes.count, 0), rng, anchors)
    elif n_cohorts is None:
        centres = means(points, metric.natural, points[:count])
    else:
        centres = kmeans(points, count, rng)
    return centres, nearest(points, centres)


def _place(blocks: Blocks, points: Floats, centres: Floats) -> Ints:
    costs = [squared_distances(points[rows], centres).mean(axis=0) for rows in blocks.rows]
    return blocks.place_or_refuse(np.array(costs, dtype=np.float64))


def _release_strays(metric: Metric, links: Links, labels: Ints, closest: Ints) -> None:
    """Clear strays go to their nearest cohort, unless they are too many to be strays.

    That is still the group's own for all whom training on them as members has drawn there.
    """
    if metric.chances is None:
        return
    for rows in links.groups:
        strays = judge(metric, links).strays(rows, CLEAR_STRAY)
        if len(rows) > SMALL_GROUP and len(strays) <= 0.35 * len(rows):
            labels[strays] = closest[strays]


def _fill_empty(points: Floats, centres: Floats, labels: Ints, links: Links) -> None:
    """Give each empty cohort half of the most spread-out cohort, never parting a group."""
    group = links.group_of(len(points))
    for empty in np.setdiff1d(np.arange(len(centres)), labels):
        middles = means(points, labels, centres)
        gaps = ((points - middles[labels]) ** 2).sum(axis=1)
        order = np.argsort(-gaps, kind="stable")
        # The farthest patient of each group, and of the ungrouped, in each cohort.
        farthest = np.unique((group * len(centres) + labels)[order], return_index=True)[1]
        for row in order[np.sort(farthest)]:
            if gaps[row] < 1e-8:
                return
            mates = labels == labels[row]
            if group[row] >= 0:
                moved = mates & (group == group[row])
            else:
                moved = mates & (group < 0) & (((points - points[row]) ** 2).sum(axis=1) < gaps)
            if moved.sum() < mates.sum():
                centres[labels[row]] = points[mates & ~moved].mean(axis=0)
                labels[moved], centres[empty] = empty, points[moved].mean(axis=0)
                break


def _confidence(metric: Metric, centres: Floats, labels: Ints) -> Floats:
    distances = squared_distances(metric.embedding, centres)
    patients = np.arange(len(labels))
    if metric.chances is not None and metric.chances.shape[1] == len(centres):
        chances = metric.chances
    else:
        chances = softmax(
            -distances / (SOFTNESS * distances[patients, labels].mean() + 1e-6), axis=1
        )
    return chances[patients, labels].astype(np.float32)
