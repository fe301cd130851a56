"""Moves a batch norm into the filter of the convolution before it, and a bias."""

from __future__ import annotations

from explorer.ir import BOOKKEEPING, Op, Value
from explorer.passes.common import note_paddle_fails
from explorer.passes.norm_folding import (
    length,
    norm_factors,
    norm_shift,
    rebuilt_types,
    require_foldable,
    require_same_channels,
    reshaped,
)
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.batch_norm", paddle_name="BatchNormReplacePattern")
def batch_norm_in_place(norm: Op, match: Match) -> None:
    """The fusion looks only for the form of batch norm that updates its statistics in place."""
    if any(value.use_count for value in norm.outputs[1:]):
        note_paddle_fails(match, "it erases the batch norm while its statistics are still read")
    match.explain(f"{norm.label} becomes batch_norm_, the form that the fusion looks for.")
    match.update(norm, name="pd_op.batch_norm_", types=rebuilt_types(norm))


@rule("pd_op.batch_norm_", paddle_name="Conv2dBnFusePattern")
def fuse_conv_and_norm(norm: Op, match: Match) -> None:
    """norm(conv(x, w)) is conv(x, w × k) + (bias − mean × k), with k = scale / √(variance + ε)."""
    conv = match.producer(norm.inputs[0], "pd_op.conv2d")
    require_foldable(norm, match)
    require_same_channels(conv, norm, match)
    k = norm_factors(norm, match)
    fused = _with_scaled_filter(conv, k, match)
    shift = norm_shift(norm, k, match)
    match.explain(
        f"{norm.label} moves into {conv.label}: its filter, {conv.operand(1).label}, is scaled "
        "for each channel, and a bias is added."
    )
    match.replace(norm.output, match.build("add", fused, _as_bias(shift, fused, norm, match)))
    match.erase(norm)
    match.erase(conv)


def _with_scaled_filter(conv: Op, k: Value, match: Match) -> Value:
    filter_, factors = conv.operand(1), reshaped(k, (length(k), 1, 1, 1), match)
    if filter_.dtype == "float16":
        wide = match.build("multiply", match.build("cast", filter_, dtype="float32"), factors)
        scaled = match.build("cast", wide, dtype="float16")
    else:
        scaled = match.build("multiply", filter_, factors)
    attrs = {name: value for name, value in conv.attrs.items() if name not in BOOKKEEPING}
    return match.build_op(conv.name, [conv.operand(0), scaled], attrs, [conv.output.type]).output


def _as_bias(shift: Value, result: Value, norm: Op, match: Match) -> Value:
    """Paddle lays the bias along axis 1 even in NHWC, where that is the height."""
    assert result.shape is not None
    shape = (1, result.shape[1], 1, 1)
    if shape[1] not in (length(shift), -1):
        note_paddle_fails(match, f"it reshapes {length(shift)} biases to {list(shape)}")
        shape = (1, 1, 1, length(shift))
    bias = reshaped(shift, shape, match)
    return match.build("cast", bias, dtype="float16") if result.dtype == "float16" else bias


PASS = Pass("conv2d_bn_fuse_pass", [batch_norm_in_place, fuse_conv_and_norm], __doc__)
