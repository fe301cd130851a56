"""A batch norm is x × k + shift. These build k and the shift, for the fusions that fold it."""

from __future__ import annotations

from dataclasses import replace

from explorer.ir import Op, TensorType, Type, Value
from explorer.ir.attrs import as_float32
from explorer.passes.common import note_paddle_fails
from explorer.rewrite import Match
from explorer.rewrite.facts import Cause

_MAX_EPSILON = as_float32(0.001)


def require_foldable(norm: Op, match: Match) -> None:
    readers = [user for value in norm.outputs[1:] for user in value.users]
    match.require(not readers, "its statistics are read too", next(iter(readers), None))
    epsilon = norm.attrs["epsilon"]
    match.require(0 <= epsilon <= _MAX_EPSILON, f"its epsilon, {epsilon:g}, is outside 0 to 0.001")


def require_same_channels(conv: Op, norm: Op, match: Match) -> None:
    """Paddle does not test that the two ops have one layout, and throws if the sizes clash."""
    axis = -1 if conv.attrs["data_format"] == "NHWC" else 1
    made, normalised = (conv.output.shape or (-1, -1))[axis], length(norm.operand(1))
    reason = f"it multiplies {made} filters by {normalised} factors, as the layouts differ"
    is_clash = conv.attrs["data_format"] != norm.attrs["data_format"] and made != normalised
    match.require(not is_clash, reason, conv, Cause.CRASH)


def rebuilt_types(norm: Op) -> list[Type]:
    """When Paddle builds a batch norm again, its saved statistics get the size of its mean."""
    types = [norm.output.type, *[norm.operand(1).type] * 4, TensorType("uint8", (-1,))]
    return types[: len(norm.outputs)]


def norm_factors(norm: Op, match: Match) -> Value:
    """k = scale / √(variance + ε), for each channel."""
    variance, scale = norm.operand(2), _operand_or(1, norm, 3, match)
    epsilon = match.build("full", value=norm.attrs["epsilon"], shape=variance.shape)
    return match.build("divide", scale, match.build("sqrt", match.build("add", variance, epsilon)))


def norm_shift(norm: Op, k: Value, match: Match, addend: Value | None = None) -> Value:
    """bias − mean × k. With an `addend` before the norm, it is (addend − mean) × k + bias."""
    mean, bias = norm.operand(1), _operand_or(0, norm, 4, match)
    if addend is None:
        return match.build("subtract", bias, match.build("multiply", mean, k))
    moved = match.build("multiply", match.build("subtract", addend, mean), k)
    # Paddle writes this sum one way round after a convolution, and the other after a transposed.
    is_transposed = any(op.kind == "conv2d_transpose" for op in match.matched)
    return match.build("add", *((moved, bias) if is_transposed else (bias, moved)))


def _operand_or(default: float, norm: Op, index: int, match: Match) -> Value:
    if value := norm.inputs[index]:
        return value
    note_paddle_fails(match, f"the batch norm has no {'scale' if default else 'bias'}")
    mean = norm.operand(1)
    return match.build("full", value=default, shape=mean.shape, dtype=mean.dtype)


def reshaped(value: Value, shape: tuple[int, ...], match: Match) -> Value:
    """A -1 in `shape` stands for the whole of a vector."""
    assert isinstance(value.type, TensorType)
    type_ = replace(value.type, shape=tuple(length(value) if n == -1 else n for n in shape))
    inputs = [value, match.build("full_int_array", value=shape)]
    return match.build_op("reshape", inputs, {}, [type_]).output


def length(vector: Value) -> int:
    assert vector.shape
    return vector.shape[0]
