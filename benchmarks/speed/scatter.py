"""The map against jupyter-scatter, on the same points in the same JupyterLab."""

import statistics
import time
from pathlib import Path

import numpy as np

from benchmarks.speed.in_lab import SET_UP
from benchmarks.speed.measure import journeys, show, teach
from tests.browser.lab import Lab, running_lab

# Notes the frame after each drawing of the points, by either library, and each mouse release.
WATCH = """n => {
    const drew = () => requestAnimationFrame(() => { window.drawn ??= Date.now() / 1000 });
    const wrap = (type, name, counts) => {
        const plain = type.prototype[name];
        type.prototype[name] = function (...given) {
            plain.apply(this, given);
            if (counts(...given)) drew();
        };
    };
    wrap(CanvasRenderingContext2D, "putImageData", () => true);
    for (const type of [WebGLRenderingContext, WebGL2RenderingContext])
        wrap(type, "drawArrays", (mode, first, count) => count >= n);
    addEventListener("pointerup", () => { window.released = Date.now() / 1000 }, true);
}"""
LOAD = """
import jscatter
from idml_widget import CohortWidget
model = iw.CohortModel.load({path!r}, journeys({n}))
earlier = model.layout_
later = model.refine().layout_
points, heard = later.assign(cohort=model.labels_).reset_index(drop=True), []
"""
TOOLS = {
    "idml-widget": (
        "widget = CohortWidget(model)\n"
        "widget.on_msg(lambda *_: len(widget._selected) and heard.append(time.time()))\nwidget",
        "model.undo()",
    ),
    "jupyter-scatter": (
        "plot = jscatter.Scatter(data=points, x='x', y='y', color_by='cohort', height=490)\n"
        "plot.widget.observe(lambda _: heard.append(time.time()), 'selection')\nplot.show()",
        "plot.xy(x=earlier['x'].to_numpy(), y=earlier['y'].to_numpy(), animate=False)",
    ),
}


def compare(n: int, folder: Path) -> None:
    import idml_widget as iw

    model = teach(iw.CohortModel(verbose=False).fit(journeys(n)))
    model.layout_  # noqa: B018
    model.save(folder / "study.idml")
    prepare = SET_UP + LOAD.format(path=str(folder / "study.idml"), n=n)
    with running_lab(folder) as lab:
        ours, theirs = (_medians(lab, prepare, n, *tool) for tool in TOOLS.values())
    for step in ours:
        for name, seconds in zip(TOOLS, (ours, theirs), strict=True):
            show(f"{step}, {name}", seconds[step])
        show("times quicker", theirs[step] / ours[step], "")


def _medians(lab: Lab, prepare: str, n: int, cell: str, move: str) -> dict[str, float]:
    notebook = lab.open(cell)
    page = notebook.page
    notebook.python(after=prepare)
    page.evaluate(WATCH, n)

    def rest() -> float:
        page.wait_for_timeout(3_000)
        return page.evaluate("() => { window.drawn = undefined; return Date.now() / 1000 }")

    runs = []
    for _ in range(7):
        started = rest()
        notebook.run_all()
        seconds = {"first draw": page.wait_for_function("window.drawn").json_value() - started}
        rest()
        box = page.locator(".jp-OutputArea canvas").first.bounding_box()
        turns = np.linspace(0, 2 * np.pi, 31)
        path = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] + 200 * np.column_stack(
            [np.cos(turns), np.sin(turns)]
        )
        notebook.python(after="heard.clear()")
        page.mouse.move(*path[0])
        page.keyboard.down("Shift")
        page.mouse.down()
        started = time.time()
        for point in path[1:]:
            page.mouse.move(*point)
        seconds["30-step lasso drag"] = time.time() - started
        page.mouse.up()
        page.keyboard.up("Shift")
        rest()
        seconds["mouse release to Python"] = notebook.python("heard[0]") - page.evaluate("released")
        started = time.time()
        notebook.python(after=move)
        seconds["new coordinates"] = page.wait_for_function("window.drawn").json_value() - started
        notebook.python(after="model.snapshot().undo_history.future and model.redo()")
        runs.append(seconds)
    notebook.close()
    return {step: statistics.median(run[step] for run in runs) for step in runs[0]}
