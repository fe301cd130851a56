"""Moves a batch norm into the filter of the convolution before it, and a bias."""

from __future__ import annotations

from dataclasses import replace

from explorer.ir import BOOKKEEPING, Op, TensorType, Value
from explorer.ir.attrs import as_float32
from explorer.passes.common import note_paddle_fails
from explorer.rewrite import Match, Pass, rule

_MAX_EPSILON = as_float32(0.001)


@rule("pd_op.batch_norm", paddle_name="BatchNormReplacePattern")
def batch_norm_in_place(norm: Op, match: Match) -> None:
    """The fusion looks only for the form of batch norm that updates its statistics in place."""
    if any(value.use_count for value in norm.outputs[1:]):
        note_paddle_fails(match, "it erases the batch norm while its statistics are still read")
    match.explain(f"{norm.label} becomes batch_norm_, the form that the fusion looks for.")
    types = [norm.output.type, *[norm.operand(1).type] * 4, TensorType("uint8", (-1,))]
    match.update(norm, name="pd_op.batch_norm_", types=types[: len(norm.outputs)])


@rule("pd_op.batch_norm_", paddle_name="Conv2dBnFusePattern")
def fuse_conv_and_norm(norm: Op, match: Match) -> None:
    """norm(conv(x, w)) is conv(x, w × k) + (bias − mean × k), with k = scale / √(variance + ε)."""
    conv = match.producer(norm.inputs[0], "pd_op.conv2d")
    readers = [user for value in norm.outputs[1:] for user in value.users]
    match.require(not readers, "its statistics are read too", next(iter(readers), None))
    epsilon = norm.attrs["epsilon"]
    match.require(0 <= epsilon <= _MAX_EPSILON, f"its epsilon, {epsilon:g}, is outside 0 to 0.001")
    mean, variance = norm.operand(1), norm.operand(2)
    scale, bias = _operand_or(1, norm, 3, match), _operand_or(0, norm, 4, match)
    padded = match.build("add", variance, match.build("full", value=epsilon, shape=variance.shape))
    k = match.build("divide", scale, match.build("sqrt", padded))
    fused = _with_scaled_filter(conv, k, match)
    shift = match.build("subtract", bias, match.build("multiply", mean, k))
    match.explain(
        f"{norm.label} moves into {conv.label}: its filter, {conv.operand(1).label}, is scaled "
        "for each channel, and a bias is added."
    )
    match.replace(norm.output, match.build("add", fused, _as_bias(shift, fused, norm, match)))
    match.erase(norm)
    match.erase(conv)


def _operand_or(default: float, norm: Op, index: int, match: Match) -> Value:
    if value := norm.inputs[index]:
        return value
    note_paddle_fails(match, f"the batch norm has no {'scale' if default else 'bias'}")
    mean = norm.operand(1)
    return match.build("full", value=default, shape=mean.shape, dtype=mean.dtype)


def _with_scaled_filter(conv: Op, k: Value, match: Match) -> Value:
    filter_, factors = conv.operand(1), _reshaped(k, (_length(k), 1, 1, 1), match)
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
    if shape[1] not in (_length(shift), -1):
        note_paddle_fails(match, f"it reshapes {_length(shift)} biases to {list(shape)}")
        shape = (1, 1, 1, _length(shift))
    bias = _reshaped(shift, shape, match)
    return match.build("cast", bias, dtype="float16") if result.dtype == "float16" else bias


def _reshaped(vector: Value, shape: tuple[int, ...], match: Match) -> Value:
    assert isinstance(vector.type, TensorType)
    type_ = replace(vector.type, shape=tuple(_length(vector) if n == -1 else n for n in shape))
    inputs = [vector, match.build("full_int_array", value=shape)]
    return match.build_op("reshape", inputs, {}, [type_]).output


def _length(vector: Value) -> int:
    assert vector.shape
    return vector.shape[0]


PASS = Pass("conv2d_bn_fuse_pass", [batch_norm_in_place, fuse_conv_and_norm], __doc__)
