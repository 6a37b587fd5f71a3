"""Records: items, bands, missing values, filters and summary."""

import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.data import limits
from idml_widget.data.records import arrays
from idml_widget.data.summary import LeftOutWarning
from idml_widget.data.tables import frames

SPELLINGS = {
    **{"0389": "038.9", "38.9": "038.9", "25000": "250.00", "250.02 ": "250.02", "2501": "250.1"},
    **{"v3000": "V30.00", "V30.00": "V30.00", "486--": "486", "4280": "428.0", "": None},
}
OPTIONS = {
    "sets": {"DX": r"DX\d"},
    "categories": ["DIED"],
    "numbers": {"AGE": [40, 65], "COST": None},
    "principal": {"DX": "DX1"},
    "systems": "icd9cm",
}


def random_table(seed):
    rng = np.random.default_rng(seed)
    codes = {f"DX{at}": rng.choice(list(SPELLINGS), 150) for at in (1, 2, 3)}
    others = {"DIED": rng.choice([0, 1, -9, np.nan], 150), "AGE": rng.integers(90, size=150)}
    return pd.DataFrame({**codes, **others, "COST": rng.lognormal(5, 1, 150)})


def slow_items(row, roll_up):
    codes = {SPELLINGS[cell] for cell in (row.DX1, row.DX2, row.DX3)} - {None}
    codes |= {code[:3] for code in codes if roll_up}
    age = "0-39" if row.AGE < 40 else "40-64" if row.AGE < 65 else "65+"
    items = {f"AGE={age}", *(f"DX={code}" for code in codes)}
    items |= {f"DX1={SPELLINGS[row.DX1]}"} if row.DX1 else set()
    return items | ({f"DIED={row.DIED:.0f}"} if row.DIED >= 0 else set())


def items_of(records):
    names = records.items["name"].to_numpy(object)
    return [
        names[own].tolist() for own in np.split(records.record_items, records.record_starts[1:-1])
    ]


def bands_of(values, bins=None, name="X"):
    records = iw.Records(pd.DataFrame({name: values}), numbers={name: bins})
    return dict(zip(records.items["value"], records.items["count"], strict=True))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(frames, "BATCH_ROWS", 64)
    monkeypatch.setattr(arrays, "_PIECE", 37)


@pytest.mark.parametrize("seed", range(6))
def test_items_equal_a_slow_computation(seed, small_batches):
    table, roll_up = random_table(seed), "category" if seed % 2 else None
    records = iw.Records(table, **OPTIONS, roll_up=roll_up)
    found = items_of(records)
    expected = [slow_items(row, roll_up) for row in table.itertuples()]
    assert [{item for item in own if "COST" not in item} for own in found] == expected
    counts = pd.Series([item for own in found for item in own]).value_counts()
    assert records.items.set_index("name")["count"].to_dict() == counts.to_dict()
    for own in np.split(records.record_items.astype(int), records.record_starts[1:-1]):
        assert (np.diff(own) > 0).all()
        assert set(records.items["parent"][own]) <= {*own, -1}
    shuffled = iw.Records(table.sample(frac=1, random_state=0), **OPTIONS, roll_up=roll_up)
    pd.testing.assert_frame_equal(shuffled.items, records.items)


FILTERS = {
    ("DX=250.*",): lambda own: any(item.startswith("DX=250") for item in own),
    ("DX=0389",): lambda own: "DX=038.9" in own,
    ("dx = V30*",): lambda own: "DX=V30.00" in own,
    ("DX=250.?0|DX=250.?2|999",): lambda own: bool({"DX=250.00", "DX=250.02"} & own),
    ("DX1=486", "DIED=1"): lambda own: {"DX1=486", "DIED=1"} <= own,
    ("AGE>=40", "DIED=0.0"): lambda own: "AGE=0-39" not in own and "DIED=0" in own,
    ("AGE<=39",): lambda own: "AGE=0-39" in own,
}


@pytest.mark.parametrize("patterns", FILTERS, ids=" ".join)
def test_filtering_while_reading_equals_filtering_after(patterns, small_batches, tmp_path):
    table = random_table(0)
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_parquet(tmp_path / "a.parquet")
    expected = [row.Index for row in table.itertuples() if FILTERS[patterns](slow_items(row, None))]
    after = iw.Records(table, **OPTIONS, weight="COST").where(*patterns)
    assert after.index.tolist() == expected != []
    assert after.items["count"].sum() == len(after.record_items)
    for source in (table, tmp_path / "a.csv", tmp_path / "a.parquet"):
        during = iw.Records(source, **OPTIONS, weight="COST", where=patterns)
        assert during.index.tolist() == expected
        assert items_of(during) == items_of(after)
        np.testing.assert_allclose(during.weights, table["COST"][expected])


def test_codes_of_no_known_system_match_with_or_without_their_dot():
    records = iw.Records(pd.DataFrame({"DX": ["4280", "25.0", "2.50", "a|b", "[x]"]}), sets="DX")
    for pattern, rows in {"428.0": [0], "25.0": [1], "A|B": [3], "[x*": [4], "42*": [0]}.items():
        assert records.where(f"DX={pattern}").index.tolist() == rows


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("DX=428.1", "Did you mean 'DX=428.0'"),
        ("DEID=1", "Did you mean 'DIED'"),
        ("DIED=yes", "Its values are 0, 1"),
        ("AGE", "FIELD=value"),
        ("AGE>=50", "cuts through the band 'AGE=40-64'"),
        ("DX>4", "needs a field of numbers"),
    ],
)
def test_a_misspelt_item_gets_the_nearest(pattern, message):
    with pytest.raises(ValueError, match=message):
        iw.Records(random_table(0), **OPTIONS).where(pattern)
    with pytest.raises(ValueError, match=message):
        iw.Records(random_table(0), **OPTIONS, where=pattern)


def test_a_filter_may_leave_no_record():
    records = iw.Records(random_table(0), **OPTIONS).where("DIED=0", "DIED=1")
    assert len(records) == len(records.to_frame()) == records.items["count"].sum() == 0
    assert "0 records" in repr(records)


def test_bands():
    assert bands_of([0, 9, 10, 95], name="age")["0-9"] == 2
    assert bands_of([1, 2, 2]) == {"1": 1, "2": 2}
    assert bands_of([0, 1, 2, 7, None], [1, 2, 7]) == {"0": 1, "1": 1, "2-6": 1, "7+": 1}
    assert bands_of([-1, 0.5, 2.5], [0.5, 2.5]) == {"under 0.5": 1, "0.5 to <2.5": 1, "2.5+": 1}
    assert bands_of(np.float32([0.7, 0.1]), [0, 0.7]) == {"0 to <0.7": 1, "0.7+": 1}
    assert bands_of([None, None]) == {}
    with pytest.raises(ValueError, match="rising"):
        bands_of([1], [3, 2])


@pytest.mark.parametrize("seed", range(8))
def test_chosen_bands_are_of_like_size_even_beside_a_common_value(seed):
    values = np.random.default_rng(seed).lognormal(3 * seed - 9, 1, 1000)
    sizes = list(bands_of(values).values())
    assert len(sizes) == 5
    assert 120 < min(sizes) <= max(sizes) < 280
    sizes = list(bands_of(np.append(values, np.zeros(5000))).values())
    assert len(sizes) == 5
    assert min(sizes) > 120


def test_fillers_are_missing_only_where_nothing_else_is_negative():
    table = pd.DataFrame({"a": [-9, -99, 1], "b": [-9, -1, 1], "c": ["NA", "unknown", "x"]})
    assert bands_of(table["a"]) == {"1": 1}
    assert bands_of(table["b"]) == {"-9": 1, "-1": 1, "1": 1}
    records = iw.Records(table, categories=["a", "b", "c"])
    assert items_of(records) == [["b=-9"], ["b=-1", "c=unknown"], ["a=1", "b=1", "c=x"]]
    assert "Missing: a: 2; c: 1" in repr(records)
    records = iw.Records(table, categories=["a", "c"], numbers=["b"], missing=[-1, "unknown"])
    assert items_of(records)[:2] == [["a=-9", "c=NA", "b=-9"], ["a=-99"]]


def test_words_among_numbers_are_refused():
    with pytest.raises(ValueError, match=r"row 2 .*missing="):
        bands_of(["7", "old"])


def test_categories_read_alike_whatever_their_type():
    for cells in ([1, 0], [1.0, 0.0], ["1.0", " 0"], pd.array([1, 0], "Int8"), ["1,0", "0,0"]):
        assert items_of(iw.Records(pd.DataFrame({"D": cells}), categories="D")) == [
            ["D=1"],
            ["D=0"],
        ]
    bands = pd.DataFrame({"D": pd.cut([1, 7], [0, 5, 9])})
    assert items_of(iw.Records(bands, categories="D")) == [["D=(0, 5]"], ["D=(5, 9]"]]
    for cells in ([True, False], ["TRUE", "false"]):
        records = iw.Records(pd.DataFrame({"D": cells}), categories="D", where="D=true")
        assert items_of(records) == [["D=True"]]


def test_patients_weights_and_row_labels_follow_their_records():
    table = pd.DataFrame(
        {"id": ["b", None, "b", None], "w": [1, 2, None, 4], "x": "y"}, index=list("pqrs")
    )
    with pytest.warns(LeftOutWarning, match="no weight"):
        records = iw.Records(table, categories="x", patient="id", weight="w")
    assert records.patients.tolist() == [0, 1, 0, 2]
    for taken in (records.take([2, 3]), records.take(table.index > "q")):
        assert taken.patients.tolist() == [0, 2]
        assert taken.weights.tolist() == [0, 4]
        assert taken.index.tolist() == ["r", "s"]
    with pytest.raises(ValueError, match="from 0 to 3"):
        records.take([4])


def test_a_row_per_code_gives_the_records_of_a_row_per_record():
    wide = random_table(0).assign(person=lambda table: table.index // 3)
    long = wide.reset_index().melt(["index", "person", "DIED", "AGE", "COST"], value_name="DX0")
    options = {**OPTIONS, "principal": None, "patient": "person", "weight": "COST"}
    for where in (None, ["DX=250.*", "DX=486"]):
        expected = iw.Records(wide, **options, where=where)
        merged = iw.Records(
            long.sample(frac=1, random_state=0), **options, record="index", where=where
        )
        assert items_of(merged) == items_of(expected)
        assert merged.index.tolist() == expected.index.tolist()
        np.testing.assert_equal(
            pd.factorize(merged.patients)[0], pd.factorize(expected.patients)[0]
        )
        np.testing.assert_equal(merged.weights, expected.weights)


def test_rows_of_one_record_must_agree_and_rows_of_none_are_counted():
    table = pd.DataFrame({"stay": ["a", "a", None], "DX": ["x", "y", "z"]})
    with pytest.warns(LeftOutWarning, match="rows with no stay: 1"):
        assert items_of(iw.Records(table, sets="DX", record="stay")) == [["DX=x", "DX=y"]]
    with pytest.raises(ValueError, match=r"Row 1 and another row .* differ in 'DX'"):
        iw.Records(table, categories="DX", record="stay")


def test_more_items_than_two_bytes_can_number():
    codes = [f"c{at:05}" for at in range(70_000)]
    records = iw.Records(pd.DataFrame({"DX": codes}), sets="DX")
    assert records.record_items.tolist() == list(range(70_000))


def test_summary_names_no_patient_and_escapes_text():
    table = pd.DataFrame({"id": "SECRET", "<b>": ["<img src=x>", "=1+1"]}, index=["KEY1", "KEY2"])
    records = iw.Records(table, categories=["<b>"], patient="id", where="<b>=<img src=x>")
    shown = repr(records) + records._repr_html_()
    assert "left out 1 of 2 records" in shown
    assert "SECRET" not in shown
    assert "KEY1" not in shown
    assert "<img" not in records._repr_html_()
    assert iw.Records(table, categories=["<b>"]).where("<b>==1+1").index.tolist() == ["KEY2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say which columns"),
        ({"sets": {"PR": r"PR\d+"}}, "No column"),
        ({"categories": "AGE", "numbers": "AGE"}, "two fields"),
        ({"numbers": ["AGE", "age"]}, "two fields"),
        ({"categories": "AGE", "patient": "AGE"}, "holds the patients"),
        ({"sets": {"DX": "DX2"}, "principal": {"DX": "DX1"}}, "not a column of a set"),
        ({"categories": "DIED", "labels": {"DIES": {}}}, "Did you mean 'DIED'"),
    ],
)
def test_bad_options_name_the_way_out(options, message):
    with pytest.raises(ValueError, match=message):
        iw.Records(random_table(0), **options)


def test_too_many_records_are_refused_unless_filtered(monkeypatch):
    monkeypatch.setattr(limits, "MOST_RECORDS", 100)
    with pytest.raises(ValueError, match=r"over 100 records.*where="):
        iw.Records(random_table(0), **OPTIONS)
    assert len(iw.Records(random_table(0), **OPTIONS, where="DIED=1")) > 10
