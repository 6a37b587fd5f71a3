"""Single flights, in words."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from idml_widget.rules.results.findings import spell
from idml_widget.rules.search.cuckoo import Flights, Search

_HIDDEN = "(too rare to show)"
_FATES = ["hatched", "unchanged", "too rare", "adds nothing", "less fit", "not new"]


def flights_table(search: Search, flights: Iterable[Flights]) -> pd.DataFrame:
    """A row for each flight: which rule became which, how far it flew, and what came of it."""
    table, space = search.cache.table, search.cache.space
    none = Flights(*(np.empty(0, kind) for kind in (int, int, float, bool, int, int, bool)))
    flown = Flights(*map(np.concatenate, zip(none, *flights, strict=True)))
    name = cache(space.conditions.name)

    # A rule that is too rare may spell out part of one patient's record, so it is not shown.
    nests, eggs = (
        [
            [part for part in rule if part >= 0] if hits >= search.least else None
            for rule, hits in zip(
                space.conditions.in_order(table.rules[ids]).tolist(),
                table.counts[ids, 1],
                strict=True,
            )
        ]
        for ids in (flown.nests, flown.eggs)
    )

    def spelt(rules: list[list[int] | None]) -> pd.Series:
        return pd.Series(
            [spell(rule, name, space.lower) if rule else _HIDDEN for rule in rules], dtype=str
        )

    def lost(old: list[list[int] | None], new: list[list[int] | None]) -> pd.Series:
        pairs = zip(old, new, strict=True)
        return pd.Series(
            [tuple(name(p) for p in a if p not in b) if a and b else () for a, b in pairs],
            dtype=object,
        )

    nest, egg, host = (table.fitness[ids] for ids in (flown.nests, flown.eggs, flown.hosts))
    reasons = [
        flown.hatched,
        flown.eggs == flown.nests,
        table.counts[flown.eggs, 1] < search.least,
        egg == -np.inf,
        egg <= host,
    ]
    scores = {"nest_fitness": nest, "egg_fitness": egg, "host_fitness": host}
    return pd.DataFrame(
        {
            "generation": flown.generation,
            "nest": spelt(nests),
            "egg": spelt(eggs),
            "dropped": lost(nests, eggs),
            "added": lost(eggs, nests),
            "step": np.abs(flown.steps),
            "move": np.where(flown.slid, "range", "edits"),
            **{name: np.where(score > -np.inf, score, np.nan) for name, score in scores.items()},
            "fate": np.select(reasons, _FATES[:-1], _FATES[-1]),
        }
    )
