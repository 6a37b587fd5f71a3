"""The settings that name items."""

from collections.abc import Iterable

import numpy as np

from idml_widget.data.records import Records

type Patterns = str | Iterable[str] | None
"""Items such as "DIED=1", prefixes such as "DX=250.*", or whole fields such as "PR"."""

PATTERN_SETTINGS = ("consequent", "require", "exclude", "adjust")


def as_list(patterns: Patterns) -> list[str]:
    """One pattern, several or none, as a list."""
    if patterns is None:
        return []
    listed = [patterns] if isinstance(patterns, str) or np.isscalar(patterns) else list(patterns)
    for pattern in listed:
        if not isinstance(pattern, str):
            raise ValueError(f"{pattern!r} is no item. Write one as 'FIELD=value', as in 'DIED=1'.")
    return listed


def items_named(records: Records, patterns: Patterns) -> np.ndarray:
    """For each item, whether one of the patterns names it."""
    found = np.zeros(len(records.items), bool)
    for pattern in as_list(patterns):
        found[records.match(pattern)] = True
    return found
