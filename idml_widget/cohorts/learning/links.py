"""Feedback as training sees it: sets of rows, and which sets must stay apart."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Rows = NDArray[np.int64]
"""Positions of patients in their `Journeys`, sorted and distinct."""
type Labels = NDArray[np.integer[Any]]
"""A cohort or other class for each patient, by its position."""
NOBODY: Rows = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Links:
    """Must-link groups and cannot-links, never expanded into pairs.

    The first `n_groups` of `sets` are the must-link groups, which share no patient. Any later set
    is one side of a cannot-link that was given as a list of patients: its members are not linked
    to each other, and may also be in a group. No set is empty.

    For each `(a, b)` in `apart`, no patient of `sets[a]` belongs with any patient of `sets[b]`.
    """

    sets: tuple[Rows, ...] = ()
    n_groups: int = 0
    apart: tuple[tuple[int, int], ...] = ()
    outside: tuple[Rows, ...] = ()
    """For each group, the patients known not to belong in it."""
    lassoed: Rows = field(default_factory=lambda: NOBODY)
    """Members who were caught as a patch of the map. The others were picked one by one."""
    asked: Rows = field(default_factory=lambda: NOBODY)
    """Patients who were answered for whatever their kind, unlike examples that were sought out."""
    reasons: tuple[int, ...] = ()
    """The group of each reason."""

    @property
    def groups(self) -> tuple[Rows, ...]:
        return self.sets[: self.n_groups]

    def group_of(self, n_patients: int) -> NDArray[np.int64]:
        """Each patient's must-link group, or -1."""
        group = np.full(n_patients, -1)
        for index, rows in enumerate(self.groups):
            group[rows] = index
        return group

    def linked(self, n_patients: int) -> NDArray[np.bool_]:
        """Whether the analyst has said anything about each patient."""
        linked = np.zeros(n_patients, dtype=bool)
        for rows in (*self.sets, *self.outside):
            linked[rows] = True
        return linked

    def sample_pairs(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Rows, Rows, NDArray[np.bool_]]:
        """Random linked pairs, and whether each is a must-link. Both kinds are equally likely."""
        together = [(rows, rows) for rows in self.groups]
        apart = [(self.sets[a], self.sets[b]) for a, b in self.apart]
        apart += [pair for pair in zip(self.groups, self.outside, strict=True) if len(pair[1])]
        must = rng.random(n) < bool(together) / (bool(together) + bool(apart))
        sides = [(kind := together if m else apart)[rng.integers(len(kind))] for m in must]
        first, second = np.array([[rows[rng.integers(len(rows))] for rows in s] for s in sides]).T
        return first, second, must


def links_held(links: Links, cohorts: Labels) -> float:
    """Share of linked pairs that the cohorts satisfy, from counts; NaN if there are no pairs."""
    counts = [np.bincount(cohorts[rows], minlength=cohorts.max() + 1) for rows in links.sets]
    held = pairs = 0
    for members in counts[: links.n_groups]:
        held += int((members * (members - 1)).sum() // 2)
        pairs += int(members.sum() * (members.sum() - 1) // 2)
    for a, b in links.apart:
        across = int(counts[a].sum() * counts[b].sum())
        held += across - int(counts[a] @ counts[b])
        pairs += across
    return held / pairs if pairs else np.nan
