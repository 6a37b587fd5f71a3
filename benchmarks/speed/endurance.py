"""Whether a long sitting leaks memory or threads."""

from pathlib import Path

import psutil

from benchmarks.speed.in_lab import SET_UP, notebook_of
from tests.browser.cohort_page import CohortPage


def leaks(n: int, folder: Path) -> None:
    with notebook_of(folder, "widget = iw.CohortWidget(data)\nwidget") as notebook:
        kernel = psutil.Process(
            notebook.python("os.getpid()", after=f"{SET_UP}\ndata = journeys({n})")
        )

        def report(when: str) -> None:
            notebook.python(after="widget.wait(); import gc; gc.collect()")
            megabytes, threads = kernel.memory_info().rss / 1e6, kernel.num_threads()
            print(f"  {when:<24}{megabytes:6.0f} MB, {threads} threads")

        notebook.run_all()
        CohortPage(notebook).settle()
        notebook.python(after="teach(widget.model)")
        for rounds in range(1, 201):
            notebook.python(after="widget.retrain(); widget.wait()")
            if rounds in (25, 100, 200):  # undo holds the last 20
                report(f"after {rounds} rounds")
        for reruns in range(1, 51):
            notebook.run_all()
            notebook.widget()
            if reruns in (10, 50):
                report(f"after {reruns} reruns")
