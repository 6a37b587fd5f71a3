"""Each patient's visits in order of time, and the codes of each visit."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from idml_widget.data.codes.options import CodeOptions, Groups, PerField, Titles
from idml_widget.data.columns.ids import id_texts
from idml_widget.data.columns.times import Window
from idml_widget.data.journeys import design, extracts
from idml_widget.data.journeys.data import JourneyData
from idml_widget.data.journeys.options import JourneyOptions
from idml_widget.data.journeys.reading import read_journeys
from idml_widget.data.ragged import run_starts
from idml_widget.data.summary import Summary, counted, listed, report
from idml_widget.data.tables import Columns, Source
from idml_widget.progress import finish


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
    unit
        What the times count if they are numbers, such as "hours". "date" says that they are dates.
    attributes
        A table with a row per patient, or a list of columns of `table`. Never trained on.
    systems
        "icd9cm", "icd9pcs", "icd10cm", "icd10pcs" or "icd10" (the WHO's), or a dict of them by
        field. With `version`, "diagnosis" or "procedure". Such codes are cleaned and titled.
    version
        The column that says whether a row's codes are ICD-9 or ICD-10.
    roll_up
        "category", "ccs", "chapter", "charlson" or "elixhauser": each ICD code gives way to its
        groups. A code that is in none stays.
    groups
        Groups of your own, which likewise take the place of their codes: `{"metastasis": "C78*"}`.
    titles
        Your own titles, by code.
    separator
        What stands between several codes in a cell of text.
    dayfirst, decimal
        Needed only if the table leaves it open whether 01/02 is in February, or 1,234 about one.
    encoding
        That of text files, such as "cp1252". By default it is UTF-8.
    verbose
        Show a progress bar if reading takes a while.

    Attributes
    ----------
    ids : Index [patients]
    vocabulary : DataFrame [codes]
        `name`, `title`, `measured`, `kind` (the field, if there are several), `code` and `system`
    visit_starts : int64 [patients + 1], into the visits
    visit_times : float64 [visits], in `unit`: since 1970 if `dated`, or from the index
    event_starts : int64 [visits + 1], into the events
    event_codes : int32 [events], rows of `vocabulary`, sorted and distinct within a visit
    event_values : float32 [events], the mean of a visit's readings or NaN; None without `value`
    attributes : DataFrame [patients]
    unit : "days" for dates and durations, the unit of numbers, or None if that is unknown
    noun : what one patient is, such as "patient" or "stay"
    index_times : Series [patients], the times at which `around` aligned them; else None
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
        unit: str | None = None,
        attributes: Source = None,
        systems: PerField = None,
        version: PerField = None,
        roll_up: PerField = None,
        groups: Groups = None,
        titles: Titles = None,
        separator: str | None = None,
        dayfirst: bool | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        verbose: bool = True,
    ) -> None:
        coding = CodeOptions(systems, version, roll_up, titles, separator, groups)
        options = JourneyOptions(
            patient,
            time,
            codes,
            value,
            window,
            attributes,
            dayfirst,
            decimal,
            encoding,
            unit,
            coding,
        )
        self._hold(finish(read_journeys(table, options), verbose=verbose))
        report(self.data.origin.name, self.left_out, self.data.code_notes)

    def _hold(self, data: JourneyData) -> None:
        self.data = data
        self.ids, self.vocabulary, self.noun = data.ids, data.vocabulary, data.noun
        self.dated, self.unit = data.clock.kind == "date", data.clock.unit
        self.index_times = data.index_times
        self.attributes, self.left_out = data.attributes, data.left_out
        visits = data.visits
        self.visit_starts, self.visit_times = visits.visit_starts, visits.visit_times
        self.event_starts, self.event_codes = visits.event_starts, visits.event_codes
        self.event_values = visits.event_values

    @classmethod
    def of(cls, data: JourneyData) -> "Journeys":
        """The journeys that hold these arrays."""
        journeys = object.__new__(cls)
        journeys._hold(data)
        return journeys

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
            raise ValueError(
                f"No patient {unknown[0]!r} in these journeys{more}. Ids are compared as text, so "
                "case and leading zeros count."
            )
        return rows

    def timeline(self, patient_id: object) -> pd.DataFrame:
        """One patient's events in order: `visit` (from 1), `time`, `code`, `title` and `value`."""
        (row,) = self.rows([patient_id])
        return self._events(row, row + 1)

    def when(self, time: Any) -> str:
        """A `time` of a timeline as a heading: "2024-01-31", "2 h 25 min" or "Encounter 3"."""
        if self.dated:
            return f"{pd.Timestamp(time):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
        return self.data.clock.moment(float(time))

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
        times = self.data.clock.shown(self.visit_times[visits])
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

    def readings(self, codes: ArrayLike) -> pd.DataFrame:
        """The events of some rows of `vocabulary`, one by one and not by visit. Repeats count once.

        The columns are the patient's `row`, the `time` in `unit`, the `code` and its `value`, and
        the events are in that order.
        """
        events, wanted = self.data.events, np.zeros(len(self.vocabulary), bool)
        wanted[np.asarray(codes)] = True
        one = np.flatnonzero(wanted)
        at = np.flatnonzero(events.codes == one[0] if len(one) == 1 else wanted.take(events.codes))
        row = np.arange(len(self)).repeat(np.diff(at.searchsorted(events.starts)))
        # Most patients' events are in order and at different times, and need no sorting.
        untidy = np.zeros(len(self), bool)
        untidy[row[1:][(np.diff(row) == 0) & (np.diff(events.times[at]) <= 0)]] = True
        some = np.flatnonzero(untidy[row])
        values = np.zeros(len(some)) if events.values is None else events.values[at[some]]
        keys = (
            np.nan_to_num(values, nan=np.inf),
            events.codes[at[some]],
            events.times[at[some]],
            row[some],
        )
        order = np.lexsort(keys)
        at[some] = at[some[order]]
        repeats = some[~np.any([run_starts(key[order]) for key in keys], axis=0)]
        at, row = np.delete(at, repeats), np.delete(row, repeats)
        columns = {
            "row": row,
            "time": events.times[at] / self.data.clock.scale,
            "code": events.codes[at],
            "value": np.nan if events.values is None else events.values[at],
        }
        return pd.DataFrame(columns, copy=False)

    def take(self, ids: object) -> "Journeys":
        """The journeys of these patients, in their present order and with the same vocabulary."""
        rows = np.unique(self.rows(ids))
        if not len(rows):
            raise ValueError("take needs at least one patient.")
        return self.of(design.taken(self.data, rows))

    def around(
        self, index: Any = "first", before: Window | None = None, after: Window | None = None
    ) -> "Journeys":
        """The journeys with time counted from each patient's index, and cut to a window around it.

        Parameters
        ----------
        index
            "first" or "last", for that event; a code or words, for their first event; a test such
            as "Lactate>2", for the first such reading; an attribute's name; one time for everyone,
            such as 0; or a Series of times by patient id. Patients who have none are left out.
        before, after
            How far the window reaches: "24h", or a number in `unit`. Both ends are included, and
            None sets no end. Events are cut by their own times, and then form visits anew.
        """
        return self.of(design.around(self.data, index, before, after))

    def without(self, *patterns: str) -> "Journeys":
        """The journeys without these codes, such as "drug=*", "Z51.5" or "palliative care"."""
        return self.of(design.choose_codes(self.data, "without", _flat(patterns)))

    def only(self, *patterns: str) -> "Journeys":
        """The journeys with only these codes. After any step, a patient with no event is gone."""
        return self.of(design.choose_codes(self.data, "only", _flat(patterns)))

    def updated(self, newer: "Journeys") -> "Journeys":
        """These journeys with a newer extract, which may hold everything or only what is new.

        For each of its patients it replaces the events from its first on, and the attributes that
        it has. Earlier events stay, and so do the patients whom it lacks.
        """
        data = extracts.combined(self.data, checked_journeys(newer).data)
        return newer if data is newer.data else self.of(data)

    @property
    def flow(self) -> pd.DataFrame:
        """Each `step` since reading, in words, with the `patients` and `events` that it kept."""
        rows = [(step.words, step.patients, step.events) for step in self.data.steps]
        return pd.DataFrame(rows, columns=["step", "patients", "events"])

    @cached_property
    def _summary(self) -> Summary:
        sizes = np.diff(self.event_starts[self.visit_starts])
        pairs = np.sort(np.arange(len(self)).repeat(sizes) << 32 | self.event_codes)
        carriers = np.bincount(
            pairs[run_starts(pairs)] & 0xFFFFFFFF, minlength=len(self.vocabulary)
        )
        counts = [
            counted(len(self), self.noun),
            counted(len(self.visit_times), "visit"),
            counted(len(self.event_codes), "event"),
            counted(int(np.count_nonzero(carriers)), "code"),
        ]
        data, time = self.data, [] if self.dated or not self.unit else [f"in {self.unit}"]
        time += ["from the index"] if self.index_times is not None else []
        visit = f"up to {data.clock.in_words(data.window)}" if data.window else ""
        notes = [
            ("Time", " ".join(time)),
            ("A visit", visit),
            ("Attributes", ", ".join(map(str, self.attributes.columns))),
            ("Left out", listed(self.left_out)),
            *data.code_notes.items(),
        ]
        steps = [
            (
                f"Step {at}",
                f"{step.words}: {counted(step.patients, self.noun)}, {step.events:,} events",
            )
            for at, step in enumerate(data.steps if len(data.steps) > 1 else (), 1)
        ]
        headline = f"Journeys: {', '.join(counts)}"
        commonest = self.vocabulary.assign(count=carriers)
        return Summary(headline, commonest, len(self), f"{self.noun}s", [*notes, *steps])

    def __repr__(self) -> str:
        return self._summary.text()

    def _repr_html_(self) -> str:
        return self._summary.html()


def _flat(patterns: Iterable[Any]) -> list[Any]:
    """Patterns, whether they were passed one by one or in a list."""
    return [one for some in patterns for one in ([some] if np.isscalar(some) else some)]


def checked_journeys(journeys: Journeys) -> Journeys:
    if not isinstance(journeys, Journeys):
        raise TypeError(
            f"Expected Journeys, not {type(journeys).__name__}. Wrap a table as "
            "Journeys(table, patient=..., time=..., codes=...)."
        )
    return journeys
