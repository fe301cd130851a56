"""Paddle is imported once, and still each script has a process to itself."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from explorer import ExplorerError
from explorer.replay import children
from explorer.replay.process import KEEP_VARIABLE, TIMEOUT_VARIABLE, PaddleProcess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

PARENT = "return os.getppid()"


@pytest.fixture(autouse=True)
def default_keep(monkeypatch):
    monkeypatch.delenv(KEEP_VARIABLE, raising=False)


@pytest.fixture
def imports(tmp_path):
    return lambda: len((tmp_path / "imports").read_text())


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_script_sees_nothing_of_the_one_before(script, imports, tmp_path):
    path = script(
        "import tempfile; paddle.seen.append(job); print(job, file=sys.stderr); "
        "return paddle.seen, os.getcwd(), tempfile.gettempdir()"
    )
    for name in "aba":
        (folder := tmp_path.resolve() / name).mkdir(exist_ok=True)
        outcome = PaddleProcess().run(path, name, folder)
        assert (outcome.result, outcome.log) == ([[name], str(folder), str(folder)], f"{name}\n")
    assert imports() == 1


def test_every_log_starts_with_what_the_import_wrote(script, imports, tmp_path):
    with (tmp_path / "paddle.py").open("a") as file:
        file.write("os.write(2, b'import, ')")
    path = script("os.write(2, job.encode())")
    assert [PaddleProcess().run(path, job).log for job in "ab"] == ["import, a", "import, b"]
    assert imports() == 1


def test_a_crash_or_a_hang_costs_no_new_import(script, imports):
    assert PaddleProcess().run(script("os.abort()")).ending == "crash"
    assert PaddleProcess(timeout=0.2).run(script("time.sleep(600)")).ending == "hang"
    assert PaddleProcess().run(script("return 1")).result == 1
    assert imports() == 1


def test_flags_that_are_read_at_import_are_followed(script, imports, monkeypatch):
    path = script("return paddle.flag")
    assert PaddleProcess().run(path).result is None
    assert PaddleProcess().run(path, env={"FLAGS_example": "given"}).result == "given"
    monkeypatch.setenv(TIMEOUT_VARIABLE, "77")
    assert PaddleProcess().run(path).result is None
    monkeypatch.setenv("FLAGS_example", "inherited")
    assert PaddleProcess().run(path).result == "inherited"
    assert imports() == 3


def test_a_paddle_that_is_installed_again_is_imported_again(script, tmp_path):
    assert PaddleProcess().version == "9.9"
    (tmp_path / "paddle.py").write_text("__version__ = '10.0'")
    assert PaddleProcess().version == "10.0"


def test_a_process_that_is_not_needed_leaves(script, imports, monkeypatch):
    monkeypatch.setenv(KEEP_VARIABLE, "0.1")
    kept = PaddleProcess().run(script(PARENT)).result
    wait_until(lambda: has_ended(kept))
    assert PaddleProcess().run(script("return 1")).result == 1
    assert imports() == 2


def test_only_so_many_are_kept(script, monkeypatch):
    monkeypatch.setattr(children, "_MOST_KEPT", 1)
    kept = [PaddleProcess().run(script(PARENT), env={"FLAGS_example": x}).result for x in "ab"]
    assert list(map(has_ended, kept)) == [True, False]


def test_an_interrupt_between_scripts_leaves_it_ready(script):
    kept = PaddleProcess().run(script(PARENT)).result
    os.kill(kept, signal.SIGINT)
    assert PaddleProcess().run(script(PARENT)).result == kept


def test_its_death_during_a_script_is_not_laid_on_paddle(script):
    with pytest.raises(ExplorerError, match="killed from outside"):
        PaddleProcess().run(script("os.kill(os.getppid(), 9); time.sleep(600)"))
    assert PaddleProcess().run(script("return 1")).result == 1


@pytest.mark.parametrize(
    "addition",
    [
        "is_compiled_with_cuda = lambda: True",
        "def refuse(): raise BlockingIOError\nos.fork = refuse",
    ],
    ids=["a GPU build", "no room for a fork"],
)
def test_one_that_cannot_fork_runs_the_script_itself(script, imports, tmp_path, addition):
    with (tmp_path / "paddle.py").open("a") as file:
        file.write(addition)
    assert PaddleProcess().run(script(PARENT)).result == os.getpid()
    assert PaddleProcess().run(script("os._exit(3)")).message == "The process ended: exit code 3."
    assert imports() == 2


def test_two_scripts_run_at_once(script, tmp_path):
    PaddleProcess().run("")
    path = script(
        "open(job[0], 'w')\n    while not os.path.exists(job[1]): time.sleep(0.01)\n    return job"
    )
    notes = [str(tmp_path / name) for name in "ab"]
    with ThreadPoolExecutor() as pool:
        outcomes = pool.map(lambda job: PaddleProcess().run(path, job), [notes, notes[::-1]])
    assert [each.result for each in outcomes] == [notes, notes[::-1]]


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_fork_of_the_caller_starts_its_own(script):
    path = script(PARENT)
    kept = PaddleProcess().run(path).result
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(PaddleProcess.run, [PaddleProcess(), path]).result != kept
    assert PaddleProcess().run(path).result == kept


@pytest.mark.parametrize(
    ("keep", "hang"),
    [("120", "import ctypes; ctypes.PyDLL(None).sleep(600)"), ("0", "time.sleep(600)")],
    ids=["forked, and holding Python's lock", "plain"],
)
def test_nothing_outlives_a_caller_that_is_killed(script, tmp_path, monkeypatch, keep, hang):
    note = tmp_path / "pids"
    path = script(f"open(job, 'w', 1).write(f'{{os.getpid()}} {{os.getppid()}}\\n'); {hang}")
    code = (
        "import sys, pathlib; from explorer.replay.process import PaddleProcess; "
        "PaddleProcess().run(sys.argv[1], sys.argv[2], pathlib.Path(sys.argv[2]).parent)"
    )
    monkeypatch.setenv(KEEP_VARIABLE, keep)
    with subprocess.Popen([sys.executable, "-c", code, path, note]) as caller:
        try:
            wait_until(lambda: note.exists() and note.read_text())
        finally:
            caller.kill()
    wait_until(lambda: all(map(has_ended, note.read_text().split())))
