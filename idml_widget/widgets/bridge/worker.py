"""A job on a background thread."""

import atexit
import threading
import weakref
from typing import Any

from idml_widget.progress import Job, Progress

_workers: "weakref.WeakSet[Worker]" = weakref.WeakSet()


class WorkerThread(threading.Thread):
    """A type of its own, so that code can tell when it runs in the background."""


class Worker:
    """Runs one job at a time. It sends nothing to the view: Colab drops messages from threads."""

    def __init__(self) -> None:
        self.progress: Progress | None = None
        """The running job's latest snapshot; None when idle."""
        self.error: Exception | None = None
        """Why the last job failed, if it did."""
        self._stop, self._cut_short = threading.Event(), False
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        _workers.add(self)

    @property
    def busy(self) -> bool:
        return self.progress is not None

    def start(self, job: Job[Any], stage: str) -> None:
        """Run `job`, showing `stage` until its first snapshot."""
        with self._lock:
            if self.busy:
                raise ValueError("Work is still running. Wait for it to end, or press Stop.")
            self.progress, self.error = Progress(stage), None
            self._stop.clear()
            self._cut_short = False
            self._thread = WorkerThread(target=self._drain, args=(job,), daemon=True)
            self._thread.start()

    def stop(self) -> None:
        """Close the job after its present step."""
        self._stop.set()

    def halt(self) -> bool:
        """Stop the job and wait for that. True if it was cut short, and by this call."""
        stopped = self._stop.is_set()
        self.stop()
        self.join()
        return self._cut_short and not stopped

    def join(self, timeout: float | None = None) -> None:
        """Block until the job has ended."""
        thread = self._thread
        if thread is not None and thread is not threading.current_thread():
            thread.join(timeout)
            if thread.is_alive():
                raise TimeoutError("The widget is still working.")

    def _drain(self, job: Job[Any]) -> None:
        try:
            for self.progress in job:
                if self._stop.is_set():
                    self._cut_short = True
                    job.close()
        except Exception as error:
            self.error = error
        finally:
            self.progress = None


@atexit.register
def _end_workers() -> None:
    # A daemon thread that is inside torch or numba when Python exits aborts the process.
    for worker in list(_workers):
        worker.halt()
