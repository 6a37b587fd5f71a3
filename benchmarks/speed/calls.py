"""Each feature as a Python call."""

import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import idml_widget as iw
from benchmarks.speed.measure import SEED, peak_gigabytes, show, teach, teach_more, timed


def cohorts(n: int, folder: Path) -> None:
    for name in ("__name__", "CohortWidget"):
        program = [sys.executable, "-c", f"from idml_widget import {name}"]
        timed(f"start Python and import {name}", lambda p=program: subprocess.run(p, check=True))
    iw.datasets.make_journeys(n, random_state=SEED).events.to_parquet(folder / "events.parquet")
    data = iw.datasets.make_journeys(n, random_state=SEED).patients
    started = time.perf_counter()
    journeys = iw.Journeys(folder / "events.parquet", codes="code", attributes=data, verbose=False)
    show("read Parquet", time.perf_counter() - started)

    model = iw.CohortModel(verbose=False)
    timed("fit", lambda: model.fit(journeys))
    timed("first map, with any start-up of UMAP", lambda: model.layout_)
    teach(model)
    timed("round and its map", lambda: teach_more(model).refine().layout_, 3)
    teach_more(model)
    steps = [time.perf_counter(), *(time.perf_counter() for _ in model.refine_steps())]
    show("round alone", time.perf_counter() - steps[0])
    show("its longest step, which Stop may wait for", max(b - a for a, b in pairwise(steps)))
    lasso = model.typical("COPD", n // 20)
    timed("first explanation", lambda: model.explain(lasso))
    timed("explain a lasso", lambda: model.explain(lasso), 5)
    timed("describe a cohort as rules", lambda: model.describe("COPD"))
    timed("suggest 20", model.suggest)
    show("peak memory so far, with UMAP's process", peak_gigabytes(), "GB")
    timed("predict everyone", lambda: model.predict(journeys))
    timed("save", lambda: model.save(folder / "study.idml"))
    timed("load", lambda: iw.CohortModel.load(folder / "study.idml", journeys))
    timed("report", lambda: iw.write_report(folder / "report.html", model))
    show("peak memory, with the loaded study too", peak_gigabytes(), "GB")


def rules(n: int, folder: Path) -> None:
    iw.datasets.make_discharges(n, random_state=SEED).to_parquet(folder / "core.parquet")
    started = time.perf_counter()
    records = iw.read_nis(folder / "core.parquet", verbose=False)
    show("read Parquet", time.perf_counter() - started)
    miner = iw.CuckooRuleMiner("DIED=1", random_state=0, verbose=False)
    timed("search and confirm, DIED=1", lambda: miner.fit(records), 3)
    timed("save", lambda: miner.save(folder / "run.idml"))
    timed("load", lambda: iw.CuckooRuleMiner.load(folder / "run.idml", records))
    timed("report", lambda: iw.write_report(folder / "report.html", miner))
