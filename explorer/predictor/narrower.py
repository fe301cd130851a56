"""Ways round a faulty kernel that leave every other op as fast as it was."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from explorer.executor.call import find_kernel
from explorer.ir import Graph, Op, Value
from explorer.ir.infer import complete_attrs
from explorer.ir.legacy import LEGACY, is_legacy
from explorer.ir.types import with_dtype
from explorer.passes.targets import Setup


class Detour(NamedTuple):
    """`advice` says how a user gets `graph` and `setup`."""

    advice: str
    graph: Graph
    setup: Setup


def detours(graph: Graph, last: Graph, kind: str, setup: Setup) -> Iterator[Detour]:
    """For the ops of one `kind`. `last` is the predictor's last program."""
    if not is_legacy(graph):
        advice = (
            f"Export the model with {kind} computed in float64, which oneDNN leaves to Paddle's "
            "own kernel: cast its operands to float64, and its result back"
        )
        yield Detour(advice, _in_float64(graph, kind), setup)
        return
    kinds = {op.kind for each in (graph, last) for op in each if op.name.startswith(LEGACY)}
    others = tuple(sorted(kinds - {kind, f"fused_{kind}"}))
    listed = "{" + ", ".join(f'"{name}"' for name in others) + "}"
    if others and setup.target == "bf16":
        advice = f"Keep {kind} out of bf16 with config.set_bfloat16_op({listed})"
        yield Detour(advice, graph, setup._replace(bf16_ops=others))
    if others:
        advice = f"Keep {kind} out of oneDNN with config.set_mkldnn_op({listed})"
        yield Detour(advice, graph, setup._replace(onednn_ops=others))


def _in_float64(graph: Graph, kind: str) -> Graph:
    twin = graph.copy()
    for op in twin.find(kind):
        settings = kernel.settings if (kernel := find_kernel(op)) else frozenset()
        op.set_inputs(
            [
                _cast(twin, value, "float64", op)
                if value and value.dtype == "float32" and index not in settings
                else value
                for index, value in enumerate(op.inputs)
            ]
        )
        for value in (each for each in op.outputs if each.dtype == "float32"):
            users, value.type = value.users, with_dtype(value.type, "float64")
            back = _cast(twin, value, "float32", op.next) if users else None
            for user in users:
                user.set_inputs([back if each is value else each for each in user.inputs])
    return twin


def _cast(graph: Graph, value: Value, dtype: str, before: Op | None) -> Value:
    attrs = complete_attrs("cast", {"dtype": dtype})
    block = before.block if before else value.block
    state = graph.new_op("pd_op.cast", [value], attrs, [with_dtype(value.type, dtype)], block)
    return graph.insert(state, before).output
