"""The one progress bar. It appears once work has taken a while, and only if someone is watching."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any, TextIO, TypeAlias

from explorer.errors import ExplorerError

# Takes the share that is done, or 0 if that is not known, and what is going on. It may raise.
Progress: TypeAlias = Callable[[float, str], object]

_QUIET_SECONDS = 2.0
_REDRAW_SECONDS = 0.2


class _Bar:
    """With no `stream` it shows nothing."""

    def __init__(self, stream: TextIO | None, text: str) -> None:
        self._stream = stream
        self._done, self._text = 0.0, text
        self._started = monotonic()
        self._due = self._started + _QUIET_SECONDS
        self._line: Any = None

    def report(self, done: float, text: str) -> None:
        self._done, self._text = done, text
        self.pulse()

    def pulse(self) -> None:
        if self._stream is None or (now := monotonic()) < self._due:
            return
        self._due = now + _REDRAW_SECONDS
        if self._line is None:
            # It is slow to import, and most work is over before it is needed.
            from tqdm import tqdm

            self._line = tqdm(
                total=1.0, file=self._stream, leave=False, bar_format="{bar:20} {desc}"
            )
        self._line.n = min(self._done, 1.0)
        self._line.set_description_str(f"{now - self._started:.0f} s  {self._text}")

    def close(self) -> None:
        if self._line is not None:
            self._line.close()


_current: ContextVar[_Bar | None] = ContextVar("progress", default=None)


@contextmanager
def reporter(progress: Progress | None = None, text: str = "") -> Iterator[Progress]:
    """The function to report to: `progress`, or else the bar's, which starts by showing `text`.

    Work inside other work leaves the bar to the outer work, and only keeps its clock going.
    """
    if progress is not None and not callable(progress):
        raise ExplorerError("progress must be a function of a fraction and a text.")
    if progress is None and _current.get() is not None:
        yield lambda done, text: pulse()
        return
    with closing(_Bar(_watched_stream() if progress is None else None, text)) as bar:
        token = _current.set(bar)
        try:
            yield bar.report if progress is None else progress
        finally:
            _current.reset(token)


def pulse() -> None:
    """For inner loops, which cannot tell how far the whole has got: redraw the bar if it is due."""
    if (bar := _current.get()) is not None:
        bar.pulse()


def is_watched_in_a_cell() -> bool:
    return _watched_stream() is sys.stdout


def _watched_stream() -> TextIO | None:
    """A terminal, or the output of a cell that a person ran. Logs and saved runs get no bar."""
    if threading.current_thread() is not threading.main_thread():
        return None
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(kernel := getattr(shell, "kernel", None), "get_parent"):
        # Tools that execute notebooks, and a widget's messages, offer no keyboard.
        request = kernel.get_parent().get("content", {})  # type: ignore[union-attr]
        return sys.stdout if request.get("allow_stdin") else None
    return sys.stderr if sys.stderr and sys.stderr.isatty() else None
