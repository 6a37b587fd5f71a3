"""Table 1, outcomes, courses, stability, update and the report, through Python and the widget."""

import copy
from pathlib import Path

import idml_widget as iw
from benchmarks.speed.measure import SEED, peak_gigabytes, show, timed
from idml_widget.widgets.bridge.worker import Worker
from idml_widget.widgets.cohort.results import Results

ROWS = ["age", "sex", "icu_type", "sofa", "max(Lactate)", "min(MAP)", "Creatinine>2"]
SURVIVAL = {"outcome": "died_in_90_days", "time": "follow_up_days"}


def results(n: int, folder: Path) -> None:
    stays = iw.datasets.make_stays(n, random_state=SEED).to_journeys(verbose=False)
    show("events", len(stays.data.events.codes) / 1e6, "million")
    model = iw.CohortModel(4, verbose=False)
    timed("fit, for scale", lambda: model.fit(stays))
    model.explain("Cohort 1"), model.layout_  # as the widget does before the tab is opened
    tab = Results(model, Worker())
    timed("open the Results tab", lambda: (tab.result_choices(), tab.table_one([])))
    timed("table_one, the attributes", model.table_one, 3)
    timed("table_one, with three measurements", lambda: model.table_one(ROWS))
    timed("the first outcome, with imports", lambda: model.outcomes(**SURVIVAL))
    timed("risks and their chart", lambda: tab.outcome("outcome=died", None), 3)
    timed("survival curves and their chart", lambda: tab.outcome(*SURVIVAL.values()), 3)
    timed("a course and its chart", lambda: tab.course_of("MAP"), 3)
    timed("stability", model.stability)
    options = {"table_one": ROWS, "outcomes": ["outcome=died", SURVIVAL], "courses": "Lactate"}
    timed("report, after stability", lambda: iw.write_report(folder / "r.html", model, **options))
    before = copy.copy(model).fit(stays.take(stays.ids[: n - n // 11]))
    before.layout_  # noqa: B018
    newer = stays.take(stays.ids)
    timed("update with a tenth more patients", lambda: before.update(newer))
    show("peak memory", peak_gigabytes(), "GB")
