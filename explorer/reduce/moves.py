"""Ways to make a program a little smaller. Any of them may lose the fault."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import TypeAlias

from explorer.errors import ExplorerError
from explorer.ir import Graph, Op, TensorType, Value
from explorer.ir.infer import complete_attrs
from explorer.ir.op import frozen
from explorer.ir.state import ValueState
from explorer.ir.traits import INPUT_OPS, TERMINATORS
from explorer.reduce.cutting import reads_nothing
from explorer.rewrite.editor import Editor

Move: TypeAlias = Callable[[Editor], None]


def computing_ops(ops: Iterable[Op]) -> list[Op]:
    return [op for op in ops if op.name not in TERMINATORS | INPUT_OPS and not reads_nothing(op)]


def moved(program: Graph, move: Move) -> Graph:
    """A copy with the move made, and without whatever no output then needs."""
    editor = Editor(program.copy())
    move(editor)
    graph = editor.graph
    for op in reversed(graph.ops):
        if editor.is_live(op) and op.is_unused and not _has_effect(op):
            editor.erase(op)
    for column, op in enumerate(graph.fetches):
        op.attrs = frozen({**op.attrs, "col": column})
    used = {op.output.parameter_name for op in graph if op.outputs}
    graph.weights = {name: array for name, array in graph.weights.items() if name in used}
    return graph


def small_moves(program: Graph) -> Iterator[Move]:
    """Drop an output, skip an op, stop carrying a value round a loop, or feed two inputs as one."""
    if len(program.fetches) > 1:
        yield from (partial(_drop, op.id) for op in program.fetches)
    for op in computing_ops(program):
        first = op.inputs[0] if op.inputs else None
        if op.blocks:
            carried = op.blocks[0].args if len(op.blocks[0].args) > 1 else ()
            yield from (partial(_stop_carrying, op.id, index) for index in range(len(carried)))
        elif first and first.op and op.outputs and first.type == op.output.type:
            # Skipping an op at either end is the same as cutting it off.
            is_last = all(user.name in TERMINATORS for user in op.output.users)
            if first.op.name not in INPUT_OPS and not is_last:
                yield partial(_swap, op.output.id, first.id)
    for kept, other in combinations(program.inputs.values(), 2):
        if kept.type == other.type and not set(kept.users) & set(other.users):
            yield partial(_swap, other.id, kept.id)


def hollow(op_ids: Iterable[int], editor: Editor) -> None:
    """Take ops out of nested blocks. What the rest reads of their results becomes an input."""
    graph = editor.graph
    for op in sorted((graph.ops_by_id[id_] for id_ in op_ids), key=lambda op: op.position)[::-1]:
        readers = {value: value.uses for value in op.outputs if value.use_count}
        if any(not isinstance(value.type, TensorType) for value in readers):
            continue
        for reader, index in (use for uses in readers.values() for use in uses):
            reader.set_inputs((*reader.inputs[:index], None, *reader.inputs[index + 1 :]))
        editor.erase(op)
        for value, uses in readers.items():
            fed = _input_for(value, graph)
            for reader, index in uses:
                reader.set_inputs((*reader.inputs[:index], fed, *reader.inputs[index + 1 :]))


def _input_for(value: Value, graph: Graph) -> Value:
    name = f"value_{value.id}"
    if name in graph.inputs:
        raise ExplorerError(f"There is already an input called {name}.")
    attrs = complete_attrs("data", {"name": name, "shape": value.shape, "dtype": value.dtype})
    state = graph.new_op("pd_op.data", (), attrs, (), graph.block)
    state = state._replace(outputs=(ValueState(value.id, value.type),))
    return graph.insert(state, next(iter(graph.block))).output


def _has_effect(op: Op) -> bool:
    target = op.overwritten
    return op.name in TERMINATORS or (target is not None and target.use_count > 1)


def _drop(op_id: int, editor: Editor) -> None:
    editor.erase(editor.graph.ops_by_id[op_id])


def _swap(old: int, new: int, editor: Editor) -> None:
    editor.replace(editor.graph.values_by_id[old], editor.graph.values_by_id[new])


def _stop_carrying(op_id: int, index: int, editor: Editor) -> None:
    """A loop's operands and its yield start with the condition; its arguments do not."""
    loop = editor.graph.ops_by_id[op_id]
    body = loop.blocks[0]
    assert body.last is not None
    for value in (body.args[index], loop.outputs[index]):
        editor.replace(value, loop.operand(index + 1))
        del editor.graph.values_by_id[value.id]
    for op in (loop, body.last):
        op.set_inputs((*op.inputs[: index + 1], *op.inputs[index + 2 :]))
    body.args = (*body.args[:index], *body.args[index + 1 :])
    loop.outputs = (*loop.outputs[:index], *loop.outputs[index + 1 :])
    loop.attrs = frozen({k: v for k, v in loop.attrs.items() if k != "stop_gradient"})
