"""NIS Core files of each layout and format, made up."""

import gzip

import pandas as pd
import pytest

import idml_widget as iw

CORE_2008 = pd.DataFrame(
    {
        "AGE": [67, -99, 0],
        "ATYPE": [1, -9, 4],
        "DIED": [1, -8, 0],
        "DX1": ["0389", "25030", "V3000"],
        "DX2": ["25030", "invl", ""],
        "DXCCS1": [2, 50, 218],
        "ECODE1": ["E8788", "", ""],
        "FEMALE": [0, 1, -6],
        "LOS": [12, -6666, 2],
        "PR1": ["3893", "incn", "640"],
        "RACE": [2, -9, 1],
        "DISCWT": [4.5, 5.25, 5.0],
    }
)
CORE_2021 = pd.DataFrame(
    {
        "AGE": [50],
        "DIED": 0,
        "ELECTIVE": 1,
        "I10_DX1": "E119",
        "I10_DX2": "V300XXA",
        "I10_NDX": 2,
        "I10_PR1": "0210093",
        "PRDAY1": -4,
        "DISCWT": 5.0,
    }
)
EXPECTED_2008 = {
    "DX": [("038.9", "250.30", "E878.8"), ("250.30",), ("V30.00",)],
    "PR": [("38.93",), (), ("64.0",)],
    "DX1": [("038.9",), ("250.30",), ("V30.00",)],
    "PR1": [("38.93",), (), ("64.0",)],
    "ATYPE": ["emergency", "", "newborn"],
    "DIED": ["1", "", "0"],
    "FEMALE": ["0", "1", ""],
    "AGE": ["60-69", "", "0-9"],
    "LOS": ["8+", "", "2-3"],
}


def write_fixed_width(table, path, notice=""):
    """The file, and beside it a load program in HCUP's style."""
    is_text = {name: not pd.api.types.is_numeric_dtype(table[name]) for name in table}
    lines = [
        "".join(f"{cell:{'<' if is_text[name] else '>'}8}" for name, cell in row.items())
        for row in table.to_dict("records")
    ]
    path.write_bytes((notice + "".join(f"{line}\r\n" for line in lines)).encode())
    columns = "".join(
        f"  {'str' if is_text[name] else 'int':6} {name:12} {at * 8 + 1:3}-{at * 8 + 8:4} ///\n"
        for at, name in enumerate(table)
    )
    skip = " 2 firstlineoffile ///\n" if notice else ""
    program = path.with_name(f"StataLoad_{path.stem}.Do")
    program.write_text(
        f'/* Loads int X 1-2 */\n* Use infix *\ninfix{skip}{columns}using "{path.name}"\n'
    )
    return program


WRITERS = {
    "core.csv": lambda path: CORE_2008.to_csv(path, index=False),
    "lower.csv": lambda path: CORE_2008.rename(columns=str.lower).to_csv(path, index=False),
    "from_sas.csv": lambda path: CORE_2008.replace({-8: "A", -6: "C", -9: "."}).to_csv(path),
    "core.parquet": CORE_2008.to_parquet,
    "core.dta": lambda path: CORE_2008.to_stata(path, value_labels={"DIED": {0: "no", 1: "yes"}}),
    "NIS_2008_Core.ASC": lambda path: write_fixed_width(CORE_2008, path),
    "notice.asc": lambda path: write_fixed_width(CORE_2008, path, "Terms of use\r\n"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_records(name, tmp_path):
    WRITERS[name](tmp_path / name)
    records = iw.read_nis(tmp_path / name)
    assert records.to_frame().fillna("").to_dict("list") == EXPECTED_2008
    assert records.weights.tolist() == [4.5, 5.25, 5]
    assert iw.read_nis(tmp_path / name, where="DX=250.*").index.tolist() == [0, 1]
    assert iw.read_nis(tmp_path / name, where=["DX=250.30", "ATYPE=1"]).index.tolist() == [0]


def test_items_are_titled_and_a_principal_code_implies_the_code():
    records = iw.read_nis(CORE_2008)
    items = records.items.set_index("name")
    assert items.loc["DIED=1", "title"] == "Died in hospital"
    assert items.loc["PR1=38.93", "title"].startswith("Venous catheterization")
    assert items.index[items.loc["DX1=038.9", "parent"]] == "DX=038.9"
    assert "Weighted to the population: 15 records" in repr(records)


def test_the_icd10_layout():
    record = iw.read_nis(CORE_2021).to_frame().iloc[0].to_dict()
    assert record == {
        **{"DX": ("E11.9", "V30.0XXA"), "PR": ("0210093",), "DX1": ("E11.9",), "PR1": ("0210093",)},
        **{"ELECTIVE": "1", "DIED": "0", "AGE": "50-59"},
    }


def test_the_mixed_year_in_one_table_two_files_or_one_set_of_columns(tmp_path):
    write_fixed_width(CORE_2008, tmp_path / "Q1Q3.ASC")
    write_fixed_width(CORE_2021, tmp_path / "Q4.ASC")
    renamed = CORE_2021.rename(columns=lambda name: name.removeprefix("I10_"))
    stacked = pd.concat([CORE_2008.assign(DXVER=9, PRVER=9), renamed.assign(DXVER=10, PRVER=10)])
    for source in (pd.concat([CORE_2008, CORE_2021]), tmp_path / "*.ASC", stacked):
        frame = iw.read_nis(source).to_frame()
        assert frame["DX1"].str[0].tolist() == ["038.9", "250.30", "V30.00 (ICD-9)", "E11.9"]
        assert frame["PR"].tolist() == [("38.93",), (), ("64.0",), ("0210093",)]
        assert len(iw.read_nis(source, where="DX=250.*|E11.*")) == 3


def test_further_fields():
    records = iw.read_nis(
        CORE_2008, sets={"E": r"ECODE\d"}, categories=["race"], numbers={"age": [65]}
    )
    assert records.to_frame().loc[0, ["E", "race", "AGE"]].tolist() == [("E878.8",), "Black", "65+"]


def test_a_load_program_can_lie_elsewhere_and_the_file_be_gzipped(tmp_path):
    program = write_fixed_width(CORE_2008, tmp_path / "core.asc")
    (packed := tmp_path / "other.asc.gz").write_bytes(
        gzip.compress((tmp_path / "core.asc").read_bytes())
    )
    with pytest.raises(ValueError, match="load_program="):
        iw.read_nis(packed)
    assert len(iw.read_nis(packed, load_program=program)) == 3


def test_a_load_program_that_does_not_fit_is_refused(tmp_path):
    write_fixed_width(CORE_2008, path := tmp_path / "core.asc")
    swapped = CORE_2008.rename(columns={"AGE": "FEMALE", "FEMALE": "AGE"})
    with pytest.raises(ValueError, match="same year"):
        iw.read_nis(path, load_program=write_fixed_width(swapped, tmp_path / "other.asc"))
    (sas := tmp_path / "load.sas").write_text("DATA core; INPUT @1 AGE N3PF.;")
    with pytest.raises(ValueError, match="for Stata"):
        iw.read_nis(path, load_program=sas)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="shorter than its load program"):
        iw.read_nis(path)


def test_tables_that_are_not_the_nis_are_refused():
    with pytest.raises(ValueError, match="no diagnosis columns"):
        iw.read_nis(CORE_2008[["AGE", "DIED"]])
    with pytest.raises(ValueError, match="FEMALE in the table holds other values"):
        iw.read_nis(CORE_2008.assign(FEMALE=[1, 2, 1]))
    with pytest.raises(ValueError, match=r"No record has 'DX=999\.9'"):
        iw.read_nis(CORE_2008, where="DX=999.9")


@pytest.mark.parametrize("hospital", ["HOSPID", "HOSP_NIS"])
def test_the_design_of_the_whole_survey_outlasts_any_filter(hospital):
    design = {"NIS_STRATUM": [20, 10, 10, 20, 10, 10], hospital: [1, 1, 2, 1, 3, 3]}
    core = pd.concat([CORE_2008, CORE_2008], ignore_index=True).assign(**design, TRENDWT=2.0)
    whole = iw.read_nis(core, weight="TRENDWT")
    assert whole.weights.tolist() == [2] * 6
    for records in (
        whole.where("DX=V30.00"),
        whole.take([2, 5]),
        iw.read_nis(core, where="DX=V3*"),
    ):
        assert records.strata.tolist() == [0, 0]
        assert records.clusters.tolist() == [1, 2]
        assert records.clusters_per_stratum.tolist() == [3, 1]
    years = iw.read_nis(core.assign(YEAR=[2012] * 3 + [2013] * 3), weight=None)
    assert years.clusters_per_stratum.tolist() == [2, 1, 1, 1]
    assert years.weights is None
    assert iw.read_nis(CORE_2008).clusters is None


def test_what_comes_after_admission():
    records = iw.read_nis(
        pd.concat([CORE_2008.assign(DX2="V667"), CORE_2021.assign(I10_DX2="I469")])
    )
    assert records.after_admission == ["PR", "LOS", "DX=I46.9", "DX=V66.7 (ICD-9)"]
    assert records.take([3]).after_admission == ["PR", "DX=I46.9"]
    assert iw.read_nis(CORE_2021.assign(I10_DX2="V667XXA")).after_admission == ["PR"]
    assert iw.Records(CORE_2008, sets="PR1").after_admission == []
