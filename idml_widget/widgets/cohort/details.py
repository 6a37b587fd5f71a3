"""The view's commands that only read: what its tooltip and panels show on demand."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.explain import differences, evidence, neighbours
from idml_widget.cohorts.explain.features import in_words
from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.model import CohortModel
from idml_widget.plots import cohorts as plots
from idml_widget.plots.style import as_json
from idml_widget.widgets.bridge.widget import command
from idml_widget.widgets.cohort.journey import as_text, picture

_EVENTS_A_PAGE = 400
_MOST_MOVES = 8


class Details:
    def __init__(self, model: CohortModel) -> None:
        self.model = model

    @command
    def patient_summary(self, row: int) -> dict[str, Any]:
        """A patient in a few lines."""
        return _summary(self.model.snapshot(), row)

    @command
    def patient(self, row: int, start: int = 0) -> dict[str, Any]:
        """A patient's attributes and a page of whole visits, from the visit at `start`."""
        now = self.model.snapshot()
        timeline = now.journeys.timeline(now.journeys.ids[row])
        rest = timeline[timeline["visit"] > start]
        page = rest[rest["visit"] <= rest["visit"].iloc[:_EVENTS_A_PAGE].max()]
        attributes = now.journeys.attributes.iloc[[row]]
        return _summary(now, row) | {
            "attributes": [[str(name), as_text(cell.iloc[0])] for name, cell in attributes.items()],
            "journey": None if start else picture(now.features, row),
            "page": [
                {
                    "time": now.journeys.when(visit["time"].iloc[0]),
                    "events": [
                        [e.code, in_words(e.code, e.title), as_text(e.value)]
                        for e in visit.itertuples()
                    ],
                }
                for _, visit in page.groupby("visit")
            ],
        }

    @command
    def profile(self, rows: NDArray[np.int32], against: dict[str, str] | None) -> dict[str, Any]:
        """What sets these patients apart from the rest, or from a named cohort or group."""
        # By row throughout: going by way of ids would take longer than the explaining.
        now, chosen, others = self.model.snapshot(), rows.astype(np.int64), None
        study, features = now.study, now.features
        if against is not None:
            cohort = against.get("cohort")
            others = study.members(cohort) if cohort else study.feedback.rows(against["group"])
        compared = differences.clear_differences(features, chosen, others, 50)
        explained, taken = compared.head(8), {*study.names, *study.feedback.groups}
        course = differences.course(features, chosen, compared, 5)
        typical = neighbours.typical(study.round.embedding, chosen, 5)
        return {
            "name": differences.suggest_name(features, chosen, taken),
            "reasons": evidence.reasons(features, chosen, 10)[["query", "description"]]
            .to_numpy()
            .tolist(),
            "effects": as_json(plots.effects(explained)) if len(explained) else None,
            "table": [
                [plots.label(r), *plots.both_sides(r), r.effect] for r in explained.itertuples()
            ],
            "course": as_json(plots.course(course)) if len(course) else None,
            "typical": list(zip(typical.tolist(), map(str, now.ids(typical)), strict=True)),
        }

    @command
    def describe(self, rows: NDArray[np.int32]) -> dict[str, Any]:
        now = self.model.snapshot()
        found = now.describe(now.ids(rows))
        return {
            "rules": found.rules[["rule", "precision", "recall"]].to_numpy().tolist(),
            "design": found.design(),
            "summary": found.summary(),
            "code": found.snippets(),
        }

    @command
    def descriptions(self) -> dict[str, str | None]:
        """A suggested name for each cohort."""
        now = self.model.snapshot()
        return {name: now.suggest_name(name) for name in now.study.names}

    @command
    def similar(
        self, rows: NDArray[np.int32], n: int, among: NDArray[np.int32] | None
    ) -> NDArray[np.int32]:
        now = self.model.snapshot()
        return _rows(now, now.similar(now.ids(rows), n, None if among is None else now.ids(among)))

    @command
    def moves(self) -> list[dict[str, Any]]:
        """The largest flows between cohorts in the last round."""
        now = self.model.snapshot()
        flows = now.moves_.groupby(["before", "after"], observed=True).groups
        return [
            {"before": before, "after": after, "rows": _rows(now, ids)}
            for (before, after), ids in sorted(flows.items(), key=lambda flow: -len(flow[1]))
        ][:_MOST_MOVES]


def _summary(now: Snapshot, row: int) -> dict[str, Any]:
    return {
        "id": str(now.journeys.ids[row]),  # as text: JSON rounds big integers
        "confidence": now.study.cohorts.confidence[row],
        "visits": now.features.n_visits[row],
        "telling": differences.telling_codes(now.features, row, 3),
    }


def _rows(now: Snapshot, ids: pd.Index) -> NDArray[np.int32]:
    return now.journeys.rows(ids).astype(np.int32)
