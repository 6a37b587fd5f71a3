"""Strata: records that are alike in what is adjusted for."""

import re
from dataclasses import dataclass

import numpy as np

from idml_widget.data.records import Records
from idml_widget.rules.counting.patterns import Patterns, as_list, items_named

MOST_STRATA = 1000
_AGE = re.compile(r"(?i)(.*[ _])?age([ _]?(in[ _])?(years|yrs|group|grp|band|at[ _].*))?")
_SEX = re.compile(r"(?i)(.*[ _])?(female|male|sex|gender)")


@dataclass(frozen=True, eq=False)
class Strata:
    """A record's stratum is `table[the bitwise or of its items' marks]`."""

    names: tuple[str, ...]
    marks: np.ndarray
    table: np.ndarray
    size: int

    @classmethod
    def by(cls, records: Records, adjust: Patterns = None) -> "Strata":
        """Cross some fields' values, and whether a record has some codes. Missing is a value."""
        items = records.items
        marks, table, size = np.zeros(len(items), np.int32), np.zeros(1, np.int32), 1
        counts = items["count"].to_numpy()
        for pattern in dict.fromkeys(as_list(adjust)):
            members = items_named(records, pattern)
            field = items["field"].to_numpy()[members][:1]
            is_whole = len(field) and (members == (items["field"] == field[0])).all()
            if (
                is_whole
                and records.fields[field[0]] == "set"
                and pattern.strip().upper() == field[0].upper()
            ):
                raise ValueError(
                    f"A record can have many codes in {field[0]}, so they make no strata. Adjust "
                    f"for one, as in {items['name'][members].iloc[0]!r}."
                )
            if is_whole and records.fields[field[0]] != "set":
                members &= (counts > 0) & ~items["is_group"].to_numpy()
                values = np.arange(1, members.sum() + 1)
                is_complete = 0 < len(records) == counts[members].sum()
            else:
                values, is_complete = np.ones(1, np.int64), False
            if size * (len(values) + 1 - is_complete) > MOST_STRATA:
                raise ValueError(
                    f"Adjusting for {', '.join(as_list(adjust))} makes over {MOST_STRATA:,} "
                    "strata. Adjust for less, or give numbers fewer bands."
                )
            marks[members] |= (values * len(table)).astype(np.int32)
            levels = np.maximum(np.arange(1 << len(values).bit_length()) - is_complete, 0)
            table = (size * levels[:, None] + table).ravel().astype(np.int32)
            size *= len(values) + 1 - is_complete
        return cls(tuple(as_list(adjust)), marks, table, int(size))


def age_and_sex(records: Records) -> list[str]:
    """The first field that is named like an age, and the first like a sex."""
    sizes = records.items["field"][records.items["count"] > 0].value_counts()
    single = [name for name, kind in records.fields.items() if kind != "set"]
    found = (
        [name for name in single if like.fullmatch(name) and 0 < sizes.get(name, 0) <= most]
        for like, most in ((_AGE, 130), (_SEX, 6))
    )
    return [min(names, key=len) for names in found if names]
