"""Clocks, memory, and the study that the parts share."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import idml_widget as iw

SEED = 1  # not that of the tests or notebooks


def show(what: str, value: float, unit: str = "s") -> float:
    print(f"  {what:<48}{value:10.3f} {unit}", flush=True)
    return value


def timed(what: str, run: Callable[[], object], repeats: int = 1) -> float:
    """The median wait. The CPU time beside it depends less on what else the machine is doing."""
    spans = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), _cpu_seconds()
        run()
        spans.append((time.perf_counter() - wall, _cpu_seconds() - cpu))
    wall, cpu = map(statistics.median, zip(*spans, strict=True))
    return show(what, wall, f"s, {cpu:.3f} s of CPU")


def _cpu_seconds() -> float:
    return time.process_time() + sum(os.times()[2:4])  # with child processes that have ended


def peak_gigabytes(pid: int | str = "self") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def journeys(n: int) -> "iw.Journeys":
    return iw.datasets.make_journeys(n, random_state=SEED).to_journeys(verbose=False)


def teach(model: "iw.CohortModel") -> "iw.CohortModel":
    """A simulated analyst marks 50 patients of each disease."""
    disease = model.journeys_.attributes["disease"]
    for name, members in disease.groupby(disease, observed=True):
        model.must_link(members.index[:50], name)
    return model.cannot_link(*model.groups_)


def teach_more(model: "iw.CohortModel") -> "iw.CohortModel":
    """One more patient is marked, so that no round finds its feedback already judged."""
    members = model.journeys_.attributes.query("disease == 'COPD'").index
    return model.must_link(members[: len(model.groups_["COPD"]) + 1], "COPD")
