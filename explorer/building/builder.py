"""Small graphs in a few lines of Python."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike

from explorer import ir
from explorer.building.maker import CannotBuild, Maker, Operand, as_weight
from explorer.ir import Graph, Value


class Builder:
    """Appends ops to a new graph, and infers their shapes."""

    def __init__(self, name: str = "graph") -> None:
        self._plain = ir.Builder(name)
        self._maker = Maker(self._plain.graph, self._plain.add, self._plain.weight)

    def input(self, name: str, shape: Sequence[int | None], dtype: str = "float32") -> Value:
        """A size of -1 or None is known only at run time."""
        self._require_unused(name)
        is_listed = isinstance(shape, list | tuple)
        sizes = [-1 if size is None else size for size in shape] if is_listed else []
        if not is_listed or not all(isinstance(n, Integral) and int(n) >= -1 for n in sizes):
            raise CannotBuild(f"{shape!r} is not a shape. Give sizes, such as [-1, 3, 8, 8].")
        return self.op("data", name=name, shape=[int(size) for size in sizes], dtype=dtype)

    def weight(self, name: str, values: ArrayLike, dtype: str | None = None) -> Value:
        """A parameter. float64 values become float32, unless `dtype` says otherwise."""
        self._require_unused(name)
        return self._plain.weight(name, as_weight(values, dtype))

    def op(self, name: str, /, *operands: Operand, **attrs: Any) -> Value:
        """Append an op and give its first result. `value.op.outputs` has them all."""
        op = self._maker.make(name, operands, attrs)
        if not op.outputs:
            raise CannotBuild(f"Cannot build {op.kind}: it has no result. Use explorer.parse.")
        return op.output

    def finish(self, *outputs: Value) -> Graph:
        """The graph so far, with these outputs. The builder can go on."""
        graph = self._plain.graph.copy()
        own = self._plain.graph.values_by_id
        if not outputs or not all(isinstance(v, Value) and own.get(v.id) is v for v in outputs):
            raise CannotBuild("Give finish the graph's outputs: values that this builder made.")
        for column, value in enumerate(outputs):
            attrs = {"name": f"output_{column}", "col": column}
            graph.insert(graph.new_op("pd_op.fetch", [value], attrs, [value.type], graph.block))
        return graph

    def _require_unused(self, name: str) -> None:
        if not isinstance(name, str):
            raise CannotBuild(f"A name comes first, such as 'x', and not {name!r:.60}.")
        if name in self._plain.graph.inputs or name in self._plain.graph.weights:
            raise CannotBuild(f"The graph has a {name!r} already. Choose another name.")
