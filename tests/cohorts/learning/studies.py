"""Small made-up studies whose true cohorts are known."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from idml_widget.cohorts import learning
from idml_widget.cohorts.learning.links import Links
from idml_widget.data.journeys import Journeys
from idml_widget.progress import finish

N_DISEASES = 6


@cache
def events(n_patients=900, seed=0):
    """Six plain diseases and, unrelated to them, whether a flare comes before a rest or after."""
    rng = np.random.default_rng(seed)
    rows = []
    for patient in range(n_patients):
        n_visits = rng.integers(5, 9)
        for visit in range(n_visits):
            codes = [f"d{disease_of(patient)}-{code}" for code in rng.choice(8, 2)]
            codes += [f"any-{code}" for code in rng.choice(40, 2)]
            rows += [(patient, visit, code) for code in codes]
        first, second = np.sort(rng.choice(n_visits, 2, replace=False))
        flare, rest = (first, second) if order_of(patient) else (second, first)
        rows += [(patient, flare, "flare"), (patient, rest, "rest")]
    return pd.DataFrame(rows, columns=["patient", "time", "code"])


def disease_of(patient):
    return patient % N_DISEASES


def order_of(patient):
    return patient // N_DISEASES % 2


DISEASE, ORDER = disease_of(np.arange(900)), order_of(np.arange(900))


def journeys_of(table, **options):
    if not isinstance(table, pd.DataFrame):
        table = pd.DataFrame(table, columns=["patient", "time", "code"])
    return Journeys(table, codes="code", verbose=False, **options)


def pretrained(journeys, seed=0, **options):
    return finish(learning.pretrain(journeys, seed=seed, device="cpu", **options))


def sample(members, count, seed=0):
    return np.sort(np.random.default_rng(seed).choice(np.flatnonzero(members), count, False))


def all_apart(*groups):
    groups = tuple(np.sort(np.asarray(rows, dtype=np.int64)) for rows in groups)
    return Links(groups, len(groups), tuple(combinations(range(len(groups)), 2)))


def by_label(labels, count):
    return all_apart(*(sample(labels == label, count) for label in np.unique(labels)))


def run_round(metric, links, n_cohorts=None, seed=0):
    metric = finish(learning.retrain(metric, links, n_cohorts=n_cohorts, seed=seed))
    return metric, learning.cluster(metric, links, n_cohorts=n_cohorts, seed=seed)
