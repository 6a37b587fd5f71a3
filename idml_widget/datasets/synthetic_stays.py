"""Made-up stays in intensive care, laid out as PhysioNet's, with three kinds of shock."""

import numpy as np
import pandas as pd

from idml_widget.datasets.journey_tables import JourneyTables, of_stays
from idml_widget.datasets.physionet2012 import FOLLOW_UP, TITLES

_KINDS = ("no shock", "quick recovery", "kidney and liver failure", "respiratory failure")
_SHARES = (0.55, 0.2, 0.11, 0.14)
_DEATH_RATES = (0.1, 0.07, 0.75, 0.36)  # cumulative hazards by the end of follow-up
_RECOVERY_HOURS = (1, 7, 90, 40)
# For each measurement: its usual level, its spread on the log scale, the hours between readings,
# and how many spreads each kind of shock moves it at its onset.
_MEASUREMENTS = {
    "Lactate": (1.1, 0.2, 5, (5, 8, 5.5)),
    "MAP": (82, 0.08, 2, (-1.5, -3, -2)),
    "HR": (84, 0.1, 2, (0.5, 2, 2.5)),
    "Temp": (37, 0.01, 4, (-2, -1, 3)),
    "pH": (7.4, 0.004, 5, (-1, -4, -2.5)),
    "HCO3": (25, 0.09, 10, (0, -4, -1)),
    "Creatinine": (0.9, 0.3, 10, (0, 4, 0.5)),
    "Bilirubin": (0.7, 0.4, 16, (0, 4, 0.5)),
    "Platelets": (220, 0.25, 10, (-1, -3, 0)),
    "WBC": (10, 0.25, 10, (0, 1, 2.5)),
    "PaO2": (115, 0.18, 5, (3, 0, -3)),
    "FiO2": (0.38, 0.14, 4, (0.5, 1, 4)),
    "Urine": (95, 0.4, 3, (1.5, -4, -0.5)),
}
_HOURS = 48


def make_stays(n_stays: int = 2_000, *, random_state: int | None = None) -> JourneyTables:
    """Synthetic measurements over 48 hours, with the outcomes that `fetch_physionet2012` has.

    In nearly half of the stays lactate rises on the first day. `shock` is the true kind.

    >>> make_stays(50, random_state=0).to_journeys().around("Lactate>2", 0, "24h").unit
    'hours'
    """
    if n_stays < 1:
        raise ValueError(f"n_stays must be at least 1, not {n_stays}.")
    rng = np.random.default_rng(random_state)
    kind = rng.choice(len(_KINDS), n_stays, p=_SHARES)
    onset, depth = rng.uniform(0, 14, n_stays), rng.gamma(16, 1 / 16, n_stays)
    parts = []
    for code, (level, spread, gap, shifts) in _MEASUREMENTS.items():
        stay = np.arange(n_stays).repeat(rng.poisson(_HOURS / gap, n_stays))
        time = rng.integers(_HOURS * 60, size=len(stay)) / 60
        since = time - onset[stay]
        shock = (
            (since >= 0)
            * depth[stay]
            * np.exp(-since.clip(0) / np.take(_RECOVERY_HOURS, kind[stay]))
        )
        score = 0.7 * (rng.normal(size=n_stays)[stay] + rng.normal(size=len(stay)))
        value = level * np.exp(spread * (score + shock * np.take((0, *shifts), kind[stay])))
        value = value.clip(0.21, 1) if code == "FiO2" else value
        digits = 0 if level > 50 else 1 if level > 8 else 2
        columns = {"patient": stay + 1, "time": time, "code": code, "value": value.round(digits)}
        parts.append(pd.DataFrame(columns))
    events = pd.concat(parts).sort_values(["patient", "time"], kind="stable", ignore_index=True)
    events.attrs["code_titles"] = {code: TITLES[code] for code in _MEASUREMENTS if code in TITLES}

    age = rng.normal(np.take((63, 67, 60, 66), kind), 14).clip(18, 90).round()
    hazard = np.take(_DEATH_RATES, kind) * depth * np.exp(0.025 * (age - 64))
    death = np.ceil(2 + (FOLLOW_UP - 2) * (rng.exponential(size=n_stays) / hazard) ** 2.5)
    discharge = np.ceil(2 + rng.gamma(2, np.take((3, 3, 9, 7), kind)))
    sofa = rng.poisson(np.take((4, 7, 12, 9), kind) * depth).clip(0, 24).astype(float)
    patients = {
        "patient": np.arange(n_stays) + 1,
        "shock": np.take(_KINDS, kind),
        "icu_type": np.where(
            rng.random(n_stays) < np.take((0.15, 0.6, 0.04, 0.06), kind),
            "cardiac surgery recovery",
            rng.choice(["medical", "surgical", "coronary care"], n_stays, p=(0.5, 0.33, 0.17)),
        ),
        "sofa": np.where(rng.random(n_stays) < 0.04, np.nan, sofa),
        "age": age,
        "sex": rng.choice(["female", "male"], n_stays, p=(0.44, 0.56)),
        "outcome": np.where(death <= discharge, "died", "survived"),
        "stay_days": np.minimum(death, discharge),
        "died_in_90_days": death <= FOLLOW_UP,
        "follow_up_days": np.minimum(death, FOLLOW_UP),
    }
    credit = "Synthetic: no real patient is in this data."
    return JourneyTables(of_stays(events), pd.DataFrame(patients), credit, 4)
