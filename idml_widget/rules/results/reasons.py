"""Why a search found no rule, and the way out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from idml_widget.data.records import Records
from idml_widget.rules.counting.conditions import Conditions
from idml_widget.rules.counting.patterns import as_list
from idml_widget.rules.counting.space import conditions_named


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
    return (
        f"No rule was found that holds in at least {least:,} of the {n:,} records and beats "
        "both the base rate and its own simpler forms. Lower min_count, require or exclude "
        "less, or search for longer."
    )


def too_few(n: int, min_count: int) -> str | None:
    """Why so many records cannot be mined, if they cannot."""
    if n > min_count:
        return None
    left = {0: "No records are", 1: "Only 1 record is"}.get(n, f"Only {n:,} records are")
    return f"{left} left, too few to mine: {_need(min_count)}. Use a wider filter."


def _need(min_count: int) -> str:
    return f"a rule must hold in at least {min_count:,} (min_count)"
