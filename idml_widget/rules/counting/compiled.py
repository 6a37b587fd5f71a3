"""How this package's loops are compiled."""

from typing import Any

from numba import int64, njit
from numba.extending import intrinsic

# Without numba's runtime no array can be allocated, but none is reference-counted either, which
# would take most of the time of loops that pass tuples of arrays around.
_LEAN = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

kernel = njit(cache=True, nogil=True, **_LEAN)
"""For a function that Python calls. It writes its results into arrays that it is given."""

inlined = njit(no_cpython_wrapper=True, forceinline=True, **_LEAN)
"""For a small function that only compiled code calls."""

called = njit(no_cpython_wrapper=True, **_LEAN)
"""For a large one: copying it into each caller would double the time to compile."""


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits in a uint64, by the processor's own instruction."""
    return int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])
