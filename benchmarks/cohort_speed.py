"""How long cohort discovery keeps an analyst waiting, through Python and in JupyterLab.

python -m benchmarks.cohort_speed [--patients 5000 100000] [--no-browser]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

SET_UP = """
import os, idml_widget as iw
from idml_widget import CohortWidget
journeys = iw.datasets.make_journeys({n}, random_state=1).to_journeys()
"""
TEACH = """
disease = journeys.attributes["disease"]
for name, members in disease.groupby(disease, observed=True):
    model.must_link(members.index[:50], name)
model.cannot_link(*model.groups_)
"""
# Milliseconds from a click on Retrain until the points begin to glide to the new round's map.
TIME_A_ROUND = """root => new Promise((resolve) => {
    const map = root.querySelector(".idml-map"), caption = root.querySelector(".idml-map-caption");
    const status = root.querySelector("[role=status]"), round = status.textContent.split(" ")[1];
    const started = performance.now();
    root.querySelector(".idml-primary").click();
    const look = () => status.textContent.split(" ")[1] !== round && caption.textContent === "UMAP"
        && map.dataset.state === "gliding"
        ? resolve(performance.now() - started) : requestAnimationFrame(look);
    look();
})"""
FRAMES_A_SECOND = """map => new Promise((resolve) => {
    const started = performance.now();
    let frames = 0;
    const pan = () => {
        const key = frames % 2 ? "ArrowLeft" : "ArrowRight";
        map.dispatchEvent(new KeyboardEvent("keydown", { key }));
        const seconds = (performance.now() - started) / 1000;
        seconds > 2 ? resolve(frames / seconds) : (frames++, requestAnimationFrame(pan));
    };
    pan();
})"""


def show(what: str, value: float, unit: str = "s") -> None:
    print(f"  {what:<44}{value:8.2f} {unit}", flush=True)


def timed(what: str, run: Callable[[], object], repeats: int = 1) -> None:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - started)
    show(what, statistics.median(seconds))


def through_python(n: int, folder: Path) -> None:
    import idml_widget as iw

    journeys = iw.datasets.make_journeys(n, random_state=1).to_journeys()
    model = iw.CohortModel(verbose=False)
    timed("fit", lambda: model.fit(journeys))
    timed("first UMAP, with any start-up", lambda: model.layout_)
    exec(TEACH, {"model": model, "journeys": journeys})
    timed("round and its map (median of 3)", lambda: model.refine().layout_, 3)
    timed("round without a map", model.refine)
    lasso = model.typical("COPD", 200)
    timed("first explanation", lambda: model.explain(lasso))
    timed("explain a lasso", lambda: model.explain(lasso), 5)
    timed("describe a cohort as rules", lambda: model.describe("COPD"))
    timed("suggest 20", model.suggest)
    timed("predict all", lambda: model.predict(journeys))
    timed("save", lambda: model.save(folder / "study.idml"))
    timed("load", lambda: iw.CohortModel.load(folder / "study.idml", journeys))


def through_lab(n: int, folder: Path) -> None:
    from playwright.sync_api import expect

    from tests.browser.cohort_page import CohortPage
    from tests.browser.lab import running_lab

    with running_lab(folder) as lab:
        notebook = lab.open("widget = CohortWidget(journeys)\nwidget")
        kernel = psutil.Process(notebook.python("os.getpid()", after=SET_UP.format(n=n)))
        started = time.perf_counter()
        notebook.run_all()
        view = CohortPage(notebook)
        expect(view.map).to_have_attribute("data-state", "still", timeout=600_000)
        show("cell run to first map", time.perf_counter() - started)
        view.settle()
        show("cell run to UMAP, at rest", time.perf_counter() - started)

        notebook.python(after=f"model = widget.model\n{TEACH}")
        expect(view.group("COPD")).to_be_visible()
        rounds = []
        for _ in range(3):
            rounds.append(view.root.evaluate(TIME_A_ROUND) / 1000)
            view.settle()
        show("Retrain to the new map (median of 3)", statistics.median(rounds))
        show("panning", view.map.evaluate(FRAMES_A_SECOND), "frames/s")
        peak = sum(map(peak_bytes, [kernel, *kernel.children(recursive=True)]))
        show("peak memory, kernel and UMAP's process", peak / 1e9, "GB")
        notebook.close()


def peak_bytes(process: psutil.Process) -> int:
    """Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, nargs="+", default=[5_000])
    parser.add_argument("--no-browser", action="store_true")
    options = parser.parse_args()
    for n in options.patients:
        for name, run in (("Python", through_python), ("JupyterLab", through_lab)):
            if run is through_python or not options.no_browser:
                print(f"{n:,} synthetic patients, {name}")
                with tempfile.TemporaryDirectory() as folder:
                    run(n, Path(folder))


if __name__ == "__main__":
    main()
