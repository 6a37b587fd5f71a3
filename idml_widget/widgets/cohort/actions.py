"""The view's commands that change the model. Each is one call of a public method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idml_widget.cohorts.learning.aspects import weigh_aspects
from idml_widget.cohorts.model import CohortModel, checked_count
from idml_widget.widgets.bridge.conflicts import Conflict, conflict_of
from idml_widget.widgets.bridge.widget import command

Rows = NDArray[np.int32]


class Actions:
    def __init__(self, model: CohortModel) -> None:
        self.model = model

    @command
    def must_link(
        self, rows: Rows, group: str | None, ways: list[str], because: Sequence[str] = ()
    ) -> Conflict:
        """With no name, a new group: one that overlaps another must not silently join it."""
        now = self.model.snapshot()
        ids, name = now.ids(rows), group or now.study.unused_group_name()
        reasons = [*now.reasons_.get(name, ()), *because] or None
        return conflict_of(
            lambda: self.model.must_link(ids, name, because=reasons, on_conflict=ways)
        )

    @command
    def remove_reason(self, group: str, query: str) -> None:
        now = self.model.snapshot()
        kept = [reason for reason in now.reasons_.get(group, ()) if reason != query]
        self.model.must_link(now.groups_[group][:1], group, because=kept)

    @command
    def cover_everyone(self, covers: bool) -> None:
        self.model.cover_everyone(covers)

    @command
    def weigh(self, aspect: str, weight: float) -> None:
        journeys = self.model.journeys_
        usual, given = weigh_aspects(journeys, None), {**(self.model.aspects or {}), aspect: weight}
        weigh_aspects(journeys, given)
        self.model.set_params(aspects={n: w for n, w in given.items() if w != usual[n]} or None)

    @command
    def cannot_link(self, sides: list[str | Rows], ways: list[str]) -> Conflict:
        return conflict_of(lambda: self.model.cannot_link(*self._sides(sides), on_conflict=ways))

    @command
    def remove_link(self, sides: list[str | Rows]) -> None:
        self.model.remove_link(*self._sides(sides))

    @command
    def ungroup(self, rows: Rows) -> None:
        self.model.ungroup(self.model.journeys_.ids[rows])

    @command
    def remove_group(self, group: str) -> None:
        self.model.remove_group(group)

    @command
    def drop_strays(self, group: str) -> None:
        self.model.drop_strays(group)

    @command
    def rename(self, old: str, new: str) -> None:
        self.model.rename(old, new)

    @command
    def split(self, cohort: str) -> None:
        self.model.split(cohort)

    @command
    def merge(self, cohorts: list[str]) -> None:
        self.model.merge(*cohorts)

    @command
    def count_cohorts(self, n: int | None) -> None:
        self.model.set_params(n_cohorts=checked_count(n, len(self.model.journeys_)))

    @command
    def undo(self) -> None:
        self.model.undo()

    @command
    def redo(self) -> None:
        self.model.redo()

    def _sides(self, sides: list[str | Rows]) -> list[Any]:
        return [side if isinstance(side, str) else self.model.journeys_.ids[side] for side in sides]
