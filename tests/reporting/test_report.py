import html
import re

import pytest

import idml_widget as iw
from idml_widget.reporting.masking import Masking
from tests.cohorts.studies import fitted, journeys, teach, tiny


def written(path, *results, **options):
    """The report without plotly.js."""
    iw.write_report(path / "report.html", *results, **options)
    page = (path / "report.html").read_text(encoding="utf-8")
    return page[page.rindex("<body>") :]


def test_a_report_has_cohorts_rules_and_settings_but_no_ids(tmp_path):
    model = teach(fitted(), "disease").rename("COPD", "<img src=x></script>").refine()
    model.must_link(journeys().ids[-3:], "few").refine()
    records = iw.read_nis(iw.datasets.make_discharges(20_000, random_state=0))
    miner = iw.CuckooRuleMiner("DIED=1", generations=10, random_state=0).fit(records)
    page = written(tmp_path, model, miner, truth="disease")
    for expected in ("heart failure", "Inclusion rule", "NMI", "DIED=1", "levy_exponent"):
        assert expected in page
    assert "<img" not in page
    assert not any(patient in page for patient in journeys().ids)
    assert re.search(r"<td>few</td>\s*<td>&lt;11</td>", page)

    for rule in miner.rules_.head(50).itertuples():
        small = 0 < rule.antecedent_count - rule.count < 11
        cells = page.split(f"<td>{html.escape(rule.description)}</td>")[1]
        assert cells.startswith("\n<td>masked") == small
    assert model.typical("diabetes")[0] in written(tmp_path, model, patient_ids=True)


def test_a_small_cohort_cannot_be_worked_out(tmp_path):
    visits = {f"p{n}": ["ab"] for n in range(120)} | {f"q{n}": ["cd"] for n in range(140)}
    model = iw.CohortModel(3).fit(tiny(visits | {f"r{n}": ["§c"] for n in range(3)}))
    page = written(tmp_path, model)
    assert "About 300 patients in 3 cohorts" in page
    assert "§" not in page.replace("never §", "")
    assert '"Cohort 3"' not in page  # its dots would count it
    assert "263 patients" in written(tmp_path, model, min_count=1)


def test_masking_leaves_zero_and_eleven():
    assert [Masking(11).count(n) for n in (0, 1, 10, 11)] == ["0", "<11", "<11", "11"]


def test_only_fitted_results_can_be_reported(tmp_path):
    with pytest.raises(ValueError, match="fitted CohortModel"):
        written(tmp_path, iw.CohortModel())


def test_the_exported_map_holds_every_patient_and_no_ids():
    figure = iw.plots.cohort_map(fitted())
    assert {trace.name: len(trace.x) for trace in figure.data} == dict(
        fitted().labels_.value_counts()
    )
    assert not any(patient in figure.to_json() for patient in journeys().ids[:50])
