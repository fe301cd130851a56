"""A numpy executor for PIR, with real bfloat16 rounding."""

from __future__ import annotations

import numpy as np

from explorer.executor.interpreter import Feeds, Interpreter
from explorer.executor.seeded import seeded_feeds
from explorer.ir import Array, Graph, Op
from explorer.ir.types import BFLOAT16

__all__ = ["Outputs", "run"]


class Outputs(list[Array]):
    """A model's outputs in fetch order, with the `feeds` that gave them and whether `seeded`."""

    feeds: dict[str, Array]
    seeded: bool

    def __repr__(self) -> str:
        return super().__repr__() + ("  # on seeded random inputs" if self.seeded else "")


def _as_declared(fetch: Op, output: Array) -> Array:
    """The caller's own copy. Results of ops placed in bf16 are held in float32 until here."""
    array = np.array(output)
    if fetch.operand(0).dtype == "bfloat16" and array.dtype == np.float32:
        return array.astype(BFLOAT16)
    return array


def run(graph: Graph, feeds: Feeds | None) -> Outputs:
    """Run `graph` on `feeds`, or else on seeded random inputs."""
    inputs = seeded_feeds(graph) if feeds is None else feeds
    outputs = Outputs(map(_as_declared, graph.fetches, Interpreter(graph, inputs).run()))
    outputs.feeds, outputs.seeded = inputs, feeds is None
    return outputs
