"""Reads a legacy program after a pass, less the changes that come only from Paddle's saving it."""

from __future__ import annotations

import json
from pathlib import Path

from explorer.executor.bf16 import is_placed
from explorer.formats.legacy.reader import read_legacy_program
from explorer.ir import Attrs, Graph, Op, TensorType, Type, Value
from explorer.ir.op import frozen
from explorer.legacy.levels import data_operand, level_dtype
from explorer.legacy.site import is_undeclared
from explorer.replay.states import changed_weights
from explorer.replay.variables import Variables, in_order_of, same_ops


def read_legacy_state(folder: Path, number: int, previous: Graph) -> Graph | None:
    """The program after `number` passes, in the order of `previous`. None if it is as before."""
    before, after = ((folder / f"{n}.pdmodel").read_bytes() for n in (number - 1, number))
    weights = changed_weights(folder, number)
    if before == after and not weights:
        return None
    graph, _ = read_legacy_program(after, previous.name)
    graph.weights = previous.weights | weights
    defaults = json.loads((folder / f"{number}.state").read_text())["defaults"]
    old, new = Variables(previous), Variables(graph)
    twins = {now: previous.ops_by_id[was] for now, was in same_ops(old, new).items()}
    # An op that takes over the result of the next one still reads what it did.
    readers = {(op.name, frozenset(reads)): op for op, reads in old.reads.items()}
    for op in graph:
        twin = twins.get(op.id) or readers.get((op.name, frozenset(new.reads[op])))
        if twin and twin.name == op.name:
            _drop_defaults(op, twin, defaults.get(op.kind, {}))
    _declare_new_weights(graph)
    _declare_new_variables(graph, previous)
    return in_order_of(old, new)


def _drop_defaults(op: Op, twin: Op, usual: Attrs) -> None:
    """Paddle spells out an op's optional attributes as soon as any pass has looked at it."""
    spelled = {k for k, v in usual.items() if k not in twin.attrs and op.attrs.get(k) == v}
    op.attrs = frozen({key: value for key, value in op.attrs.items() if key not in spelled})


def _declare_new_weights(graph: Graph) -> None:
    """A pass may give its new weight no shape, as `fc_fuse_pass` does when it pads one."""
    for value in graph.values_by_id.values():
        if value.shape == () and value.parameter_name in graph.weights:
            weight = graph.weights[value.parameter_name]
            value.type = TensorType.of(weight) if weight.size > 1 else value.type


def _declare_new_variables(graph: Graph, previous: Graph) -> None:
    """oneDNN's conversions get variables with no declaration, which would read as booleans."""
    known = {value.name: value.type for value in previous.values_by_id.values()}
    for op in graph:
        for value in filter(is_undeclared, op.outputs):
            value.type = _converted_type(value, known.get(value.name)) or value.type


def _converted_type(value: Value, known: Type) -> Type:
    op = value.op
    assert op is not None
    dtype = level_dtype(value)
    if is_placed(op.attrs) or op.attrs.get("bfloat16"):
        dtype = "bfloat16"
    if op.kind in ("quantize", "requantize"):
        alike = [data_operand(op)]
    else:
        alike = [user.output for user in value.users if user.kind == "dequantize"]
    types = [known, *(each.type for each in alike if each)]
    shapes = [each.shape for each in types if isinstance(each, TensorType)]
    return TensorType(dtype, shapes[0]) if dtype and shapes else None
