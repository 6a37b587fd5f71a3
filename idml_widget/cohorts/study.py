"""The state of a cohort study. It is never changed in place, which is what makes undo simple."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts import learning
from idml_widget.cohorts.feedback import Feedback
from idml_widget.cohorts.layout import Layout
from idml_widget.cohorts.links import Labels, Rows
from idml_widget.cohorts.naming import assign_colours, in_order, name_cohorts
from idml_widget.cohorts.scores import links_held
from idml_widget.spelling import did_you_mean


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the history keeps of a round."""

    labels: Labels
    linked: NDArray[np.bool_]
    losses: tuple[float, ...]
    summary: dict[str, float]


@dataclass(frozen=True, eq=False)
class Round:
    """A trained metric with its cohorts and map. Round 0 has had no feedback."""

    metric: learning.Metric
    cohorts: learning.Cohorts
    layout: Layout
    feedback: Feedback
    """What this round was trained on."""
    n_cohorts: int | None
    history: tuple[Outcome, ...]
    came_from: Labels
    """Each patient's cohort in the round before, as a position in `old_names`."""
    old_names: tuple[str, ...]
    moved: NDArray[np.bool_]

    @property
    def number(self) -> int:
        return len(self.history) - 1


@dataclass(frozen=True, eq=False)
class Study:
    """The latest round, and the feedback and names as they stand now."""

    round: Round
    feedback: Feedback
    names: tuple[str, ...]
    """Of the cohorts."""
    colours: dict[str, int] = field(default_factory=dict)
    """Palette positions of cohorts and groups, by name."""
    resized: tuple[int, int] | None = None
    """The `n_cohorts` that was given, and what splits and merges have made of it."""

    @property
    def labels(self) -> Labels:
        return self.round.cohorts.labels

    def named(self, labels: Labels) -> pd.Categorical:
        """Cohorts by name, with the categories in the order people read them in."""
        return pd.Categorical.from_codes(labels, self.names).reorder_categories(
            in_order(self.names)
        )

    @cached_property
    def stray_chance(self) -> NDArray[np.float32]:
        if not self.feedback.groups:
            return np.zeros(len(self.labels), np.float32)
        return learning.stray_chance(self.round.metric, self.feedback.links)

    def strays(self, group: str) -> Rows:
        rows = self.feedback.rows(group)
        return rows[self.stray_chance[rows] > 0.5]

    def members(self, name: str) -> Rows:
        """The patients of the cohort with this name or, failing that, of the group."""
        if name in self.names:
            return np.flatnonzero(self.labels == self.names.index(name))
        if name in self.feedback.groups:
            return self.feedback.groups[name]
        known = [*self.names, *self.feedback.groups]
        raise ValueError(f"No cohort or group {name!r}.{did_you_mean(name, known)}")

    def with_feedback(self, feedback: Feedback) -> "Study":
        if feedback is self.feedback:
            return self
        # A new group takes the colour of the cohort it was drawn from, which then need not change.
        drawn_from = {
            name: self.colours[self.names[np.bincount(self.labels[rows]).argmax()]]
            for name, rows in feedback.groups.items()
        }
        colours = assign_colours(feedback.groups, self.names, drawn_from | self.colours)
        return replace(self, feedback=feedback, colours=colours)

    def renamed(self, old: str, new: str) -> "Study":
        """Rename the group and the cohort called `old`."""
        self.members(old)
        if old == new:
            return self
        for kind, names in (("cohort", self.names), ("group", self.feedback.groups)):
            if old in names and new in names:
                raise ValueError(f"There is already a {kind} named {new!r}.")
        feedback = self.feedback.merge([old], new)
        names = tuple(new if name == old else name for name in self.names)
        colours = assign_colours(feedback.groups, names, {new: self.colours[old]} | self.colours)
        trained = self.round.feedback is self.feedback  # a name is no reason to retrain
        latest = replace(self.round, feedback=feedback) if trained else self.round
        return replace(self, round=latest, feedback=feedback, names=names, colours=colours)


def after_round(
    before: Study | None,
    metric: learning.Metric,
    cohorts: learning.Cohorts,
    *,
    trained_on: Feedback,
    n_cohorts: int | None,
    seed: int,
    losses: Sequence[float] = (),
    held_back: float | None = None,
) -> Study:
    """The study once a round has ended. `before` may hold feedback given while it ran."""
    labels = cohorts.labels
    feedback = before.feedback if before else trained_on
    names = name_cohorts(
        labels, feedback, before.labels if before else None, before.names if before else ()
    )
    came_from, old_names = (before.labels, before.names) if before else (labels, names)

    # A cohort that only took a group's name has not moved: follow the patients, not the names.
    flows = np.zeros((len(old_names), len(names)), np.int64)
    np.add.at(flows, (came_from, labels), 1)
    heir = np.array([
        names.index(name) if name in names else flows[old].argmax()
        for old, name in enumerate(old_names)
    ])  # fmt: skip
    moved = heir[came_from] != labels

    linked = trained_on.links.linked(len(labels))
    summary = {
        "cohorts": len(names),
        "groups": len(trained_on.groups),
        "linked": int(linked.sum()),
        "moved": int(moved.sum()),
        "loss": losses[-1] if losses else np.nan,
        "links_held": links_held(trained_on.links, labels),
        "held_back": np.nan if held_back is None else held_back,
    }
    outcome = Outcome(labels.astype(np.int16), linked, tuple(losses), summary)
    latest = Round(
        metric=metric,
        cohorts=cohorts,
        layout=Layout(metric.embedding, seed, before.round.layout if before else None),
        feedback=trained_on,
        n_cohorts=n_cohorts,
        history=(*(before.round.history if before else ()), outcome),
        came_from=came_from,
        old_names=old_names,
        moved=moved,
    )
    colours = assign_colours(feedback.groups, in_order(names), before.colours if before else {})
    return Study(latest, feedback, names, colours, before.resized if before else None)
