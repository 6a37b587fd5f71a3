"""The commands behind the Review tab: whom to ask about next, and what to show of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.model import CohortModel
from idml_widget.widgets.bridge.conflicts import Conflict, conflict_of
from idml_widget.widgets.bridge.widget import command
from idml_widget.widgets.cohort.journey import picture

_QUEUE = 10  # suggestions taken in turn, so that successive patients differ
_LIKELY, _MOST_LIKELY = 0.1, 2
_AUDITED = 80


class Review:
    def __init__(self, model: CohortModel) -> None:
        self.model = model

    @command
    def next_to_review(
        self, among: NDArray[np.int32], showing: int | None = None
    ) -> dict[str, Any] | None:
        """The patient whose answer was just undone, the one `showing`, or one who would teach most.

        The one on show stays until answered for, so that a round's end never swaps the patient.
        """
        now = self.model.snapshot()
        linked = now.study.feedback.links.linked(len(now.journeys))
        if (row := _undone(now)) is None or row not in among:
            row = (
                showing
                if showing is not None and showing in among and not linked[showing]
                else None
            )
        if row is None:
            offered = now.suggest(_QUEUE, now.ids(among)).index if len(among) else []
            if not len(offered):
                return None
            row = now.journeys.rows([offered[len(now.study.feedback.answered) % len(offered)]])[0]
        study = now.study
        chances = {
            name: study.cohorts.chances[row, study.names.index(name)] for name in study.taught
        }
        ranked = sorted(chances, key=chances.__getitem__, reverse=True)[:_MOST_LIKELY]
        likely = {
            name: now.why(now.ids(row), name, 3)
            for name in ranked
            if name == ranked[0] or chances[name] >= _LIKELY
        }
        cohorts = [
            {
                "name": name,
                "chance": chances[name],
                "for": why.loc[why["weight"] > 0, "description"].tolist(),
                "against": why.loc[why["weight"] < 0, "description"].tolist()[::-1],
            }
            for name, why in likely.items()
        ]
        return _card(
            now, row, [code for why in likely.values() for code in why["feature"]], cohorts
        )

    @command
    def answer(self, row: int, group: str | None, new: bool, ways: list[str]) -> Conflict:
        now = self.model.snapshot()
        name = now.study.unused_group_name() if new else group
        return conflict_of(lambda: self.model.answer({now.ids(row): name}, on_conflict=ways))

    @command
    def start_audit(self) -> None:
        self.model.audit_sample(max(_AUDITED, 4 * len(self.model.snapshot().study.names)))

    @command
    def next_to_audit(self, skipped: list[int]) -> dict[str, Any] | None:
        """With nothing that depends on the patient's cohort, so that the answer is unbiased."""
        now = self.model.snapshot()
        waiting = now.study.audit.open.tolist() if now.study.audit else []
        return next((_card(now, row, [], []) for row in waiting if row not in skipped), None)

    @command
    def audit_answer(self, row: int, cohort: str | None) -> None:
        self.model.audit({self.model.journeys_.ids[row]: cohort})

    @command
    def learn_from_audit(self, ways: list[str]) -> Conflict:
        return conflict_of(lambda: self.model.answer(self.model.audit_answers_, on_conflict=ways))


def _undone(now: Snapshot) -> int | None:
    for label, study in now.undo_history.future[:1]:
        if label == "answer" and len(rows := study.journal[-1].arguments[0]) == 1:
            return int(rows[0])
    return None


def _card(now: Snapshot, row: int, codes: list[str], cohorts: list[Any]) -> dict[str, Any]:
    journey = picture(now.features, row, codes)
    return {"row": row, "id": str(now.ids(row)), "cohorts": cohorts, "journey": journey}
