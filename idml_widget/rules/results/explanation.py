"""One rule, spelt out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from idml_widget.rules.results.findings import Findings
from idml_widget.rules.results.numbers import chance, percent, times

WHY_DESCRIPTIVE = (
    "the cohorts were formed from these same records, so no test on them can confirm it"
)


@dataclass(frozen=True, eq=False)
class Explanation:
    """What `CuckooRuleMiner.explain` returns."""

    sentence: str
    verdict: str
    """What the held-out records say."""
    table: pd.DataFrame
    """The 2x2 counts."""
    conditions: pd.DataFrame
    """For each condition, the rule's counts and confidence without it, and what it `adds`."""
    adjusted: str = ""
    """The risk ratio within strata, and whether they explain the crude one."""
    population: str = ""
    """What the survey's weights say."""

    def __repr__(self) -> str:
        lines = "\n".join(
            filter(None, [self.sentence, self.adjusted, self.verdict, self.population])
        )
        return f"{lines}\n\n{self.table}\n\n{self.conditions.to_string()}"


def explain(findings: Findings, at: int) -> Explanation:
    """Spell out the rule at a position."""
    consequent, *conditions = findings.key(at)
    rule = {name: column[at] for name, column in findings.measures.items()}
    a, b = rule["count"], rule["antecedent_count"] - rule["count"]
    c = rule["consequent_count"] - a
    d = rule["n_records"] - a - b - c
    outcome = findings.names[consequent]
    table = pd.DataFrame(
        [[a, b], [c, d]], ["with the conditions", "other records"], [outcome, f"not {outcome}"]
    )
    sentence = (
        f"Of {a + b:,} records with {' and '.join(findings.labels[item] for item in conditions)}, "
        f"{a:,} ({percent(a / (a + b))}) {'has' if a == 1 else 'have'} "
        f"{findings.labels[consequent]}"
    )
    if c:
        sentence += f", against {percent(c / (c + d))} of the others: {_ratio(rule, 'risk_ratio')}."
    else:
        sentence += ". No other record has it."

    covered, hits = findings.without[at, : len(conditions)].T
    without = pd.DataFrame(
        {
            "title": [findings.conditions.title(item) for item in conditions],
            "count_without": hits,
            "antecedent_count_without": covered,
            "confidence_without": hits / covered,
            "adds": rule["confidence"] - hits / covered,
        },
        pd.Index([findings.names[item] for item in conditions], name="condition"),
    )
    strata = listed(findings.adjusted_for)
    verdict = _verdict(rule, f" among records alike in {strata}" * findings.within_strata)
    return Explanation(
        sentence, verdict, table, without, _adjusted(rule, strata), _population(rule, strata)
    )


def listed(names: tuple[str, ...]) -> str:
    """As "AGE, RACE and FEMALE"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _ratio(rule: dict[str, Any], name: str) -> str:
    value, low, high = (rule[f"{name}{end}"] for end in ("", "_low", "_high"))
    interval = "" if np.isnan(low) else f" (95% CI {times(low)} to {times(high)})"
    return f"{times(value)} times the risk{interval}"


def _adjusted(rule: dict[str, Any], strata: str) -> str:
    if not strata or (np.isnan(rule["adjusted_risk_ratio"]) and not rule["explained"]):
        return ""
    if np.isnan(rule["adjusted_risk_ratio"]):
        return f"Records alike in {strata} are alike in this rule, so it has no adjusted ratio."
    said = f"Among records alike in {strata}, it is {_ratio(rule, 'adjusted_risk_ratio')}"
    return (
        f"{said}, so the crude ratio is explained by {strata}." if rule["explained"] else f"{said}."
    )


def _population(rule: dict[str, Any], strata: str) -> str:
    if not (everyone := rule.get("weighted_antecedent_count")):
        return ""
    cases = rule["weighted_count"]
    said = f"Weighted to the population, that is about {cases:,.0f} of {everyone:,.0f} "
    said += f"({percent(cases / everyone)}"
    if "weighted_risk_ratio" not in rule:
        return f"{said})."
    if not np.isnan(low := rule["weighted_confidence_low"]):
        said += f", 95% CI {percent(low)} to {percent(rule['weighted_confidence_high'])}"
    said += f"): {_ratio(rule, 'weighted_risk_ratio')}"
    if not np.isnan(rule.get("adjusted_risk_ratio", np.nan)):
        said += f", or {_ratio(rule, 'weighted_adjusted_risk_ratio')} given {strata}"
    return f"{said}. These intervals allow for the survey's design."


def _verdict(rule: dict[str, Any], among: str) -> str:
    if rule["descriptive"]:
        return f"A description, not a finding: {WHY_DESCRIPTIVE}."
    if "held_out_count" not in rule:
        return "Not tested on held-out records."
    hits, covered = rule["held_out_count"], rule["held_out_antecedent_count"]
    seen = f"{hits:,} of {covered:,} held-out records" + (
        f" ({percent(hits / covered)})" if covered else ""
    )
    p = f"corrected p {chance(rule['p_value'])}"
    if rule["confirmed"]:
        return (
            f"Confirmed: {seen} had the consequent, which beats every simpler form{among} ({p}). "
            "It is an association, which need not be a cause."
        )
    return (
        f"Not confirmed: {seen} had the consequent, which is too little to show that it beats "
        f"every simpler form{among} ({p}). It may be chance."
    )
