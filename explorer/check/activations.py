"""Recordings of some samples that follow the checks from step to step."""

from __future__ import annotations

from collections.abc import Callable

from explorer.check.region import Region
from explorer.evaluate.recording import Recording
from explorer.ir import Graph


class Activations:
    """A step brings only its own region up to date, and only once a later step needs it."""

    def __init__(
        self, graph_at: Callable[[int], Graph], record: Callable[[Graph], list[Recording]]
    ) -> None:
        self._graph_at = graph_at
        self._record = record
        # Whether some recorded values downstream of a step predate it.
        self.is_stale = False
        self._recordings: list[Recording] | None = None
        # How the recordings come about: the position recorded, and each step's region since.
        self._origin: int | None = None
        self._regions: dict[int, Region] = {}
        self._position = 0

    def at(self, position: int) -> list[Recording]:
        if self._origin is None:
            self._origin = position
        if self._recordings is None:
            self._recordings = self._record(self._graph_at(self._origin))
            self._position = self._origin
        while self._recordings and self._position < position:
            members = self._regions[self._position].members(self._graph_at(self._position + 1))
            for recording in self._recordings:
                recording.recompute(members)
            self._position += 1
        return self._recordings

    def follow(self, index: int, region: Region, changes_values: bool) -> None:
        if self._origin is not None:
            self._regions[index] = region
            self.is_stale |= changes_values

    def restart(self) -> None:
        """Record the whole graph afresh when it is next needed."""
        self._recordings = self._origin = None
        self._regions, self.is_stale = {}, False

    def forget(self) -> None:
        """After an interrupt, replay the same steps, so that the same errors are measured."""
        self._recordings = None
