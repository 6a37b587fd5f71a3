import threading

import pytest

import idml_widget as iw
from tests.widgets.view import View


@pytest.fixture(scope="module")
def records():
    return iw.read_nis(iw.datasets.make_discharges(20_000, random_state=0))


@pytest.fixture
def show():
    views = []

    def view_of(*arguments, **options):
        views.append(View(iw.RuleWidget(*arguments, **({"pace": None} | options))))
        views[-1].sync()
        if views[-1].widget._runner.state == "idle":
            views[-1].widget.wait()
            views[-1].sync()
        return views[-1]

    yield view_of
    for view in views:
        view.widget.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("idml")]
