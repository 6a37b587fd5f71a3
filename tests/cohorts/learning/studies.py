"""Small made-up studies whose true cohorts are known."""

import copy
from functools import cache

import numpy as np
import pandas as pd

import idml_widget as iw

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
    return iw.Journeys(table, codes="code", verbose=False, **options)


@cache
def _fitted(n_cohorts, use_lstm):
    return iw.CohortModel(n_cohorts, use_lstm=use_lstm).fit(journeys_of(events()))


def six_diseases(n_cohorts=None, use_lstm=True):
    """A fitted model whose patient ids are the rows."""
    return copy.copy(_fitted(n_cohorts, use_lstm))


def sample(members, count, seed=0):
    return np.sort(np.random.default_rng(seed).choice(np.flatnonzero(members), count, False))


def noise(n_patients=400):
    rng = np.random.default_rng(0)
    odds = 1 / np.arange(1, 151)
    lengths = rng.integers(2, 15, n_patients)
    return journeys_of([
        (patient, visit, f"c{code}")
        for patient, length in enumerate(lengths)
        for visit in range(length)
        for code in rng.choice(150, 4, p=odds / odds.sum())
    ])  # fmt: skip
