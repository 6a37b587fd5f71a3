import pytest

import idml_widget as iw
from tests.cohorts.analysis import shock
from tests.cohorts.studies import fitted, journeys, teach
from tests.reporting.pages import read, written


def test_a_study_with_feedback_and_an_audit(tmp_path):
    model = teach(fitted(), "disease").rename("COPD", "<img src=x></script>").refine()
    truth = journeys().attributes["disease"].replace("COPD", "<img src=x></script>")
    model.audit(truth[model.audit_sample(60)])
    page = written(model.must_link(journeys().ids[-3:], "late"), truth="disease")
    for expected in (
        "The analyst marked patches of the map and set 6 cannot-links",
        "answered for 60 patients of a stratified random sample",
        "Later feedback has not been learned",
        "Stability was not checked",
        "No attribute was an input",
        "Inclusion rules",
        "NMI",
    ):
        assert expected in read(page)
    assert "k-means" not in page and "retrained" not in page
    assert "<img" not in page
    assert not any(patient in page for patient in journeys().ids)
    iw.write_report(tmp_path / "report.html", model, stability=False, patient_ids=True)
    assert model.typical("diabetes")[0] in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_study_without_feedback_claims_none():
    model = shock.fitted()
    model.stability(2)
    text = read(written(model, outcomes=["died", "max(Lactate)>4"], courses="MAP"))
    for expected in (
        "Aligned at the first Lactate>2, from the index to 24 hours after",
        "No feedback shaped the cohorts",
        "no LSTM was used",
        "the analyst set the number of cohorts",
        "No audit was done",
        "3 of 3 cohorts stable. 2 repeats",
        "“max(Lactate)>4” was among the inputs",
        "Creatinine, m",
    ):
        assert expected in text
    assert text.count("among the inputs") == 1 and "regression" not in text


def test_the_rules_chapter_tells_what_was_done():
    records = iw.read_nis(iw.datasets.make_discharges(20_000, random_state=0))
    miner = iw.CuckooRuleMiner("DIED=1", generations=5, adjust="AGE").fit(records.where("AGE>=60"))
    text = read(written(miner))
    for expected in ("with “AGE>=60” were used", "within strata of AGE", "Holm", "The short list"):
        assert expected in text
    text = read(written(miner.set_params(holdout=0, adjust=None).fit(records)))
    assert "no rule was tested" in text and "confirmed" not in text and "Holm" not in text

    model = fitted()
    miner = iw.CuckooRuleMiner("cohort", generations=3).fit(model.to_records())
    page = read(written(model, miner))
    total = page.split(" patients in 4 cohorts")[0].split()[-1]
    assert f"rules from {total} records." in page
    assert "is a description" in page and "confirmed" not in page


def test_bad_input_writes_nothing(tmp_path):
    for results, options, message in (
        ([iw.CohortModel()], {}, "fitted CohortModel"),
        ([fitted()], {"outcomes": {"event": "died"}}, "has 'outcome'"),
        ([fitted()], {"table_one": ["agee>3"]}, "Did you mean 'age'"),
    ):
        with pytest.raises(ValueError, match=message):
            iw.write_report(tmp_path / "report.html", *results, **options)
    assert not list(tmp_path.iterdir())
