"""The cohort widget: its state, and when it trains and maps."""

import threading
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.explain.agreement import reference_labels
from idml_widget.cohorts.explain.features import is_number
from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.methods.snapshot import rows_of
from idml_widget.cohorts.model import CohortModel, checked_count
from idml_widget.data.journeys import Journeys, checked_journeys
from idml_widget.plots import cohorts as plots
from idml_widget.plots.style import as_json
from idml_widget.progress import Job
from idml_widget.spelling import did_you_mean
from idml_widget.widgets.bridge.widget import STATIC, BridgeWidget, Section, command
from idml_widget.widgets.cohort import sections
from idml_widget.widgets.cohort.actions import Actions
from idml_widget.widgets.cohort.colouring import colourings
from idml_widget.widgets.cohort.details import Details
from idml_widget.widgets.cohort.earlier import EarlierStudies
from idml_widget.widgets.cohort.review import Review


class CohortWidget(BridgeWidget):
    """A map of patients on which to lasso groups, link them, and retrain the cohorts.

    Parameters
    ----------
    source
        Journeys, which are fitted in the background, or a fitted `CohortModel`.
    model
        With journeys: an unfitted `CohortModel` that carries your settings.
    truth
        Reference labels to score each round against: an attribute's name, or a Series indexed by
        patient id. They never reach training.
    """

    _esm = STATIC / "cohort.js"
    _css = STATIC / "cohort.css"

    def __init__(
        self, source: Journeys | CohortModel, model: CohortModel | None = None, *, truth: Any = None
    ) -> None:
        if isinstance(source, CohortModel):
            model, source = source, source.journeys_
        self._journeys, self._model = checked_journeys(source), model or CohortModel()
        if getattr(self._model, "journeys_", source) is not source:
            raise ValueError("This model is fitted to other journeys. Pass it alone, or a new one.")
        checked_count(self._model.n_cohorts, len(source))
        if truth is not None:
            reference_labels(truth, source)
        self._truth, self._colour_by = truth, "cohort"
        self._selected: NDArray[np.int32] = np.empty(0, np.int32)
        self._filter: dict[str, Any] | None = None
        self._losses: list[float] = []
        self._mapped: Layout | None = None
        self._mapping = threading.RLock()
        super().__init__()
        self._trainer, self._mapper = self._add_worker(), self._add_worker()
        self._serve(Actions(self._model), Details(self._model), Review(self._model))
        self._earlier = EarlierStudies(self, self._model, source)
        self._model.watch(self._model_changed)
        if self._fitted:
            self._model_changed()
        else:
            self.retrain()

    @property
    def model(self) -> CohortModel:
        """The model. Reading it waits for a fit or round that is under way, but not for UMAP."""
        self._trainer.join()
        if self._trainer.error is not None and not self._fitted:
            raise self._trainer.error
        return self._model

    @property
    def selection(self) -> pd.Index:
        """The ids of the selected patients. Set it to ids, a boolean Series, or `[]`."""
        return self._journeys.ids[self._selected]

    @selection.setter
    def selection(self, patients: Any) -> None:
        self._select(rows_of([] if patients is None else patients, self._journeys))
        self._changed()

    @property
    def colour_by(self) -> str:
        """One of "cohort", "group", "confidence", "moved last round", "chance of <cohort>", or an
        attribute's name.
        """
        return self._colour_by

    @colour_by.setter
    def colour_by(self, name: str) -> None:
        self._colour(name)
        self._changed()

    @command
    def retrain(self) -> None:
        """Start a round in the background, as the Retrain button does."""
        if self._fitted:
            self._losses = []
            self._trainer.start(self._round(), "Retraining")
        else:
            self._trainer.start(self._model.fit_steps(self._journeys), "Reading the journeys")
        self._changed()

    @command
    def restore(self) -> None:
        """Take up the study that an earlier widget made of these journeys. Undo goes back."""
        self._trainer.join()
        self._earlier.restore()

    @command
    def start_over(self) -> None:
        """Fit the journeys afresh. `restore` brings the present study back."""
        self._trainer.join()
        self._earlier.set_aside()
        self._trainer.start(self._model.fit_steps(self._journeys), "Reading the journeys")
        self._changed()

    @property
    def _fitted(self) -> bool:
        return hasattr(self._model, "journeys_")

    def _round(self) -> Job[None]:
        for progress in self._model.refine_steps():
            if progress.loss is not None:
                self._losses.append(progress.loss)
            yield progress

    def _model_changed(self) -> None:
        if self.comm is None:
            return
        if self._model.journeys_ is not self._journeys:  # a cell has fitted it to other patients
            self._journeys, self._selected = self._model.journeys_, self._selected[:0]
            self._truth, self._filter, self._colour_by = None, None, "cohort"
        self._earlier.note()
        if self._model.snapshot().study.round.layout is not self._mapped:
            self._trainer.error = None
            self._draw_map()
        self._changed()

    @command
    def _draw_map(self) -> None:
        with self._mapping:
            self._mapper.stop()
            self._mapper.join()
            self._mapped = self._model.snapshot().study.round.layout
            if self._mapped.points is None and self.comm is not None:
                self._mapper.start(self._mapped.draw(), "Drawing the map")

    @command
    def _select(self, rows: NDArray[Any]) -> None:
        self._selected = np.unique(rows).astype(np.int32)

    @command
    def _colour(self, by: str) -> None:
        cohorts = self._model.snapshot().study.names if self._fitted else ()
        if by not in (known := colourings(self._journeys, cohorts)):
            raise ValueError(f"The map cannot be coloured by {by!r}.{did_you_mean(by, known)}")
        self._colour_by = by

    @command
    def _filter_by(self, query: str) -> None:
        self._filter = None  # also if the query is refused: the box no longer shows the old one
        if not query.strip():
            return
        rows = self._journeys.rows(self._model.matching(query))
        self._filter = {"query": query, "rows": rows.astype(np.int32)}

    @command
    def _score_against(self, attribute: str | None) -> None:
        if attribute is not None:
            reference_labels(attribute, self._journeys)
        self._truth = attribute

    @command
    def _loss_chart(self) -> dict[str, Any] | None:
        live = self._trainer.busy
        losses = tuple(self._losses) if live else self._model.losses_
        return as_json(plots.loss(losses)) if losses else None

    @command
    def _score_chart(self) -> dict[str, Any] | None:
        now, truth = self._model.snapshot(), self._truth
        evaluated = None if truth is None else now.evaluate(truth, by_round=True)
        chart = plots.scores(now.history_, evaluated)
        return as_json(chart) if chart.data else None

    def _sections(self) -> dict[str, Section]:
        journeys, training = self._journeys, self._trainer.busy
        shown = {"training": Section((training,), lambda: training)}
        if not self._fitted or (now := self._model.snapshot()).journeys is not journeys:
            return shown
        steps, truth, by = now.undo_history, self._truth, self._colour_by
        selected, filtered, study = self._selected, self._filter, now.study
        layout, ways = study.round.layout, colourings(journeys, study.names)
        by = by if by in ways else "cohort"  # its cohort is gone
        points, by_umap = layout.stand_in()
        current = layout.points is points
        return shown | {
            "subject": Section((study.feedback, selected, filtered), lambda: None),
            "truths": Section((journeys,), lambda: _truths(journeys)),
            "aspects": Section(
                (journeys, now.aspects, truth), lambda: sections.aspects(now, truth)
            ),
            "audit": Section((study.audit, study.cohorts), lambda: sections.audit(study)),
            "map": Section(
                (points, current), lambda: {"points": points, "umap": by_umap, "current": current}
            ),
            "cohorts": Section((study.cohorts, study.colours), lambda: sections.cohorts(study)),
            "groups": Section((study.feedback, study.round), lambda: sections.groups(study)),
            "colouring": Section(
                (study, by), lambda: ways[by](study) | {"by": by, "choices": list(ways)}
            ),
            "standing": Section((steps, truth), lambda: sections.standing(now, truth)),
            "selection": Section((selected,), lambda: selected),
            "earlier": Section((offer := self._earlier.offer,), lambda: offer),
            "filter": Section((filtered,), lambda: filtered),
        }


def _truths(journeys: Journeys) -> list[str]:
    return [str(name) for name, column in journeys.attributes.items() if not is_number(column)]
