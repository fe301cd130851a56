import tempfile

import pytest

from explorer.replay import children

# Each import leaves a mark beside the module.
_PADDLE = """
import os
__version__ = '9.9'
flag, seen = os.environ.get('FLAGS_example'), []
with open(os.path.join(os.path.dirname(__file__), 'imports'), 'a') as marks:
    marks.write('|')
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Writes a script from the body of its `main`. An empty module stands in for Paddle."""
    (tmp_path / "paddle.py").write_text(_PADDLE)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    # The real Paddles that other tests left ready stay so.
    monkeypatch.setattr(children, "_kept", [])

    def write(body):
        text = f"import os, sys, time, paddle\ndef main(job):\n    {body}"
        (tmp_path / "script.py").write_text(text)
        return tmp_path / "script.py"

    yield write
    children.close_kept()
    assert not list((tmp_path / "scratch").iterdir())
