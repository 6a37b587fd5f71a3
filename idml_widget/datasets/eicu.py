"""The demo of the eICU Collaborative Research Database."""

from pathlib import Path

import pandas as pd

from idml_widget.datasets.download import DataHome, Folder
from idml_widget.datasets.journey_tables import JourneyTables, of_stays, stack_events

URL = "https://physionet.org/files/eicu-crd-demo/2.0.1/"
CREDIT = "eICU Collaborative Research Database demo (Pollard et al. 2018), under the ODbL."

_STAY = "patientunitstayid"
_TABLES = ("patient", "admissionDx", "diagnosis", "treatment", "medication")
_ATTRIBUTES = {
    "age": "age",
    "gender": "sex",
    "ethnicity": "ethnicity",
    "unittype": "unit",
    "apacheadmissiondx": "admission_diagnosis",
    "hospitaldischargestatus": "outcome",
    "hospitaldischargeoffset": "stay_days",
    "unitdischargestatus": "unit_outcome",
    "unitdischargeoffset": "unit_days",
}


def fetch_eicu_demo(data_home: DataHome = None) -> JourneyTables:
    """2,378 stays in intensive care. Each `patient` is a stay, and one person may have several.

    Events are diagnoses and treatments, cut to three levels, and drugs by HICL number. Time is in
    hours from admission to the unit, and a visit is six hours. The reference label is
    `organ_system`, the reason for admission, given for the five commonest. Age 90 stands for
    any age over 89. The outcomes are `outcome` and `unit_outcome`, at `stay_days` and `unit_days`
    after admission to the unit.
    """
    folder = Folder(data_home, "eicu_demo")
    files = {name: folder.fetch(f"{URL}{name}.csv.gz", f"{name}.csv.gz") for name in _TABLES}
    with folder.reading():
        events = _events(files)
        patients = _patients(files)
    patients = patients[patients["patient"].isin(events["patient"])]
    return JourneyTables(events, patients.sort_values("patient", ignore_index=True), CREDIT, 6)


def _events(files: dict[str, Path]) -> pd.DataFrame:
    parts, titles = [], {}
    for kind in ("diagnosis", "treatment"):
        rows = pd.read_csv(files[kind], usecols=[_STAY, f"{kind}offset", f"{kind}string"]).dropna()
        levels = {path: path.split("|")[:3] for path in rows[f"{kind}string"].unique()}
        codes = {path: f"{kind}={'|'.join(cut)}" for path, cut in levels.items()}
        for path, cut in levels.items():
            titles[codes[path]] = cut[-1][:1].upper() + cut[-1][1:]
        parts.append((rows[_STAY], rows[f"{kind}offset"] / 60, rows[f"{kind}string"].map(codes)))

    columns = [_STAY, "drugstartoffset", "drughiclseqno"]
    drugs = pd.read_csv(files["medication"], usecols=[*columns, "drugname"]).dropna(subset=columns)
    drugs["code"] = "drug=" + drugs["drughiclseqno"].astype("int64").astype(str)
    parts.append((drugs[_STAY], drugs["drugstartoffset"] / 60, drugs["code"]))
    commonest_names = drugs.value_counts(["code", "drugname"]).groupby("code").idxmax()
    titles |= {code: name.capitalize() for code, name in commonest_names}
    return of_stays(stack_events(parts, titles))


def _patients(files: dict[str, Path]) -> pd.DataFrame:
    stays = pd.read_csv(files["patient"], usecols=[_STAY, *_ATTRIBUTES], dtype={"age": str})
    reasons = pd.read_csv(files["admissionDx"], usecols=[_STAY, "admitdxpath", "admitdxname"])
    organs = reasons[reasons["admitdxpath"].str.contains("|Organ System|", regex=False)]
    organs = organs.drop_duplicates(_STAY).set_index(_STAY)["admitdxname"]
    organs = organs[organs.isin(organs.value_counts().index[:5])]
    patients = stays[[_STAY, *_ATTRIBUTES]].rename(columns={_STAY: "patient", **_ATTRIBUTES})
    patients.insert(1, "organ_system", patients["patient"].map(organs))
    patients["age"] = pd.to_numeric(patients["age"].replace("> 89", "90"))
    patients[["stay_days", "unit_days"]] /= 24 * 60
    return patients
