"""Each feature of the rule miner and its widget, on up to 64 million synthetic records.

    python -m benchmarks.rules_scale MILLIONS [PART ...] [--hospitals N] [--scratch FOLDER]

The widget is driven by the messages that its view sends; `benchmarks.speed` times it in a browser.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import idml_widget as iw
from benchmarks.reading import write_discharges
from benchmarks.speed.measure import peak_gigabytes, show
from idml_widget.data.records.survey import Survey
from tests.widgets.view import View

QUERY = {"search": "", "sort": "fitness", "descending": True, "confirmed": False, "least": {}}


def timed(what: str, work: Callable[[], object]) -> None:
    started, used = time.perf_counter(), time.process_time()
    work()
    show(what, time.perf_counter() - started, f"s, {time.process_time() - used:.3f} s of CPU")


def with_hospitals(records: iw.Records, n: int) -> iw.Records:
    """As in the NIS: a hospital's records stand together, and a stratum has about 20 hospitals."""
    hospitals = (np.arange(len(records)) * n // len(records)).astype(np.int32)
    design = Survey(hospitals // 20, hospitals, np.bincount(np.arange(n) // 20))
    return iw.Records.of(replace(records.data, survey=design))


def miner(**settings: object) -> "iw.CuckooRuleMiner":
    return iw.CuckooRuleMiner("DIED=1", verbose=False, **settings)


def results(records: iw.Records) -> None:
    fitted = miner()
    timed("fit", lambda: fitted.fit(records))
    listed: list[int] = []
    timed("shortlist", lambda: listed.extend(fitted.shortlist().index))
    timed("evaluate the short list on as many", lambda: fitted.evaluate(records, listed))


def settings(records: iw.Records) -> None:
    for given in ({"adjust": ["AGE", "FEMALE"]}, {"absent": True}, {"direction": "lower"}):
        timed(f"fit, {given}", lambda given=given: miner(**given).fit(records))


def widget(records: iw.Records) -> None:
    def settled(request: str, **arguments: object) -> None:
        view.call(request, **arguments)
        view.widget.wait()
        view.sync()

    view = View(iw.RuleWidget(records, pace=None))
    timed("the form", view.sync)
    timed("suggestions for a word", lambda: view.call("suggest", name="where", text="heart"))
    timed("set the consequent", lambda: settled("configure", name="consequent", value=["DIED=1"]))
    timed("Run, to the short list and forest plot", lambda: settled("run"))
    timed("choose a rule", lambda: settled("choose", key=view.state["shortlist"]["rows"][0]["key"]))
    timed("a page of all rules", lambda: view.call("page", query=QUERY, number=1))
    timed("flights", lambda: view.call("flights", generation=None))
    timed("I know this", lambda: settled("leave_out", patterns=["DX=518.81"], because="known"))
    timed("Undo", lambda: settled("put_back", patterns=["DX=518.81"]))
    view.widget.close()


def main() -> None:
    parts = {work.__name__: work for work in (results, settings, widget)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=int)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--hospitals", type=int, help="give the records a survey design")
    parser.add_argument("--scratch", type=Path, help="keep the generated files here, to reuse them")
    given = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as temporary:
        path = (given.scratch or Path(temporary)) / f"discharges-{given.millions}.parquet"
        if not path.exists():
            write_discharges(path, given.millions)
        miner().fit(iw.read_nis(iw.datasets.make_discharges(5_000, random_state=0)))  # compiles
        records = iw.read_nis(path, verbose=False)
        if given.hospitals:
            records = with_hospitals(records, given.hospitals)
        for name in given.parts or parts:
            parts[name](records)
        show("peak memory", peak_gigabytes(), "GB")


if __name__ == "__main__":
    main()
