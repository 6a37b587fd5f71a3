"""How this package's loops are compiled.

A student's first search waits for the compiler, about a second for every hundred lines. So only
the loops over records are compiled, and whatever works on whole rules is left to numpy.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import int64, njit
from numba.extending import intrinsic

# Without numba's runtime no array can be allocated, but none is reference-counted either, which
# would take most of the time of loops that pass tuples of arrays around.
_LEAN = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """For a function that Python calls. It writes its results into arrays that it is given."""
    try:
        return cast(F, njit(cache=True, nogil=True, **_LEAN)(function))
    except RuntimeError:  # no folder can be written to, so each process compiles for itself
        return cast(F, njit(nogil=True, **_LEAN)(function))


inlined = njit(no_cpython_wrapper=True, forceinline=True, **_LEAN)
"""For a small function that only compiled code calls. It is compiled once for each mix of
integer types and literals that it is given, so callers cast to one."""


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits in a uint64, by the processor's own instruction."""
    return int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])
