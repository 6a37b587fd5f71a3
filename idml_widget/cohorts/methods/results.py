"""The results of a study, by patient id."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from idml_widget.cohorts.criteria.as_records import as_records
from idml_widget.cohorts.explain import agreement
from idml_widget.cohorts.learning import guidance
from idml_widget.cohorts.learning.aspects import weigh_aspects
from idml_widget.cohorts.methods.analyses import Analyses
from idml_widget.cohorts.methods.explanations import Patients
from idml_widget.cohorts.saving import feedback_file, study_file
from idml_widget.cohorts.study import new_patients
from idml_widget.cohorts.study.cohorts import Cohorts
from idml_widget.cohorts.study.state import Study, named
from idml_widget.data.journeys import Journeys, checked_journeys
from idml_widget.data.records import Records
from idml_widget.progress import finish
from idml_widget.spreadsheet import csv_bytes
from idml_widget.storage import FilePath, replacing, warn_of_kept


class Results(Analyses):
    """The cohorts and the feedback by patient id, for other patients, and as files."""

    @property
    def journeys_(self) -> Journeys:
        return self.snapshot().journeys

    @property
    def groups_(self) -> dict[str, pd.Index]:
        """The patient ids of each must-link group."""
        now = self.snapshot()
        return {name: now.ids(rows) for name, rows in now.study.feedback.groups.items()}

    @property
    def cannot_links_(self) -> list[tuple[Any, ...]]:
        """The two sides of each cannot-link: a group's name or a list of ids."""
        now = self.snapshot()
        return [
            tuple(side if isinstance(side, str) else now.ids(side).tolist() for side in pair)
            for pair in now.study.feedback.apart
        ]

    @property
    def answers_(self) -> pd.Series:
        """The group of each patient who was answered for, or None."""
        now = self.snapshot()
        feedback = now.study.feedback
        group = feedback.links.group_of(len(now.journeys))[feedback.answered]
        names = np.array([*feedback.groups, None], object)
        return pd.Series(names[group], now.ids(feedback.answered), object, "answer")

    @property
    def audit_answers_(self) -> pd.Series:
        """The answers given in audits, as `answer` takes them."""
        now = self.snapshot()
        answers = now.study.audit.answers if now.study.audit else {}
        return pd.Series(list(answers.values()), now.ids(list(answers)), object, "answer")

    @property
    def reasons_(self) -> dict[str, list[str]]:
        """The reasons given for each group that has any."""
        return {
            name: list(queries) for name, queries in self.snapshot().study.feedback.reasons.items()
        }

    @property
    def covers_everyone_(self) -> bool:
        return self.snapshot().study.feedback.covers

    @property
    def aspects_(self) -> pd.Series:
        """What likeness was based on in the last round, with the weight of each aspect."""
        now = self.snapshot()
        weights = weigh_aspects(now.journeys, now.study.round.learner.aspects)
        return pd.Series(weights, name="weight").rename_axis("aspect")

    @property
    def has_structure_(self) -> bool:
        """Whether the codes and values of these patients go together more than by chance."""
        clusters = self.snapshot().study.clusters
        return clusters is None or clusters.signal > 0

    @property
    def labels_(self) -> pd.Series:
        """Each patient's cohort, by name."""
        now = self.snapshot()
        study = now.study
        return pd.Series(study.named(study.labels), now.journeys.ids, name="cohort")

    @property
    def n_cohorts_(self) -> int:
        return len(self.snapshot().study.names)

    @property
    def confidence_(self) -> pd.Series:
        """The chance that each patient belongs in their cohort."""
        now = self.snapshot()
        confidence = now.study.cohorts.confidence
        return pd.Series(confidence, now.journeys.ids, name="confidence", copy=True)

    @property
    def chances_(self) -> pd.DataFrame:
        """Each patient's chance of belonging in each cohort. A row sums to 1."""
        now = self.snapshot()
        return _chances(now.study.cohorts, now.study, now.journeys)

    @property
    def embedding_(self) -> pd.DataFrame:
        """Each patient in the learned space, where the cohorts are found."""
        now = self.snapshot()
        return pd.DataFrame(now.study.round.embedding, now.journeys.ids, copy=True)

    @property
    def layout_(self) -> pd.DataFrame:
        """`x` and `y` on the UMAP map, computed on first use."""
        now = self.snapshot()
        points = finish(now.study.round.layout.draw(), verbose=now.verbose)
        return pd.DataFrame(points, now.journeys.ids, ["x", "y"], copy=True)

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each round, from round 0, before any feedback."""
        summaries = [outcome.summary for outcome in self.snapshot().study.round.history]
        return pd.DataFrame(summaries).rename_axis("round")

    @property
    def losses_(self) -> list[float]:
        """The LSTM's loss at each step of the last round; empty unless `use_lstm="only"`."""
        return list(self.snapshot().study.round.history[-1].losses)

    @property
    def moves_(self) -> pd.DataFrame:
        """The patients who changed cohort in the last round, with `before` and `after`.

        After `update` the new patients are listed too, with "(new)" before.
        """
        now = self.snapshot()
        latest = now.study.round
        before = np.array(latest.old_names, object)[latest.came_from]
        after = named(latest.history[-1].labels, latest.names, latest.feedback.groups)
        return pd.DataFrame({"before": before, "after": after}, now.journeys.ids)[latest.moved]

    @property
    def strays_(self) -> pd.DataFrame:
        """Lassoed patients who probably do not belong there, with `group` and `chance`."""
        now = self.snapshot()
        study = now.study
        found = [(row, name) for name in study.feedback.groups for row in study.strays(name)]
        rows = [row for row, _ in found]
        chance = study.stray_chance[rows]
        columns = {"group": [name for _, name in found], "chance": chance}
        return pd.DataFrame(columns, now.ids(rows)).sort_values("chance", ascending=False)

    def transform(self, journeys: Journeys) -> pd.DataFrame:
        """Embed other patients in the learned space. Codes that `fit` never saw are ignored."""
        study = self.snapshot().study
        others = new_patients.describe(study, checked_journeys(journeys))
        return pd.DataFrame(new_patients.transform(study, others), journeys.ids)

    def predict(self, journeys: Journeys) -> pd.Series:
        """The cohorts of other patients, from their journeys alone."""
        study = self.snapshot().study
        found = new_patients.predict(
            study, new_patients.describe(study, checked_journeys(journeys))
        )
        return pd.Series(
            named(found.labels, found.names, study.learned.groups), journeys.ids, name="cohort"
        )

    def predict_proba(self, journeys: Journeys) -> pd.DataFrame:
        """Other patients' chances of belonging in each cohort."""
        study = self.snapshot().study
        found = new_patients.predict(
            study, new_patients.describe(study, checked_journeys(journeys))
        )
        return _chances(found, study, journeys)

    def evaluate(self, truth: Any, *, by_round: bool = False) -> pd.DataFrame:
        """NMI, ARI and purity against reference labels, which never reach training.

        `truth` is a Series indexed by patient id, or an attribute's name. The row "all" scores all
        patients with a label, and "unlinked" those that the round's feedback did not mention.
        """
        now = self.snapshot()
        study, labels = now.study, agreement.reference_labels(truth, now.journeys)
        states = [(study.labels, study.learned.links.linked(len(labels)))]
        if by_round:
            states = [(outcome.labels, outcome.linked) for outcome in study.round.history]
        table = {
            (number, who): agreement.agreement(labels[among], cohorts[among])
            for number, (cohorts, linked) in enumerate(states)
            for who, among in (("all", cohorts >= 0), ("unlinked", (cohorts >= 0) & ~linked))
        }
        frame = pd.DataFrame.from_dict(table, orient="index").rename_axis(["round", None])
        return frame if by_round else frame.droplevel("round")

    def suggest(self, n: int = 20, among: Patients = None) -> pd.DataFrame:
        """The unlinked patients whose group it would teach most to know, best first."""
        now = self.snapshot()
        if not isinstance(n, Integral) or n < 1:
            raise ValueError(f"Ask for one patient or more, not {n!r}.")
        study, free = now.study, ~now.study.feedback.links.linked(len(now.journeys))
        rows = np.flatnonzero(free) if among is None else (pool := now.rows(among))[free[pool]]
        taught = [study.names.index(name) for name in study.taught]
        chances, priority = study.cohorts.chances[:, taught], np.zeros(0)
        if len(rows):
            rows, priority = guidance.suggest(
                study.round.embedding,
                chances,
                rows,
                min(n, len(rows)),
                study.exhaustive,
                study.seed,
            )
        columns = {
            "cohort": study.named(study.labels[rows]),
            "confidence": study.cohorts.confidence[rows],
        }
        return pd.DataFrame(columns | {"priority": priority}, now.ids(rows))

    def to_records(self) -> Records:
        """A record for each patient: codes, mean measurements, attributes and `cohort`."""
        now = self.snapshot()
        return as_records(now.features, now.labels_)

    def to_frame(self) -> pd.DataFrame:
        """Each patient's `cohort`, `confidence` and `group`."""
        now = self.snapshot()
        feedback = now.study.feedback
        group = pd.Categorical.from_codes(
            feedback.links.group_of(len(now.journeys)), list(feedback.groups)
        )
        return pd.concat([now.labels_, now.confidence_], axis=1).assign(group=group)

    def to_csv(self, path: FilePath) -> None:
        """Write `to_frame()` for a spreadsheet, with no text that it could run as a formula."""
        with replacing(path) as file:
            file.write(csv_bytes(self.snapshot().to_frame(), "patient"))

    def to_python(self) -> str:
        """A script that goes from `journeys` through the same feedback to the same cohorts."""
        now = self.snapshot()
        return feedback_file.as_python(now.study, now.journeys.ids)

    def export_feedback(self, path: FilePath) -> None:
        """Write the groups, links and every step as JSON, with patient ids, for `replay`.

        A file with work that the new one lacks is kept beside it, as `save` does.
        """
        now = self.snapshot()
        warn_of_kept(path, feedback_file.write(path, now.study, now.journeys.ids))

    def save(self, path: FilePath) -> None:
        """Write the study to one file. It holds results for each patient, but no ids or events.

        A file with work that this study lacks is kept, as study.earlier-1.idml, with a warning.
        """
        now = self.snapshot()
        kept = study_file.save(path, now.study, now.journeys, now.n_cohorts, now.aspects)
        warn_of_kept(path, kept)


def _chances(cohorts: Cohorts, study: Study, journeys: Journeys) -> pd.DataFrame:
    order = named(cohorts.labels[:0], cohorts.names, study.learned.groups).categories
    return pd.DataFrame(cohorts.chances, journeys.ids, cohorts.names)[order].copy()
