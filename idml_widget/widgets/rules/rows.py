"""A rule as the view gets it."""

from typing import Any

from idml_widget.rules.results.findings import Findings
from idml_widget.rules.results.numbers import chance, percent, points, score, times

_FORMATS = {
    "count": "{:,}".format,
    "antecedent_count": "{:,}".format,
    "support": percent,
    "confidence": percent,
    "improvement": points,
    "lift": times,
    "risk_ratio": times,
    "adjusted_risk_ratio": times,
    "fitness": score,
    "p_value": chance,
}


def row_of(findings: Findings, at: int) -> dict[str, Any]:
    """Its parts, and its measures as they are to be `shown`."""
    key, conditions = findings.key(at), findings.conditions
    rule = {name: column[at] for name, column in findings.measures.items()}
    shown = {name: show(rule[name]) for name, show in _FORMATS.items() if name in rule}
    for name in ("risk_ratio", "adjusted_risk_ratio"):
        if rule.get(f"{name}_low", -1) >= 0:
            shown[f"{name}_interval"] = (
                f"{times(rule[f'{name}_low'])}–{times(rule[f'{name}_high'])}"
            )
    return {
        "position": at,
        "key": key,
        "items": [
            {
                "name": findings.names[part],
                "title": conditions.title(part),
                "subject": conditions.subject(part),
            }
            for part in key
        ],
        "shown": shown,
        "confidence": rule["confidence"],
        "lower": findings.lower,
        "tested": findings.is_tested,
        "confirmed": rule["confirmed"],
        "descriptive": rule["descriptive"],
        "explained": rule.get("explained", False),
    }
