"""The steps of a study with patient ids in place of rows: as JSON, as Python, and read back."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from pprint import pformat
from textwrap import indent
from typing import Any

import numpy as np
import pandas as pd

from idml_widget import storage
from idml_widget.cohorts.saving import format_1
from idml_widget.cohorts.saving.work import Work
from idml_widget.cohorts.study.state import ROUNDS, Step, Study
from idml_widget.storage import FilePath

FORMAT = 2
METHODS = (
    "must_link", "cannot_link", "remove_link", "ungroup", "remove_group", "rename", "split",
    "merge", "answer", "cover_everyone", "refine", "update", "set_params",
)  # fmt: skip
SETTINGS = ("n_cohorts", "aspects", "use_lstm", "random_state")

Call = dict[str, Any]


def calls(study: Study, ids: pd.Index) -> Iterator[Call]:
    """The public calls that lead from a fit to this study."""
    params = {name: study.settings[name] for name in ("n_cohorts", "aspects")}
    for step in study.journal:
        if step.method in ROUNDS:
            if changed := {name: x for name, x in step.options.items() if x != params[name]}:
                params |= changed
                yield {"call": "set_params", "options": changed}
            yield {"call": step.method}
            continue
        if step.method in ("split", "merge") and params["n_cohorts"]:
            params["n_cohorts"] += 1 if step.method == "split" else 1 - len(step.arguments)
        yield _call(step, ids)


def _call(step: Step, ids: pd.Index) -> Call:
    arguments = [_spelt(value, ids) for value in step.arguments]
    if step.method == "answer":
        arguments = [dict(zip(*arguments, strict=True))]
    about = {
        name: {"share": round(share, 6), "some": _spelt(rows, ids)}
        for name, (rows, share) in step.about.items()
    }
    more = {"options": step.options, "cohorts": about}
    return {"call": step.method, "arguments": arguments} | {k: v for k, v in more.items() if v}


def _spelt(value: Any, ids: pd.Index) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return [id_ if isinstance(id_, int) else str(id_) for id_ in ids[value].tolist()]


def write(path: FilePath, study: Study, ids: pd.Index) -> Path | None:
    """A file that holds other work is moved aside, and its new path returned."""
    text = _as_json(study, ids)

    def work(exported: str | bytes) -> Work:
        try:
            parts = json.loads(exported)
            steps = [repr({**step, "cohorts": None}) for step in parts["steps"]]
            return Work(tuple(steps), frozenset(parts.get("audit", ())))
        except (LookupError, TypeError) as error:
            raise ValueError("It is not exported feedback.") from error

    kept = storage.keeping(path, lambda old: work(text).holds(work(old.read_bytes())))
    with storage.replacing(path, kept) as file:
        file.write(text.encode())
    return kept


def _as_json(study: Study, ids: pd.Index) -> str:
    """`settings` and `steps` are replayed. The other parts are for people to read."""
    feedback = study.feedback
    parts = {
        "format": FORMAT,
        "settings": study.settings,
        "groups": {name: _spelt(rows, ids) for name, rows in feedback.groups.items()},
        "cannot_links": [[_spelt(side, ids) for side in pair] for pair in feedback.apart],
        "audit": {str(ids[row]): name for row, name in study.audit.answers.items()}
        if study.audit
        else {},
        "steps": list(calls(study, ids)),
    }

    def lines(part: Any) -> str:
        """One entry a line: a line for every id would bury the rest."""
        if isinstance(part, dict) and part:
            entries = [
                json.dumps(dict([entry]), ensure_ascii=False)[1:-1] for entry in part.items()
            ]
            return "{\n" + indent(",\n".join(entries), "    ") + "\n  }"
        if isinstance(part, list) and part:
            entries = [json.dumps(entry, ensure_ascii=False) for entry in part]
            return "[\n" + indent(",\n".join(entries), "    ") + "\n  ]"
        return json.dumps(part)

    return "{\n" + ",\n".join(f'  "{key}": {lines(part)}' for key, part in parts.items()) + "\n}\n"


def as_python(study: Study, ids: pd.Index) -> str:
    settings = ", ".join(
        f"{name}={value!r}" for name, value in study.settings.items() if value is not None
    )
    lines = ["import idml_widget as iw", "", f"model = iw.CohortModel({settings}).fit(journeys)"]
    extracts = (f"journeys_{number}" for number in count(2))
    for call in calls(study, ids):
        words = [pformat(value, width=95, compact=True) for value in call.get("arguments", ())]
        words += [next(extracts)] if call["call"] == "update" else []
        words += [f"{name}={value!r}" for name, value in call.get("options", {}).items()]
        text = ", ".join(words)
        if len(text) > 75:
            text = "\n" + indent(",\n".join(words), "    ") + ",\n"
        lines.append(f"model.{call['call']}({text})")
    return "\n".join(lines) + "\n"


def read(path: FilePath) -> tuple[dict[str, Any], list[Call]]:
    """The settings and calls of exported feedback."""
    source = Path(path).expanduser()
    try:
        exported = json.loads(source.read_bytes())
        newer = exported["format"] > FORMAT
        settings = {key: ({"aspects": None} | exported["settings"])[key] for key in SETTINGS}
        steps = format_1.migrated_calls(exported) if exported["format"] == 1 else exported["steps"]
        unknown = [step["call"] for step in steps if step["call"] not in METHODS]
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(
            f"{source.name} is not exported feedback, or is damaged: {error}"
        ) from error
    if newer:
        raise ValueError(f"{source.name} was exported by a newer idml-widget. Upgrade to read it.")
    if unknown:
        raise ValueError(f"{source.name} has the step {unknown[0]!r}, which is not feedback.")
    return settings, steps
