"""What the analyst has said: groups, answers and cannot-links. Every edit returns a new object."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, reduce
from itertools import combinations
from typing import Any

import numpy as np

from idml_widget.cohorts.learning.lassos import SMALL
from idml_widget.cohorts.learning.links import NOBODY, Links, Rows
from idml_widget.cohorts.study.conflicts import LinkConflict, Side, describe
from idml_widget.data.summary import counted
from idml_widget.spelling import did_you_mean

type Pairs = dict[frozenset[str | bytes], tuple[Side, Side]]

MOST_GROUPS = 200


def _key(side: Side) -> str | bytes:
    return side if isinstance(side, str) else side.tobytes()


def keyed(pairs: Iterable[Sequence[Side]]) -> Pairs:
    """Cannot-links by their two sides, in either order. The first of a repeated one is kept."""
    found: Pairs = {}
    for a, b in pairs:
        found.setdefault(frozenset((_key(a), _key(b))), (a, b))
    return found


def _ask_to_unlink(lost: Sequence[tuple[Side, Side]], cause: str, ways: Collection[str]) -> None:
    if lost and "unlink" not in ways:
        a, b = map(describe, lost[0])
        what = "the cannot-link" if len(lost) == 1 else f"it and {len(lost) - 1} more"
        raise LinkConflict(cause.format(a=a, b=b) + ".", {"unlink": f"Remove {what}"})


def moved_rows(rows: Rows, places: Rows) -> Rows:
    """The same patients in other journeys, where `places` has each one's row, or -1."""
    return np.sort(places[rows][places[rows] >= 0])


@dataclass(frozen=True, eq=False)
class Feedback:
    """Groups share no patient and none is empty; no cannot-link contradicts a group."""

    groups: dict[str, Rows] = field(default_factory=dict)
    pairs: Pairs = field(default_factory=dict)
    """The cannot-links."""
    lassoed: Rows = field(default_factory=lambda: NOBODY)
    """Members who were caught as a patch of the map, and may be strays."""
    answered: Rows = field(default_factory=lambda: NOBODY)
    asked: Rows = field(default_factory=lambda: NOBODY)
    """Of the answered, those who were not sought out as examples."""
    refused: dict[str, Rows] = field(default_factory=dict)
    """For each group, the patients answered "none of my groups" while it existed."""
    reasons: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each group, queries for what makes it one kind."""
    covers: bool = False
    """Whether everyone belongs in one of the groups."""

    @property
    def apart(self) -> list[tuple[Side, Side]]:
        return list(self.pairs.values())

    @cached_property
    def links(self) -> Links:
        sets: dict[str | bytes, Rows] = dict(self.groups.items())
        sets |= {_key(side): self.rows(side) for pair in self.apart for side in pair}
        index = {key: position for position, key in enumerate(sets)}
        apart = tuple((index[_key(a)], index[_key(b)]) for a, b in self.apart)
        outside = {name: [self.refused.get(name, NOBODY)] for name in self.groups}
        for a, b in self.apart:
            if isinstance(a, str) and not isinstance(b, str):
                outside[a].append(b)
        listed = tuple(np.unique(np.concatenate(parts)) for parts in outside.values())
        reasons = tuple(index[name] for name, queries in self.reasons.items() for _ in queries)
        return Links(
            tuple(sets.values()), len(self.groups), apart, listed, self.lassoed, self.asked, reasons
        )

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
        return [b if _key(a) == name else a for key, (a, b) in self.pairs.items() if name in key]

    def links_among(self, names: Collection[str]) -> list[tuple[Side, Side]]:
        """The cannot-links that have one of these groups on both sides."""
        return [pair for key, pair in self.pairs.items() if key <= {*names}]

    def must_link(
        self, rows: Rows, name: str, ways: Collection[str] = (), lasso: bool = False
    ) -> "Feedback":
        """Add `rows` to the group `name`, which may be new. Many at once overrule no answer."""
        if len(rows) > SMALL:
            members = [held for other, held in self.groups.items() if other != name]
            settled = np.intersect1d(self.answered, np.concatenate([self._refused(name), *members]))
            rows = np.setdiff1d(rows, settled)
        others = {other: n for other, n in self.overlaps(rows).items() if other != name}
        if not others or "move" in ways:
            emptied = [other for other, n in others.items() if n == len(self.groups[other])]
            lost = [(other, side) for other in emptied for side in self.apart_from(other)]
            _ask_to_unlink(
                lost, "Moving them would empty {a}, and end its cannot-link with {b}", ways
            )
            return self._joined(rows, name, ways, lasso)
        if "skip" in ways:
            held_rows = np.concatenate([self.groups[other] for other in others])
            return self._joined(np.setdiff1d(rows, held_rows), name, ways, lasso)
        if "merge" in ways:
            between = self.links_among([*others, name])
            _ask_to_unlink(
                between, "Merging would join {a} and {b}, which have a cannot-link", ways
            )
            return self.merge(others, name).must_link(rows, name, ways, lasso)
        held = ", ".join(f"{counted(n, 'patient')} in {other!r}" for other, n in others.items())
        raise LinkConflict(
            f"A patient can be in one group only, and {name!r} would take {held}.",
            {
                "move": f"Move them to {name!r}",
                "skip": "Leave them where they are",
                "merge": f"Merge the groups into {name!r}",
            },
        )

    def answer(
        self, answers: Mapping[str | None, Rows], asked: Rows, ways: Collection[str] = ()
    ) -> "Feedback":
        """Put patients in groups, or in none. An answer replaces what was said of them before."""
        feedback, rows = self, np.sort(np.concatenate(list(answers.values())))
        for name, members in answers.items():
            feedback = feedback if name is None else feedback._joined(members, name, ways, False)
        none = answers.get(None, NOBODY)
        groups = {name: np.setdiff1d(held, none) for name, held in feedback.groups.items()}
        return feedback._with(
            groups=groups,
            lassoed=np.setdiff1d(self.lassoed, rows),
            answered=np.union1d(self.answered, rows),
            asked=np.union1d(self.asked, asked),
            refused={name: np.union1d(feedback._refused(name), none) for name in groups},
        )

    def because(self, name: str, queries: Sequence[str]) -> "Feedback":
        """Give a group these reasons in place of those it had."""
        self.rows(name)
        return self._with(reasons=self.reasons | {name: tuple(dict.fromkeys(queries))})

    def covering(self, covers: bool) -> "Feedback":
        return self._with(covers=covers)

    def cannot_link(self, sides: Sequence[Side], ways: Collection[str] = ()) -> "Feedback":
        """Keep every patient of each side apart from every patient of the others."""
        feedback, new = self, []
        for a, b in combinations(sides, 2):
            if isinstance(b, str) and not isinstance(a, str):
                a, b = b, a  # it is the listed patients that give way
            feedback = feedback._parted(a, b, ways)
            new.append((a, b))
        for side in sides:
            feedback.rows(side)
        added = {key: pair for key, pair in keyed(new).items() if key not in feedback.pairs}
        return replace(feedback, pairs=feedback.pairs | added) if added else feedback

    def without_patients(self, rows: Rows) -> "Feedback":
        """Forget the groups and answers of `rows`. A group left empty goes, with its links."""
        groups = {name: np.setdiff1d(held, rows) for name, held in self.groups.items()}
        return self._with(groups=groups, answered=np.setdiff1d(self.answered, rows))

    def moved(self, places: Rows) -> "Feedback":
        """For other journeys, as `moved_rows` has it. What was said of absent patients goes."""

        def side(given: Side) -> Side:
            return given if isinstance(given, str) else moved_rows(given, places)

        pairs = ([side(a), side(b)] for a, b in self.apart)
        return self._with(
            groups={name: side(rows) for name, rows in self.groups.items()},
            pairs=keyed(pair for pair in pairs if all(map(len, pair))),
            lassoed=side(self.lassoed),
            answered=side(self.answered),
            asked=side(self.asked),
            refused={name: side(rows) for name, rows in self.refused.items()},
        )

    def without_link(self, a: Side, b: Side) -> "Feedback":
        (gone,) = keyed([(a, b)])
        if gone not in self.pairs:
            self.rows(a), self.rows(b)  # a misspelt name is the likelier cause
            raise ValueError(f"There is no cannot-link between {describe(a)} and {describe(b)}.")
        return replace(self, pairs={key: pair for key, pair in self.pairs.items() if key != gone})

    def merge(self, names: Collection[str], into: str) -> "Feedback":
        """Pool groups under one name, with their cannot-links but for those between them."""
        parts: dict[str, list[str]] = {}
        for name in self.groups:
            parts.setdefault(into if name in names else name, []).append(name)
        groups = {new: reduce(np.union1d, map(self.rows, old)) for new, old in parts.items()}
        renamed = keyed(
            [into if isinstance(side, str) and side in names else side for side in pair]
            for pair in self.apart
        )
        return self._with(
            groups=groups,
            pairs={key: pair for key, pair in renamed.items() if len(key) == 2},
            refused={
                new: reduce(np.intersect1d, map(self._refused, old)) for new, old in parts.items()
            },
            reasons={
                new: tuple(dict.fromkeys(query for n in old for query in self.reasons.get(n, ())))
                for new, old in parts.items()
            },
        )

    def _refused(self, name: str) -> Rows:
        """Answers of "none" given before there was any group hold for the first one."""
        return self.refused.get(name, NOBODY) if self.groups else self.answered

    def _joined(self, rows: Rows, name: str, ways: Collection[str], lasso: bool) -> "Feedback":
        if name not in self.groups and len(self.groups) >= MOST_GROUPS:
            raise ValueError(f"A study holds up to {MOST_GROUPS} groups. Add to one that exists.")
        new = np.setdiff1d(rows, self.groups.get(name, NOBODY))
        groups = {other: np.setdiff1d(held, new) for other, held in self.groups.items()}
        groups[name] = np.union1d(groups.get(name, NOBODY), new)
        grown = self._with(
            groups=groups,
            lassoed=(np.union1d if lasso else np.setdiff1d)(self.lassoed, new),
            answered=np.setdiff1d(self.answered, new),
            refused=self.refused | {name: self._refused(name)},
        )

        def reaches(side: Side) -> bool:
            return (
                side == name if isinstance(side, str) else bool(np.isin(side, groups[name]).any())
            )

        broken = [(a, b) for a, b in grown.apart if reaches(a) and reaches(b)]
        if broken and "unlink" not in ways:
            a, b = map(describe, broken[0])
            raise LinkConflict(
                f"{name!r} would join {a} and {b}, which have a cannot-link.",
                {"unlink": "Remove the cannot-link"},
            )
        for pair in broken:
            grown = grown.without_link(*pair)
        return grown

    def _parted(self, a: Side, b: Side, ways: Collection[str]) -> "Feedback":
        """The feedback with no group on both sides of a new cannot-link."""
        if isinstance(b, str) and a != b:
            return self
        shared = np.intersect1d(self.rows(a), self.rows(b), assume_unique=True)
        if len(shared) and isinstance(a, str) == isinstance(b, str):
            raise ValueError(
                f"Both sides of the cannot-link hold the same {counted(len(shared), 'patient')}, "
                "and nobody can be kept apart from themselves."
            )
        a_in, b_in = ([s] if isinstance(s, str) else list(self.overlaps(s)) for s in (a, b))
        if not (joined := [name for name in a_in if name in b_in]):
            return self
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
        return self.without_patients(leaving)

    def _with(self, **changes: Any) -> "Feedback":
        """A tidy copy, or this very object if nothing differs."""
        new = replace(self, **changes)
        groups = {name: rows for name, rows in new.groups.items() if len(rows)}
        gone = {*self.groups, *new.groups} - {*groups}
        refused = {
            n: np.intersect1d(r, new.answered) for n, r in new.refused.items() if n in groups
        }
        new = replace(
            new,
            groups=groups,
            pairs={key: pair for key, pair in new.pairs.items() if gone.isdisjoint(key)},
            lassoed=np.intersect1d(new.lassoed, np.concatenate([NOBODY, *groups.values()])),
            asked=np.intersect1d(new.asked, new.answered),
            refused={name: rows for name, rows in refused.items() if len(rows)},
            reasons={
                name: queries for name, queries in new.reasons.items() if queries and name in groups
            },
        )
        return self if new._equals(self) else new

    def _equals(self, other: "Feedback") -> bool:
        def same(a: Any, b: Any) -> bool:
            if isinstance(a, dict):
                return list(a) == list(b) and all(map(same, a.values(), b.values()))
            return a is b or bool(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b)

        parts = [part.name for part in fields(self) if part.name != "pairs"]
        return list(self.pairs) == list(other.pairs) and all(
            same(getattr(self, part), getattr(other, part)) for part in parts
        )
