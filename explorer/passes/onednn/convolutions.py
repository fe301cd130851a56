"""Rebuilds a convolution as the oneDNN op that does more."""

from __future__ import annotations

from typing import Any

from explorer.ir import Op, Value
from explorer.ir.attrs import ADVICE
from explorer.passes.common import is_persistable, note_paddle_fails
from explorer.passes.onednn.fused_ops import build_fused, settings_of
from explorer.rewrite import Match

CONVOLUTIONS = ("pd_op.conv2d", "onednn_op.fused_conv2d")
_FUSED_KINDS = {
    "conv2d": "fused_conv2d",
    "conv3d": "fused_conv3d",
    "conv2d_transpose": "conv2d_transpose_bias",
}


def fused_convolution(
    match: Match,
    conv: Op,
    /,
    *,
    filter_: Value | None = None,
    bias: Value | None = None,
    residual: Value | None = None,
    **attrs: Any,
) -> Value:
    """Add the fused form of `conv`, with these operands and attributes changed."""
    kind = _FUSED_KINDS.get(conv.kind, conv.kind)
    x, old_filter, *rest = conv.inputs
    if kind != conv.kind:
        # The last operand is the residual or, for a transposed convolution, the output's size.
        rest = [None, *(rest or [None])]
    if x and old_filter and len(shape_of(x)) != len(shape_of(old_filter)):
        note_paddle_fails(match, f"it cannot convolve the declared shape {shape_of(x)}")
    inputs = [x, filter_ or old_filter, bias or rest[0], residual or rest[1]]
    return build_fused(match, kind, inputs, conv.output, **{**carried_over(conv), **attrs})


def carried_over(conv: Op) -> dict[str, Any]:
    """Paddle copies the attributes that it knows, so a recorded int8 scale is lost."""
    attrs = {name: value for name, value in settings_of(conv).items() if name not in ADVICE}
    return attrs | ({"struct_name": conv.attrs["struct_name"]} if conv.layer else {})


def require_fixed_bias(bias: Value, match: Match) -> None:
    reason = "the bias is not a parameter: it is computed when the model runs"
    match.require(is_persistable(bias), reason, bias.op)


def shape_of(value: Value) -> list[int]:
    return list(value.shape or ())


def lies_along(axis: int, value: Value, size: int) -> bool:
    """Whether `value` has `size` values along `axis`, and every other axis is 1."""
    shape = shape_of(value)
    if not -len(shape) <= axis < len(shape):
        return False
    return shape.pop(axis) == size and all(other == 1 for other in shape)
