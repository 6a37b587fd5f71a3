"""The rule widget in JupyterLab, under a real mouse and keyboard."""

import pandas as pd
from playwright.sync_api import expect

SETUP = """
import idml_widget as iw
table = iw.datasets.make_discharges(30_000, random_state=0)
table["=1+1"] = table["FEMALE"].map({0: "plain", 1: "<img src=x>"})
records = iw.read_nis(table, categories=["=1+1"], verbose=False)
"""


def press(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


def column(widget, index):
    cells = widget.locator(f".idml-rules td:nth-child({index}) > div")
    return [int(text.replace(",", "")) for text in cells.all_inner_texts()]


def test_words_become_a_chip_whose_items_can_be_unticked(open_notebook):
    notebook = open_notebook(SETUP, "widget = iw.RuleWidget(records)\nwidget")
    page, widget = notebook.page, notebook.widget()
    widget.get_by_role("combobox", name="Consequent").click()
    page.keyboard.type("mortality\n")
    notebook.until("widget.miner.consequent == 'DIED=1'")
    widget.get_by_role("combobox", name="Records where").click()
    page.keyboard.type("type 2 diabetes\n")
    press(widget, "What type 2 diabetes includes")
    for code in ("DX=250.02", "DX=250.60"):
        widget.get_by_role("checkbox", name=code).uncheck()
    widget.get_by_role("checkbox", name="DX=250.02").check()
    notebook.until("widget.where == ['type 2 diabetes except DX=250.60']")
    page.keyboard.press("Escape")
    expect(widget.get_by_role("group", name="Included items")).to_be_hidden()


def test_run_stop_sort_and_pick_a_rule(open_notebook):
    notebook = open_notebook(SETUP, "widget = iw.RuleWidget(records)\nwidget")
    page, widget = notebook.page, notebook.widget()
    rows, status = widget.locator(".idml-rules tbody tr"), widget.locator(".idml-status")

    widget.get_by_role("combobox", name="Records where").click()
    page.keyboard.type("AGE>=40\n")
    expect(widget).to_contain_text("of 30,000 records are kept")
    widget.get_by_role("combobox", name="Consequent").click()
    page.keyboard.type("died in")
    widget.get_by_role("option", name="DIED=1 Died in hospital").click()
    press(widget, "Settings")
    widget.get_by_label("Generations", exact=True).fill("5000")
    press(widget, "Settings")
    press(widget, "Run")

    expect(rows).to_have_count(10)  # while the search runs
    expect(status).to_contain_text("of 5,000")
    press(widget, "Pause")
    press(widget, "Step")
    press(widget, "Resume")
    press(widget, "Stop")
    expect(status).to_contain_text("Stopped at generation")
    assert notebook.python("[widget.where, widget.miner.consequent, widget.miner.stopped_by_]") == [
        ["AGE>=40"],
        "DIED=1",
        "request",
    ]

    expect(widget.get_by_role("table", name="Short list")).to_be_visible()
    widget.get_by_role("tab", name="Flights").click()
    expect(widget.get_by_role("table", name="Flights").locator("tbody tr")).to_have_count(10)
    widget.get_by_role("tab", name="All rules").click()
    counts = notebook.python("sorted(widget.miner.rules_['count'], reverse=True)[:10]")
    press(widget, "Count")
    expect(rows.first.locator("td > div").nth(1)).to_have_text(f"{counts[0]:,}")
    assert column(widget, 2) == counts

    rows.nth(2).click()
    expect(widget.locator(".idml-sentence")).to_contain_text("have DIED=1 (Died in hospital)")
    assert notebook.python("int(widget.rule['count'])") == counts[2]
    assert notebook.python("len(widget.rule_records.where('DIED=1'))") == counts[2]
    page.keyboard.press("ArrowDown")
    notebook.until(f"widget.rule['count'] == {counts[3]}")
    page.keyboard.press("b")  # would add a cell if the notebook heard it
    expect(page.locator(".jp-Cell")).to_have_count(2)

    press(widget, "Run")
    expect(widget.get_by_role("figure").first).to_contain_text("earlier runs")


def test_run_takes_what_is_typed_and_waits_for_what_is_refused(open_notebook):
    notebook = open_notebook(SETUP, "widget = iw.RuleWidget(records, pace=5)\nwidget")
    page, widget = notebook.page, notebook.widget()
    status, alert = widget.locator(".idml-status"), widget.get_by_role("alert")
    where = widget.get_by_role("combobox", name="Records where")
    where.click()
    page.keyboard.type("AGE>=40\n")
    expect(widget).to_contain_text("of 30,000 records are kept")
    page.keyboard.press("Backspace")
    page.keyboard.type("AEG=3")
    press(widget, "Run")
    expect(alert).to_contain_text("AEG")
    expect(where).to_be_focused()
    where.fill("")
    widget.get_by_role("combobox", name="Consequent").fill("DIED=1")
    press(widget, "Settings")
    widget.get_by_label("Nests").fill("1")
    press(widget, "Settings")
    press(widget, "Run")
    expect(widget.get_by_label("Nests")).to_be_focused()
    expect(alert).to_contain_text("“Nests” must be")
    expect(status).to_contain_text("No search yet")
    widget.get_by_label("Nests").fill("200")
    widget.get_by_role("button", name="Run").click(delay=200)

    press(widget, "Next page")
    expect(widget.locator(".idml-pager").first).to_contain_text("11–20 of")
    widget.get_by_role("button", name="Stop").dblclick(delay=100)
    expect(status).to_contain_text("Stopped at generation")
    asked = "[widget.where, widget.miner.consequent, widget.miner.population]"
    assert notebook.python(asked) == [["AGE>=40"], "DIED=1", 200]
    press(widget, "Run")
    expect(widget.locator(".idml-pager").first).to_contain_text("1–10 of")

    notebook.run_all()
    widget = notebook.widget()
    expect(widget.get_by_role("note")).to_contain_text("as you left it")
    expect(widget.locator(".idml-status")).to_contain_text("Generation")
    assert notebook.python(asked) == [["AGE>=40"], "DIED=1", 200]
    unloaded = page.get_by_text("If no widget shows here")
    expect(unloaded).to_be_hidden()
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(widget).to_contain_text("The kernel has restarted")
    expect(widget.get_by_role("progressbar")).to_be_hidden()
    expect(page.get_by_text("Cannot send")).to_have_count(0)
    notebook.reload()
    expect(unloaded).to_be_visible()
    assert "object at 0x" not in notebook.path.read_text()


def test_the_plot_filters_and_download_are_linked_to_the_table(open_notebook):
    miner = "iw.CuckooRuleMiner('DIED=1', exclude='FEMALE', generations=20, random_state=0)"
    notebook = open_notebook(
        SETUP, f"widget = iw.RuleWidget(records, {miner}.fit(records))\nwidget"
    )
    page, widget = notebook.page, notebook.widget()
    widget.get_by_role("tab", name="All rules").click()
    rows = widget.locator(".idml-rules tbody tr")
    points = widget.get_by_role("figure").last.locator(".point")

    widget.get_by_label("Confirmed only").check()
    confirmed = notebook.python("int(widget.miner.rules_['confirmed'].sum())")
    expect(points).to_have_count(confirmed)
    box = points.last.bounding_box()  # the best rule is drawn last
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(rows.first).to_have_attribute("aria-current", "true")
    assert notebook.python("int(widget.rule.name)") == 0

    widget.get_by_label("Confirmed only").uncheck()
    notebook.python(after="widget.rule = 34")
    expect(widget.locator(".idml-rules .idml-pager")).to_contain_text("31–40 of")

    widget.get_by_label("Search rules").fill("<img")
    expect(rows.filter(has_text="=1+1=<img src=x>")).to_have_count(10)
    expect(widget.locator("img")).to_have_count(0)
    with page.expect_download() as download:
        press(widget, "Download CSV")
    saved = pd.read_csv(download.value.path())
    assert saved["antecedents"].str.startswith("'=1+1=<img src=x>").all()

    notebook.reload()
    expect(notebook.widget().locator(".idml-rules tbody tr")).to_have_count(10)


def test_steer_the_short_list_adjust_and_replicate(open_notebook):
    other = "iw.read_nis(iw.datasets.make_discharges(10_000, random_state=1), verbose=False)"
    miner = "iw.CuckooRuleMiner('DIED=1', exclude='=1+1', generations=20)"
    cell = f"widget = iw.RuleWidget(records, {miner}, replicate_on={{'2011': {other}}})\nwidget"
    notebook = open_notebook(SETUP, cell)
    widget = notebook.widget()
    short = widget.get_by_role("table", name="Short list")
    failure = short.locator(".idml-condition", has_text="DX=518.81").first

    failure.get_by_text("Acute respiratory failure").hover()
    failure.get_by_text("I know this").dblclick()
    expect(widget.locator(".idml-left-out")).to_contain_text("known already")
    expect(short).not_to_contain_text("518.81")
    assert widget.evaluate("root => root.contains(document.activeElement)")
    press(widget, "Leave out what comes after admission")
    notebook.until("list(widget.miner.left_out) == ['DX=518.81', *records.after_admission]")
    press(widget, "Undo")
    widget.get_by_role("button", name="Put back DX=518.81").click()
    expect(failure).to_be_visible()
    notebook.until("widget.miner.left_out is None")

    press(widget, "Adjust for AGE and FEMALE")
    widget.get_by_label("Absent codes").check()
    press(widget, "Run")
    notebook.until("widget.miner.run_.settings['absent']")
    failure.get_by_text("Acute respiratory failure").click()
    expect(widget.locator(".idml-verdict")).to_contain_text("among records alike in AGE and FEMALE")
    widget.get_by_role("tab", name="Forest plot").click()
    expect(widget.get_by_role("figure")).to_contain_text("2011")
    expect(widget.locator(".idml-forest")).to_contain_text("replicated, in 9,9")


def test_a_rule_lights_up_its_patients_and_makes_them_a_group(open_notebook):
    notebook = open_notebook(
        """
import idml_widget as iw
journeys = iw.datasets.make_journeys(400, random_state=0).to_journeys()
model = iw.CohortModel(n_cohorts=2, use_lstm=False, random_state=0).fit(journeys)
cohorts = iw.CohortWidget(model)
miner = iw.CuckooRuleMiner(f"cohort={model.labels_.iloc[0]}", generations=10, random_state=0)
widget = iw.RuleWidget(model.to_records(), miner, pace=None, cohorts=cohorts).wait()
widget
"""
    )
    widget = notebook.widget()
    widget.get_by_role("table", name="Short list").locator("tbody tr").first.click()
    notebook.until("len(cohorts.selection) == miner.shortlist()['antecedent_count'].iloc[0]")
    notebook.python(after="model.must_link(cohorts.selection[:3], group='earlier')")

    press(widget, "Make a group")
    expect(widget.get_by_role("alert")).to_contain_text("earlier")
    widget.get_by_role("alert").get_by_role("button", name="Move").click()
    expect(widget).to_contain_text("They are now a group.")
    groups = notebook.python(
        "model.to_frame()['group'].dropna().astype(str).value_counts().to_dict()"
    )
    name, size = notebook.python(
        "[' & '.join(sorted(widget.rule.antecedents)), len(cohorts.selection)]"
    )
    assert groups == {name: size}
    notebook.python(after="cohorts.close()")
