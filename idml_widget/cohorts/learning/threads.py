"""Learning keeps BLAS and torch on one thread, and shares out blocks of patients instead.

Its steps are too small to gain from those libraries' threads. And when other work is running, as
a map is beside a round, pools that spin while they wait make the steps many times slower.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

import torch
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from idml_widget.progress import Job, Progress

MOST_THREADS = 4  # more would mostly wait for the interpreter

_LIMITED_BY = {"thread": ["openmp", "mkl"], "process": ["openblas", "blis", "flexiblas"]}

_lock = threading.Lock()
_blas_limit: Any = None
_holders = 0


@cache
def _pools(scope: str) -> ThreadpoolController:
    return ThreadpoolController().select(internal_api=_LIMITED_BY[scope])


def _count_holder(change: int) -> None:
    """OpenBLAS has one limit for the process: the first holder lowers it, and the last lifts it."""
    global _holders, _blas_limit
    # threadpoolctl ignores other threads until the one that set a limit leaves some `with` of its.
    with _lock, _pools("thread").limit():
        if not _holders:
            _blas_limit = _pools("process").limit(limits=1)
        _holders += change
        if not _holders:
            _blas_limit.restore_original_limits()


@contextmanager
def one_thread() -> Iterator[None]:
    torch.get_num_threads()  # a thread's first call sets its OpenMP limit, which would undo ours
    _count_holder(+1)
    try:
        with _pools("thread").limit(limits=1):
            yield
    finally:
        _count_holder(-1)


def steps_on_one_thread[**P, T](start: Callable[P, Job[T]]) -> Callable[P, Job[T]]:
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


def in_blocks[T](work: Callable[[slice], T], count: int, size: int, stage: str) -> Job[list[T]]:
    """`work` on equal blocks of up to `size` out of `count` rows, several blocks to a step.

    The blocks, and so the results, are the same for any number of cores.
    """
    n_blocks = min(2 * -(-count // (2 * size)), count)  # even, so two cores end together
    blocks = [slice(count * i // n_blocks, count * (i + 1) // n_blocks) for i in range(n_blocks)]
    results: list[T] = []
    n_threads = min(cpu_count(), MOST_THREADS)
    with ThreadPoolExecutor(n_threads) as pool:
        for first in range(0, n_blocks, n_threads):
            yield Progress(stage, blocks[first].start, count)
            results += pool.map(one_thread()(work), blocks[first : first + n_threads])
    return results
