"""The map: two coordinates a patient, aligned from round to round."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes

from idml_widget.cohorts.map import landmarks, umap
from idml_widget.progress import Job

type Points = NDArray[np.float32]

_MOST_FOR_UMAP, _LANDMARKS = 8_000, 3_000
# Epochs and learning rate. A later map starts from the one before, and small steps keep it close.
_FIRST, _LATER = (300, 0.5), (80, 0.25)
# Rounds that nobody looked at are mapped when a later one is, so that the map is the same with or
# without a widget. Past this many points in all, they are passed over.
_MOST_CAUGHT_UP = 50_000


class Layout:
    """One round's map. UMAP runs when asked, starting from the round before."""

    def __init__(self, embedding: NDArray[np.float32], seed: int, before: "Layout | None") -> None:
        self.points: Points | None = None
        """The finished map."""
        self._embedding, self._seed = embedding, seed
        self._backlog: int = 0
        if (
            before is not None and before.points is None
        ):  # a small map costs as much as 1,000 points
            self._backlog = before._backlog + max(len(embedding), 1_000)
            if self._backlog > _MOST_CAUGHT_UP:
                self._backlog, before = before._backlog, before._before
        self._before: Layout | None = before

    def to_state(self) -> dict[str, Any]:
        """The map or, if it is not drawn yet, what it will be drawn from."""
        state: dict[str, Any] = {"points": self.points, "seed": self._seed, "before": None}
        if before := self._before:
            embedding = before._embedding if before.points is None else None
            state["before"] = before.to_state() | {"embedding": embedding}
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any], embedding: NDArray[np.float32]) -> "Layout":
        before = state["before"] and cls.from_state(state["before"], state["before"]["embedding"])
        layout = cls(embedding, state["seed"], before)
        layout.points = state["points"]
        return layout

    @cached_property
    def sketch(self) -> Points:
        """The two principal components: at hand at once, and shown until UMAP is ready."""
        centred = self._embedding - self._embedding.mean(axis=0, dtype=np.float64)
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
        before = self._before
        return aligned(centred @ axes[:, :2], before.stand_in()[0] if before else None)

    def stand_in(self) -> tuple[Points, bool]:
        """The best map there is now, and whether UMAP drew it, for this round or the last."""
        for layout in (self, self._before):
            if layout is not None and layout.points is not None:
                return layout.points, True
        return self.sketch, False

    def draw(self) -> Job[Points]:
        """Compute `points`, if that is still to do."""
        before = self._before
        if self.points is not None:
            return self.points
        start = self.sketch if before is None else (yield from before.draw())
        sample = np.arange(len(start))
        if sampled := len(sample) > _MOST_FOR_UMAP:  # the same patients in every round
            sample = np.random.default_rng(self._seed).choice(sample, _LANDMARKS, replace=False)
        # UMAP spreads identical rows into a cloud, so each is placed once.
        rows = np.ascontiguousarray(self._embedding[sample])
        as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        _, first, copy_of = np.unique(as_bytes, return_index=True, return_inverse=True)
        if len(first) <= umap.NEIGHBOURS + 1:
            points = self.sketch
        else:
            epochs, rate = _FIRST if before is None else _LATER
            # Patients land among the wrong landmarks unless unlike landmarks are well parted.
            repulsion = 5.0 if sampled else 2.0
            points = yield from umap.embed(
                rows[first], start[sample[first]], epochs, rate, repulsion, self._seed
            )
            if sampled:
                points = yield from landmarks.place(self._embedding, rows[first], points)
            else:
                points = points[copy_of]
        self.points, self._before = aligned(points, start), None
        return self.points


def aligned(points: NDArray[Any], target: Points | None) -> Points:
    """Centre the points, scale them to unit spread, and turn or mirror them to match `target`.

    In double precision, then rounded: BLAS sums in an order that depends on its threads, and UMAP
    would make a different map of a start that differs in the last bit.
    """
    points = points - points.mean(axis=0, dtype=np.float64)
    spread = np.sqrt((points**2).sum(axis=1).mean())
    points = points / spread if spread > 1e-6 else np.zeros_like(points)
    if target is not None:
        points = points @ orthogonal_procrustes(points, target)[0]
    return np.ascontiguousarray(points.round(5), dtype=np.float32)
