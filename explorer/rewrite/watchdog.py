"""A time limit for code that may never return."""

from __future__ import annotations

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable

_POLL_SECONDS = 0.1


class OutOfTime(BaseException):
    """Not an `Exception`, so that a rule's own handlers let it through."""


class Watchdog:
    """Raises `OutOfTime` in the thread that made it. A signal would reach only the main thread."""

    def __init__(self) -> None:
        self._watched = threading.get_ident()
        self._deadline: float | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def run(self, function: Callable[[], None], seconds: float) -> None:
        try:
            self._deadline = time.monotonic() + seconds
            function()
        finally:
            with self._lock:
                self._deadline = None

    def close(self) -> None:
        self._deadline = None
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            with self._lock:
                if self._deadline is None or time.monotonic() < self._deadline:
                    continue
                if self._is_debugged():
                    self._deadline = None
                    continue
                # Again in a while, in case the code swallows it.
                self._deadline = time.monotonic() + 1
                thread, error = ctypes.c_ulong(self._watched), ctypes.py_object(OutOfTime)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)

    def _is_debugged(self) -> bool:
        stack = traceback.walk_stack(sys._current_frames()[self._watched])
        modules = (str(frame.f_globals.get("__name__")) for frame, _ in stack)
        return any(name == "bdb" or "pydevd" in name for name in modules)
