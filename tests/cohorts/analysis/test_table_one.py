import numpy as np
import pandas as pd
import pytest
from tableone import TableOne

from tests.cohorts import studies
from tests.cohorts.analysis.shock import fitted, journeys, patients, with_cohorts


def test_it_equals_tableone():
    events = journeys().readings(np.flatnonzero(journeys().vocabulary["name"] == "Bilirubin"))
    highest = events.groupby("row")["value"].max().reindex(range(len(journeys()))).to_numpy()
    table = patients().assign(bilirubin=highest)
    numbers, kinds = ["age", "sofa", "bilirubin"], ["sex", "icu_type", "outcome"]
    rows = {name: name for name in numbers + kinds} | {"bilirubin": "max(Bilirubin)"}
    ours = fitted().table_one(rows, median="bilirubin")
    theirs = TableOne(
        table, numbers + kinds, kinds, groupby="cohort", nonnormal=["bilirubin"], smd=True,
        include_null=False, decimals={"age": 1, "sofa": 1, "bilirubin": 2},
    ).tableone.droplevel(0, axis=1)  # fmt: skip

    def plain(cell):
        return cell.replace("%", "").replace(", ", ",")

    text, compared = ours.to_frame().rename(columns={"All": "Overall"}), 0
    for (label, level), line in theirs.iloc[1:].iterrows():
        name = label.split(",")[0]
        own = text.loc[[label.replace("[Q1,Q3]", "[IQR]")]].droplevel(0)
        for cohort in ["Overall", *ours.cohorts]:
            assert plain(own.at[level, cohort]) == (line[cohort] or "0 (0.0)"), (name, cohort)
            compared += 1
        if line["Missing"] != "":
            assert ours.figures.loc[name, "missing"].iloc[:3].sum() == int(line["Missing"])
            smd = max(abs(float(line[column])) for column in theirs if column.startswith("SMD"))
            assert ours.smd[name] == pytest.approx(smd, abs=1e-3)
    assert compared == 4 * (3 + 2 + 4 + 2)


def test_a_share_is_of_those_whose_value_is_known():
    table, model = patients(), fitted()
    figures = model.table_one(["sofa>=10", "outcome=died"]).figures
    for query, known, met in (
        ("sofa>=10", table["sofa"].notna(), table["sofa"] >= 10),
        ("outcome=died", table["outcome"].notna(), table["outcome"] == "died"),
    ):
        expected = met[known].groupby(table["cohort"]).mean()
        assert figures.loc[(query, ""), "share"].tolist() == pytest.approx(expected.tolist())
        assert figures.loc[(query, ""), "missing"].sum() == (~known).sum() > 0


def test_codes_and_the_usual_rows():
    model = studies.fitted()
    table = model.table_one(also=["I50.9", "I50*"])
    labels = list(dict.fromkeys(table.to_frame().index.get_level_values("variable")))
    assert labels[0] == "Patients"
    assert labels[-3:-1] == [
        "Number of visits, median [IQR]",
        "I50.9 Heart failure, unspecified, n (%)",
    ]
    counts = model.labels_[model.matching("I50*")].value_counts(sort=False)
    assert table.figures.loc[("I50*", ""), "count"].tolist() == counts.tolist()


def test_exports_keep_text_as_text(tmp_path):
    table = fitted().rename("Cohort 1", "=1+1").table_one({"<img src=x>": "age"})
    table.to_csv(tmp_path / "table.csv")
    table.to_html(tmp_path / "table.html")
    read = pd.read_csv(tmp_path / "table.csv")
    assert read["'=1+1"].tolist() == table.to_frame()["=1+1"].tolist()
    assert "&lt;img" in (tmp_path / "table.html").read_text(encoding="utf-8")


def test_one_cohort_one_patient_and_no_values():
    ids = journeys().ids
    rows = {"age": "age", "none": pd.Series(np.nan, ids), "sex": "sex", "all": pd.Series(True, ids)}
    assert with_cohorts(fitted(), ["a"] * len(ids)).table_one(rows).smd.isna().all()
    text = with_cohorts(fitted(), ["a"] + ["b"] * (len(ids) - 1)).table_one(rows).to_frame()
    assert text.loc[("age, mean (SD)", ""), "a"].endswith("(–)")
    assert text.loc[("none, n (%)", "missing"), "a"] == "1 (100.0%)"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["Lactat>2"], {}, "Did you mean 'Lactate'"),
        ([], {}, "needs a row"),
        ([3], {}, "Name an attribute"),
        (["age"], {"median": ["sofa"]}, "no row"),
        (pd.Series([1], ["nobody"]), {}, "none of the study's patients"),
        (None, {"min_count": 10_000}, "Lower min_count"),
    ],
)
def test_bad_input(rows, options, message):
    with pytest.raises(ValueError, match=message):
        fitted().table_one(rows, **options)
