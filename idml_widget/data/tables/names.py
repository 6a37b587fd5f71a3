"""Finding columns by name or pattern, however the header was typed."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

Columns: TypeAlias = str | Sequence[str]
"""A column name, a regular expression for whole names, or a list of either."""

# How far down a file its header may stand, below titles and notes.
HEADER_SEARCH_ROWS = 100


def as_list(columns: Columns | None) -> list[str]:
    """One name or several, as a list."""
    if columns is None:
        return []
    given = [columns] if isinstance(columns, str | int | re.Pattern) else columns
    return [name.pattern if isinstance(name, re.Pattern) else name for name in given]


def fold(name: object) -> str:
    """A name without the case and spacing that carry no meaning."""
    return " ".join(str(name).split()).casefold()


def columns_like(wanted: str, names: Iterable[str]) -> list[str]:
    """The names that `wanted` stands for: itself, itself in another case, or its matches."""
    names = list(names)
    if found := [name for name in names if name == str(wanted)]:
        return found
    if found := [name for name in names if fold(name) == fold(wanted)]:
        return found
    try:
        pattern = re.compile(str(wanted), re.IGNORECASE)
    except re.error:
        return []
    return [name for name in names if name and pattern.fullmatch(name)]


def looks_like_data(name: str) -> bool:
    """Whether a column's name is a number, a date or the like, as when a file has no header."""
    return bool(re.fullmatch(r"[-+]?\d[\d.,/:T+ -]*Z?", name))


def header_score(cells: Sequence[str], wanted: Sequence[str]) -> tuple[int, int]:
    """Higher for a likelier header: the wanted columns it names, then its filled cells."""
    found = sum(bool(columns_like(name, cells)) for name in wanted)
    filled = sum(map(bool, cells))
    # Where every wanted column is named, a wider row further down is data and must not win.
    return found, min(filled, 2) if found and found == len(wanted) else filled
