"""UMAP in a worker process that all models share.

A process, because importing and compiling UMAP can hold the interpreter for a minute, and because
two threads inside parallel numba code abort the kernel.
"""

import inspect
import signal
import threading
import warnings
import weakref
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor
from numpy.typing import NDArray
from tqdm import tqdm

from idml_widget.progress import Job, Progress

NEIGHBOURS = 15


@dataclass
class _Process:
    pool: ProcessPoolExecutor
    task: Future[Any] | None = None
    compiled: bool = False


_lock = threading.RLock()
_process: _Process | None = None
_holders: "weakref.WeakSet[object]" = weakref.WeakSet()


def embed(
    embedding: NDArray[np.float32], start: NDArray[np.float32], epochs: int, seed: int
) -> Job[NDArray[np.float32]]:
    """Move the points at `start` to a UMAP layout of `embedding`."""
    while True:
        # One task at a time, so none is queued for a job that has since been stopped. A task that
        # has begun always runs on: its compiling serves the next.
        with _lock:
            process = _shared_process()
            mine = process.task is None or process.task.done()
            if mine:
                process.task = process.pool.submit(_fit, embedding, start, epochs, seed)
            task = process.task
        assert task is not None
        while not wait([task], timeout=0.02).done and process is _process:
            yield Progress("Drawing the map" if process.compiled else "Preparing UMAP")
        if process is not _process:
            continue  # another widget ended the process under this job
        if isinstance(task.exception(), BrokenProcessPool):
            shut_down()
            raise RuntimeError("UMAP's process ended, perhaps for lack of memory")
        process.compiled = True
        if mine:
            points: NDArray[np.float32] = task.result()
            return points


def hold(holder: object) -> None:
    _holders.add(holder)


def release(holder: object) -> None:
    """End the process if `holder` was the last to hold it."""
    if holder in _holders:
        _holders.discard(holder)
        if not _holders:
            shut_down()


def shut_down() -> None:
    global _process
    with _lock:
        process, _process = _process, None
    if process is not None:
        process.pool.shutdown(kill_workers=True)


def _shared_process() -> _Process:
    global _process
    if _process is None:
        _process = _Process(ProcessPoolExecutor(max_workers=1, initializer=_prepare_worker))
        _process.pool.submit(int)  # starts loky's threads, and with them its exit hook
        # That hook waits for the task in hand. Only one of the same kind can run before it.
        threading._register_atexit(shut_down)  # type: ignore[attr-defined]
    return _process


def _prepare_worker() -> None:
    # loky would take the memory that UMAP's compiled code needs for a leak, and start afresh.
    process_executor._MAX_MEMORY_LEAK_SIZE = 2**62
    tqdm.set_lock(threading.RLock())  # its default is a semaphore, which a killed process leaks
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Jupyter interrupts the whole process group


def _fit(
    embedding: NDArray[np.float32], start: NDArray[np.float32], epochs: int, seed: int
) -> NDArray[np.float32]:
    warnings.simplefilter("ignore")
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    settings: dict[str, Any] = {}
    if "compatibility_layout" in inspect.signature(UMAP).parameters:  # from version 0.6
        settings["compatibility_layout"] = False
    # At these sizes an exact search is quicker than NN-descent, and needs no compiling.
    search = NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute").fit(embedding)
    distances, neighbours = search.kneighbors(embedding)
    mapper = UMAP(
        n_neighbors=NEIGHBOURS,
        min_dist=0.3,  # room to draw a lasso between points
        precomputed_knn=(neighbours.astype(np.int32), distances.astype(np.float32)),
        init=start,
        n_epochs=epochs,
        random_state=seed,
        force_approximation_algorithm=True,
        **settings,
    )
    return np.asarray(mapper.fit_transform(embedding), dtype=np.float32)
