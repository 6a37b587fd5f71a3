"""Learning runs on one thread.

Its steps are too small to gain from more. And when another process is busy, as UMAP is beside every
round, thread pools that spin while they wait make those steps many times slower.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import torch
from threadpoolctl import ThreadpoolController

from idml_widget.progress import Job

P = ParamSpec("P")
T = TypeVar("T")

_lock = threading.Lock()
_blas_limit = ExitStack()
_holders = 0


@cache
def _pools(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)


@contextmanager
def one_thread() -> Iterator[None]:
    """OpenMP's limit is the calling thread's own. BLAS has one, which the last to leave lifts."""
    global _holders
    torch.get_num_threads()  # a thread's first call sets its OpenMP limit, which would undo ours
    with _lock:
        if not _holders:
            _blas_limit.enter_context(_pools("blas").limit(limits=1))
        _holders += 1
    try:
        with _pools("openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _blas_limit.close()


def steps_on_one_thread(start: Callable[P, Job[T]]) -> Callable[P, Job[T]]:
    """Hold the limit during each step of a job, and never while the job waits."""

    @wraps(start)
    def limited(*args: P.args, **kwargs: P.kwargs) -> Job[T]:
        job = start(*args, **kwargs)
        while True:
            try:
                with one_thread():
                    progress = next(job)
            except StopIteration as end:
                result: T = end.value
                return result
            yield progress

    return limited
