"""Ways to make a program a little smaller. Any of them may lose the fault."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import TypeAlias, TypeVar

from explorer.errors import ExplorerError
from explorer.ir import Graph, Op, OpState, TensorType, Value
from explorer.ir.state import ValueState
from explorer.ir.traits import INPUT_OPS, TERMINATORS
from explorer.reduce.cutting import computing_ops, input_state
from explorer.rewrite.editor import Editor

Item = TypeVar("Item")
Move: TypeAlias = Callable[[Editor], None]


def moved(program: Graph, move: Move) -> Graph:
    """A copy with the move made, and without whatever no output then needs."""
    editor = Editor(program.copy())
    move(editor)
    graph = editor.graph
    for op in reversed(graph.ops):
        if editor.is_live(op) and op.is_unused and not _has_effect(op):
            editor.erase(op)
    for column, op in enumerate(graph.fetches):
        editor.set_attrs(op, col=column)
    used = {op.output.parameter_name for op in graph if op.outputs}
    for name in graph.weights.keys() - used:
        editor.put_weight(name, None)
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
        read = [value for value in op.outputs if value.use_count]
        if all(isinstance(value.type, TensorType) for value in read):
            inputs = [_input_for(value, graph) for value in read]
            _exchange(op, inputs, next(iter(graph.block)), editor)


def _input_for(value: Value, graph: Graph) -> OpState:
    name = f"value_{value.id}"
    if name in graph.inputs:
        raise ExplorerError(f"There is already an input called {name}.")
    return input_state(graph, name, ValueState(value.id, value.type))


def _exchange(op: Op, states: list[OpState], before: Op | None, editor: Editor) -> None:
    """Put other ops in place of `op`. They define, under the same ids, what is read of it."""
    readers = {user: OpState.of(user).inputs for value in op.outputs for user in value.users}
    for user in readers:
        editor.update(user, inputs=[None if v in op.outputs else v for v in user.inputs])
    editor.erase(op)
    for state in states:
        editor.add(state, before if before and before.block.id == state.block else None)
    values = editor.graph.values_by_id
    for user, ids in readers.items():
        editor.update(user, inputs=[None if id_ is None else values[id_] for id_ in ids])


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
    for value in (loop.blocks[0].args[index], loop.outputs[index]):
        editor.replace(value, loop.operand(index + 1))
    head, *body, end = map(OpState.of, loop.walk())
    (block,) = head.blocks
    head = head._replace(
        inputs=_without(head.inputs, index + 1),
        outputs=_without(head.outputs, index),
        blocks=(block._replace(args=_without(block.args, index)),),
        attrs={name: value for name, value in head.attrs.items() if name != "stop_gradient"},
    )
    end = end._replace(inputs=_without(end.inputs, index + 1))
    _exchange(loop, [head, *body, end], loop.next, editor)


def _without(items: tuple[Item, ...], index: int) -> tuple[Item, ...]:
    return (*items[:index], *items[index + 1 :])
