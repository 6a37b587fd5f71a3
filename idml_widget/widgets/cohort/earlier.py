"""Studies that outlive their widget, so that running its cell again loses no feedback."""

from dataclasses import dataclass, replace
from typing import Any

from ipywidgets import Widget

from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.model import CohortModel
from idml_widget.cohorts.saving.fingerprint import Fingerprint
from idml_widget.data.journeys import Journeys
from idml_widget.data.summary import counted
from idml_widget.widgets.bridge.reruns import Place, take_place

_MOST_KEPT = 10


@dataclass(frozen=True, eq=False)
class _Kept:
    place: Place
    params: dict[str, Any]
    """Those that the cell asked for, whatever was changed in the widget later."""
    snapshot: Snapshot

    def is_of(self, journeys: Journeys) -> bool:
        own = self.snapshot.journeys
        if own is journeys or len(own) != len(journeys):
            return own is journeys
        return not Fingerprint.of(own).differences(Fingerprint.of(journeys))


_kept: list[_Kept] = []


class EarlierStudies:
    """One widget's tie to the studies before it.

    If the same cell built a widget for the same journeys and settings, its study is resumed. Any
    other study of these journeys is only offered: the analyst may want a second one beside it.
    """

    def __init__(self, widget: Widget, model: CohortModel, journeys: Journeys) -> None:
        self.offer: dict[str, Any] | None = None
        """What the view says of an earlier study, until the analyst goes on."""
        self._model, self._params, self._place = model, model.get_params(), take_place(widget)

        same = [kept for kept in _kept if kept.is_of(journeys)]
        self._earlier = max(reversed(same), key=lambda k: k.place == self._place, default=None)
        self._own: _Kept | None = None
        self._offered_at: tuple[object, ...] = ()
        if (earlier := self._earlier) is None:
            return
        if hasattr(model, "journeys_"):
            self._offered_at = model.snapshot().study.journal
            if not self._offered_at:
                self._make_offer(earlier, resumed=False)
        elif self._place and (earlier.place, earlier.params) == (self._place, self._params):
            model.restore(replace(earlier.snapshot, features=Features(journeys)))
            self._own, self._offered_at = earlier, model.snapshot().study.journal
            self._make_offer(earlier, resumed=True)
        else:
            self._make_offer(earlier, resumed=False)

    def note(self) -> None:
        """Keep the study as it is now, if any work has gone into it."""
        now = self._model.snapshot()
        if now.study.journal != self._offered_at:
            self.offer = None
        if not now.study.journal:
            self._own = None  # after a new fit, the study before it stays on offer
            return
        latest = _Kept(self._place, self._params, now)
        others = [
            k
            for k in _kept
            if k is not self._own and k.snapshot.undo_history is not now.undo_history
        ]
        _kept[:] = [*others, latest][-_MOST_KEPT:]
        self._own = latest

    def set_aside(self) -> None:
        """Put the present study on offer, ahead of a new fit."""
        if self._own is not None:
            self._earlier, self._own, self._offered_at = self._own, None, ()
            self._make_offer(self._earlier, resumed=False)

    def restore(self) -> None:
        earlier = self._earlier
        if earlier is None or not earlier.is_of(self._model.journeys_):
            raise ValueError("There is no earlier study of these journeys to restore.")
        self._model.restore(earlier.snapshot)

    def _make_offer(self, earlier: _Kept, resumed: bool) -> None:
        study = earlier.snapshot.study
        summary = f"{counted(len(study.feedback.groups), 'group')}, round {study.round.number}"
        self.offer = {"summary": summary, "resumed": resumed}
