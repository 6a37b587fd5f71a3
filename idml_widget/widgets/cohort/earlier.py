"""The earlier studies that a widget lists, and what it says of them."""

import time
from typing import Any

from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.model import CohortModel
from idml_widget.data.summary import counted
from idml_widget.storage import earlier_files
from idml_widget.widgets.bridge.widget import Section
from idml_widget.widgets.cohort.kept import Kept, Request, studies_of


class EarlierStudies:
    """Other studies of the same patients: those in this kernel, then the files moved aside."""

    def __init__(self, own: Kept, request: Request, how: str) -> None:
        self._own, self._request, self._how = own, request, how
        self._found = own.now and own.now.study.journal

    def listed(self) -> dict[str, str]:
        """A line on each, by a key that stays the same. The likeliest to be wanted is first."""
        lines = {
            study.key: f"{_summary(study.now)} ({_when(study.changed)})"
            for study in self._in_kernel()
            if study.now
        }
        for file in earlier_files(self._own.path).values() if self._own.path else ():
            lines[file.name] = f"{file.name} ({_when(file.stat().st_mtime)})"
        return lines

    def open(self, key: str) -> Snapshot:
        own = self._own
        if key not in self.listed():
            raise ValueError("That study is no longer kept.")
        for study in self._in_kernel():
            if study.key == key and study.now:
                return study.now.on(own.journeys)
        assert own.path
        return CohortModel.load(
            own.path.with_name(key), own.journeys, device=own.model.device
        ).snapshot()

    def sections(self) -> dict[str, Section]:
        own, autosave = self._own, self._own.autosave
        busy, error = (autosave.busy, autosave.error) if autosave else (False, None)
        others = [study.now for study in studies_of(own.journeys)]
        file = autosave and {"name": autosave.path.name, "busy": busy, "error": _why(error)}
        return {
            "studies": Section((own.now, *others, busy), self._studies),
            "file": Section((autosave, busy, error), lambda: file),
        }

    def _in_kernel(self) -> list[Kept]:
        """Without those that the present study, or a later one in the list, went on from."""
        found: list[Kept] = []
        for study in studies_of(self._own.journeys):
            if not any(other.work.holds(study.work) for other in (self._own, *found)):
                found.append(study)
        return sorted(found, key=self._is_from_elsewhere)

    def _is_from_elsewhere(self, study: Kept) -> bool:
        return study.request is not None and study.request.place != self._request.place

    def _studies(self) -> dict[str, Any]:
        listed = self.listed()
        return {"list": list(listed.items()), "note": self._note(listed)}

    def _note(self, listed: dict[str, str]) -> dict[str, Any] | None:
        """What to say until the analyst goes on, with the `key` of a study to offer."""
        own, now = self._own, self._own.now
        if now is None or (own.work and now.study.journal is not self._found):
            return None
        if own.work and self._how == "resumed":
            return {"text": f"Your study is as you left it: {_summary(now)}.", "key": None}
        if own.work and self._how == "opened" and own.path:
            text = f"Opened {own.path.name}: {_summary(now)}."
            if other := self._request.differences(now):
                text += f" It was begun with {', '.join(other)}, unlike this cell."
            return {"text": text, "key": None}
        own_cells = [study for study in self._in_kernel() if not self._is_from_elsewhere(study)]
        if listed and (not own.work or (self._request.place and own_cells)):
            key, line = next(iter(listed.items()))
            return {"text": f"There is an earlier study of these patients: {line}.", "key": key}
        return None


def _summary(now: Snapshot) -> str:
    study = now.study
    parts = [counted(len(study.feedback.groups), "group"), counted(len(study.names), "cohort")]
    if answers := len(study.feedback.answered) + len(study.audit.answers if study.audit else ()):
        parts.insert(1, counted(answers, "answer"))
    return f"{', '.join(parts)}, round {study.round.number}"


def _when(moment: float) -> str:
    """With the zone, as a hosted kernel's clock is seldom the analyst's."""
    return time.strftime("%d %b %H:%M %Z", time.localtime(moment)).lstrip("0")


def _why(error: Exception | None) -> str | None:
    return None if error is None else (getattr(error, "strerror", None) or str(error)).rstrip(".")
