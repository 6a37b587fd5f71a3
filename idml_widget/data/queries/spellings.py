"""Matching a typed code, with or without its dot and with wildcards, to the codes of one system."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idml_widget.data.codes.field import GROUP
from idml_widget.data.codes.systems import SYSTEMS, CodeSystem
from idml_widget.data.tables.names import fold


@dataclass(frozen=True)
class Glob:
    """The codes of a field and a system (None for any) that fit `text`, with `*` and `?`.

    ICD codes are compared bare. Others are compared in lower case and, if `undotted`, without dots.
    """

    field: str
    system: str | None
    text: str
    undotted: bool = False
    nested: bool = False
    """Whether a code also fits if it goes on after a bar, two slashes or, as in 250.83, a dot."""

    @property
    def texts(self) -> list[str]:
        marks = ["|", "//", *"." * is_code_like(self.text)] if self.nested else []
        return [self.text, *(f"{self.text}{mark}*" for mark in marks)]


class Spellings:
    """The codes of one system in one field. A labelled category is also known by its key."""

    def __init__(self, values: Iterable[str], keys: Iterable[str], system: str) -> None:
        self._given = [keys] if system in SYSTEMS else [map(fold, values), map(fold, keys)]

    @cached_property
    def _texts(self) -> list[pa.Array]:
        return [pa.array(texts, pa.string()) for texts in self._given]

    def fitting(self, glob: Glob) -> NDArray[np.bool_]:
        fits = np.zeros(len(self._texts[0]), bool)
        for texts in self._texts:
            texts = pc.replace_substring(texts, ".", "") if glob.undotted else texts
            for text in glob.texts:
                fits |= pc.match_like(texts, as_like(text, "\\")).to_numpy(zero_copy_only=False)
        return fits


def as_like(glob: str, escape: str) -> str:
    """A glob as a pattern for SQL's LIKE."""
    text = re.sub(rf"[%_{re.escape(escape)}]", lambda sign: escape + sign[0], glob)
    return text.replace("*", "%").replace("?", "_")


def is_code_like(text: str) -> bool:
    """Whether a text is a code and no word: it has a digit among its first three characters."""
    return bool(re.fullmatch(r"[A-Za-z]?[.?]?\d[\w.*?]*-*( \(ICD-9\))?", text))


def starts_one(text: str, values: Iterable[str]) -> bool:
    """Whether a code starts, as it is printed, with what was typed before any wildcard."""
    start = re.split(r"[*?]", fold(text))[0]
    return any(fold(value).startswith(start) for value in values)


def could_be(text: str, system: CodeSystem) -> bool:
    """Whether a typed code is one, or the start of one, that a system has."""
    glob = _icd_glob(text, system, whole=False)
    return glob is not None and system.has_start(re.split(r"[*?]", glob)[0])


def glob_for(text: str, field: str, system: str, codes: Spellings, whole: bool) -> Glob | None:
    """How to find a typed code among `codes`. Unless it is `whole`, it matches from its start."""
    if system in SYSTEMS:
        bare = _icd_glob(text, SYSTEMS[system], whole)
        return None if bare is None else Glob(field, system, bare)
    typed = re.sub(r"^(-?\d)\.0+$", r"\1", fold(text))
    if system == GROUP:
        # The chapter 390-459 is no code that starts with 39.
        named = not set(typed) & set("*?") or re.match(r"\*$|[a-z]{3}", typed)
        return Glob(field, system, typed) if named else None
    # 250 takes in 250.83, and I50 takes in I509, but the drug 182 is not the drug 1820.
    is_stem = not whole and re.fullmatch(r"[a-z]\d\d[.\d]*|\d+\.\d*", typed)
    tries = [Glob(field, system, typed + "*" * bool(is_stem), nested=not whole and not is_stem)]
    # Without their dots 25.0 and 2.50 are alike, so one side must have had none.
    if is_code_like(typed):
        undotted = tries[0].text.replace(".", "")
        tries += [Glob(field, system, undotted, undotted="." not in typed)]
        tries += [] if whole else [Glob(field, system, typed + "*")]
    return next((glob for glob in tries if codes.fitting(glob).any()), tries[0])


def _icd_glob(text: str, system: CodeSystem, whole: bool) -> str | None:
    text, _, version = text.strip().upper().partition(" (ICD-")
    is_wild = bool(set(text) & set("*?"))
    if (version and system.version != 9) or not re.fullmatch(r"[A-Z\d.*?]+-*", text):
        return None
    if not is_wild and not re.search(r"\d", text):
        return None
    stem, dot, rest = text.rstrip("-").partition(".")
    if dot and system.version == 9 and stem.isdigit():
        stem = stem.zfill(system.stem)
    if dot and "*" not in stem and len(stem) != system.stem_length(stem):
        return None
    return stem + rest if is_wild else (system.bare(text) or stem + rest) + "*" * (not whole)
