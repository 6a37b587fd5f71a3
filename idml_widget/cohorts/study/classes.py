"""From the analyst's groups to the classes to learn, of which each becomes a cohort."""

from itertools import combinations, product

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats, unit_rows
from idml_widget.cohorts.study.cohorts import Clusters
from idml_widget.cohorts.study.feedback import MOST_GROUPS, Feedback
from idml_widget.cohorts.study.names import numbered

_ALIKE = 0.5  # the cosine from which two lassos with no cannot-link share a cohort
_LONG_LIST = 5


def classes_of(feedback: Feedback, clusters: Clusters, points: Floats) -> tuple[Feedback, bool]:
    """The feedback with one group for each cohort to learn, and whether those cover everyone."""
    classes = _with_lists(feedback, clusters)
    wanted = None if feedback.covers else clusters.wanted
    while pair := _most_alike(classes, points, crowded=len(classes.groups) > (wanted or np.inf)):
        classes = classes.merge(pair, max(pair, key=lambda name: len(classes.groups[name])))
    count = len(classes.groups)
    return classes, count >= (2 if feedback.covers else wanted or np.inf)


def _with_lists(feedback: Feedback, clusters: Clusters) -> Feedback:
    """Two long lists with a cannot-link become groups if the clusters do not tell them apart."""
    for pair in feedback.apart:
        lists = [side for side in pair if not isinstance(side, str) and len(side) >= _LONG_LIST]
        if len(lists) < 2 or len(feedback.groups) > MOST_GROUPS - 2:
            continue
        shares = [
            np.bincount(clusters.labels[s], minlength=len(clusters.names)) / len(s) for s in lists
        ]
        if np.minimum(*shares).sum() > 0.5:
            for side in lists:
                if not feedback.overlaps(side):
                    name = numbered("List", {*feedback.groups, *clusters.names})
                    feedback = feedback.must_link(side, name, ["unlink"])
    return feedback


def _most_alike(classes: Feedback, points: Floats, crowded: bool) -> tuple[str, str] | None:
    """Two groups that may share a cohort and are much alike or, if `crowded`, the most alike."""
    free = [
        name
        for name, rows in classes.groups.items()
        if not np.isin(rows, classes.answered).any()
        and (crowded or np.isin(rows, classes.lassoed).mean() > 0.5)
    ]
    barred = set()
    for pair in classes.apart if len(free) > 1 else ():
        sides = ([side] if isinstance(side, str) else classes.overlaps(side) for side in pair)
        barred |= {frozenset(names) for names in product(*sides)}
    pairs = [pair for pair in combinations(free, 2) if frozenset(pair) not in barred]
    centre = {
        name: unit_rows(10 * points[classes.groups[name]].mean(axis=0)[None])[0] for name in free
    }
    likeness = [centre[a] @ centre[b] for a, b in pairs]
    return pairs[np.argmax(likeness)] if pairs and (crowded or max(likeness) > _ALIKE) else None
