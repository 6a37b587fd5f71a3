"""Made-up discharges in which the causes of death are known."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.codes.systems import SYSTEMS
from idml_widget.data.ragged import run_starts, starts_of
from idml_widget.datasets.discharge_table import discharge_table

Marks = NDArray[np.bool_]

# The share of records with each code at the age of 60, and whether it grows with age.
_CHRONIC = {
    **{"401.9": 0.33, "272.4": 0.18, "250.00": 0.14, "414.01": 0.11, "428.0": 0.11, "496": 0.1},
    **{"427.31": 0.1, "244.9": 0.08, "585.9": 0.05, "715.90": 0.04, "733.00": 0.03, "412": 0.04},
    **{"250.02": 0.02, "250.60": 0.015, "250.40": 0.01, "250.30": 0.0003},
}
_ANY_AGE = {
    **{"530.81": 0.12, "305.1": 0.11, "285.9": 0.12, "311": 0.07, "599.0": 0.07, "584.9": 0.08},
    **{"486": 0.06, "276.8": 0.06, "278.00": 0.06, "276.51": 0.05, "493.90": 0.05, "276.1": 0.04},
    **{"300.00": 0.04, "518.81": 0.03, "038.9": 0.025, "786.59": 0.02, "250.01": 0.008},
}
_PROCEDURES = {"99.04": 0.06, "38.93": 0.04, "88.56": 0.035, "45.16": 0.02, "39.95": 0.02}

# Each rule multiplies the odds of death. The parts of a combination do nothing on their own.
_PLANTED = {
    ("DX=518.81",): 12.0,
    ("DX=038.9",): 6.0,
    ("DX=428.0", "DX=584.9"): 8.0,
    ("DX=285.9", "DX=427.31", "DX=496"): 30.0,
}
_DECOYS = {
    ("DX=518.81", "PR=96.04"): "Intubation comes with respiratory failure, and adds nothing to it.",
    ("DX=038.9", "DX=995.91"): "Sepsis is coded beside septicemia, and adds nothing to it.",
    ("DX=530.81",): "Reflux is common among the dead only because it is common.",
    ("DX=994.1",): "Everyone who drowned died, but there are at most five of them.",
}
_COLUMNS = 15
_RARE_CODES = {"icd9cm": 6_000, "icd9pcs": 2_000}


def make_discharges(n_records: int = 100_000, *, random_state: int | None = None) -> pd.DataFrame:
    """Synthetic adult discharges in the layout of the NIS, ready for `read_nis`.

    Death depends on four rules and nothing else: two single diagnoses, a pair and a triple.
    `attrs["planted"]` lists them, each as its `antecedents`, `consequent` and `odds_ratio`.
    `attrs["decoys"]` lists rules that look as good and are not, each with the reason `why`.

    >>> make_discharges(1_000, random_state=0).attrs["planted"][2]["antecedents"]
    ['DX=428.0', 'DX=584.9']
    """
    if n_records < 1:
        raise ValueError(f"n_records must be at least 1, not {n_records}.")
    rng = np.random.default_rng(random_state)

    def chance(share: float | NDArray[np.floating]) -> Marks:
        return rng.random(n_records, np.float32) < share

    age = (18 + 82 * rng.beta(2.3, 2.1, n_records)).astype(np.int64)
    ageing = ((age / 60) ** 1.5).astype(np.float32)
    dx = {code: chance(share * ageing) for code, share in _CHRONIC.items()}
    dx |= {code: chance(share) for code, share in _ANY_AGE.items()}
    diabetic = np.zeros(n_records, bool)
    for code in [code for code in reversed(dx) if code.startswith("250")]:
        dx[code] &= ~diabetic
        diabetic |= dx[code]
    dx["995.91"] = dx["038.9"] & chance(0.6)
    dx["994.1"] = np.zeros(n_records, bool)
    dx["994.1"][rng.choice(n_records, min(5, n_records // 1000), replace=False)] = True
    pr = {code: chance(share) for code, share in _PROCEDURES.items()}
    pr["96.04"] = dx["518.81"] & chance(0.4)

    odds = np.full(n_records, 0.012)
    for items, ratio in _PLANTED.items():
        odds[np.all([dx[item.removeprefix("DX=")] for item in items], axis=0)] *= ratio
    died = chance(odds / (1 + odds)) | dx["994.1"]
    severe = dx["518.81"] | dx["038.9"] | dx["584.9"]
    atype = rng.choice([1, 2, 3, 5], n_records, p=[0.56, 0.18, 0.25, 0.01])
    table = discharge_table(
        age=age,
        atype=np.where(chance(0.04), np.nan, atype),
        died=np.where(chance(0.003), np.nan, died),
        female=chance(0.54),
        los=rng.lognormal(np.where(severe, 1.8, 1.2), 0.75).astype(np.int64).clip(0, 365),
        diagnoses=_columns(rng, dx, "icd9cm", 1 + rng.poisson(3.8, n_records)),
        procedures=_columns(rng, pr, "icd9pcs", rng.geometric(0.43, n_records) - 1),
        weight=rng.uniform(4.2, 5.8, 60).round(4)[rng.integers(60, size=n_records)],
    )
    table.attrs["planted"] = [
        {"antecedents": list(items), "consequent": "DIED=1", "odds_ratio": ratio}
        for items, ratio in _PLANTED.items()
    ]
    table.attrs["decoys"] = [
        {"antecedents": list(items), "consequent": "DIED=1", "why": why}
        for items, why in _DECOYS.items()
    ]
    return table


def _columns(
    rng: np.random.Generator, common: Mapping[str, Marks], system: str, n_rare: NDArray[np.int64]
) -> list[pd.api.extensions.ExtensionArray]:
    """Each record's common codes and `n_rare` others, shuffled and filled in from the left."""
    names = [code.replace(".", "") for code in common]
    rare = _rare_codes(system, names)
    # A record never has so many codes that one with a part in a rule must be dropped.
    n_rare = np.minimum(n_rare, (_COLUMNS - np.sum(list(common.values()), axis=0)).clip(0))
    ranks = (30 * (1 + len(rare) / 30) ** rng.random(n_rare.sum()) - 30).astype(np.int64)
    keys = [np.flatnonzero(marks) << 32 | at for at, marks in enumerate(common.values())]
    keys.append(np.arange(len(n_rare)).repeat(n_rare) << 32 | len(names) + ranks)
    pairs = np.sort(np.concatenate(keys))
    pairs = pairs[run_starts(pairs)]
    pairs = np.sort(pairs | rng.integers(1 << 16, size=len(pairs)) << 16)
    starts = starts_of(np.bincount(pairs >> 32, minlength=len(n_rare)))
    codes, all_names = np.append(pairs & 0xFFFF, -1), pd.Series([*names, *rare]).array
    places = (
        np.where(starts[:-1] + at < starts[1:], starts[:-1] + at, -1) for at in range(_COLUMNS)
    )
    return [all_names.take(codes[place], allow_fill=True) for place in places]


def _rare_codes(system: str, common: list[str]) -> list[str]:
    """Real codes that fit any adult, always in the same order."""
    one_sex_or_age = {
        "icd9cm": ("17", "18", "21", "22", "23", "25", "6", "74", "75", "76", "77", "E", "V"),
        "icd9pcs": ("6", "70", "71", "72", "73", "74", "75", "85"),
    }[system]
    codes = sorted(SYSTEMS[system].titles().keys() - set(common))
    codes = [code for code in codes if not code.startswith(one_sex_or_age)]
    # Codes for an unspecified form of a disease are the commonest in real data too.
    order = np.random.default_rng(0).random(len(codes)) - [0.1 * (c[-1] == "9") for c in codes]
    return [codes[at] for at in order.argsort()[: _RARE_CODES[system]]]
