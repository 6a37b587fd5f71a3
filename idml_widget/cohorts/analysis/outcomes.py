"""An outcome by cohort: its risk, and whether the cohorts were formed from it."""

from typing import Any

import numpy as np
import pandas as pd

from idml_widget.cohorts.analysis.intervals import Z, share_with_interval
from idml_widget.cohorts.analysis.population import Population
from idml_widget.cohorts.analysis.variables import Variable, code_label, variable
from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.learning.aspects import attribute_aspects, kinds_of, weigh_aspects
from idml_widget.cohorts.study.state import Study
from idml_widget.spelling import did_you_mean

_GIVES_AWAY = 0.9  # the correlation from which a code restates the outcome
_BY_CHANCE = 1e-6


def outcome_of(features: Features, given: Any) -> Variable:
    outcome = variable(features, given)
    if outcome.kind != "yes or no":
        name = given if isinstance(given, str) else outcome.label
        example = f"{name}={outcome.levels[0]}" if outcome.levels else f"{name}>7"
        way = f"write a query such as {example!r}" if isinstance(given, str) else "compare it"
        raise ValueError(f"An outcome is yes or no, and {name!r} is not. To say which, {way}.")
    return outcome


def risks(people: Population, outcome: Variable, against: str | None = None) -> pd.DataFrame:
    """See `CohortModel.outcomes`."""
    known, missing = people.checked().known(outcome.known)
    events = people.having(outcome.values == 1, outcome.known)
    risk, low, high = share_with_interval(events, known)
    if against is not None and against not in people.names:
        raise ValueError(f"No cohort {against!r}.{did_you_mean(against, people.names)}")
    base = int(np.argmax(people.sizes + people.sizes.sum() * (risk > 0)))
    base = base if against is None else people.names.get_loc(against)
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = np.where(risk[base] > 0, risk / risk[base], np.nan)
        error = np.sqrt(1 / events - 1 / known + 1 / events[base] - 1 / known[base])  # Katz
        reach = np.where((ratio > 0) & (np.arange(len(risk)) != base), np.exp(Z * error), np.nan)
    columns = {
        "patients": known,
        "missing": missing,
        "events": events,
        "risk": risk,
        "risk_low": low,
        "risk_high": high,
        "risk_ratio": ratio,
        "risk_ratio_low": ratio / reach,
        "risk_ratio_high": ratio * reach,
    }
    table = as_counts(pd.DataFrame(columns, people.names), "patients", "missing", "events")
    masked = {
        name: people.disclosure.words(count)
        for name, count in zip(people.names, events, strict=True)
        if not np.isfinite(count)
    }
    table.attrs = {"outcome": outcome.label, "against": people.names[base], "masked": masked}
    table.attrs["colours"] = people.colours
    return table


def as_counts(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Whole numbers, unless some are masked: those are NaN."""
    for name in columns:
        counts = table[name].replace(np.inf, np.nan)
        table[name] = counts if counts.isna().any() else counts.astype(np.int64)
    return table


def circularity(people: Population, study: Study, outcome: Variable) -> str:
    """A caution if the cohorts were formed from the outcome; otherwise empty."""
    cause = _as_input(people.features, study, outcome) or _by_proxy(people, study, outcome)
    return cause and (
        f"{cause}, so its difference between the cohorts is built in, and is no finding."
    )


def _as_input(features: Features, study: Study, outcome: Variable) -> str:
    journeys, name = features.journeys, f"The outcome “{outcome.label}”"
    weights = weigh_aspects(study.round.learner.features.journeys, study.round.learner.aspects)
    counted = {str(c.name) for a, c in attribute_aspects(journeys).items() if weights.get(a)}
    if outcome.attributes & counted or _inputs(features, weights)[list(outcome.codes)].any():
        return f"{name} was among the inputs"
    for group, queries in study.learned.reasons.items():
        for query in queries:
            try:
                reason = variable(features, query)
            except ValueError:  # its code is gone from these journeys
                continue
            if reason.attributes & outcome.attributes or reason.codes & outcome.codes:
                return f"{name} was given as a reason for the group “{group}”"
    return ""


def _inputs(features: Features, weights: dict[str, float]) -> np.ndarray:
    """Which rows of the vocabulary reach the learner."""
    vocabulary = features.journeys.vocabulary
    kinds = kinds_of(vocabulary)["kind"]
    used = kinds.map(lambda kind: kind == "values" or weights.get(kind, 1) > 0).to_numpy(bool)
    read = bool(weights.get("values") or weights.get("measured"))
    return np.asarray(used & (~vocabulary["measured"].to_numpy(bool) | read))


def _by_proxy(people: Population, study: Study, outcome: Variable) -> str:
    """A code that restates the outcome, or a group that was picked by it."""
    features, disclosure = people.features, people.disclosure
    yes, no = (np.flatnonzero((outcome.values == v) & (people.cohort >= 0)) for v in (1, 0))
    if min(len(yes), len(no)) < max(disclosure.min_count, 10):
        return ""
    (_, a, _), (_, b, _) = features.blocks[0].moments(yes), features.blocks[0].moments(no)
    c, d = len(yes) - a, len(no) - b
    with np.errstate(invalid="ignore", divide="ignore"):
        phi = np.nan_to_num(abs(a * d - b * c) / np.sqrt((a + b) * (c + d) * len(yes) * len(no)))
    learner = study.round.learner
    phi *= _inputs(features, weigh_aspects(learner.features.journeys, learner.aspects))
    if phi.max() > _GIVES_AWAY:
        code = code_label(features, int(phi.argmax()))
        return f"The input “{code}” all but restates the outcome “{outcome.label}”"
    share = len(yes) / (len(yes) + len(no))
    for group, rows in study.learned.groups.items():
        if len(rows) < disclosure.min_count or np.isin(rows, study.learned.lassoed).any():
            continue
        if (outcome.values[rows] == 1).all() and share ** len(rows) < _BY_CHANCE:
            return f"The group “{group}” seems to have been picked by the outcome “{outcome.label}”"
    return ""
