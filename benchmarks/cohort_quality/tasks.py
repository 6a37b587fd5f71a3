"""Patients with a reference label that the model is never shown, except through feedback."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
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


@cache
def one_column(folder: Path, numbered: bool) -> iw.Journeys:
    """The eICU demo with codes spelt `D:...`, `T:...` and `M:...`, or as numbers."""
    data = iw.datasets.fetch_eicu_demo(folder)
    codes = data.events["code"].astype(str)
    for field, prefix in {"diagnosis=": "D:", "treatment=": "T:", "drug=": "M:"}.items():
        codes = codes.str.replace(field, prefix)
    if numbered:
        number, distinct = pd.factorize(codes)
        codes = (100_000 + np.random.default_rng(0).permutation(len(distinct))[number]).astype(str)
    events = data.events.assign(code=codes)
    events.attrs = {}
    return replace(data, events=events).to_journeys(verbose=False)


@cache
def admissions(folder: Path) -> Task:
    """The 12 commonest admission diagnoses of the eICU demo. Most patients have none of them."""
    journeys = eicu(folder)
    rows = pd.read_csv(folder / "eicu_demo" / "admissionDx.csv.gz")
    rows = rows[rows["admitdxpath"].str.contains("|All Diagnosis|", regex=False)]
    named = rows.drop_duplicates("patientunitstayid").set_index("patientunitstayid")["admitdxname"]
    named = named.reindex(journeys.ids)
    return Task(journeys, named.value_counts().index[:12].get_indexer(named))


@cache
def specialties(folder: Path) -> Task:
    """Five first specialties, among the patients who have one. Specialty is not in the events."""
    data = iw.datasets.fetch_diabetes130(folder)
    is_specialty = data.events["code"].str.startswith("specialty=")
    first = data.events[is_specialty].sort_values("time").groupby("patient")["code"].first()
    journeys = replace(data, events=data.events[~is_specialty]).to_journeys(verbose=False)
    journeys = journeys.take(first.index)
    wanted = ["Cardiology", "Nephrology", "Psychiatry", "Surgery-General", "Pulmonology"]
    named = first.reindex(journeys.ids).str.removeprefix("specialty=")
    return Task(journeys, pd.Index(wanted).get_indexer(named))


RARE = {"Admissions": admissions, "Specialties": specialties}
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
    "One column": (partial(one_column, numbered=False), "organ_system"),
    "Numbered codes": (partial(one_column, numbered=True), "organ_system"),
}


def load(name: str, folder: Path) -> Task:
    """A task whose labels are the attribute's five commonest values."""
    if name in RARE:
        return RARE[name](folder)
    source, attribute = (REAL | OTHER)[name]
    journeys = source(folder)
    values = journeys.attributes[attribute].astype(object)
    return Task(journeys, pd.Index(values.value_counts().index[:5]).get_indexer(values))
