"""The search for a few short rules that include some patients and few others."""

from collections.abc import Iterator, Sequence
from math import floor, log10

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.criteria.conditions import Condition, Quantity, quantity
from idml_widget.cohorts.criteria.definition import Definition
from idml_widget.cohorts.explain.differences import compare
from idml_widget.cohorts.explain.features import Features, in_words, is_number
from idml_widget.cohorts.learning.threads import one_thread
from idml_widget.data.journeys.design import steps_of

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]

_FEATURES, _BEAM = 40, 8
_HELD_OUT, _FEWEST_TO_HOLD_OUT = 0.3, 30
_MOST_SEARCHED = 10_000  # of the members, and of the others
_PRICE = 0.01  # the rise in F1 that each condition must earn


def define(
    features: Features,
    rows: Rows,
    attributes: Sequence[str],
    max_rules: int,
    max_conditions: int,
    seed: int,
) -> Definition:
    """Add rules one at a time, each the one that most raises the F1 score of all together."""
    member = np.isin(np.arange(len(features.journeys)), rows)
    inside, outside = (
        np.random.default_rng(seed).permutation(np.flatnonzero(side)) for side in (member, ~member)
    )
    share = 1 - _HELD_OUT * (len(rows) >= _FEWEST_TO_HOLD_OUT)
    seen = [
        np.sort(side[: min(round(share * len(side)), _MOST_SEARCHED)]) for side in (inside, outside)
    ]
    searched = np.concatenate(seen)
    # Each searched patient stands for those of their side, so that F1 is that of all patients.
    weight = np.where(
        member[searched], len(inside) / len(seen[0]), len(outside) / max(len(seen[1]), 1)
    )

    candidates = list(_candidates(features, seen[0], seen[1], attributes))
    holds = np.array([part.holds(features) for part in candidates]).reshape(-1, len(member))
    chosen: list[list[int]] = []
    included = np.zeros(len(member), dtype=bool)
    while candidates and len(chosen) < max_rules:
        rule = _best_rule(
            holds.take(searched, axis=1),
            member[searched],
            included[searched],
            weight,
            max_conditions,
        )
        if not rule:
            break
        chosen.append(rule)
        included |= holds[rule].all(axis=0)

    data, found = features.journeys.data, [[candidates[at] for at in rule] for rule in chosen]
    conditions = tuple(tuple(sorted(rule, key=_is_never)) for rule in found)
    rules = pd.DataFrame(
        [
            {"rule": " and ".join(part.words(data.clock) for part in parts)}
            | _scored(holds[rule].all(axis=0), member)
            for parts, rule in zip(conditions, chosen, strict=True)
        ],
        columns=["rule", *_scored(included, member)],
    )
    scores = {"all": _scored(included, member)}
    if share < 1:
        # The same share of each side, or precision would be that of another prevalence.
        unseen = np.concatenate([side[round(share * len(side)) :] for side in (inside, outside)])
        scores["held-out"] = _scored(included[unseen], member[unseen])
    table = pd.DataFrame.from_dict(scores, orient="index")
    return Definition(conditions, rules, table, data.origin, steps_of(data))


def _is_never(condition: Condition) -> bool:
    """Such a condition goes last, so that "never" cannot seem to reach over the next one."""
    return condition.of == "times" and condition.sign == "<"


def _scored(included: Mask | np.bool_, member: Mask) -> dict[str, float]:
    found, right = int(included.sum()), int((included & member).sum())
    precision = right / found if found else np.nan
    return {
        "includes": found,
        "members": right,
        "precision": precision,
        "recall": right / member.sum(),
    }


@one_thread()
def _best_rule(
    holds: Mask, member: Mask, included: Mask, weight: NDArray[np.float64], max_conditions: int
) -> list[int]:
    """A beam search over `holds` (conditions x patients); empty if no rule pays its price."""
    members = weight[member].sum()
    right, found = weight[included & member].sum(), weight[included].sum()
    best, best_score = [], 2 * right / (members + found)
    numbers = holds.T.astype(np.float32)
    beam: list[list[int]] = [[]]
    for length in range(1, max_conditions + 1):
        open_ = np.array([holds[rule].all(axis=0) & ~included for rule in beam]) * weight
        more_right, more_found = (
            (open_ * part).astype(np.float32) @ numbers for part in (member, 1)
        )
        f1 = 2 * (right + more_right) / (members + found + more_found)  # beam x conditions
        # A rule that is too wide can still be narrowed, so the beam also values recall.
        promise = f1 + 0.5 * more_right / members
        for line, rule in enumerate(beam):
            f1[line, rule] = promise[line, rule] = -1
        line, last = divmod(int(f1.argmax()), len(holds))
        if (score := f1[line, last] - _PRICE * length) > best_score:
            best, best_score = [*beam[line], last], score
        leading = [np.argsort(-by, axis=None, kind="stable")[:_BEAM] for by in (f1, promise)]
        grown = [[*beam[at // len(holds)], int(at % len(holds))] for at in np.concatenate(leading)]
        beam = list({frozenset(rule): rule for rule in grown}.values())
    return best


def _candidates(
    features: Features, inside: Rows, outside: Rows, attributes: Sequence[str]
) -> Iterator[Condition]:
    table = compare(features, inside, outside, _FEATURES, kinds=("code", "measurement"))
    data = features.journeys.data
    for row in table.itertuples():
        label = in_words(row.feature, row.title)
        if row.kind == "measurement":
            sign = ">=" if row.effect > 0 else "<"
            summaries: list[Quantity] = ["mean", "max" if row.effect > 0 else "min"]
            for of in summaries:
                for cut in _cuts(quantity(features, of, row.feature), exact=of != "mean"):
                    yield Condition(of, row.feature, label, sign, cut)
        elif row.effect <= 0:
            yield Condition("times", row.feature, label, "<", 1)
        elif data.window:
            yield Condition("times", row.feature, label, ">=", 1)
            yield Condition("spread", row.feature, label, ">", data.window / data.clock.scale)
        else:
            yield from (Condition("times", row.feature, label, ">=", n) for n in (1, 2, 3))
    for name in attributes:
        column = quantity(features, "attribute", name)
        if is_number(column):
            yield from (
                Condition("attribute", name, name, s, c)
                for c in _cuts(column, exact=True)
                for s in (">=", "<")
            )
            continue
        for value in column.iloc[inside].value_counts().index[:10].tolist():
            if isinstance(value, str | int | float):
                yield Condition("attribute", name, name, "=", value)


def _cuts(column: pd.Series, exact: bool = False) -> list[float]:
    """Round thresholds near the deciles. Unless values are `exact`, none lies on one of them,
    where a database's rounding could tip a patient over."""
    values = column.dropna().to_numpy(np.float64)
    deciles = np.quantile(values, np.linspace(0.05, 0.95, 10))
    digits = 1 - floor(log10(deciles[-1] - deciles[0] or np.ptp(values) or 1))
    cuts = set()
    for decile in deciles.round(digits):
        for cut in (decile - step * 10.0**-digits for step in (0, 0.5, 0.1, -0.1, 0.3, -0.3, 0.05)):
            if exact or not np.isclose(values, cut, rtol=1e-6, atol=0).any():
                cuts.add(float(f"{cut:.10g}"))
                break
    return [int(cut) if cut.is_integer() else cut for cut in sorted(cuts)]
