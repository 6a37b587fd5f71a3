"""Patients described in clinical words: the columns that explanations compare and filters match."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from idml_widget.data.journeys import Journeys
from idml_widget.data.ragged import run_starts
from idml_widget.data.tables.frames import cell_text

_MOST_CATEGORIES = 50
_MOST_SUMMARISED = 5_000_000  # patients times codes, at 40 bytes each


@dataclass(frozen=True, eq=False)
class Block:
    """Columns of one kind.

    With `numeric` off, `values` marks who has each feature. With it on, the stored entries of
    `values` (zeros included) are the numbers that are known, and all others are missing.
    """

    kind: str
    names: NDArray[np.object_]
    titles: NDArray[np.object_]
    values: sparse.csr_array  # patients x features
    numeric: bool = False
    known: NDArray[np.bool_] | None = None
    """The patients for whom a share can be told; None for all."""

    def moments(self, rows: NDArray[np.int64] | None = None) -> NDArray[np.float64]:
        """Count, sum and sum of squares of each column over `rows` (3 x features)."""
        part = self.values if rows is None else self.values[rows]
        width, columns = part.shape[1], part.indices.astype(np.intp)
        counts = np.bincount(columns, minlength=width)
        if self.numeric:
            data = part.data.astype(np.float64)
            return np.array([counts, *(np.bincount(columns, d, width) for d in (data, data**2))])
        known = self.known if rows is None or self.known is None else self.known[rows]
        patients = part.shape[0] if known is None else known.sum()
        return np.array([np.full(width, patients), counts, counts], dtype=np.float64)

    @cached_property
    def by_feature(self) -> sparse.csc_array:
        return self.values.tocsc()

    @cached_property
    def totals(self) -> NDArray[np.float64]:
        return self.moments()


class Features:
    """Codes, measurements, timing and attributes of each patient, computed on first use."""

    def __init__(self, journeys: Journeys) -> None:
        self.journeys = journeys
        self.n_visits = np.diff(journeys.visit_starts)
        self._summaries: dict[int, pd.DataFrame] = {}

    @cached_property
    def visit_position(self) -> NDArray[np.float32]:
        """How far through its journey each visit is, between 0 and 1."""
        patient = np.repeat(np.arange(len(self.journeys), dtype=np.int32), self.n_visits)
        rank = np.arange(len(patient)) - self.journeys.visit_starts[patient]
        return np.asarray((rank + 0.5) / self.n_visits[patient], np.float32)

    @cached_property
    def blocks(self) -> list[Block]:
        return [*self._event_blocks(), self._journey_block(), *self._attribute_blocks()]

    @cached_property
    def titles(self) -> NDArray[np.object_]:
        """The vocabulary's. Paths that would read alike end with the levels where they part."""
        vocabulary = self.journeys.vocabulary
        titles = vocabulary["title"].to_numpy(object).copy()
        alike: dict[str, dict[int, list[str]]] = {}
        for code, name in enumerate(vocabulary["name"]):
            if "|" in name:
                path = re.sub(r"^[^|=]*=", "", name).split("|")
                alike.setdefault(in_words(name, titles[code]), {})[code] = path
        for paths in (paths for paths in alike.values() if len(paths) > 1):
            common = set.intersection(*map(set, paths.values()))
            for code, path in paths.items():
                title = titles[code] or path[-1]
                own = " › ".join(level for level in path if level not in {*common, title})
                titles[code] = f"{title} ({own})" if own else title
        return titles

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each code in few words: its title, or the code with it if another has that title too."""
        shared = Counter(self.titles)
        return {
            name: title if title and shared[title] == 1 else in_words(name, title)
            for name, title in zip(self.journeys.vocabulary["name"], self.titles, strict=True)
        }

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each code's row of the vocabulary, by name."""
        return {name: row for row, name in enumerate(self.journeys.vocabulary["name"].tolist())}

    def block(self, kind: str) -> Block | None:
        return next((block for block in self.blocks if block.kind == kind), None)

    def of_readings(self, code: int) -> pd.DataFrame:
        """For each patient, a summary of one row of the vocabulary over all its events as read.

        The columns are the number of distinct `times`, the `spread` from the first to the last, and
        the `mean`, `min` and `max` of the values. No block has these, so explanations show none.
        """
        if (table := self._summaries.get(code)) is None:
            table = _summarised(self.journeys.readings([code]), len(self.journeys))
            most = max(_MOST_SUMMARISED // len(self.journeys), 4)
            self._summaries = {**dict(list(self._summaries.items())[-most:]), code: table}
        return table

    def _event_blocks(self) -> Iterator[Block]:
        journeys, vocabulary = self.journeys, self.journeys.vocabulary
        names, titles = vocabulary["name"].to_numpy(object), self.titles
        shape = len(journeys), len(names)
        per_visit = np.diff(journeys.event_starts)
        starts = journeys.event_starts[journeys.visit_starts].astype(np.int32)

        def gathered(values: NDArray[np.float32]) -> sparse.csr_array:
            """Sums, with counts as their imaginary parts, so that a sum of zero stays stored."""
            cells = np.where(np.isfinite(values), values + np.complex64(1j), np.complex64(0))
            table = sparse.csr_array((cells, journeys.event_codes.copy(), starts.copy()), shape)
            table.sum_duplicates()
            table.eliminate_zeros()
            return table

        def like(table: sparse.csr_array, data: NDArray[np.float32]) -> sparse.csr_array:
            return sparse.csr_array((data, table.indices, table.indptr), shape=shape, copy=True)

        places = gathered(np.repeat(self.visit_position, per_visit))
        yield Block("code", names, titles, like(places, places.data.imag))  # visits with it
        plain = ~vocabulary["measured"].to_numpy(bool)[places.indices]
        plain &= np.repeat(self.n_visits > 2, np.diff(places.indptr))
        timing = like(places, plain * places.data.real / places.data.imag)
        timing.eliminate_zeros()  # no visit's position is zero
        yield Block("timing", names, titles, timing, numeric=True)
        if journeys.event_values is not None:
            sums = gathered(journeys.event_values)
            readings = like(sums, sums.data.real / sums.data.imag)
            yield Block("measurement", names, titles, readings, numeric=True)

    def _journey_block(self) -> Block:
        journeys = self.journeys
        first, last = journeys.visit_starts[:-1], journeys.visit_starts[1:] - 1
        span = (
            "days from first visit to last" if journeys.dated else "time from first visit to last"
        )
        table = {
            "number of visits": self.n_visits,
            "codes a visit": np.diff(journeys.event_starts[journeys.visit_starts]) / self.n_visits,
            span: journeys.visit_times[last] - journeys.visit_times[first],
        }
        return _numbers("journey", pd.DataFrame(table))

    def _attribute_blocks(self) -> Iterator[Block]:
        for name, column in self.journeys.attributes.items():
            if is_number(column):
                yield _numbers("attribute", column.to_frame())
                continue
            level, levels = categories(column)
            if 1 < len(levels) <= _MOST_CATEGORIES:  # more is an identifier or free text
                rows = np.flatnonzero(level >= 0)
                marks = (np.ones(len(rows), np.float32), (rows, level[rows]))
                values = sparse.csr_array(marks, shape=(len(column), len(levels)))
                names = np.array([f"{name}={value}" for value in levels], object)
                yield Block("attribute", names, np.full_like(names, ""), values, known=level >= 0)


def _summarised(readings: pd.DataFrame, n_patients: int) -> pd.DataFrame:
    """See `Features.of_readings`. The readings are in order of patient and time."""
    row, time, value = (readings[column].to_numpy() for column in ("row", "time", "value"))
    starts, known = np.flatnonzero(run_starts(row)), ~np.isnan(value)
    table = np.full((5, n_patients), np.nan)
    with np.errstate(invalid="ignore"):
        table[:, row[starts]] = [
            np.add.reduceat(np.where(known, value, 0), starts) / np.add.reduceat(known, starts),
            np.fmin.reduceat(value, starts),
            np.fmax.reduceat(value, starts),
            np.add.reduceat(run_starts(row) | run_starts(time), starts),
            np.maximum.reduceat(time, starts) - time[starts],
        ]
    table[3] = np.nan_to_num(table[3])
    return pd.DataFrame(table.T, columns=["mean", "min", "max", "times", "spread"])


def in_words(name: str, title: str) -> str:
    """A code with its title. A path such as `drug=a|b|c` is too long, and its end says the most."""
    if "|" not in name:
        return f"{name} {title}" if title else name
    field, _, path = name.partition("=") if "=" in name.split("|")[0] else ("", "", name)
    return f"{field}: " * bool(field) + (title or " › ".join(path.split("|")[-2:]))


def is_number(column: pd.Series) -> bool:
    """Whether an attribute is a quantity. Numbers with few values are usually coded categories."""
    return bool(pd.api.types.is_numeric_dtype(column) and column.nunique() > 8)


def categories(column: pd.Series) -> tuple[NDArray[np.int64], list[str]]:
    """Each patient's category (-1 if missing) and the categories as text."""
    if column.dtype == object:  # may hold lists, which cannot be counted as they are
        column = column.map(str, na_action="ignore")
    level, levels = pd.factorize(column, sort=True)
    return level, [
        cell_text(value) or "" if isinstance(value, float) else str(value) for value in levels
    ]


def _numbers(kind: str, table: pd.DataFrame) -> Block:
    numbers = table.to_numpy(np.float64, na_value=np.nan)
    cells = np.nonzero(np.isfinite(numbers))
    names = np.array([str(name) for name in table], object)
    values = sparse.csr_array((numbers[cells], cells), shape=numbers.shape)
    return Block(kind, names, np.full_like(names, ""), values, numeric=True)
