"""Which rules may be made: the consequents, the conditions, and what must be among them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from idml_widget.data.queries import parse
from idml_widget.data.records import Records
from idml_widget.rules.counting.conditions import ALWAYS, NEVER, Conditions
from idml_widget.rules.counting.patterns import as_list, items_named
from idml_widget.rules.counting.strata import Strata

ABSENT_CODES = 200
"""So many of the commonest codes may be absent in a rule. A rarer one's absence says little."""


@dataclass(frozen=True, eq=False)
class Space:
    """All arrays have a line for each of the `conditions`."""

    conditions: Conditions
    is_consequent: np.ndarray
    is_condition: np.ndarray
    meets: np.ndarray  # bit i is set if the condition meets requirement i
    n_requirements: int
    wider: np.ndarray  # [conditions, any] what it becomes in a form one step simpler, then NEVERs
    strata: Strata
    lower: bool
    """Whether rules predict that the consequent is absent. Counts of hits are then of that."""

    def unmet(self, rules: np.ndarray) -> np.ndarray:
        """The bits of the requirements that each rule's conditions do not meet."""
        return (
            ~np.bitwise_or.reduce(self.meets[rules[:, 1:]], axis=1) & (1 << self.n_requirements) - 1
        )

    def is_sound(self, rules: np.ndarray) -> np.ndarray:
        """Whether each rule meets the requirements, and none of its parts clashes with another."""
        lineage = self.conditions.lineage[rules]
        subjects = np.where(lineage[:, :, 0] < 0, -2, lineage[:, :, 0])
        matches = subjects[:, :, None] == lineage.reshape(
            len(rules), 1, rules.shape[1] * lineage.shape[2]
        )
        sound = matches.sum(axis=(1, 2)) == (rules >= 0).sum(axis=1)  # each matches only itself
        return sound & (self.unmet(rules) == 0) if self.n_requirements else sound


def define_space(records: Records, settings: Mapping[str, Any], literal: bool = False) -> Space:
    """Resolve the settings against the records' items.

    What is too rare to reach `min_count`, or true of every record, is in no rule. Unless
    `literal`, what is excluded cannot come back as a principal code or a group.
    """
    conditions, counts = Conditions(records), records.items["count"].to_numpy()
    sizes = conditions.sizes(counts, len(records))
    usable = (sizes >= settings["min_count"]) & (sizes < len(records))
    excluded, adjusted = (items_named(records, settings[name]) for name in ("exclude", "adjust"))
    banned = excluded | items_named(records, list(settings["left_out"] or ()))
    banned = (banned if literal else records.standing_for(banned)) | adjusted
    is_excluded, is_adjusted, is_banned = (
        conditions.total(m) > 0 for m in (excluded, adjusted, banned)
    )

    def asked_for(patterns: list[str], role: str) -> np.ndarray:
        """What is asked for by name is let in although it is banned, but not if it is excluded."""
        found = np.any(
            [conditions_named(records, conditions, p, settings["ranges"]) for p in patterns], axis=0
        )
        if is_adjusted[found].all():
            raise ValueError(
                f"{' or '.join(patterns)} is the same throughout each stratum, so no rule can use "
                "it. Adjust for something else, or filter the records by it."
            )
        if is_excluded[found].all():
            raise ValueError(
                f"{' or '.join(patterns)} is both {role} and excluded. Keep it as one."
            )
        return found & ~(is_excluded | is_adjusted if is_banned[found].all() else is_banned)

    is_item = np.arange(len(conditions)) < conditions.n_items
    consequents = as_list(settings["consequent"])
    is_consequent = (
        asked_for(consequents, "the consequent") if consequents else is_item & ~is_banned
    )
    is_condition = is_item & ~is_banned
    if settings["ranges"]:
        is_condition[conditions.ranges] = (
            _are_distinct(conditions, counts) & ~is_banned[conditions.ranges]
        )
    if settings["absent"]:
        codes = np.flatnonzero(is_item & is_condition & conditions.is_code & usable)
        commonest = codes[np.argsort(-counts[codes], kind="stable")[:ABSENT_CODES]]
        is_condition[conditions.absences.start + commonest] = True

    if len(required := as_list(settings["require"])) > 62:
        raise ValueError(f"{len(required)} requirements are more than a rule can meet.")
    meets = np.zeros(len(conditions), np.int64)
    for bit, pattern in enumerate(required):
        members = asked_for([pattern], "required")
        is_condition |= members
        # Of a whole field, a range of its bands will do too.
        within = conditions.total(members[: conditions.n_items]) > conditions.high - conditions.low
        members[conditions.ranges] |= within[conditions.ranges]
        meets[members] |= 1 << bit

    return Space(
        conditions,
        is_consequent=is_consequent & usable,
        is_condition=is_condition & usable,
        meets=meets,
        n_requirements=len(required),
        wider=_wider(conditions, is_condition & usable),
        strata=Strata.by(records, settings["adjust"]),
        lower=settings["direction"] == "lower",
    )


def check_patterns(records: Records, settings: Mapping[str, Any]) -> None:
    """Refuse a pattern that names nothing, or strata that cannot be made."""
    conditions = Conditions(records)
    for pattern in (*as_list(settings["consequent"]), *as_list(settings["require"])):
        conditions_named(records, conditions, pattern, settings["ranges"])
    items_named(records, [*as_list(settings["exclude"]), *(settings["left_out"] or ())])
    Strata.by(records, settings["adjust"])


def conditions_named(
    records: Records, conditions: Conditions, pattern: str, ranges: bool
) -> np.ndarray:
    """The conditions that a pattern stands for. Some adjacent bands stand for their range."""
    found, exact = np.zeros(len(conditions), bool), conditions.named([pattern])[0]
    if exact != NEVER and (ranges or exact < conditions.n_items):
        found[exact] = True
        return found
    clause, *others = parse(pattern, records.catalog)
    if not others and (clause := records.catalog.with_sets_negated(clause)).negated:
        codes = np.flatnonzero(records.catalog.clause(clause).marks)
        if len(codes) > 1 or not conditions.is_code[codes[0]]:
            raise ValueError(
                f"{pattern!r} is not the absence of one code. Make a group of several with "
                "groups=, or filter the records by it."
            )
        found[conditions.absences.start + codes[0]] = True
        return found
    items = np.flatnonzero(items_named(records, pattern))
    if ranges and any(
        1 < len(items) < len(bands) and items[0] in bands for bands in conditions.bands
    ):
        ends = (conditions.low == items[0]) & (conditions.high == items[-1])
        if ends.any() and items[-1] - items[0] + 1 == len(items):
            return ends
    found[items] = True
    return found


def _are_distinct(conditions: Conditions, counts: np.ndarray) -> np.ndarray:
    """Whether each range holds other records than any band, other range, or the whole field."""
    starts, ends = np.zeros((2, conditions.n_items), bool)
    for bands in conditions.bands:
        held = bands[counts[bands] > 0]
        starts[[bands[0], *held[1:]]] = ends[[*held[:-1], bands[-1]]] = True
    low, high = conditions.low[conditions.ranges], conditions.high[conditions.ranges]
    held = conditions.total(counts > 0)[conditions.ranges]
    in_field = np.bincount(conditions.field[: conditions.n_items], counts > 0)
    return starts[low] & ends[high] & (held > 1) & (held < in_field[conditions.field[low]])


def _wider(conditions: Conditions, allowed: np.ndarray) -> np.ndarray:
    """An item widens to each of the nearest `allowed` ones that it implies. All else is dropped."""
    item, slot = np.nonzero(conditions.implied >= 0)
    implied, shape = conditions.implied[item, slot], (conditions.n_items,) * 2
    above = sparse.csr_array((allowed[implied].astype(np.int32), (item, implied)), shape)
    above -= sparse.triu(above * above.T)  # of two groups with the same codes, the first is wider
    nearest = above > above @ above
    sizes = np.diff(nearest.indptr)
    wider = np.full((len(conditions), max(1, sizes.max(initial=0))), NEVER, np.int32)
    wider[:ALWAYS, 0] = ALWAYS
    wider[: conditions.n_items][np.arange(wider.shape[1]) < sizes[:, None]] = nearest.indices
    return wider
