"""A model's outputs on one sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from explorer.evaluate.boxes import find_picking
from explorer.evaluate.recording import Recording
from explorer.executor.call import Data
from explorer.executor.legacy import is_declared
from explorer.ir import Array, Graph, Op, Value
from explorer.ir.op import captured_values
from explorer.ir.types import is_float

_SQUASHING = ("softmax", "sigmoid")
# Exporters and precision passes put these between the last layer and the output.
_WRAPPERS = ("scale", "cast", "quantize", "dequantize", "quantize_linear", "dequantize_linear")
_MARGIN, _SHARE = 1e-3, 0.9


class Squashed(NamedTuple):
    """What enters the softmax or sigmoid that an output comes from."""

    op: str
    logits: Data
    is_saturated: bool


class SampleOutputs(NamedTuple):
    """`seeded` says why they rest on made-up values, if they do. `squashed` is by output.

    The `picked` outputs come from a list of boxes. `entering` are the tensors that `picker`
    makes it from, where those are known.
    """

    arrays: list[Data]
    seeded: str | None = None
    squashed: Mapping[int, Squashed] = {}
    picked: frozenset[int] = frozenset()
    entering: tuple[Array, ...] = ()
    picker: str | None = None
    is_staged: bool = False

    @classmethod
    def of(cls, graph: Graph, arrays: Sequence[Data]) -> SampleOutputs:
        """For a run that shows only its outputs."""
        return cls([*arrays], picked=find_picking(graph).outputs)

    @property
    def nbytes(self) -> int:
        arrays = [*self.arrays, *self.entering, *(each.logits for each in self.squashed.values())]
        return sum(getattr(array, "nbytes", 0) for array in arrays)


def read_outputs(recording: Recording) -> SampleOutputs:
    """Call it while the recording's graph is as it was recorded."""
    graph, value = recording.graph, recording.terms.value
    known, squashed = recording.frames[graph.block.id][0].terms, {}
    arrays = [value(term) for term in recording.outputs]
    for index, fetch in enumerate(graph.fetches):
        if (op := _squasher(fetch.inputs[0])) and {op.operand(0).id, op.output.id} <= known.keys():
            logits, result = (value(known[each.id]) for each in (op.operand(0), op.output))
            if isinstance(result, np.ndarray) and result.size:
                squashed[index] = Squashed(op.label, logits, _is_saturated(op, result))
    seeded = next((term.seeded for term in recording.outputs if term.seeded), None)
    picking = find_picking(graph)
    operands = (v for op in picking.ops for v in (*op.inputs, *captured_values(op)) if v)
    tensors = (value(known[each.id]) for each in operands if each.id in known)
    entering = tuple(t for t in tensors if isinstance(t, np.ndarray) and is_float(t.dtype))
    picker = next((op.label for op in picking.ops), None)
    return SampleOutputs(
        arrays, seeded, squashed, picking.outputs, entering, picker, picking.is_staged
    )


def _squasher(value: Value | None) -> Op | None:
    while value is not None and (op := value.op) and op.inputs and op.inputs[0]:
        if op.base_kind in _SQUASHING:
            return op
        value = op.inputs[0] if op.base_kind in _WRAPPERS or is_declared(op, "moves") else None
    return None


def _is_saturated(op: Op, result: Data) -> bool:
    """Whether nearly all of its answers are so certain that an error hardly moves them."""
    result = np.atleast_1d(result.astype(np.float32, copy=False))
    if op.base_kind == "softmax":
        certainty = result.max(op.attrs.get("axis", -1))
    else:
        certainty = np.maximum(result, 1 - result)
    return bool(np.mean(certainty > 1 - _MARGIN) >= _SHARE)
