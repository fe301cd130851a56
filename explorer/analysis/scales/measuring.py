"""Runs the samples, one at a time, through the model with its quantisers switched off.

Each scale is then tried alone on the tensor that would enter it, so a bad one spoils no other.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from explorer.analysis.scales.figures import Figures
from explorer.analysis.scales.quantisers import Grid, peaks, tensor_of
from explorer.analysis.scales.sites import ScaleSite
from explorer.errors import ExplorerError
from explorer.evaluate.frames import Frame
from explorer.evaluate.recording import Recording
from explorer.evaluate.terms import Term, Terms
from explorer.executor.interpreter import Feeds
from explorer.executor.registry import UNROUNDED
from explorer.ir import Array, Graph, Op, Value

_BUDGET = 128 * 2**20


class Measurer:
    """Measures `sites` in `graph`, which it takes as its own. `done` counts the samples.

    With `only`, it fills in those figures. The other sites are bypassed all the same.
    """

    def __init__(
        self, graph: Graph, sites: Sequence[ScaleSite], only: Sequence[Figures] = ()
    ) -> None:
        self.graph = graph
        self.figures = {each.site: each for each in only or map(Figures, sites)}
        self.done = 0
        self._probes = {site: self._bypass(site) for site in sites}
        self._settled: set[ScaleSite] = set()
        self._terms = Terms(_BUDGET)

    def add(self, feeds: Feeds) -> None:
        given = {name: Term(array) for name, array in feeds.items()}
        # Some quantisers cannot be bypassed, because integer arithmetic follows them.
        recording = Recording(self._terms, self.graph, given, UNROUNDED)
        for site, probe in self._probes.items():
            if site in self.figures and site not in self._settled:
                try:
                    self._measure(site, probe, recording.frames.get(probe.block.id, []))
                except ExplorerError as error:
                    self.figures[site].problem = str(error).rstrip(".")
                except (ValueError, IndexError):
                    self.figures[site].problem = "the scales do not fit the tensor's shape"
        self.done += 1

    def release(self) -> None:
        self._terms = Terms(_BUDGET)

    def _measure(self, site: ScaleSite, probe: Value, frames: list[Frame]) -> None:
        for frame in dict.fromkeys(frames):
            tensor = self._read(frame, probe.id)
            tensor = tensor if site.factor == 1 else tensor / np.float32(site.factor)
            if tensor.size:
                into, back = (self._scale(grid, tensor, frame) for grid in (site.grid, site.back))
                self.figures[site].add(tensor, into, back)
            if frame.terms[probe.id].fixed and site.grid.values:
                self._settled.add(site)
                return

    def _scale(self, grid: Grid, tensor: Array, frame: Frame) -> Array:
        if grid.values:
            return np.array(grid.values, np.float32)
        if grid.source is None:
            return peaks(tensor, grid.axis).astype(np.float32)
        given = self._read(frame, grid.source).astype(np.float32).ravel()
        return given[:1] if grid.axis is None else given

    def _read(self, frame: Frame, value: int) -> Array:
        term = frame.find(value)
        data = term and self._terms.value(term)
        if term is None or term.seeded or not isinstance(data, np.ndarray):
            raise ExplorerError((term and term.seeded) or "it is not a tensor")
        return data

    def _bypass(self, site: ScaleSite) -> Value:
        """Hand the site's readers a copy of its tensor, which in-place ops can then overwrite."""
        value = self.graph.values_by_id[site.value]
        if site.into is None or not site.ops:
            return value
        first = self.graph.ops_by_id[site.ops[0]]
        if site.restored is not None:
            restored, copy = self.graph.values_by_id[site.restored], self._copy(first)
            for user in restored.users:
                user.set_inputs([copy if each is restored else each for each in user.inputs])
        return self._copy(first)

    def _copy(self, quantiser: Op) -> Value:
        value = tensor_of(quantiser)
        state = self.graph.new_op("pd_op.assign", [value], {}, [value.type], quantiser.block)
        return self.graph.insert(state, before=quantiser).output
