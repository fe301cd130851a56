"""How much work each op does on one sample: multiply-adds, and the sizes of its tensors."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np

from explorer.executor.kernels.shapes import reshaped
from explorer.executor.seeded import SeededInterpreter
from explorer.ir import Array, Graph, Op, Value
from explorer.ir.op import buffer_of

_MATMULS = ("matmul", "fused_matmul", "legacy_matmul", "bmm")
_DENSE = ("fc", "matmul_with_flatten")
_ATTENTION = "self_dp_attention"


def multiplies(kind: str) -> bool:
    """Whether an op of this kind is one whose multiply-adds are counted."""
    return "conv" in kind or kind in (*_MATMULS, *_DENSE, _ATTENTION)


class Workload(SeededInterpreter):
    """Runs `graph` once. Everything in a loop is counted for each iteration."""

    def __init__(self, graph: Graph, feeds: Mapping[str, Array]) -> None:
        super().__init__(graph, feeds)
        self.multiply_adds: Counter[int] = Counter()
        self._runs: Counter[int] = Counter()
        self._shapes: dict[int, tuple[int, ...]] = {}
        self.run()
        self.memory.clear()

    def execute(self, op: Op) -> None:
        super().execute(op)
        if op.previous is None:
            self._runs[op.block.id] += 1
        for value in (*op.inputs, *op.outputs):
            if value is not None and isinstance(
                data := self.memory.get(buffer_of(value).id), np.ndarray
            ):
                self._shapes[value.id] = data.shape
        self.multiply_adds[op.id] += self._count(op)

    def elements(self, conversion: Op) -> int | None:
        """The elements that a conversion in any state of the graph handles, if they are known."""
        value: Value = conversion.output
        while value.id not in self._shapes and value.op and value.op.kind.endswith("quantize"):
            value = value.op.operand(0)
        shape = self._shapes.get(value.id, value.shape)
        if shape is None or -1 in shape:
            return None
        return math.prod(shape) * self._runs[conversion.block.id]

    def _count(self, op: Op) -> int:
        shapes = [self._shapes.get(v.id) for v in (*op.inputs[:2], *op.outputs[:1]) if v]
        if op.kind == _ATTENTION and shapes[0] and shapes[-1]:
            # Two matmuls, each of which meets every position with every other.
            return 2 * math.prod(shapes[-1]) * shapes[0][1]
        if len(shapes) != 3 or shapes[0] is None or shapes[1] is None or shapes[2] is None:
            return 0
        x, weight, out = shapes[0], shapes[1], shapes[2]
        if "conv" in op.kind:
            return math.prod(x if "transpose" in op.kind else out) * math.prod(weight[1:])
        if op.kind in _MATMULS and x:
            if sizes := op.attrs.get("fused_reshape_x"):
                view = reshaped(np.broadcast_to(0, x), sizes)
                x = view.transpose(op.attrs["fused_transpose_x"]).shape
            is_transposed = op.attrs.get("transpose_x") or op.attrs.get("trans_x")
            return math.prod(out) * x[-2 if is_transposed and len(x) > 1 else -1]
        return math.prod(out) * weight[0] if op.kind in _DENSE else 0
