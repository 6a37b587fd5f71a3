"""Feedback that contradicts earlier feedback, and the ways to settle it."""

from idml_widget.cohorts.learning.links import Rows
from idml_widget.data.summary import counted

type Side = str | Rows
"""One end of a cannot-link: a group's name, or patients who need not belong together."""

WAYS_OUT = ("move", "skip", "merge", "unlink")


class LinkConflict(ValueError):
    """New feedback contradicts earlier feedback. Nothing was changed.

    Attributes
    ----------
    cause : str
        The contradiction, in words.
    ways_out : dict
        Each value of `on_conflict` that settles it, and what it does.
    """

    def __init__(self, cause: str, ways_out: dict[str, str]) -> None:
        super().__init__(cause, ways_out)
        self.cause, self.ways_out = cause, ways_out

    def __str__(self) -> str:
        ways = "".join(f"\n  on_conflict={way!r}: {does}" for way, does in self.ways_out.items())
        return f"{self.cause} Repeat the call with:{ways}"


def describe(side: Side) -> str:
    return repr(side) if isinstance(side, str) else f"a list of {counted(len(side), 'patient')}"
