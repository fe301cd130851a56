"""The `quantize` and `dequantize` ops that convert to and from bfloat16."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.ir.types import with_dtype
from explorer.passes.onednn_ops import DEQUANTIZE, QUANTIZE, data_type
from explorer.rewrite import Match

_UNSCALED = {"scale": 1.0, "shift": 0.0}


def quantize(
    value: Value, match: Match, declared: str | None = None, layout: str = "NCHW"
) -> Value:
    """`value` in bfloat16. Unless `declared` says so, the result's type is left stale."""
    attrs = {**_UNSCALED, "bfloat16": True, "is_negative_input": False, "output_format": layout}
    type_ = with_dtype(value.type, declared) if declared else value.type
    return match.build_op(QUANTIZE, [value], attrs, [type_]).output


def dequantize_for_users(value: Value, match: Match) -> None:
    """Put a conversion back to float32 between `value` and all that reads it."""
    op = match.build_op(DEQUANTIZE, [value], _UNSCALED, [with_dtype(value.type, "float32")])
    match.replace(value, op.output)


def is_quantized(value: Value) -> bool:
    return value.op is not None and value.op.name == QUANTIZE


def is_unscaled(conversion: Op) -> bool:
    return bool(conversion.attrs["scale"] == 1 and conversion.attrs["shift"] == 0)


def require_unscaled(conversion: Op, match: Match) -> None:
    match.require(is_unscaled(conversion), f"{conversion.label} scales or shifts", conversion)


def require_bf16(op: Op, match: Match) -> None:
    match.require(data_type(op) == "bfloat16", f"{op.label} is not placed in bf16", op)
