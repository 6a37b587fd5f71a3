"""A column of dates or numbers as positions on a time line."""

import datetime
import re
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from idml_widget.data.columns import dates
from idml_widget.data.columns.cells import (
    MISSING_WORDS,
    Column,
    Texts,
    found,
    is_number,
    parse_numbers,
    read_numbers,
)
from idml_widget.data.columns.dates import DAY, Floats

type Window = float | str | datetime.timedelta | np.timedelta64

_UNITS = {
    "milliseconds": ("ms", 1.0),
    "seconds": ("s", 1e3),
    "minutes": ("min", 60e3),
    "hours": ("h", 3600e3),
    "days": ("d", DAY),
    "weeks": ("w", 7 * DAY),
    "months": ("mo", 365.25 * DAY / 12),
    "years": ("y", 365.25 * DAY),
}
_DATE_NAME = re.compile(r"(?i)dat[eu]|(^|[^a-z])dt([^a-z]|$)")
_Y, _M, _D = r"(19|2[012])\d\d", "(0[1-9]|1[012])", r"(0[1-9]|[12]\d|3[01])"
_FILLERS = (0, 1_01_01, 2_958_465)  # The year 1, and a spreadsheet's last day.


def _unit_named(word: str) -> str:
    """A unit's name in the plural, however it is shortened. Other words stay as they are."""
    short = word.strip().lower()
    names = (n for n, (sign, _) in _UNITS.items() if short in (sign, n, n[:-1]))
    return next(names, word)


@dataclass(frozen=True)
class Clock:
    """How times are held: dates and durations in milliseconds, and numbers as they were given.

    `form` is how the table wrote them: "typed", "iso", "serial", "text" or a format of digits.
    Dates outside `real` were placeholders.
    """

    kind: Literal["date", "duration", "number"]
    unit: str | None = "days"
    form: str = "typed"
    real: tuple[float, float] = (-np.inf, np.inf)
    dayfirst: bool | None = None

    @property
    def scale(self) -> float:
        """What to divide by for the times that users see: days, or their own numbers."""
        return 1.0 if self.kind == "number" else DAY

    def shown(self, times: Floats) -> np.ndarray:
        """Times in their unit, or days since 1970 as dates."""
        return np.round(times * DAY).astype("datetime64[ms]") if self.kind == "date" else times

    def span(self, length: Window, option: str = "window") -> float:
        """A length of time, as times are held."""
        if isinstance(length, Real) and not isinstance(length, np.timedelta64):
            return float(length) * self.scale
        if self.unit not in _UNITS:
            raise ValueError(
                f"The times are plain numbers, so {option}={length!r} has no meaning. Give a "
                "number, or say what they count with Journeys(..., unit='hours')."
            )
        parts = (
            re.fullmatch(r"(-?[\d.]+) ?([a-zA-Z]*)", length) if isinstance(length, str) else None
        )
        if parts and not parts[2]:
            raise ValueError(f"{option}={length!r} has no unit. Write it like '6h' or '30D'.")
        try:
            if parts and (unit := _UNITS.get(_unit_named(parts[2]))):
                span = float(parts[1]) * unit[1]
            else:
                span = pd.Timedelta(length).total_seconds() * 1000
        except ValueError:
            raise ValueError(
                f"{option}={length!r} is not a length of time. Write it like '6h' or '30D'."
            ) from None
        return span / _UNITS[self.unit][1] if self.kind == "number" else span

    def moment(self, time: float) -> str:
        """A time that is no date, in `unit`, as a heading: "2 h 25 min", "Day 3" or "Time 7"."""
        if self.unit in ("minutes", "hours") or (self.unit == "days" and time % 1):
            minutes = round(abs(time) * _UNITS[self.unit][1] / 60e3)
            parts = {"d": minutes // 1440, "h": minutes // 60 % 24, "min": minutes % 60}
            return "−" * (time < 0) + (" ".join(f"{n} {u}" for u, n in parts.items() if n) or "0 h")
        return f"{(self.unit or 'time').removesuffix('s').capitalize()} {time:.10g}"

    def in_words(self, span: float) -> str:
        """A length of time, such as "24 hours" or "30 days"."""
        count, unit = span / self.scale, self.unit or ""
        if self.kind != "number" and (count % 1 or count == 1):
            count, unit = count * 24, "hours"
        return f"{count:.10g} {unit.removesuffix('s') if count == 1 else unit}".strip()


def read_times(
    column: Column,
    *,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    window: Window | None = None,
    unit: str | None = None,
) -> tuple[Floats, Clock]:
    """Each row's time, or NaN. Dates with a zone are taken to UTC."""
    values, form = _as_written(column, dayfirst, decimal)
    if form == "number" and unit in (None, "date"):
        timed = isinstance(window, str | datetime.timedelta | np.timedelta64)
        expected = unit == "date" or timed or bool(_DATE_NAME.search(column.name))
        values, form = _from_digits(values, column, dayfirst, expected)
    if form == "number":
        if unit == "date":
            raise ValueError(f"The numbers in column {column.name!r} are no dates of a known form.")
        return values, Clock("number", unit and _unit_named(unit))
    if form in ("duration", "clock"):
        return values, Clock("duration", form="typed" if form == "duration" else "text")
    dayfirst = column.dayfirst if dayfirst is None else dayfirst
    return values, Clock("date", form=form, real=dates.real_span(values), dayfirst=dayfirst)


def _as_written(column: Column, dayfirst: bool | None, decimal: str | None) -> tuple[Floats, str]:
    cells = column.typed()
    if cells is not None and is_number(cells.type):
        return read_numbers(column, decimal).values, "number"
    if cells is not None and (pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)):
        return dates.milliseconds(cells, pa.timestamp("ms")), "typed"
    if cells is not None and pa.types.is_duration(cells.type):
        return dates.milliseconds(cells, pa.duration("ms")), "duration"
    texts = column.text(MISSING_WORDS)
    text, filled = texts.cells, texts.cells.is_valid().to_numpy()
    if filled.any() and (values := dates.from_iso(text)) is not None:
        return values[texts.positions], "iso"
    if not found(text, r"\d[-/:]\d|\d\.\d\d?\.\d").any():
        values = parse_numbers(texts, decimal)
        if not np.isnan(values[filled]).any():
            return values[texts.positions], "number"
    if found(text, r"^\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?$")[filled].all():
        clock = pc.replace_substring_regex(text, r"^(\d+:\d+)$", r"\1:00").to_pandas()
        return pd.to_timedelta(clock).dt.total_seconds().to_numpy()[texts.positions] * 1000, "clock"
    return dates.from_text(texts, dayfirst)[texts.positions], "text"


def _from_digits(
    numbers: Floats, column: Column, dayfirst: bool | None, expected: bool
) -> tuple[Floats, str]:
    """Numbers that are dates, such as 20240131 or a spreadsheet's 45322; or else the numbers."""
    if not np.fmax.reduce(numbers, initial=0) >= (dates.SERIAL_1970 if expected else 1e5):
        return numbers, "number"
    sample = pd.Series(numbers[:: len(numbers) // 2000 + 1]).dropna().drop_duplicates()
    text = sample.map("{:.0f}".format).astype(object)
    text = text[~sample.isin(_FILLERS) & ~text.str.match("9999|8888|1[78]..(0101|123[01])$")]

    def share(pattern: str, width: int = 0) -> float:
        return float(text.str.zfill(width).str.fullmatch(pattern).mean()) if len(text) else 0.0

    widest = int(text.str.len().max()) if len(text) else 0
    if (sample % 1 == 0).all():
        if share(rf"{_Y}{_M}{_D}([0-2]\d([0-5]\d){{0,2}})?") > 0.5:
            form = "%Y%m%d%H%M%S"[: widest - 2]
            return _rewritten(numbers, column, dayfirst, r"^(\d{10})$", r"\g<1>00"), form
        if share(f"({_D}{_M}|{_M}{_D}){_Y}", 8) > 0.5:
            parts = r"^(\d\d?)(\d\d)(\d{4})$"
            return _rewritten(numbers, column, dayfirst, parts, r"\1/\2/\3"), "text"
        if share(_Y + _M) > (0.5 if expected else 0.99):
            return _rewritten(numbers, column, dayfirst, r"^(\d{4})(\d\d)$", r"\1-\2"), "%Y%m"
    is_filler = np.isin(numbers, _FILLERS) if expected else np.zeros(len(numbers), bool)
    real = numbers[~is_filler & ~np.isnan(numbers)]
    short_year = widest == 6 and share(rf"\d\d{_M}{_D}|({_D}{_M}|{_M}{_D})\d\d", 6) == 1
    serials = len(real) and real.min() >= dates.SERIAL_1970 and real.max() <= dates.SERIAL_2250
    if expected and serials and not short_year:
        return np.where(is_filler, dates.NEVER, dates.from_serials(numbers)), "serial"
    if short_year or (expected and 6 <= widest <= 8):
        raise ValueError(
            f"Column {column.name!r} holds numbers that may be dates in an unclear order. Write "
            "dates like 2024-01-31, or pass unit=, such as unit='seconds', if they are numbers."
        )
    return numbers, "number"


def _rewritten(
    numbers: Floats, column: Column, dayfirst: bool | None, pattern: str, date: str
) -> Floats:
    positions, distinct = pd.factorize(numbers, use_na_sentinel=False)
    cells = [None if np.isnan(n) else f"{n:.0f}" for n in distinct]
    cells = [
        cell and re.sub(pattern, date, re.sub(r"^(0|10101|(9999|8888)\d*)$", "00000000", cell))
        for cell in cells
    ]
    texts = Texts(column, pa.chunked_array([cells], pa.string()), positions)
    return dates.from_text(texts, dayfirst)[positions]
