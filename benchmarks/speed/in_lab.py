"""Each widget in JupyterLab, in Chromium with software rendering."""

import os
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import expect

import idml_widget as iw
from benchmarks.speed.measure import SEED, journeys, peak_gigabytes, show, teach
from tests.browser.cohort_page import CohortPage
from tests.browser.lab import Notebook, running_lab

SET_UP = f"""
import os, sys, time
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import idml_widget as iw
from benchmarks.speed.measure import journeys, teach
"""
# From a click on Retrain until the points begin to glide to the new round's map; then the glide.
TIME_A_ROUND = """root => new Promise((resolve) => {
    const map = root.querySelector(".idml-map"), caption = root.querySelector(".idml-map-caption");
    const status = root.querySelector("[role=status]");
    const round = () => status.textContent.split(" ")[1];
    const [before, started] = [round(), performance.now()];
    let mapped = 0, frames = 0;
    root.querySelector(".idml-primary").click();
    const look = () => {
        const now = performance.now(), gliding = map.dataset.state === "gliding";
        const result = [(mapped - started) / 1000, frames * 1000 / (now - mapped)];
        if (mapped && !gliding) return resolve(result);
        if (mapped) frames++;
        else if (round() !== before && caption.textContent === "UMAP" && gliding) mapped = now;
        requestAnimationFrame(look);
    };
    look();
})"""
CARD = "[role=tabpanel][aria-label=Review] h3"
FRAMES_A_SECOND = """(map, keys) => new Promise((resolve) => {
    const started = performance.now();
    let frames = 0;
    const press = () => {
        map.dispatchEvent(new KeyboardEvent("keydown", { key: keys[frames % 2] }));
        const seconds = (performance.now() - started) / 1000;
        seconds > 2 ? resolve(frames / seconds) : (frames++, requestAnimationFrame(press));
    };
    press();
})"""
# From a click, or a choice in a menu, until the text of another element changes.
TIME_A_CLICK = """(control, selector) => new Promise((resolve) => {
    const root = control.closest(".idml"), text = () => root.querySelector(selector)?.innerText;
    const [before, started] = [text(), performance.now()];
    if (!control.options) control.click();
    else (control.selectedIndex = 1), control.dispatchEvent(new Event("change"));
    const look = () => text() && text() !== before
        ? resolve((performance.now() - started) / 1000) : requestAnimationFrame(look);
    look();
})"""
# From running the cell until a new widget has drawn its UMAP map.
TIME_A_CELL = """() => new Promise((resolve) => {
    const [old, started] = [document.querySelector(".idml"), performance.now()];
    jupyterapp.commands.execute("notebook:run-all-cells");
    const look = () => {
        const root = document.querySelector(".idml");
        const drawn = root !== old && root?.querySelector(".idml-map[data-state=still]")
            && root.querySelector(".idml-map-caption").textContent === "UMAP";
        drawn ? resolve((performance.now() - started) / 1000) : requestAnimationFrame(look);
    };
    look();
})"""


@contextmanager
def notebook_of(folder: Path, *cells: str) -> Iterator[Notebook]:
    with running_lab(folder) as lab:
        expect.set_options(timeout=180_000)
        notebook = lab.open(*cells)
        yield notebook
        notebook.close()


def cohort_widget(n: int, folder: Path) -> None:
    with notebook_of(folder, "widget = CohortWidget(data)\nwidget") as notebook:
        prepare = f"{SET_UP}\ndata, CohortWidget = journeys({n}), iw.CohortWidget"
        kernel = notebook.python("os.getpid()", after=prepare)
        started = time.perf_counter()
        notebook.run_all()
        view = CohortPage(notebook)
        expect(view.map).to_have_attribute("data-state", "still")
        show("cell run to first map", time.perf_counter() - started)
        view.settle()
        show("cell run to UMAP, at rest", time.perf_counter() - started)

        notebook.python(after="teach(widget.model)")
        expect(view.group("COPD")).to_be_visible()
        seconds, frames = zip(*(view.root.evaluate(TIME_A_ROUND) for _ in range(3)), strict=True)
        show("Retrain to the new map", statistics.median(seconds))
        show("glide", statistics.median(frames), "frames/s")
        show("pan", view.map.evaluate(FRAMES_A_SECOND, ["ArrowLeft", "ArrowRight"]), "frames/s")
        show("zoom", view.map.evaluate(FRAMES_A_SECOND, ["+", "-"]), "frames/s")
        _feedback(view)
        view.button("Retrain").click()
        show("Stop", view.button("Stop").evaluate(STOPPED))
        show("peak memory", peak_gigabytes(kernel), "GB")


def _feedback(view: CohortPage) -> None:
    def click(name: str | re.Pattern[str], changes: str) -> float:
        view.page.wait_for_timeout(1_000)  # for the panels to finish with the last change
        button = view.root.get_by_role("button", name=name).first
        return button.evaluate(TIME_A_CLICK, changes)

    status = "[role=status]"
    view.tab("Review")
    show("answer to the next card", statistics.median(click("None of", CARD) for _ in range(5)))
    view.button("Audit").click()
    show("start an audit", click("Start an audit", CARD))
    show("its answer to the next card", statistics.median(click("None of", CARD) for _ in range(5)))
    view.tab("Cohorts")
    show("split", click("Split", status))
    view.page.wait_for_timeout(1_000)
    show("merge", view.root.get_by_label("Merge with").last.evaluate(TIME_A_CLICK, status))
    show("a cohort's reasons", click(re.compile(r"\d patients$"), "[aria-label=Reasons]"))
    view.notebook.python(after="widget.model.set_params(aspects={'timing': 0})")
    show("Retrain with other aspects", view.settle().root.evaluate(TIME_A_ROUND)[0])


def saved_study(n: int, folder: Path) -> None:
    """In a kernel that has read the journeys. The first draw also loads the widget's front end."""
    model = teach(iw.CohortModel(verbose=False).fit(journeys(n))).refine()
    model.layout_  # noqa: B018
    model.save(path := folder / "study.idml")
    cell = f"widget = iw.CohortWidget(iw.CohortModel.load({str(path)!r}, data))\nwidget"
    with notebook_of(folder, cell) as notebook:
        notebook.python(after=f"{SET_UP}\ndata = journeys({n}); iw.CohortWidget")
        show("cell run to the saved map", notebook.page.evaluate(TIME_A_CELL))
        view = CohortPage(notebook)
        view.tab("Review")
        view.page.wait_for_timeout(10_000)  # she looks at the map and reads the card
        answer = view.root.get_by_role("button", name="None of")
        show("first answer, ten seconds later", answer.evaluate(TIME_A_CLICK, CARD))


STOPPED = """stop => new Promise((resolve) => {
    const started = performance.now();
    stop.click();
    const look = () => stop.hidden
        ? resolve((performance.now() - started) / 1000) : requestAnimationFrame(look);
    look();
})"""


def rule_widget(n: int, folder: Path) -> None:
    cell = "iw.RuleWidget(records, iw.CuckooRuleMiner(max_rules=10_000, random_state=0), pace=None)"
    with notebook_of(folder, cell) as notebook:
        table = f"iw.datasets.make_discharges({n}, random_state={SEED})"
        notebook.python(after=f"{SET_UP}\nrecords = iw.read_nis({table}); iw.RuleWidget")
        started = time.perf_counter()
        notebook.run_all()
        root = notebook.widget()
        expect(root).to_contain_text("Finished")
        show("cell run to confirmed rules, any consequent", time.perf_counter() - started)
        root.get_by_role("tab", name="All rules").click()
        expect(root.get_by_role("figure").last).to_contain_text("Support")
        turn = root.get_by_role("button", name="Next page")
        show(
            "turn a page",
            statistics.median(turn.evaluate(TIME_A_CLICK, ".idml-rules tbody") for _ in range(5)),
        )


def cold_start(n: int, folder: Path) -> None:
    """As on a new Colab machine: nothing compiled, and the clock starts before the import."""
    cohorts = f"widget = iw.CohortWidget(iw.datasets.make_journeys({n}).to_journeys())\nwidget"
    records = f"iw.read_nis(iw.datasets.make_discharges({n}))"
    rules = f"iw.RuleWidget({records}, iw.CuckooRuleMiner('DIED=1'))"
    for name, cell in (("cohorts", cohorts), ("rules", rules)):
        (folder / name).mkdir()
        with (
            patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / name / "numba")),
            notebook_of(folder / name, f"import idml_widget as iw\n{cell}") as notebook,
        ):
            started = time.perf_counter()
            notebook.run_all()
            root = notebook.widget()
            if name == "rules":
                show("import to the rule form", time.perf_counter() - started)
                expect(root.locator(".idml-rules tbody tr").first).to_contain_text("DIED=1")
                show("import to the first rules", time.perf_counter() - started)
                continue
            view = CohortPage(notebook)
            expect(view.map).to_have_attribute("data-state", "still")
            show("import to the first map", time.perf_counter() - started)
            view.settle()
            show("import to UMAP", time.perf_counter() - started)
