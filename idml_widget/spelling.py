"""The nearest names to one that was misspelt."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

# difflib compares about 200,000 short names a second, and an error should not keep anyone waiting.
_MOST_COMPARED = 200_000


def did_you_mean(wrong: object, known: Iterable[object]) -> str:
    """A sentence to append to an error, with its leading space; empty if nothing is near.

    >>> did_you_mean("patient_id", ["Patient ID", "Date"])
    " Did you mean 'Patient ID'?"
    """
    by_spelling = {str(name).casefold(): name for name in islice(known, _MOST_COMPARED)}
    near = get_close_matches(str(wrong).casefold(), by_spelling, n=3, cutoff=0.5)
    if not near:
        return ""
    return f" Did you mean {' or '.join(repr(by_spelling[name]) for name in near)}?"
