"""Every recipe in the docs, run as printed on made-up tables."""

import re
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

RECIPES = Path(__file__).parents[2] / "docs" / "recipes.md"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(heading, files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, pd.DataFrame):
                content.to_parquet(path)
            else:
                pd.read_csv(StringIO(content), dtype=str).to_csv(path, index=False)
        monkeypatch.chdir(tmp_path)
        imports, *sections = RECIPES.read_text(encoding="utf-8").split("\n## ")
        (section,) = (text for text in sections if text.startswith(f"{heading}\n"))
        names = {}
        exec("".join(re.findall(r"(?s)```python\n(.*?)```", imports + section)), names)
        return names["journeys"], names.get("records")

    return run


def test_claims(run):
    claims = (
        "member_id,service_date,age,sex,readmitted,DX1,DX2\n"
        "01,2024-01-01,70,F,1,I509,E119\n01,2024-01-03,70,F,0,I10,\n02,2024-02-01,20,M,0,J449,\n"
    )
    journeys, records = run("A claims table", {"claims.csv": claims})
    assert journeys.timeline("01").query("visit == 1")["code"].tolist() == ["E11.9", "I10", "I50.9"]
    assert journeys.attributes["age"].tolist() == [70, 20]
    assert len(records.where("DX1=I50.9", "readmitted=1", "age=70-79")) == 1


def test_mimic_iii(run):
    files = {
        "diagnoses_icd.csv.gz": "SUBJECT_ID,HADM_ID,ICD9_CODE\n1,9,0389\n1,8,4280\n",
        "procedures_icd.csv.gz": "SUBJECT_ID,HADM_ID,ICD9_CODE\n1,8,0040\n",
        "admissions.csv.gz": "SUBJECT_ID,HADM_ID,ADMITTIME,ADMISSION_TYPE,HOSPITAL_EXPIRE_FLAG\n"
        "1,9,2164-10-23 21:09:00,EMERGENCY,0\n1,8,2165-01-01 08:00:00,ELECTIVE,1\n",
        "patients.csv.gz": "SUBJECT_ID,GENDER\n1,F\n",
    }
    journeys, records = run("MIMIC-III", files)
    assert journeys.timeline(1)["code"].tolist() == ["DX=038.9", "DX=428.0", "PR=00.40"]
    assert records.where("DX=428.0", "PR=00.40", "hospital_expire_flag=1").index.tolist() == ["8"]


def test_mimic_iv(run):
    files = {
        "hosp/diagnoses_icd.csv.gz": "subject_id,hadm_id,icd_code,icd_version\n"
        "1,8,0389   ,9\n1,9,I509   ,10\n",
        "hosp/admissions.csv.gz": "subject_id,hadm_id,admittime,hospital_expire_flag\n"
        "1,8,2180-05-06 22:23:00,0\n1,9,2181-01-01 00:00:00,1\n",
        "hosp/patients.csv.gz": "subject_id,gender,anchor_age\n1,F,52\n",
    }
    journeys, records = run("MIMIC-IV", files)
    titles = ["Unspecified septicemia", "Heart failure, unspecified"]
    assert journeys.timeline(1)["title"].tolist() == titles
    assert records.to_frame()["DX"].tolist() == [("038.9",), ("Elixhauser CHF", "I50.9")]


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_omop(case, run):
    files = {
        "condition_occurrence.csv": "person_id,condition_concept_id,condition_start_date\n"
        "1,11,2020-01-01\n1,0,2020-01-01\n",
        "drug_exposure.csv": "person_id,drug_concept_id,drug_exposure_start_date\n"
        "1,12,2020-01-02\n",
        "measurement.csv": "person_id,measurement_concept_id,measurement_date,value_as_number,"
        "unit_concept_id\n1,13,2020-01-03,7.5,21\n1,13,2020-01-03,58,22\n1,13,2020-01-04,,0\n",
        "CONCEPT.csv": "concept_id\tconcept_name\n0\tNone\n11\tDiabetes\n12\tMetformin\n"
        "13\tHbA1c\n21\tpercent\n22\tmmol/mol\n8532\tFEMALE\n",
        "person.csv": "person_id,year_of_birth,gender_concept_id,race_concept_id\n1,1950,8532,0\n",
    }
    lines = {name: text.partition("\n") for name, text in files.items()}
    journeys, _ = run("OMOP", {name: f"{case(own[0])}\n{own[2]}" for name, own in lines.items()})
    titles = ["Diabetes", "Metformin", "HbA1c, percent", "HbA1c, mmol/mol", "HbA1c"]
    assert journeys.timeline(1)["title"].tolist() == titles
    assert journeys.timeline(1)["value"].dropna().tolist() == [7.5, 58]
    assert journeys.attributes.iloc[0].dropna().tolist() == [1950, "FEMALE"]


@pytest.mark.parametrize("has_values", [True, False])
def test_meds(has_values, run):
    times = [None, "1950-05-05 00:00", "2020-01-01 08:00", "2020-01-01 20:00", "2020-02-01 00:00"]
    shard = pd.DataFrame(
        {
            "subject_id": 1,
            "time": pd.to_datetime(times),
            "code": ["GENDER//F", "MEDS_BIRTH", "LAB//HR", "LAB//HR", "MEDS_DEATH"],
            "numeric_value": pd.array([None, None, 70, 80, None], "float32"),
        }
    ).iloc[:, : 3 + has_values]
    files = {
        "data/train/0.parquet": shard,
        "data/held_out/0.parquet": shard.assign(subject_id=2).head(4),
        "metadata/codes.parquet": pd.DataFrame({"code": ["LAB//HR"], "description": "Heart rate"}),
    }
    journeys, _ = run("MEDS", files)
    assert journeys.vocabulary["title"].tolist() == ["Heart rate"]
    assert journeys.timeline(2)["value"].dropna().tolist() == [75] * has_values
    assert journeys.attributes["died"].tolist() == [True, False]


def test_synthea(run):
    head = "START,PATIENT,CODE,DESCRIPTION\n"
    files = {
        "csv/conditions.csv": head + "2020-01-01,a-1,44054006,Diabetes\n",
        "csv/medications.csv": head + "2020-01-01T10:00:00Z,a-1,860975,Metformin\n",
        "csv/procedures.csv": head + "2020-03-01T10:00:00Z,a-1,73761001,Colonoscopy\n",
        "csv/observations.csv": "DATE,PATIENT,CODE,DESCRIPTION,VALUE,TYPE\n"
        "2020-01-01T10:00:00Z,a-1,4548-4,HbA1c,7.5,numeric\n"
        "2021-01-01T10:00:00Z,a-1,69453-9,Cause of Death,Stroke,text\n",
        "csv/patients.csv": "Id,BIRTHDATE,DEATHDATE,LAST,GENDER,RACE\na-1,1950-01-01,,Doe,F,x\n",
    }
    journeys, _ = run("Synthea", files)
    timeline = journeys.without("procedure").timeline("a-1")
    assert timeline["title"].tolist() == ["Diabetes", "Metformin", "HbA1c"]
    assert timeline["visit"].tolist() == [1, 1, 1]
    assert journeys.attributes.loc["a-1", "GENDER"] == "F"
