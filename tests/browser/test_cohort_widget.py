"""The cohort widget in JupyterLab, with a real mouse. The tests share a kernel."""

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
FORGET = """
from idml_widget.widgets.bridge import reruns
from idml_widget.widgets.cohort import kept
for shown in reruns._showing.values():
    shown.close()
reruns._showing.clear(), kept._kept.clear()
"""


@pytest.fixture(scope="module")
def notebook(lab):
    notebook = lab.open(SET_UP, SHOW)
    yield notebook
    notebook.close()


@pytest.fixture
def view(notebook):
    notebook.python(after=FORGET)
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
    view.root.get_by_label("Everyone belongs in one of these groups").click()
    expect(view.status).to_contain_text("Press Retrain to apply")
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

    expect(view.tab("Review")).to_contain_text("Patient P")
    keyboard.press("1")
    notebook.until("widget.model.answers_.tolist() == ['by keys']")
    keyboard.press("Control+z")
    notebook.until("widget.model.answers_.empty")
    assert view.page.locator(".jp-CodeCell").count() == 2


def asked_about(review):
    title = review.get_by_role("heading", level=3)
    expect(title).to_contain_text("Patient P")
    return title, title.inner_text().split()[1]


def test_reasons_and_answers_are_learned_without_a_retrain_and_can_be_undone(view, notebook):
    disease = notebook.python("journeys.attributes['disease'].to_dict()")
    view.lasso_patch(np.array(list(disease.values())) == "COPD")
    view.root.get_by_role("group", name="Reasons").get_by_role("checkbox").first.check()
    view.new_group("COPD")
    expect(view.group("COPD")).to_contain_text("because")
    first = notebook.python("widget.model.reasons('COPD')['query'][0]")
    assert notebook.python("widget.model.reasons_") == {"COPD": [first]}
    view.retrain(1)
    expect(view.status).to_contain_text("cohorts unchecked")

    review, said = view.tab("Review"), {}
    for _ in range(4):
        title, patient = asked_about(review)
        expect(review.get_by_role("group", name="Evidence on COPD")).to_contain_text("chance")
        expect(review.get_by_role("figure", name="Journey")).to_be_visible()
        said[patient] = "COPD" if disease[patient] == "COPD" else None
        review.get_by_role("button", name=said[patient] or "None of these").click()
        expect(title).not_to_contain_text(patient)
    assert notebook.python("widget.model.answers_.to_dict()") == said
    in_cohort = notebook.python(f"(widget.model.labels_[{list(said)}] == 'COPD').tolist()")
    assert in_cohort == [name is not None for name in said.values()]
    assert notebook.python("len(widget.model.history_)") == 2

    view.button("Undo").click()
    expect(title).to_contain_text(patient)
    assert notebook.python("len(widget.model.answers_)") == 3
    review.get_by_text("All visits and attributes").click()
    expect(review.locator(".idml-facts")).to_contain_text("age")
    expect(review.locator(".idml-facts")).not_to_contain_text("disease")


def test_an_audit_hides_the_guess_and_ends_in_intervals(view, notebook):
    notebook.python(
        after="truth = journeys.attributes['disease'].astype(object).where(lambda d: d == 'COPD')\n"
        "widget.model.answer(truth.dropna()[:10])"
    )
    review = view.tab("Review")
    view.button("Audit").click()
    view.button("Start an audit").click()
    expect(review).to_contain_text("1 of 80")
    expect(review).not_to_contain_text("chance")
    notebook.python(after="widget.model.audit(truth[widget.model.audit_sample()[3:]])")
    expect(review).to_contain_text("78 of 80")
    members = notebook.python("truth.dropna().index.tolist()")
    for _ in range(3):
        title, patient = asked_about(review)
        view.page.keyboard.press("1" if patient in members else "0")
        expect(title).not_to_contain_text(patient)

    assert notebook.python(
        "widget.model.audit_answers_.dropna().index.isin(truth.dropna().index).all().item()"
    )
    size = notebook.python("widget.model.audit().at['COPD', 'size']")
    expect(review.get_by_role("table", name="Audit")).to_contain_text(str(int(size + 0.5)))
    expect(view.status).to_contain_text("audited: precision")
    view.button("Learn from these answers").click()
    notebook.until("len(widget.model.answers_) == 90")


def test_an_aspect_is_switched_off_for_the_next_round(view, notebook):
    view.tab("Cohorts").get_by_text("What likeness is based on").click()
    view.root.get_by_label("Weight of order and pace").press("Home")
    expect(view.status).to_contain_text("Press Retrain to apply")
    view.retrain(1)
    assert notebook.python("widget.model.aspects_['timing']") == 0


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
    expect(again.root.get_by_role("note")).to_contain_text("as you left it: 1 group")
    assert notebook.python("list(widget.model.groups_)") == ["an hour's work"]

    again.button("Start over").click()
    expect(again.root).to_contain_text("Show the map what you mean")
    again.button("Restore it").click()
    expect(again.group("an hour's work")).to_be_visible()
    again.root.get_by_label("Studies").select_option("Start over")
    expect(again.root).to_contain_text("Show the map what you mean")
    again.root.get_by_label("Studies").select_option(index=1)
    expect(again.group("an hour's work")).to_be_visible()


def test_fast_hands_lose_nothing_and_do_nothing_twice(view, notebook):
    keyboard, count = view.page.keyboard, notebook.python("widget.model.n_cohorts_")
    cohorts = view.tab("Cohorts")
    cohorts.get_by_role("button", name="Split").first.dblclick(delay=150)
    expect(view.status).to_contain_text(f"in {count + 1} cohorts")
    keyboard.press("Control+z")
    expect(view.button("Undo")).to_be_disabled()

    cohorts.get_by_label("Name of Cohort 2").fill("Adv")
    notebook.python(after="widget.retrain()")
    expect(view.status).to_contain_text("Round 1")
    keyboard.type("anced")
    assert "Adv" not in notebook.python("widget.model.labels_.tolist()")
    card = cohorts.get_by_role("group", name="Cohort 2", exact=True)
    card.get_by_role("button", name="Split").click(delay=300)
    expect(cohorts.get_by_label("Name of Advanced 2")).to_be_visible()

    cohorts.get_by_label("Number of cohorts").fill("0")
    view.tab("Groups")
    view.button("Retrain").click()
    expect(cohorts.get_by_label("Number of cohorts")).to_be_focused()
    expect(view.alert).to_contain_text("Leave it empty")
    assert notebook.python("len(widget.model.history_)") == 2
    keyboard.press("Escape")
    expect(view.alert).to_be_hidden()

    asked_about(view.tab("Review"))
    keyboard.type("n1001")
    notebook.until("len(widget.model.answers_) == 5")
    assert notebook.python("len(widget.model.groups_['Group 1'])") == 3


def test_a_question_is_in_view_covers_nothing_and_goes_with_its_cause(view, notebook):
    view.page.set_viewport_size({"width": 700, "height": 650})
    notebook.python(
        after="widget.model.must_link(journeys.ids[:9], 'a')\n"
        "widget.model.answer({id: f'kind number {n}' for n, id in enumerate(journeys.ids[9:29])})\n"
        "widget.selection = journeys.ids[5:8]"
    )
    expect(view.root).to_contain_text("3 selected")
    view.new_group("b")
    expect(view.alert).to_be_in_viewport(ratio=1)
    above = view.root.locator(".idml-selection").bounding_box()
    assert view.alert.bounding_box()["y"] >= above["y"] + above["height"]
    notebook.python(after="widget.model.remove_group('a')")
    expect(view.alert).to_be_hidden()

    entries = view.root.get_by_role("group", name="Legend").get_by_role("button")
    more = view.root.get_by_role("button", name=re.compile(r"^\d+ more$"))
    more.scroll_into_view_if_needed()
    hidden = int(more.inner_text().split()[0])
    expect(entries.nth(entries.count() - hidden - 1)).to_be_in_viewport()
    expect(entries.nth(entries.count() - hidden)).not_to_be_in_viewport(ratio=0.1)
    more.click()
    view.button("Fewer").scroll_into_view_if_needed()
    expect(entries.last).to_be_in_viewport()
    view.page.set_viewport_size({"width": 1280, "height": 1000})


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
    expect(view.status).to_contain_text(f"Round 0 · 1,000 patients in {count + 1} cohorts")
    first.get_by_label("Merge with…").select_option(f"Cohort {count + 1}")
    expect(view.status).to_contain_text(f"Round 0 · 1,000 patients in {count} cohorts")
    view.button("Undo").click()
    notebook.until(f"widget.model.n_cohorts_ == {count + 1}")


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
