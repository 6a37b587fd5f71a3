"""What the widget says about its settings and results."""

from typing import Any

import numpy as np

from idml_widget.data.records import Records
from idml_widget.data.summary import counted
from idml_widget.rules.counting.space import PATTERN_SETTINGS, as_list, items_named
from idml_widget.rules.miner import CuckooRuleMiner
from idml_widget.rules.run import too_few
from idml_widget.rules.settings import SETTINGS
from idml_widget.widgets.rules.runner import Result

FITNESSES = {
    "informative": ("Informative", "Reliably beats the base rate and its own simpler forms."),
    "support_confidence": (
        "Support + confidence",
        "The paper's: (β·support + γ·confidence) / (β + γ).",
    ),
    "lift": ("Lift", "Confidence over the base rate. Favours rare rules."),
    "leverage": ("Leverage", "Records beyond what chance gives. Favours common rules."),
}
_STOPS = {
    "request": "Stopped",
    "time": "Reached the time limit",
    "stagnation": "Stopped improving",
    "memory": "Reached the memory limit",
}


def hint(text: str, warn: bool = False) -> dict[str, Any]:
    return {"text": text, "warn": warn}


def about_filter(kept: Records, everything: Records, min_count: int) -> dict[str, Any]:
    if reason := too_few(len(kept), min_count):
        return hint(reason, warn=True)
    if kept is everything:
        return hint(f"All {counted(len(kept), 'record')}. Add a code or a word to keep some.")
    return hint(f"{len(kept):,} of {counted(len(everything), 'record')} are kept.")


def about_consequent(records: Records, miner: CuckooRuleMiner) -> dict[str, Any]:
    if not as_list(miner.consequent):
        return hint("What rules predict. Leave it empty for any item.")
    try:
        items = records.items[items_named(records, miner.consequent)]
    except ValueError as error:
        return hint(str(error), warn=True)
    if len(items) != 1:
        return hint(f"Each rule predicts one of these {len(items):,} items.")
    title, count = items.iloc[0][["title", "count"]]
    text = f"{title or 'What rules predict'}: in {counted(count, 'record')}."
    return hint(text, warn=count < miner.min_count)


def status(result: Result, miner: CuckooRuleMiner) -> str:
    """One line on what the table holds."""
    rules, history = counted(len(result.findings), "rule"), result.history
    if not len(history):
        return "Nothing was searched."
    tried = f"{history['evaluated'].iloc[-1]:,} rules tried"
    if result.until is not None:
        return (
            f"Generation {history.index[-1]:,} of {result.until:,} · {tried} · {rules} so far, "
            f"untested and counted on the {result.searched:,} searched records"
        )
    confirmed = f"{result.findings.measures['confirmed'].sum():,} confirmed on held-out records"
    return (
        f"{_STOPS.get(miner.stopped_by_, 'Finished')} at generation {history.index[-1]:,} · "
        f"{tried} · {rules} in {counted(len(result.records), 'record')} · "
        f"{'none tested' if result.findings.p_values is None else confirmed}"
    )


def contrast(old: Result, new: Result) -> str:
    """What an earlier run did differently."""
    changes = [f"{len(old.records):,} records"] * (old.records is not new.records)
    for name in (*PATTERN_SETTINGS, *SETTINGS):
        if not np.array_equal(old.settings[name], new.settings[name]):
            changes.append(f"{name} = {old.settings[name]}")
    return ", ".join(changes) or "same settings"
