"""Long work on background threads, which the front end starts, polls and cancels by request."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable
from typing import Any, TypeAlias

from explorer.errors import ExplorerError

# Takes the share that is done, if it is known, and what is going on. It raises on cancellation.
Progress: TypeAlias = Callable[[float | None, str], None]

# Jobs hold the GIL for much of their time, which would slow every answer.
_QUIET_SECONDS = 0.15


class _Cancelled(BaseException):
    """Not an Exception, so that work which survives its own failures cannot swallow it."""


class _Job:
    def __init__(self) -> None:
        self.status: dict[str, Any] = {"finished": False, "fraction": None, "text": ""}
        self.failure: Exception | None = None
        self.cancelled = threading.Event()


class Jobs:
    """A job pauses for the user, and ends once cancelled, when it next reports its progress."""

    def __init__(self) -> None:
        self._jobs: dict[int, _Job] = {}
        self._ids = itertools.count()
        self._resume_at = 0.0

    def start(self, work: Callable[[Progress], Any]) -> int:
        id_, job = next(self._ids), _Job()
        self._jobs[id_] = job
        threading.Thread(
            target=self._run, args=(job, work), name="explorer-job", daemon=True
        ).start()
        return id_

    def poll(self, id_: int) -> dict[str, Any]:
        """The job's progress. Its result is given, or its exception raised, once."""
        if (job := self._jobs.get(id_)) is None:
            raise ExplorerError("That job is no longer running. Start it again.")
        status = job.status
        if status["finished"]:
            self._jobs.pop(id_, None)
            if job.failure:
                raise job.failure
        return status

    def cancel(self, id_: int) -> None:
        if job := self._jobs.pop(id_, None):
            job.cancelled.set()

    def cancel_all(self) -> None:
        for id_ in list(self._jobs):
            self.cancel(id_)

    def give_way(self) -> None:
        self._resume_at = time.monotonic() + _QUIET_SECONDS

    def _run(self, job: _Job, work: Callable[[Progress], Any]) -> None:
        def progress(fraction: float | None, text: str) -> None:
            job.status = {"finished": False, "fraction": fraction, "text": text}
            while not job.cancelled.is_set():
                if (pause := self._resume_at - time.monotonic()) <= 0:
                    return
                job.cancelled.wait(pause)
            raise _Cancelled

        try:
            job.status = {"finished": True, "result": work(progress)}
        except _Cancelled:
            pass
        except Exception as error:
            job.failure = error
            job.status = {"finished": True}
