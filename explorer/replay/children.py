"""Starts the processes that run scripts, and keeps those that have imported Paddle for reuse.

A kept process runs no script itself: each one gets a fresh fork of it (see scripts/launch.py).
"""

from __future__ import annotations

import atexit
import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from explorer.errors import ExplorerError
from explorer.replay.scripts import launch

# macOS has `fork` too, but its system libraries do not survive it.
CAN_FORK = sys.platform == "linux"
_MOST_KEPT = 6
_STOP_SECONDS = 5
# Paddle has no use for the last two, and a change in them must not cost a new import. The user's
# own logging settings would hide, move or bury the lines that are read.
_WITHHELD = ("GLOG_", "EXPLORER_", "PYTEST_CURRENT_TEST")


class Order(NamedTuple):
    """`keep` is for how many seconds the process then waits for another order."""

    python: str
    env: Mapping[str, str]
    script: str
    folder: Path
    keep: float


class Child:
    """A process that runs one script and ends."""

    def __init__(self, order: Order, stdin: int = subprocess.PIPE) -> None:
        self._order = order
        folder = order.folder
        with (folder / launch.LOG).open("wb") as log, (folder / launch.OUTPUT).open("wb") as output:
            try:
                self._process = subprocess.Popen(
                    [order.python, launch.__file__, order.script],
                    cwd=folder,
                    env={**order.env, "TMPDIR": str(folder)},
                    stdin=stdin,
                    stdout=output,
                    stderr=log,
                )
            except OSError as error:
                raise ExplorerError(
                    f"Cannot start {order.python}: {error.strerror}. Name a Python interpreter."
                ) from None

    def wait(self, seconds: float) -> int | None:
        """The script's exit code, or None if it still runs."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)
        return None

    def stop(self) -> bool:
        """Ends the script, and says whether the process can take another order."""
        return False

    def close(self) -> None:
        with self._process:
            self._process.kill()


class ForkingChild(Child):
    """One that cannot fork after all runs its first script itself, and never replies."""

    def __init__(self, order: Order) -> None:
        self.line, theirs = socket.socketpair()
        with theirs:
            try:
                super().__init__(order, theirs.fileno())
            except BaseException:
                self.line.close()
                raise
        self._send(order)

    def suits(self, order: Order) -> bool:
        """Paddle reads its flags from the environment when it is imported."""
        return (order.python, order.env) == (self._order.python, self._order.env)

    def take(self, order: Order) -> bool:
        """False if the process has left: it waited too long, or Paddle was installed again."""
        self._send(order)
        return self._listen(_STOP_SECONDS) and self._replies.startswith(launch.STARTED)

    def wait(self, seconds: float) -> int | None:
        if self._code is None and not self._listen(seconds):
            return super().wait(seconds)
        return self._code

    def stop(self) -> bool:
        with suppress(OSError):
            if self._replies and self._code is None:
                self.line.sendall(launch.STOP)
                self._listen(_STOP_SECONDS)
        return self._code is not None

    def close(self) -> None:
        self.line.close()
        super().close()

    @property
    def _code(self) -> int | None:
        text = self._replies.removeprefix(launch.STARTED)
        return int(text) if text.endswith(b"\n") else None

    def _send(self, order: Order) -> None:
        self._replies = b""
        request = {"script": order.script, "folder": str(order.folder), "keep": order.keep}
        with suppress(OSError):
            self.line.sendall(f"{json.dumps(request)}\n".encode())

    def _listen(self, seconds: float) -> bool:
        """False once the process has closed the line."""
        self.line.settimeout(seconds)
        try:
            reply = self.line.recv(64)
        except TimeoutError:
            return True
        except OSError:
            return False
        self._replies += reply
        return bool(reply)


_kept: list[ForkingChild] = []
_lock = threading.Lock()


def environment(added: Mapping[str, str]) -> dict[str, str]:
    inherited = {key: text for key, text in os.environ.items() if not key.startswith(_WITHHELD)}
    return {**inherited, **added}


@contextmanager
def running(order: Order) -> Iterator[Child]:
    """The script is ended when the block is left."""
    # A fork that is killed at once must not leave the log of an earlier script, or none at all.
    for name in (launch.LOG, launch.OUTPUT):
        (order.folder / name).write_bytes(b"")
    forks = CAN_FORK and order.keep > 0
    child = (_reuse(order) or ForkingChild(order)) if forks else Child(order)
    is_ready = False
    try:
        try:
            yield child
        finally:
            is_ready = child.stop()
    finally:
        if is_ready and isinstance(child, ForkingChild):
            _keep(child)
        else:
            child.close()


def _reuse(order: Order) -> ForkingChild | None:
    with _lock:
        child = next((each for each in reversed(_kept) if each.suits(order)), None)
        if child is None:
            return None
        _kept.remove(child)
    has_taken = False
    try:
        has_taken = child.take(order)
    finally:
        if not has_taken:
            child.close()
    return child if has_taken else None


def _keep(child: ForkingChild) -> None:
    with _lock:
        _kept.append(child)
        if len(_kept) > _MOST_KEPT:
            _kept.pop(0).close()


@atexit.register
def close_kept() -> None:
    with _lock:
        while _kept:
            _kept.pop().close()


def _disown_kept() -> None:
    """A fork of this process, as `multiprocessing` makes, must not talk on its parent's lines."""
    global _lock
    _lock = threading.Lock()
    while _kept:
        _kept.pop().line.close()


if CAN_FORK:
    os.register_at_fork(after_in_child=_disown_kept)
