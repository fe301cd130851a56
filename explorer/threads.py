"""Keeps numpy's matrix products on one core while ours run."""

from __future__ import annotations

import threading
from contextlib import ContextDecorator
from functools import cache

from threadpoolctl import LibController, ThreadpoolController


@cache
def _libraries() -> list[LibController]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _OneThread(ContextDecorator):
    """BLAS waits for its slowest thread, so one busy core would hold up every product.

    The setting is the whole process's. The last thread to leave gives the user's back.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._theirs: list[tuple[LibController, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._theirs = [(each, each.num_threads) for each in _libraries()]
                for library, _ in self._theirs:
                    library.set_num_threads(1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            for library, count in () if self._inside else self._theirs:
                library.set_num_threads(count)


one_blas_thread = _OneThread()
