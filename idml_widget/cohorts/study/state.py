"""The state of a cohort study. It is never changed in place, which is what makes undo simple."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from idml_widget.cohorts.learning.arrays import Flags, Floats
from idml_widget.cohorts.learning.lassos import stray_chances
from idml_widget.cohorts.learning.links import Labels, Rows
from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.study.audit import Audit
from idml_widget.cohorts.study.cohorts import Clusters, Cohorts
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.cohorts.study.learner import Learner
from idml_widget.cohorts.study.names import assign_colours, in_order, numbered
from idml_widget.spelling import did_you_mean

FEWEST_CHECKS = 10
ROUNDS = ("refine", "update")


@dataclass(frozen=True, eq=False)
class Step:
    """A call of the model's method of this name, with rows in place of patient ids."""

    method: str
    arguments: tuple[Any, ...]
    options: dict[str, Any] = field(default_factory=dict)
    about: dict[str, tuple[Rows, float]] = field(default_factory=dict)
    """For each cohort that it names and that is no group: some members, and its share of all."""

    @cached_property
    def digest(self) -> bytes:
        """The same for equal calls, also in another process."""
        call = [self.method, self.arguments, self.options]
        text = json.dumps(call, sort_keys=True, default=lambda array: array.tolist())
        return blake2b(text.encode(), digest_size=16).digest()


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the history keeps of a round."""

    labels: Labels
    linked: Flags
    losses: Sequence[float]
    summary: dict[str, float]


@dataclass(frozen=True, eq=False)
class Round:
    """A learned space with its map. Round 0 has had no feedback."""

    learner: Learner
    embedding: Floats
    layout: Layout
    feedback: Feedback
    """What this round was trained on."""
    history: tuple[Outcome, ...]
    names: tuple[str, ...]
    """Of the cohorts at its end."""
    came_from: Labels
    """Each patient's cohort in the round before, as a position in `old_names`."""
    old_names: tuple[str, ...]
    moved: Flags

    @property
    def number(self) -> int:
        return len(self.history) - 1


@dataclass(frozen=True, eq=False)
class Study:
    """The latest round, and the feedback and cohorts as they stand now."""

    round: Round
    feedback: Feedback
    cohorts: Cohorts
    learned: Feedback
    """What the cohorts were formed from. An answer is learned at once, and a lasso in a round."""
    clusters: Clusters | None
    """None in a study of format 1, until it next learns."""
    colours: dict[str, int]
    """Palette positions of cohorts and groups, by name."""
    settings: dict[str, Any]
    """`n_cohorts`, `aspects`, `use_lstm` and `random_state` at the fit."""
    journal: tuple[Step, ...] = ()
    """Every edit and round since."""
    resized: tuple[int, int] | None = None
    """The model's `n_cohorts`, and what splits and merges made of it."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The analyst's names for cohorts that are neither groups nor clusters."""
    checks: dict[int, bool] = field(default_factory=dict)
    """For each answer that was predicted before it was learned, whether rightly."""
    audit: Audit | None = None
    origin: object = field(default_factory=object)
    """Shared by the studies that edits and rounds make of one fit, load or restore."""

    @property
    def labels(self) -> Labels:
        return self.cohorts.labels

    @property
    def names(self) -> tuple[str, ...]:
        return self.cohorts.names

    @property
    def taught(self) -> list[str]:
        """The cohorts that come from groups."""
        return [name for name in self.names if name in self.learned.groups]

    @property
    def exhaustive(self) -> bool:
        """Whether the cohorts that come from groups hold everyone who was not ruled out."""
        taught = np.isin(self.labels, [self.names.index(name) for name in self.taught])
        return len(self.taught) > 1 and bool(
            (taught | self.learned.links.linked(len(taught))).all()
        )

    @property
    def wanted(self) -> int | None:
        """The number of cohorts that was asked for when they were last formed."""
        if self.clusters is not None:
            return self.clusters.wanted
        rounds = [step.options for step in self.journal if step.method in ROUNDS]
        wanted: int | None = [self.settings, *rounds][-1]["n_cohorts"]
        return wanted

    @property
    def updates(self) -> int:
        """How many newer extracts it has taken in."""
        return sum(step.method == "update" for step in self.journal)

    @property
    def seed(self) -> int:
        return seed_of(self.settings)

    @property
    def held_back(self) -> float:
        """The share of the checks that were right; NaN until there are enough."""
        checks = list(self.checks.values())
        return float(np.mean(checks)) if len(checks) >= FEWEST_CHECKS else np.nan

    def look(self, name: str) -> tuple[int, bool]:
        """A palette position, and whether it is pale, as clusters are beside taught cohorts."""
        return self.colours[name], name not in self.feedback.groups and bool(self.taught)

    def named(self, labels: Labels) -> pd.Categorical:
        return named(labels, self.names, self.learned.groups)

    @cached_property
    def stray_chance(self) -> Floats:
        """For each patient, the chance of being in a group only because a lasso caught them."""
        chance = np.zeros(len(self.labels), np.float32)
        for rows in self.feedback.groups.values():
            if (lassoed := np.isin(rows, self.feedback.lassoed)).any():
                chance[rows] = lassoed * stray_chances(self.round.embedding, rows)
        return chance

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

    def unused_group_name(self) -> str:
        return numbered("Group", {*self.feedback.groups, *self.names})

    def with_feedback(self, feedback: Feedback) -> "Study":
        return self if feedback is self.feedback else replace(self, feedback=feedback).coloured()

    def coloured(self) -> "Study":
        colours = assign_colours(self.feedback.groups, in_order(self.names), self.colours)
        return replace(self, colours=colours)


def named(labels: Labels, names: Sequence[str], first: Collection[str]) -> pd.Categorical:
    """Cohorts by name. The categories are in reading order, with the `first` ones first."""
    order = sorted(in_order(names), key=lambda name: name not in first)
    return pd.Categorical.from_codes(labels, names).reorder_categories(order)


def seed_of(settings: dict[str, Any]) -> int:
    """Each round adds its number to the seed, so neighbouring `random_state`s are spread apart."""
    return int(np.random.default_rng(settings["random_state"]).integers(2**31 - 2**16))
