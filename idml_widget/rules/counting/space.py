"""Which rules may be made: the consequents, the conditions, and what must be among them."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from idml_widget.data.records import Records
from idml_widget.rules.counting.compiled import inlined

Patterns: TypeAlias = str | Iterable[str] | None
"""Items such as "DIED=1", prefixes such as "DX=250.*", or whole fields such as "PR"."""

PATTERN_SETTINGS = ("consequent", "require", "exclude")


class Space(NamedTuple):
    """All arrays have one entry per item."""

    is_consequent: np.ndarray
    is_condition: np.ndarray
    meets: np.ndarray  # bit i is set if the item meets requirement i
    parent: np.ndarray
    implied: np.ndarray  # [items, most], as in `Records`
    requirements: int  # the bits that a rule's conditions must meet together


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


def define_space(
    records: Records, consequent: Patterns, require: Patterns, exclude: Patterns, *, min_count: int
) -> Space:
    """Resolve the settings against the records' items.

    Items too rare to reach `min_count`, and items that every record has, are in no rule.
    """
    counts = records.items["count"].to_numpy()
    usable = (counts >= min_count) & (counts < len(records))
    excluded = items_named(records, exclude)
    named = items_named(records, consequent) if as_list(consequent) else np.ones(len(counts), bool)
    if as_list(consequent) and named.any() and excluded[named].all():
        raise ValueError(f"The consequent {consequent!r} is also excluded. Take it out of exclude.")

    meets = np.zeros(len(counts), np.int64)
    required = as_list(require)
    if len(required) > 62:
        raise ValueError(f"{len(required)} requirements are more than a rule can meet.")
    for bit, pattern in enumerate(required):
        members = items_named(records, pattern)
        if members.any() and excluded[members].all():
            raise ValueError(f"{pattern!r} is both required and excluded. Keep it in one of them.")
        meets[members] |= 1 << bit
    # What is excluded must not come back as a principal code or a group, unless it is asked for.
    banned = records.standing_for(excluded)
    return Space(
        is_consequent=named & usable & ~(excluded if as_list(consequent) else banned),
        is_condition=usable & ~np.where(meets != 0, excluded, banned),
        meets=meets,
        parent=records.items["parent"].to_numpy(np.int32, copy=True),
        implied=records.implied,
        requirements=(1 << len(required)) - 1,
    )


@inlined
def length(rule: np.ndarray) -> int:
    """The number of conditions."""
    n = 0
    while n + 1 < len(rule) and rule[n + 1] >= 0:
        n += 1
    return n


@inlined
def _implies(implied: np.ndarray, item: int, other: int) -> bool:
    found = item == other
    for at in range(implied.shape[1]):
        found |= implied[item, at] == other
    return found


@inlined
def is_new_to(implied: np.ndarray, item: int, items: np.ndarray) -> bool:
    """Whether the item is none of the items, and neither implies nor follows from one."""
    for at in range(len(items)):
        other = items[at]
        if other >= 0 and (_implies(implied, item, other) or _implies(implied, other, item)):
            return False
    return True


@inlined
def unmet(space: Space, rule: np.ndarray) -> int:
    """The bits of the requirements that the rule's conditions do not meet."""
    missing = space.requirements
    for at in range(1, length(rule) + 1):
        missing &= ~space.meets[rule[at]]
    return missing


@inlined
def add_condition(rule: np.ndarray, item: int) -> None:
    """The rule must have room."""
    at = length(rule) + 1
    while at > 1 and rule[at - 1] > item:
        rule[at] = rule[at - 1]
        at -= 1
    rule[at] = item


@inlined
def drop_condition(rule: np.ndarray, position: int) -> None:
    """`position` counts from 1, since the consequent is at 0."""
    for at in range(position, len(rule) - 1):
        rule[at] = rule[at + 1]
    rule[-1] = -1


@inlined
def simplify(space: Space, rule: np.ndarray, position: int) -> None:
    """Go one step simpler: widen a condition to the item it implies or, failing that, drop it."""
    wider = space.parent[rule[position]]
    while wider >= 0 and not space.is_condition[wider]:
        wider = space.parent[wider]
    drop_condition(rule, position)
    if wider >= 0 and is_new_to(space.implied, wider, rule):
        add_condition(rule, wider)
