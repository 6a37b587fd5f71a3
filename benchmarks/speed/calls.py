"""Each feature as a Python call."""

import subprocess
import sys
import time
from functools import partial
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
    timed("first map, with any compiling", lambda: model.layout_)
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
    _feedback(model)
    _results(model, journeys)
    timed("save", lambda: model.save(folder / "study.idml"))
    load = partial(iw.CohortModel.load, folder / "study.idml", journeys)
    timed("load", load)
    loaded = load().set_params(verbose=False)
    timed("first round after load", lambda: teach_more(loaded).refine())
    timed("round with other aspects", lambda: model.set_params(aspects={"timing": 0}).refine())
    show("peak memory", peak_gigabytes(), "GB")


def _feedback(model: "iw.CohortModel") -> None:
    disease, before = model.journeys_.attributes["disease"], model.snapshot()
    unasked = iter(disease.index[::-1])
    timed("answer", lambda: model.answer(disease[[next(unasked)]]), 9)
    timed("draw an audit of 80 and score it", lambda: model.audit(disease[model.audit_sample()]))
    timed("reasons for a lasso", lambda: model.reasons(model.groups_["COPD"]), 3)
    reasons = list(model.reasons(model.groups_["COPD"])["query"][:3])
    model.must_link(model.groups_["COPD"], "COPD", because=reasons)
    timed("round with three reasons", model.refine)
    timed("split", lambda: model.split("COPD"))
    timed("merge", lambda: model.merge("diabetes", "kidney disease"))
    model.restore(before)


def _results(model: "iw.CohortModel", journeys: "iw.Journeys") -> None:
    timed("Table 1", model.table_one)
    timed("outcomes", lambda: model.outcomes("course=worsening"))
    timed("stability", model.stability)
    timed("predict everyone", lambda: model.predict(journeys))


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
