"""Groups of codes: CCSR, the comorbidity indices and the user's own."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.data.codes import ccsr

CCSR = """\
'ICD-10-CM CODE','Default CCSR CATEGORY IP','CCSR CATEGORY 1','CCSR CATEGORY 1 DESCRIPTION',\
'CCSR CATEGORY 2','CCSR CATEGORY 2 DESCRIPTION','Rationale for Default Assignment'
'I110','CIR019','CIR008',Hypertension with complications,'CIR019',Heart failure,x
'I509','CIR019','CIR019',Heart failure,' ',,x
'E119','END002','END002',Diabetes without complication,'END005',"Diabetes mellitus, Type 2",x
"""


def records_of(cells, **options):
    return iw.Records(pd.DataFrame({"DX": cells}), sets="DX", **options)


def implied_by(records, name):
    own = records.implied[records.match(name)]
    return set(records.items["name"].iloc[own[own >= 0]])


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("IDML_DATA_HOME", str(tmp_path / "default"))
    monkeypatch.setattr(ccsr, "_chosen", None)
    (tmp_path / "mine" / "ccsr").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "mine" / "ccsr" / "DXCCSR_v2022-1.zip", "w") as archive:
        archive.writestr("DXCCSR_v2022-1.CSV", CCSR)
    return tmp_path / "mine"


def test_ccsr_gives_every_category_of_a_code_once_it_is_fetched(home):
    options = {"systems": "icd10cm", "roll_up": "ccsr"}
    with pytest.raises(ValueError, match=r"fetch_ccsr\(\)"):
        records_of(["I110"], **options)
    assert len(iw.datasets.fetch_ccsr(home)) == 5
    records = records_of(["I110", "I509", "E119"], **options)
    assert records.where("DX=CCSR CIR019").index.tolist() == [0, 1]
    assert records.items.set_index("name").at["DX=CCSR END005", "title"].endswith(", Type 2")
    events = pd.DataFrame({"patient": [1], "time": 1, "code": "I110"})
    timeline = iw.Journeys(events, codes="code", **options).timeline(1)
    assert timeline["code"].tolist() == ["CCSR CIR008", "CCSR CIR019"]


def test_a_table_in_the_default_folder_serves_later_sessions(home, monkeypatch):
    monkeypatch.setenv("IDML_DATA_HOME", str(home))
    assert len(records_of(["I110"], systems="icd10cm", roll_up="ccs").items) == 3


@pytest.mark.parametrize(
    ("index", "system", "code", "groups"),
    [
        ("charlson", "icd9cm", "404.03", {"CHF", "renal"}),
        ("charlson", "icd9cm", "042", {"HIV"}),
        ("charlson", "icd9cm", "173.9", set()),
        ("charlson", "icd10cm", "E11.22", {"complicated diabetes"}),
        ("charlson", "icd10cm", "C78.7", {"metastasis"}),
        ("elixhauser", "icd9cm", "571.2", {"liver", "alcohol"}),
        ("elixhauser", "icd10cm", "I11.0", {"CHF", "complicated hypertension"}),
        ("elixhauser", "icd10cm", "F31.5", {"psychoses", "depression"}),
    ],
)
def test_comorbidities(index, system, code, groups):
    records = records_of([code], systems=system, roll_up=index)
    assert implied_by(records, f"DX={code}") == {f"DX={index.title()} {name}" for name in groups}


TABLE = pd.DataFrame(
    {
        "DX1": ["1970", "1629", "4280", "1961", "486"],
        "DX2": ["1629", None, "486", None, None],
        "AGE": [70, 50, 80, 30, 20],
    }
)
OPTIONS = {
    "sets": {"DX": r"DX\d"},
    "principal": {"DX": "DX1"},
    "numbers": {"AGE": [65]},
    "systems": "icd9cm",
    "groups": {
        "metastasis": ["DX=196*", "DX=197*", "DX=198*"],
        "cancer": "DX=1*",
        "frail": ["AGE>=65", "DX=486"],
    },
}


def test_own_groups():
    records = iw.Records(TABLE, **OPTIONS)
    for name, rows in {
        "DX=metastasis": [0, 3],
        "DX=cancer": [0, 1, 3],
        "group=frail": [0, 2, 4],
    }.items():
        assert records.where(name).index.tolist() == rows
        assert iw.Records(TABLE, **OPTIONS, where=name).index.tolist() == rows
    assert implied_by(records, "DX1=197.0") == {"DX=197.0", "DX=metastasis", "DX=cancer"}
    assert implied_by(records, "DX=metastasis") == {"DX=cancer"}
    assert implied_by(records, "DX=cancer") == set()


def test_what_is_implied_is_held_and_is_in_no_rule():
    groups = {"failure": ["DX=428*", "DX=584*", "DX=518.81"], "heart": "DX=42*"}
    table = iw.datasets.make_discharges(3_000, random_state=0)
    records = iw.read_nis(table, roll_up="elixhauser", groups=groups)
    for own in np.split(records.record_items, records.record_starts[1:-1]):
        assert set(records.implied[own].ravel()) <= {*own, -1}
    rules = iw.CuckooRuleMiner(generations=10, random_state=0, verbose=False).fit(records).rules_
    assert len(rules)
    for rule in rules.head(100).itertuples():
        used = {*rule.antecedents, *rule.consequents}
        assert not any(used & implied_by(records, name) for name in used)


def test_an_excluded_code_does_not_come_back_as_a_principal_code_or_a_group():
    records = iw.Records(TABLE, **OPTIONS)
    names = records.items["name"]
    marked = records.standing_for(names.isin(["DX=196.1", "DX=197.0"]).to_numpy())
    assert set(names[marked]) == {"DX=196.1", "DX=197.0", "DX1=196.1", "DX1=197.0", "DX=metastasis"}
    assert set(names[records.standing_for((names == "DX=162.9").to_numpy())]) == {
        "DX=162.9",
        "DX1=162.9",
    }
