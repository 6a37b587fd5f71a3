"""Each patient's visits in order of time, and the codes of each visit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.codes.options import CodeOptions, PerField, Titles
from idml_widget.data.columns.ids import id_texts
from idml_widget.data.columns.times import DAY, Window
from idml_widget.data.journeys.options import JourneyOptions
from idml_widget.data.journeys.reading import JourneyData, read_journeys
from idml_widget.data.journeys.visits import Visits
from idml_widget.data.ragged import pick, run_starts
from idml_widget.data.summary import Summary, counted, invalid_note, listed, report
from idml_widget.data.tables import Columns, Source
from idml_widget.progress import finish
from idml_widget.spelling import did_you_mean


class Journeys:
    """Patients' journeys, from a table with a row per event or a row per visit.

    Parameters
    ----------
    table
        A pandas, Polars or Arrow table, or the path of a file, a folder or a glob.
    patient, time
        The columns that say who and when. A time is a date or a number.
    codes
        The columns that say what happened: a name, a regular expression, a list, or a dict from
        field to columns. With several fields, a code reads `FIELD=code`.
    value
        The column with the measurement of each row's code; or a list of columns that each hold
        one kind of measurement.
    window
        A visit takes in the events up to this long after its first: "6h", "30D", or a number
        (of days, for dates). By default only equal times are one visit.
    attributes
        A table with a row per patient, or a list of columns of `table`. Never trained on.
    systems
        "icd9cm", "icd9pcs", "icd10cm" or "icd10pcs", or a dict of them by field. With `version`,
        "diagnosis" or "procedure". Codes of a known system are cleaned, dotted and titled.
    version
        The column that says whether a row's codes are ICD-9 or ICD-10.
    roll_up
        "category", "ccs" or "chapter": each ICD code gives way to its group.
    titles
        Your own titles, by code.
    separator
        What stands between several codes in a cell of text.
    dayfirst, decimal
        Needed only if the table leaves it open whether 01/02 is in February, or 1,234 about one.
    verbose
        Show a progress bar if reading takes a while.

    Attributes
    ----------
    ids : Index [patients]
    vocabulary : DataFrame [codes]
        `name`, `title`, `measured`, `kind` (the field, if there are several), `code` and `system`
    visit_starts : int64 [patients + 1], into the visits
    visit_times : float64 [visits], days since 1970 if `dated`
    event_starts : int64 [visits + 1], into the events
    event_codes : int32 [events], rows of `vocabulary`, sorted and distinct within a visit
    event_values : float32 [events], the mean of a visit's readings or NaN; None without `value`
    attributes : DataFrame [patients]
    left_out : dict from a reason to how many rows, values or patients it cost

    Examples
    --------
    >>> visits = pd.DataFrame({"id": ["a", "a"], "day": [1, 5], "dx": ["I10", "I509"]})
    >>> journeys = Journeys(visits, patient="id", time="day", codes="dx", systems="icd10cm")
    >>> journeys.timeline("a")["title"].tolist()
    ['Essential (primary) hypertension', 'Heart failure, unspecified']
    """

    def __init__(
        self,
        table: Source,
        patient: str = "patient",
        time: str = "time",
        codes: Columns | Mapping[str, Columns] | None = None,
        *,
        value: Columns | None = None,
        window: Window | None = None,
        attributes: Source = None,
        systems: PerField = None,
        version: PerField = None,
        roll_up: PerField = None,
        titles: Titles = None,
        separator: str | None = None,
        dayfirst: bool | None = None,
        decimal: str | None = None,
        verbose: bool = True,
    ) -> None:
        coding = CodeOptions(systems, version, roll_up, titles, separator)
        options = JourneyOptions(
            patient, time, codes, value, window, attributes, dayfirst, decimal, coding
        )
        self._hold(finish(read_journeys(table, options), verbose=verbose))
        report(self.left_out, self._data.source)

    def _hold(self, data: JourneyData) -> None:
        self._data = data
        self.ids, self.vocabulary, self.dated = data.ids, data.vocabulary, data.dated
        self.attributes, self.left_out = data.attributes, data.left_out
        visits = data.visits
        self.visit_starts, self.visit_times = visits.visit_starts, visits.visit_times
        self.event_starts, self.event_codes = visits.event_starts, visits.event_codes
        self.event_values = visits.event_values

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def _id_texts(self) -> pd.Index:
        return id_texts(self.ids)

    def rows(self, ids: object) -> NDArray[np.int64]:
        """The positions of one or more patients. The number 7 and the text "7" are the same id."""
        ids = ids.index if isinstance(ids, pd.DataFrame) else ids
        several = isinstance(ids, Iterable) and not isinstance(ids, str | bytes)
        wanted = id_texts(ids if several else [ids])  # type: ignore[arg-type]
        rows = self._id_texts.get_indexer(wanted).astype(np.int64)
        if len(unknown := wanted[rows < 0]):
            more = f", nor {counted(len(unknown) - 1, 'other')}" if len(unknown) > 1 else ""
            hint = did_you_mean(unknown[0], self._id_texts)
            raise ValueError(f"No patient {unknown[0]!r} in these journeys{more}.{hint}")
        return rows

    def timeline(self, patient_id: object) -> pd.DataFrame:
        """One patient's events in order: `visit` (from 1), `time`, `code`, `title` and `value`."""
        (row,) = self.rows([patient_id])
        return self._events(row, row + 1)

    def to_frame(self) -> pd.DataFrame:
        """Every patient's timeline, one below the other, with the column `patient` before it."""
        events = self._events(0, len(self))
        events.insert(0, "patient", self.ids.repeat(np.diff(self.event_starts[self.visit_starts])))
        return events

    def _events(self, first: int, end: int) -> pd.DataFrame:
        visit_starts = self.visit_starts[first : end + 1]
        visits = np.arange(visit_starts[0], visit_starts[-1])
        event_starts = self.event_starts[visit_starts[0] : visit_starts[-1] + 1]
        events, sizes = slice(event_starts[0], event_starts[-1]), np.diff(event_starts)
        number = visits - np.repeat(visit_starts[:-1], np.diff(visit_starts)) + 1
        times: np.ndarray = self.visit_times[visits]
        if self.dated:
            times = np.round(times * DAY).astype(np.int64).astype("datetime64[ms]")
        codes = self.event_codes[events]
        return pd.DataFrame(
            {
                "visit": number.repeat(sizes),
                "time": times.repeat(sizes),
                "code": self.vocabulary["name"].array.take(codes),
                "title": self.vocabulary["title"].array.take(codes),
                "value": np.nan if self.event_values is None else self.event_values[events],
            }
        )

    def take(self, ids: object) -> "Journeys":
        """The journeys of these patients, in their present order and with the same vocabulary."""
        rows = np.unique(self.rows(ids))
        if not len(rows):
            raise ValueError("take needs at least one patient.")
        visit_starts, visits = pick(self.visit_starts, rows)
        event_starts, events = pick(self.event_starts, visits)
        values = None if self.event_values is None else self.event_values[events]
        arrays = Visits(
            visit_starts, self.visit_times[visits], event_starts, self.event_codes[events], values
        )
        attributes = self.attributes.iloc[rows]
        taken = object.__new__(type(self))
        taken._hold(replace(self._data, ids=self.ids[rows], visits=arrays, attributes=attributes))
        return taken

    @cached_property
    def _summary(self) -> Summary:
        sizes = np.diff(self.event_starts[self.visit_starts])
        pairs = np.sort(np.arange(len(self)).repeat(sizes) << 32 | self.event_codes)
        carriers = np.bincount(
            pairs[run_starts(pairs)] & 0xFFFFFFFF, minlength=len(self.vocabulary)
        )
        counts = [
            counted(len(self), "patient"),
            counted(len(self.visit_times), "visit"),
            counted(len(self.event_codes), "event"),
            counted(int(np.count_nonzero(carriers)), "code"),
        ]
        notes = [
            ("Attributes", ", ".join(map(str, self.attributes.columns))),
            ("Left out", listed(self.left_out)),
            invalid_note(self._data.n_invalid),
        ]
        commonest = self.vocabulary.assign(count=carriers)
        return Summary(f"Journeys: {', '.join(counts)}", commonest, len(self), "patients", notes)

    def __repr__(self) -> str:
        return self._summary.text()

    def _repr_html_(self) -> str:
        return self._summary.html()


def checked_journeys(journeys: Journeys) -> Journeys:
    if not isinstance(journeys, Journeys):
        raise TypeError(
            f"Expected Journeys, not {type(journeys).__name__}. Wrap a table as "
            "Journeys(table, patient=..., time=..., codes=...)."
        )
    return journeys
