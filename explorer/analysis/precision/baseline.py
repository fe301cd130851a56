"""The float32 run, against which bf16 is priced."""

from __future__ import annotations

from functools import cached_property

from explorer.evaluate.outputs import SampleOutputs, read_outputs
from explorer.evaluate.samples import Samples
from explorer.ir import Graph
from explorer.passes.bf16_placement import PASS as BF16_PLACEMENT
from explorer.rewrite import Cursor, History


def run_sample(samples: Samples, graph: Graph, index: int) -> SampleOutputs:
    return read_outputs(samples.record_one(graph, index))


def placement_start(history: History) -> int:
    starts = (run.start for run in history.runs if run.name == BF16_PLACEMENT.name)
    return next(starts, len(history.rewrites))


class Baseline:
    """The graph just before the bf16 placement, so that what int8 lost is not charged to bf16.

    Pins do not change it, so traces that differ only by their pins share one.
    """

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._kept: dict[int, SampleOutputs] = {}
        self._room = samples.terms.budget // 4

    @cached_property
    def graph(self) -> Graph:
        history = self.samples.history
        return Cursor(history).seek(placement_start(history))

    def outputs(self, index: int) -> SampleOutputs:
        """Kept while there is room: activations would soon push them out of the shared cache."""
        if index in self._kept:
            return self._kept[index]
        outputs = run_sample(self.samples, self.graph, index)
        if outputs.nbytes <= self._room:
            self._kept[index], self._room = outputs, self._room - outputs.nbytes
        return outputs
