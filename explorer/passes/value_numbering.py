"""Finds, in one walk of a graph, the ops that repeat an earlier computation."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from explorer.ir import BOOKKEEPING, Block, Graph, Op, TensorType, Type, Value, VectorType
from explorer.ir.attrs import ADVICE
from explorer.ir.traits import PARAMETER, YIELD, is_in_place
from explorer.passes.side_effects import has_side_effect

# Each of these is a value of its own, which Paddle takes never to change.
_SOURCES = {"pd_op.data", PARAMETER, "builtin.constant"}
_COMMUTATIVE = {
    *(f"pd_op.{kind}" for kind in ("add", "multiply", "maximum", "minimum", "equal", "not_equal")),
    *(f"pd_op.{kind}_{how}" for kind in ("logical", "bitwise") for how in ("and", "or", "xor")),
}
_IGNORED = BOOKKEEPING | ADVICE


class Obstacle(NamedTuple):
    """Why the op `op` cannot be merged, nor anything that is computed from it."""

    op: int
    reason: str


class Numbering:
    """Ops that compute the same thing get one number. All is held by id, which undoing keeps."""

    def __init__(self, graph: Graph) -> None:
        self.twins: dict[int, int] = {}
        self.obstacles: dict[int, Obstacle] = {}
        self.sizes = {len(graph)}
        self._numbers: dict[Hashable, int] = {}
        self._values: dict[int, tuple[int, int]] = {}
        self._walk(graph.block, ChainMap())

    def _walk(self, block: Block, earlier: ChainMap[int, int]) -> None:
        for op in block:
            for nested in op.blocks:
                self._walk(nested, earlier.new_child())
            if op.name in _SOURCES:
                continue
            number = self._numbers.setdefault(self._key(op), len(self._numbers))
            self._values |= {value.id: (number, at) for at, value in enumerate(op.outputs)}
            if obstacle := self._obstacle(op):
                self.obstacles[op.id] = obstacle
            first = earlier.get(number)
            if first is None or (first in self.obstacles and not obstacle):
                earlier[number] = op.id
            if first is not None:
                self.twins[op.id] = first

    def _key(self, op: Op) -> Hashable:
        if op.blocks:
            return op.id
        operands = [self._values.get(v.id, (-1, v.id)) if v else (-1, -1) for v in op.inputs]
        if op.name in _COMMUTATIVE:
            operands.sort()
        attrs = repr(sorted(item for item in op.attrs.items() if item[0] not in _IGNORED))
        return op.name, tuple(operands), attrs, tuple([value.type for value in op.outputs])

    def _obstacle(self, op: Op) -> Obstacle | None:
        if reason := _own_obstacle(op):
            return Obstacle(op.id, reason)
        sources = (value.op.id for value in op.inputs if value and value.op)
        return next((self.obstacles[id_] for id_ in sources if id_ in self.obstacles), None)


def _own_obstacle(op: Op) -> str | None:
    if has_side_effect(op):
        return f"{op.label} has a side effect"
    if is_in_place(op.name):
        return f"{op.label} works in place"
    for value in op.outputs:
        if not _is_dense(value.type):
            return f"{op.label} has a result that is not a tensor"
        for user in value.users:
            if user.name in (YIELD, "pd_op.while"):
                return f"the result of {op.label} is handed to {user.label}"
            if _overwrites(user, value):
                return f"the result of {op.label} is overwritten by {user.label}"
    return None


def _is_dense(type_: Type) -> bool:
    items = type_.items if isinstance(type_, VectorType) else [type_]
    return all(isinstance(item, TensorType) for item in items)


def _overwrites(op: Op, value: Value) -> bool:
    return op.overwritten is value or (op.kind == "batch_norm_" and value in op.inputs[1:3])


_LATEST: WeakKeyDictionary[Graph, Numbering] = WeakKeyDictionary()


def numbering_at(op: Op, graph: Graph) -> Numbering:
    """The numbering of `graph`, kept from op to op so that a scan takes linear time.

    A merge leaves it true. It is made again when a scan starts, or the graph changes in size.
    """
    starts_scan = op.previous is None and op.block is graph.block
    numbering = _LATEST.get(graph)
    if numbering is None or starts_scan or len(graph) not in numbering.sizes:
        numbering = _LATEST[graph] = Numbering(graph)
    return numbering
