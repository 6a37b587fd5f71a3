"""Repeating exported feedback, perhaps on other patients, whose cohorts are numbered otherwise."""

from typing import Any

import numpy as np
import pandas as pd

from idml_widget.cohorts.methods.feedback import FeedbackMethods
from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.saving.feedback_file import Call
from idml_widget.cohorts.study.edits import cohorts_named
from idml_widget.data.columns.ids import id_texts


def repeat(model: FeedbackMethods, calls: list[Call]) -> list[str]:
    """Make the calls. Returns, in words, those about cohorts that these patients do not form."""
    dropped = []
    for call in calls:
        method, arguments = call["call"], list(call.get("arguments", ()))
        named, about = arguments[: cohorts_named(method)], call.get("cohorts", {})
        heirs = [_heir(model.snapshot(), about[n]) if n in about else n for n in named]
        try:
            if None in heirs:
                raise ValueError("A cohort is gone.")
            getattr(model, method)(*heirs, *arguments[len(named) :], **call.get("options", {}))
        except ValueError:
            if not about and method not in ("split", "merge"):
                raise
            dropped.append(f"{method}({', '.join(map(repr, arguments))})")
    return dropped


def _heir(now: Snapshot, old: dict[str, Any]) -> str | None:
    """The cohort that holds most of an earlier one's members, and is not over twice as common."""
    study = now.study
    rows = pd.Index(id_texts(now.journeys.ids)).get_indexer([str(id_) for id_ in old["some"]])
    labels = study.labels[rows[rows >= 0]]
    if not len(labels):
        return None
    counts = np.bincount(labels)
    heir, held = int(counts.argmax()), counts.max() / len(labels)
    is_same = held > 0.5 and held * old["share"] > 0.5 * np.mean(study.labels == heir)
    name = study.names[heir]
    return name if is_same and name not in study.feedback.groups else None
