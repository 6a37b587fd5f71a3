"""Diabetes 130-US hospitals, 1999-2008."""

import io
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import numpy as np
import pandas as pd

from idml_widget.data.codes.systems import SYSTEMS
from idml_widget.datasets.download import DataHome, Folder
from idml_widget.datasets.journey_tables import JourneyTables, stack_events

URL = "https://archive.ics.uci.edu/static/public/296/"
CREDIT = "Diabetes 130-US hospitals (Strack et al. 2014), under CC BY 4.0."

_ARCHIVE = "diabetes+130-us+hospitals+for+years+1999-2008.zip"
_FILES = ("diabetic_data.csv", "IDs_mapping.csv")
_NUMBERED = {"admission_type_id": "admission", "discharge_disposition_id": "disposition"}


def fetch_diabetes130(data_home: DataHome = None, *, min_encounters: int = 3) -> JourneyTables:
    """Hospital encounters of patients with diabetes: 6,339 patients have three or more.

    Events are three ICD-9-CM diagnoses, diabetes drugs with their change of dose, the type of
    admission, the disposition and the specialty. There are no dates, so time is the number of
    the encounter. The reference label is `age_band`, at the first encounter.
    """
    folder = Folder(data_home, "diabetes130")
    unpacked = [path for name in _FILES if (path := folder.find(name))]
    archive = None if len(unpacked) == len(_FILES) else folder.fetch(URL + _ARCHIVE, _ARCHIVE)
    with folder.reading():
        table, mapping = _unzipped(archive) if archive else unpacked
        rows = pd.read_csv(table, dtype=str, keep_default_na=False, na_values=["?"])
        rows = rows.astype({"encounter_id": "int64", "patient_nbr": "int64"})
        rows = rows.sort_values(["patient_nbr", "encounter_id"])
        rows = rows[rows.groupby("patient_nbr")["age"].transform("size") >= min_encounters]
        meanings = pd.read_csv(mapping, names=["id", "meaning"], dtype=str, keep_default_na=False)
        return JourneyTables(_events(rows, meanings), _patients(rows), CREDIT)


def _unzipped(archive: Path) -> list[io.BytesIO]:
    with ZipFile(archive) as files:
        names = {PurePosixPath(name).name.lower(): name for name in files.namelist()}
        return [io.BytesIO(files.read(names[name.lower()])) for name in _FILES]


def _events(rows: pd.DataFrame, meanings: pd.DataFrame) -> pd.DataFrame:
    icd9, columns = SYSTEMS["icd9cm"], []
    titles: dict[str, str] = {}
    for column in ("diag_1", "diag_2", "diag_3"):
        # The publisher stored codes as numbers, so 038 reads 38.
        bare = {c: c.replace(".", "").zfill(3) for c in rows[column].dropna().unique()}
        codes = {written: f"diagnosis={icd9.dotted(code)}" for written, code in bare.items()}
        titles |= {codes[written]: icd9.title(code) for written, code in bare.items()}
        columns.append(rows[column].map(codes))
    for drug, dose in rows.loc[:, "metformin":"metformin-pioglitazone"].items():
        codes = {change: f"drug={drug}|{change.lower()}" for change in ("Steady", "Up", "Down")}
        titles |= {code: f"{drug.capitalize()}, dose {c.lower()}" for c, code in codes.items()}
        columns.append(dose.map(codes))
    # The file of meanings is three tables, one below the other, each under its column's name.
    table = meanings["id"].where(meanings["id"].str.endswith("_id")).ffill()
    for column, kind in _NUMBERED.items():
        own = meanings[table == column].set_index("id")["meaning"].str.strip(" .")
        codes = {number: f"{kind}={number}" for number in rows[column].dropna().unique()}
        titles |= {code: f"{kind.capitalize()}: {own.get(n, n)}" for n, code in codes.items()}
        columns.append(rows[column].map(codes))
    columns.append("specialty=" + rows["medical_specialty"])
    encounter = rows.groupby("patient_nbr").cumcount() + 1
    return stack_events([(rows["patient_nbr"], encounter, codes) for codes in columns], titles)


def _patients(rows: pd.DataFrame) -> pd.DataFrame:
    first = rows.drop_duplicates("patient_nbr").set_index("patient_nbr").rename_axis("patient")
    decade = first["age"].str.extract(r"(\d+)", expand=False).astype("int64")
    bands = ["under 40", "40-69", "70+"]
    columns = {
        "age_band": pd.cut(decade, [0, 40, 70, np.inf], right=False, labels=bands),
        "age_decade": decade,
        "sex": first["gender"].map({"Female": "female", "Male": "male"}),
        "race": first["race"],
        "encounters": rows["patient_nbr"].value_counts().reindex(first.index),
    }
    return pd.DataFrame(columns).reset_index()
