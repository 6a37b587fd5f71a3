"""Set A of the PhysioNet/Computing in Cardiology Challenge 2012."""

import io
import tarfile
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from idml_widget.datasets.download import DataHome, Folder
from idml_widget.datasets.journey_tables import JourneyTables, of_stays

URL = "https://physionet.org/files/challenge-2012/1.0.0/"
CREDIT = "PhysioNet/CinC Challenge 2012, set A (Silva et al. 2012), under ODC-By."

FOLLOW_UP = 90  # days

_DESCRIPTORS = ["RecordID", "ICUType", "Age", "Gender", "Height"]
_UNITS = {1: "coronary care", 2: "cardiac surgery recovery", 3: "medical", 4: "surgical"}
TITLES = {
    "ALP": "Alkaline phosphatase",
    "ALT": "Alanine transaminase",
    "AST": "Aspartate transaminase",
    "BUN": "Blood urea nitrogen",
    "DiasABP": "Diastolic blood pressure, invasive",
    "FiO2": "Fraction of inspired oxygen",
    "GCS": "Glasgow Coma Scale",
    "HCO3": "Bicarbonate",
    "HCT": "Haematocrit",
    "HR": "Heart rate",
    "K": "Potassium",
    "MAP": "Mean arterial pressure, invasive",
    "MechVent": "Mechanical ventilation",
    "Mg": "Magnesium",
    "NIDiasABP": "Diastolic blood pressure, non-invasive",
    "NIMAP": "Mean arterial pressure, non-invasive",
    "NISysABP": "Systolic blood pressure, non-invasive",
    "Na": "Sodium",
    "PaCO2": "Arterial carbon dioxide pressure",
    "PaO2": "Arterial oxygen pressure",
    "RespRate": "Respiration rate",
    "SaO2": "Oxygen saturation",
    "SysABP": "Systolic blood pressure, invasive",
    "Temp": "Temperature",
    "Urine": "Urine output",
    "WBC": "White blood cell count",
}


def fetch_physionet2012(data_home: DataHome = None) -> JourneyTables:
    """The first 48 hours of 3,997 stays in intensive care, each taken as a patient.

    Events are measurements with their values. Time is in hours from admission, and a visit is
    four hours. The reference labels are `icu_type` and `severity`, the SOFA score in three bands.
    The outcomes are `outcome` in hospital, `stay_days`, and `survival_days` from admission to a
    recorded death, in hospital or later. That is missing for those not known to have died.
    `died_in_90_days` and `follow_up_days`, for survival curves, take those as alive on day 90.
    """
    folder = Folder(data_home, "physionet2012")
    archive, outcomes = (folder.fetch(URL + n, n) for n in ("set-a.tar.gz", "Outcomes-a.txt"))
    with folder.reading():
        rows = _read_stays(archive)
        rows = rows[rows["value"] >= 0]  # -1 is unknown.
        describes = rows["code"].isin(_DESCRIPTORS)
        events = rows[~describes].reset_index(drop=True)
        patients = _patients(rows[describes], pd.read_csv(outcomes, index_col="RecordID"))
    events.attrs["code_titles"] = dict(TITLES)
    patients = patients[patients["patient"].isin(events["patient"])].reset_index(drop=True)
    return JourneyTables(of_stays(events), patients, CREDIT, 4)


def _read_stays(archive: Path) -> pd.DataFrame:
    """The files of all stays, parsed as one."""
    stays = {}
    with tarfile.open(archive) as tar:
        for member in tar:
            name = PurePosixPath(member.name)
            if name.suffix == ".txt" and name.stem.isdigit() and (file := tar.extractfile(member)):
                stays[int(name.stem)] = [line for line in file.read().splitlines()[1:] if line]
    ids = sorted(stays)
    text = b"\n".join(b"\n".join(stays[stay]) for stay in ids).replace(b":", b",")
    rows = pd.read_csv(io.BytesIO(text), names=["hour", "minute", "code", "value"])
    return pd.DataFrame(
        {
            "patient": np.repeat(ids, [len(stays[stay]) for stay in ids]),
            "time": rows["hour"] + rows["minute"] / 60,
            "code": rows["code"],
            "value": rows["value"],
        }
    ).dropna()


def _patients(descriptors: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    known = descriptors.groupby(["patient", "code"])["value"].first().unstack()
    known = known.reindex(columns=_DESCRIPTORS)
    outcomes = outcomes.reindex(known.index)
    sofa = outcomes["SOFA"].where(outcomes["SOFA"] >= 0)
    bands = ["SOFA 0-4", "SOFA 5-9", "SOFA 10+"]
    survival = outcomes["Survival"].where(outcomes["Survival"] >= 0)
    columns = {
        "icu_type": known["ICUType"].map(_UNITS),
        "severity": pd.cut(sofa, [0, 5, 10, np.inf], right=False, labels=bands),
        "sofa": sofa,
        "age": known["Age"],
        "sex": known["Gender"].map({0: "female", 1: "male"}),
        "outcome": outcomes["In-hospital_death"].map({0: "survived", 1: "died"}),
        "stay_days": outcomes["Length_of_stay"].where(outcomes["Length_of_stay"] >= 0),
        "survival_days": survival,
        "died_in_90_days": survival <= FOLLOW_UP,
        "follow_up_days": survival.fillna(FOLLOW_UP).clip(upper=FOLLOW_UP),
        "saps": outcomes["SAPS-I"].where(outcomes["SAPS-I"] >= 0),
    }
    return pd.DataFrame(columns).reset_index()
