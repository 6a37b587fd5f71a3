"""Runs a miner at a chosen pace, and keeps what there is to show."""

import threading
import time
from collections.abc import Callable
from typing import Any

from idml_widget.data.records import Records
from idml_widget.progress import Job, Progress
from idml_widget.rules.miner import CuckooRuleMiner
from idml_widget.rules.run import Searching
from idml_widget.widgets.rules.result import Digest, Result, digest_of

_SNAPSHOT_SECONDS = 0.15
_NAP_SECONDS = 0.02
_EARLIER_RUNS = 6


class Runner:
    """The view's thread sets `state` and `pace`; the worker's thread reads them between steps."""

    def __init__(self, miner: CuckooRuleMiner, pace: float | None) -> None:
        self.miner = miner
        self.pace = pace
        self.state = "idle"
        """One of idle, running, paused and stopping."""
        self.kind = ""
        """What is under way: "run", "continue" or "steer", which goes at full speed and leaves the
        old rules on show."""
        self.hurried = False
        """Whether a cell is waiting for the result, so that nobody watches the pace."""
        self.steps = 0
        """Generations to take although paused."""
        self.earlier: tuple[Result, ...] = ()
        self.tested: set[str] = set()
        """Each different set-up that was run anew, and so spent a 5% of its own."""
        self.others: dict[str, Records] = {}
        """The records to replicate the short list on, by name."""
        self._digest: Digest | None = None
        self._tried: tuple[Result | None, object] = None, None
        self._live: Result | None = None
        self._finished: Result | None = None
        self._lock = threading.Lock()

    @property
    def result(self) -> Result | None:
        """The running search's latest snapshot, or else the miner's rules, however it got them."""
        return self._live or self._miners()

    def is_stale(self, records: Records) -> bool:
        """Whether the miner has rules of other records or settings than these."""
        miner = self.miner
        return hasattr(miner, "findings_") and (
            miner.records_ is not records or bool(miner.changed())
        )

    def digest(self, result: Result | None) -> Digest | None:
        """The short list of a finished result, once it is made."""
        made = self._digest
        return made if made and made.result is result and made.others is self.others else None

    def lacks_digest(self) -> bool:
        """Whether the miner has rules whose short list is not made, and did not fail to be."""
        result, (tried, others) = self._miners(), self._tried
        return result is not None and not (result is tried and others is self.others)

    def digesting(self) -> Job[None]:
        """Make the short list of the miner's rules."""
        if result := self._miners():
            self._tried = result, self.others
            try:
                self._digest = yield from digest_of(result, self.others)
            except GeneratorExit:
                self._tried = None, None
                raise

    def _miners(self) -> Result | None:
        findings = getattr(self.miner, "findings_", None)
        if findings is not None and (not self._finished or self._finished.findings is not findings):
            self._finished = Result.finished(self.miner)
        return self._finished

    def move(self, old: str, new: str) -> bool:
        """Change the state if it is `old`, which it may cease to be at any moment."""
        with self._lock:
            if moves := self.state == old:
                self.state = new
        return moves

    def job(self, make: Callable[[Callable[[], bool]], Job[Any]]) -> Job[None]:
        """Pace the job that `make` builds around a test for "stop now"."""
        previous, earlier, kind = self.result, self.earlier, self.kind
        job = make(lambda: self.state == "stopping")
        shown = due = 0.0
        try:
            self._live = previous if kind == "steer" else None
            for progress in job:
                if not isinstance(progress, Searching) or progress.run is None:
                    yield progress
                    continue
                if kind == "steer":
                    yield Progress("Searching again", progress.done, progress.total)
                    continue
                if kind == "run" and previous and len(previous.history) and self._live is None:
                    self.earlier = (*earlier, previous)[-_EARLIER_RUNS:]
                now, run, last = time.monotonic(), progress.run, progress.total or 0
                plain = Progress(progress.stage, progress.done, last)
                fresh = now - shown > _SNAPSHOT_SECONDS or progress.done == last
                if fresh:
                    self._show(Result.live(run, last))
                    shown = now
                yield plain
                began = due or now
                while progress.done < last and (wait := self._wait(began)) > 0:
                    if not fresh and wait > _SNAPSHOT_SECONDS:
                        self._show(Result.live(run, last))
                        fresh = True
                    time.sleep(min(wait, _NAP_SECONDS))
                    yield plain
                due = time.monotonic()
            earlier = self.earlier
            for result in (previous, self._miners()) if kind == "run" else ():
                if result and result.findings.is_tested:
                    self.tested.add(result.set_up)
            yield from self.digesting()
        except BaseException:
            self.earlier = earlier
            raise
        finally:
            job.close()
            with self._lock:
                self.miner.so_far = None
                self._live, self.state, self.kind, self.steps = None, "idle", "", 0

    def _show(self, live: Result) -> None:
        self._live, self.miner.so_far = live, (live.findings, live.history)

    def _wait(self, began: float) -> float:
        """Seconds until the generation after the one that began then."""
        if self.state == "paused":
            if not self.steps:
                return float("inf")
            self.steps -= 1
        elif self.state == "running" and self.pace and not self.hurried:
            return began + 1 / self.pace - time.monotonic()
        return 0.0
