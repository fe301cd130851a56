"""Cuts some ops out of a graph, as a program of their own that runs on recorded activations."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from explorer.errors import ExplorerError
from explorer.executor.interpreter import Feeds
from explorer.ir import Array, Graph, Op, OpState, TensorType, Value, VectorType
from explorer.ir.infer import complete_attrs, infer_types
from explorer.ir.op import captured_values
from explorer.ir.state import ValueState
from explorer.ir.traits import INPUT_OPS, TERMINATORS

ValueSource: TypeAlias = Callable[[int], Array | None]


def cut_out(graph: Graph, op_ids: Iterable[int], value_of: ValueSource) -> tuple[Graph, Feeds]:
    """The program of just those ops, with their parameters and constants, and its feeds.

    Other operands become inputs, fed from `value_of(value_id)`. Results that were read outside,
    and those of ops that nothing read, become outputs. Ops and values keep their ids. An `if` or
    a `while` comes whole, and an op from inside one that is not chosen moves to the top level.
    """
    ops = with_support(graph, op_ids)
    inside = {each for op in ops for each in op.walk()}
    cut = _Cut(graph)
    for value in dict.fromkeys(value for op in ops for value in operands_of(op)):
        if value.op not in inside:
            cut.feed(value, value_of(value.id))
    for op in ops:
        cut.take(op)
    for op in ops:
        for value in _results_to_fetch(op, inside):
            cut.fetch(cut.program.values_by_id[value.id])
    return cut.program, cut.feeds


def with_support(graph: Graph, op_ids: Iterable[int]) -> list[Op]:
    """The ops in program order, with the producers of what cannot or need not be fed."""
    named = (graph.ops_by_id[id_] for id_ in op_ids)
    pending = [op for op in named if op.name not in TERMINATORS | INPUT_OPS]
    found = set(pending)
    while pending:
        for value in operands_of(pending.pop()):
            if value.op is not None and value.op not in found and comes_along(value):
                found.add(value.op)
                pending.append(value.op)
    nested = {each for op in found for block in op.blocks for each in block.walk()}
    return sorted(found - nested, key=lambda op: op.position)


def computing_ops(ops: Iterable[Op]) -> list[Op]:
    return [op for op in ops if op.name not in TERMINATORS | INPUT_OPS and not reads_nothing(op)]


def operands_of(op: Op) -> list[Value]:
    """What an op reads, itself or in its blocks."""
    captured = captured_values(op) if op.blocks else []
    return [value for value in (*op.inputs, *captured) if value is not None]


def comes_along(value: Value) -> bool:
    """Whether a cut takes this value's producer with any of its readers."""
    if not isinstance(value.type, TensorType):
        return True
    is_overwritten = any(user.overwritten is value for user in value.users)
    return value.op is not None and reads_nothing(value.op) and not is_overwritten


def reads_nothing(op: Op) -> bool:
    return not any(op.inputs) and not op.blocks and op.name not in INPUT_OPS | TERMINATORS


def input_state(graph: Graph, name: str, value: ValueState) -> OpState:
    """An input that defines `value` under its old id, by which its recorded tensor is found."""
    assert isinstance(value.type, TensorType)
    attrs = {"name": name, "shape": value.type.shape, "dtype": value.type.dtype}
    state = graph.new_op("pd_op.data", (), complete_attrs("data", attrs), (), graph.block)
    return state._replace(outputs=(value,))


def _results_to_fetch(op: Op, inside: set[Op]) -> list[Value]:
    is_read_here = any(user in inside for value in op.outputs for user in value.users)
    if is_read_here and reads_nothing(op):
        return []
    if op.is_unused:
        return list(op.outputs[:1])
    return [value for value in op.outputs if not inside.issuperset(value.users)]


class _Cut:
    def __init__(self, source: Graph) -> None:
        self.source = source
        self.program = source.emptied()
        self.feeds: Feeds = {}
        self._outputs = 0

    def feed(self, value: Value, array: Array | None) -> None:
        type_ = value.type
        if array is None or not isinstance(type_, TensorType):
            raise ExplorerError(
                f"Cannot cut {self.source.name} at {value.label}: no tensor was recorded for it. "
                "Give feeds on which that part of the model runs."
            )
        if not type_.admits(np.shape(array)):
            type_ = TensorType(type_.dtype, np.shape(array))
        name = self._input_name(value)
        self.feeds[name] = np.asarray(array).astype(type_.dtype, order="C")
        self.program.insert(
            input_state(self.program, name, ValueState(value.id, type_, value.name))
        )
        self._keep_scale(value)

    def take(self, op: Op) -> None:
        for each in op.walk():
            state = OpState.of(each)
            self.program.insert(
                state._replace(block=self.program.block.id) if each is op else state
            )
            for value in each.outputs:
                self._keep_scale(value)
                if (name := value.parameter_name) and name in self.source.weights:
                    self.program.weights[name] = self.source.weights[name]

    def fetch(self, value: Value) -> None:
        if isinstance(value.type, VectorType):
            splits = [user for user in value.users if user.name == "builtin.split"]
            for item in () if splits else self._add("builtin.split", value, {}).outputs:
                self.fetch(item)
        elif isinstance(value.type, TensorType):
            attrs = {"name": f"output_{self._outputs}", "col": self._outputs}
            self._add("pd_op.fetch", value, attrs)
            self._outputs += 1

    def _add(self, name: str, operand: Value, attrs: dict[str, Any]) -> Op:
        types: Sequence[Any] = infer_types(name, [operand.type], attrs)
        program = self.program
        return program.insert(program.new_op(name, [operand], attrs, types, program.block))

    def _input_name(self, value: Value) -> str:
        if value.op is not None and value.op.name in INPUT_OPS:
            return str(value.op.attrs["name"])
        name = f"value_{value.id}"
        while name in self.source.inputs or name in self.source.weights:
            name += "_"
        return name

    def _keep_scale(self, value: Value) -> None:
        if value.id in self.source.scales:
            self.program.scales[value.id] = self.source.scales[value.id]
