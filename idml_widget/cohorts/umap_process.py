"""UMAP in a worker process that all models share.

A process, because importing and compiling UMAP can hold the interpreter for a minute, and because
two threads inside parallel numba code abort the kernel.
"""

import inspect
import os
import signal
import threading
import warnings
import weakref
from concurrent.futures import Future, wait
from typing import Any

import numpy as np
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from numpy.typing import NDArray

from idml_widget.progress import Job, Progress

NEIGHBOURS = 15
# Up to here an exact search is quicker than NN-descent, and needs no compiling.
_MOST_FOR_EXACT_SEARCH = 30_000

_lock = threading.RLock()
_pool: ProcessPoolExecutor | None = None
_compiled = False
_holders: "weakref.WeakSet[object]" = weakref.WeakSet()


def embed(
    embedding: NDArray[np.float32], start: NDArray[np.float32], epochs: int, seed: int
) -> Job[NDArray[np.float32]]:
    """Move the points at `start` to a UMAP layout of `embedding`."""
    global _compiled
    while True:
        pool, future = _submit(embedding, start, epochs, seed)
        try:
            while not wait([future], timeout=0.02).done and pool is _pool:
                yield Progress("Drawing the map" if _compiled else "Preparing UMAP")
        finally:
            if not future.done():
                future.cancel()  # one that has begun goes on: its compiling will serve the next
        if pool is not _pool:
            continue  # another widget closed the pool under this job
        try:
            points: NDArray[np.float32] = future.result()
        except BrokenProcessPool as error:
            shut_down()
            raise RuntimeError("UMAP's process ended, perhaps for lack of memory") from error
        _compiled = True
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
    global _pool, _compiled
    with _lock:
        pool, _pool, _compiled = _pool, None, False
    if pool is not None:
        pool.shutdown(kill_workers=True)


def _submit(*arguments: Any) -> tuple[ProcessPoolExecutor, Future[Any]]:
    global _pool
    with _lock:
        if _pool is not None:
            return _pool, _pool.submit(_fit, *arguments)
        _pool = ProcessPoolExecutor(max_workers=1, initializer=_keep_out_of_the_way)
        future = _pool.submit(_fit, *arguments)
        # At exit loky waits for the task in hand. This hook is the only one that runs before it.
        threading._register_atexit(shut_down)  # type: ignore[attr-defined]
        return _pool, future


def _keep_out_of_the_way() -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # compiling must not slow a round that the analyst is waiting for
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
    if len(embedding) <= _MOST_FOR_EXACT_SEARCH:
        search = NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute").fit(embedding)
        distances, neighbours = search.kneighbors(embedding)
        settings["precomputed_knn"] = (neighbours.astype(np.int32), distances.astype(np.float32))
    mapper = UMAP(
        n_neighbors=NEIGHBOURS,
        min_dist=0.3,  # room to draw a lasso between points
        init=start,
        n_epochs=epochs,
        random_state=seed,
        force_approximation_algorithm=True,
        **settings,
    )
    return np.asarray(mapper.fit_transform(embedding), dtype=np.float32)
