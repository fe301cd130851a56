"""Appends ops as they are given. The public builder, in `explorer.building`, fills in more."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from explorer.ir.graph import Graph
from explorer.ir.infer import complete_attrs, infer_types
from explorer.ir.op import Block, Op, Value, types_of
from explorer.ir.traits import PARAMETER
from explorer.ir.types import TensorType, Type


def full_name(name: str) -> str:
    return name if "." in name else f"pd_op.{name}"


class Builder:
    """Appends ops to a new graph. An op name without a dialect means `pd_op`."""

    def __init__(self, name: str = "graph") -> None:
        self.graph = Graph(name)
        self._block = self.graph.block

    def input(self, name: str, shape: Sequence[int], dtype: str = "float32") -> Value:
        return self.add("data", (), {"name": name, "shape": shape, "dtype": dtype}).output

    def weight(self, name: str, values: ArrayLike) -> Value:
        array = np.array(values)
        if array.dtype == np.float64 and not isinstance(values, np.ndarray):
            array = array.astype(np.float32)
        array.flags.writeable = False
        self.graph.weights[name] = array
        attrs = {"parameter_name": name, "persistable": [True]}
        return self.add(PARAMETER, (), attrs, [TensorType.of(array)]).output

    def op(self, name: str, /, *inputs: Value | None, **attrs: Any) -> Value:
        """Append an op and give its first result."""
        return self.add(name, inputs, attrs).output

    def add(
        self,
        name: str,
        inputs: Sequence[Value | None],
        attrs: dict[str, Any] | None = None,
        types: Sequence[Type] | None = None,
        block_args: Sequence[Sequence[Type]] = (),
    ) -> Op:
        """Append an op with given result types, or with nested blocks."""
        name = full_name(name)
        attrs = complete_attrs(name, attrs or {})
        if types is None:
            types = infer_types(name, types_of(inputs), attrs)
        state = self.graph.new_op(name, inputs, attrs, types, self._block, block_args)
        return self.graph.insert(state)

    @contextmanager
    def inside(self, block: Block) -> Iterator[tuple[Value, ...]]:
        """Append to a nested block for a while. Gives the block's arguments."""
        outer, self._block = self._block, block
        try:
            yield block.args
        finally:
            self._block = outer

    def finish(self, *outputs: Value) -> Graph:
        for column, value in enumerate(outputs):
            self.add("fetch", [value], {"name": f"output_{column}", "col": column})
        return self.graph
