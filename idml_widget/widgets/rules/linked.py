"""The tie from a rule widget to a cohort widget over the same patients."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from idml_widget.data.records import Records
from idml_widget.widgets.bridge.conflicts import Conflict
from idml_widget.widgets.bridge.widget import command
from idml_widget.widgets.rules.request import same_records

if TYPE_CHECKING:
    from idml_widget.cohorts.methods.snapshot import Snapshot
    from idml_widget.widgets.cohort.widget import CohortWidget

_LONGEST_NAME = 190  # which leaves room for a number


class Linked:
    """`chosen` gives the chosen rule's conditions and the records that have them, or None."""

    def __init__(
        self,
        cohorts: "CohortWidget",
        records: Records,
        chosen: Callable[[], tuple[list[str], pd.Index] | None],
    ) -> None:
        try:
            cohorts.latest.model.journeys_.rows(records.index)
        except ValueError as error:
            raise ValueError(
                f"These records are not the cohort widget's patients. {error} "
                "Make them with cohorts.model.to_records()."
            ) from error
        self._cohorts, self._chosen = cohorts, chosen
        self._followed: object = None

    @property
    def cohorts(self) -> "CohortWidget":
        self._cohorts = self._cohorts.latest
        return self._cohorts

    @property
    def feedback(self) -> Any:
        now = self._now()
        return now and now.study.feedback

    def follow(self, records: Records) -> Records:
        """Records from `to_records`, with the cohorts as they are now. Others stay as they are."""
        now = self._now()
        if now is None or now.study.cohorts is self._followed or "cohort" not in records.fields:
            return records
        self._followed = now.study.cohorts
        rows = now.journeys.ids.get_indexer(records.index)
        if (rows < 0).any():
            return records
        names = records.items["name"].to_numpy(object)
        is_cohort = (records.items["field"] == "cohort").to_numpy()
        held = names[records.record_items[is_cohort[records.record_items]]]
        present = np.array([f"cohort={name}" for name in now.study.names], object)
        if np.array_equal(held, present[now.study.labels[rows]]):
            return records
        fresh = now.to_records()
        if not np.array_equal(rows, np.arange(len(fresh))):
            fresh = fresh.take(rows)
        is_other = set(fresh.fields) != set(records.fields)
        return records if is_other or same_records(fresh, records) else fresh

    def light_up(self) -> None:
        """Select the chosen rule's patients on the map."""
        if chosen := self._chosen():
            self.cohorts.selection = chosen[1]

    @command
    def make_group(self, ways: list[str]) -> Conflict:
        chosen, now = self._chosen(), self._now()
        if not chosen:
            raise ValueError("Choose a rule first.")
        if now is None:
            raise ValueError("The map has no cohorts yet. Try again once it has.")
        name, rows = " & ".join(chosen[0]), now.rows(chosen[1])
        if len(name) > _LONGEST_NAME:
            name = name[: _LONGEST_NAME - 1] + "…"
        is_made = np.array_equal(now.study.feedback.groups.get(name, ()), rows)
        return self.cohorts._actions.must_link(rows.astype(np.int32), name, ways, new=not is_made)

    def _now(self) -> "Snapshot | None":
        """Without waiting for a round, as `model` does."""
        return self.cohorts._kept.now
