"""The command when it is stopped, when its reader goes, and when its files are of no use."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import explorer
from explorer.formats.atomic import draft_name
from explorer.tracing import Trace
from tests.formats.test_forms import POINTER

COMMAND = [sys.executable, "-m", "explorer"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="it uses signals and /proc")


@linux
@pytest.mark.parametrize(("model", "code"), [("attention", 0), ("faulty_cast", 1)])
def test_a_closed_pipe_leaves_the_exit_code_alone(model, code):
    reader, writer = os.pipe()
    os.close(reader)
    line = [*COMMAND, "check", model, "--passes", "clean"]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.fixture
def stalled(tmp_path):
    """A reduction whose script is running, in a Paddle that never finishes its import."""
    for name in ("out", "temporary", "site"):
        (tmp_path / name).mkdir()
    mark = tmp_path / "pid"
    stall = f"import os, time\nopen({str(mark)!r}, 'w').write(str(os.getpid()))\ntime.sleep(300)"
    (tmp_path / "site" / "paddle.py").write_text(stall)
    paths = os.pathsep.join([str(tmp_path / "site"), *filter(None, sys.path)])
    env = {**os.environ, "TMPDIR": str(tmp_path / "temporary"), "PYTHONPATH": paths}
    line = [*COMMAND, "reduce", "faulty_cast", "--passes", "clean", "--out", tmp_path / "out"]
    with subprocess.Popen(line, env=env) as process:
        try:
            wait_until(lambda: mark.exists() and mark.read_text())
            yield process, int(mark.read_text())
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


@linux
def test_a_request_to_stop_leaves_nothing_behind(stalled, tmp_path):
    process, _ = stalled
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert [*(tmp_path / "out").iterdir(), *(tmp_path / "temporary").iterdir()] == []


@linux
def test_paddle_does_not_outlive_a_killed_command(stalled):
    process, child = stalled
    process.kill()
    wait_until(lambda: has_ended(child))


def test_a_draft_that_was_left_behind_does_not_bar_the_folder(tmp_path):
    (tmp_path / draft_name()).mkdir()
    step = explorer.trace(explorer.example("faulty_cast"), "clean").first_wrong()
    assert step.reduce(tmp_path).reproduces


@pytest.mark.parametrize("name", ["page.txt", "file/page.html", "folder.html"])
def test_a_bad_page_path_is_refused_before_any_work(command, tmp_path, monkeypatch, name):
    (tmp_path / "file").touch()
    (tmp_path / "folder.html").mkdir()
    monkeypatch.setattr(Trace, "__init__", None)
    code, _, errors = command("check", "attention", "--html", tmp_path / name)
    assert (code, "Cannot write" in errors) == (2, True)


def test_weights_that_are_a_pointer_exit_3(command, tmp_path):
    program = explorer.save(explorer.example("attention"), tmp_path / "model")
    program.with_suffix(".pdiparams").write_bytes(POINTER)
    code, out, _ = command("check", program, "--passes", "clean")
    assert (code, "git lfs pull" in out) == (3, True)
