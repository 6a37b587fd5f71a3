"""The loaders, on small made-up files that are served on loopback."""

import gzip
import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pooch
import pytest

import idml_widget as iw
from idml_widget.datasets import diabetes130, download, eicu, nhds, physionet2012

EICU = {
    "patient": "patientunitstayid,age,gender,ethnicity,unittype,apacheadmissiondx,"
    "hospitaldischargestatus,hospitaldischargeoffset,unitdischargestatus,unitdischargeoffset\n"
    "1,> 89,Female,Asian,MICU,Sepsis,Alive,2880,Alive,720\n2,40,Male,,SICU,,Expired,60,Expired,60\n"
    "3,50,Male,,SICU,,Alive,60,Alive,60\n",
    "admissionDx": "patientunitstayid,admitdxpath,admitdxname\n1,admission diagnosis|Other|No,No\n"
    "1,admission diagnosis|Operative Organ Systems|Organ System|Respiratory,Respiratory\n",
    "diagnosis": "patientunitstayid,diagnosisoffset,diagnosisstring\n1,-60,lung|failure|acute|x\n",
    "treatment": "patientunitstayid,treatmentoffset,treatmentstring\n1,600,lung|oxygen\n",
    "medication": "patientunitstayid,drugstartoffset,drughiclseqno,drugname\n"
    "1,120,1820,\n2,0,1820,ASPIRIN\n3,0,,UNCODED\n",
}
STAYS = {
    11: "00:00,ICUType,3\n00:00,Age,54\n00:00,Gender,0\n00:00,Weight,-1\n00:30,HR,70\n"
    "03:00,HR,80\n47:00,Na,140\n",
    12: "00:00,ICUType,1\n00:00,Height,-1\n",
}
DIABETES = """\
encounter_id,patient_nbr,race,gender,age,admission_type_id,discharge_disposition_id,\
medical_specialty,diag_1,diag_2,diag_3,metformin,insulin,metformin-pioglitazone,\
readmitted,A1Cresult,change,time_in_hospital,number_inpatient,number_emergency,number_outpatient
100,7,?,Female,[40-50),1,1,?,428,?,?,No,No,No,>30,None,No,1,1,0,0
99,7,?,Female,[30-40),1,1,Cardiology,38,250.83,V27,No,Up,No,<30,>8,Ch,5,0,0,0
101,7,?,Female,[40-50),1,1,?,428,?,?,No,No,No,NO,None,No,2,2,0,0
5,8,Asian,Male,[70-80),1,1,?,428,?,?,No,No,No,NO,None,No,3,0,0,0
"""
MEANINGS = "admission_type_id,description\n1,Emergency\n,\ndischarge_disposition_id,x\n1,Home\n"


def survey_line(age, status, stay, diagnoses, procedures, admission):
    codes = f"{diagnoses:75}{procedures:32}"
    return f"102{age}21901{status}{stay}111  27620{codes}03  885{admission}01     \n"


def write_files(folder):
    for name, text in EICU.items():
        (folder / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    with tarfile.open(folder / "set-a.tar.gz", "w:gz") as archive:
        for stay, rows in STAYS.items():
            content = f"Time,Parameter,Value\n00:00,RecordID,{stay}\n{rows}".encode()
            member = tarfile.TarInfo(f"set-a/{stay}.txt")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    (folder / "Outcomes-a.txt").write_text(
        "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death\n11,9,5,8,7,1\n12,-1,-1,-1,-1,0\n"
    )
    with zipfile.ZipFile(folder / diabetes130._ARCHIVE, "w") as archive:
        archive.writestr("diabetic_data.csv", DIABETES)
        archive.writestr("IDS_mapping.csv", MEANINGS)
    (folder / "NHDS10.PU.txt").write_text(
        survey_line("167", 6, "  121", "0389-486--", "640-", 1)
        + survey_line("211", 9, "   10", "V3000", "", 9)
    )


@pytest.fixture
def requested(tmp_path, monkeypatch):
    """The paths asked of a server that stands in for every publisher."""
    paths = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            paths.append(self.path)

    (served := tmp_path / "served").mkdir()
    write_files(served)
    digests = {
        name: pooch.file_hash(served / name) for name in ("set-a.tar.gz", diabetes130._ARCHIVE)
    }
    monkeypatch.setattr(download, "CHECKSUMS", digests)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("IDML_DATA_HOME", str(tmp_path / "home"))
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for module in (diabetes130, eicu, nhds, physionet2012):
            monkeypatch.setattr(module, "URL", f"http://127.0.0.1:{server.server_port}/")
        yield paths
        server.shutdown()


def test_eicu(requested):
    journeys = iw.datasets.fetch_eicu_demo().to_journeys()
    assert journeys.timeline(1)[["time", "code", "title"]].to_numpy().tolist() == [
        [-1, "diagnosis=lung|failure|acute", "Acute"],
        [-1, "drug=1820", "Aspirin"],
        [10, "treatment=lung|oxygen", "Oxygen"],
    ]
    assert journeys.attributes["organ_system"].fillna("").to_dict() == {1: "Respiratory", 2: ""}
    assert journeys.attributes["age"].tolist() == [90, 40]
    assert not journeys.left_out
    assert journeys.attributes.loc[1, ["stay_days", "unit_days"]].tolist() == [2, 0.5]
    assert "2 stays" in repr(journeys)
    assert journeys.unit == "hours"
    assert journeys.around(0, 0, "9h").to_frame()["time"].tolist() == [2, 0]


def test_physionet_keeps_the_label_out_of_the_events(requested):
    journeys = iw.datasets.fetch_physionet2012().to_journeys()
    assert journeys.to_frame()[["patient", "code", "value"]].to_numpy().tolist() == [
        [11, "HR", 75],
        [11, "Na", 140],
    ]
    labels = journeys.attributes.loc[
        11, ["icu_type", "severity", "outcome", "stay_days", "survival_days"]
    ]
    assert labels.tolist() == ["medical", "SOFA 5-9", "died", 8, 7]


def test_diabetes(requested):
    journeys = iw.datasets.fetch_diabetes130().to_journeys()
    first = journeys.timeline(7).query("visit == 1").set_index("code")["title"]
    assert first.index.tolist() == [
        *("admission=1", "diagnosis=038", "diagnosis=250.83", "diagnosis=V27", "disposition=1"),
        *("drug=insulin|up", "specialty=Cardiology"),
    ]
    assert first[["diagnosis=038", "disposition=1"]].tolist() == ["Septicemia", "Disposition: Home"]
    assert journeys.attributes["age_band"].to_dict() == {7: "under 40"}
    assert len(iw.datasets.fetch_diabetes130(min_encounters=1).patients) == 2


def test_diabetes_as_records(requested):
    records = iw.datasets.fetch_diabetes130(as_records=True)
    assert records.patients.tolist() == [0, 0, 0, 1]
    early = records.where("readmitted=within 30 days", "DX1=038", "drug=insulin", "HbA1c=>8")
    assert early.index.tolist() == [99]


def test_a_download_with_another_checksum_is_not_kept(requested, tmp_path):
    with (tmp_path / "served" / "set-a.tar.gz").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ValueError, match="not the published file"):
        iw.datasets.fetch_physionet2012()
    assert not list((tmp_path / "home").rglob("*.gz"))


def test_nhds(requested):
    table = iw.datasets.fetch_nhds2010()
    columns = ["AGE", "ATYPE", "DIED", "FEMALE", "LOS", "DX1", "DX2", "PR1", "DISCWT"]
    assert table.loc[0, columns].tolist() == [67, 1, 1, 1, 12, "0389", "486", "640", 276]
    assert table.loc[1, columns].dropna().tolist() == [0, 1, 0, "V3000", 276]
    assert len(iw.read_nis(table, where="DX=038.9")) == 1


def test_files_that_are_there_are_not_fetched_again(requested, tmp_path):
    first = iw.datasets.fetch_nhds2010(tmp_path / "mine")
    pd.testing.assert_frame_equal(iw.datasets.fetch_nhds2010(tmp_path / "mine"), first)
    (unpacked := tmp_path / "mine" / "diabetes130").mkdir()
    (unpacked / "diabetic_data.csv.gz").write_bytes(gzip.compress(DIABETES.encode()))
    (unpacked / "IDs_mapping.csv").write_text(MEANINGS)
    assert len(iw.datasets.fetch_diabetes130(tmp_path / "mine").patients) == 1
    assert requested == ["/NHDS10.PU.txt"]


def test_a_failed_download_says_where_to_put_the_file(requested, tmp_path):
    (tmp_path / "served" / "NHDS10.PU.txt").unlink()
    with pytest.raises(OSError, match=r"Save it as .*nhds2010"):
        iw.datasets.fetch_nhds2010()
    assert not list((tmp_path / "home").rglob("*.txt"))


@pytest.mark.parametrize("name", ["eicu_demo", "physionet2012", "diabetes130", "nhds2010"])
def test_a_damaged_file_says_what_to_do(name, requested, tmp_path):
    download.CHECKSUMS.clear()
    for path in (tmp_path / "served").iterdir():
        path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(ValueError, match="Delete it to download it again"):
        getattr(iw.datasets, f"fetch_{name}")()
