"""The study as the view draws it; js/cohort/state.ts has the same shapes. Patients go by row."""

from typing import Any

import numpy as np

from idml_widget.cohorts.feedback import Side
from idml_widget.cohorts.model import CohortModel
from idml_widget.cohorts.study import Study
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


def standing(model: CohortModel, truth: Any) -> dict[str, Any]:
    """What the status line and the toolbar say."""
    trail, wanted = model._trail, model._wanted_cohorts
    latest = trail.study.round
    summary = latest.history[-1].summary
    return {
        "round": latest.number,
        "linksHeld": summary["links_held"],
        "heldBack": summary["held_back"],
        "moved": summary["moved"],
        "nmi": None if truth is None else model.evaluate(truth).at["unlinked", "nmi"],
        "truth": truth if truth is None or isinstance(truth, str) else "your labels",
        "wantedCohorts": wanted,
        "untrained": trail.study.feedback is not latest.feedback or wanted != latest.n_cohorts,
        "undo": trail.past[-1][0] if trail.past else None,
        "redo": trail.future[0][0] if trail.future else None,
    }
