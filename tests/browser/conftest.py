import pytest

from tests.browser.lab import running_lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A missing browser is an error here, never a skip."""
    with running_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def open_notebook(lab):
    """Opens a notebook of the given cells and runs them."""
    opened = []

    def open_and_run(*cells):
        opened.append(lab.open(*cells))
        opened[-1].run_all()
        return opened[-1]

    yield open_and_run
    for notebook in opened:
        notebook.close()
        assert notebook.problems == []
