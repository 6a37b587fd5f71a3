"""The one process in which all models run UMAP.

A process, because importing and compiling UMAP can hold the interpreter for a minute, and because
two threads inside parallel numba code abort the kernel. A plain child and not a pool, because it
must be killed in mid-task when its widget closes, and must never hold up Python's exit.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idml_widget.cohorts.map import umap_worker
from idml_widget.progress import Job, Progress


class _Process:
    def __init__(self) -> None:
        self.child = subprocess.Popen(
            [sys.executable, "-m", umap_worker.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"},
        )
        self.compiled = False
        self.task: Future[Any] = Future()
        """Gives a layout, the text of an error, or None if the process has ended."""
        self.task.set_result(None)

    def submit(self, *arguments: Any) -> None:
        self.task = Future()
        threading.Thread(target=self._ask, args=(self.task, arguments), daemon=True).start()

    def _ask(self, task: Future[Any], arguments: tuple[Any, ...]) -> None:
        assert self.child.stdin and self.child.stdout
        answer = None
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            pickle.dump(arguments, self.child.stdin)
            self.child.stdin.flush()
            answer, self.compiled = pickle.load(self.child.stdout), True
        task.set_result(answer)


_lock = threading.Lock()
_process: _Process | None = None
_holders: "weakref.WeakSet[object]" = weakref.WeakSet()


def embed(
    embedding: NDArray[np.float32],
    start: NDArray[np.float32],
    first: bool,
    landmarks: bool,
    seed: int,
) -> Job[NDArray[np.float32]]:
    """Move the points at `start` to a UMAP layout of `embedding`."""
    global _process
    while True:
        # One task at a time, so none is queued for a job that has since been stopped. A task that
        # has begun runs on: its compiling serves the next.
        with _lock:
            process = _process = _process or _Process()
            if mine := process.task.done():
                process.submit(embedding, start, first, landmarks, seed)
            task = process.task
        while not wait([task], timeout=0.02).done:
            yield Progress("Drawing the map" if process.compiled else "Preparing UMAP")
        answer = task.result()
        if answer is None and process is _process:
            shut_down()
            raise RuntimeError("UMAP's process ended, perhaps for lack of memory")
        if mine and isinstance(answer, str):
            raise RuntimeError(f"UMAP failed with {answer}")
        if mine and answer is not None:
            return np.asarray(answer)


def hold(holder: object) -> None:
    _holders.add(holder)


def release(holder: object) -> None:
    """End the process if `holder` was the last to hold it."""
    if holder in _holders:
        _holders.discard(holder)
        if not _holders:
            shut_down()


@atexit.register
def shut_down() -> None:
    """A job that was using the process starts another."""
    global _process
    with _lock:
        process, _process = _process, None
    if process is not None:
        with suppress(BrokenPipeError), process.child as child:
            child.kill()
            wait([process.task])
