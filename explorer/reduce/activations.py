"""What a graph's values held in one run: one sample, and one turn of each loop."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from explorer.evaluate.frames import Frame
from explorer.evaluate.recording import Recording
from explorer.evaluate.samples import Samples
from explorer.executor.seeded import seeded_data
from explorer.ir import Array, Block, Graph
from explorer.reduce.cutting import ValueSource


def recorded_runs(samples: Samples, graph: Graph, block: Block) -> Iterator[ValueSource]:
    """A source for each sampled run of `block`, or for each sample that never enters it."""
    for recording in samples.record(graph):
        for frame in reversed(recording.frames.get(block.id) or recording.frames[graph.block.id]):
            yield _source(samples, recording, frame)


def _source(samples: Samples, recording: Recording, frame: Frame) -> ValueSource:
    def value_of(id_: int) -> Array | None:
        value = recording.graph.values_by_id.get(id_)
        if value is None:
            return None
        # The last turn, for a value in some other block, so that a loop fed from it ends.
        frames = [frame, *reversed(recording.frames.get(value.block.id, []))]
        term = next(filter(None, (each.find(id_) for each in frames)), None)
        data = seeded_data(value) if term is None else samples.terms.value(term)
        return data if isinstance(data, np.ndarray) else None

    return value_of
