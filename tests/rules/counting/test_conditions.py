import numpy as np
import pandas as pd
import pytest

import idml_widget as iw
from idml_widget.rules.counting.conditions import Conditions
from tests.rules.naive import Naive, as_records, listed, mine, random_table


@pytest.mark.parametrize(
    ("values", "bins", "names"),
    [
        (range(100), [20, 40, 60], ["X<=39", "X<=59", "X>=0", "X=20-59", "X>=20", "X>=40"]),
        ([0.5, 1.5, 2.5, 3.5], [1, 2, 3], ["X<2", "X<3", "X>=0", "X=1 to <3", "X>=1", "X>=2"]),
        (range(-9, 9), [-5, 0, 5], ["X<=-1", "X<=4", "X>=-inf", "X=-5 to 4", "X>=-5", "X>=0"]),
    ],
)
def test_ranges_are_named_by_their_ends(values, bins, names):
    records = iw.Records(pd.DataFrame({"X": values}), numbers={"X": bins}, missing=())
    conditions = Conditions(records)
    ranges = np.arange(len(conditions))[conditions.ranges]
    assert [conditions.name(at) for at in ranges] == names
    assert conditions.named(names).tolist() == ranges.tolist()
    for at, name in zip(ranges, names, strict=True):  # a query reads each name the same way
        assert records.match(name).tolist() == [*range(conditions.low[at], conditions.high[at] + 1)]
    with pytest.raises(ValueError, match="cuts through the band"):
        records.where("X=1.5-2.5")


def test_empty_bands_make_no_second_name_for_the_same_records():
    records = iw.read_nis(iw.datasets.make_discharges(20_000, random_state=0)).where("AGE>=60")
    ages = {name for rule, _ in listed(mine(records)) for name in rule if name.startswith("AGE")}
    assert {"AGE<=79", "AGE>=70"} <= ages
    assert not ages & {"AGE>=50", "AGE>=60", "AGE<=69", "AGE=50-79", "AGE=60-79"}


@pytest.mark.parametrize("required", ["AGE=40-69", "DX!=401.9", "not DX=4019"])
def test_a_required_range_or_absence_is_in_every_rule(required):
    records = iw.read_nis(iw.datasets.make_discharges(10_000, random_state=0))
    rules = listed(mine(records, require=required))
    assert len(rules) > 5
    assert all(required.replace("not DX=4019", "DX!=401.9") in rule for rule, _ in rules)


def test_a_code_must_beat_each_of_its_groups():
    table = random_table(0, n=3000)
    groups = {
        "ad": ["DX=A", "DX=D"],
        "ab": ["DX=A", "DX=B"],
        "ba": ["DX=B", "DX=A"],
        "all": ["DX=A|B|C"],
    }
    miner, naive = mine(as_records(table, groups=groups), max_conditions=1), Naive(table)
    rules, died = miner.rules_.set_index("description"), naive.has["DIED=1"][table["DIED"].notna()]
    risk = {
        name: died[naive.has[[f"DX={c}" for c in name]].any(axis=1)].mean()
        for name in ("A", "AD", "AB", "ABC")
    }
    assert rules["improvement"]["DX=A → DIED=1"] == pytest.approx(
        risk["A"] - max(risk["AD"], risk["AB"])
    )
    assert rules["improvement"]["DX=ab → DIED=1"] == pytest.approx(risk["AB"] - risk["ABC"])
    assert "DX=ba → DIED=1" not in rules.index


def test_a_group_that_stands_for_an_excluded_code_is_no_rule_and_no_simpler_form():
    table = random_table(0, n=3000)
    naive = Naive(table)
    common = max("BCDEFG", key=lambda code: naive.has[f"DX={code}"].sum())
    assert naive.has[f"DX={common}"].sum() > naive.has["DX=A"].sum()
    records = as_records(table, groups={"both": ["DX=A", f"DX={common}"]})
    rules = mine(records, exclude=f"DX={common}").rules_.set_index("description")
    assert not rules.index.str.contains("both").any()
    assert rules["improvement"]["DX=A → DIED=1"] == pytest.approx(
        naive.measures({"DX=A"}, "DIED=1")["improvement"]
    )
