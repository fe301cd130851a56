"""Checks a trace in the background, and gives way while the user is stepping."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from explorer.tracing import Trace
from explorer.widget.answers import describe

# Checks hold the GIL for much of their time, which would slow every answer.
_QUIET_SECONDS = 0.15


class BackgroundCheck:
    def __init__(self, trace: Trace) -> None:
        self.finished = False
        self.failure: str | None = None
        self._trace = trace
        self._resume_at = 0.0
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="explorer-check", daemon=True)

    def start(self) -> None:
        """Only the first call has an effect."""
        if self._thread.ident is None:
            self._thread.start()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """No further step is checked during the block, or for a moment after it."""
        self._resume_at = math.inf
        try:
            yield
        finally:
            self._resume_at = time.monotonic() + _QUIET_SECONDS

    def stop(self) -> None:
        """The thread ends once the step that it is checking has its verdict."""
        self._stopped.set()

    def _run(self) -> None:
        try:
            while not self.finished and not self._stopped.is_set():
                if (pause := self._resume_at - time.monotonic()) > 0:
                    self._stopped.wait(min(pause, _QUIET_SECONDS))
                    continue
                count = self._trace.checked
                self.finished = self._trace.check(upto=count + 1).checked == count
        except Exception as error:
            self.failure = f"The checks stopped at step {self._trace.checked}. {describe(error)}"
            self.finished = True
