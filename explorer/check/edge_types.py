"""Verifies the dtype on every edge once the bf16 passes are done.

The executor rounds for an op placed in bf16 whatever type its operands arrive in, so values alone
never show a missing `quantize` or `dequantize`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from explorer.executor.bf16 import is_placed
from explorer.executor.call import find_kernel
from explorer.ir import Graph, Op, OpState, Value
from explorer.ir.traits import COMBINE, PACKING_OPS
from explorer.ir.types import FLOAT_NAMES, dtypes_of
from explorer.rewrite import Cursor, History, Rewrite

_RESULT_ATTRS = ("dtype", "force_fp32_output")

# oneDNN reorders these ops' weights itself.
_CONVERTS_WEIGHTS = ("fc", "fusion_gru", "prelu")


# A place that a step can touch: an op's id with an operand's index, or with None for its results.
End = tuple[int, int | None]


class Mismatch(NamedTuple):
    """`ends` run from the operand that reads the edge to the results of the op that makes it."""

    ends: tuple[End, ...]
    reason: str

    @property
    def ops(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(op for op, _ in self.ends))


class _Source(NamedTuple):
    """Where a tensor was computed, its real dtype, and the way there through packing ops."""

    value: Value
    dtype: str
    ends: tuple[End, ...]


def blame_mismatches(history: History) -> dict[int, Mismatch]:
    """For each step that was the last to touch a mismatched edge, one such edge."""
    settling = [index for index, run in enumerate(history.runs) if run.pass_.settles_types]
    if not settling:
        return {}
    cursor = Cursor(history)
    known = {mismatch.ends for mismatch in find_mismatches(cursor.graph, history.first)}
    blamed: dict[int, Mismatch] = {}
    for run in history.runs[settling[-1] :]:
        found = find_mismatches(cursor.seek(run.stop), history.first)
        fresh = [mismatch for mismatch in found if mismatch.ends not in known]
        last_touch = _last_touches(history.rewrites[: run.stop]) if fresh else {}
        for mismatch in fresh:
            known.add(mismatch.ends)
            if steps := [last_touch[end] for end in mismatch.ends if end in last_touch]:
                blamed.setdefault(max(steps), mismatch)
    return blamed


def _last_touches(rewrites: list[Rewrite]) -> dict[End, int]:
    last: dict[End, int] = {}
    for index, rewrite in enumerate(rewrites):
        for before, after, *_ in rewrite.edit.changes:
            if after is not None:
                last.update(dict.fromkeys(_touched(before, after), index))
    return last


def _touched(before: OpState | None, after: OpState) -> Iterator[End]:
    if before is None or is_placed(before.attrs) != is_placed(after.attrs):
        yield from ((after.id, end) for end in (None, *range(len(after.inputs))))
        return
    for index, value in enumerate(after.inputs):
        if before.inputs[index : index + 1] != (value,):
            yield after.id, index
    retyped = any(before.attrs.get(key) != after.attrs.get(key) for key in _RESULT_ATTRS)
    if retyped or before.outputs != after.outputs:
        yield after.id, None


def find_mismatches(graph: Graph, original: Graph) -> Iterator[Mismatch]:
    for op in graph:
        for index in range(0 if op.name in PACKING_OPS else len(op.inputs)):
            for value, dtype, ends in _sources(op, index):
                wanted = _wanted(op, index, dtype, original)
                maker = value.op.label if value.op else value.label
                if wanted != dtype:
                    missing = "quantize" if wanted == "bfloat16" else "dequantize"
                    problem = f"{op.label} takes {wanted} but gets {dtype} from {maker}"
                    yield Mismatch(ends, f"{problem}: a {missing} is missing.")
                elif dtype not in dtypes_of(value.type):
                    declared = dtypes_of(value.type)[0]
                    yield Mismatch(ends[-1:], f"{maker} gives {dtype} but is declared {declared}.")


def _sources(reader: Op, operand: int) -> list[_Source]:
    value = reader.inputs[operand]
    if value is None:
        return []
    op = value.op
    ends = ((reader.id, operand),) if op is None else ((reader.id, operand), (op.id, None))
    if op is None or op.name not in PACKING_OPS:
        return [_Source(value, _given(value, dtype), ends) for dtype in dtypes_of(value.type)]
    parts = [source for index in range(len(op.inputs)) for source in _sources(op, index)]
    if op.name != COMBINE:
        index = op.attrs["index"] if "index" in op.attrs else op.outputs.index(value)
        parts = parts[index : index + 1]
    return [part._replace(ends=(*ends, *part.ends)) for part in parts]


def _given(value: Value, declared: str) -> str:
    op = value.op
    if op is None or declared not in FLOAT_NAMES or value is not op.output:
        return declared
    if op.name == "onednn_op.quantize" and op.attrs.get("bfloat16"):
        return "bfloat16"
    if op.name == "onednn_op.dequantize":
        return "float32"
    if op.base_kind == "cast":
        return str(op.attrs.get("dtype", declared))
    if is_placed(op.attrs):
        return "float32" if op.attrs.get("force_fp32_output") else "bfloat16"
    return declared


def _wanted(op: Op, index: int, dtype: str, original: Graph) -> str:
    """The dtype that `op` needs at this operand, which is `dtype` if that will do."""
    kind = op.base_kind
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
