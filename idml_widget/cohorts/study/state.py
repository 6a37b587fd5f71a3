"""The state of a cohort study. It is never changed in place, which is what makes undo simple."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idml_widget.cohorts import learning
from idml_widget.cohorts.learning.links import Labels, Rows
from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.cohorts.study.names import assign_colours, in_order, numbered
from idml_widget.spelling import did_you_mean


@dataclass(frozen=True, eq=False)
class Step:
    """A call of the model's method of this name, with rows in place of patient ids."""

    method: str
    arguments: tuple[Any, ...]
    ways: tuple[str, ...] = ()
    """Its `on_conflict`."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the history keeps of a round."""

    labels: Labels
    linked: NDArray[np.bool_]
    losses: Sequence[float]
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
    colours: dict[str, int]
    """Palette positions of cohorts and groups, by name."""
    settings: dict[str, Any]
    """`n_cohorts`, `use_lstm` and `random_state` at the fit."""
    journal: tuple[Step, ...]
    """Every edit and round since."""
    resized: tuple[int | None, int] | None = None
    """The model's `n_cohorts`, and what splits and merges made of it: for one round, if None."""

    @property
    def labels(self) -> Labels:
        return self.round.cohorts.labels

    @property
    def seed(self) -> int:
        return seed_of(self.settings)

    def named(self, labels: Labels) -> pd.Categorical:
        """Cohorts by name, with the categories in the order people read them in."""
        return pd.Categorical.from_codes(labels, self.names).reorder_categories(
            in_order(self.names)
        )

    @property
    def judgement(self) -> learning.Judgement:
        return learning.judge(self.round.metric, self.feedback.links)

    def strays(self, group: str) -> Rows:
        return self.judgement.strays(self.feedback.rows(group))

    def members(self, name: str) -> Rows:
        """The patients of the cohort with this name or, failing that, of the group."""
        if name in self.names:
            return np.flatnonzero(self.labels == self.names.index(name))
        if name in self.feedback.groups:
            return self.feedback.groups[name]
        known = [*self.names, *self.feedback.groups]
        raise ValueError(f"No cohort or group {name!r}.{did_you_mean(name, known)}")

    def unused_group_name(self) -> str:
        return numbered("Group", {*self.feedback.groups, *self.names})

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


def seed_of(settings: dict[str, Any]) -> int:
    """Each round adds its number to the seed, so neighbouring `random_state`s are spread apart."""
    return int(np.random.default_rng(settings["random_state"]).integers(2**31 - 2**16))
