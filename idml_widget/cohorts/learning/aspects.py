"""Aspects: what likeness between patients is based on, and how much each counts."""

from collections.abc import Mapping
from numbers import Real

import pandas as pd

from idml_widget.data.journeys import Journeys
from idml_widget.spelling import did_you_mean

MOST_KINDS = 12
MOST_WEIGHT = 10
# How often a test is ordered says much about the hospital, and less about the patient.
_USUAL = {"values": 1.0, "measured": 0.5, "timing": 1.0}


def kinds_of(vocabulary: pd.DataFrame) -> pd.DataFrame:
    """The `kind` of each code and its `rest`, from names like `drug=123`, `D:123` or `LAB//123`.

    Without such a prefix the kind is "codes", or "values" for a measurement.
    """
    parts = vocabulary["name"].str.extract(r"(?s)^([^\W\d][\w ]{0,39})(?:=|:|//?)(.+)$")
    sizes = parts[0].value_counts().sort_index().nlargest(MOST_KINDS)
    known = parts[0].isin(sizes.index[sizes > 1])
    kind = parts[0].where(known, vocabulary["measured"].map({True: "values", False: "codes"}))
    return pd.DataFrame({"kind": kind, "rest": parts[1].where(known, vocabulary["name"])})


def weigh_aspects(journeys: Journeys, given: Mapping[str, float] | None) -> dict[str, float]:
    """Every aspect of these journeys with its weight. Attributes count only if they are given."""
    measured = journeys.vocabulary["measured"].any()
    weights = dict.fromkeys(sorted(set(kinds_of(journeys.vocabulary)["kind"]) - {*_USUAL}), 1.0)
    weights |= _USUAL if measured else {"timing": _USUAL["timing"]}
    weights |= dict.fromkeys(attribute_aspects(journeys), 0.0)
    if not isinstance(given, Mapping | None):
        raise ValueError(f"aspects is a dict of weights, such as {{'timing': 0}}; not {given!r}.")
    for name, weight in (given or {}).items():
        if name not in weights:
            hint = did_you_mean(name, weights) or f" There are: {', '.join(weights)}."
            raise ValueError(f"No aspect {name!r}.{hint}")
        if not isinstance(weight, Real) or not 0 <= float(weight) <= MOST_WEIGHT:
            raise ValueError(f"Give {name!r} a weight from 0 to {MOST_WEIGHT}, not {weight!r}.")
        weights[name] = float(weight)
    if not any(weight for name, weight in weights.items() if name != "timing"):
        raise ValueError("Likeness needs something to go by. Give one more aspect a weight.")
    return weights


def attribute_aspects(journeys: Journeys) -> dict[str, pd.Series]:
    """The attributes by their names as aspects, which differ from those of the other aspects."""
    taken = {*kinds_of(journeys.vocabulary)["kind"], *_USUAL}
    return {
        f"{name} (attribute)" if name in taken else str(name): column
        for name, column in journeys.attributes.items()
    }
