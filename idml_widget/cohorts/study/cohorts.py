"""Each patient's cluster before feedback, and their cohort after it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from idml_widget.cohorts.learning.arrays import Floats, Ints
from idml_widget.cohorts.learning.links import Labels


@dataclass(frozen=True, eq=False)
class Clusters:
    """Every patient's cluster before feedback. Merged clusters have the same name."""

    labels: Labels
    names: tuple[str, ...]
    wanted: int | None
    """How many cohorts there should be in all."""
    signal: float
    """How clear the structure of the data is, from 0 (none) to 1."""


@dataclass(frozen=True, eq=False)
class Cohorts:
    labels: Labels
    names: tuple[str, ...]
    chances: Floats  # [patients, cohorts]

    @cached_property
    def confidence(self) -> Floats:
        return self.chances[np.arange(len(self.labels)), self.labels]

    @classmethod
    def of(
        cls, labels: Ints, names: list[str], chances: Floats, keep_empty: bool = False
    ) -> "Cohorts":
        """Columns of one name are pooled, and those with no patient are left out."""
        sizes = np.bincount(labels, minlength=len(names))
        used = tuple(
            dict.fromkeys(
                name for name, size in zip(names, sizes, strict=True) if size or keep_empty
            )
        )
        pooling = np.equal.outer(np.array(names, object), np.array(used, object)).astype(np.float32)
        pooled = chances.astype(np.float32) @ pooling + np.float32(1e-9)
        pooled /= pooled.sum(axis=1, keepdims=True)
        return cls(pooling.argmax(axis=1).astype(np.int16)[labels], used, pooled)
