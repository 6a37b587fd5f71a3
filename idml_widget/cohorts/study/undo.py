"""Undo and redo over whole studies."""

from collections.abc import Callable
from dataclasses import dataclass

from idml_widget.cohorts.study.state import Study

# Each round holds an embedding of every patient; an edit of the feedback holds next to nothing.
MOST_ROUNDS, MOST_STEPS = 20, 500
MOST_BYTES = 2**29  # of chances, which each answer makes anew


@dataclass(frozen=True)
class UndoHistory:
    """The present study, and the named steps that lead to it and away from it."""

    study: Study
    past: tuple[tuple[str, Study], ...] = ()
    future: tuple[tuple[str, Study], ...] = ()

    def then(self, step: str, study: Study) -> "UndoHistory":
        if study is self.study:
            return self
        past = (*self.past, (step, self.study))[-MOST_STEPS:]
        if study.cohorts is not self.study.cohorts or study.round is not self.study.round:
            most = max(MOST_ROUNDS, MOST_BYTES // study.cohorts.chances.nbytes)
            while (
                len({id(kept.round.embedding) for _, kept in past}) > MOST_ROUNDS
                or len({id(kept.cohorts.chances) for _, kept in past}) > most
            ):
                past = past[1:]
        return UndoHistory(study, past)

    def mapped(self, change: Callable[[Study], Study]) -> "UndoHistory":
        past, future = (
            tuple((step, change(study)) for step, study in steps)
            for steps in (self.past, self.future)
        )
        return UndoHistory(change(self.study), past, future)

    def back(self) -> "UndoHistory":
        if not self.past:
            raise ValueError("There is nothing to undo.")
        step, study = self.past[-1]
        return UndoHistory(study, self.past[:-1], ((step, self.study), *self.future))

    def forward(self) -> "UndoHistory":
        if not self.future:
            raise ValueError("There is nothing to redo.")
        step, study = self.future[0]
        return UndoHistory(study, (*self.past, (step, self.study)), self.future[1:])
