"""The parts of what the view shows; js/rules/sections.ts has their types."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from idml_widget.data.records import Records
from idml_widget.data.summary import counted
from idml_widget.plots import rules as plots
from idml_widget.plots.style import as_json
from idml_widget.rules.counting.conditions import NEVER, Conditions
from idml_widget.rules.counting.patterns import PATTERN_SETTINGS, as_list
from idml_widget.rules.counting.strata import age_and_sex
from idml_widget.rules.results.explanation import listed
from idml_widget.rules.results.numbers import percent
from idml_widget.rules.settings import REASONS, SETTINGS, SWITCHES
from idml_widget.widgets.rules import wording
from idml_widget.widgets.rules.result import Digest, Result
from idml_widget.widgets.rules.rows import row_of
from idml_widget.widgets.rules.runner import Runner

Part = dict[str, Any]
_MOST_FOLDED = 8


def choices(records: Records, linked: bool) -> Part:
    return {
        "linked": linked,
        "age_and_sex": age_and_sex(records),
        "numbers": [{"name": name, **asdict(setting)} for name, setting in SETTINGS.items()],
        "fitnesses": [
            {"name": name, "label": label, "explanation": explanation}
            for name, (label, explanation) in wording.FITNESSES.items()
        ],
    }


def form(runner: Runner, kept: Records, everything: Records, where: list[str]) -> Part:
    miner, settings = runner.miner, runner.miner.get_params(deep=False)
    return {
        "patterns": {name: as_list(settings[name]) for name in PATTERN_SETTINGS} | {"where": where},
        "numbers": {name: settings[name] for name in SETTINGS},
        **{name: settings[name] for name in SWITCHES},
        "fitness": miner.fitness if isinstance(miner.fitness, str) else None,
        "pace": runner.pace,
        "hints": {
            "where": wording.about_filter(kept, everything, miner.min_count),
            "consequent": wording.about_consequent(kept, miner),
        },
    }


def left_out(reasons: Mapping[str, str], records: Records) -> Part:
    """A chip for each pattern, but one for all that comes after admission; and that offer."""
    conditions, chips = Conditions(records), dict[str | None, Part]()
    for (pattern, why), at in zip(reasons.items(), conditions.named(reasons), strict=True):
        label = pattern if at == NEVER else conditions.label(at)
        chip = chips.setdefault(None if why == "later" else pattern, {"patterns": [], "labels": []})
        chip["patterns"].append(pattern)
        chip["labels"].append(label)
        chip["why"] = REASONS[why]
    later = [pattern for pattern in records.after_admission if pattern not in reasons]
    return {"chips": list(chips.values()), "later": later}


def controls(runner: Runner, state: str, result: Result | None, records: Records) -> Part:
    ended = state == "idle" and result is not None
    stale = ended and runner.is_stale(records)
    continuable = ended and not stale and len(runner.miner.history_) > 0
    return {
        "state": state,
        "steering": runner.kind == "steer",
        "stale": stale,
        "continuable": continuable,
    }


def summary(result: Result, is_earlier: bool) -> Part:
    return {
        "search": str(id(result.run.sides)),  # which each new run draws anew
        "status": wording.status(result, is_earlier),
        "live": result.until is not None,
        "reason": result.reason and wording.on_screen(result.reason),
        "adjusted_for": listed(result.findings.adjusted_for),
    }


def shortlist(digest: Digest, runs: int) -> Part:
    findings, short = digest.result.findings, digest.shortlist
    rows = [
        row_of(findings, row)
        | {
            "added": short.measures["added_count"][at],
            "added_records": short.measures["added_antecedent_count"][at],
            "recall": short.measures["joint_recall"][at],
            "recall_shown": percent(short.measures["joint_recall"][at]),
            "folded": [row_of(findings, other) for other in short.folded[at][:_MOST_FOLDED]],
            "n_folded": len(short.folded[at]),
        }
        for at, row in enumerate(short.rows)
    ]
    return {
        "rows": rows,
        "one_consequent": len(np.unique(findings.rules[short.rows, 0])) == 1,
        "coverage": wording.coverage(digest),
        "guarantee": wording.guarantee(digest, runs),
    }


def forest(digest: Digest) -> Part | None:
    """The short list's crude and adjusted ratios, or else its ratios on other records."""
    findings, rows, tables = digest.result.findings, digest.shortlist.rows, digest.replications
    if not len(rows):
        return None
    adjusted = findings.within_strata and bool(tables)
    notes = [
        wording.hint(
            f"{name}: {table['replicated'].sum():,} of {counted(len(table), 'rule')} replicated, "
            f"in {counted(table['n_records'].max(), 'record')}."
        )
        for name, table in tables.items()
    ]
    notes += [wording.hint(f"{name}: {why}", warn=True) for name, why in digest.problems.items()]
    figure = plots.forest(tables or findings.to_frame(rows), adjusted)
    keys = [findings.key(row) for row in rows]
    return {"figure": as_json(figure), "keys": keys, "notes": notes}


def curves(result: Result, earlier: tuple[Result, ...]) -> Part:
    """Runs with another fitness are left out: their curves are on another scale."""
    others = {
        f"{len(earlier) - at} back: {wording.contrast(old, result)}": old.history
        for at, old in enumerate(earlier)
        if old.run.settings["fitness"] == result.run.settings["fitness"]
    }
    figure = plots.fitness_curves(result.history, others, result.until)
    return {"figure": as_json(figure), "earlier": len(others)}
