"""What every dataset of journeys comes as."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from idml_widget.data.journeys import Journeys


@dataclass(frozen=True, repr=False)
class JourneyTables:
    """Two tables that are ready for `Journeys`.

    Attributes
    ----------
    events
        A row per event: `patient`, `time`, `code` and, for measurements, `value`.
    patients
        A row per patient: `patient`, attributes and reference labels, none of which is an event.
    credit
        Whose data this is, and under which terms.
    window
        The length of a visit that suits this data, in the unit of `time`.
    """

    events: pd.DataFrame
    patients: pd.DataFrame
    credit: str
    window: float | None = None

    def to_journeys(self, **options: Any) -> Journeys:
        """The journeys, with the patients' table as attributes. `options` go to `Journeys`."""
        value = "value" if "value" in self.events else None
        usual = {"value": value, "window": self.window, "attributes": self.patients}
        return Journeys(self.events, "patient", "time", "code", **{**usual, **options})

    def __repr__(self) -> str:
        tables = {"events": self.events, "patients": self.patients}
        lines = [
            f".{name}: {len(t):,} rows of {', '.join(t.columns)}" for name, t in tables.items()
        ]
        return "\n".join([*lines, self.credit])


def of_stays(events: pd.DataFrame) -> pd.DataFrame:
    """Events in intensive care, which note for `Journeys` that they are of stays, by the hour."""
    events.attrs |= {"time_units": {"time": "hours"}, "patient_noun": "stay"}
    return events


def stack_events(
    parts: Iterable[tuple[pd.Series, pd.Series, pd.Series]], titles: Mapping[str, str]
) -> pd.DataFrame:
    """Columns of patient, time and code as one table, which notes the titles for `Journeys`."""
    frames = [pd.DataFrame({"patient": p, "time": t, "code": c}).dropna() for p, t, c in parts]
    events = pd.concat([frame for frame in frames if len(frame)] or frames).drop_duplicates()
    events = events.sort_values(list(events.columns), ignore_index=True)
    events.attrs["code_titles"] = dict(titles)
    return events
