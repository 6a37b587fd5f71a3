"""What the widget says about its settings and results."""

import re
from typing import Any

import numpy as np

from idml_widget.data.records import Records
from idml_widget.data.summary import counted
from idml_widget.rules.counting.conditions import Conditions
from idml_widget.rules.counting.patterns import as_list
from idml_widget.rules.counting.space import conditions_named
from idml_widget.rules.miner import CuckooRuleMiner
from idml_widget.rules.results.explanation import WHY_DESCRIPTIVE
from idml_widget.rules.results.findings import Findings
from idml_widget.rules.results.numbers import percent
from idml_widget.rules.results.reasons import too_few
from idml_widget.rules.settings import SETTINGS, differences
from idml_widget.rules.statistics.confirmation import LEVEL
from idml_widget.widgets.rules.result import Digest, Result

FITNESSES = {
    "informative": ("Informative", "Reliably beats the base rate and its own simpler forms."),
    "support_confidence": (
        "Support + confidence",
        "The paper's: (β·support + γ·confidence) / (β + γ).",
    ),
    "lift": ("Lift", "Confidence over the base rate. Favours rare rules."),
    "leverage": ("Leverage", "Records beyond what chance gives. Favours common rules."),
}
# A name that is also a word, or could be a column's, counts only as the subject of a message.
_PARAMETER = re.compile(
    rf"^(?:{'|'.join(SETTINGS)})(?= must be| and gamma)|(?<=^beta and )gamma"
    rf"|(?<![\w='])(?:{'|'.join(name for name in SETTINGS if '_' in name)})(?![\w='])"
)
_STOPS = {
    "request": "Stopped",
    "time": "Reached the time limit",
    "stagnation": "Stopped improving",
    "cache": "Reached the memory limit",
}


def hint(text: str, warn: bool = False) -> dict[str, Any]:
    return {"text": text, "warn": warn}


def on_screen(message: str) -> str:
    """A message of the miner's, with the form's labels in place of parameters' names."""
    message = _PARAMETER.sub(lambda name: f"“{SETTINGS[name[0]].label}”", message)
    if "” must be a" in message:
        return message.rpartition(", not ")[0].replace(", or None", ", or empty") + "."
    return message


def about_filter(kept: Records, everything: Records, min_count: int) -> dict[str, Any]:
    if reason := too_few(len(kept), min_count):
        return hint(on_screen(reason), warn=True)
    if len(kept) == len(everything) and kept.filters == everything.filters:
        return hint(f"All {counted(len(kept), 'record')}. Add a code or a word to keep some.")
    return hint(f"{len(kept):,} of {counted(len(everything), 'record')} are kept.")


def about_consequent(records: Records, miner: CuckooRuleMiner) -> dict[str, Any]:
    if not as_list(miner.consequent):
        return hint("What rules predict. Leave it empty for any item.")
    conditions = Conditions(records)
    try:
        named = [
            conditions_named(records, conditions, p, miner.ranges)
            for p in as_list(miner.consequent)
        ]
    except ValueError as error:
        return hint(str(error), warn=True)
    if len(found := np.flatnonzero(np.any(named, axis=0))) != 1:
        return hint(f"Each rule predicts one of these {len(found):,} items.")
    title = conditions.title(found[0])
    count = conditions.sizes(records.items["count"].to_numpy(), len(records))[found[0]]
    text = f"{title or 'What rules predict'}: in {counted(count, 'record')}."
    return hint(text, warn=count < miner.min_count)


def status(result: Result, is_earlier: bool) -> str:
    """One line on what the table holds, which may be from before the form's present settings."""
    rules, history = counted(len(result.findings), "rule"), result.history
    if not len(history):
        return "Nothing was searched."
    tried = f"{counted(history['evaluated'].iloc[-1], 'rule')} tried"
    if result.until is not None:
        return (
            f"Generation {history.index[-1]:,} of {result.until:,} · {tried} · {rules} so far, "
            f"untested and counted on the {counted(result.run.search.n_records, 'searched record')}"
        )
    ended = f"{_STOPS.get(result.stopped_by, 'Finished')} at generation {history.index[-1]:,}"
    return (
        f"{'From an earlier search' if is_earlier else ended} · "
        f"{tried} · {rules} in {counted(len(result.records), 'record')} · "
        f"{_verdicts(result.findings)}"
    )


def _verdicts(findings: Findings) -> str:
    confirmed, described = (findings.measures[name].sum() for name in ("confirmed", "descriptive"))
    if 0 < described == len(findings):
        return "descriptions of cohorts, not tested"
    said = f"{confirmed:,} confirmed on held-out records" if findings.is_tested else "none tested"
    return f"{said} · {counted(described, 'description')} of cohorts" if described else said


def coverage(digest: Digest) -> str:
    """One line on what the short list covers together."""
    findings, short = digest.result.findings, digest.shortlist
    if not len(short.rows):
        none = "describes it well" if findings.measures["descriptive"].all() else "is confirmed"
        return f"No rule {none}. Those under All rules may be chance."
    kind = "confirmed rule" if findings.is_tested else "untested rule"
    if (described := findings.measures["descriptive"][short.rows]).any():
        kind = "description" if described.all() else "rule"
    rules = counted(len(short.rows), kind)
    if len(consequents := set(findings.rules[short.rows, 0].tolist())) > 1:
        return f"The {rules} that are fittest, and do not repeat each other."
    cases, covered, risk, recall = (
        short.measures[f"joint_{name}"][-1]
        for name in ("count", "antecedent_count", "confidence", "recall")
    )
    everyone, all_cases = (
        findings.measures[name][short.rows[0]] for name in ("n_records", "consequent_count")
    )
    return (
        f"{rules} {'covers' if len(short.rows) == 1 else 'cover'} {cases:,} of the "
        f"{counted(all_cases, 'case')} of {findings.names[consequents.pop()]} "
        f"({percent(recall)}), in {percent(covered / everyone)} of the records. The risk there is "
        f"{percent(risk)}, against {percent(all_cases / everyone)} overall."
    )


def guarantee(digest: Digest, runs: int) -> dict[str, Any]:
    """How sure "confirmed" is, given how often the held-out records have been used."""
    result = digest.result
    described = result.findings.measures["descriptive"]
    if described.all() or described[digest.shortlist.rows].any():
        return hint(f"A rule that names a cohort is a description: {WHY_DESCRIPTIVE}.")
    if not result.findings.is_tested:
        return hint("No records were held out, so none of these is tested.", warn=True)
    if runs > 1:
        return hint(
            f"{runs:,} different runs were tested here. Each has its own 5% chance of a false "
            "confirmation, so choosing among them adds those up. Continue and leaving out do not.",
            warn=True,
        )
    shares = result.run.verdicts.shares
    level = f"{LEVEL * max(1.0, sum(shares)):.1%}".replace(".0", "")
    over = f", over the {len(shares):,} searches together" * (len(shares) > 1)
    return hint(f"The chance that any confirmed rule is a fluke is at most {level}{over}.")


def contrast(old: Result, new: Result) -> str:
    """What an earlier run did differently."""
    changes = [counted(len(old.records), "record")] * (old.records is not new.records)
    for name in differences(old.run.settings, new.run.settings):
        label = SETTINGS[name].label if name in SETTINGS else name.replace("_", " ").capitalize()
        changes += [f"{label} = {old.run.settings[name]}"] * (name not in ("n_jobs", "verbose"))
    return ", ".join(changes) or "same settings"
