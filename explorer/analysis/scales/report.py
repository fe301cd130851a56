"""The scales of a history, measured on demand."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from explorer.analysis.scales.figures import Figures
from explorer.analysis.scales.ledger import ScaleState, entries_of
from explorer.analysis.scales.measuring import Measurer
from explorer.analysis.scales.rows import ScaleRow, make_row, severity
from explorer.analysis.table import Table
from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.executor.interpreter import Feeds
from explorer.progress import Progress, reporter
from explorer.rewrite import Cursor

COLUMNS = (
    *("rank", "tensor", "parameter", "consumer", "operand", "kind", "observer", "bits", "scale"),
    *("step", "seen_min", "seen_max", "clipped", "sqnr_db", "flags"),
)


class Scales:
    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._measurers: dict[int, Measurer] = {}
        self._lock = threading.RLock()

    @cached_property
    def entries(self) -> list[ScaleState]:
        return entries_of(self.samples.history)

    def table(self, position: int) -> Table[ScaleRow]:
        entries = [entry for entry in self.entries if entry.holds_at(position)]
        return Table(self.rows(entries), "scales", COLUMNS)

    def rows(
        self, entries: Sequence[ScaleState], progress: Progress | None = None
    ) -> list[ScaleRow]:
        """Measured on every sample, and ranked among themselves."""
        with reporter(progress, "Measuring the scales") as report:
            for position in dict.fromkeys(entry.site.position for entry in entries):
                while self._advance(position):
                    report(
                        self._measurer(position).done / len(self._feeds[0]), "Measuring the scales"
                    )
        figures = [self.figures(entry) for entry in entries]
        rows = [make_row(*pair, self.samples.seeded) for pair in zip(entries, figures, strict=True)]
        order = sorted(range(len(rows)), key=lambda index: severity(rows[index], figures[index]))
        for rank, index in enumerate(order, start=1):
            rows[index] = replace(rows[index], rank=rank)
        return rows

    def figures(self, entry: ScaleState) -> Figures:
        while self._advance(entry.site.position):
            pass
        return self._measurer(entry.site.position).figures[entry.site]

    def _measurer(self, position: int) -> Measurer:
        with self._lock:
            if position not in self._measurers:
                sites = dict.fromkeys(e.site for e in self.entries if e.site.position == position)
                graph = Cursor(self.samples.history).seek(position)
                self._measurers[position] = Measurer(graph, list(sites))
                for figures in self._measurers[position].figures.values():
                    figures.problem = self._feeds[1]
            return self._measurers[position]

    def _advance(self, position: int) -> bool:
        with self._lock:
            # Half a sample cannot be taken back, so after an interrupt the measuring starts again.
            measurer, feeds = self._measurer(position), self._feeds[0]
            if measurer.done == len(feeds):
                return False
            del self._measurers[position]
            measurer.add(feeds[measurer.done])
            self._measurers[position] = measurer
            if measurer.done == len(feeds):
                measurer.release()
            return True

    @cached_property
    def _feeds(self) -> tuple[Sequence[Feeds], str]:
        """The samples, or why there are none. The scales are worth listing either way."""
        try:
            return self.samples.feeds, ""
        except ExplorerError as error:
            return [], str(error).rstrip(".")
