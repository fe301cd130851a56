"""Quantisers and dequantisers. A scale here is a largest magnitude, except in oneDNN's ops."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from explorer.executor.bf16 import round_to_bf16
from explorer.executor.kernels.operands import axis_of, require, spread
from explorer.executor.registry import Arithmetic, kernel, one_of, refuse_unless
from explorer.ir import Array
from explorer.ir.types import is_float

TIES_TO_EVEN, TIES_AWAY = 0, 1
# Paddle divides by this in place of a scale of 0.
_TINY_SCALE = 1e-6
# These values of `qmax` select 8-bit floats.
_FLOAT8_LIMITS = (448, 57344)


def largest_level(bit_length: int, qmax: int | None = None) -> int:
    """Paddle fills in `qmax=127` whatever the bit length, so that value defers to the bits."""
    refuse_unless(2 <= bit_length <= 32, f"bit_length={bit_length}")
    refuse_unless(qmax is None or (qmax > 0 and qmax not in _FLOAT8_LIMITS), f"qmax={qmax}")
    return (1 << (bit_length - 1)) - 1 if qmax is None or qmax == 127 else qmax


def _real(x: Array, arithmetic: Arithmetic) -> Array:
    """`x` in a float type that is wide enough to compute in."""
    name = "float64" if x.dtype == np.float64 else "float32"
    return x.astype(arithmetic.dtype(name), copy=False)


def _like(out: Array, x: Array, arithmetic: Arithmetic) -> Array:
    dtype = arithmetic.dtype(x.dtype.name if is_float(x.dtype) else "float32")
    return np.asarray(out).astype(dtype, copy=False)


def _per_slice(scale: Array, x: Array, axis: int) -> Array:
    """A negative axis means one scale for the whole tensor."""
    if axis < 0:
        return np.asarray(scale.flat[0], x.dtype)
    count = x.shape[axis]
    require(scale.size == count, f"{scale.size} scales do not fit the {count} of axis {axis}")
    return spread(scale.astype(x.dtype), axis, x.ndim)


def _invertible(scale: Array) -> Array:
    return np.where(scale <= 1e-30, scale + _TINY_SCALE, scale)


def _to_levels(
    x: Array, scale: Array, axis: int, qmax: int, round_type: int, arithmetic: Arithmetic
) -> Array:
    one_of("round_type", round_type, TIES_TO_EVEN, TIES_AWAY)
    real = _real(x, arithmetic)
    scale = _per_slice(scale, real, axis)
    factor = qmax * (1 / _invertible(scale))
    if not arithmetic.rounding:
        levels = real * factor
    elif round_type == TIES_TO_EVEN:
        levels = np.rint(real * factor).clip(-qmax - 1, qmax)
    else:
        exact = real.clip(-scale, scale) * factor
        whole = np.trunc(exact)
        levels = whole + np.trunc(2 * (exact - whole))
    return _like(levels, x, arithmetic)


def _from_levels(x: Array, scale: Array, axis: int, qmax: float, arithmetic: Arithmetic) -> Array:
    real = _real(x, arithmetic)
    scale = _per_slice(scale, real, axis)
    if not arithmetic.rounding:
        scale = np.where(scale == 0, _invertible(scale), scale)
    return np.asarray(real * scale / qmax)


def _linear_limit(bit_length: int, qmin: int | None, qmax: int | None) -> int:
    limit = largest_level(bit_length, qmax)
    # Paddle does not read it, so honouring it and passing over it would both mislead.
    one_of("qmin", qmin, None, -128, -limit - 1)
    return limit


@kernel("quantize_linear", spare=[None] * 3, pointwise=True, lacks="moving_rate")
def quantize_linear(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    accumulator: Array | None = None,
    state: Array | None = None,
    *,
    quant_axis: int = 0,
    bit_length: int = 8,
    qmin: int | None = None,
    qmax: int | None = None,
    round_type: int = TIES_TO_EVEN,
    is_test: bool = True,
    only_observer: bool = False,
    moving_rate: float = 0.9,
    arithmetic: Arithmetic,
) -> Array:
    """As in Paddle, `zero_point` is not read: the levels always lie about 0."""
    if only_observer:
        return x
    refuse_unless(is_test, "quantize_linear in training mode (is_test=False)")
    limit = _linear_limit(bit_length, qmin, qmax)
    return _to_levels(x, scale, quant_axis, limit, round_type, arithmetic)


@kernel("dequantize_linear", spare=[None] * 3, pointwise=True, lacks="moving_rate")
def dequantize_linear(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    accumulator: Array | None = None,
    state: Array | None = None,
    *,
    quant_axis: int = 0,
    bit_length: int = 8,
    qmin: int | None = None,
    qmax: int | None = None,
    round_type: int = TIES_TO_EVEN,
    is_test: bool = True,
    only_observer: bool = False,
    moving_rate: float = 0.9,
    arithmetic: Arithmetic,
) -> Array:
    """The result has the scale's float type. As in Paddle, `zero_point` is not read."""
    if only_observer:
        return x
    limit = _linear_limit(bit_length, qmin, qmax)
    return _like(_from_levels(x, scale, quant_axis, limit, arithmetic), scale, arithmetic)


def _largest_magnitude(x: Array, axis: int) -> Array:
    others = tuple(i for i in range(x.ndim) if i != axis)
    return np.asarray(np.abs(x).max(others)).reshape(-1)


def _register_measuring(name: str, per_channel: bool, restores: bool) -> None:
    """The fake quantisers that measure their own scale, which is their second result."""

    @kernel(name)
    def quantise(
        x: Array,
        *,
        bit_length: int = 8,
        round_type: int = TIES_AWAY,
        quant_axis: int = 0,
        is_test: bool = False,
        arithmetic: Arithmetic,
    ) -> tuple[Array, Array]:
        axis = axis_of(quant_axis, x.ndim) if per_channel else -1
        scale = _largest_magnitude(x, axis)
        return _fake(x, scale, axis, bit_length, round_type, restores, arithmetic), scale


def _register_calibrated(name: str, restores: bool) -> None:
    """The fake quantisers that are given the scale that training found."""

    @kernel(name)
    def quantise(
        x: Array,
        scale: Array,
        *statistics: Array | None,
        bit_length: int = 8,
        round_type: int = TIES_AWAY,
        is_test: bool = False,
        moving_rate: float = 0.9,
        window_size: int = 10000,
        arithmetic: Arithmetic,
    ) -> tuple[Array, Array]:
        refuse_unless(is_test, f"{name} in training mode (is_test=False)")
        return _fake(x, scale, -1, bit_length, round_type, restores, arithmetic), scale


def _fake(
    x: Array,
    scale: Array,
    axis: int,
    bits: int,
    round_type: int,
    restores: bool,
    arithmetic: Arithmetic,
) -> Array:
    qmax = largest_level(bits)
    out = _to_levels(x, scale, axis, qmax, round_type, arithmetic)
    return (
        _like(_from_levels(out, scale, axis, qmax, arithmetic), x, arithmetic) if restores else out
    )


for _verb, _restores in (("quantize", False), ("quantize_dequantize", True)):
    _register_measuring(f"fake_{_verb}_abs_max", False, _restores)
    _register_measuring(f"fake_channel_wise_{_verb}_abs_max", True, _restores)
    _register_calibrated(f"fake_{_verb}_moving_average_abs_max", _restores)
_register_calibrated("fake_quantize_range_abs_max", restores=False)


@kernel("fake_dequantize_max_abs")
def fake_dequantize(x: Array, scale: Array, *, max_range: float, arithmetic: Arithmetic) -> Array:
    return _like(_from_levels(x, scale, -1, max_range, arithmetic), x, arithmetic)


@kernel("fake_channel_wise_dequantize_max_abs")
def fake_dequantize_channels(
    x: Array,
    scales: list[Array],
    *,
    quant_bits: Sequence[int] = (8,),
    quant_axis: int = 0,
    x_num_col_dims: int = 1,
    arithmetic: Arithmetic,
) -> Array:
    """With two scales, `x` is a layer's output: they are its weight's, then its input's."""
    require(len(scales) in (1, 2), "there must be one or two scales")
    axis = quant_axis if len(scales) == 1 else x_num_col_dims
    out = _from_levels(x, scales[0], axis, largest_level(quant_bits[0]), arithmetic)
    if len(scales) == 2:
        out = _from_levels(out, scales[1], -1, largest_level(quant_bits[1]), arithmetic)
    return _like(out, x, arithmetic)


@kernel("moving_average_abs_max_scale")
def observe_scale(
    x: Array, *statistics: Array | None, moving_rate: float = 0.9, is_test: bool = False
) -> Array:
    return x


def _whole_shift(scale: float, shift: float) -> int:
    require(scale != 0, "the scale is 0")
    require(0 <= int(shift) <= 255, f"the shift {shift:g} is outside 0 to 255")
    return int(shift)


@kernel("quantize", pointwise=True)
def quantize(
    x: Array,
    *,
    is_negative_input: bool = False,
    scale: float = 1.0,
    shift: float = 0.0,
    output_format: str = "NHWC",
    bfloat16: bool = False,
    arithmetic: Arithmetic,
) -> Array:
    """`output_format` is a memory layout, which changes neither the shape nor the values."""
    offset = _whole_shift(scale, shift)
    out = _real(x, arithmetic)
    if scale != 1 or offset:
        out = np.asarray(out * scale + offset)
    if not arithmetic.rounding:
        return out
    if bfloat16:
        return round_to_bf16(out)
    limits = np.iinfo("int8" if is_negative_input and not offset else "uint8")
    return np.asarray(np.rint(out).clip(limits.min, limits.max)).astype(limits.dtype)


@kernel("dequantize", pointwise=True)
def dequantize(
    x: Array, *, scale: float = 1.0, shift: float = 0.0, arithmetic: Arithmetic
) -> Array:
    offset = _whole_shift(scale, shift)
    out = x.astype(arithmetic.dtype("float32"), copy=False)
    return out if scale == 1 and not offset else np.asarray((out - offset) / scale)
