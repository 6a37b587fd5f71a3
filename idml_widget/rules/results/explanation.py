"""One rule, spelt out."""

from dataclasses import dataclass

import pandas as pd

from idml_widget.rules.results.findings import Findings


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

    def __repr__(self) -> str:
        return f"{self.sentence}\n{self.verdict}\n\n{self.table}\n\n{self.conditions.to_string()}"


def explain(findings: Findings, at: int) -> Explanation:
    """Spell out the rule at a position."""
    consequent, *conditions = findings.key(at)
    rule = {name: column[at] for name, column in findings.measures.items()}
    a, b, c, d = findings.counts.cells[:, at]
    outcome = findings.names[consequent]
    table = pd.DataFrame(
        [[a, b], [c, d]], ["with the conditions", "other records"], [outcome, f"not {outcome}"]
    )
    sentence = (
        f"Of {a + b:,} records with {' and '.join(findings.labels[item] for item in conditions)}, "
        f"{a:,} ({_percent(a / (a + b))}) have {findings.labels[consequent]}"
    )
    if c:
        sentence += (
            f", against {_percent(c / (c + d))} of the others: {_times(rule['risk_ratio'])} times "
            f"the risk (95% CI {_times(rule['risk_ratio_low'])} to "
            f"{_times(rule['risk_ratio_high'])})."
        )
    else:
        sentence += ". No other record has it."

    covered, hits = findings.without[at, : len(conditions)].T
    without = pd.DataFrame(
        {
            "title": [findings.titles[item] for item in conditions],
            "count_without": hits,
            "antecedent_count_without": covered,
            "confidence_without": hits / covered,
            "adds": rule["confidence"] - hits / covered,
        },
        pd.Index([findings.names[item] for item in conditions], name="condition"),
    )
    return Explanation(sentence, _verdict(rule), table, without)


def _verdict(rule: dict[str, float]) -> str:
    if "held_out_count" not in rule:
        return "Not tested on held-out records."
    hits, covered = rule["held_out_count"], rule["held_out_antecedent_count"]
    seen = f"it held in {hits:,} of {covered:,} held-out records"
    p = "p < 0.001" if rule["p_value"] < 0.001 else f"p = {rule['p_value']:.2g}"
    if rule["confirmed"]:
        return (
            f"Confirmed: {seen} ({_percent(hits / covered)}), which beats every simpler form "
            f"(corrected {p}). It is an association, which need not be a cause."
        )
    return (
        f"Not confirmed: {seen}, which is too little to show that it beats every simpler form "
        f"(corrected {p}). It may be chance."
    )


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.2g}%"


def _times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 100 else 1 if ratio >= 10 else 2}f}"
