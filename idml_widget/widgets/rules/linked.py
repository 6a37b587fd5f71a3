"""The tie from a rule widget to a cohort widget over the same patients."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pandas as pd

from idml_widget.data.records import Records
from idml_widget.widgets.bridge.conflicts import Conflict, conflict_of
from idml_widget.widgets.bridge.widget import command

if TYPE_CHECKING:
    from idml_widget.widgets.cohort.widget import CohortWidget


class Linked:
    """`chosen` gives the chosen rule's conditions and the records that have them, or None."""

    def __init__(
        self,
        cohorts: "CohortWidget",
        records: Records,
        chosen: Callable[[], tuple[list[str], pd.Index] | None],
    ) -> None:
        try:
            cohorts.model.journeys_.rows(records.index)
        except ValueError as error:
            raise ValueError(
                f"These records are not the cohort widget's patients. {error} "
                "Make them with cohorts.model.to_records()."
            ) from error
        self._cohorts, self._chosen = cohorts, chosen

    def light_up(self) -> None:
        """Select the chosen rule's patients on the map."""
        if chosen := self._chosen():
            self._cohorts.selection = chosen[1]

    @command
    def make_group(self, ways: list[str]) -> Conflict:
        chosen = self._chosen()
        if not chosen:
            raise ValueError("Choose a rule first.")
        conditions, patients = chosen
        model = self._cohorts.model
        return conflict_of(
            lambda: model.must_link(patients, " & ".join(conditions), on_conflict=ways)
        )
