"""Diabetes 130-US hospitals, 1999-2008."""

import io
from pathlib import Path, PurePosixPath
from typing import Literal, overload
from zipfile import ZipFile

import numpy as np
import pandas as pd

from idml_widget.data.codes.systems import SYSTEMS
from idml_widget.data.records import Records
from idml_widget.datasets.download import DataHome, Folder
from idml_widget.datasets.journey_tables import JourneyTables, stack_events

URL = "https://archive.ics.uci.edu/static/public/296/"
CREDIT = "Diabetes 130-US hospitals (Strack et al. 2014), under CC BY 4.0."

_ARCHIVE = "diabetes+130-us+hospitals+for+years+1999-2008.zip"
_FILES = ("diabetic_data.csv", "IDs_mapping.csv")
_DIAGNOSES = ("diag_1", "diag_2", "diag_3")
_DOSES = ("Steady", "Up", "Down")
_SEXES = {"Female": "female", "Male": "male"}
_READMITTED = {"<30": "within 30 days", ">30": "later", "NO": "no"}
_EXPIRED = ("11", "19", "20", "21")
_NUMBERED = {"admission_type_id": "admission", "discharge_disposition_id": "disposition"}


@overload
def fetch_diabetes130(
    data_home: DataHome = None,
    *,
    min_encounters: int | None = None,
    as_records: Literal[False] = False,
) -> JourneyTables: ...
@overload
def fetch_diabetes130(
    data_home: DataHome = None, *, min_encounters: int | None = None, as_records: Literal[True]
) -> Records: ...
def fetch_diabetes130(
    data_home: DataHome = None, *, min_encounters: int | None = None, as_records: bool = False
) -> JourneyTables | Records:
    """Hospital encounters of patients with diabetes: 6,339 patients have three or more.

    Events are three ICD-9-CM diagnoses, diabetes drugs with their change of dose, the type of
    admission, the disposition and the specialty. There are no dates, so time is the number of
    the encounter. The reference label is `age_band`, at the first encounter. The outcomes are
    `readmitted` and `died`, after the last.

    With `as_records`, each of all 101,766 encounters is a record, for rules about `readmitted`.
    `min_encounters` is 3 for journeys and 1 for records, unless it is given.
    """
    folder = Folder(data_home, "diabetes130")
    unpacked = [path for name in _FILES if (path := folder.find(name))]
    archive = None if len(unpacked) == len(_FILES) else folder.fetch(URL + _ARCHIVE, _ARCHIVE)
    least = min_encounters if min_encounters is not None else 1 if as_records else 3
    with folder.reading():
        table, mapping = _unzipped(archive) if archive else unpacked
        rows = pd.read_csv(table, dtype=str, keep_default_na=False, na_values=["?"])
        rows = rows.astype({"encounter_id": "int64", "patient_nbr": "int64"})
        rows = rows.sort_values(["patient_nbr", "encounter_id"])
        rows = rows[rows.groupby("patient_nbr")["age"].transform("size") >= least]
        for column in _DIAGNOSES:
            # The publisher stored codes as numbers, so 038 reads 38.
            codes = {c: c.replace(".", "").zfill(3) for c in rows[column].dropna().unique()}
            rows[column] = rows[column].map(codes)
        meanings = _meanings(
            pd.read_csv(mapping, names=["id", "is"], dtype=str, keep_default_na=False)
        )
        if as_records:
            return _records(rows, meanings)
        return JourneyTables(_events(rows, meanings), _patients(rows), CREDIT)


def _meanings(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """The file of meanings is three tables, one below the other, each under its column's name."""
    table = rows["id"].where(rows["id"].str.endswith("_id")).ffill()
    return {c: rows[table == c].set_index("id")["is"].str.strip(" .") for c in _NUMBERED}


def _records(rows: pd.DataFrame, meanings: dict[str, pd.Series]) -> Records:
    doses = rows.loc[:, "metformin":"metformin-pioglitazone"]
    drugs = {
        f"drug{at}": d.map(dict.fromkeys(_DOSES, n)) for at, (n, d) in enumerate(doses.items())
    }
    categories = {
        "readmitted": rows["readmitted"].map(_READMITTED),
        "sex": rows["gender"].map(_SEXES),
        "race": rows["race"],
        **{kind: rows[column].map(meanings[column]) for column, kind in _NUMBERED.items()},
        "specialty": rows["medical_specialty"],
        "HbA1c": rows["A1Cresult"].replace("None", "not measured"),
        "drugs_changed": rows["change"].map({"Ch": "yes", "No": "no"}),
    }
    table = rows.assign(**drugs, **categories, age=rows["age"].str.extract(r"(\d+)")[0])
    return Records(
        table.rename(columns={"time_in_hospital": "stay_days"}).set_index("encounter_id"),
        sets={"DX": list(_DIAGNOSES), "drug": list(drugs)},
        categories=list(categories),
        numbers={
            "age": list(range(10, 100, 10)),
            "stay_days": [2, 4, 8],
            **{f"number_{kind}": [1, 2, 3] for kind in ("inpatient", "emergency", "outpatient")},
        },
        principal={"DX": "diag_1"},
        patient="patient_nbr",
        systems={"DX": "icd9cm"},
        missing=["NULL", "Not Available", "Not Mapped"],
    )


def _unzipped(archive: Path) -> list[io.BytesIO]:
    with ZipFile(archive) as files:
        names = {PurePosixPath(name).name.lower(): name for name in files.namelist()}
        return [io.BytesIO(files.read(names[name.lower()])) for name in _FILES]


def _events(rows: pd.DataFrame, meanings: dict[str, pd.Series]) -> pd.DataFrame:
    icd9, columns = SYSTEMS["icd9cm"], []
    titles: dict[str, str] = {}
    for column in _DIAGNOSES:
        codes = {code: f"diagnosis={icd9.dotted(code)}" for code in rows[column].dropna().unique()}
        titles |= {name: icd9.title(code) for code, name in codes.items()}
        columns.append(rows[column].map(codes))
    for drug, dose in rows.loc[:, "metformin":"metformin-pioglitazone"].items():
        codes = {change: f"drug={drug}|{change.lower()}" for change in _DOSES}
        titles |= {code: f"{drug.capitalize()}, dose {c.lower()}" for c, code in codes.items()}
        columns.append(dose.map(codes))
    for column, kind in _NUMBERED.items():
        own = meanings[column]
        codes = {number: f"{kind}={number}" for number in rows[column].dropna().unique()}
        titles |= {code: f"{kind.capitalize()}: {own.get(n, n)}" for n, code in codes.items()}
        columns.append(rows[column].map(codes))
    columns.append("specialty=" + rows["medical_specialty"])
    encounter = rows.groupby("patient_nbr").cumcount() + 1
    events = stack_events([(rows["patient_nbr"], encounter, codes) for codes in columns], titles)
    events.attrs["time_units"] = {"time": "encounters"}
    return events


def _patients(rows: pd.DataFrame) -> pd.DataFrame:
    first = rows.drop_duplicates("patient_nbr").set_index("patient_nbr").rename_axis("patient")
    last = rows.drop_duplicates("patient_nbr", keep="last").set_axis(first.index)
    decade = first["age"].str.extract(r"(\d+)", expand=False).astype("int64")
    bands = ["under 40", "40-69", "70+"]
    columns = {
        "age_band": pd.cut(decade, [0, 40, 70, np.inf], right=False, labels=bands),
        "age_decade": decade,
        "sex": first["gender"].map(_SEXES),
        "race": first["race"],
        "encounters": rows["patient_nbr"].value_counts().reindex(first.index),
        "readmitted": last["readmitted"].map(_READMITTED),
        "died": last["discharge_disposition_id"].isin(_EXPIRED),
    }
    return pd.DataFrame(columns).reset_index()
