"""Records, such as hospital discharges, each as a set of items like `DX=428.0` or `DIED=1`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from idml_widget.data.codes.options import CodeOptions, Groups, PerField, Titles
from idml_widget.data.columns.bins import Bins
from idml_widget.data.records import arrays, containment
from idml_widget.data.records.filters import passing, tests_of
from idml_widget.data.records.options import RecordOptions
from idml_widget.data.records.reading import RecordData, read_records
from idml_widget.data.summary import Summary, counted, listed, report, warn
from idml_widget.data.tables import Columns, Source
from idml_widget.progress import finish


class Records:
    """The rows of a table as sets of items. An item reads `FIELD=value`.

    Parameters
    ----------
    table
        A pandas, Polars or Arrow table, or the path of a file, a folder or a glob.
    sets
        For each field, the columns whose codes form one set: `{"DX": r"DX\\d+"}`.
    categories
        Columns with one value a record.
    numbers
        Columns to cut into bands: ages into decades, others into about five of like size. A dict
        gives each column the values at which a new band starts, or a number of bands.
    principal
        For a set, the column of its principal code: `{"DX": "DX1"}` adds items like `DX1=428.0`.
    record
        For a table with a row per code, the column that says which rows are one record.
    patient
        The column of patient ids, if a patient can have several records.
    weight
        The column that weights a record to the population.
    strata, cluster
        The design of a survey: the columns that name a record's stratum, and its cluster, such as
        a hospital, within that stratum. Several columns count as their combination.
    where
        Patterns, as for `where`, applied while reading.
    labels
        For a category, the word to show for each value: `{"ATYPE": {1: "emergency"}}`.
    missing
        The values that mean "missing", beside an empty cell. By default these are words like NA
        and NULL, and fillers like -9 and -99 in a column that has no other negative values.
    roll_up
        "category", "ccs", "chapter", "charlson" or "elixhauser": a record also gets the groups of
        each ICD code.
    groups
        Groups of your own: `{"metastasis": ["DX=196*", "DX=197*"]}` adds the item `DX=metastasis`
        to the records that match any of the patterns. One that spans fields reads `group=name`.
    systems, version, titles, separator, decimal, encoding, verbose
        As for `Journeys`.

    Attributes
    ----------
    items : DataFrame [items]
        `name`, `field`, `value`, `title`, `count`, `is_group` and `parent`; for matching, a code's
        `system` and bare `key`, and a band's `low` and `high`. A code may be in several groups, so
        containment is in `implied`. `parent` is only the first step up, or -1: from a principal
        code to the code, and from a code to its first group. It never leads in a circle.
    implied : int32 [items, most]
        For each item, every other that a record with it is bound to have, in rising order and
        padded with -1: the code of a principal code, all groups of a code, and the groups that
        hold every code of a group. Two groups with the same codes imply each other.
    fields : dict from field to "set", "category" or "number"
    record_starts : int64 [records + 1], into `record_items`
    record_items : uint16, or int32 for over 65,536 items; sorted and distinct within a record
    patients : int32 [records] or None
    weights : float64 [records] or None
    strata, clusters : int32 [records] or None
        Numbered from 0 in the whole table. No cluster lies in two strata.
    clusters_per_stratum : int64 [strata] or None
        In the whole table, whatever was filtered since. Without `strata` it has one entry, and
        without `clusters` it counts records.
    filters : tuple of the patterns that chose these records, out of `n_unfiltered`
    index : Index [records], the ids in `record`, or else a DataFrame's labels or a file's positions

    Examples
    --------
    >>> table = pd.DataFrame({"DX1": ["4280", "486"], "DX2": ["25000", None], "DIED": [1, 0]})
    >>> records = Records(table, sets={"DX": r"DX\\d+"}, categories=["DIED"], systems="icd9cm")
    >>> records.where("DX=250.*").to_frame().iloc[0].tolist()
    [('250.00', '428.0'), '1']
    """

    def __init__(
        self,
        table: Source,
        sets: Mapping[str, Columns] | Columns | None = None,
        categories: Columns | None = None,
        numbers: Mapping[str, Bins] | Columns | None = None,
        *,
        principal: Mapping[str, str] | None = None,
        record: str | None = None,
        patient: str | None = None,
        weight: str | None = None,
        strata: Columns | None = None,
        cluster: Columns | None = None,
        where: str | Sequence[str] | None = None,
        labels: Mapping[str, Mapping[object, str]] | None = None,
        missing: Collection[object] | None = None,
        systems: PerField = None,
        version: PerField = None,
        roll_up: PerField = None,
        groups: Groups = None,
        titles: Titles = None,
        separator: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        verbose: bool = True,
    ) -> None:
        options = RecordOptions(
            sets=sets,
            categories=categories,
            numbers=numbers,
            principal=principal,
            record=record,
            patient=patient,
            weight=weight,
            strata=strata,
            cluster=cluster,
            where=where,
            labels=labels,
            missing=missing,
            decimal=decimal,
            encoding=encoding,
            coding=CodeOptions(systems, version, roll_up, titles, separator, groups),
        )
        self._hold(finish(read_records(table, options), verbose=verbose))
        data = self.data
        report(data.source, data.left_out, data.code_notes, data.blind_spots)

    def _hold(self, data: RecordData) -> None:
        self.data = data
        self.items, self.index, self.catalog = data.items, data.index, data.catalog
        self.fields: dict[str, Literal["set", "category", "number"]] = data.fields
        self.record_starts, self.record_items = data.record_starts, data.record_items
        self.patients, self.weights = data.patients, data.weights
        self.strata, self.clusters = data.survey.strata, data.survey.clusters
        self.clusters_per_stratum = data.survey.clusters_per_stratum
        self.implied, self.filters, self.n_unfiltered = (
            data.implied,
            data.filters,
            data.n_unfiltered,
        )

    @classmethod
    def of(cls, data: RecordData) -> "Records":
        """The records that hold these arrays."""
        records = object.__new__(cls)
        records._hold(data)
        return records

    @property
    def after_admission(self) -> list[str]:
        """Patterns for what `read_nis` knows to come after admission, ready for `exclude=`.

        They are procedures, the length of stay, and marks of dying such as palliative care.
        Only those that some record has are listed.
        """
        held = self.items[self.items["count"] > 0]
        present = {*held["field"], *held["name"]}
        return [pattern for pattern in self.data.after_admission if pattern in present]

    def __len__(self) -> int:
        return len(self.record_starts) - 1

    def match(self, pattern: str) -> NDArray[np.int64]:
        """The positions in `items` of those that a pattern stands for.

        A pattern is an item, a code or its start, words of a title, a comparison of bands or a
        whole field: "DIED=1", "250", "DX=250.?0|250.?2", "type 2 diabetes", "AGE>=60", "PR".
        """
        return np.flatnonzero(self.catalog.select(pattern).marks)

    def standing_for(self, items: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Marks on `items`, widened to the items through which the same fact would come back.

        Those are the principal forms of codes, the members of groups, and the groups that owe most
        of their count to marked codes.
        """
        return containment.standing_for(items, self.items, self.implied)

    def mask(self, *items: str) -> NDArray[np.bool_]:
        """Which records meet every one of these queries. See `where`."""
        return self._passing(items)[0]

    def where(self, *items: str) -> "Records":
        """The records that meet every one of these queries.

        A query is patterns, as for `match`, joined by `&` and perhaps led by `not`:
        "heart failure & AGE>=60 & not DX=250*".
        """
        if not items:
            return self
        kept, blind_spots = self._passing(items)
        return self._subset(np.flatnonzero(kept), items, blind_spots)

    def _passing(self, queries: Sequence[str]) -> tuple[NDArray[np.bool_], list[str]]:
        tests = tests_of(queries, self.catalog)
        blind_spots = [test.blind_spot for test in tests if test.blind_spot]
        warn(*blind_spots)
        return passing(self.record_starts, self.record_items, tests), blind_spots

    def take(self, rows: ArrayLike) -> "Records":
        """Some records, by position or by a mask. Items keep their positions and are recounted."""
        chosen = np.asarray(rows)
        if chosen.dtype == bool and chosen.shape == (len(self),):
            chosen = np.flatnonzero(chosen)
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
            raise ValueError("take needs a list of positions, or a mask with a value per record.")
        if chosen.size and not 0 <= chosen.min() <= chosen.max() < len(self):
            raise ValueError(f"The positions of these records run from 0 to {len(self) - 1}.")
        return self._subset(chosen.astype(np.int64), ["chosen by position"])

    def _subset(
        self, rows: NDArray[np.int64], filters: Sequence[str], blind_spots: Sequence[str] = ()
    ) -> "Records":
        starts, items = arrays.take(self.record_starts, self.record_items, rows)
        data = replace(
            self.data,
            items=self.items.assign(count=finish(arrays.count_items(items, len(self.items)))),
            record_starts=starts,
            record_items=items,
            patients=None if self.patients is None else self.patients[rows],
            weights=None if self.weights is None else self.weights[rows],
            survey=self.data.survey.take(rows),
            index=self.index.take(rows),
            filters=(*self.data.filters, *filters),
            blind_spots=(*self.data.blind_spots, *blind_spots),
            left_out={},
        )
        return self.of(data)

    def to_frame(self) -> pd.DataFrame:
        """A row per record and a column per field. A set is a tuple of its values."""
        owners = np.arange(len(self)).repeat(np.diff(self.record_starts))
        values = self.items["value"].to_numpy(object)
        columns = {}
        for name, kind in self.fields.items():
            own = (self.items["field"] == name).to_numpy(bool)[self.record_items]
            held, cells = values[self.record_items[own]], np.full(len(self), None, object)
            if kind == "set":
                starts = np.searchsorted(owners[own], np.arange(len(self) + 1)).tolist()
                sets = (tuple(held[start:end]) for start, end in pairwise(starts))
                cells = np.fromiter(sets, object, len(self))
            else:
                cells[owners[own]] = held
            columns[name] = cells
        return pd.DataFrame(columns, index=self.index)

    def _summary(self) -> Summary:
        data, items = self.data, self.items[self.items["count"] > 0]
        totals = items.groupby("field")["count"].sum()
        single = [name for name, kind in self.fields.items() if kind != "set"]
        missing = {name: len(self) - int(totals.get(name, 0)) for name in single}
        sizes = items["field"].value_counts()
        fields = [f"{name} ({kind}, {sizes.get(name, 0):,})" for name, kind in self.fields.items()]
        dropped = f"{data.n_unfiltered - len(self):,} of {counted(data.n_unfiltered, 'record')}"
        weighted = self.weights is not None and f"{self.weights.sum():,.0f} records"
        notes = [
            ("Fields", ", ".join(fields)),
            ("Missing", listed({name: count for name, count in missing.items() if count})),
            ("Filter", data.filters and f"{' and '.join(data.filters)}, which left out {dropped}"),
            ("Weighted to the population", weighted),
            ("Left out", listed(data.left_out)),
            ("Mind", " ".join(data.blind_spots)),
            *data.code_notes.items(),
        ]
        codes = items[~items["field"].isin(single)]
        return Summary(
            f"Records: {counted(len(self), 'record')}, {counted(len(items), 'item')}",
            codes if len(codes) else items,
            len(self),
            "records",
            [(label, str(note)) for label, note in notes if note],
        )

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()
