"""Reading the scale of a `quantize_linear` or a `dequantize_linear`."""

from __future__ import annotations

from typing import Literal

from explorer.ir import Array, Op, Scale
from explorer.passes.common import is_persistable
from explorer.rewrite import Match
from explorer.rewrite.facts import Cause


def read_scale(op: Op, kind: Literal["activation", "weight"], match: Match) -> Scale:
    """Paddle keeps only the first element of an activation's scale."""
    value = op.operand(1)
    match.require(is_persistable(value), f"the scale of {op.label} is not a parameter", value.op)
    match.require(
        value.dtype in ("float16", "float32"),
        f"the scale of {op.label} is {value.dtype}, not float16 or float32",
        value.op,
    )
    reason = f"the pass throws, since the scale of {op.label} is computed, and not stored"
    match.require(value.parameter_name, reason, value.op, Cause.CRASH)
    array = match.weight(value)
    match.require(array.size, f"the scale of {op.label} is empty", value.op)
    return scale_of(op, kind, array)


def scale_of(op: Op, kind: Literal["activation", "weight"], array: Array) -> Scale:
    values = tuple(array.astype(float).ravel().tolist())
    bits, axis = op.attrs.get("bit_length", 8), op.attrs.get("quant_axis", 0)
    qmax = op.attrs.get("qmax", 2 ** (bits - 1) - 1)
    if kind == "activation" or axis == -1:
        return Scale(kind, values[:1], None, bits, qmax)
    return Scale(
        kind, values, axis if axis >= 0 else axis + len(op.operand(0).shape or ()), bits, qmax
    )


def describe(scale: Scale) -> str:
    if len(scale.values) == 1:
        return f"scale {scale.values[0]:.4g}"
    return f"{len(scale.values)} scales, {min(scale.values):.3g} to {max(scale.values):.3g}"
