"""Verifies the dtype on every edge once the bf16 passes are done.

The executor rounds for an op placed in bf16 whatever type its operands arrive in, so values alone
never show a missing `quantize` or `dequantize`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from explorer.executor.bf16 import is_placed
from explorer.executor.call import find_kernel
from explorer.ir import Graph, Op, Value
from explorer.ir.types import FLOAT_NAMES, dtypes_of
from explorer.rewrite import Cursor, History

_PACKING = ("builtin.combine", "builtin.split", "builtin.slice")

# oneDNN reorders these ops' weights itself.
_CONVERTS_WEIGHTS = ("fc", "fusion_gru", "prelu")


class Mismatch(NamedTuple):
    ops: tuple[int, ...]
    reason: str


def blame_mismatches(history: History) -> dict[int, Mismatch]:
    """For each step that was the last to touch a mismatched edge, one such edge."""
    settling = [index for index, run in enumerate(history.runs) if run.pass_.settles_types]
    if not settling:
        return {}
    cursor = Cursor(history)
    known = {mismatch.ops for mismatch in find_mismatches(cursor.graph, history.first)}
    last_touch: dict[int, int] = {}
    blamed: dict[int, Mismatch] = {}
    for run in history.runs[settling[-1] :]:
        for index in range(cursor.position, run.stop):
            states = (
                change.before or change.after for change in history.rewrites[index].edit.changes
            )
            last_touch.update({state.id: index for state in states if state})
        for mismatch in find_mismatches(cursor.seek(run.stop), history.first):
            steps = [last_touch[op] for op in mismatch.ops if op in last_touch]
            if steps and mismatch.ops not in known:
                known.add(mismatch.ops)
                blamed.setdefault(max(steps), mismatch)
    return blamed


def find_mismatches(graph: Graph, original: Graph) -> Iterator[Mismatch]:
    for op in graph:
        if op.name in _PACKING:
            continue
        for index, value in enumerate(op.inputs):
            for source, dtype in _sources(value):
                wanted = _wanted(op, index, dtype, original)
                made_by = source.op.label if source.op else source.label
                ops = (op.id, source.op.id) if source.op else (op.id,)
                if wanted != dtype:
                    missing = "quantize" if wanted == "bfloat16" else "dequantize"
                    yield Mismatch(
                        ops,
                        f"{op.label} takes {wanted} but gets {dtype} from {made_by}: "
                        f"a {missing} is missing.",
                    )
                elif dtype not in dtypes_of(source.type):
                    declared = dtypes_of(source.type)[0]
                    yield Mismatch(ops, f"{made_by} gives {dtype} but is declared {declared}.")


def _sources(value: Value | None) -> list[tuple[Value, str]]:
    """For each tensor in `value`, where it was computed and its real dtype."""
    if value is None:
        return []
    op = value.op
    if op is None or op.name not in _PACKING:
        return [(value, _given(value, dtype)) for dtype in dtypes_of(value.type)]
    parts = [source for operand in op.inputs for source in _sources(operand)]
    if op.name == "builtin.combine":
        return parts
    index = op.attrs.get("index", 0) if op.name == "builtin.slice" else op.outputs.index(value)
    return parts[index : index + 1]


def _given(value: Value, declared: str) -> str:
    op = value.op
    if op is None or declared not in FLOAT_NAMES or value is not op.output:
        return declared
    if op.name == "onednn_op.quantize" and op.attrs.get("bfloat16"):
        return "bfloat16"
    if op.name == "onednn_op.dequantize":
        return "float32"
    if op.kind.rstrip("_") == "cast":
        return str(op.attrs.get("dtype", declared))
    if is_placed(op.attrs):
        return "float32" if op.attrs.get("force_fp32_output") else "bfloat16"
    return declared


def _wanted(op: Op, index: int, dtype: str, original: Graph) -> str:
    """The dtype that `op` needs at this operand, which is `dtype` if that will do."""
    kind = op.kind.rstrip("_")
    if dtype not in ("float32", "bfloat16") or kind == "cast":
        return dtype
    if op.name == "onednn_op.dequantize":
        return "bfloat16"
    if not is_placed(op.attrs):
        return dtype if _was_bf16(op, index, original) else "float32"
    kernel = find_kernel(op)
    is_setting = index > 0 and (kernel is None or index in kernel.settings)
    if "conv" in kind or is_setting or (index > 0 and kind in _CONVERTS_WEIGHTS):
        return dtype
    return "bfloat16"


def _was_bf16(op: Op, index: int, original: Graph) -> bool:
    """A model may use bfloat16 of its own, with no placement."""
    if op.id not in original.ops_by_id:
        is_conversion = op.name == "onednn_op.quantize"
        return not is_conversion and any(value.dtype == "bfloat16" for value in op.outputs)
    inputs = original.ops_by_id[op.id].inputs[index : index + 1]
    return any(value is not None and "bfloat16" in dtypes_of(value.type) for value in inputs)
