"""The study as the view draws it; js/cohort/state.ts has the same shapes. Patients go by row."""

from typing import Any

import numpy as np

from idml_widget.cohorts.snapshot import Snapshot
from idml_widget.cohorts.study.feedback import Side
from idml_widget.cohorts.study.state import Study
from idml_widget.data.summary import counted
from idml_widget.plots.style import colour


def cohorts(study: Study) -> dict[str, Any]:
    named = study.named(study.labels)
    return {
        "of": named.codes.astype(np.uint8),
        "list": [
            {"name": name, "colour": colour(study.colours[name]), "size": size}
            for name, size in named.value_counts().items()
        ],
    }


def groups(study: Study) -> dict[str, Any]:
    def side(side: Side) -> dict[str, Any]:
        if isinstance(side, str):
            return {"name": side}
        return {"name": counted(len(side), "patient"), "rows": side.astype(np.int32)}

    return {
        "list": [
            {
                "name": name,
                "colour": colour(study.colours[name]),
                "rows": rows.astype(np.int32),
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
        "linksHeld": summary["links_held"],
        "heldBack": summary["held_back"],
        "moved": summary["moved"],
        "nmi": None if truth is None else now.evaluate(truth).at["unlinked", "nmi"],
        "truth": truth if truth is None or isinstance(truth, str) else "your labels",
        "wantedCohorts": wanted,
        "untrained": steps.study.feedback is not latest.feedback or wanted != latest.n_cohorts,
        "undo": steps.past[-1][0] if steps.past else None,
        "redo": steps.future[0][0] if steps.future else None,
    }
