"""The links judged by cross-validation: likely strays, and how well the feedback carries."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats
from idml_widget.cohorts.learning.basis import Patients
from idml_widget.cohorts.learning.classes import find_classes
from idml_widget.cohorts.learning.links import Links, Rows, links_held
from idml_widget.cohorts.learning.metric import Metric
from idml_widget.cohorts.learning.regression import class_chances, doubt, regress
from idml_widget.cohorts.learning.threads import one_thread

MIN_LINKED = 10
MAX_EXAMPLES = 500  # fewer than a round learns from, as strays are shown after every edit


@dataclass(frozen=True, eq=False)
class Judgement:
    """What fits that leave each linked patient out say of the links."""

    stray_chance: Floats  # [patients] that a group's member does not belong there; 0 for the rest
    held_back: float | None  # the share of linked pairs that hold

    def strays(self, rows: Rows, chance: float = 0.5) -> Rows:
        return rows[self.stray_chance[rows] > chance]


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
    linked = np.flatnonzero(links.linked(len(stray_chance)))
    kept = np.union1d(linked, examples)
    examples = kept.searchsorted(examples)
    scores = regress(patients.take(kept), view, examples, labels, rng).scores
    chances = class_chances(scores, scores[examples], labels)
    for rows in links.groups:
        if len(rows) >= 5:
            stray_chance[rows] = doubt(chances[kept.searchsorted(rows)], classes.of_patient[rows])
    placed = np.zeros(len(stray_chance), dtype=np.int64)
    placed[kept] = chances.argmax(axis=1)
    share = links_held(links, placed)
    too_few = np.isnan(share) or len(linked) < MIN_LINKED
    return Judgement(stray_chance, None if too_few else share)
