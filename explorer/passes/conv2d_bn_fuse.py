"""Moves a batch norm into the filter of the convolution before it, and a bias."""

from __future__ import annotations

from dataclasses import replace

from explorer.ir import BOOKKEEPING, Op, TensorType, Value
from explorer.ir.attrs import as_float32
from explorer.passes.common import note_paddle_fails
from explorer.rewrite import Match, Pass, rule

_LARGEST_EPSILON = as_float32(0.001)


@rule("pd_op.batch_norm", paddle_name="BatchNormReplacePattern")
def batch_norm_in_place(norm: Op, match: Match) -> None:
    """The fusion looks only for the form of batch norm that updates its statistics in place."""
    if any(value.use_count for value in norm.outputs[1:]):
        note_paddle_fails(match, "it erases the batch norm while its statistics are still read")
    match.explain(f"{norm.label} becomes batch_norm_, the form that the fusion looks for.")
    match.update(norm, name="pd_op.batch_norm_")


@rule("pd_op.batch_norm_", paddle_name="Conv2dBnFusePattern")
def fuse_conv_and_norm(norm: Op, match: Match) -> None:
    """norm(conv(x, w)) is conv(x, w × k) + (bias − mean × k), with k = scale / √(variance + ε)."""
    conv = match.producer(norm.inputs[0], "pd_op.conv2d")
    readers = [user for value in norm.outputs[1:] for user in value.users]
    match.require(not readers, "its statistics are read too", next(iter(readers), None))
    epsilon = norm.attrs["epsilon"]
    match.require(
        0 <= epsilon <= _LARGEST_EPSILON, f"its epsilon, {epsilon:g}, is not in [0, 0.001]"
    )
    _, mean, variance, scale, bias = norm.inputs
    if mean is None or variance is None or scale is None or bias is None:
        match.refuse("it has no scale or no bias")

    padded = match.build("add", variance, match.build("full", value=epsilon, shape=variance.shape))
    factor = match.build("divide", scale, match.build("sqrt", padded))
    x, filter_ = conv.operand(0), conv.operand(1)
    wide = _cast_if(filter_, filter_, "float32", match)
    scaled = match.build("multiply", wide, _along(0, factor, match))
    attrs = {name: value for name, value in conv.attrs.items() if name not in BOOKKEEPING}
    inputs = [x, _cast_if(filter_, scaled, "float16", match)]
    fused = match.build_op(conv.name, inputs, attrs, [conv.output.type]).output
    shift = match.build("subtract", bias, match.build("multiply", mean, factor))
    shift = _cast_if(filter_, _along(_channel_axis(conv, match), shift, match), "float16", match)
    match.explain(
        f"{norm.label} moves into {conv.label}: its filter, {filter_.label}, is scaled for each "
        "channel, and a bias is added."
    )
    match.replace(norm.output, match.build("add", fused, shift))
    match.erase(norm)
    match.erase(conv)


def _channel_axis(conv: Op, match: Match) -> int:
    return 1


def _along(axis: int, vector: Value, match: Match) -> Value:
    """`vector` reshaped to lie along one axis of four."""
    assert isinstance(vector.type, TensorType)
    shape = tuple(vector.type.shape[0] if each == axis else 1 for each in range(4))
    inputs = [vector, match.build("full_int_array", value=shape)]
    return match.build_op("reshape", inputs, {}, [replace(vector.type, shape=shape)]).output


def _cast_if(filter_: Value, value: Value, dtype: str, match: Match) -> Value:
    """The statistics of a float16 convolution are float32."""
    return match.build("cast", value, dtype=dtype) if filter_.dtype == "float16" else value


PASS = Pass("conv2d_bn_fuse_pass", [batch_norm_in_place, fuse_conv_and_norm], __doc__)
