"""Every kind of file and table, as people save it, reads as the clean one."""

import gzip

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import idml_widget as iw
from idml_widget.data import limits
from idml_widget.data.summary import LeftOutWarning
from idml_widget.data.tables import Table, parts
from tests.data.tables.sas_transport import write_transport

CLEAN = """\
patient,date,code,value
007,2024-01-31,0389,1.5
7,2024-02-13,25000,2.25
NA,2024-02-01,V3000,12
007,2024-03-25,02100E3,0.75
"""
TABLE = pd.DataFrame(
    [line.split(",") for line in CLEAN.split()[1:]], columns=CLEAN.split()[0].split(",")
)
TYPED = TABLE.assign(date=pd.to_datetime(TABLE["date"]), value=TABLE["value"].astype(float))


def read(source):
    return iw.Journeys(source, "patient", "date", "code", value="value").to_frame()


def assert_reads_as_clean(source):
    events = read(source)
    assert events["patient"].tolist() == ["7", "NA", "007", "007"]
    assert events["code"].tolist() == ["25000", "V3000", "0389", "02100E3"]
    assert events["value"].tolist() == [2.25, 12, 1.5, 0.75]
    assert events["time"].dt.day.tolist() == [13, 1, 31, 25]
    for where, codes in ((None, TABLE["code"].to_dict()), ("code=V3*", {2: "V3000"})):
        records = iw.Records(source, {"code": "code"}, ["patient"], ["value"], where=where)
        assert records.to_frame()["code"].str[0].to_dict() == codes


TEXTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "spaces": CLEAN.replace(",", " ,  ").replace("\n", " \n"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "spaces before quotes": "".join('"' + n.replace(",", '",  "') + '"\n' for n in CLEAN.split()),
    "upper-case header": CLEAN.replace("patient,date,code,value", "PATIENT,Date, Code,VALUE"),
    "title rows": 'Extract of patient, date and code\n\n"Ward 3,\nnorth",,,\n' + CLEAN,
    "title with one quote": 'The 12" list\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n7,", "\n\n,,,\n  \n7,") + ",,,\n\n",
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "unnamed first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "header repeated": CLEAN.replace("\nNA", "\npatient,date,code,value\nNA"),
    "line break in a note": CLEAN.replace("value", "value,note").replace("1.5", '1.5,"a,\nb"'),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_text_files(kind, tmp_path):
    (path := tmp_path / "it's [1].csv").write_bytes(TEXTS[kind].encode())
    assert_reads_as_clean(path)


def write_sheet_with_cover(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["An extract"]}).to_excel(book, sheet_name="Cover", index=False)
        TYPED.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)


WRITERS = {
    "events.csv.gz": lambda path: path.write_bytes(gzip.compress(CLEAN.encode())),
    "events.parquet": TYPED.to_parquet,
    "categories.parquet": TABLE.astype("category").to_parquet,
    "events.xlsx": lambda path: TYPED.to_excel(path, index=False),
    "cover.xlsx": write_sheet_with_cover,
    "events.dta": lambda path: TYPED.to_stata(path, write_index=False),
    "events.xpt": lambda path: write_transport(TABLE, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_file_formats(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert_reads_as_clean(str(tmp_path / name))


TABLES = {
    "pandas": lambda: TYPED,
    "objects": lambda: TYPED.astype(object),
    "categories": lambda: TYPED.astype("category"),
    "backed by Arrow": lambda: TYPED.convert_dtypes(dtype_backend="pyarrow"),
    "Arrow": lambda: pa.Table.from_pandas(TYPED),
    "Arrow stream": lambda: pa.Table.from_pandas(TYPED).to_batches()[0],
    "Arrow dataset": lambda: pyarrow.dataset.dataset(pa.Table.from_pandas(TYPED)),
    "Polars": lambda: pl.from_pandas(TYPED),
    "Polars categories": lambda: pl.from_pandas(TYPED).cast({"code": pl.Categorical}),
    "lazy Polars": lambda: pl.from_pandas(TYPED).lazy(),
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables_in_memory(kind):
    assert_reads_as_clean(TABLES[kind]())


def test_names_that_differ_only_in_case_are_two_columns(tmp_path):
    frame = pl.DataFrame({"a": ["x"], "A": ["y"]})
    frame.write_parquet(tmp_path / "case.parquet")
    for source in (frame, tmp_path / "case.parquet"):
        assert iw.Records(source, categories=["a", "A"]).items["name"].tolist() == ["a=x", "A=y"]


def test_lists_are_refused_where_one_value_is_needed():
    with pytest.raises(ValueError, match="'patient' holds several values"):
        read(TYPED.assign(patient=[[1, 2]] * 4))


def test_a_named_index_counts_as_a_column():
    pd.testing.assert_frame_equal(read(TYPED.set_index(["patient", "date"])), read(TYPED))


def test_folders_globs_and_lists(tmp_path):
    TYPED.head(1).to_parquet(tmp_path / "a.parquet")
    TYPED.tail(3).rename(columns=str.upper).to_parquet(tmp_path / "b.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "b.txt").write_text(TABLE.tail(3).to_csv(index=False))
    for source in (tmp_path, tmp_path / "*.parquet", [tmp_path / "a.parquet", tmp_path / "b.txt"]):
        assert_reads_as_clean(source)


def test_partition_folders_are_columns_of_text(tmp_path):
    TYPED.to_parquet(tmp_path / "events", partition_cols=["patient"])
    pd.testing.assert_frame_equal(read(tmp_path / "events"), read(TYPED))


def test_parquet_is_read_in_stretches_without_losing_a_row(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_QUERY_ROWS", 1)
    TYPED.to_parquet(tmp_path / "events.parquet", row_group_size=1)
    assert_reads_as_clean(tmp_path / "events.parquet")


def test_a_very_large_row_group_is_cut_too(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_QUERY_ROWS", 10)
    pd.DataFrame({"x": ["a", "b"] * 50}).to_parquet(path := tmp_path / "one_group.parquet")
    assert iw.Records(path, categories="x", where="x=b").index.tolist() == [*range(1, 100, 2)]


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_totals_and_footnotes_are_no_records(suffix, tmp_path):
    below = pd.DataFrame({"patient": ["Total", "Source: ward 3"], "value": ["16.5", None]})
    path, table = tmp_path / f"report.{suffix}", pd.concat([TABLE, below])
    (table.to_csv if suffix == "csv" else table.to_excel)(path, index=False)
    with pytest.warns(LeftOutWarning, match="rows of totals or notes: 2"):
        assert_reads_as_clean(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "a.csv is empty"),
        ("a.csv", b"\n\n", "It is empty"),
        ("a.csv", b"patient,date,code,value\n", "No row of a.csv"),
        ("a.csv", CLEAN.replace("NA", "José").encode("latin-1"), "not UTF-8"),
        ("a.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("a.csv", CLEAN.replace("1.5", "1,5").encode(), "line 2 has more cells than the header"),
        ("a.csv", CLEAN.replace("V3000", '"V3000').encode(), "line 4 has a quote"),
        ("a.csv", CLEAN.replace("value", "value,code").encode(), "two columns 'code'"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-20], "Cannot read a.csv.gz"),
        ("a.parquet", b"not parquet", "Cannot read a.parquet"),
        ("a.xlsx", b"not a workbook", "Cannot read a.xlsx"),
        ("a.dta", b"not stata", "Cannot read a.dta"),
        ("a.sas7bdat", b"not sas", "Cannot read a.sas7bdat"),
        ("a.zip", b"PK", "archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_a_clear_error(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name)


def test_a_long_gzip_file_that_was_cut_short_is_refused(tmp_path):
    rows = "".join(f"{at},2024-01-31,x,1\n" for at in range(100_000))
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress((CLEAN + rows).encode(), 1)[:-2000])
    with pytest.raises(ValueError, match=r"Cannot read a\.csv\.gz"):
        read(path)


@pytest.mark.parametrize(("where", "step"), [(None, 1), ("code=7", 10)])
def test_a_short_row_far_down_neither_loses_nor_repeats_rows(where, step, tmp_path):
    rows = "".join(f"{at % 10},{'x' * 100},y\n" for at in range(300_000))
    (path := tmp_path / "a.csv").write_text(f"code,note,more\n{rows}7\n")
    records = iw.Records(path, sets="code", where=where)
    assert records.index.tolist() == [*range(7 % step, 300_000, step), 300_000]


def test_a_text_file_far_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_EVENTS", 100)
    monkeypatch.delattr(Table, "batches")
    (path := tmp_path / "a.csv").write_text(CLEAN * 100)
    with pytest.raises(ValueError, match="over 100 events"):
        read(path)


def test_a_missing_file_gets_the_nearest_name(tmp_path):
    (tmp_path / "visits.csv").write_text(CLEAN)
    with pytest.raises(FileNotFoundError, match=r"Did you mean 'visits\.csv'"):
        read(tmp_path / "vists.csv")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_names_and_patterns_stay_text_in_queries(suffix, tmp_path):
    name, code = "a\"; DROP 'x' --", "1' OR '%"
    path, table = tmp_path / f"odd.{suffix}", pd.DataFrame({name: [code, "1"]})
    (table.to_csv if suffix == "csv" else table.to_parquet)(path, index=False)
    assert len(iw.Records(path, categories=[name], where=f"{name}={code}")) == 1
