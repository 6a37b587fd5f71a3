"""Studies and exported feedback of format 1, as the present formats would hold them."""

from typing import Any

import numpy as np

from idml_widget.cohorts.learning.lassos import is_lasso
from idml_widget.cohorts.learning.links import NOBODY

Saved = dict[str, Any]
Step = list[Any]
"""A method's name, its arguments and its options."""


def migrated_study(saved: Saved) -> Saved:
    """The groups, names, cohorts, map and history stay. The next round uses the present learner."""
    latest, old = saved["round"], saved["round"]["learned"]
    labels, confidence = old["cohorts"]["labels"], old["cohorts"]["confidence"]
    # Only the chance of each patient's own cohort was kept.
    count = len(saved["names"])
    chances = np.repeat((1 - confidence[:, None]) / max(count - 1, 1), count, axis=1)
    chances[np.arange(len(labels)), labels] = confidence

    steps: list[Step] = [
        ["refine", [], {"n_cohorts": arguments[0], "aspects": None}]
        if method == "refine"
        else [method, arguments, {"on_conflict": ways} if ways else {}]
        for method, arguments, ways in saved["journal"]
    ]
    given = [arguments[0] for method, arguments, _ in steps if method == "must_link"]
    lassos = [rows for rows in given if is_lasso(old["embedding"][:, -64:], rows)]
    picked = np.setdiff1d(np.concatenate([NOBODY, *given]), np.concatenate([NOBODY, *lassos]))

    def feedback(state: Saved) -> Saved:
        members = np.concatenate([NOBODY, *(rows for _, rows in state["groups"])])
        new = {"answered": NOBODY, "asked": NOBODY, "refused": [], "reasons": [], "covers": False}
        return state | new | {"lassoed": np.setdiff1d(members, picked)}

    states = [feedback(state) for state in (saved["feedback"], latest["feedback"]) if state]
    last_round = ["refine", [], {"n_cohorts": latest["n_cohorts"], "aspects": None}]
    resized = saved["resized"]
    groups, links = dict(states[0]["groups"]), states[0]["cannot_links"]
    return saved | {
        "settings": saved["settings"] | {"aspects": None},
        "params": {"n_cohorts": saved["n_cohorts"], "aspects": None},
        "resized": resized if resized and resized[0] else None,
        "feedback": states,
        "learned": len(states) - 1,
        "cohorts": {"labels": labels, "names": saved["names"], "chances": chances},
        "clusters": None,
        "aliases": [],
        "checks": [],
        "audit": None,
        "journal": _replayable(steps, groups, links, [last_round]),
        "round": latest | {
            "aspects": None,
            "lstm_weights": None,
            "embedding": old["embedding"],
            "feedback": len(states) - 1,
            "names": saved["names"],
        },
    }  # fmt: skip


def migrated_calls(exported: Saved) -> list[Saved]:
    steps = [[s["call"], s.get("arguments", []), s.get("options", {})] for s in exported["steps"]]
    ending = [*[step for step in steps if step[0] == "set_params"][-1:], ["refine", [], {}]]
    steps = _replayable(steps, exported["groups"], exported["cannot_links"], ending)
    return [
        {"call": m, "arguments": arguments, "options": options} for m, arguments, options in steps
    ]


def _replayable(
    steps: list[Step], groups: Saved, links: list[Any], ending: list[Step]
) -> list[Step]:
    """The steps without those about the old learner's cohorts, which the new one may not form.

    A split or merge added groups from those cohorts, so then the groups and links are given anew.
    """
    if any(method in ("split", "merge") for method, _, _ in steps):
        given = [["must_link", [members, name], {}] for name, members in groups.items()]
        return [*given, *(["cannot_link", list(pair), {}] for pair in links), *ending]
    kept, named = [], set()
    for step in steps:
        if {"move", "merge"} & {*(ways := step[2].get("on_conflict", ()))}:
            step[2] = {"on_conflict": [*ways, "unlink"]}  # which these two used to imply
        if step[0] == "must_link" or (step[0] == "rename" and step[1][0] in named):
            named.add(step[1][1])
        elif step[0] == "rename":
            continue
        kept.append(step)
    return kept
