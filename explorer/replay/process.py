"""Runs a script in a child interpreter that has Paddle, which may crash or hang there."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from explorer.errors import ExplorerError
from explorer.formats.files import PathLike
from explorer.progress import pulse
from explorer.replay.children import CAN_FORK, Child, Order, environment, running
from explorer.replay.scripts.launch import LOG, NO_ROOM, OUTPUT

SCRIPTS = Path(__file__).parent / "scripts"
TIMEOUT_VARIABLE = "EXPLORER_PADDLE_TIMEOUT"
KEEP_VARIABLE = "EXPLORER_PADDLE_KEEP"
_DEFAULT_SECONDS = 120.0
_IMPORT_SECONDS = 30.0
_POLL_SECONDS = 0.05
_SHOWN_CALLS = 4
_LAST_BYTES = 30_000
# Paddle writes some files without looking at whether it could, so a failure is followed by a trial.
_ROOM_BYTES = 2**18
_DRIVEN = "This needs Paddle 3.0 to 3.3, or Paddle 2.6 for a .pdmodel file with a target"
_STACK = re.compile(r"C\+\+ Traceback.*\n-+\n((?:\d+ +.*\n)+)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LAST_WORDS = re.compile(r"(?:^FatalError: |^\s*what\(\):\s*|^F\d{4} [^\]]*\] )(.+)", re.MULTILINE)


class ScriptResult(NamedTuple):
    """How a script ended. `result` is what its `main` returned, and `log` its standard error.

    Unless it is "done", `message` holds Paddle's own words, or says how long it hung.
    """

    ending: Literal["done", "error", "crash", "hang"]
    result: Any
    message: str
    log: str
    stack: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.ending == "done"


@contextmanager
def workspace() -> Iterator[Path]:
    """A folder for a script's files, removed afterwards."""
    try:
        with tempfile.TemporaryDirectory(
            prefix="pir-explorer-", ignore_cleanup_errors=True
        ) as name:
            yield Path(name)
    except OSError as error:
        raise no_room(error.strerror or str(error)) from None


def no_room(cause: str = "there is no room") -> ExplorerError:
    return ExplorerError(
        f"Cannot hand files to Paddle through {tempfile.tempdir or 'the temporary folder'}: "
        f"{cause}. This is no fault of Paddle's. Set TMPDIR to a folder with room for the model."
    )


def require_room(folder: Path) -> None:
    try:
        (folder / "room").write_bytes(bytes(_ROOM_BYTES))
        (folder / "room").unlink()
    except OSError as error:
        raise no_room(error.strerror or str(error)) from None


class PaddleProcess:
    """The Paddle of the interpreter `python`, by default this one. Each run has a new process."""

    def __init__(self, python: PathLike | None = None, timeout: float | None = None) -> None:
        self.python = sys.executable if python is None else _find_interpreter(python)
        self.timeout = _seconds(TIMEOUT_VARIABLE) if timeout is None else timeout
        self._keep = _seconds(KEEP_VARIABLE, may_be_zero=True)
        self._version: str | None = None

    @property
    def version(self) -> str:
        if self._version is None:
            self.run("")
        assert self._version is not None
        return self._version

    @contextmanager
    def importing_ahead(self) -> Iterator[None]:
        """Import Paddle meanwhile, for a script that will run after the block."""
        is_abandoned = threading.Event()

        def go_on() -> bool:
            if is_abandoned.is_set():
                raise ExplorerError("Nothing is going to run.")
            return False

        with ThreadPoolExecutor(1) as pool:
            if CAN_FORK and self._keep:
                # Whatever goes wrong here will do so again for that script, which reports it.
                pool.submit(self.run, "", progressed=go_on)
            try:
                yield
            except BaseException:
                is_abandoned.set()
                raise

    def hurry(self, seconds: float) -> None:
        """For tiny programs: a shorter time limit, unless the user has set one.

        Paddle is imported first. Where each script imports it anew, the limit allows for that.
        """
        self.run("")
        if not os.environ.get(TIMEOUT_VARIABLE):
            self.timeout = seconds if CAN_FORK and self._keep else max(seconds, _IMPORT_SECONDS)

    def require(self, *oldest: int) -> None:
        """A Paddle built from source calls itself 0.0.0, and is taken to be new."""
        numbers = tuple(map(int, re.findall(r"\d+", self.version)[:2]))
        if (0, 0) < numbers < oldest:
            raise ExplorerError(f"{_DRIVEN}, but {self.python} has Paddle {self.version}.")

    def run(
        self,
        script: PathLike,
        job: Any = None,
        folder: Path | None = None,
        env: Mapping[str, str] | None = None,
        progressed: Callable[[], bool] = lambda: False,
    ) -> ScriptResult:
        """Call `main(job)` of `script`, with `folder` as the working directory.

        `job` and the result travel as JSON. `progressed` is asked often while the script runs,
        and the time limit starts again whenever it says True.
        """
        if folder is None:
            with workspace() as scratch:
                return self.run(script, job, scratch, env, progressed)
        report, version = folder / "outcome.json", folder / "version.txt"
        report.unlink(missing_ok=True)
        (folder / "job.json").write_text(json.dumps(job))
        path = str(Path(script).absolute()) if script else ""
        order = Order(self.python, environment(env or {}), path, folder.resolve(), self._keep)
        with running(order) as child:
            code = self._wait(child, progressed)
        log = log_text((folder / LOG).read_bytes())
        if code == NO_ROOM:
            raise no_room()
        require_room(folder)
        said = json.loads(report.read_text()) if code == 0 and report.exists() else {}
        if code == -9 or "no_memory" in said:
            raise ExplorerError(
                "Paddle's process ran out of memory, or was killed from outside. This says nothing "
                "about the model. Free some memory, or give smaller feeds."
            )
        outcome = self._outcome(code, said, log, _end_of(folder / OUTPUT))
        if not version.exists():
            raise ExplorerError(
                f"{self.python} cannot import Paddle ({said.get('no_paddle', outcome.message)}). "
                "Install it with `pip install paddlepaddle==3.3.1 setuptools`, or name an "
                "interpreter that has it with paddle_python= (--paddle-python)."
            )
        self._version = version.read_text()
        self.require(2, 6)
        return outcome

    def _wait(self, child: Child, progressed: Callable[[], bool]) -> int | None:
        """The exit code, or None once the time is up."""
        deadline = time.monotonic() + self.timeout
        while (code := child.wait(_POLL_SECONDS)) is None:
            pulse()
            if progressed():
                deadline = time.monotonic() + self.timeout
            elif time.monotonic() > deadline:
                break
        return code

    def _outcome(
        self, code: int | None, said: dict[str, Any], log: str, output: str
    ) -> ScriptResult:
        if "result" in said:
            return ScriptResult("done", said["result"], "", log)
        if "error" in said:
            return ScriptResult(
                "error", None, tidy_error(said["error"]), log, stack_in(said["error"])
            )
        if code is None:
            message = (
                f"No answer within {self.timeout:g} seconds, so Paddle was stopped. "
                f"{TIMEOUT_VARIABLE} sets the limit."
            )
            return ScriptResult("hang", None, message, log)
        # Paddle's handler of signals writes to the standard output.
        words = f"{log[-_LAST_BYTES:]}\n{output}"
        return ScriptResult("crash", None, _crash_message(code, words), log, stack_in(words))


def log_text(written: bytes) -> str:
    return _COLOUR.sub("", written.decode(errors="replace"))


def _end_of(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _LAST_BYTES, 0))
        return file.read().decode(errors="replace")


def tidy_error(text: str) -> str:
    """Paddle's message on one line, without the C++ stack that may come before it."""
    summary = text.rpartition("Error Message Summary:")[2].strip().lstrip("-")
    return " ".join(summary.split()).replace("In user code: ", "")


def stack_in(text: str) -> tuple[str, ...]:
    """Paddle's C++ trace, if it printed one. The innermost call is last."""
    found = _STACK.findall(text)
    return tuple(line.split(None, 1)[-1] for line in found[-1].splitlines()) if found else ()


def describe_stack(stack: Sequence[str]) -> str:
    calls = [re.sub(r"[(<].*", "", call) for call in reversed(stack[-_SHOWN_CALLS:])]
    return f"Paddle's C++ trace, innermost first: {' ← '.join(calls)}." if calls else ""


def _crash_message(code: int, text: str) -> str:
    words = _LAST_WORDS.findall(text)
    how = f"exit code {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"
    return tidy_error(words[0]) if words else f"The process ended: {how}."


def _find_interpreter(python: PathLike) -> str:
    if not isinstance(python, str | os.PathLike):
        raise ExplorerError(f"paddle_python is an interpreter's path, not {type(python).__name__}.")
    found = shutil.which(Path(python).expanduser())
    if found is None:
        raise ExplorerError(
            f"There is no interpreter {os.fspath(python)!r}. Give the path of a `python` that has "
            "Paddle, such as venv/bin/python."
        )
    # A virtual environment's interpreter is a link that must not be followed.
    return str(Path(found).absolute())


def _seconds(variable: str, may_be_zero: bool = False) -> float:
    text = os.environ.get(variable) or str(_DEFAULT_SECONDS)
    if not re.fullmatch(r"\d+\.?\d*", text) or not (float(text) or may_be_zero):
        raise ExplorerError(f"{variable} is {text!r}. Set it to a number of seconds.")
    return float(text)
