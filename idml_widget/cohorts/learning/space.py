"""From features to the space in which patients are compared before any feedback."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse

from idml_widget.cohorts.learning.arrays import Floats, Ints, Sparse, principal_axes, unit_rows

DIMENSIONS = 128
MAPPED = 64  # the leading ones, which the map and the clusters use
LANDMARKS = 4_000  # patients among whom everyone's neighbours are sought
NEIGHBOURS = 20


@dataclass(frozen=True, eq=False)
class Patients:
    """Journeys in the form that learning reads."""

    features: Sparse  # [patients, features]
    context: Floats  # [patients, dimensions] principal components, partly whitened, in unit rows
    nearby: Floats  # [patients, dimensions] the mean principal components of each one's neighbours

    def __len__(self) -> int:
        return len(self.context)

    def __getitem__(self, rows: Ints) -> "Patients":
        return Patients(self.features[rows], self.context[rows], self.nearby[rows])

    @cached_property
    def points(self) -> Floats:
        """The embedding before any feedback."""
        return unit_rows(self.context[:, :MAPPED])

    @classmethod
    def join(cls, parts: list["Patients"]) -> "Patients":
        return cls(
            sparse.vstack([part.features for part in parts], format="csr"),
            np.vstack([part.context for part in parts]),
            np.vstack([part.nearby for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class Space:
    mean: Floats  # [features]
    total_variance: float
    axes: Floats  # [features, dimensions] principal axes
    variances: Floats  # [dimensions] along them
    landmarks: Patients | None = None

    @classmethod
    def of(cls, features: Sparse) -> "Space":
        mean = features.mean(axis=0, dtype=np.float64)
        total = np.square(features.data, dtype=np.float64).sum() / features.shape[0] - mean @ mean
        space = cls(
            mean.astype(np.float32), max(total, 1e-3), *principal_axes(features, DIMENSIONS)
        )
        landmarks = space.place(features[:: -(-features.shape[0] // LANDMARKS)])
        # Averaged once among the landmarks, so that `nearby` reaches the neighbours' neighbours.
        return replace(
            space, landmarks=replace(space, landmarks=landmarks).place(landmarks.features)
        )

    def place(self, features: Sparse) -> Patients:
        components = features @ self.axes - self.mean @ self.axes
        # Partly whitened, so that the one or two strongest axes do not decide everything.
        context = unit_rows(components * np.maximum(self.variances, 1e-6) ** -0.25)
        if self.landmarks is None:
            return Patients(features, context, components)
        count, nearby = min(NEIGHBOURS, 1 + len(self.landmarks) // 20), []
        for block in np.array_split(context, -(-len(context) // 256)):
            closest = torch.from_numpy(block @ self.landmarks.context.T).topk(count, sorted=False)[
                1
            ]
            nearby.append(self.landmarks.nearby[closest.numpy()].mean(axis=1))
        return Patients(features, context, np.vstack(nearby))
