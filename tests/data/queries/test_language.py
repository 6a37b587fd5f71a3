"""One query picks the same people among records and among journeys."""

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.cohorts.criteria.query import matching
from idml_widget.cohorts.explain.features import Features
from idml_widget.data.records.searching import rows_matching
from idml_widget.data.summary import LeftOutWarning

TABLE = pd.DataFrame(
    [
        ("25000", "4280", None, "F", "41", 0),
        ("25001", "36250", "3893", "M", "73", 1),
        ("8250", "40200", "2501", "M", "> 89", 0),
        ("6084", "3891", "3891", "F", "65", 1),
        ("250", "486", None, None, None, 0),
    ],
    columns=["DX1", "DX2", "PR1", "sex", "age", "DIED"],
)
CODING = {"systems": {"DX": "icd9cm", "PR": "icd9pcs"}}
FIELDS = {"DX": r"DX\d", "PR": "PR1"}
OPTIONS = {"categories": ["sex", "DIED"], "numbers": {"age": [65]}, "principal": {"DX": "DX1"}}


def features(table, **options):
    table = table.rename_axis("patient").reset_index().assign(time=0)
    return Features(iw.Journeys(table, **options))


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("250", [0, 1, 4]),
        ("250.0", [0, 1]),
        ("25000", [0]),
        ("DX=250", [4]),
        ("DX=25", [0, 1, 4]),
        ("dx=2500*", [0, 1]),
        ("DX=250.?1|428*", [0, 1]),
        ("428*|486|999", [0, 4]),
        ("25.01", [2]),
        ("PR=3891", [3]),
        ("heart failure", [0]),
        ("type 2 diabetes", [0]),
        ("DX=diabetes", [0, 1, 4]),
        ("diabetes except 250.01", [0, 4]),
        ("diabetes & not heart failure", [1, 4]),
        ("DX!=250*|428*", [2, 3]),
        ("PR", [1, 2, 3]),
        ("sex!=F", [1, 2]),
        ("sex=female", [0, 3]),
        ("not sex=F", [1, 2, 4]),
        ("male", [1, 2]),
        ("mortality", [1, 3]),
        ("age>=65", [1, 2, 3]),
        ("age ≥ 65 & DIED == 1 & 250", [1]),
        ("428|age<65|DIED=1", [0, 1, 3]),
        ("", [0, 1, 2, 3, 4]),
    ],
)
def test_a_query_means_the_same_everywhere(query, rows):
    assert iw.Records(TABLE, FIELDS, **OPTIONS, **CODING).where(query).index.tolist() == rows
    assert iw.Records(TABLE, FIELDS, **OPTIONS, **CODING, where=query).index.tolist() == rows
    own = features(TABLE, codes=FIELDS, attributes=["sex", "age", "DIED"], **CODING)
    assert np.flatnonzero(matching(own, query)).tolist() == rows


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("3891", "could be DX=3891 or PR=3891"),
        ("hart failure", "Did you mean 'heart'"),
        ("250|hart failure", "'hart failure'"),
        ("sexx=F", "Did you mean 'sex'"),
        ("62", "'62'"),
    ],
)
def test_a_query_that_could_mislead_is_refused(query, message):
    with pytest.raises(ValueError, match=message):
        iw.Records(TABLE, FIELDS, **OPTIONS, **CODING).where(query)
    with pytest.raises(ValueError, match=message):
        matching(features(TABLE, codes=FIELDS, attributes=["sex"], **CODING), query)


NAMES = ["a|b", "a", "b", "R&D", "x=1", "x=1|2", "K", "k", "PaO2", "PaO2/FiO2", "not done", "182"]
NAMES += ["1820", "lab=Na & K", "age>65", "all except this", "max(HR)", "HR", "what?", "whats"]


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"a"}))
def test_any_name_stands_for_itself(name):
    table = pd.DataFrame({"code": NAMES, "value": 3.5, "ward": NAMES})
    own = features(table, codes="code", value="value", attributes=["ward"])
    for query in (name, f"{name}>=3.5", f"ward={name}", f"{name} & {name}<4"):
        assert np.flatnonzero(matching(own, query)).tolist() == [NAMES.index(name)], query
    assert iw.Records(table, sets="code").where(f"code={name}").index.tolist() == [
        NAMES.index(name)
    ]


def test_a_path_takes_in_what_lies_below_it():
    own = features(pd.DataFrame({"code": ["dx=a|b", "dx=a|b|c", "dx=a|bc", "dx=d"]}), codes="code")
    for query, rows in {
        "dx=a": [0, 1, 2],
        "dx=a|b": [0],
        "a|b": [0, 1],
        "dx=a|b*|d": [0, 1, 2, 3],
    }.items():
        assert np.flatnonzero(matching(own, query)).tolist() == rows


@pytest.mark.parametrize("kind", ["float64", "float32", "str"])
def test_readings_are_compared_as_they_were_read_and_not_by_visit(kind):
    readings = [(0, 3.6), (0, 3.6), (0, 3.6), (1, 2.0), (1, 5.0), (1, 3.2), (2, 3.7)]
    table = pd.DataFrame(readings, columns=["patient", "value"]).astype({"value": kind})
    table = table.assign(time=range(7), code="Albumin")
    own = Features(iw.Journeys(table, codes="code", value="value", window=9))
    expected = {
        "Albumin>=3.6": [0, 2],
        "albumin=3.6": [0],
        "Albumin>3.6": [2],
        "max(Albumin)>=5": [1],
        "lowest Albumin<=3.6": [0, 1],
    }
    for query, rows in expected.items():
        assert np.flatnonzero(matching(own, query)).tolist() == rows


def test_a_code_of_one_version_says_that_it_cannot_match_the_other():
    years = pd.DataFrame({"DX1": ["25000", None], "I10_DX1": [None, "E119"]})
    stacked = pd.DataFrame({"DX1": ["25000", "E119"], "DXVER": [9, 10]})
    for table in (years, stacked):
        with pytest.warns(LeftOutWarning, match="cannot match the ICD-10-CM codes"):
            assert "cannot match" in repr(iw.read_nis(table, where="DX=250.*"))
        with pytest.warns(LeftOutWarning, match="cannot match the ICD-9-CM codes"):
            iw.read_nis(table).where("E11")
        assert "cannot" not in repr(iw.read_nis(table).where("type 2 diabetes", "DX=250*|E11*"))


def test_rows_of_items_are_searched_by_the_same_words():
    records = iw.Records(TABLE, FIELDS, **OPTIONS, **CODING)
    names = [["sex=M", "DIED=1"], ["sex=F", "DX=608.4"], ["DX1=250.00", "DIED=1"], ["PR=25.01"]]
    place = {name: at for at, name in enumerate(records.items["name"])}
    rows = np.array([[*(place[name] for name in row), -1][:2] for row in names])
    expected = {
        "male": [0],
        "250": [2],
        "diabetes death": [2],
        "sex=M → dead": [0],
        "not sex": [2, 3],
    }
    for text, found in {**expected, "DIED=": [0, 2], "zzz": [], "age>": []}.items():
        assert np.flatnonzero(rows_matching(records, rows, text)).tolist() == found, text
