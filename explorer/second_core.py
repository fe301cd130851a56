"""Gives work to a fork of this process, so that it runs beside other work.

Only the command does so. In a notebook, another thread may hold a lock that the fork needs.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from explorer.progress import Progress, pulse, reporter

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")

may_fork = ContextVar("may_fork", default=False)

_POLL_SECONDS = 0.1


def _can_fork() -> bool:
    # macOS has `fork` too, but its system libraries do not survive it.
    return may_fork.get() and sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1


def in_halves(work: Callable[[int, Progress], T], count: int, progress: Progress) -> list[T]:
    """The results of `work` for each number below `count`. A fork takes the odd numbers."""
    if not _can_fork():
        return [work(number, progress) for number in range(count)]

    def half(first: int, report: Progress) -> list[T]:
        return [work(number, report) for number in range(first, count, 2)]

    with aside(lambda: half(1, _unseen)) as odd:
        halves = half(0, progress), odd() or half(1, progress)
    return [halves[number % 2][number // 2] for number in range(count)]


@contextmanager
def aside(work: Callable[[], T]) -> Iterator[Callable[[], T | None]]:
    """Start `work`, and give a function that waits for its result. Leaving the block ends it.

    The result is None if there was no fork, or if it failed. The caller then does the work itself,
    and so meets any error that it raises.
    """
    if not _can_fork():
        yield lambda: None
        return
    import multiprocessing

    ours, theirs = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork").Process(target=_answer, args=(work, ours, theirs))
    # There may be no memory for a fork.
    with theirs, suppress(OSError):
        fork.start()
    try:
        yield lambda: _result(ours)
    finally:
        ours.close()
        if fork.pid is not None:
            fork.kill()
            fork.join()


def _answer(work: Callable[[], object], parents_end: Connection, line: Connection) -> None:
    parents_end.close()
    may_fork.set(False)
    with suppress(BaseException), reporter(_unseen):
        line.send(work())


def _unseen(done: float, text: str) -> None:
    """Only the parent draws the bar."""


def _result(line: Connection) -> T | None:
    with suppress(EOFError, OSError):
        while not line.poll(_POLL_SECONDS):
            pulse()
        result: T = line.recv()
        return result
    return None
