"""Links that contradict earlier ones; js/ui/conflicts.ts offers the ways out."""

from collections.abc import Callable
from typing import Any

from idml_widget.cohorts.study.conflicts import LinkConflict

type Conflict = dict[str, Any] | None


def question(cause: str, ways_out: dict[str, str]) -> Conflict:
    """The view repeats its command with the chosen key of `ways_out` added to `ways`."""
    return {"cause": cause, "waysOut": ways_out}


def conflict_of(edit: Callable[[], object]) -> Conflict:
    """Run an edit. A conflict is a question for the analyst, not an error, so it is the result."""
    try:
        edit()
    except LinkConflict as conflict:
        return question(conflict.cause, conflict.ways_out)
    return None
