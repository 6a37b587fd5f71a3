"""The base of both widgets: commands in, replies out, and no data in traits."""

import gzip
import inspect
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import anywidget
import numpy as np
from IPython.display import display
from numpy.typing import NDArray

from idml_widget.widgets.bridge import reruns, wire
from idml_widget.widgets.bridge.worker import Worker, WorkerThread

STATIC = Path(__file__).parents[1] / "static"
_UNLOADED = "If no widget shows here, run the notebook. Saved notebooks hold no widget data."


def command[F: Callable[..., Any]](method: F) -> F:
    """Let the view call this method by its name, with keyword arguments."""
    method.is_command = True  # type: ignore[attr-defined]
    return method


@dataclass(frozen=True)
class Section:
    """A part of what the view shows, sent again only when one of its `sources` is a new object."""

    sources: tuple[object, ...]
    build: Callable[[], Any]


def plain_words(error: Exception) -> str:
    """This package raises ValueError for what a user can mend; anything else is named in full."""
    if isinstance(error, ValueError):
        return str(error)
    return f"Something went wrong ({type(error).__name__}: {error})."


class BridgeWidget(anywidget.AnyWidget):
    """Answers each request of a view with a result or an error.

    Synced traits are saved into the notebook file, so data travels only in replies. A subclass
    calls `_serve` with the objects that hold its commands, and lists what it shows in `_sections`.
    Before `__init__` it calls `_predecessor`, and takes up that widget's work.
    """

    _esm: str | Path
    _css: str | Path
    _about = "An interactive widget"
    _place: reruns.Place = None

    def __init__(self) -> None:
        # As plain text: given a file, anywidget ties each widget to a watcher that never lets go.
        self._esm, self._css = str(self._esm), str(self._css)
        self._workers: list[Worker] = []
        self._interrupted: list[Worker] = []
        self._commands: dict[str, Callable[..., Any]] = {}
        self._incoming: dict[str, list[bytes]] = {}
        self._versions: dict[str, tuple[tuple[object, ...], int]] = {}
        self._handling = threading.RLock()  # JupyterLab may run handlers beside a cell
        super().__init__()
        self._serve(self)
        self.on_msg(self._receive)
        reruns.take_place(self, self._place)

    def __repr__(self) -> str:
        return self._about

    def _ipython_display_(self) -> None:
        """The widget, then a line that its view hides: without a kernel, hosts show no view."""
        data, metadata = self._repr_mimebundle_() or ({}, {})
        display(data, metadata=metadata, raw=True)
        html = f'<p class="idml-unloaded">{_UNLOADED}</p>'
        display({"text/html": html, "text/plain": _UNLOADED}, raw=True)

    def wait(self, timeout: float | None = None) -> Self:
        """Block until background work has ended, and raise its error if it failed."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while any(worker.busy for worker in self._workers):  # one job may start another
            for worker in self._workers:
                worker.join(None if deadline is None else max(deadline - time.monotonic(), 0))
        for worker in self._workers:
            if worker.error is not None:
                raise worker.error
        return self

    @command
    def stop(self) -> None:
        """Stop background work, as the Stop button does."""
        for worker in self._workers:
            worker.stop()

    def close(self) -> None:
        """Remove the widget's views and end its workers."""
        for worker in getattr(self, "_workers", ()):  # also called for a half-built widget
            if worker.halt():
                self._interrupted.append(worker)
        super().close()

    @property
    def latest(self) -> Self:
        """This widget or, once its cell has been run again, the one that has its place."""
        heir = reruns.widget_at(self._place)
        return heir if self._is_like(heir) else self

    def _predecessor(self) -> Self | None:
        """Close and return the widget that the running cell built at this point the last time.

        It keeps its place until `__init__`, so that a mistake in the cell loses nothing.
        """
        self._place = reruns.this_place()
        if before := reruns.widget_at(self._place):
            before.close()
        return before if self._is_like(before) else None

    def _is_like(self, other: object) -> bool:
        """Not by `isinstance`: anywidget gives each widget a subclass of its own."""
        return type(other).__name__ == type(self).__name__

    def _add_worker(self) -> Worker:
        self._workers.append(Worker())
        return self._workers[-1]

    def _serve(self, *owners: object) -> None:
        for owner in owners:
            for name in dir(type(owner)):
                if hasattr(inspect.getattr_static(owner, name), "is_command"):
                    self._commands[name.lstrip("_")] = getattr(owner, name)

    def _sections(self) -> dict[str, Section]:
        raise NotImplementedError

    def _is_changing(self) -> bool:
        """Whether a section will change by itself, although no worker is busy."""
        return False

    def _in_words(self, error: Exception) -> str:
        return plain_words(error)

    def _changed(self) -> None:
        """Tell every view to sync. Views that saw a worker start are already polling."""
        if not isinstance(threading.current_thread(), WorkerThread):
            self.send({"changed": True})

    def _receive(self, _widget: object, content: dict[str, Any], buffers: list[Any]) -> None:
        tag = content["tag"]
        with self._handling:
            self._incoming.setdefault(tag, []).append(bytes(buffers[0]))
            if not content["last"]:
                return
            try:
                request = wire.decode(b"".join(self._incoming.pop(tag)))
                reply = wire.encode({"result": self._commands[request["name"]](**request["args"])})
            except Exception as error:
                reply = wire.encode({"error": self._in_words(error)})
        for start in range(0, len(reply), wire.CHUNK_BYTES):
            end = start + wire.CHUNK_BYTES
            self.send({"tag": tag, "last": end >= len(reply)}, [reply[start:end]])
        if content["changes"]:
            self._changed()

    @command
    def _sync(self, have: dict[str, int]) -> dict[str, Any]:
        """The sections that a view lacks, and the state of background work."""
        # Read before the sections: a view that hears "idle" must also get the finished result.
        # Twice over, since a job that starts another may end between two reads.
        running = [worker.progress for worker in self._workers * 2]
        progress = next((progress for progress in running if progress is not None), None)
        poll = progress is not None or self._is_changing()
        error = next((worker.error for worker in self._workers if worker.error), None)
        failure = Section((error,), lambda: error and self._in_words(error))
        sections = {}
        for name, section in {**self._sections(), "failure": failure}.items():
            sources, version = self._versions.get(name, (None, 0))
            if sources is None or list(map(id, sources)) != list(map(id, section.sources)):
                version += 1
                self._versions[name] = (section.sources, version)
            if have.get(name) != version:
                sections[name] = {"version": version, "value": section.build()}
        return {"progress": progress and vars(progress), "poll": poll, "sections": sections}

    @command
    def _ping(self) -> None:
        """Lets a view find out whether the kernel is still there."""

    @command
    def _plotly_js(self) -> NDArray[np.uint8]:
        return np.frombuffer(_gzipped_plotly(), np.uint8)


@cache
def _gzipped_plotly() -> bytes:
    from plotly.offline import get_plotlyjs

    return gzip.compress(get_plotlyjs().encode(), compresslevel=2)
