"""What an analyst has put into a study, so that nothing replaces work which it lacks."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from idml_widget.cohorts.study.state import Step, Study


@dataclass(frozen=True)
class Work:
    """False if there is none: the study is as a fit gives it."""

    steps: tuple[Hashable, ...] = ()
    audited: frozenset[Hashable] = frozenset()

    @classmethod
    def of(cls, study: Study) -> "Work":
        return cls.of_parts(study.journal, study.audit.answers if study.audit else ())

    @classmethod
    def of_parts(cls, journal: Iterable[Step], audited: Iterable[int]) -> "Work":
        return cls(tuple(step.digest for step in journal), frozenset(audited))

    def __bool__(self) -> bool:
        return bool(self.steps or self.audited)

    def holds(self, other: "Work") -> bool:
        """Whether this is the other, or went on from it."""
        return self.steps[: len(other.steps)] == other.steps and other.audited <= self.audited
