"""Help with giving feedback: likely strays, whom to review next, and how well it carries."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats, Ints
from idml_widget.cohorts.learning.basis import Patients
from idml_widget.cohorts.learning.classes import find_classes
from idml_widget.cohorts.learning.clustering import Cohorts
from idml_widget.cohorts.learning.kmeans import kmeans, squared_distances
from idml_widget.cohorts.learning.metric import Metric
from idml_widget.cohorts.learning.regression import class_chances, doubt, regress
from idml_widget.cohorts.learning.threads import one_thread
from idml_widget.cohorts.links import Links, Rows
from idml_widget.cohorts.scores import links_held

MIN_LINKED = 10
MAX_EXAMPLES = 500  # fewer than a round learns from, as strays are shown after every edit
POOL = 5  # uncertain patients considered for each one suggested


@dataclass(frozen=True, eq=False)
class Judgement:
    """What fits that leave each linked patient out say of the links."""

    stray_chance: Floats  # [patients] that a group's member does not belong there; 0 for the rest
    held_back: float | None  # the share of linked pairs that hold


# Rounds do not change a judgement, so one made after an edit also serves the round that follows.
_judged: WeakKeyDictionary[Links, WeakKeyDictionary[Patients, Judgement]] = WeakKeyDictionary()


def judge(metric: Metric, links: Links) -> Judgement:
    known = _judged.setdefault(links, WeakKeyDictionary())
    if metric.patients not in known:
        known[metric.patients] = _cross_validate(metric, links)
    return known[metric.patients]


@one_thread()
def _cross_validate(metric: Metric, links: Links) -> Judgement:
    patients, view, rng = metric.patients, metric.basis.scaling.view, np.random.default_rng(0)
    stray_chance = np.zeros(len(metric.embedding), dtype=np.float32)
    classes = links.sets and find_classes(patients, view, metric.natural, links, None, rng)
    if not classes or classes.count < 2:
        return Judgement(stray_chance, None)
    examples = classes.examples(MAX_EXAMPLES, rng)
    labels = classes.of_patient[examples]
    scores = regress(patients, view, examples, labels, rng).scores
    chances = class_chances(scores, scores[examples], labels)
    for rows in links.groups:
        if len(rows) >= 5:
            stray_chance[rows] = doubt(chances[rows], classes.of_patient[rows])
    share = links_held(links, chances.argmax(axis=1))
    too_few = np.isnan(share) or links.linked(len(chances)).sum() < MIN_LINKED
    return Judgement(stray_chance, None if too_few else share)


@one_thread()
def suggest(
    metric: Metric, cohorts: Cohorts, links: Links, n: int, among: Rows | None = None, *, seed: int
) -> tuple[Ints, Floats]:
    """Up to `n` unlinked patients to review, most useful first, and a priority in 0-1 for each."""
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(~links.linked(len(metric.embedding)))
    if among is not None:
        rows = np.intersect1d(rows, among)
    n = min(n, len(rows))
    if n <= 0:
        return rows[:0], np.zeros(0, dtype=np.float32)
    priority = 1 - cohorts.confidence
    if metric.chances is not None:
        rows = rows[np.argsort(-priority[rows], kind="stable")[: POOL * n]]
    points = metric.patients.context[rows]
    distances = squared_distances(kmeans(points, n, rng, n_starts=1), points)
    chosen = []
    for gaps in distances:
        chosen.append(rows[gaps.argmin()])
        distances[:, gaps.argmin()] = np.inf
    picked = np.array(chosen)
    picked = picked[np.argsort(-priority[picked], kind="stable")]
    return picked, priority[picked]
