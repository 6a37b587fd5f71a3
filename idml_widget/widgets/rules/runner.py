"""Runs a miner at a chosen pace, and keeps what there is to show."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress
from idml_widget.rules.miner import CuckooRuleMiner
from idml_widget.rules.results.findings import Findings
from idml_widget.rules.run import Run, Searching

_SNAPSHOT_SECONDS = 0.15
_NAP_SECONDS = 0.02
_EARLIER_RUNS = 6


@dataclass(frozen=True, eq=False)
class Result:
    """What the view shows of a run. One with `until`, its last generation, is still searching."""

    records: Records
    settings: dict[str, Any]
    findings: Findings
    history: pd.DataFrame
    until: int | None = None
    searched: int = 0


class Runner:
    """The view's thread sets `state` and `pace`; the worker's thread reads them between steps."""

    def __init__(self, miner: CuckooRuleMiner, pace: float | None) -> None:
        self.miner = miner
        self.pace = pace
        self.state = "idle"
        """One of idle, running, paused and stopping."""
        self.steps = 0
        """Generations to take although paused."""
        self.earlier: tuple[Result, ...] = ()
        self._live: Result | None = None
        self._finished: Result | None = None
        self._lock = threading.Lock()

    @property
    def result(self) -> Result | None:
        """The running search's latest snapshot, or else the miner's rules, however it got them."""
        if (live := self._live) is not None:
            return live
        findings = getattr(self.miner, "findings_", None)
        if findings is not None and (not self._finished or self._finished.findings is not findings):
            run = self.miner.run_
            self._finished = Result(run.records, run.settings, findings, run.history())
        return self._finished

    def move(self, old: str, new: str) -> bool:
        """Change the state if it is `old`, which it may cease to be at any moment."""
        with self._lock:
            if moves := self.state == old:
                self.state = new
        return moves

    def job(self, make: Callable[[Callable[[], bool]], Job[Any]], anew: bool) -> Job[None]:
        """Pace the job that `make` builds around a test for "stop now"."""
        previous, earlier = self.result, self.earlier
        job = make(lambda: self.state == "stopping")
        shown = due = 0.0
        try:
            for progress in job:
                if not isinstance(progress, Searching) or progress.run is None:
                    yield progress
                    continue
                if anew and previous and len(previous.history) and self._live is None:
                    self.earlier = (*earlier, previous)[-_EARLIER_RUNS:]
                now, run, last = time.monotonic(), progress.run, progress.total or 0
                plain = Progress(progress.stage, progress.done, last)
                fresh = now - shown > _SNAPSHOT_SECONDS or progress.done == last
                if fresh:
                    self._live, shown = _snapshot(run, last), now
                yield plain
                began = due or now
                while progress.done < last and (wait := self._wait(began)) > 0:
                    if not fresh and wait > _SNAPSHOT_SECONDS:
                        self._live, fresh = _snapshot(run, last), True
                    time.sleep(min(wait, _NAP_SECONDS))
                    yield plain
                due = time.monotonic()
        except BaseException:
            self.earlier = earlier
            raise
        finally:
            job.close()
            with self._lock:
                self._live, self.state, self.steps = None, "idle", 0

    def _wait(self, began: float) -> float:
        """Seconds until the generation after the one that began then."""
        if self.state == "paused":
            if not self.steps:
                return float("inf")
            self.steps -= 1
        elif self.state == "running" and self.pace:
            return began + 1 / self.pace - time.monotonic()
        return 0.0


def _snapshot(run: Run, until: int) -> Result:
    searched = len(run.search.index.record_starts) - 1
    return Result(run.records, run.settings, run.so_far(), run.history(), until, searched)
