"""One JupyterLab and one kernel serve all the browser tests. Each test runs its own cell."""

import pytest

from tests.support.lab import running_lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture(scope="session")
def shared_notebook(lab):
    notebook = lab.open_notebook("tests")
    notebook.run("import explorer\nfrom tests.draw import cases\nw = None")
    return notebook


@pytest.fixture
def notebook(shared_notebook):
    """Tests call their widget `w`."""
    size = shared_notebook.page.viewport_size
    yield shared_notebook
    shared_notebook.run("w = w and w.close()")
    shared_notebook.page.set_viewport_size(size)
    errors, shared_notebook.errors[:] = list(shared_notebook.errors), []
    assert not errors
