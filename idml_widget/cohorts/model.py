"""The estimator for cohort discovery."""

import secrets
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from idml_widget.cohorts import (
    covering,
    explanation,
    journal,
    learning,
    neighbours,
    rounds,
    scores,
    search,
    study_file,
)
from idml_widget.cohorts.as_records import as_records
from idml_widget.cohorts.definition import Definition
from idml_widget.cohorts.editor import Patients, StudyEditor
from idml_widget.cohorts.features import Features
from idml_widget.cohorts.links import Rows
from idml_widget.cohorts.undo import Trail
from idml_widget.data.journeys import Journeys
from idml_widget.data.records import Records
from idml_widget.progress import Job, finish
from idml_widget.spelling import did_you_mean
from idml_widget.spreadsheet import csv_bytes
from idml_widget.storage import FilePath, replacing

MOST_COHORTS = 200


class CohortModel(StudyEditor):
    """Cohorts of patient journeys that follow an analyst's must-link and cannot-link feedback.

    Wherever a method takes `who`, it is the name of a cohort, the name of a group, or patient ids.

    Parameters
    ----------
    n_cohorts
        How many cohorts to form. By default this is chosen from the data and links, each round.
    use_lstm
        False leaves the LSTM out, to see what it adds.
    device
        A torch device. "auto" takes a CUDA GPU if there is one.
    random_state
        The same seed and feedback give the same cohorts. None draws a new seed at each `fit`.
    verbose
        Show a progress bar for work that takes a while.

    Examples
    --------
    >>> from idml_widget import Journeys, datasets
    >>> data = datasets.make_journeys(300, random_state=0)
    >>> journeys = Journeys(data.events, codes="code", attributes=data.patients)
    >>> model = CohortModel(n_cohorts=2).fit(journeys)
    >>> model = model.must_link(model.matching("I50*")[:10], group="heart")
    >>> model = model.must_link(model.matching("J43*")[-10:], group="lungs", on_conflict="skip")
    >>> sorted(model.cannot_link("heart", "lungs").refine().labels_.unique())
    ['heart', 'lungs']
    """

    def __init__(
        self,
        n_cohorts: int | None = None,
        *,
        use_lstm: bool = True,
        device: str = "auto",
        random_state: int | None = 0,
        verbose: bool = True,
    ) -> None:
        self.n_cohorts = n_cohorts
        self.use_lstm = use_lstm
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, journeys: Journeys, y: None = None) -> Self:
        """Learn from the journeys alone and form first cohorts. This starts a new study."""
        finish(self.fit_steps(journeys), verbose=self.verbose)
        return self

    def refine(self) -> Self:
        """Run one round: retrain from the present weights on all feedback, and cluster again."""
        finish(self.refine_steps(), verbose=self.verbose)
        return self

    def fit_steps(self, journeys: Journeys) -> Job[None]:
        """`fit` as a generator of progress. Closing it early changes nothing."""
        random_state = secrets.randbits(31) if self.random_state is None else self.random_state
        if not isinstance(random_state, Integral) or random_state < 0:
            raise ValueError(
                f"random_state is a whole number from 0, or None; not {random_state!r}."
            )
        settings = {
            "n_cohorts": checked_count(self.n_cohorts, len(checked_journeys(journeys))),
            "use_lstm": bool(self.use_lstm),
            "random_state": int(random_state),
        }
        study = yield from rounds.first_study(journeys, settings, _device(self.device))
        self._begin(journeys, Trail(study))

    def refine_steps(self) -> Job[None]:
        """`refine` as a generator of progress. Closing it early changes nothing."""
        start = self._study
        n_cohorts = checked_count(self._wanted_cohorts, len(start.labels))
        swap_in = yield from rounds.next_round(start, n_cohorts)
        self._edit(f"round {start.round.number + 1}", swap_in)

    @property
    def labels_(self) -> pd.Series:
        """Each patient's cohort, by name."""
        study = self._study
        return pd.Series(study.named(study.labels), self.journeys_.ids, name="cohort")

    @property
    def n_cohorts_(self) -> int:
        return len(self._study.names)

    @property
    def confidence_(self) -> pd.Series:
        """How sure each patient's cohort is, from 0 to 1."""
        confidence = self._study.round.cohorts.confidence
        return pd.Series(confidence, self.journeys_.ids, name="confidence", copy=True)

    @property
    def embedding_(self) -> pd.DataFrame:
        """Each patient in the learned space, where the cohorts are found."""
        return pd.DataFrame(self._study.round.metric.embedding, self.journeys_.ids, copy=True)

    @property
    def layout_(self) -> pd.DataFrame:
        """`x` and `y` on the UMAP map, computed on first use."""
        points = finish(self._study.round.layout.draw(), verbose=self.verbose)
        return pd.DataFrame(points, self.journeys_.ids, ["x", "y"], copy=True)

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each round, from round 0, before any feedback."""
        summaries = [outcome.summary for outcome in self._study.round.history]
        return pd.DataFrame(summaries).rename_axis("round")

    @property
    def losses_(self) -> list[float]:
        """The training loss at each step of the last round."""
        return list(self._study.round.history[-1].losses)

    @property
    def moves_(self) -> pd.DataFrame:
        """The patients who changed cohort in the last round, with `before` and `after`."""
        latest = self._study.round
        before = np.array(latest.old_names, object)[latest.came_from]
        return self.labels_.to_frame("after").assign(before=before).iloc[latest.moved, ::-1]

    @property
    def strays_(self) -> pd.DataFrame:
        """Grouped patients who probably do not belong there, with `group` and `chance`."""
        study = self._study
        found = [(row, name) for name in study.feedback.groups for row in study.strays(name)]
        rows = [row for row, _ in found]
        chance = study.judgement.stray_chance[rows]
        columns = {"group": [name for _, name in found], "chance": chance}
        return pd.DataFrame(columns, self._ids(rows)).sort_values("chance", ascending=False)

    def transform(self, journeys: Journeys) -> pd.DataFrame:
        """Embed other patients in the learned space. Codes that `fit` never saw are ignored."""
        metric = self._study.round.metric
        return pd.DataFrame(metric.transform(checked_journeys(journeys)), journeys.ids)

    def predict(self, journeys: Journeys) -> pd.Series:
        """The cohorts of other patients, from their journeys alone."""
        study = self._study
        labels = study.round.cohorts.assign(self.transform(journeys).to_numpy())
        return pd.Series(study.named(labels), journeys.ids, name="cohort")

    def evaluate(self, truth: Any, *, by_round: bool = False) -> pd.DataFrame:
        """NMI, ARI and purity against reference labels, which never reach training.

        `truth` is a Series indexed by patient id, or an attribute's name. The row "all" scores all
        patients with a label, and "unlinked" those that the round's feedback did not mention.
        """
        history = self._study.round.history
        labels = scores.reference_labels(truth, self.journeys_)
        table = {
            (number, who): scores.agreement(labels[among], outcome.labels[among])
            for number, outcome in enumerate(history)
            if by_round or outcome is history[-1]
            for who, among in (("all", slice(None)), ("unlinked", ~outcome.linked))
        }
        frame = pd.DataFrame.from_dict(table, orient="index").rename_axis(["round", None])
        return frame if by_round else frame.droplevel("round")

    def explain(self, who: Any = None, against: Any = None, *, n: int = 10) -> pd.DataFrame:
        """The codes, measurements and attributes that most set `who` apart, clearest first.

        They are compared with `against`, or with all other patients. `inside` and `outside` are
        shares or means, and `effect` is Cohen's h or d. With no `who`, every cohort is explained.
        """
        if who is None:
            names = self._study.names
            tables = [self.explain(name, against, n=n).assign(cohort=name) for name in names]
            table = pd.concat(tables, ignore_index=True)
            return table[["cohort", *table.columns[:-1]]]
        rows, others = self._who(who), None if against is None else self._who(against)
        return explanation.compare(self._features, rows, others, n)

    def course(self, who: Any, against: Any = None, *, n: int = 6) -> pd.DataFrame:
        """How the codes and measurements that set `who` apart run over their journeys."""
        differences = self.explain(who, against, n=10 * n)
        return explanation.course(self._features, self._who(who), differences, n)

    def typical(self, who: Any, n: int = 5) -> pd.Index:
        """The most typical of these patients, the most typical first."""
        return self._ids(neighbours.typical(self._study.round.metric.embedding, self._who(who), n))

    def similar(self, who: Any, n: int = 20, among: Patients = None) -> pd.Index:
        """The other patients most like these, the most alike first."""
        embedding = self._study.round.metric.embedding
        pool = np.arange(len(embedding)) if among is None else self._rows(among)
        return self._ids(neighbours.similar(embedding, self._who(who), n, pool))

    def matching(self, query: str) -> pd.Index:
        """The patients who meet a query such as `"I50* & age>=65 & sex=F"` or `"heart failure"`."""
        return self._ids(search.matching(self._features, query))

    def suggest_name(self, who: Any) -> str | None:
        """A name from what most sets these patients apart; None if nothing does."""
        study = self._study
        taken = {*study.names, *study.feedback.groups} - {who if isinstance(who, str) else None}
        return explanation.suggest_name(self._features, self._who(who), taken)

    def suggest(self, n: int = 20, among: Patients = None) -> pd.DataFrame:
        """The unlinked patients whose group it would teach most to know, best first."""
        if not isinstance(n, Integral) or n < 1:
            raise ValueError(f"Ask for one patient or more, not {n!r}.")
        study, pool = self._study, None if among is None else self._rows(among)
        latest = study.round
        rows, priority = learning.suggest(
            latest.metric, latest.cohorts, study.feedback.links, n, pool, seed=study.seed
        )
        table = pd.concat([self.labels_.iloc[rows], self.confidence_.iloc[rows]], axis=1)
        return table.assign(priority=priority)

    def describe(
        self,
        who: Any,
        *,
        attributes: Sequence[str] = (),
        max_rules: int = 3,
        max_conditions: int = 3,
    ) -> Definition:
        """Short inclusion rules for `who`, over codes, measurements and the `attributes` named."""
        attributes = [attributes] if isinstance(attributes, str) else attributes
        rows, known = self._who(who), self.journeys_.attributes
        for name in attributes:
            if name not in known:
                raise ValueError(f"No attribute {name!r}.{did_you_mean(name, known)}")
        seed = self._study.seed
        return covering.define(self._features, rows, attributes, max_rules, max_conditions, seed)

    def to_records(self) -> Records:
        """A record for each patient: codes, mean measurements, attributes and `cohort`."""
        return as_records(self._features, self.labels_)

    def to_frame(self) -> pd.DataFrame:
        """Each patient's `cohort`, `confidence` and `group`."""
        feedback = self._study.feedback
        group = pd.Categorical.from_codes(
            feedback.links.group_of(len(self.journeys_)), list(feedback.groups)
        )
        return pd.concat([self.labels_, self.confidence_], axis=1).assign(group=group)

    def to_csv(self, path: FilePath) -> None:
        """Write `to_frame()` for a spreadsheet, with no text that it could run as a formula."""
        with replacing(path) as file:
            file.write(csv_bytes(self.to_frame(), "patient"))

    def to_python(self) -> str:
        """A script that goes from `journeys` through the same feedback to the same cohorts."""
        return journal.as_python(self._study, self.journeys_.ids)

    def export_feedback(self, path: FilePath) -> None:
        """Write the groups, links and every step as JSON, with patient ids, for `replay`."""
        with replacing(path) as file:
            file.write(journal.as_json(self._study, self.journeys_.ids).encode())

    @classmethod
    def replay(cls, path: FilePath, journeys: Journeys, **params: Any) -> Self:
        """Fit the journeys and repeat exported feedback, round by round."""
        settings, calls = journal.read(path)
        model = cls(**settings | params).fit(journeys)
        for call in calls:
            getattr(model, call["call"])(*call.get("arguments", ()), **call.get("options", {}))
        return model

    def save(self, path: FilePath) -> None:
        """Write the study to one file. It holds results for each patient, but no ids or events."""
        study_file.save(path, self._study, self.journeys_, self.n_cohorts)

    @classmethod
    def load(cls, path: FilePath, journeys: Journeys, *, device: str = "auto") -> Self:
        """Reopen a study with the journeys it was made from. Loading never runs code."""
        study, n_cohorts = study_file.load(path, checked_journeys(journeys), _device(device))
        model = cls(**study.settings, device=device).set_params(n_cohorts=n_cohorts)
        model._begin(journeys, Trail(study))
        return model

    def _begin(self, journeys: Journeys, trail: Trail) -> None:
        self.__dict__.pop("_features", None)
        self.__dict__.update(journeys_=journeys, _trail=trail)
        self._announce()

    @cached_property
    def _features(self) -> Features:
        self._study  # noqa: B018  (raises if there has been no fit)
        return Features(self.journeys_)

    def _who(self, who: Any) -> Rows:
        return self._study.members(who) if isinstance(who, str) else self._rows(who)


def checked_journeys(journeys: Journeys) -> Journeys:
    if not isinstance(journeys, Journeys):
        raise TypeError(
            f"Expected Journeys, not {type(journeys).__name__}. Wrap a table as "
            "Journeys(table, patient=..., time=..., codes=...)."
        )
    return journeys


def checked_count(n_cohorts: int | None, n_patients: int) -> int | None:
    if n_cohorts is None:
        return None
    if not isinstance(n_cohorts, Integral) or not 1 <= n_cohorts <= MOST_COHORTS:
        raise ValueError(
            f"The number of cohorts must be a whole number from 1 to {MOST_COHORTS}, or None to "
            f"have it chosen; not {n_cohorts!r}."
        )
    if n_cohorts > n_patients:
        raise ValueError(f"Too few patients ({n_patients}) for {n_cohorts} cohorts. Ask for fewer.")
    return int(n_cohorts)


def _device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=name)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"torch cannot use the device {name!r}. Try 'auto' or 'cpu'.") from error
    return name
