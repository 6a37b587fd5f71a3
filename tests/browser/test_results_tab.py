"""The Results tab in JupyterLab, from Table 1 to the downloaded report."""

from playwright.sync_api import expect

from tests.browser.cohort_page import CohortPage

SHOW = """
import idml_widget as iw
stays = iw.datasets.make_stays(400, random_state=0).to_journeys().around("Lactate>2", 0, "24h")
widget = iw.CohortWidget(stays, iw.CohortModel(5, use_lstm=False))
widget
"""


def test_from_table_one_to_the_report(open_notebook):
    view = CohortPage(open_notebook(SHOW))
    panel = view.tab("Results")
    table, add = panel.get_by_role("table", name="Table 1"), panel.get_by_label("Add a row")
    expect(table).to_contain_text("age, mean (SD)")
    add.fill("max(Lactat)>4")
    add.press("Enter")
    expect(panel.get_by_role("alert")).to_contain_text("No attribute, field or measurement")
    add.fill("max(Lactate)")
    add.press("Enter")
    expect(table).to_contain_text("Lactate, highest")
    expect(add).to_have_value("")
    with view.page.expect_download() as csv:
        view.button("Download CSV").click()
    assert "Lactate, highest" in csv.value.path().read_text(encoding="utf-8")

    view.button("Outcome").click()
    panel.get_by_label("Time to the outcome").select_option("stay_days")
    expect(panel.get_by_role("figure", name="Outcome by cohort")).to_contain_text("At risk")
    view.button("Course").click()
    expect(panel.get_by_role("figure", name="Course by cohort")).to_contain_text("Hours from")
    view.button("Stability").click()
    view.button("Check stability").click()
    expect(view.status).to_contain_text("of 5 cohorts stable")

    with view.page.expect_download() as report:
        view.button("Download report").click()
    page = report.value.path().read_text(encoding="utf-8")
    assert all(part in page for part in ("Lactate, highest", "Kaplan-Meier", "10 repeats gave"))

    panel.get_by_role("button", name="Retrain with").click()
    expect(view.button("Check stability")).to_be_visible()
    view.button("Table 1").click()
    count = view.notebook.python("widget.model.n_cohorts_")
    expect(table.locator("thead .idml-swatch")).to_have_count(count)
    assert count < 5
    view.tab("Groups")
    expect(view.map).to_be_visible()
