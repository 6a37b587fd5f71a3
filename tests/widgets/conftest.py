import pytest

from idml_widget.widgets.cohort import kept
from tests.widgets.notebook import Notebook


@pytest.fixture(autouse=True)
def no_earlier_studies():
    kept._kept.clear()


@pytest.fixture
def notebook(monkeypatch):
    notebook = Notebook(monkeypatch)
    yield notebook
    notebook.restart()
