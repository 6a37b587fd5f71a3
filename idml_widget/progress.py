"""Long jobs as generators, so that one piece of logic serves both a script and a widget."""

import sys
from collections.abc import Generator
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """How far a job has come. `total` is None where the length of the stage is unknown."""

    stage: str
    done: int = 0
    total: int | None = None
    loss: float | None = None


type Job[T] = Generator[Progress, None, T]
"""Yields between short steps and returns its result. Closing it early changes nothing."""


def finish[T](job: Job[T], *, verbose: bool = False) -> T:
    """Run a job to its end. If `verbose`, a stage that lasts over half a second gets a bar."""
    from tqdm import tqdm

    # A notebook paints stderr pink, and keeps the band once the bar is erased.
    stream = sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr
    bar = None
    try:
        while True:
            progress = next(job)
            if not verbose:
                continue
            if bar is None or bar.desc != progress.stage:
                if bar is not None:
                    bar.close()
                look = "{l_bar}{bar:20}| {elapsed}" if progress.total else "{desc}: {elapsed}"
                bar = tqdm(
                    desc=progress.stage,
                    total=progress.total,
                    bar_format=look,
                    delay=0.5,
                    leave=False,
                    file=stream,
                )
            bar.update(progress.done - bar.n)
    except StopIteration as end:
        result: T = end.value
        return result
    finally:
        job.close()
        if bar is not None:
            bar.close()
