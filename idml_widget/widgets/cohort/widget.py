"""The cohort widget: its state, and when it trains and maps."""

import threading
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts.analysis import stability
from idml_widget.cohorts.explain.agreement import reference_labels
from idml_widget.cohorts.explain.features import is_number
from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.methods.snapshot import rows_of
from idml_widget.cohorts.model import CohortModel, checked_count
from idml_widget.cohorts.study.state import Round
from idml_widget.data.journeys import Journeys, checked_journeys
from idml_widget.plots import cohorts as plots
from idml_widget.plots.style import as_json
from idml_widget.progress import Job
from idml_widget.spelling import did_you_mean
from idml_widget.storage import FilePath, writable
from idml_widget.widgets.bridge.widget import STATIC, BridgeWidget, Section, command
from idml_widget.widgets.bridge.worker import Worker
from idml_widget.widgets.cohort import sections
from idml_widget.widgets.cohort.actions import Actions
from idml_widget.widgets.cohort.colouring import colourings
from idml_widget.widgets.cohort.details import Details
from idml_widget.widgets.cohort.earlier import EarlierStudies
from idml_widget.widgets.cohort.kept import Kept, Request, take_up
from idml_widget.widgets.cohort.results import Results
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
    path
        A file for the study. It is opened if it is there, and kept up to date.

    Running the widget's cell again goes on with the same study, in the same `model`.
    """

    _esm = STATIC / "cohort.js"
    _css = STATIC / "cohort.css"
    _about = "Cohort widget: a map of patients to lasso, group and retrain."

    def __init__(
        self,
        source: Journeys | CohortModel,
        model: CohortModel | None = None,
        *,
        truth: Any = None,
        path: FilePath | None = None,
    ) -> None:
        if isinstance(source, CohortModel):
            model, source = source, source.journeys_
        self._journeys, model = checked_journeys(source), model or CohortModel()
        checked_count(model.n_cohorts, len(source))
        if truth is not None:
            reference_labels(truth, source)
        file = None if path is None else writable(path)
        before = self._predecessor()
        self._request: Request = Request(self._place, deepcopy(model.get_params()), file)
        self._kept: Kept
        self._kept, how = take_up(
            source, model, self._request, before and (before._request, before._kept)
        )
        self._model: CohortModel = self._kept.model
        self._earlier = EarlierStudies(self._kept, self._request, how)
        self._truth, self._colour_by = truth, "cohort"
        self._selected: NDArray[np.int32] = np.empty(0, np.int32)
        self._filter: dict[str, Any] | None = None
        self._losses: list[float] = []
        self._starting_over: bool = False
        self._mapped: Layout | None = None
        self._mapping = threading.RLock()
        super().__init__()
        self._trainer: Worker = self._add_worker()
        self._mapper = self._add_worker()
        self._actions = Actions(self._model)
        self._results = Results(self._model, self._add_worker())
        self._serve(self._actions, Details(self._model), Review(self._model), self._results)
        self._model.watch(self._model_changed)
        if not self._fitted:
            self.retrain()
            return
        self._model_changed()
        if before and before._kept is self._kept and before._trainer in before._interrupted:
            self.start_over() if before._starting_over else self.retrain()

    @property
    def model(self) -> CohortModel:
        """The model. Reading it waits for a fit or round that is under way, but not for UMAP."""
        self._trainer.join()
        if self._trainer.error is not None and not self._fitted:
            raise self._trainer.error
        return self._model

    @property
    def earlier_studies(self) -> list[str]:
        """A line on each other study of these patients, in the order that `restore` counts."""
        return list(self._earlier.listed().values())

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
            self._trainer.start(self._round(), "Retraining")
            self._starting_over = False
        else:
            self._trainer.start(self._model.fit_steps(self._journeys), "Reading the journeys")
        self._changed()

    def restore(self, number: int = 0) -> None:
        """Open one of `earlier_studies`. The present study joins them, and Undo goes back."""
        self._trainer.join()
        keys = list(self._earlier.listed())
        if not keys:
            raise ValueError("There is no earlier study of these journeys to restore.")
        if number not in range(len(keys)):
            raise ValueError(f"The earlier studies are numbered from 0 to {len(keys) - 1}.")
        self._open(keys[number])

    @command
    def start_over(self) -> None:
        """Fit afresh, with the cell's settings. The present study joins `earlier_studies`."""
        self._trainer.halt()
        self._trainer.start(self._afresh(), "Reading the journeys")
        self._starting_over = True
        self._changed()

    def wait(self, timeout: float | None = None) -> Self:
        """Block until training, mapping and saving have ended, and raise if one of them failed."""
        super().wait(timeout)
        if error := self._flush():
            raise error
        return self

    def close(self) -> None:
        """Remove the widget's views, end its threads, and finish saving."""
        is_open = self.comm is not None  # garbage collection calls this again, on any thread
        super().close()
        if is_open and self._kept.autosave:
            self._kept.autosave.flush()

    @property
    def _fitted(self) -> bool:
        return hasattr(self._model, "journeys_")

    def _round(self) -> Job[None]:
        self._losses = []
        for progress in self._model.refine_steps():
            if progress.loss is not None:
                self._losses.append(progress.loss)
            yield progress

    def _afresh(self) -> Job[None]:
        fresh = CohortModel(**self._request.params)
        yield from fresh.fit_steps(self._journeys)
        self._model.restore(fresh.snapshot())

    def _map(self, latest: Round) -> Job[None]:
        if latest.layout.points is None:
            yield from latest.layout.draw()
            self._kept.note()
        yield from latest.learner.prepare()  # or a loaded study's first answer would wait for it

    def _flush(self) -> Exception | None:
        """Wait for the file to be up to date, and return why it is not."""
        autosave = self._kept.autosave
        if autosave:
            self._kept.note()  # a save that failed is tried again
            autosave.flush()
        return autosave.error if autosave else None

    def _is_changing(self) -> bool:
        return bool(self._kept.autosave and self._kept.autosave.busy)

    def _model_changed(self) -> None:
        if self.comm is None:
            return
        if self._model.journeys_ is not self._journeys:  # a cell has fitted it to other patients
            self._journeys, self._selected = self._model.journeys_, self._selected[:0]
            self._truth, self._filter, self._colour_by = None, None, "cohort"
        if self._model.snapshot().study.round.layout is not self._mapped:
            self._trainer.error = None
            self._draw_map()
        self._changed()

    @command
    def _draw_map(self) -> None:
        with self._mapping:
            self._mapper.halt()
            latest = self._model.snapshot().study.round
            self._mapped = latest.layout
            if (latest.layout.points is None or not latest.learner.ready) and self.comm is not None:
                self._mapper.start(self._map(latest), "Drawing the map")

    @command
    def _open(self, key: str) -> None:
        earlier = self._earlier.open(key)
        self._trainer.halt()
        self._model.restore(earlier)

    @command
    def _save(self) -> None:
        self._kept.note()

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
            "standing": Section(
                (steps, truth, stability.measured(study)), lambda: sections.standing(now, truth)
            ),
            "selection": Section((selected,), lambda: selected),
            **self._earlier.sections(),
            **self._results.sections(now),
            "filter": Section((filtered,), lambda: filtered),
        }


def _truths(journeys: Journeys) -> list[str]:
    return [str(name) for name, column in journeys.attributes.items() if not is_number(column)]
