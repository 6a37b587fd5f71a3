"""The view's commands that only read: what its tooltip and panels show on demand."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts import explanation, neighbours
from idml_widget.cohorts.features import in_words
from idml_widget.cohorts.model import CohortModel
from idml_widget.plots import cohorts as plots
from idml_widget.plots.style import as_json
from idml_widget.widgets.bridge import command

_EVENTS_A_PAGE = 400
_MOST_MOVES = 8


class Details:
    def __init__(self, model: CohortModel) -> None:
        self.model = model

    @command
    def glance(self, row: int) -> dict[str, Any]:
        """A patient in a few lines."""
        study, journeys = self.model._study, self.model.journeys_
        return {
            "id": str(journeys.ids[row]),  # as text: JSON rounds big integers
            "confidence": study.round.cohorts.confidence[row],
            "visits": journeys.visit_starts[row + 1] - journeys.visit_starts[row],
            "telling": explanation.telling_codes(self.model._features, row, 3),
        }

    @command
    def patient(self, row: int, start: int = 0) -> dict[str, Any]:
        """A patient's attributes and a page of whole visits, from the visit at `start`."""
        timeline = self.model.journeys_.timeline(self.model.journeys_.ids[row])
        rest = timeline[timeline["visit"] > start]
        page = rest[rest["visit"] <= rest["visit"].iloc[:_EVENTS_A_PAGE].max()]
        attributes = self.model.journeys_.attributes.iloc[[row]]
        return self.glance(row) | {
            "attributes": [[str(name), _text(cell.iloc[0])] for name, cell in attributes.items()],
            "page": [
                {
                    "time": "Time " * (not self.model.journeys_.dated)
                    + _text(visit["time"].iloc[0]),
                    "events": [
                        [e.code, in_words(e.code, e.title), _text(e.value)]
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
        model, chosen, others = self.model, rows.astype(np.int64), None
        study, features = model._study, model._features
        if against is not None:
            cohort = against.get("cohort")
            others = study.members(cohort) if cohort else study.feedback.rows(against["group"])
        differences = explanation.compare(features, chosen, others, 50)
        explained, taken = differences.head(8), {*study.names, *study.feedback.groups}
        course = explanation.course(features, chosen, differences, 5)
        typical = neighbours.typical(study.round.metric.embedding, chosen, 5)
        return {
            "name": explanation.suggest_name(features, chosen, taken),
            "effects": as_json(plots.effects(explained)) if len(explained) else None,
            "table": [
                [plots.label(r), plots.amount(r, r.inside), plots.amount(r, r.outside), r.effect]
                for r in explained.itertuples()
            ],
            "course": as_json(plots.course(course)) if len(course) else None,
            "typical": list(zip(typical.tolist(), map(str, model._ids(typical)), strict=True)),
        }

    @command
    def describe(self, rows: NDArray[np.int32]) -> dict[str, Any]:
        found = self.model.describe(self.model._ids(rows))
        return {
            "rules": found.rules[["rule", "precision", "recall"]].to_numpy().tolist(),
            "summary": found.summary(),
            "code": {"pandas": found.to_pandas(), "SQL": found.to_sql()}
            if len(found.rules)
            else {},
        }

    @command
    def descriptions(self) -> dict[str, str | None]:
        """A suggested name for each cohort."""
        return {name: self.model.suggest_name(name) for name in self.model._study.names}

    @command
    def similar(
        self, rows: NDArray[np.int32], n: int, among: NDArray[np.int32] | None
    ) -> NDArray[np.int32]:
        ids = self.model._ids
        return self._rows(self.model.similar(ids(rows), n, None if among is None else ids(among)))

    @command
    def suggest(self, among: NDArray[np.int32]) -> NDArray[np.int32]:
        return self._rows(self.model.suggest(20, self.model._ids(among)).index)

    @command
    def moves(self) -> list[dict[str, Any]]:
        """The largest flows between cohorts in the last round."""
        flows = self.model.moves_.groupby(["before", "after"], observed=True).groups
        return [
            {"before": before, "after": after, "rows": self._rows(ids)}
            for (before, after), ids in sorted(flows.items(), key=lambda flow: -len(flow[1]))
        ][:_MOST_MOVES]

    def _rows(self, ids: pd.Index) -> NDArray[np.int32]:
        return self.model.journeys_.rows(ids).astype(np.int32)


def _text(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value.strftime("%Y-%m-%d %H:%M")).removesuffix(" 00:00")
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if abs(float(value)) >= 1000 else f"{value:.4g}"
    return str(value)
