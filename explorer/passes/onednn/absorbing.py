"""Rebuilds a matmul, an `fc`, a transpose or an arithmetic op as one that does more."""

from __future__ import annotations

from typing import Any

from explorer.ir import Op, Value
from explorer.ir.attrs import ADVICE
from explorer.ir.infer import complete_attrs
from explorer.passes.common import note_paddle_fails
from explorer.passes.onednn.declared_types import CannotDeclare, declared_type, require_packable
from explorer.passes.onednn.fused_ops import FUSED_ELEMENTWISE, NEUTRAL_ATTRS, settings_of
from explorer.rewrite import Match

ARITHMETIC = {**FUSED_ELEMENTWISE, "divide": "fused_elementwise_div"}
_FUSED_KINDS = {"matmul": "fused_matmul", "transpose": "fused_transpose", **ARITHMETIC}
_RENAMED = {"transpose_x": "trans_x", "transpose_y": "trans_y", "perm": "axis"}


def absorb(match: Match, op: Op, operands: dict[int, Value] | None = None, **attrs: Any) -> Value:
    """Add oneDNN's fused form of `op`, with these operands and attributes changed."""
    kind = _FUSED_KINDS.get(op.kind, op.kind)
    inputs = [*op.inputs, None] if op.kind == "matmul" else list(op.inputs)
    for index, value in (operands or {}).items():
        inputs[index] = value
    kept = {_RENAMED.get(key, key): v for key, v in settings_of(op).items() if key not in ADVICE}
    attrs = {**NEUTRAL_ATTRS[kind], **kept, **attrs}
    return build_in_place_of(match, op, f"onednn_op.{kind}", inputs, **attrs)


def build_in_place_of(
    match: Match, op: Op, name: str, inputs: list[Value | None], /, **attrs: Any
) -> Value:
    """Add the op that gives the match's result. It belongs to the layer of `op`."""
    if "struct_name" in op.attrs:
        attrs["struct_name"] = op.attrs["struct_name"]
    try:
        type_ = declared_type(name, inputs, complete_attrs(name, attrs))
        require_packable(match.root.output, type_)
    except CannotDeclare as error:
        note_paddle_fails(match, str(error))
        type_ = match.root.output.type
    return match.build_op(name, inputs, attrs, [type_]).output
