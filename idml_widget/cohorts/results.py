"""Everything that can be read from a study, by patient id."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from idml_widget.cohorts import learning
from idml_widget.cohorts.criteria import covering
from idml_widget.cohorts.criteria.as_records import as_records
from idml_widget.cohorts.criteria.definition import Definition
from idml_widget.cohorts.criteria.query import matching
from idml_widget.cohorts.explain import agreement, differences, neighbours
from idml_widget.cohorts.saving import feedback_file, study_file
from idml_widget.data.journeys import Journeys, checked_journeys
from idml_widget.data.records import Records
from idml_widget.progress import finish
from idml_widget.spelling import did_you_mean
from idml_widget.spreadsheet import csv_bytes
from idml_widget.storage import FilePath, replacing

if TYPE_CHECKING:
    from idml_widget.cohorts.snapshot import Snapshot

Patients: TypeAlias = Any
"""Patient ids, a boolean Series indexed by id, or one id."""


class Results:
    """The reading methods of a `CohortModel` and of its snapshots.

    Each takes one snapshot, so a round that ends meanwhile cannot mix two studies in its answer.
    """

    def snapshot(self) -> "Snapshot":
        raise NotImplementedError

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
        """How sure each patient's cohort is, from 0 to 1."""
        now = self.snapshot()
        confidence = now.study.round.cohorts.confidence
        return pd.Series(confidence, now.journeys.ids, name="confidence", copy=True)

    @property
    def embedding_(self) -> pd.DataFrame:
        """Each patient in the learned space, where the cohorts are found."""
        now = self.snapshot()
        return pd.DataFrame(now.study.round.metric.embedding, now.journeys.ids, copy=True)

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
        """The training loss at each step of the last round."""
        return list(self.snapshot().study.round.history[-1].losses)

    @property
    def moves_(self) -> pd.DataFrame:
        """The patients who changed cohort in the last round, with `before` and `after`."""
        now = self.snapshot()
        latest = now.study.round
        before = np.array(latest.old_names, object)[latest.came_from]
        return now.labels_.to_frame("after").assign(before=before).iloc[latest.moved, ::-1]

    @property
    def strays_(self) -> pd.DataFrame:
        """Grouped patients who probably do not belong there, with `group` and `chance`."""
        now = self.snapshot()
        study = now.study
        found = [(row, name) for name in study.feedback.groups for row in study.strays(name)]
        rows = [row for row, _ in found]
        chance = study.judgement.stray_chance[rows]
        columns = {"group": [name for _, name in found], "chance": chance}
        return pd.DataFrame(columns, now.ids(rows)).sort_values("chance", ascending=False)

    def transform(self, journeys: Journeys) -> pd.DataFrame:
        """Embed other patients in the learned space. Codes that `fit` never saw are ignored."""
        metric = self.snapshot().study.round.metric
        return pd.DataFrame(metric.transform(checked_journeys(journeys)), journeys.ids)

    def predict(self, journeys: Journeys) -> pd.Series:
        """The cohorts of other patients, from their journeys alone."""
        now = self.snapshot()
        study = now.study
        labels = study.round.cohorts.assign(now.transform(journeys).to_numpy())
        return pd.Series(study.named(labels), journeys.ids, name="cohort")

    def evaluate(self, truth: Any, *, by_round: bool = False) -> pd.DataFrame:
        """NMI, ARI and purity against reference labels, which never reach training.

        `truth` is a Series indexed by patient id, or an attribute's name. The row "all" scores all
        patients with a label, and "unlinked" those that the round's feedback did not mention.
        """
        now = self.snapshot()
        history = now.study.round.history
        labels = agreement.reference_labels(truth, now.journeys)
        table = {
            (number, who): agreement.agreement(labels[among], outcome.labels[among])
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
        now = self.snapshot()
        if who is None:
            names = now.study.names
            tables = [now.explain(name, against, n=n).assign(cohort=name) for name in names]
            table = pd.concat(tables, ignore_index=True)
            return table[["cohort", *table.columns[:-1]]]
        rows, others = now.who(who), None if against is None else now.who(against)
        return differences.compare(now.features, rows, others, n)

    def course(self, who: Any, against: Any = None, *, n: int = 6) -> pd.DataFrame:
        """How the codes and measurements that set `who` apart run over their journeys."""
        now = self.snapshot()
        explained = now.explain(who, against, n=10 * n)
        return differences.course(now.features, now.who(who), explained, n)

    def typical(self, who: Any, n: int = 5) -> pd.Index:
        """The most typical of these patients, the most typical first."""
        now = self.snapshot()
        return now.ids(neighbours.typical(now.study.round.metric.embedding, now.who(who), n))

    def similar(self, who: Any, n: int = 20, among: Patients = None) -> pd.Index:
        """The other patients most like these, the most alike first."""
        now = self.snapshot()
        embedding = now.study.round.metric.embedding
        pool = np.arange(len(embedding)) if among is None else now.rows(among)
        return now.ids(neighbours.similar(embedding, now.who(who), n, pool))

    def matching(self, query: str) -> pd.Index:
        """The patients who meet a query such as `"I50* & age>=65 & sex=F"` or `"heart failure"`."""
        now = self.snapshot()
        return now.ids(matching(now.features, query))

    def suggest_name(self, who: Any) -> str | None:
        """A name from what most sets these patients apart; None if nothing does."""
        now = self.snapshot()
        study = now.study
        taken = {*study.names, *study.feedback.groups} - {who if isinstance(who, str) else None}
        return differences.suggest_name(now.features, now.who(who), taken)

    def suggest(self, n: int = 20, among: Patients = None) -> pd.DataFrame:
        """The unlinked patients whose group it would teach most to know, best first."""
        now = self.snapshot()
        if not isinstance(n, Integral) or n < 1:
            raise ValueError(f"Ask for one patient or more, not {n!r}.")
        study, pool = now.study, None if among is None else now.rows(among)
        latest = study.round
        rows, priority = learning.suggest(
            latest.metric, latest.cohorts, study.feedback.links, n, pool, seed=study.seed
        )
        table = pd.concat([now.labels_.iloc[rows], now.confidence_.iloc[rows]], axis=1)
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
        now = self.snapshot()
        attributes = [attributes] if isinstance(attributes, str) else attributes
        rows, known = now.who(who), now.journeys.attributes
        for name in attributes:
            if name not in known:
                raise ValueError(f"No attribute {name!r}.{did_you_mean(name, known)}")
        seed = now.study.seed
        return covering.define(now.features, rows, attributes, max_rules, max_conditions, seed)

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
        """Write the groups, links and every step as JSON, with patient ids, for `replay`."""
        now = self.snapshot()
        with replacing(path) as file:
            file.write(feedback_file.as_json(now.study, now.journeys.ids).encode())

    def save(self, path: FilePath) -> None:
        """Write the study to one file. It holds results for each patient, but no ids or events."""
        now = self.snapshot()
        study_file.save(path, now.study, now.journeys, now.n_cohorts)
