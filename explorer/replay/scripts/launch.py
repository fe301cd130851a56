"""Calls a script's `main(job)` in the working folder, and writes down how that ended.

Where it is safe, the process imports Paddle once and leaves each script to a fork of itself. Its
standard input is then a socket, which brings one line for each request and takes the replies.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import gc
import json
import os
import queue
import runpy
import signal
import stat
import sys
import tempfile
import threading
import zlib  # noqa: F401  (after Paddle 2.6, loading it makes numpy crash on compressed files)
from pathlib import Path
from types import ModuleType
from typing import Any

# The exit code when the outcome cannot be written down.
NO_ROOM = 75
LOG, OUTPUT = "log.txt", "output.txt"
# A request is answered with STARTED, and later with the fork's exit code.
STARTED, STOP = b"started\n", b"stop\n"
_PACKAGE = "explorer_scripts"
_POLL_SECONDS = 0.01
_PR_SET_PDEATHSIG = 1


def _outcome(script: str, line: int, requests: queue.SimpleQueue[bytes]) -> dict[str, Any]:
    # What Paddle's import makes is kept for good, and searching it for garbage slows every start.
    gc.disable()
    try:
        import paddle
    except Exception as error:
        return {"no_paddle": f"{type(error).__name__}: {error}"}
    gc.freeze()
    gc.enable()
    if stat.S_ISSOCK(os.fstat(line).st_mode) and not _has_a_device(paddle):
        sys.stdout.flush()
        sys.stderr.flush()
        # Op ids are counted from the start of the log, and the import has made ops already.
        written = {name: Path(name).read_bytes() for name in (OUTPUT, LOG)}
        request = _serve(line, requests, Path(paddle.__file__))
        _enter(request["folder"], written)
        script = request["script"]
    Path("version.txt").write_text(paddle.__version__)
    try:
        job = json.loads(Path("job.json").read_text())
        if not script:
            return {"result": None}
        return {"result": runpy.run_path(script, run_name=f"{_PACKAGE}.script")["main"](job)}
    except MemoryError:
        return {"no_memory": True}
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        return {"error": f"{type(error).__name__}: {error}"}


def _has_a_device(paddle: ModuleType) -> bool:
    """Importing such a build starts the device's driver, which does not work in a fork."""
    kinds = ("cuda", "rocm", "xpu", "ipu")
    if any(getattr(paddle, f"is_compiled_with_{kind}", bool)() for kind in kinds):
        return True
    return bool(os.environ.get("CUSTOM_DEVICE_ROOT"))


def _serve(line: int, requests: queue.SimpleQueue[bytes], source: Path) -> Any:
    """Returns only in the process that must carry out a request, and gives that request."""
    installed, server = _stamp(source), os.getpid()
    # The first request's folder will be removed.
    os.chdir("/")
    _redirect(1, os.devnull)
    _redirect(2, os.devnull)
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    request = json.loads(requests.get())
    while True:
        os.write(line, STARTED)
        try:
            fork = os.fork()
        except OSError:
            break
        if not fork:
            os.close(line)
            # Unlike a thread, this also ends a pass that hangs while it holds Python's lock.
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
            if os.getppid() != server:
                os._exit(1)
            break
        os.write(line, b"%d\n" % _exit_code(fork, requests))
        request = _next_request(requests, request["keep"])
        if request is None or _stamp(source) != installed:
            os._exit(0)
    signal.signal(signal.SIGINT, on_interrupt)
    return request


def _stamp(source: Path) -> tuple[int, int] | None:
    """Changes when Paddle is installed again."""
    try:
        found = source.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


def _next_request(requests: queue.SimpleQueue[bytes], seconds: float) -> Any:
    with contextlib.suppress(queue.Empty):
        # A STOP may come just after its fork has ended.
        while (text := requests.get(timeout=min(seconds, threading.TIMEOUT_MAX))) == STOP:
            pass
        return json.loads(text)
    return None


def _exit_code(fork: int, requests: queue.SimpleQueue[bytes]) -> int:
    while not (ended := os.waitpid(fork, os.WNOHANG))[0]:
        with contextlib.suppress(queue.Empty):
            if requests.get(timeout=_POLL_SECONDS) == STOP:
                os.kill(fork, signal.SIGKILL)
    return os.waitstatus_to_exitcode(ended[1])


def _enter(folder: str, written: dict[str, bytes]) -> None:
    """Makes this process like one that was started in `folder`, and imported Paddle there."""
    os.chdir(folder)
    os.environ["TMPDIR"], tempfile.tempdir = folder, None
    _redirect(1, OUTPUT, written[OUTPUT])
    _redirect(2, LOG, written[LOG])


def _redirect(stream: int, path: str, start: bytes = b"") -> None:
    with Path(path).open("wb") as file:
        file.write(start)
        os.dup2(file.fileno(), stream)


def _listen(line: int, requests: queue.SimpleQueue[bytes]) -> None:
    """A notebook's kernel can be killed with no chance to end its children. Its line then ends."""
    with contextlib.suppress(OSError):
        for text in os.fdopen(line, "rb", buffering=0, closefd=False):
            requests.put(text)
    os._exit(1)


def _launch(script: str) -> None:
    # The files beside this one must not hide modules that Paddle imports.
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).parent)]
    sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
    sys.modules[_PACKAGE].__path__ = [str(Path(__file__).parent)]
    line = os.dup(0)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[line, requests], daemon=True).start()
    # On Windows, loading a library waits for any read of the standard input.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # With verbose logging on, Paddle hangs in an orderly exit.
    try:
        outcome = _outcome(script, line, requests)
        Path("outcome.json").write_text(json.dumps(outcome))
        sys.stderr.flush()
    except OSError:
        os._exit(NO_ROOM)
    os._exit(0)


if __name__ == "__main__":
    _launch(sys.argv[1])
