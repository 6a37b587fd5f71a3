"""The cohort widget in JupyterLab, with a real mouse. The tests share a kernel and its UMAP."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.cohort_page import CohortPage

SET_UP = """
import idml_widget as iw
journeys = iw.datasets.make_journeys(1_000, random_state=0).to_journeys()
"""
SHOW = "widget = iw.CohortWidget(journeys, truth='disease')\nwidget"


@pytest.fixture(scope="module")
def notebook(lab):
    notebook = lab.open(SET_UP, SHOW)
    yield notebook
    notebook.close()


@pytest.fixture
def view(notebook):
    notebook.python(after="from idml_widget.widgets.cohort import earlier; earlier._kept.clear()")
    notebook.run_all()
    yield CohortPage(notebook).settle()
    assert notebook.problems == []


def selected(view):
    return view.notebook.python("journeys.rows(widget.selection).tolist()")


def test_lassos_links_and_a_round_steer_the_cohorts(view, notebook):
    expect(view.root).to_contain_text("Show the map what you mean")
    disease = np.array(notebook.python("journeys.attributes['disease'].tolist()"))
    for name in np.unique(disease):
        view.lasso_patch(disease == name)
        view.new_group(name)
        expect(view.group(name)).to_be_visible()
    view.button("Cannot-link all").click()
    view.root.get_by_label("These groups are all the cohorts I want").click()
    expect(view.status).to_contain_text("changes wait for Retrain")
    before = view.positions()

    view.button("Retrain").click()
    expect(view.map).to_have_attribute("data-state", "gliding")
    view.settle()
    expect(view.status).to_contain_text("Round 1")
    assert np.abs(view.positions() - before).mean() > 2
    assert notebook.python("len(widget.model.cannot_links_)") == 6
    labels = np.array(notebook.python("widget.model.labels_.tolist()"))
    assert (labels == disease).mean() > 0.6
    assert notebook.python("widget.model.history_.at[1, 'links_held']") > 0.8
    expect(view.map).to_contain_text("heart failure")

    progress = view.tab("Progress")
    expect(progress.get_by_role("figure", name="Scores across rounds")).to_contain_text("NMI")
    expect(progress.get_by_role("figure", name="Loss during the round")).to_contain_text("Loss")
    view.button("Undo").click()
    expect(view.status).to_contain_text("Round 0")
    assert notebook.python("len(widget.model.groups_)") == 4


def test_the_lasso_takes_what_it_encloses_and_adds_and_subtracts(view, notebook):
    positions = view.positions()
    expected = np.zeros(len(positions), bool)
    unsure = expected.copy()
    for centre, radius, key in [(0, 60, None), (1, 50, "Shift"), (0, 25, "Alt")]:
        view.lasso(positions[centre], radius, key)
        distance = np.linalg.norm(positions - positions[centre], axis=1)
        expected[distance < radius] = key != "Alt"
        unsure |= abs(distance - radius) < 1.5
        size = int(view.root.locator(".idml-selection b").inner_text().split()[0])
        notebook.until(f"len(widget.selection) == {size}")
        found = np.isin(range(len(positions)), selected(view))
        assert found.any()
        assert (found == expected)[~unsure].all()
    expect(view.root.get_by_role("figure", name="What sets")).to_contain_text(" vs ")


def test_pan_zoom_hover_and_click_find_the_same_patient(view, notebook):
    positions, mouse = view.positions(), view.page.mouse
    gaps = np.linalg.norm(positions[:, None] - positions, axis=2) + 999 * np.eye(len(positions))
    central = np.linalg.norm(positions - positions.mean(axis=0), axis=1) < 150
    row = int((gaps.min(axis=1) * central).argmax())
    title = f"Patient {notebook.python(f'journeys.ids[{row}]')}"

    view.button("Pan").click()
    mouse.move(*positions[row])
    mouse.down()
    mouse.move(*positions[row] + [40, 30], steps=5)
    mouse.up()
    name = view.map.locator(".idml-name").first
    place = name.get_attribute("style")
    mouse.wheel(0, -200)
    expect(name).not_to_have_attribute("style", place)
    mouse.move(*positions[row] + [41, 30])
    expect(view.root.get_by_role("tooltip")).to_contain_text(title)

    mouse.click(*positions[row] + [40, 30])
    panel = view.root.get_by_role("tabpanel", name="Patient")
    expect(panel).to_contain_text(title)
    visits = notebook.python(f"int(journeys.timeline(journeys.ids[{row}])['visit'].max())")
    expect(panel.locator("time")).to_have_count(visits)


def test_a_conflict_has_a_one_click_way_out_and_names_stay_text(view, notebook):
    notebook.python(after="widget.model.must_link(journeys.ids[:10], '<img src=x>')")
    notebook.python(after="widget.selection = journeys.ids[5:20]")
    expect(view.root).to_contain_text("15 selected")
    view.new_group("=1+1")
    expect(view.alert).to_contain_text("5 patients in '<img src=x>'")
    view.button("Move them to '=1+1'").click()
    expect(view.group("=1+1")).to_contain_text("15 patients")
    expect(view.group("<img src=x>")).to_contain_text("5 patients")

    view.group("=1+1").get_by_label("Cannot-link with…").select_option("<img src=x>")
    notebook.until("widget.model.cannot_links_")
    view.retrain(1)
    assert view.root.locator("img").count() == 0

    view.group("=1+1").get_by_role("textbox").fill("sums")
    view.page.keyboard.press("Enter")
    view.group("sums").get_by_role("button", name="Remove the cannot-link").click()
    notebook.until("not widget.model.cannot_links_")
    view.button("Remove <img src=x>").click()
    notebook.until("list(widget.model.groups_) == ['sums']")


def test_a_filter_limits_the_lasso_and_a_bad_one_is_explained(view, notebook):
    box = view.root.get_by_label("Filter")
    box.fill("coarse=stable")
    box.press("Enter")
    expect(view.alert).to_contain_text("Did you mean 'course'")
    box.fill("course=stable")
    box.press("Enter")
    expect(view.root.get_by_role("button", name=re.compile(r"^Select \d"))).to_be_visible()
    view.lasso(view.positions()[0], 80)
    notebook.until("len(widget.selection)")
    size = len(selected(view))
    view.button("Grow").click()
    notebook.until(f"len(widget.selection) > {size}")
    courses = notebook.python("journeys.attributes['course'][widget.selection].tolist()")
    assert set(courses) == {"stable"}


def test_the_keyboard_selects_groups_and_reviews_without_touching_the_notebook(view, notebook):
    keyboard = view.page.keyboard
    view.root.get_by_role("group", name="Legend").get_by_role("button").first.focus()
    keyboard.press("b")  # in the notebook, this would add a cell
    keyboard.press("Enter")
    notebook.until("widget.selection.equals(journeys.ids[widget.model.labels_ == 'Cohort 1'])")
    view.map.focus()
    keyboard.press("Escape")
    notebook.until("widget.selection.empty")
    for key in ("-", "-", "-", "Enter"):
        keyboard.press(key)
        view.page.evaluate("new Promise(requestAnimationFrame)")
    notebook.until("len(widget.selection)")
    view.root.get_by_label("Name of the new group").focus()
    keyboard.type("by keys\n")
    expect(view.group("by keys")).to_be_visible()

    asked = notebook.python("widget.model.suggest(20).index[:2].tolist()")
    review = view.tab("Review")
    expect(review).to_contain_text(asked[0])
    keyboard.press("1")
    expect(review).to_contain_text(asked[1])
    assert notebook.python(f"{asked[0]!r} in widget.model.groups_['by keys']")
    keyboard.press("Control+z")
    notebook.until(f"{asked[0]!r} not in widget.model.groups_['by keys']")
    assert view.page.locator(".jp-CodeCell").count() == 2


def test_the_map_follows_the_theme(view, notebook):
    corner = (
        "canvas => Math.max(...canvas.getContext('2d').getImageData(0, 0, 1, 1).data.slice(0, 3))"
    )
    canvas = view.map.locator("canvas").first
    assert canvas.evaluate(corner) == 255
    notebook.set_theme("dark")
    view.page.wait_for_function(f"canvas => ({corner})(canvas) < 40", arg=canvas.element_handle())
    notebook.set_theme("light")


def test_running_the_cell_again_keeps_the_study(view, notebook):
    view.lasso(view.positions()[0], 50)
    view.new_group("an hour's work")
    expect(view.group("an hour's work")).to_be_visible()
    notebook.run_all()
    again = CohortPage(notebook)
    expect(again.alert).to_contain_text("as you left it: 1 group")
    assert notebook.python("list(widget.model.groups_)") == ["an hour's work"]

    again.button("Start over").click()
    expect(again.root).to_contain_text("Show the map what you mean")
    again.button("Restore it").click()
    expect(again.group("an hour's work")).to_be_visible()


def test_a_cohort_is_described_split_and_merged(view, notebook):
    cohorts = view.tab("Cohorts")
    count = notebook.python("widget.model.n_cohorts_")
    first = cohorts.get_by_role("group", name="Cohort 1", exact=True)
    first.get_by_role("button", name="patients").click()
    expect(view.root.get_by_role("figure").first).to_contain_text("Effect size")
    view.button("Describe as rules").click()
    notebook.python(after="widget.selection = widget.selection")  # an echo, which must not undo it
    rule = notebook.python("widget.model.describe('Cohort 1').rules['rule'][0]")
    expect(view.root.get_by_role("tabpanel", name="Selection")).to_contain_text(rule)

    view.tab("Cohorts")
    first.get_by_role("button", name="Split").click()
    expect(view.status).to_contain_text(f"Round 1 · 1,000 patients in {count + 1} cohorts")
    first.get_by_label("Merge with…").select_option(f"Cohort {count + 1}")
    expect(view.status).to_contain_text(f"Round 2 · 1,000 patients in {count} cohorts")


def test_a_reload_and_a_second_view_show_the_same_study(view, notebook):
    view.lasso(view.positions()[0], 50)
    view.new_group("kept")
    expect(view.group("kept")).to_be_visible()
    notebook.reload()
    first = CohortPage(notebook).settle()
    expect(first.group("kept")).to_be_visible()
    assert notebook.python("journeys.ids[0]") not in notebook.path.read_text()

    first.page.locator(".jp-CodeCell .jp-InputPrompt").nth(1).click()
    notebook.command("notebook:create-output-view")
    second = CohortPage(notebook, 1)
    second.button("Remove kept").click()
    expect(first.root).to_contain_text("Show the map what you mean")
    notebook.command("application:close")
