"""What the analyst has said: must-link groups and cannot-links. Every edit returns a new object."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from idml_widget.cohorts.learning.links import Links, Rows
from idml_widget.data.summary import counted
from idml_widget.spelling import did_you_mean

Side: TypeAlias = str | Rows
"""One end of a cannot-link: a group's name, or patients who need not belong together."""

WAYS_OUT = ("move", "skip", "merge", "unlink")
MOST_GROUPS = 200


class LinkConflict(ValueError):
    """New feedback contradicts earlier feedback. Nothing was changed.

    Attributes
    ----------
    cause : str
        The contradiction, in words.
    ways_out : dict
        Each value of `on_conflict` that settles it, and what it does.
    """

    def __init__(self, cause: str, ways_out: dict[str, str]) -> None:
        super().__init__(cause, ways_out)
        self.cause, self.ways_out = cause, ways_out

    def __str__(self) -> str:
        ways = "".join(f"\n  on_conflict={way!r}: {does}" for way, does in self.ways_out.items())
        return f"{self.cause} Repeat the call with:{ways}"


def describe(side: Side) -> str:
    return repr(side) if isinstance(side, str) else f"a list of {counted(len(side), 'patient')}"


def _key(side: Side) -> str | bytes:
    return side if isinstance(side, str) else side.tobytes()


def _pair_key(pair: tuple[Side, Side]) -> frozenset[str | bytes]:
    return frozenset(map(_key, pair))


@dataclass(frozen=True, eq=False)
class Feedback:
    """Groups share no patient and none is empty; no cannot-link contradicts a group."""

    groups: dict[str, Rows] = field(default_factory=dict)
    apart: tuple[tuple[Side, Side], ...] = ()

    @cached_property
    def links(self) -> Links:
        sets: dict[str | bytes, Rows] = dict(self.groups.items())
        sets |= {_key(side): self.rows(side) for pair in self.apart for side in pair}
        index = {key: position for position, key in enumerate(sets)}
        apart = tuple((index[_key(a)], index[_key(b)]) for a, b in self.apart)
        return Links(tuple(sets.values()), len(self.groups), apart)

    def rows(self, side: Side) -> Rows:
        if not isinstance(side, str):
            return side
        if side not in self.groups:
            hint = did_you_mean(side, self.groups) or " Give a group's name or a list of ids."
            raise ValueError(f"No group {side!r}.{hint}")
        return self.groups[side]

    def overlaps(self, rows: Rows) -> dict[str, int]:
        """How many of `rows` each group holds, for the groups that hold any."""
        shared = {name: int(np.isin(held, rows).sum()) for name, held in self.groups.items()}
        return {name: n for name, n in shared.items() if n}

    def apart_from(self, name: str) -> list[Side]:
        """The far side of each of a group's cannot-links."""
        both_ways = [*self.apart, *((b, a) for a, b in self.apart)]
        return [b for a, b in both_ways if _key(a) == name]

    def must_link(self, rows: Rows, name: str, ways: Collection[str] = ()) -> "Feedback":
        """Add `rows` to the group `name`, which may be new."""
        if name not in self.groups and len(self.groups) >= MOST_GROUPS:
            raise ValueError(f"A study holds up to {MOST_GROUPS} groups. Add to one that exists.")
        others = {other: n for other, n in self.overlaps(rows).items() if other != name}
        if not others or "move" in ways:
            joining = rows
        elif "skip" in ways:
            joining = np.setdiff1d(rows, np.concatenate([self.groups[other] for other in others]))
        elif "merge" in ways:
            return self.merge(others, name).must_link(rows, name, ways)
        else:
            held = ", ".join(f"{counted(n, 'patient')} in {other!r}" for other, n in others.items())
            raise LinkConflict(
                f"A patient can be in one group only, and {name!r} would take {held}.",
                {
                    "move": f"Move them to {name!r}",
                    "skip": "Leave them where they are",
                    "merge": f"Merge the groups into {name!r}",
                },
            )
        groups = {other: np.setdiff1d(held, joining) for other, held in self.groups.items()}
        groups[name] = np.union1d(groups.get(name, joining), joining)
        grown = self._with(groups, self.apart)
        broken = [pair for pair in grown.apart if grown._joined_by(*pair)]
        if broken and "unlink" not in ways:
            a, b = map(describe, broken[0])
            raise LinkConflict(
                f"{name!r} would join {a} and {b}, which have a cannot-link.",
                {"unlink": "Remove the cannot-link"},
            )
        for pair in broken:
            grown = grown.without_link(*pair)
        return grown

    def cannot_link(self, a: Side, b: Side, ways: Collection[str] = ()) -> "Feedback":
        """Keep every patient of `a` apart from every patient of `b`."""
        if isinstance(b, str) and not isinstance(a, str):
            a, b = b, a  # it is the listed patients that give way
        shared = np.intersect1d(self.rows(a), self.rows(b))
        if len(shared) and isinstance(a, str) == isinstance(b, str):
            raise ValueError(
                f"Both sides of the cannot-link hold the same {counted(len(shared), 'patient')}, "
                "and nobody can be kept apart from themselves."
            )
        joined = self._joined_by(a, b)
        if not joined:
            return self._with(self.groups, (*self.apart, (a, b)))
        leaving = np.intersect1d(self.rows(b), np.concatenate([self.groups[g] for g in joined]))
        names = " and ".join(map(repr, joined))
        if isinstance(a, str) and len(leaving) == len(self.groups[a]):
            raise ValueError(
                f"These patients include all of {a!r}: it cannot be apart from itself."
            )
        if "unlink" not in ways:
            raise LinkConflict(
                f"The cannot-link conflicts with the must-link group {names}, "
                "which has patients on both of its sides.",
                {"unlink": f"Take {counted(len(leaving), 'patient')} out of {names}"},
            )
        return self.without_patients(leaving).cannot_link(a, b)

    def without_patients(self, rows: Rows) -> "Feedback":
        """Take `rows` out of their groups. A group left empty goes, with its cannot-links."""
        groups = {name: np.setdiff1d(held, rows) for name, held in self.groups.items()}
        return self._with(groups, self.apart)

    def without_link(self, a: Side, b: Side) -> "Feedback":
        kept = [pair for pair in self.apart if _pair_key(pair) != _pair_key((a, b))]
        if len(kept) == len(self.apart):
            self.rows(a), self.rows(b)  # a misspelt name is the likelier cause
            raise ValueError(f"There is no cannot-link between {describe(a)} and {describe(b)}.")
        return self._with(self.groups, kept)

    def merge(self, names: Collection[str], into: str) -> "Feedback":
        """Pool groups under one name, with their cannot-links but for those between them."""

        def renamed(side: Side) -> Side:
            return into if isinstance(side, str) and side in names else side

        groups: dict[str, Rows] = {}
        for name, held in self.groups.items():
            target = into if name in names else name
            groups[target] = np.union1d(groups.get(target, held), held)
        apart = [(renamed(a), renamed(b)) for a, b in self.apart]
        return self._with(groups, [pair for pair in apart if len(_pair_key(pair)) == 2])

    def _joined_by(self, a: Side, b: Side) -> list[str]:
        """The groups with patients on both sides."""
        a_in, b_in = ([s] if isinstance(s, str) else list(self.overlaps(s)) for s in (a, b))
        return [name for name in a_in if name in b_in]

    def _with(self, groups: dict[str, Rows], apart: Iterable[tuple[Side, Side]]) -> "Feedback":
        """A tidy copy, or this very object if nothing differs."""
        groups = {name: rows for name, rows in groups.items() if len(rows)}
        distinct: dict[frozenset[str | bytes], tuple[Side, Side]] = {}
        for pair in apart:
            if all(side in groups for side in pair if isinstance(side, str)):
                distinct.setdefault(_pair_key(pair), pair)
        same = (
            list(groups) == list(self.groups)
            and all(np.array_equal(rows, self.groups[name]) for name, rows in groups.items())
            and list(distinct) == [_pair_key(pair) for pair in self.apart]
        )
        return self if same else replace(self, groups=groups, apart=tuple(distinct.values()))
