"""Finding columns by name or pattern, however the header was typed."""

import re
from collections.abc import Iterable, Sequence

type Columns = str | Sequence[str]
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


def likeliest_header[Candidate: tuple](
    candidates: Iterable[Candidate], wanted: Sequence[str]
) -> Candidate:
    """The first of those that name the most `wanted` columns and then fill the most cells.

    A candidate starts with some rows and the place of one of them.
    """
    scored = []
    for candidate in candidates:
        cells = candidate[0][candidate[1]]
        found, filled = (
            sum(bool(columns_like(name, cells)) for name in wanted),
            sum(map(bool, cells)),
        )
        is_complete = bool(wanted) and found == len(wanted)
        if is_complete and filled >= 2:  # A wider row further down is data, and must not win.
            return candidate
        scored.append(((found, filled), candidate))
    return max(scored, key=lambda own: own[0])[1]
