"""A stand-in for a kernel whose cells can be run again."""

import threading

from idml_widget.progress import Progress
from idml_widget.widgets.bridge import reruns
from idml_widget.widgets.cohort import kept
from tests.widgets.view import View


class Notebook:
    def __init__(self, monkeypatch):
        self.monkeypatch, self.cell, self.widgets = monkeypatch, None, []
        monkeypatch.setattr(reruns, "this_place", lambda: (self.cell, 1))

    def run(self, cell, kind, *arguments, **options):
        """Run a cell that builds a widget, and return a view of it."""
        self.cell = cell
        self.widgets.append(kind(*arguments, **options))
        return View(self.widgets[-1])

    def restart(self):
        for widget in self.widgets:
            widget.close()
        self.widgets.clear()
        reruns._showing.clear()
        kept._kept.clear()

    def gate(self, owner, name):
        """An event, at first set. While it is clear, the job `owner.name` waits at its start."""
        job, is_open = getattr(owner, name), threading.Event()

        def gated(*arguments, **options):
            while not is_open.wait(0.002):
                self.reached.set()
                yield Progress("Held")
            return (yield from job(*arguments, **options))

        is_open.set()
        self.reached = threading.Event()
        self.monkeypatch.setattr(owner, name, gated)
        return is_open
