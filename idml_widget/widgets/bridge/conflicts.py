"""Links that contradict earlier ones; js/ui/conflicts.ts offers the ways out."""

from collections.abc import Callable
from typing import Any, TypeAlias

from idml_widget.cohorts.study.conflicts import LinkConflict

Conflict: TypeAlias = dict[str, Any] | None


def conflict_of(edit: Callable[[], object]) -> Conflict:
    """Run an edit. A conflict is a question for the analyst, not an error, so it is the result."""
    try:
        edit()
    except LinkConflict as conflict:
        return {"cause": conflict.cause, "waysOut": conflict.ways_out}
    return None
