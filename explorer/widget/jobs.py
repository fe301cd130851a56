"""Long work on background threads, which the front end starts, polls and cancels by request."""

from __future__ import annotations

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from explorer.errors import ExplorerError
from explorer.progress import Progress

# Jobs hold the GIL for much of their time, which would slow every answer.
_QUIET_SECONDS = 0.15


class _Cancelled(BaseException):
    """Not an Exception, so that work which survives its own failures cannot swallow it."""


class _Job:
    def __init__(self, is_patient: bool) -> None:
        self.is_patient = is_patient
        self.status: dict[str, Any] = {"finished": False, "fraction": 0.0, "text": ""}
        self.failure: Exception | None = None
        self.cancelled = threading.Event()
        self.is_interrupted = False


class Jobs:
    """A job pauses for the user, and ends once cancelled, when it next reports its progress."""

    def __init__(self) -> None:
        self._jobs: dict[int, _Job] = {}
        self._ids = itertools.count()
        self._resume_at = 0.0

    def start(self, work: Callable[[Progress], Any], is_patient: bool = False) -> int:
        """A patient job is one that nobody asked for. It also pauses for the other jobs."""
        id_, job = next(self._ids), _Job(is_patient)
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

    def interrupt(self, id_: int) -> None:
        """Raise KeyboardInterrupt in the job, once, so that it can give what it has so far.

        If it does not catch that, its result is None.
        """
        if job := self._jobs.get(id_):
            job.is_interrupted = True

    def cancel_all(self) -> None:
        for id_ in list(self._jobs):
            self.cancel(id_)

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Jobs pause during the block, and for a moment after it."""
        self._resume_at = math.inf
        try:
            yield
        finally:
            self._resume_at = time.monotonic() + _QUIET_SECONDS

    def _pause(self, job: _Job) -> float:
        others = (each for each in list(self._jobs.values()) if not each.is_patient)
        if job.is_patient and not all(each.status["finished"] for each in others):
            return _QUIET_SECONDS
        return min(self._resume_at - time.monotonic(), _QUIET_SECONDS)

    def _run(self, job: _Job, work: Callable[[Progress], Any]) -> None:
        def progress(fraction: float, text: str) -> None:
            job.status = {"finished": False, "fraction": fraction, "text": text}
            while not job.cancelled.is_set():
                if job.is_interrupted and fraction < 1:
                    job.is_interrupted = False
                    raise KeyboardInterrupt
                if (pause := self._pause(job)) <= 0:
                    return
                job.cancelled.wait(pause)
            raise _Cancelled

        try:
            job.status = {"finished": True, "result": work(progress)}
        except _Cancelled:
            pass
        except KeyboardInterrupt:
            job.status = {"finished": True, "result": None}
        except Exception as error:
            job.failure = error
            job.status = {"finished": True}
