"""Patterns for items: `DX=250.30`, `DX=250.*`, `DX=250.?0|250.?2`, `AGE>=60`."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import translate

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.data.codes.field import GROUP, Field
from idml_widget.data.codes.systems import SYSTEMS, CodeSystem
from idml_widget.data.tables import Hint
from idml_widget.data.tables.names import fold
from idml_widget.spelling import did_you_mean

_COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class NoMatchError(ValueError):
    """A pattern that stands for no item."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(cause + advice)
        self.advice = advice


@dataclass(frozen=True)
class Pattern:
    """A field, a sign and the text after it."""

    field: str
    sign: str
    text: str

    @property
    def choices(self) -> list[str]:
        """The alternatives, each of which may repeat the field."""
        again = re.compile(rf"^\s*{re.escape(self.field)}\s*=", re.IGNORECASE)
        return [again.sub("", choice).strip() for choice in self.text.split("|")]


def parse(pattern: str, fields: Iterable[str]) -> Pattern:
    """Take a pattern apart. The name of a field may itself hold a sign."""
    fields = list(fields)
    if not isinstance(pattern, str):
        raise ValueError(f"An item is text like 'DIED=1', not {pattern!r}.")
    for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE):
        for field in sorted(fields, key=len, reverse=True):
            parts = re.fullmatch(rf"\s*{re.escape(field)}\s*([<>]=?|=)(.*)", pattern, flags)
            if parts:
                return Pattern(field, parts[1], parts[2].strip())
    name = re.split("[<>=]", pattern)[0].strip()
    listing = f" The fields are {', '.join(fields)}."
    if name == pattern.strip():
        raise ValueError(f"{pattern!r} is no item: an item reads FIELD=value.{listing}")
    raise ValueError(f"No field {name!r} in these records.{did_you_mean(name, fields) or listing}")


def match(pattern: str, items: pd.DataFrame, fields: Iterable[str]) -> NDArray[np.int64]:
    """The positions of the items that a pattern stands for: at least one."""
    parsed = parse(pattern, fields)
    own = items[items["field"] == parsed.field]
    if parsed.sign != "=":
        hits = _compare(parsed, own)
    elif not (hits := (own["value"] == parsed.text).to_numpy(bool)).any():
        hits = _spelt(parsed.text, own)  # A value may hold a bar of its own.
        if "|" in parsed.text and not hits.any():
            hits = np.any([_spelt(choice, own) for choice in parsed.choices], axis=0)
    if not hits.any():
        near = did_you_mean(parsed.text, own["value"]).replace(" '", f" '{parsed.field}=")
        few = f" Its values are {', '.join(own['value'])}." if 0 < len(own) <= 12 else ""
        raise NoMatchError(f"No record has {pattern.strip()!r}.", near or few)
    return np.asarray(own.index[hits], np.int64)


def _spelt(text: str, items: pd.DataFrame) -> NDArray[np.bool_]:
    """Items that `text` names as it stands, or failing that in a looser spelling."""
    values, keys, systems = (items[c].to_numpy(object) for c in ("value", "key", "system"))
    if (hits := values == text).any():
        return np.asarray(hits)
    wild = text != "*" and ("*" in text or "?" in text)
    as_written = (systems == "") | ((systems == GROUP) & (not wild))
    for system in SYSTEMS.values():
        if (own := systems == system.name).any() and (bare := _bare(text, system)):
            hits[own] = _like(bare, keys[own])
    hits[as_written] = _like(text, values[as_written]) | _like(text, keys[as_written])
    if not hits.any():
        loose = [re.sub(r"(?<=\w)\.", "", fold(value)) for value in values[as_written]]
        whole = re.sub(r"^(-?\d)\.0+$", r"\1", fold(text))
        # Without their dots 25.0 and 2.50 are alike, so one side must have had none.
        undotted = np.array(["." not in value or "." not in text for value in values[as_written]])
        hits[as_written] = _like(whole.replace(".", ""), loose) & undotted.astype(bool)
        hits[as_written] |= _like(fold(text), map(fold, values[as_written]))
    return np.asarray(hits)


def _bare(text: str, system: CodeSystem) -> str | None:
    """As `CodeSystem.bare`, for a code that may hold wildcards."""
    stem, dot, rest = text.strip(" -").upper().partition(".")
    if dot and system.version == 9 and stem.isdigit():
        stem = stem.zfill(system.stem)
    misplaced = dot and "*" not in stem and len(stem) != system.stem_length(stem)
    return None if misplaced else stem + rest


def _like(pattern: str, texts: Iterable[str]) -> NDArray[np.bool_]:
    # Only stars and question marks are special: bands and free text may hold brackets.
    regex = re.compile(translate(pattern.replace("[", "[[]")))
    return np.array([regex.match(text) is not None for text in texts], bool)


def _compare(pattern: Pattern, items: pd.DataFrame) -> NDArray[np.bool_]:
    shown = f"{pattern.field}{pattern.sign}{pattern.text}"
    if items["low"].isna().any() or not re.fullmatch(r"-?\d+(\.\d+)?", pattern.text):
        raise ValueError(f"{shown!r} needs a field of numbers and a number, as in 'AGE>=60'.")
    compare, bound = _COMPARE[pattern.sign], float(pattern.text)
    low, high = compare(items["low"], bound), compare(items["high"], bound)
    if (low != high).any():
        raise ValueError(
            f"{shown!r} cuts through the band {items['name'][low != high].iloc[0]!r}. Choose the "
            f"edge of a band, or give your own: numbers={{{pattern.field!r}: [...]}}."
        )
    return np.asarray(low, bool)


def hint(pattern: Pattern, field: Field) -> Hint | None:
    """What every cell that matches must hold: the first letter and the digits, in order."""
    if pattern.sign != "=" or field.labels or field.roll_up not in (None, "category"):
        return None
    if field.version and not re.fullmatch(r"[\w.*?| =]*\d[\w.*?| =]*", pattern.text):
        return None
    spellings = []
    for choice in pattern.choices:
        text = re.sub(r" \(ICD-9\)$|(?<=^\d)\.0+$", "", choice)
        digits = list(re.sub(r"[^0-9]", "", text).lstrip("0"))
        letter = text[:1] if re.match("[A-Za-z]", text) and not field.version else ""
        spellings += [[first, *digits] for first in {letter.upper(), letter.lower()}]
    return Hint(list(field.systems), [[piece for piece in s if piece] for s in spellings])
