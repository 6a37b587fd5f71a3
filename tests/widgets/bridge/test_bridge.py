import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from idml_widget.progress import Progress
from idml_widget.widgets.bridge import wire
from idml_widget.widgets.bridge.widget import BridgeWidget, Section, command
from tests.widgets.view import Refused, View


class Toy(BridgeWidget):
    _esm = _css = "/* no view */\n"

    def __init__(self):
        super().__init__()
        self.worker, self.shown = self._add_worker(), ["first"]

    @command
    def echo(self, value):
        return value

    @command
    def divide(self, by):
        return 1 / by

    def _sections(self):
        return {"shown": Section((self.shown,), lambda: self.shown)}


@given(
    st.text(), st.lists(arrays(st.sampled_from(["u1", "u2", "i4", "f4", "f8"]), st.integers(0, 9)))
)
def test_a_message_survives_the_wire(text, sent):
    message = wire.decode(wire.encode({"text": text, "arrays": sent, "nan": np.float32("nan")}))
    assert (message["text"], message["nan"]) == (text, None)
    assert [(a.dtype, a.tobytes()) for a in message["arrays"]] == [
        (a.dtype, a.tobytes()) for a in sent
    ]


def test_a_large_reply_travels_in_chunks_that_colab_carries():
    view, large = View(Toy()), np.arange(1_000_000, dtype=np.int32)
    np.testing.assert_array_equal(view.call("echo", value=large), large)
    assert max(len(buffers[0]) for _, buffers in view.messages) * 4 / 3 < 1_000_000


def test_an_error_is_a_reply_and_only_commands_can_be_called():
    view = View(Toy())
    with pytest.raises(Refused, match="ZeroDivisionError"):
        view.call("divide", by=0)
    with pytest.raises(Refused):
        view.call("close")
    assert view.call("divide", by=2) == 0.5


def test_each_view_gets_only_the_sections_it_lacks():
    toy = Toy()
    view = View(toy)
    assert (view.sync(), view.sync()) == ({"shown", "failure"}, set())
    toy.shown = ["second"]
    assert view.sync() == {"shown"}
    assert View(toy).sync() == {"shown", "failure"}


def test_work_shows_progress_sends_nothing_and_stops():
    toy, started = Toy(), threading.Event()
    view = View(toy)

    def endless():
        while True:
            yield Progress("Spinning", 1, 2)
            toy._changed()
            started.set()

    toy.worker.start(endless(), "Starting")
    started.wait()
    assert view.messages == []
    view.sync()
    assert view.state["progress"]["stage"] == "Spinning"
    with pytest.raises(TimeoutError):
        toy.wait(0.01)
    with pytest.raises(ValueError, match="still running"):
        toy.worker.start(endless(), "Again")
    view.call("stop")
    toy.wait()
    view.sync()
    assert view.state["progress"] is None


def test_a_failed_job_shows_in_the_view_and_raises_from_wait():
    def failing():
        yield Progress("Trying")
        raise ValueError("Too few patients.")

    toy = Toy()
    view = View(toy)
    toy.worker.start(failing(), "Starting")
    with pytest.raises(ValueError, match="Too few"):
        toy.wait()
    view.sync()
    assert view.state["failure"] == "Too few patients."
