"""Keeping a study's file up to date."""

import threading
import time
from pathlib import Path

from idml_widget.cohorts.methods.snapshot import Snapshot
from idml_widget.cohorts.saving import study_file
from idml_widget.widgets.bridge.worker import WorkerThread

_REST = 3  # times as long as the last save took, so that a large study's saves leave time to work


class Autosave:
    """Writes the latest snapshot on a thread, which Python waits for when it exits."""

    def __init__(self, path: Path, opened: Snapshot | None = None) -> None:
        self.path = path
        self.error: Exception | None = None
        """Why the last save failed, if it did. The next change tries again."""
        self._due: Snapshot | None = None
        self._written = opened and _identity(opened)
        self._stamp = self._stamp_now() if opened else None
        self._thread: threading.Thread | None = None
        self._lock, self._hurry = threading.Lock(), threading.Event()

    @property
    def busy(self) -> bool:
        return self._due is not None

    @property
    def is_own(self) -> bool:
        """Whether the file is as this left it."""
        return self._stamp == self._stamp_now()

    def save(self, now: Snapshot) -> None:
        with self._lock:
            if self._due is None and _identity(now) == self._written and self.is_own:
                self.error = None
                return
            self._due = now
            if self._thread is None:
                self._thread = WorkerThread(target=self._drain, daemon=False)
                self._thread.start()

    def flush(self) -> None:
        """Block until what is due is written."""
        self._hurry.set()
        if thread := self._thread:
            thread.join()
        self._hurry.clear()

    def _drain(self) -> None:
        while True:
            with self._lock:
                if (now := self._due) is None:
                    self._thread = None
                    return
            began = time.monotonic()
            self._write(now)
            with self._lock:
                if self._due is now:
                    self._due = None
            self._hurry.wait(_REST * (time.monotonic() - began))

    def _write(self, now: Snapshot) -> None:
        # An undo takes work out of the file on purpose. Another study or another writer does not.
        goes_on = self._written and self._written[0] is now.study.origin and self.is_own
        identity = _identity(now)
        try:
            study_file.save(
                self.path, now.study, now.journeys, now.n_cohorts, now.aspects, keep=not goes_on
            )
            self._written, self._stamp, self.error = identity, self._stamp_now(), None
        except Exception as error:
            self.error = error

    def _stamp_now(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size


def _identity(now: Snapshot) -> tuple[object, ...]:
    study = now.study
    return study.origin, study, now.n_cohorts, now.aspects, study.round.layout.points is None
