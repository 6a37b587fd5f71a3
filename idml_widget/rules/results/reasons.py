"""Why a search found no rule, and the way out."""

from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from idml_widget.data.records import Records
from idml_widget.rules.counting.conditions import ALWAYS, Conditions
from idml_widget.rules.counting.patterns import as_list
from idml_widget.rules.counting.space import conditions_named
from idml_widget.rules.results.applying import cover

_MOST_COUNTED = 20  # a pattern for more conditions than this is seldom the cause


def why_empty(records: Records, settings: Mapping[str, Any]) -> str:
    """The first cause that applies."""
    n, least = len(records), settings["min_count"]
    if reason := too_few(n, least):
        return reason
    conditions, counts = Conditions(records), records.items["count"].to_numpy()
    sizes = conditions.sizes(counts, n)
    known = np.bincount(conditions.field[: len(counts)], counts)[conditions.field]
    known[conditions.is_code] = n

    def named(pattern: str) -> np.ndarray:
        return conditions_named(records, conditions, pattern, settings["ranges"])

    if consequents := as_list(settings["consequent"]):
        name, found = " or ".join(consequents), np.any([*map(named, consequents)], axis=0)
        if (most := sizes[found].max(initial=0)) < least:
            return (
                f"{name} is in only {most:,} of the {n:,} records, and {_need(least)}. Use more "
                "records, or a commoner consequent."
            )
        if (sizes == known)[found & (sizes >= least)].all():
            return (
                f"{name} is in every record where it is known, so no condition can change its "
                "risk. Use a wider filter, or another consequent."
            )
    for pattern in as_list(settings["require"]):
        if (most := sizes[named(pattern)].max(initial=0)) < least:
            return (
                f"{pattern} is required but is in only {most:,} of the records, and {_need(least)}."
            )
        if (sizes == n)[named(pattern) & (sizes >= least)].all():
            return f"{pattern} is required but is in every record, so it cannot change a risk."
    parts = {pattern: named(pattern) for pattern in as_list(settings["require"])}
    if parts and (reason := _why_not_together(records, conditions, parts, named, settings)):
        return reason
    return (
        f"No rule was found that holds in at least {least:,} of the {n:,} records and beats "
        "both the base rate and its own simpler forms. Lower min_count, require or exclude "
        "less, or search for longer."
    )


def _why_not_together(
    records: Records,
    conditions: Conditions,
    required: dict[str, np.ndarray],
    named: Callable[[str], np.ndarray],
    settings: Mapping[str, Any],
) -> str | None:
    """Why no one rule can have the consequent and meet every requirement, if none can."""
    least, most = settings["min_count"], settings["max_conditions"]
    if len(required) > most and np.sum(list(required.values()), axis=0).max() == 1:
        return (
            f"{len(required)} conditions are required, and a rule may have {most} "
            "(max_conditions). Require fewer, or allow more."
        )
    parts = {f"the required {pattern}": found for pattern, found in required.items()}
    if consequents := as_list(settings["consequent"]):
        found = np.any([*map(named, consequents)], axis=0)
        parts = {f"the consequent {' or '.join(consequents)}": found} | parts
    for (a, first), (b, second) in combinations(parts.items(), 2):
        one_serves = a.startswith("the required") and (first & second).any()
        if not one_serves and _clash(conditions, first, second):
            return f"No rule can have both {a} and {b}: they are about the same thing."
    together, so_far = np.ones(len(records), bool), []
    for name, found in list(parts.items())[
        bool(consequents) and settings["direction"] == "lower" :
    ]:
        if (at := np.flatnonzero(found)).size > _MOST_COUNTED:
            continue
        rules = np.column_stack([np.full(len(at), ALWAYS), at]).astype(np.int32)
        together &= cover(records, conditions, rules).any(axis=0)
        so_far.append(name)
        if (count := together.sum()) < least:
            return f"Only {count:,} of the records have {' and '.join(so_far)}, and {_need(least)}."
    return None


def _clash(conditions: Conditions, first: np.ndarray, second: np.ndarray) -> bool:
    """Whether each of the first conditions shares its subject with each of the second."""
    a, b = conditions.lineage[first][:_MOST_COUNTED], conditions.lineage[second][:_MOST_COUNTED]
    within = (a[:, None, :1] == b[None]).any(axis=2) | (b[None, :, :1] == a[:, None]).any(axis=2)
    return bool(within.all())


def too_few(n: int, min_count: int) -> str | None:
    """Why so many records cannot be mined, if they cannot."""
    if n > min_count:
        return None
    left = {0: "No records are", 1: "Only 1 record is"}.get(n, f"Only {n:,} records are")
    return f"{left} left, too few to mine: {_need(min_count)}. Use a wider filter."


def _need(min_count: int) -> str:
    return f"a rule must hold in at least {min_count:,} (min_count)"
