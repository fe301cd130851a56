"""The child process, with an empty module in place of Paddle."""

import os
import signal
from pathlib import Path

import pytest

from explorer import ExplorerError
from explorer.replay.process import KEEP_VARIABLE, TIMEOUT_VARIABLE, PaddleProcess


@pytest.fixture(autouse=True, params=["120", "0"], ids=["forked", "plain"])
def keep(request, monkeypatch):
    monkeypatch.setenv(KEEP_VARIABLE, request.param)


def test_a_result_comes_back_with_the_log_and_the_version(script):
    process = PaddleProcess()
    outcome = process.run(script("print('said', file=sys.stderr); return job + [2]"), [1])
    assert (outcome.ok, outcome.result, outcome.log.strip()) == (True, [1, 2], "said")
    assert process.version == "9.9"


@pytest.mark.parametrize(
    ("body", "ending", "words"),
    [
        ("raise ValueError('bad\\n  axis')", "error", "ValueError: bad axis"),
        ("os.write(2, b'  what():  no memory\\n'); os._exit(6)", "crash", "no memory"),
        ("os._exit(3)", "crash", "exit code 3"),
        ("os.kill(os.getpid(), 11)", "crash", "Segmentation fault"),
        ("time.sleep(600)", "hang", "within 3 seconds"),
    ],
)
def test_a_bad_ending_is_reported(script, body, ending, words):
    outcome = PaddleProcess(timeout=3 if ending == "hang" else 60).run(script(body))
    assert outcome.ending == ending
    assert words in outcome.message


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("os.kill(os.getpid(), 9)", "says nothing about the model"),
        ("raise MemoryError", "says nothing about the model"),
        ("raise OSError(28, 'No space left on device')", "no fault of Paddle's"),
    ],
)
def test_trouble_of_the_machine_is_not_laid_on_paddle(script, body, words):
    with pytest.raises(ExplorerError, match=words):
        PaddleProcess().run(script(body))


@pytest.fixture
def interruptible():
    """A process that a shell starts in the background ignores SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_an_interrupt_ends_the_child(script, tmp_path, interruptible):
    note = tmp_path / "pid"

    def interrupt():
        if note.exists() and note.read_text():
            signal.raise_signal(signal.SIGINT)
        return False

    body = "open(job, 'w', 1).write(f'{os.getpid()}\\n'); time.sleep(600)"
    with pytest.raises(KeyboardInterrupt):
        PaddleProcess().run(script(body), str(note), progressed=interrupt)
    with pytest.raises(ProcessLookupError):
        os.kill(int(note.read_text()), 0)


def test_an_interpreter_without_paddle_says_how_to_install_it(script, tmp_path):
    (tmp_path / "paddle.py").write_text("raise ImportError('no libgomp')")
    with pytest.raises(ExplorerError, match=r"no libgomp.*pip install paddlepaddle=="):
        PaddleProcess().run(script("pass"))


@pytest.mark.parametrize(
    ("source", "words"),
    [("import os; os.abort()", "Aborted"), ("import time; time.sleep(600)", "within 2 seconds")],
)
def test_an_import_that_crashes_or_hangs_is_reported(script, tmp_path, source, words):
    (tmp_path / "paddle.py").write_text(source)
    with pytest.raises(ExplorerError, match=f"cannot import Paddle .*{words}"):
        PaddleProcess(timeout=2 if "sleep" in source else 60).run(script("pass"))


@pytest.mark.parametrize("python", ["no/such/python", Path(__file__).parent, 3])
def test_a_bad_interpreter_is_refused(python):
    with pytest.raises(ExplorerError, match="interpreter"):
        PaddleProcess(python)


@pytest.mark.parametrize(
    ("variable", "text"),
    [(TIMEOUT_VARIABLE, "soon"), (TIMEOUT_VARIABLE, "0"), (KEEP_VARIABLE, "-1")],
)
def test_a_bad_time_limit_is_refused(monkeypatch, variable, text):
    monkeypatch.setenv(variable, text)
    with pytest.raises(ExplorerError, match="number of seconds"):
        PaddleProcess()
