"""Patients with a reference label that the model is never shown, except through feedback."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import idml_widget as iw


@dataclass(frozen=True, eq=False)
class Task:
    journeys: iw.Journeys
    labels: np.ndarray  # [patients] from 0, or -1 where unknown

    @property
    def n_cohorts(self) -> int:
        return int(self.labels.max()) + 1

    def halves(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The pool that an analyst may label, in random order, and the rows that only score."""
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(self.labels >= 0))
        return rows[: len(rows) // 2], rows[len(rows) // 2 :]


@cache
def physionet(folder: Path) -> iw.Journeys:
    return iw.datasets.fetch_physionet2012(folder).to_journeys(verbose=False)


@cache
def eicu(folder: Path) -> iw.Journeys:
    return iw.datasets.fetch_eicu_demo(folder).to_journeys(verbose=False)


@cache
def diabetes(folder: Path) -> iw.Journeys:
    return iw.datasets.fetch_diabetes130(folder).to_journeys(verbose=False)


@cache
def synthetic(folder: Path) -> iw.Journeys:
    return iw.datasets.make_journeys(5_000, random_state=0).to_journeys(verbose=False)


@cache
def planted(folder: Path) -> iw.Journeys:
    """Zipf noise with two labels planted in it.

    `order`: whether the visit with two of A0-A3 comes before the visit with two of B0-B3.
    `pace`: whether the visits come closer together over time, or further apart.
    """
    rng = np.random.default_rng(0)
    zipf = 1 / np.arange(1, 201)
    events, patients = [], []
    for patient in range(3_000):
        n_visits, quickens = rng.integers(6, 14), bool(rng.integers(2))
        usual_gaps = np.linspace(0.4, 1.6, n_visits)[:: -1 if quickens else 1]
        times = np.cumsum(usual_gaps * rng.gamma(3, 10, n_visits))
        noise = rng.choice(len(zipf), (n_visits, 4), p=zipf / zipf.sum())
        events += [
            (patient, t, f"noise{c}") for t, row in zip(times, noise, strict=True) for c in row
        ]
        a, b = rng.choice(times, 2, replace=False)
        for letter, time in (("A", a), ("B", b)):
            events += [(patient, time, f"{letter}{c}") for c in rng.choice(4, 2, replace=False)]
        patients.append((patient, a < b, quickens))
    return iw.Journeys(
        pd.DataFrame(events, columns=["patient", "time", "code"]),
        codes="code",
        attributes=pd.DataFrame(patients, columns=["patient", "order", "pace"]),
        verbose=False,
    )


Source = tuple[Callable[[Path], iw.Journeys], str]
REAL: dict[str, Source] = {
    "ICU type": (physionet, "icu_type"),
    "Severity": (physionet, "severity"),
    "Organ system": (eicu, "organ_system"),
    "Age band": (diabetes, "age_band"),
}
OTHER: dict[str, Source] = {
    "Order": (planted, "order"),
    "Pace": (planted, "pace"),
    "Disease": (synthetic, "disease"),
    "Course": (synthetic, "course"),
    "Mortality": (physionet, "outcome"),
    "Unit": (eicu, "unit"),
    "Admission": (eicu, "admission_diagnosis"),
    "Sex": (diabetes, "sex"),
}


def load(name: str, folder: Path) -> Task:
    """A task whose labels are the attribute's five commonest values."""
    source, attribute = (REAL | OTHER)[name]
    journeys = source(folder)
    values = journeys.attributes[attribute].astype(object)
    return Task(journeys, pd.Index(values.value_counts().index[:5]).get_indexer(values))
