"""A column of dates or numbers as positions on a time line."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idml_widget.data.columns.cells import (
    MISSING_WORDS,
    Column,
    first,
    found,
    is_number,
    parse_numbers,
    read_numbers,
)
from idml_widget.data.tables.parts import connect, fetch_all, literal

Window: TypeAlias = float | str | datetime.timedelta | np.timedelta64
Floats: TypeAlias = NDArray[np.float64]

DAY = 86_400_000.0
"""Dates are held in whole milliseconds, which a float64 stores exactly."""

_SERIAL_1970, _SERIAL_2250 = 25_569, 127_837
_YEAR_1000 = -354_285 * DAY
_DATE_NAME = re.compile(r"(?i)dat[eu]|time$|(^|[^a-z])dt([^a-z]|$)")
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_YEAR_FIRST = r"^\d{4}-\d\d-\d\d([T ]\d|$)"
_YEAR_LAST = r"^\d\d?[-./] ?\d\d?[-./] ?(\d\d|\d{4})(\D|$)"


@dataclass(frozen=True)
class Times:
    """Each row's time, NaN if missing: milliseconds for dates and durations, else as given."""

    values: Floats
    kind: Literal["date", "duration", "number"]

    @property
    def unit(self) -> float:
        """What to divide by for the times that users see: days, or their own numbers."""
        return 1.0 if self.kind == "number" else DAY

    def span(self, window: Window) -> float:
        """A window in the units of `values`."""
        if isinstance(window, Real) and not isinstance(window, np.timedelta64):
            span = float(window) * self.unit
        elif self.kind == "number":
            raise ValueError(
                f"The times are plain numbers, so window={window!r} has no meaning. "
                "Give the window as a number in the same unit."
            )
        elif isinstance(window, str) and not re.search("[a-zA-Z:]", window):
            raise ValueError(f"window={window!r} has no unit. Write it like '6h' or '30D'.")
        else:
            try:
                span = pd.Timedelta(window).total_seconds() * 1000
            except ValueError:
                raise ValueError(
                    f"window={window!r} is not a length of time. Write it like '6h' or '30D'."
                ) from None
        if not span >= 0:
            raise ValueError(f"window must be zero or more, not {window!r}.")
        return span


def read_times(
    column: Column, *, dayfirst: bool | None, decimal: str | None, window: Window | None
) -> Times:
    """The times in a column. Dates with a zone are taken to UTC."""
    cells = column.typed()
    timed_window = isinstance(window, str | datetime.timedelta | np.timedelta64)
    expect_dates = timed_window or bool(_DATE_NAME.search(column.name))
    if cells is not None and is_number(cells.type):
        return _from_numbers(read_numbers(column, decimal).values, expect_dates)
    if cells is not None and (pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)):
        return Times(_milliseconds(cells, pa.timestamp("ms")), "date")
    if cells is not None and pa.types.is_duration(cells.type):
        return Times(_milliseconds(cells, pa.duration("ms")), "duration")
    text, positions = column.text(MISSING_WORDS)
    times = _from_text(text, column, dayfirst, decimal, expect_dates)
    return Times(times.values[positions], times.kind)


def _milliseconds(cells: pa.Array | pa.ChunkedArray, *kinds: pa.DataType) -> Floats:
    """Cast through `kinds` a chunk at a time, so that no step is held for the whole column."""
    values, done = np.empty(len(cells)), 0
    for chunk in getattr(cells, "chunks", [cells]):
        for kind in (*kinds, pa.int64()):
            chunk = chunk.cast(kind, safe=False)
        values[done : done + len(chunk)] = chunk.to_numpy(zero_copy_only=False)
        done += len(chunk)
    return values


def _from_numbers(numbers: Floats, expect_dates: bool) -> Times:
    known = numbers[~np.isnan(numbers)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    if low >= 1900_01_01 and high <= 2250_12_31 and (known % 1 == 0).all():
        days, positions = np.unique(numbers, return_inverse=True)
        text = pa.array(days, from_pandas=True).cast(pa.int64()).cast(pa.string())
        dates = _strptime(text, ["%Y%m%d"])
        if np.isnan(dates).sum() == text.null_count:
            return Times(dates[positions], "date")
    if expect_dates and low >= _SERIAL_1970 and high <= _SERIAL_2250:
        return Times(_from_serials(numbers), "date")
    return Times(numbers, "number")


def _from_serials(days: Floats) -> Floats:
    return np.round((days - _SERIAL_1970) * 86_400) * 1000


def _from_text(
    text: pa.Array, column: Column, dayfirst: bool | None, decimal: str | None, expect_dates: bool
) -> Times:
    unread = np.array(text.is_valid().to_numpy(zero_copy_only=False))
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            text.slice(0, 100).cast(kind)  # Failing on every cell of a long column is slow.
            return Times(_milliseconds(text, kind, pa.timestamp("ms")), "date")
    year_last, iso = found(text, _YEAR_LAST), found(text, _YEAR_FIRST)
    numbers = parse_numbers(pc.if_else(year_last | iso, None, text), column, decimal)
    if not (unread & np.isnan(numbers)).any():
        return _from_numbers(numbers, expect_dates)
    if not (unread & ~found(text, r"^\d+:[0-5]\d(:[0-5]\d)?$")).any():
        clock = pc.replace_substring_regex(text, r"^(\d+:\d+)$", r"\1:00").to_pandas()
        return Times(pd.to_timedelta(clock).dt.total_seconds().to_numpy() * 1000, "duration")

    is_serial = (numbers >= _SERIAL_1970) & (numbers <= _SERIAL_2250)
    values = np.where(is_serial, _from_serials(numbers), np.nan)
    if iso.any():
        cells = pc.replace_substring_regex(text.filter(iso), " ?(UTC|GMT)$", "Z").to_pandas()
        stamps = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        values[iso] = _milliseconds(pa.array(stamps), pa.timestamp("ms"))
    if year_last.any():
        values[year_last] = _day_or_month_first(text.filter(year_last), column.name, dayfirst)
    if (rest := unread & np.isnan(values) & ~year_last).any():
        days = ["%d %b %y", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%Y %m %d"]
        formats = [*_with_clocks(days), "%Y-%m", "%b %Y", "%B %Y"]
        dates = _strptime(_spaced(text.filter(rest)), formats)
        values[rest] = np.where(dates >= _YEAR_1000, dates, np.nan)  # %Y takes 1-2-3 for year 1.
    if (unread := unread & np.isnan(values)).any():
        raise ValueError(
            f"Column {column.name!r} holds {first(text, unread)!r}, which is not a date or not "
            "like the other times. Write it like 2024-01-31, or leave the cell empty."
        )
    return Times(values, "date")


def _spaced(text: pa.Array) -> pa.Array:
    """Dates with single spaces between their parts, whatever stood there before."""
    text = pc.replace_substring_regex(text, r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
    text = pc.replace_substring_regex(text, r"(?i)(\d)(st|nd|rd|th)\b", r"\1")
    text = pc.replace_substring_regex(text, r"(?i)\bsept\b", "Sep")
    text = pc.replace_substring_regex(text, r"^(\d+)([A-Za-z]{3,})(\d)", r"\1 \2 \3")
    parts = r"^(\w+)[-./, ]+(\w+)[-./, ]+(\d{4}|\d\d?)(?:$|[,:T ]+)"
    text = pc.replace_substring_regex(text, parts, r"\1 \2 \3 ")
    return pc.utf8_trim_whitespace(text)


def _with_clocks(days: list[str]) -> list[str]:
    return [day + clock for clock in _CLOCKS for day in days]


def _strptime(text: pa.Array, formats: list[str]) -> Floats:
    query = f"SELECT epoch_ms(try_strptime(text, [{', '.join(map(literal, formats))}])) FROM cells"
    with connect() as connection:
        connection.register("cells", pa.table({"text": text}))
        stamps = fetch_all(connection, query).column(0)
    return _milliseconds(stamps)


def _day_or_month_first(text: pa.Array, name: str, dayfirst: bool | None) -> Floats:
    spaced = _spaced(text)
    by_day = _strptime(spaced, _with_clocks(["%d %m %y", "%d %m %Y"]))
    by_month = _strptime(spaced, _with_clocks(["%m %d %y", "%m %d %Y"]))
    only_day = np.isnan(by_month) & ~np.isnan(by_day)
    only_month = np.isnan(by_day) & ~np.isnan(by_month)
    if dayfirst is None and only_day.any() and only_month.any():
        raise ValueError(
            f"Column {name!r} mixes day-first dates like {first(text, only_day)!r} with "
            f"month-first dates like {first(text, only_month)!r}. Write them in one way."
        )
    if dayfirst is None:
        unclear = np.abs(by_day - by_month) > 0
        if unclear.any() and not (only_day | only_month).any():
            raise ValueError(
                f"In column {name!r}, {first(text, unclear)!r} could be day-first or month-first. "
                "Pass dayfirst=True or dayfirst=False."
            )
        dayfirst = bool(only_day.any())
    if (against := only_month if dayfirst else only_day).any():
        raise ValueError(
            f"Column {name!r} holds {first(text, against)!r}, which cannot be read with "
            f"dayfirst={dayfirst}."
        )
    return by_day if dayfirst else by_month
