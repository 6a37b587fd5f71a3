"""The view's commands that change the model. Each is one call of a public method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idml_widget.cohorts.learning.aspects import weigh_aspects
from idml_widget.cohorts.model import MOST_COHORTS, CohortModel, checked_count
from idml_widget.cohorts.study.conflicts import WAYS_OUT
from idml_widget.cohorts.study.names import numbered
from idml_widget.cohorts.study.reshaping import merged_names
from idml_widget.widgets.bridge.conflicts import Conflict, conflict_of, question
from idml_widget.widgets.bridge.widget import command

Rows = NDArray[np.int32]


class Actions:
    def __init__(self, model: CohortModel) -> None:
        self.model = model

    @command
    def must_link(
        self,
        rows: Rows,
        group: str | None,
        ways: list[str],
        because: Sequence[str] = (),
        new: bool = False,
    ) -> Conflict:
        """With no name, a new group: one that overlaps another must not silently join it."""
        now = self.model.snapshot()
        ids, name = now.ids(rows), group or now.study.unused_group_name()
        if new and name in now.study.feedback.groups and "add" not in ways:
            other = numbered(name, {*now.study.feedback.groups, *now.study.names}, start=2)
            if "number" not in ways:
                offers = {"add": "Add them to it", "number": f"Make the group {other!r}"}
                return question(f"There is already a group named {name!r}.", offers)
            name = other
        ways = [way for way in ways if way in WAYS_OUT]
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
    def merge(self, cohorts: list[str], ways: list[str]) -> Conflict:
        study = self.model.snapshot().study
        between = study.feedback.links_among(merged_names(study, cohorts))
        if between and "unlink" not in ways:
            a, b = between[0]
            return question(
                f"{a!r} and {b!r} have a cannot-link.", {"unlink": "Remove it and merge"}
            )
        self.model.merge(*cohorts)
        return None

    @command
    def count_cohorts(self, n: int | None) -> None:
        if n is not None and n not in range(1, MOST_COHORTS + 1):
            raise ValueError(
                f"The number of cohorts is a whole number from 1 to {MOST_COHORTS}. "
                "Leave it empty to have it chosen."
            )
        self.model.set_params(n_cohorts=checked_count(n, len(self.model.journeys_)))

    @command
    def undo(self) -> None:
        self.model.undo()

    @command
    def redo(self) -> None:
        self.model.redo()

    def _sides(self, sides: list[str | Rows]) -> list[Any]:
        return [side if isinstance(side, str) else self.model.journeys_.ids[side] for side in sides]
