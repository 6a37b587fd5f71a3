"""The commands of the Results tab. Each shows what a method of the model returns."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idml_widget import plots
from idml_widget.cohorts.analysis import stability
from idml_widget.cohorts.analysis.population import Population
from idml_widget.cohorts.analysis.profiles import telling_variables
from idml_widget.cohorts.analysis.survival import log_rank_words
from idml_widget.cohorts.analysis.variables import code_label, is_time, usual_variables
from idml_widget.cohorts.explain.features import is_number
from idml_widget.cohorts.methods.analyses import outcome_table
from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.model import CohortModel
from idml_widget.plots.style import as_json, cohort_colour
from idml_widget.progress import Job, Progress
from idml_widget.reporting.report import report
from idml_widget.widgets.bridge.widget import Section, command
from idml_widget.widgets.bridge.worker import Worker

_MOST_OFFERED = 300
_ADVERSE = re.compile(r"(?i)died|death|dead|deceased|expired|mortal|readmi")


class Results:
    """Stability and the report take a while, and run on `worker`."""

    def __init__(self, model: CohortModel, worker: Worker) -> None:
        self.model, self.worker = model, worker
        self._page: bytes | None = None

    def sections(self, now: Snapshot) -> dict[str, Section]:
        result, busy, page = stability.measured(now.study), self.worker.busy, self._page
        return {
            "stability": Section((result,), lambda: result and _stability(result)),
            "analysing": Section((busy, page), lambda: {"busy": busy, "report": bool(page)}),
        }

    @command
    def result_choices(self) -> dict[str, Any]:
        """What the fields offer, and what they start with."""
        now = self.model.snapshot()
        features, outcomes = now.features, []
        for own in usual_variables(features):
            if own.kind == "yes or no":
                outcomes.append(own.label)
            elif len(own.levels) <= 4:
                outcomes += [f"{own.label}={level}" for level in own.levels]
        outcomes.sort(key=lambda outcome: not _ADVERSE.search(outcome.rpartition("=")[2]))
        vocabulary = now.journeys.vocabulary.assign(patients=features.blocks[0].totals[1])
        common = vocabulary.sort_values(["measured", "patients"], ascending=False)[:_MOST_OFFERED]
        telling = (
            c for own in telling_variables(Population.of(features, now.study)) for c in own.codes
        )
        return {
            "outcomes": outcomes,
            "outcome": next(filter(_ADVERSE.search, outcomes[:1]), ""),
            "times": [
                str(name)
                for name, column in now.journeys.attributes.items()
                if is_number(column) or is_time(column)
            ],
            "codes": [[name, code_label(features, code)] for code, name in common["name"].items()],
            "course": vocabulary["name"].iloc[next(telling, common.index[0])],
        }

    @command
    def table_one(self, also: list[str]) -> dict[str, Any]:
        now = self.model.snapshot()
        table = now.table_one(also=also)
        return {
            "cohorts": [[name, cohort_colour(now.study, name)] for name in table.cohorts],
            "lines": [[own.label, own.level, own.cells, own.smd, own.tints] for own in table.lines],
            "note": table.note,
        }

    @command
    def table_one_csv(self, also: list[str]) -> NDArray[np.uint8]:
        return np.frombuffer(self.model.table_one(also=also).csv(), np.uint8)

    @command
    def outcome(self, outcome: str, time: str | None) -> dict[str, Any]:
        table = outcome_table(self.model, outcome, time)
        if time is None:
            missing = table["missing"].sum()
            note = f"It is missing for {missing:,}, who are left out." * bool(missing)
        else:
            note = f"Kaplan-Meier estimates with 95% intervals. {log_rank_words(table)}"
        return {
            "chart": as_json(plots.outcomes(table)),
            "note": note,
            "caution": table.attrs["caution"],
        }

    @command
    def course_of(self, what: str) -> dict[str, Any]:
        table = self.model.course_of(what)
        kind = "Means of the patients’ own means" if "mean" in table else "Shares of those followed"
        note = (
            f"{kind} in each period, with 95% intervals. Point at one for its number of patients."
        )
        return {"chart": as_json(plots.course_of(table)), "note": note, "caution": ""}

    @command
    def check_stability(self) -> None:
        self.worker.start(self.model.stability_steps(), "Checking stability")

    @command
    def start_report(self, also: list[str], outcome: str, time: str | None, course: str) -> None:
        outcomes = [
            {"outcome": outcome, "time": one} for one in dict.fromkeys([None, time]) if outcome
        ]
        options = {"also": also, "outcomes": outcomes, "courses": [course] * bool(course)}
        self._page = None
        self.worker.start(self._write(self.model.snapshot(), options), "Writing the report")

    @command
    def take_report(self) -> NDArray[np.uint8] | None:
        page, self._page = self._page, None
        return None if page is None else np.frombuffer(page, np.uint8)

    def _write(self, now: Snapshot, options: dict[str, Any]) -> Job[None]:
        if len(now.journeys) >= stability.FEWEST and not stability.measured(now.study):
            yield from now.stability_steps()
        yield from now.study.round.layout.draw()
        yield Progress("Writing the report")
        self._page = report(now, **options).encode()


def _stability(result: stability.Stability) -> dict[str, Any]:
    return {
        "summary": result.summary(),
        "best": result.best_count,
        "cohorts": as_json(plots.stability(result)) if len(result.by_cohort) > 1 else None,
        "counts": as_json(plots.cohort_count(result)),
    }
