"""What real extracts hold beside clean rows, and what an error may say about them."""

import traceback

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import idml_widget as iw
from idml_widget.cohorts.explain.features import categories
from idml_widget.data.summary import LeftOutWarning


@pytest.fixture
def file(tmp_path):
    def write(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def counts(records):
    return dict(zip(records.items["name"], records.items["count"], strict=True))


@pytest.mark.parametrize("kinds", ["Partial Total Partial", "Partial Partial Total", "Total Total"])
def test_total_is_data_among_other_words(kinds, file):
    rows = "".join(f"{kind},{60 + at},F\n" for at, kind in enumerate(kinds.split()))
    records = iw.Records(file("kind,age,sex\n" + rows), categories=["kind", "sex"], numbers="age")
    assert records.to_frame()["kind"].tolist() == kinds.split()


@pytest.mark.parametrize(
    "text",
    [
        "id,sex,age\n,,-\nP1,F,60\nP2,M,70\n",
        "id,sex,age\nunit,,(years)\nP1,F,60\nP2,M,70\n",
        "id,sex,age\n,,kg/m2\nP1,F,60\nP2,M,70\n",
        "id,sex,age\nP1,F,60\nSubtotal,,60\nP2,M,70\n",
        "ward,sex,age\nEast,F,60\nWest,M,70\nTotal,,130\n",
        "ward,sex,age\nEast,F,60\nWest,M,70\n\nSource: the wards\n",
    ],
)
def test_units_totals_and_footnotes_are_no_records(text, file):
    with pytest.warns(LeftOutWarning, match="totals or notes: 1"):
        records = iw.Records(file(text), categories="sex", numbers={"age": [65]})
    assert records.to_frame().to_numpy().tolist() == [["F", "0-64"], ["M", "65+"]]


def test_quoted_text_is_not_altered_and_a_stray_quote_loses_no_row(file):
    path = file('Title\nnote,n\n"say ""a"" , b",1\n"two\nlines",2\n5" nail,3\n')
    notes = iw.Records(path, categories=["note", "n"]).to_frame()["note"]
    assert notes.tolist() == ['say "a" , b', "two\nlines", '5" nail']
    with pytest.raises(ValueError, match="line 2 has a quote"):
        iw.Records(file('n,note\n1,"a\n2,b\n3,"c\n4,d\n'), categories="n")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings(encoding, file):
    path = file("patient\ttime\tcode\n1\t1\tMénière\n", encoding=encoding)
    with pytest.raises(ValueError, match="encoding="):
        iw.Journeys(path, codes="code")
    assert iw.Journeys(path, codes="code", encoding=encoding).vocabulary["name"][0] == "Ménière"
    assert counts(iw.Records(path, "code", encoding=encoding)) == {"code=Ménière": 1}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ndjson", '{"code": 1}\n{"code": 2}\n', "NDJSON"),
        ("a.csv", '[{"code": 1}]', "JSON"),
        ("a.xls", "code\tn\n1\t2\n", "it is text"),
        ("a.txt", "<html><table>", "HTML"),
        ("a.csv", "PK\x03\x04", "workbook"),
        ("a.feather", "ARROW1", "feather"),
    ],
)
def test_another_format_is_named(name, text, message, file):
    with pytest.raises(ValueError, match=message):
        iw.Records(file(text, name), "code")


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt"])
def test_statistical_files_give_dates_numbers_and_labels(suffix, tmp_path):
    table = pd.DataFrame(
        {
            "patient": [1.0, 2.0, 3.0],
            "time": pd.to_datetime(["2024-01-31"] * 3).date,
            "code": "0389",
            "age": [0.0, 73, 90],
            "sex": [1.0, 2, 2],
            "other": [1.0, 2, 3],
        }
    )
    labels = {"age": {90: "very old"}, "sex": {1: "M", 2: "F"}, "other": {1: "same", 2: "same"}}
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    options = {} if suffix == "xpt" else {"variable_value_labels": labels}
    write(table, path := tmp_path / f"a.{suffix}", **options)
    journeys = iw.Journeys(path, codes="code", attributes=path)
    assert journeys.timeline(1)["time"][0] == pd.Timestamp("2024-01-31")
    assert journeys.attributes["age"].tolist() == [0, 73, 90]
    assert journeys.attributes["sex"].tolist() == (
        [1, 2, 2] if suffix == "xpt" else ["M", "F", "F"]
    )
    assert iw.Journeys(path, value=["age"]).event_values.tolist() == [0, 73, 90]
    assert iw.Records(path, numbers="age").to_frame()["age"].tolist() == ["0-9", "70-79", "90+"]


@pytest.mark.parametrize("system", ["icd10", "icd10cm"])
def test_national_forms_of_icd10(system):
    cells = ["I10X", "I10.X", "I50.0", "F00.1*", "G30.1†", "G30.1+ F00.1*", "I500-"]
    records = iw.Records(pd.DataFrame({"DX": cells}), "DX", systems=system, roll_up="chapter")
    codes = records.items[~records.items["is_group"]].set_index("value")
    assert codes["count"].to_dict() == {"F00.1": 2, "G30.1": 2, "I10": 2, "I50.0": 2}
    assert codes.at["I50.0", "title"] == "Congestive heart failure"
    assert records.items["title"][codes.at["F00.1", "parent"]].startswith("Mental")


def test_the_who_system_and_codes_in_no_group():
    who = iw.Records(pd.DataFrame({"DX": ["DI500", "G301D", "I50.01"]}), "DX", systems="icd10")
    assert who.items["value"].tolist() == ["G30.1", "I50.0", "I50.01"]
    assert who.items["title"][2] == "Congestive heart failure"
    with pytest.warns(LeftOutWarning, match="In no group, and kept as they are: 1 code"):
        iw.Records(pd.DataFrame({"DX": ["4280", "4287"]}), "DX", systems="icd9cm", roll_up="ccs")


def test_a_version_column_with_a_roll_up_or_a_filler():
    table = pd.DataFrame({"DX1": ["4280", "I509", "I509", None], "DXVER": [9, 10, -9, -9]})
    assert counts(iw.read_nis(table, roll_up="charlson"))["DX=Charlson CHF"] == 3
    records = iw.Records(table, {"DX": "DX1"}, version="DXVER", roll_up="category")
    assert counts(records) == {"DX=428": 1, "DX=428.0": 1, "DX=I50": 2, "DX=I50.9": 2}


@pytest.mark.parametrize(
    ("yes", "no"), [(1, 0), ("Checked", "Unchecked"), (True, False), ("Y", None)]
)
def test_tick_boxes(yes, no, tmp_path):
    table = pd.DataFrame({"drug___1": [yes, no, no], "drug___2": [yes, yes, no], "drug___x": no})
    table.assign(id=1).to_csv(tmp_path / "a.csv", index=False)
    table.to_parquet(tmp_path / "a.parquet")
    for source in (table, tmp_path / "a.csv", tmp_path / "a.parquet"):
        assert counts(iw.Records(source, "drug___.*")) == {"drug=drug___1": 1, "drug=drug___2": 2}
        assert len(iw.Records(source, "drug___.*", where="drug=drug___2")) == 2


@pytest.mark.parametrize(
    "ids", [["7.3145E+14", "5"], ["7,3145E+14"], [7.3145e14, 7.3146e14]], ids=str
)
def test_rounded_ids_and_codes_are_refused(ids):
    with pytest.raises(ValueError, match="rounded"):
        iw.Journeys(pd.DataFrame({"patient": ids, "time": 1, "code": "x"}), codes="code")
    with pytest.raises(ValueError, match="rounded"):
        iw.Records(pd.DataFrame({"code": ids}), "code")


@pytest.mark.parametrize("old", ["> 89", ">89", "90+", ">=90", "90 or older", "300"])
def test_capped_ages(old, file):
    table = pd.DataFrame({"patient": [1, 2, 3], "age": ["41", "73", old]})
    assert iw.Records(table, numbers="age").to_frame()["age"].tolist() == ["40-49", "70-79", "90+"]
    for attributes in (table, file(table.to_csv(index=False)), ["age"]):
        journeys = iw.Journeys(table.assign(time=1, code="x"), codes="code", attributes=attributes)
        assert (journeys.attributes["age"] >= 65).sum() == 2


@pytest.mark.filterwarnings("ignore:Left out")
def test_attributes_on_a_row_with_no_time_or_under_the_name_id(file):
    events = pd.DataFrame({"patient": [7, 7], "time": [None, 1], "code": [None, "x"]})
    patients = file("Id,sex\n7,F\n")
    for attributes in (["sex"], patients, pd.read_csv(patients)):
        journeys = iw.Journeys(events.assign(sex=["F", None]), codes="code", attributes=attributes)
        assert journeys.attributes["sex"].to_dict() == {7: "F"}
    with pytest.raises(ValueError, match="No column 'patient'"):
        iw.Journeys(events, codes="code", attributes=file("id,person_no\n7,8\n"))


def test_large_numbers_keep_their_labels():
    assert categories(pd.Series([1234567, 1234568, np.nan]))[1] == ["1234567", "1234568"]


def test_early_years_of_the_nis_and_decimal_fillers():
    early = {"DX1": "486", "SEX": [1, 2, -9], "DISCWT_U": 4.0, "TRENDWT": 3.0}
    late = {"DX1": "486", "FEMALE": [1], "DISCWT": 5.0}
    table = pd.concat(map(pd.DataFrame, (early, late))).assign(COST=[1, -9999.99, -6666666.66, 2])
    records = iw.read_nis(table, numbers="COST")
    assert records.to_frame()["FEMALE"].fillna("").tolist() == ["0", "1", "", "1"]
    assert records.to_frame()["COST"].fillna("").tolist() == ["1", "", "", "2"]
    assert records.weights.tolist() == [4, 4, 4, 5]
    assert iw.read_nis(table, weight="TRENDWT", where="FEMALE=1").weights.tolist() == [3, 5]


HEAD, ROW = "patient,time,code,age\n", "Smith7,1987-06-05,486,83\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ROW * 2, {}),
        ("Smith7,Smith\nJones,Smith\n", {}),
        (HEAD + ROW + ROW.replace("1987-06-05", "Smith 1987"), {}),
        (HEAD + ROW.replace("1987-06-05", "05/06/1987"), {}),
        (HEAD + ROW + ROW.replace("83", "83,Smith"), {}),
        (HEAD + ROW + ROW.replace("83", "84"), {"attributes": "FILE"}),
        (HEAD + ROW, {"value": ["patient"], "patient": "age"}),
        (HEAD + "".join(ROW.replace("486", f"Smith{n}") for n in range(4)), {"systems": "icd9cm"}),
        (HEAD + ROW, {"take": "Smitt7"}),
    ],
)
def test_no_error_shows_a_patient(text, options, file):
    path = file(text)
    options = {"codes": "code", **{k: path if v == "FILE" else v for k, v in options.items()}}
    patient = options.pop("take", ())
    with pytest.raises(ValueError) as caught:
        iw.Journeys(path, **options).take(patient)
    shown = "".join(traceback.format_exception(caught.value))
    assert "Smith" not in shown
    assert "1987" not in shown


def test_a_category_that_tells_patients_apart_suggests_no_values():
    records = iw.Records(pd.DataFrame({"name": ["Smith", "Smyth", "Jones"]}), categories="name")
    with pytest.raises(ValueError, match=r"^No record has 'name=Smithe'\.$"):
        records.where("name=Smithe")
