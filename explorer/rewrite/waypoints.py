"""Spare graphs along a long history, so that a jump replays only a short stretch of it."""

from __future__ import annotations

from explorer.allocation import collector_paused, reserve
from explorer.ir import Graph
from explorer.progress import pulse
from explorer.rewrite.history import Cursor, History

_STEPS_PER_STRETCH = 6000
# Each costs as much memory as a copy of the graph.
_MOST_STRETCHES = 10


class Waypoints:
    """Each stretch of the history has one graph: here, or with the cursor that is in it."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._positions = len(history.rewrites) + 1
        self._count = min(self._positions // _STEPS_PER_STRETCH, _MOST_STRETCHES)
        self._parked: dict[int, tuple[Graph, int]] = {}

    @property
    def are_needed(self) -> bool:
        return self._count > 1

    @collector_paused()
    def lay_out(self) -> None:
        if not self.are_needed:
            return
        cursor = Cursor(self._history)
        for stretch in range(self._count):
            pulse()
            middle = self._positions * (2 * stretch + 1) // (2 * self._count)
            self._parked[stretch] = cursor.seek(middle).copy(), middle
        reserve.take_all()

    def clear(self) -> None:
        self._parked = {}

    def bring_near(self, cursor: Cursor, position: int) -> None:
        """Trade the cursor's graph for that of the stretch in which `position` lies."""
        here, there = (at * self._count // self._positions for at in (cursor.position, position))
        if here != there and there in self._parked:
            self._parked[here] = cursor.graph, cursor.position
            cursor.graph, cursor.position = self._parked.pop(there)
