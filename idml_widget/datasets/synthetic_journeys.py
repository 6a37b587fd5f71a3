"""Made-up patients who can be grouped in two unrelated ways: by disease, and by its course."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.datasets.journey_tables import JourneyTables

# ICD-10-CM codes, commonest first: those of routine care, and those of a bad spell.
_DISEASES = {
    "heart failure": (
        "I50.9 I50.22 I25.10 I48.91 I42.0 Z79.01 I11.0 I50.32 I34.0 Z95.810 I25.2 R60.0",
        "I50.23 J81.0 I50.33 I21.4 J90 I47.20 R57.0",
    ),
    "COPD": (
        "J44.9 F17.210 J43.9 R06.02 Z87.891 Z79.51 R05.3 J42 Z99.81 J47.9 R91.1 G47.33",
        "J44.1 J44.0 J96.21 J20.9 J15.9 J96.22 J93.9",
    ),
    "diabetes": (
        "E11.9 Z79.84 E11.65 Z79.4 E11.42 E66.9 E11.319 E78.1 K76.0 E11.51 E11.22 R80.9",
        "E11.621 E11.649 L03.115 E11.10 E11.00 M86.171 E11.52",
    ),
    "kidney disease": (
        "N18.32 I12.9 N18.4 D63.1 N25.81 R80.9 M10.9 E83.39 N18.31 R60.0 N28.1 E55.9",
        "N17.9 E87.5 E87.70 N18.5 E87.20 N18.6 Z99.2",
    ),
}
_DISEASE_SHARES = (0.3, 0.25, 0.27, 0.18)
_MEAN_AGES = (74, 68, 61, 70)
_ACUTE = "R53.1 E86.0 J18.9 A41.9 J96.01 N39.0 R41.0 E87.1 I95.9 R50.9 D72.829 E43 R09.02 Z66"
_WELL = "Z00.00 Z23 Z09 Z71.3 Z12.11 Z76.0 Z13.220 Z01.00"
_EVERYDAY = (
    "I10 E78.5 K21.9 M54.50 F32.A E03.9 F41.9 Z79.82 M19.90 G47.00 J06.9 R53.83 K59.00 D64.9 R42 "
    "M25.561 H25.9 R51.9 M81.0 J30.9 R10.9 H91.90 R07.9 L30.9 M17.11 E53.8 K57.30 R11.0 H40.9 "
    "M79.10 R19.7 B35.1 L57.0 G25.81 K44.9 R32 M25.511 H61.23 J01.90 M54.2 L82.1 K64.8 R26.81"
)
_COURSES = ("stable", "worsening", "recovering")


def make_journeys(n_patients: int = 5_000, *, random_state: int | None = None) -> JourneyTables:
    """Synthetic patients with real ICD-10-CM codes.

    `patients` holds two true groupings, drawn independently. `disease` is the main chronic
    disease; most patients show some of a second one. `course` says when the bad spells fall:
    late (worsening), early (recovering), or seldom and at any time (stable). Worsening and
    recovering patients have the same codes, so only their order tells them apart.

    >>> data = make_journeys(100, random_state=0)
    >>> list(data.events.columns), len(data.to_journeys())
    (['patient', 'time', 'code'], 100)
    """
    if n_patients < 1:
        raise ValueError(f"n_patients must be at least 1, not {n_patients}.")
    rng = np.random.default_rng(random_state)
    disease = rng.choice(len(_DISEASES), n_patients, p=_DISEASE_SHARES)
    course = rng.integers(len(_COURSES), size=n_patients)
    n_visits = 5 + rng.negative_binomial(4, 0.42, n_patients)

    owner = np.repeat(np.arange(n_patients), n_visits)
    first_visit = np.cumsum(n_visits) - n_visits
    progress = (np.arange(len(owner)) - first_visit[owner]) / (n_visits[owner] - 1)
    turn = rng.uniform(0.35, 0.65, n_patients)[owner]
    late = 1 / (1 + np.exp(-10 * (progress - turn)))
    risk = np.choose(course[owner], [0.08, 0.04 + 0.8 * late, 0.84 - 0.8 * late])
    unwell = rng.random(len(owner)) < risk

    # Visits come closer together in a bad spell.
    days = np.cumsum(1 + rng.gamma(2, np.where(unwell, 16, 40)).astype(np.int64))
    days += (rng.integers(730, size=n_patients) - days[first_visit])[owner]
    visit, codes = _draw_codes(rng, disease, owner, unwell)

    ids = np.char.add("P", np.char.zfill(np.arange(1, n_patients + 1).astype(str), 6))
    events = pd.DataFrame(
        {
            "patient": pd.Index(ids).take(owner[visit]),
            "time": (np.datetime64("2018-01-01") + days[visit]).astype("datetime64[s]"),
            "code": codes,
        }
    ).drop_duplicates(ignore_index=True)
    events.attrs["code_systems"] = {"code": "icd10cm"}
    age = rng.normal(np.take(_MEAN_AGES, disease), 10)
    patients = pd.DataFrame(
        {
            "patient": ids,
            "disease": np.take(list(_DISEASES), disease),
            "course": np.take(_COURSES, course),
            "age": age.clip(25, 99).astype(np.int64),
            "sex": rng.choice(["female", "male"], n_patients),
            "site": rng.choice(["North", "South", "East", "West"], n_patients),
        }
    )
    return JourneyTables(events, patients, "Synthetic: no real patient is in this data.")


def _draw_codes(
    rng: np.random.Generator,
    disease: NDArray[np.int64],
    owner: NDArray[np.int64],
    unwell: NDArray[np.bool_],
) -> tuple[NDArray[np.int64], pd.Index]:
    """The visit and the code of every event."""
    n_patients, n_diseases = len(disease), len(_DISEASES)
    visit = np.repeat(np.arange(len(owner)), 2 + rng.poisson(np.where(unwell, 2.6, 1.6)))
    patient, is_unwell = owner[visit], unwell[visit]

    second = (disease + rng.integers(1, n_diseases, n_patients)) % n_diseases
    of_second = rng.random(len(visit)) < 0.5 * rng.beta(1.2, 2.2, n_patients)[patient]
    about = np.where(of_second, second[patient], disease[patient])
    # Pools of codes: routine and acute for each disease, then acute, well and everyday for all.
    pools = [*(pool for pair in _DISEASES.values() for pool in pair), _ACUTE, _WELL, _EVERYDAY]
    acute, well, everyday = range(2 * n_diseases, len(pools))
    specific = rng.random(len(visit)) < rng.beta(5, 7, n_patients)[patient]
    chance = rng.random(len(visit))
    pool = np.where(
        specific,
        2 * about + (is_unwell & (chance < 0.6)),
        np.where(is_unwell, np.where(chance < 0.6, acute, everyday), everyday),
    )
    pool[~specific & ~is_unwell & (chance < 0.2)] = well

    # Half of a patient's everyday codes come from a few standing complaints of their own.
    luck = rng.random(len(visit))
    standing = (pool == everyday) & (rng.random(len(visit)) < 0.5)
    own = rng.random((n_patients, 3))[patient, rng.integers(3, size=len(visit))]
    luck = np.where(standing, own, luck)
    names: list[str] = []
    codes = np.empty(len(visit), np.int64)
    for at, text in enumerate(pools):
        shares = np.cumsum(1 / (np.arange(len(text.split())) + 2))
        codes[pool == at] = len(names) + np.searchsorted(shares, luck[pool == at] * shares[-1])
        names += text.split()
    return visit, pd.Index(names).take(codes)
