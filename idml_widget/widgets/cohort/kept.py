"""Studies that outlive their widgets, and which of them a new widget takes up."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.model import CohortModel
from idml_widget.cohorts.saving import study_file
from idml_widget.cohorts.saving.feedback_file import SETTINGS
from idml_widget.cohorts.saving.fingerprint import same_patients
from idml_widget.cohorts.saving.work import Work
from idml_widget.cohorts.study.undo import UndoHistory
from idml_widget.data.journeys import Journeys
from idml_widget.storage import Mismatch
from idml_widget.widgets.bridge.reruns import Place, are_one, make_one
from idml_widget.widgets.cohort.autosave import Autosave

_MOST_KEPT = 20
_numbers, _noting = count(), threading.RLock()
_kept: list["Kept"] = []
"""Those with work or a file, the last changed last."""


@dataclass(frozen=True)
class Request:
    """What a cell asks for, whatever is changed in the widget later."""

    place: Place
    params: dict[str, Any]
    path: Path | None = None

    def differences(self, now: Snapshot) -> list[str]:
        """The settings that a study was begun with, where they are not those asked for."""
        begun, asked = now.study.settings, self.params | {"aspects": self.params["aspects"] or None}
        names = [name for name in SETTINGS if name != "random_state" or asked[name] is not None]
        return [f"{name}={begun[name]!r}" for name in names if begun[name] != asked[name]]


class Kept:
    """One study's model, and its file. A study that another replaces in the model is set aside."""

    def __init__(self, model: CohortModel, journeys: Journeys, request: Request | None) -> None:
        self.model, self.journeys, self.request = model, journeys, request
        """No cell takes up a study without a request."""
        self.key, self.changed = f"study {next(_numbers)}", time.time()
        self.now: Snapshot | None = None
        self.autosave: Autosave | None = None
        model.watch(self.note)
        self.note()

    @property
    def work(self) -> Work:
        return Work.of(self.now.study) if self.now else Work()

    @property
    def path(self) -> Path | None:
        return self.autosave.path if self.autosave else None

    def note(self) -> None:
        """Follow a change of the model, or of its map."""
        if not _is_fitted(self.model):
            return
        with _noting:
            before, now = self.now, self.model.snapshot()
            self.now, self.journeys = now, now.journeys
            if before and before.study.origin is not now.study.origin:
                _set_aside(before, self.changed)
            if before and before.study.journal is not now.study.journal:
                self.changed = time.time()
            self._list()
            if self.autosave:
                self.autosave.save(now)

    def save_to(self, path: Path | None, opened: bool = False) -> None:
        """Keep this file up to date from now on, in place of any study that did."""
        if path != self.path or opened:
            for study in [self, *(other for other in _kept if path and other.path == path)]:
                if study.autosave:
                    study.autosave.flush()
                study.autosave = None
                study._list()
            self.autosave = Autosave(path, self.now if opened else None) if path else None
        self._list()
        self.note()

    def _list(self) -> None:
        with _noting:
            others = [study for study in _kept if study is not self]
            own = [self] if self.work or self.autosave else []
            _kept[:] = sorted([*others, *own], key=lambda study: study.changed)[-_MOST_KEPT:]


def studies_of(journeys: Journeys) -> list[Kept]:
    """The kept studies of these patients, the last changed first."""
    return [study for study in _kept[::-1] if same_patients(study.journeys, journeys)]


def take_up(
    journeys: Journeys, model: CohortModel, request: Request, before: tuple[Request, Kept] | None
) -> tuple[Kept, str]:
    """The study for a new widget, and whether it is "new", "resumed" or "opened" from its file.

    `before` is what the same cell asked for and showed the last time.
    """
    if _is_fitted(model) and not same_patients(model.journeys_, journeys):
        raise ValueError("This model is fitted to other journeys. Pass it alone, or a new one.")
    known = studies_of(journeys)
    path, anew = request.path, False
    if before and same_patients(before[1].journeys, journeys):
        known.insert(0, before[1])
        # Other settings in the cell ask for another study, whatever the file holds.
        anew = before[0].path == path and before[0].params != request.params
        anew &= not _is_fitted(model)
    file = path if path and not anew and path.exists() and path.stat().st_size else None
    for study in _kept:
        if study.autosave and study.path == path:
            study.autosave.flush()

    own = _own(known, model, request, file)
    is_current = own and own.autosave and own.path == file and own.autosave.is_own
    saved = _read(file, journeys, request, model.device) if file and not is_current else None
    how = "resumed" if own and (not _is_fitted(model) or (before and own is before[1])) else "new"
    own = own or Kept(model, journeys, request)
    make_one(model, own.model)
    own.journeys = journeys
    if own.now and own.now.journeys is not journeys:
        own.model._begin(own.now.on(journeys))
    work = Work.of(saved.study) if saved else Work()
    is_ahead = not own.work.holds(work) and (own.path == path or work.holds(own.work))
    if saved and (own.now is None or is_ahead):
        own.save_to(None)
        own.model.restore(saved)
        how = "opened"
    if path or (before and before[1] is own and before[0].path):
        own.save_to(path, how == "opened")
    return own, how


def _own(
    known: Iterable[Kept], model: CohortModel, request: Request, file: Path | None
) -> Kept | None:
    """The study in the given model, else the one in the file, else the cell's own."""

    def is_it(study: Kept) -> bool:
        if _is_fitted(model):
            return are_one(study.model, model)
        if file:
            return study.path == file
        asked = study.request and (study.request.place, study.request.params)
        return request.place is not None and asked == (request.place, request.params)

    return next(filter(is_it, known), None)


def _read(path: Path, journeys: Journeys, request: Request, device: str) -> Snapshot | None:
    """The study in a file; None if it has no work and is not what a fit would give now."""
    try:
        saved = CohortModel.load(path, journeys, device=device).snapshot()
    except Mismatch as error:
        if study_file.work_in(path)[1]:
            raise Mismatch(f"{error} To begin a new study, give another path.") from None
        return None
    return saved if Work.of(saved.study) or not request.differences(saved) else None


def _set_aside(now: Snapshot, changed: float) -> None:
    work = Work.of(now.study)
    aside = [study for study in studies_of(now.journeys) if study.request is None]
    if work and not any(study.work.holds(work) for study in aside):
        model = CohortModel().restore(replace(now, undo_history=UndoHistory(now.study)))
        Kept(model, now.journeys, None).changed = changed


def _is_fitted(model: CohortModel) -> bool:
    return hasattr(model, "journeys_")
