"""Patients who resemble none of the analyst's groups, though they share a cluster with them."""

import numpy as np

from idml_widget.cohorts.learning.arrays import Flags, Ints, at_most
from idml_widget.cohorts.learning.basis import Patients
from idml_widget.cohorts.learning.regression import regress

MIN_MARKED = 10
BACKGROUND = 150


def leftovers(patients: Patients, view: Ints, marked: Ints, label: Ints, near: Flags) -> Flags:
    """The unlinked patients who look more like a random patient than nearly any marked one does.

    `marked` are examples of the classes in `label` [patients]. If the classes covered everyone,
    they could not be told from a random sample, and about a tenth would be left over by chance.
    So nobody is, unless clearly more are among the patients `near` the classes.
    """
    unlinked = label < 0
    if min(len(marked), unlinked.sum()) < MIN_MARKED:
        return np.zeros_like(unlinked)
    rng = np.random.default_rng(0)
    rows = np.r_[marked, at_most(np.flatnonzero(unlinked), BACKGROUND, rng)]
    scores = regress(patients, view, rows, label[rows] + 1, rng).scores
    ordinary = scores[:, 0] - scores[:, 1:].max(axis=1)
    left = unlinked & (ordinary > max(np.quantile(ordinary[marked], 0.9), 0))
    by_chance = 0.1 + 1.6 / np.sqrt(len(marked))
    return left & (left[near].sum() > by_chance * unlinked[near].sum())
