"""Help with giving feedback: likely strays, whom to review next, and how well it carries."""

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats, Ints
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


@one_thread()
def stray_chance(metric: Metric, links: Links) -> Floats:
    """For each member of a group, the chance that it does not belong there; 0 for the rest."""
    chance = np.zeros(len(metric.embedding), dtype=np.float32)
    judged = _judge(metric, links, np.random.default_rng(0)) if links.n_groups else None
    if judged is not None:
        labels, chances = judged
        for rows in links.groups:
            if len(rows) >= 5:
                chance[rows] = doubt(chances[rows], labels[rows])
    return chance


@one_thread()
def held_back_score(metric: Metric, links: Links, *, seed: int) -> float | None:
    """The share of linked pairs that hold when each patient is placed by a fit without it."""
    if links.linked(len(metric.embedding)).sum() < MIN_LINKED:
        return None
    judged = _judge(metric, links, np.random.default_rng(seed))
    if judged is None:
        return None
    share = links_held(links, judged[1].argmax(axis=1))
    return None if np.isnan(share) else share


def _judge(metric: Metric, links: Links, rng: np.random.Generator) -> tuple[Ints, Floats] | None:
    """Each linked patient's class, and its chances by a fit that left it out."""
    patients = metric.patients
    classes = find_classes(patients, metric.basis.scaling.view, metric.natural, links, None, rng)
    if classes.count < 2:
        return None
    rows = classes.examples(MAX_EXAMPLES, rng)
    labels = classes.of_patient[rows]
    scores = regress(patients, metric.basis.scaling.view, rows, labels, rng).scores
    return classes.of_patient, class_chances(scores, scores[rows], labels)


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
