"""oneDNN's int8 ops. A scale here is the factor from real values to levels.

Paddle gives them the names of the float ops, and picks the kernel by the operand's dtype. With
rounding off, their operands and results are levels that are neither whole nor clipped.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from explorer.executor.kernels.convolution import add_bias, convolve
from explorer.executor.kernels.fused import (
    activate,
    aligned,
    fully_connected,
    fused_convolution,
    fused_matmul,
    require_residual,
)
from explorer.executor.kernels.linear import matmul_with_flatten
from explorer.executor.kernels.operands import Ints, channel_axis, require, spread
from explorer.executor.kernels.pooling import pool
from explorer.executor.kernels.shapes import reshaped, unsqueezed
from explorer.executor.registry import Arithmetic, Misfit, kernel, one_of, refuse_unless
from explorer.ir import Array

_NEVER_NEGATIVE = ("relu", "relu6")


def as_real(x: Array, arithmetic: Arithmetic) -> Array:
    return x.astype(arithmetic.dtype("float32"), copy=False)


def stored(levels: Array, dtype: Any, arithmetic: Arithmetic) -> Array:
    """`levels` rounded, ties to even, and saturated to `dtype`."""
    if not arithmetic.rounding or np.dtype(dtype).kind not in "iu":
        return np.asarray(levels)
    limits = np.iinfo(dtype)
    return np.asarray(np.rint(levels).clip(limits.min, limits.max)).astype(dtype)


def _is_float_op(x: Array, arithmetic: Arithmetic) -> bool:
    """Given floats, Paddle runs the float kernel, whatever the scales say."""
    return arithmetic.rounding and x.dtype.kind not in "iu"


def weight_levels(
    weight: Array, scales: Sequence[float], axis: int, arithmetic: Arithmetic
) -> tuple[Array, Array]:
    """The kernel quantises its float weight itself. Also gives the scales, as an array."""
    refuse_unless(weight.dtype.kind == "f", f"an int8 op with a weight of {weight.dtype}")
    count = weight.shape[axis]
    require(len(scales) in (1, count), f"{len(scales)} weight scales do not fit {count} channels")
    factors = np.array(scales, arithmetic.dtype("float32"))
    levels = stored(weight * spread(factors, axis, weight.ndim), "int8", arithmetic)
    return as_real(levels, arithmetic), factors


@kernel("requantize", pointwise=True)
def requantize(
    x: Array,
    *,
    scale_in: float = 1.0,
    scale_out: float = 1.0,
    shift_in: float = 0.0,
    shift_out: float = 0.0,
    arithmetic: Arithmetic,
) -> Array:
    require(scale_in != 0 and scale_out != 0, "a scale is 0")
    require(not shift_in or x.dtype != np.int8, "a signed operand cannot have a shift")
    levels = (as_real(x, arithmetic) - int(shift_in)) * (scale_out / scale_in) + int(shift_out)
    return stored(levels, "uint8" if shift_in or shift_out else x.dtype, arithmetic)


@kernel("int8_conv2d")
def int8_convolution(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    residual: Array | None = None,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
    fuse_activation: str = "",
    fuse_alpha: float = 0.0,
    fuse_beta: float = 0.0,
    fuse_residual_connection: bool = False,
    scale_in: float = 1.0,
    scale_in_eltwise: float = 1.0,
    scale_weights: Sequence[float] = (1.0,),
    scale_out: float = 1.0,
    force_fp32_output: bool = False,
    arithmetic: Arithmetic,
) -> Array:
    window: dict[str, Any] = {"strides": strides, "paddings": paddings, "dilations": dilations}
    window |= {"padding_algorithm": padding_algorithm, "groups": groups, "data_format": data_format}
    if _is_float_op(x, arithmetic):
        window["fuse_residual_connection"] = fuse_residual_connection
        out = fused_convolution(x, weight, bias, residual, **window)
        return activate(out, fuse_activation, fuse_alpha, fuse_beta)
    levels, factors = weight_levels(weight, scale_weights, 0, arithmetic)
    out = convolve(as_real(x, arithmetic), levels, **window)
    axis = channel_axis(out, data_format)
    out = add_bias(out / spread(factors * scale_in, axis, out.ndim), bias, axis)
    dtype: Any = "uint8" if fuse_activation in _NEVER_NEGATIVE else "int8"
    if fuse_residual_connection:
        if residual is None:
            raise Misfit("fuse_residual_connection is set, but there is no residual")
        require(not force_fp32_output, "with a residual, it cannot give float32")
        require_residual(residual.shape == out.shape, residual, out)
        out += as_real(residual, arithmetic) / scale_in_eltwise
        # The result is written over the residual, in its type.
        dtype = residual.dtype
    out = activate(out, fuse_activation, fuse_alpha, fuse_beta)
    return out if force_fp32_output else stored(out * scale_out, dtype, arithmetic)


@kernel("int8_fc")
def int8_fully_connected(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    in_num_col_dims: int = 1,
    activation_type: str = "",
    padding_weights: bool = False,
    fuse_activation: str = "",
    fuse_alpha: float = 0.0,
    fuse_beta: float = 0.0,
    fused_reshape2_shape: Sequence[int] = (),
    scale_in: float = 1.0,
    scale_weights: Sequence[float] = (1.0,),
    scale_out: float = 1.0,
    force_fp32_output: bool = False,
    arithmetic: Arithmetic,
) -> Array:
    one_of("activation_type", activation_type, "", "relu")
    require(not padding_weights, "oneDNN's kernel cannot read a padded weight")
    if is_float := _is_float_op(x, arithmetic):
        out = fully_connected(x, weight, bias, in_num_col_dims=in_num_col_dims)
    else:
        levels, factors = weight_levels(weight, scale_weights, 1, arithmetic)
        out = matmul_with_flatten(as_real(x, arithmetic), levels, x_num_col_dims=in_num_col_dims)
        out = add_bias(out / (factors * scale_in), bias, out.ndim - 1)
    out = activate(out, activation_type, 0.0, 0.0)
    out = activate(out, fuse_activation, fuse_alpha, fuse_beta)
    if not (is_float or force_fp32_output):
        # Unlike a convolution, it takes no hint from `fuse_activation`.
        out = stored(out * scale_out, "uint8" if activation_type else "int8", arithmetic)
    return reshaped(out, fused_reshape2_shape) if fused_reshape2_shape else out


@kernel("int8_matmul")
def int8_matmul(
    x: Array,
    y: Array,
    residual: Array | None = None,
    *,
    trans_x: bool = False,
    trans_y: bool = False,
    matmul_alpha: float = 1.0,
    fuse_activation: str = "",
    fuse_alpha: float = 0.0,
    fuse_beta: float = 0.0,
    fused_output_scale: float = 1.0,
    fused_reshape_x: Sequence[int] = (),
    fused_transpose_x: Sequence[int] = (),
    fused_reshape_y: Sequence[int] = (),
    fused_transpose_y: Sequence[int] = (),
    fused_reshape_out: Sequence[int] = (),
    fused_transpose_out: Sequence[int] = (),
    scale_x: float = 1.0,
    scale_y: float = 1.0,
    scale_in_eltwise: float = 0.0,
    scale_out: float = 1.0,
    force_fp32_output: bool = False,
    arithmetic: Arithmetic,
) -> Array:
    """Its scales apply to floats too."""
    if residual is not None:
        residual = as_real(residual, arithmetic) / (scale_in_eltwise or 1.0)
    out = fused_matmul(
        as_real(x, arithmetic),
        as_real(y, arithmetic),
        residual,
        trans_x=trans_x,
        trans_y=trans_y,
        matmul_alpha=matmul_alpha / (scale_x * scale_y),
        fuse_activation=fuse_activation,
        fuse_alpha=fuse_alpha,
        fuse_beta=fuse_beta,
        fused_output_scale=fused_output_scale,
        fused_reshape_x=fused_reshape_x,
        fused_transpose_x=fused_transpose_x,
        fused_reshape_y=fused_reshape_y,
        fused_transpose_y=fused_transpose_y,
        fused_reshape_out=fused_reshape_out,
        fused_transpose_out=fused_transpose_out,
    )
    if force_fp32_output:
        return out
    dtype = "uint8" if fuse_activation in _NEVER_NEGATIVE else "int8"
    return stored(out * scale_out, x.dtype if _is_float_op(x, arithmetic) else dtype, arithmetic)


def _binary(function: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    def apply(
        x: Array,
        y: Array,
        *,
        axis: int = -1,
        fuse_activation: str = "",
        fuse_alpha: float = 0.0,
        fuse_beta: float = 0.0,
        fused_output_scale: float = 1.0,
        fused_unsqueeze2_axes: Sequence[int] = (),
        scale_x: float = 1.0,
        scale_y: float = 1.0,
        scale_out: float = 1.0,
        arithmetic: Arithmetic,
    ) -> Array:
        """The operands are brought to the result's scale, so the activation acts on levels."""
        left, right = aligned(as_real(x, arithmetic), as_real(y, arithmetic), axis)
        # Paddle scales a subtrahend as if it were a factor, which gives a wrong difference.
        right = right * ((scale_out if function is np.add else 1.0) / scale_y)
        out = np.asarray(function(left * (scale_out / scale_x), right))
        out = activate(out, fuse_activation, fuse_alpha, fuse_beta, fused_output_scale)
        return unsqueezed(stored(out, x.dtype, arithmetic), fused_unsqueeze2_axes)

    return apply


kernel("int8_elementwise_add")(_binary(np.add))
kernel("int8_elementwise_sub")(_binary(np.subtract))
kernel("int8_elementwise_mul")(_binary(np.multiply))


@kernel("int8_pool2d", bounds=True)
def int8_pool(
    x: Array,
    size: Ints,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str,
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    arithmetic: Arithmetic,
) -> Array:
    """It has no scales: the result's levels stand for what the operand's do."""
    out = pool(
        as_real(x, arithmetic),
        size,
        strides=strides,
        paddings=paddings,
        ceil_mode=ceil_mode,
        exclusive=exclusive,
        data_format=data_format,
        pooling_type=pooling_type,
        global_pooling=global_pooling,
        adaptive=adaptive,
        padding_algorithm=padding_algorithm,
    )
    return stored(out, x.dtype, arithmetic)
