"""Building many objects that are all going to stay."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python would search a growing graph for garbage again and again, and find none."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_seldom() -> None:
    """For a process that is all ours. By default, Python searches after every 700 objects."""
    gc.set_threshold(20_000)


class _Reserve:
    """Objects that the collector leaves alone. Searching a large trace would take a second."""

    def __init__(self) -> None:
        self._is_in_use = False

    def take_all(self) -> None:
        self._is_in_use = True
        gc.freeze()

    def give_back(self) -> None:
        """Objects that somebody else froze stay so, unless ours are among them."""
        if self._is_in_use:
            self._is_in_use = False
            gc.unfreeze()

    def collect(self) -> None:
        """Free all garbage, the reserve's included."""
        was_in_use = self._is_in_use
        self.give_back()
        gc.collect()
        if was_in_use:
            self.take_all()


reserve = _Reserve()
