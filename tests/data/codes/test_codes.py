"""Codes: their spellings, systems, titles and groups."""

import pandas as pd
import pyarrow as pa
import pytest

import idml_widget as iw
from idml_widget.data.codes.systems import SYSTEMS


def records_of(cells, **options):
    return iw.Records(pd.DataFrame({"DX": cells}), sets={"DX": "DX"}, **options)


def sets_of(cells, **options):
    return records_of(cells, **options).to_frame()["DX"].tolist()


def titles_of(records):
    return dict(zip(records.items["name"], records.items["title"], strict=True))


def test_codes_in_a_file_are_text(tmp_path):
    codes = ["0389", "250.0", "250.00", "V3000", "02100E3"]
    (path := tmp_path / "codes.csv").write_text("\n".join(["DX", *codes]))
    assert iw.Records(path, sets="DX").to_frame()["DX"].tolist() == [(code,) for code in codes]


@pytest.mark.parametrize(
    ("system", "spellings", "shown", "title"),
    [
        ("icd9cm", ["250.30", "25030", "25030 ", "250,30"], "250.30", "Diabetes with other coma"),
        ("ICD-9-CM", ["486", "486--", "486."], "486", "Pneumonia"),
        ("icd9", ["0389", "038.9", "38.9"], "038.9", "Unspecified septicemia"),
        ("icd9cm", ["E8500", "e850.0"], "E850.0", "Accidental poisoning by heroin"),
        ("icd9cm", ["428"], "428", "Heart failure"),
        ("icd9pcs", ["3893", "38.93"], "38.93", "Venous catheterization"),
        ("icd10cm", ["e11.9", "E119"], "E11.9", "Type 2 diabetes mellitus without"),
        ("icd10cm", ["I472"], "I47.2", "Ventricular tachycardia"),
        ("icd10pcs", ["02100e3"], "02100E3", ""),
    ],
)
def test_spellings_of_a_known_code_are_one_item(system, spellings, shown, title):
    records = records_of(spellings, systems=system)
    (item,) = records.items.itertuples()
    assert (item.value, item.count) == (shown, len(spellings))
    assert item.title.startswith(title)
    for spelling in (spelling for spelling in spellings if "," not in spelling):
        assert records.match(f"dx={spelling}").tolist() == [0]


@pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)
def test_every_titled_code_survives_being_dotted(system):
    assert all(system.bare(system.dotted(code)) == code for code in system.titles())


@pytest.mark.parametrize(
    "cells",
    [
        [389.0, None],
        [389, 4280],
        [389, "V3000"],
        [[389], []],
        ["389.0", "4280.0"],
        ["389", "4280", "25000", "51881"],
        ["38", "250.83"],
        ["4,280", "486"],
    ],
    ids=str,
)
def test_codes_that_were_numbers_are_refused_under_a_known_system(cells):
    with pytest.raises(ValueError, match="as text"):
        records_of(cells, systems="icd9cm")


def test_plain_integer_codes_and_empty_columns_work():
    assert sets_of([201826.0, None, 4329847.0]) == [("201826",), (), ("4329847",)]
    table = pd.DataFrame({"DX1": ["0389"], "DX2": [float("nan")]})
    assert len(iw.Records(table, sets=r"DX\d", systems="icd9cm").items) == 1


def test_a_cell_may_hold_one_code_or_a_list():
    expected = [("I10",), ("E11", "I10"), (), ("E11", "J44")]
    assert sets_of(["I10", ["I10", "E11"], None, {"J44", "E11"}]) == expected
    assert sets_of([["I10"], ("I10", "E11", None), [], "['J44', 'E11']"]) == expected
    assert sets_of(["I10", "I10; E11", "", "J44;E11"], separator=";") == expected
    assert sets_of(["I10", "I10, E11", "NA", "J44|E11"], systems="icd10cm") == expected
    lists = pa.table({"DX": [["I10"], ["I10", "E11"], None, ["J44", "E11"]]})
    assert iw.Records(lists, sets="DX").to_frame()["DX"].tolist() == expected


def test_a_diagnosis_and_a_procedure_with_one_number_differ():
    table = pd.DataFrame({"patient": [1], "time": 1, "DX1": "3891", "PR1": "3891"})
    systems = {"DX": "icd9cm", "PR": "icd9pcs"}
    expected = {"DX=389.1": "Sensorineural hearing loss", "PR=38.91": "Arterial catheterization"}
    assert titles_of(iw.Records(table, sets=["DX1", "PR1"], systems=systems)) == expected
    vocabulary = iw.Journeys(table, codes=["DX1", "PR1"], systems=systems).vocabulary
    assert vocabulary.set_index("name")["title"].to_dict() == expected


def test_a_version_column_tells_the_systems_apart():
    table = pd.DataFrame(
        {"DX": ["V202", "V202", "E8500", "E850", "123"], "v": [9, 10, "ICD9CM", "0", "SNOMED"]}
    )
    records = iw.Records(table, sets="DX", version="v")
    titles = titles_of(records)
    assert titles["DX=V20.2 (ICD-9)"] == "Routine infant or child health check"
    assert "motorcycle" in titles["DX=V20.2"]
    assert {"DX=E850.0", "DX=E85.0", "DX=SNOMED/123"} < titles.keys()
    assert records.where("DX=E85.*").index.tolist() == [3]
    with pytest.raises(ValueError, match="'a999' has no version"):
        iw.Records(table.assign(v=None), sets="DX", version="v")


def test_codes_of_another_system_are_refused_and_strays_are_noted():
    with pytest.raises(ValueError, match=r"'a999'.*ICD-10-CM.*version="):
        records_of(["4280", "I509"], systems="icd9cm")
    records = records_of(["4280", "486", "unknown", "-9"], systems="icd9cm")
    assert records.items["value"].tolist() == ["428.0", "486", "unknown"]
    assert "kept as written: 1 code" in repr(records)


@pytest.mark.parametrize(
    ("system", "code", "level", "group", "title"),
    [
        ("icd9cm", "4280", "category", "428", "Heart failure"),
        ("icd9cm", "4280", "ccs", "CCS 108", "Congestive heart failure"),
        ("icd9cm", "4280", "chapter", "390-459", "Diseases of the circulatory system"),
        ("icd9cm", "V3000", "chapter", "V01-V91", "Factors influencing"),
        ("icd9cm", "E8500", "category", "E850", "Accidental poisoning by analgesics"),
        ("icd9pcs", "8154", "category", "81", "Repair and plastic operations on joint"),
        ("icd9pcs", "3893", "chapter", "35-39", "Operations on the cardiovascular system"),
        ("icd10cm", "E119", "category", "E11", "Type 2 diabetes mellitus"),
        ("icd10cm", "I509", "charlson", "Charlson CHF", "Congestive heart failure"),
        ("icd9cm", "2780", "elixhauser", "Elixhauser obesity", "Obesity"),
        ("icd10cm", "O9A111", "chapter", "O00-O9A", "Pregnancy"),
        ("icd10pcs", "0210093", "category", "021", "Includes: Bypass"),
    ],
)
def test_roll_up_adds_a_parent_to_records_and_replaces_in_journeys(
    system, code, level, group, title
):
    records = records_of([code], systems=system, roll_up=level)
    (child,) = records.match(f"DX={code}")
    parent = records.items.iloc[records.items["parent"][child]]
    assert (parent["value"], parent["count"], parent["parent"]) == (group, 1, -1)
    assert parent["title"].startswith(title)
    table = pd.DataFrame({"patient": [1], "time": 1, "code": code})
    journeys = iw.Journeys(table, codes="code", systems=system, roll_up=level)
    assert journeys.vocabulary["name"].tolist() == [group]


def test_a_prefix_never_matches_the_name_of_a_chapter():
    records = records_of(["4280", "3940"], systems="icd9cm", roll_up="chapter")
    assert len(records.where("DX=39*")) == 1
    assert len(records.where("DX=390-459")) == 2
    assert len(records.match("DX=*")) == 3


def test_a_dataset_notes_its_system_until_it_is_recoded():
    events = iw.datasets.make_journeys(5, random_state=0).events
    assert set(iw.Journeys(events.head(9), codes="code").vocabulary["system"]) == {"icd10cm"}
    recoded = events.assign(code="my " + events["code"])
    assert set(iw.Journeys(recoded, codes="code").vocabulary["system"]) == {""}


def test_own_titles():
    for titles in ({7: "Aspirin"}, {"DX=7": "Aspirin"}, {"DX": pd.Series({"7": "Aspirin"})}):
        assert titles_of(records_of(["7", "8"], titles=titles)) == {"DX=7": "Aspirin", "DX=8": ""}
    records = records_of(["4280"], systems="icd9cm", titles={"428.0": "CHF"})
    assert titles_of(records) == {"DX=428.0": "CHF"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"systems": "icd10mc"}, "Did you mean 'icd10cm'"),
        ({"systems": {"DXX": "icd9cm"}}, "Did you mean 'DX'"),
        ({"systems": "diagnosis"}, "needs version="),
        ({"roll_up": "category"}, "pass systems="),
        ({"systems": "icd9cm", "roll_up": "block"}, "category, ccs, chapter"),
    ],
)
def test_bad_options_name_the_way_out(options, message):
    with pytest.raises(ValueError, match=message):
        records_of(["4280"], **options)
