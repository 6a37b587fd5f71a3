"""The study as the view draws it; js/cohort/state.ts has the same shapes. Patients go by row."""

from typing import Any

import numpy as np

from idml_widget.cohorts.learning.aspects import attribute_aspects, weigh_aspects
from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.study.conflicts import Side
from idml_widget.cohorts.study.state import Study
from idml_widget.data.summary import counted
from idml_widget.plots.style import cohort_colour, colour
from idml_widget.widgets.cohort.standing import known, next_step


def cohorts(study: Study) -> dict[str, Any]:
    named = study.named(study.labels)
    return {
        "of": named.codes.astype(np.uint8),
        "list": [
            {"name": name, "colour": cohort_colour(study, name), "size": size}
            for name, size in named.value_counts().items()
        ],
    }


def groups(study: Study) -> dict[str, Any]:
    def side(side: Side) -> dict[str, Any]:
        if isinstance(side, str):
            return {"name": side}
        return {"name": counted(len(side), "patient"), "rows": side.astype(np.int32)}

    labels = study.round.learner.features.labels if study.feedback.reasons else {}
    return {
        "covers": study.feedback.covers,
        "list": [
            {
                "name": name,
                "colour": colour(study.colours[name]),
                "rows": rows.astype(np.int32),
                "answered": int(np.isin(rows, study.feedback.answered).sum()),
                "reasons": [
                    [query, labels.get(query, query)]
                    for query in study.feedback.reasons.get(name, ())
                ],
                "strays": study.strays(name).astype(np.int32),
            }
            for name, rows in study.feedback.groups.items()
        ],
        "apart": [[side(a), side(b)] for a, b in study.feedback.apart],
    }


def standing(now: Snapshot, truth: Any) -> dict[str, Any]:
    """What the status line and the toolbar say."""
    steps, wanted = now.undo_history, now.wanted_cohorts
    latest = steps.study.round
    summary = latest.history[-1].summary
    return {
        "round": latest.number,
        "known": known(now),
        "next": next_step(now),
        "checks": [sum(now.study.checks.values()), len(now.study.checks)],
        "moved": summary["moved"],
        "nmi": None if truth is None else now.evaluate(truth).at["unlinked", "nmi"],
        "truth": truth if truth is None or isinstance(truth, str) else "your labels",
        "wantedCohorts": wanted,
        "untrained": now.awaits_round,
        "taught": bool(now.study.taught),
        "undo": steps.past[-1][0] if steps.past else None,
        "redo": steps.future[0][0] if steps.future else None,
    }


def aspects(now: Snapshot, truth: Any) -> list[dict[str, Any]]:
    """For the next round. Reference labels are not offered, as they must never reach training."""
    attributes = attribute_aspects(now.journeys)
    return [
        {"name": name, "weight": weight, "attribute": name in attributes}
        for name, weight in weigh_aspects(now.journeys, now.aspects).items()
        if weight
        or name not in attributes
        or not isinstance(truth, str)
        or attributes[name].name != truth
    ]


def audit(study: Study) -> dict[str, Any] | None:
    if (drawn := study.audit) is None:
        return None
    return {
        "names": drawn.names,
        "size": len(drawn.sample),
        "open": len(drawn.open),
        "current": drawn.is_of(study.cohorts),
        "learned": bool(np.isin(list(drawn.answers), study.feedback.answered).all()),
        "results": drawn.estimates().reset_index().to_dict("records"),
    }
