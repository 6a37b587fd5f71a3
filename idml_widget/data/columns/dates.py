"""Dates, however they are written, as milliseconds since 1970. pandas parses each distinct one."""

import datetime
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idml_widget.data.columns.cells import Texts

type Floats = NDArray[np.float64]

DAY = 86_400_000.0
"""Dates are held in whole milliseconds, which a float64 stores exactly."""

SERIAL_1970, SERIAL_2250 = 25_569, 127_837
NEVER = 3e6 * DAY
"""Stands for a cell such as 0000-00-00 or 9999-12-31."""

_PARTS = r"^(?P<day>.*?)(?:[T ,:_]+(?P<clock>\d\d?:\d\d.*))?$"
_CLOCK = r"(?i)[\d:.,]+ ?([AP]M)? ?(Z|UTC|GMT|[-+][\d:]+)?"
# The first and last days of databases and programs.
_ENDS = np.array(
    [
        *("1901-01-01", "1904-01-01", "1960-01-01", "1969-12-31", "1970-01-01", "2049-12-31"),
        *("2050-01-01", "2050-12-31", "2079-06-06", "2099-01-01", "2099-12-31", "2100-01-01"),
        *("2100-12-31", "2199-12-31", "2200-01-01", "2262-04-11"),
    ],
    "datetime64[D]",
)
_YEAR_1900, _YEAR_2500 = -25_567, 193_579


def milliseconds(cells: pa.Array | pa.ChunkedArray, *kinds: pa.DataType) -> Floats:
    """Cast through `kinds` a chunk at a time, so that no step is held for the whole column."""
    values, done = np.empty(len(cells)), 0
    for chunk in getattr(cells, "chunks", [cells]):
        for kind in (*kinds, pa.int64()):
            chunk = chunk.cast(kind, safe=False)
        values[done : done + len(chunk)] = chunk.to_numpy(zero_copy_only=False)
        done += len(chunk)
    return values


def from_serials(days: Floats) -> Floats:
    """A spreadsheet's days since 1900, to the second."""
    return np.round((days - SERIAL_1970) * 86_400) * 1000


def from_iso(text: pa.ChunkedArray) -> Floats | None:
    """The dates, if all are in the one form that Arrow can simply cast."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            text.slice(0, 100).cast(kind)  # Failing on every cell of a long column is slow.
            return milliseconds(text, kind, pa.timestamp("ms"))
    return None


def from_text(texts: Texts, dayfirst: bool | None) -> Floats:
    """The date in each cell. Days and times of day repeat, so each is parsed on its own."""
    digits = r"^(\d{8})T?(\d\d)(\d\d)(\d\d)?"
    text = pc.replace_substring_regex(texts.cells.combine_chunks(), digits, r"\1 \2:\3:\4")
    days, clocks = (part.dictionary_encode() for part in pc.extract_regex(text, _PARTS).flatten())
    day_of, clock_of = (part.indices.fill_null(-1).to_numpy() for part in (days, clocks))
    clock = pd.Series(clocks.dictionary.to_pylist(), dtype=object).str.rstrip(":")
    clock = clock.replace("", "00:00")
    stamps = _parse("1970-01-01 " + clock.where(clock.str.fullmatch(_CLOCK), "?"), "mixed")
    by_day = replace(texts, cells=pa.chunked_array([days.dictionary, [None]], pa.string()))
    by_day = replace(by_day, positions=day_of[texts.positions])
    values = _days(by_day, dayfirst)[day_of] + np.append(stamps, np.nan)[clock_of]
    if (unread := np.isnan(values) & texts.cells.is_valid().to_numpy()).any():
        raise ValueError(
            f"In column {texts.column.name!r}, {texts.point(unread)} is not a date, or not like "
            "the other times. Write it like 2024-01-31 or leave it empty; for numbers, pass unit=."
        )
    return values


def _parse(cells: pd.Series, form: str) -> Floats:
    stamps = pd.to_datetime(cells, format=form, utc=True, errors="coerce")
    return milliseconds(pa.array(stamps), pa.timestamp("ms"))


def _days(texts: Texts, dayfirst: bool | None) -> Floats:
    """Days in digits must fit one order exactly. pandas guesses only where a month is named."""
    cells = pd.Series([cell or "" for cell in texts.cells.to_pylist()], dtype=object)
    is_serial = cells.str.fullmatch(r"\d{5}(\.\d+)?")
    serials = cells.where(is_serial).astype(float).to_numpy()
    for pattern, plain in (
        (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),
        (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |\.$", ""),
        (r"(?i)(?<=\d)(st|nd|rd|th)\b", ""),
        (r"[-./, ]+|(?<=\d)(?=[A-Za-z])|(?<=[A-Za-z])(?=\d)", " "),
        (r"^(\d\d?) (\d{4})$", r"\2 \1"),
        # A date that lacks its day or month stands for the first.
        (r"^(\d{4})( (00|UNK?))*$", r"\1 1 1"),
        (r"^(\d{4} \d\d?)( (00|UNK?))?$", r"\1 1"),
    ):
        cells = cells.str.replace(pattern, plain, regex=True)
    is_never = cells.str.match(r"[0 ]+$|[9 ]{5,}$|(.* )?(000[01]|2999|[3-9]\d{3})( .*)?$")
    is_never &= cells.str.fullmatch(r"\w+ \w+ \w+")
    cells = _with_centuries(cells.where(~is_never, ""), texts, dayfirst)
    values = _parse(cells, "%Y %m %d")
    named = cells.str.fullmatch(
        r"(\d\d? )?[A-Za-z]{3,9} (\d\d? )?\d{4}|\d{4} [A-Za-z]{3,9}( \d\d?)?"
    )
    values[named] = _parse(cells[named], "mixed")
    values = np.fmax(values, _day_or_month_first(cells, texts, dayfirst))
    values = np.where(
        (serials >= SERIAL_1970) & (serials <= SERIAL_2250), from_serials(serials), values
    )
    return np.where(is_never, NEVER, values)


def _with_centuries(cells: pd.Series, texts: Texts, dayfirst: bool | None) -> pd.Series:
    """A year of two digits is the latest that is not in the future."""
    short = cells.str.fullmatch(r"\w{1,9} \w{1,9} \d\d") & ~cells.str.contains(r"\d{3}")
    years, now = cells.str[-2:].where(short).astype(float), datetime.date.today().year % 100
    unclear = (years > now + 1) & (years <= now + 10)
    as_year_first = cells[short].str.fullmatch(r"\d\d (0\d|1[012]) [0-3]\d")
    if dayfirst is None and as_year_first.all() and (cells[short].str[:2] <= str(now)).all():
        unclear = short
    if unclear.any():
        raise ValueError(
            f"In column {texts.column.name!r}, the year of {texts.point(unclear.to_numpy())} is "
            "unclear. Write it with four digits or, if only the order is in doubt, pass dayfirst=."
        )
    century = pd.Series(np.where(years <= now + 1, "20", "19"), dtype=object)
    return cells.where(~short, cells.str[:-2] + century + cells.str[-2:])


def _day_or_month_first(cells: pd.Series, texts: Texts, dayfirst: bool | None) -> Floats:
    by_day, by_month, name = _parse(cells, "%d %m %Y"), _parse(cells, "%m %d %Y"), texts.column.name
    only_day = np.isnan(by_month) & ~np.isnan(by_day)
    only_month = np.isnan(by_day) & ~np.isnan(by_month)
    if dayfirst is None and only_day.any() and only_month.any():
        raise ValueError(
            f"Column {name!r} mixes day-first dates, as in {texts.point(only_day)}, with "
            f"month-first dates, as in {texts.point(only_month)}. Write them in one way."
        )
    if dayfirst is None:
        unclear = np.abs(by_day - by_month) > 0
        if unclear.any() and not (only_day | only_month).any():
            raise ValueError(
                f"In column {name!r}, {texts.point(unclear)} could be day-first or month-first. "
                "Pass dayfirst=True or dayfirst=False."
            )
        dayfirst = bool(only_day.any())
    if (against := only_month if dayfirst else only_day).any():
        raise ValueError(
            f"In column {name!r}, {texts.point(against)} cannot be read with dayfirst={dayfirst}."
        )
    if (only_day | only_month | (np.abs(by_day - by_month) > 0)).any():
        texts.column.dayfirst = dayfirst
    return by_day if dayfirst else by_month


def real_span(values: Floats) -> tuple[float, float]:
    """The times from which, and before which, a date is no placeholder.

    Placeholders are 1900-01-01 and earlier, the far future, and a program's first or last day if
    it lies ten years from any other date.
    """
    first, last = (end.reduce(values, initial=np.nan) // DAY for end in (np.fmin, np.fmax))
    low, high = -np.inf, _YEAR_2500 * DAY
    if last >= _YEAR_2500:
        last = np.fmax.reduce(values[values < high], initial=0) // DAY
    if last > _YEAR_1900 + 3653:
        low = (_YEAR_1900 + 1) * DAY
        first = first if first > _YEAR_1900 else values[values >= low].min() // DAY
    ends = _ENDS.astype(np.int64)
    if (
        first in ends
        and first < last
        and values[values >= (first + 1) * DAY].min() > (first + 3653) * DAY
    ):
        low = (first + 1) * DAY
    if last in ends and first < last and values[values < last * DAY].max() < (last - 3653) * DAY:
        high = last * DAY
    return low, high
