"""The norms that Paddle's GPU passes make, each with the sum that comes before it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from explorer.executor.kernels import activations
from explorer.executor.kernels.convolution import add_bias
from explorer.executor.kernels.gpu_operands import read_as, rows_at
from explorer.executor.kernels.linear import matmul_with_flatten
from explorer.executor.kernels.normalisation import group_norm, layer_norm
from explorer.executor.kernels.operands import require
from explorer.executor.registry import SPARE_FLOATS, kernel, one_of, refuse_unless
from explorer.ir import Array
from explorer.ir.attrs import as_float32

_LARGEST_EPSILON = as_float32(1e-3)


def _require_small(epsilon: float) -> None:
    problem = f"the GPU kernel needs an epsilon from 0 to 0.001, not {epsilon:g}"
    require(0 <= epsilon <= _LARGEST_EPSILON, problem)


def _refuse_quantised(quant_scale: float) -> None:
    """The other `quant_` attributes are read only when the scale is positive."""
    refuse_unless(quant_scale <= 0, f"quant_scale={quant_scale:g}")


def _row_shape(x: Array, first_axis: int, scale: Array | None) -> tuple[int, ...]:
    """The axes that are normalised together. These kernels do not count axes from the end."""
    require(0 <= first_axis < x.ndim, f"the GPU kernel cannot take begin_norm_axis={first_axis}")
    row: tuple[int, ...] = x.shape[first_axis:]
    if scale is not None:
        problem = f"a scale of shape {list(scale.shape)} does not fit rows of shape {list(row)}"
        require(scale.shape[:1] == (math.prod(row),), problem)
    return row


def _sum(
    x: Array, bias: Array | None, residual: Array | None, row: tuple[int, ...], alpha: float = 1.0
) -> Array | None:
    """None without a residual: the GPU kernels then skip the bias too."""
    if residual is None:
        return None
    biased = x if bias is None else x + read_as(bias, row, "bias")
    return np.asarray(biased + read_as(residual, x.shape, "residual") * alpha)


@kernel("fused_bias_residual_layernorm", settings=[3, 4], spare=[SPARE_FLOATS] * 2)
def bias_residual_layer_norm(
    x: Array,
    bias: Array | None,
    residual: Array | None,
    scale: Array | None,
    shift: Array | None,
    *,
    epsilon: float = 1e-5,
    residual_alpha: float = 1.0,
    begin_norm_axis: int = 1,
    quant_scale: float = -1.0,
    quant_round_type: int = 0,
    quant_max_bound: float = 0.0,
    quant_min_bound: float = 0.0,
) -> tuple[Array, Array | None]:
    """The normalised sum, and the sum."""
    _refuse_quantised(quant_scale)
    if residual is not None:
        shapes = f"{list(residual.shape)} to an input of shape {list(x.shape)}"
        require(residual.shape == x.shape, f"it cannot add a residual of shape {shapes}")
    total = _sum(x, bias, residual, _row_shape(x, begin_norm_axis, scale), residual_alpha)
    if total is not None and scale is None and shift is None:
        # Paddle takes this to ask for the sum alone.
        return total, None
    source = x if total is None else total
    out = layer_norm(source, scale, shift, epsilon=epsilon, begin_norm_axis=begin_norm_axis)[0]
    return out, total


@kernel("fused_rms_norm_quant", spare=[SPARE_FLOATS])
def bias_residual_rms_norm(
    x: Array,
    bias: Array | None,
    residual: Array | None,
    scale: Array,
    shift: Array | None,
    *,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
    quant_scale: float = -1.0,
    quant_round_type: int = 0,
    quant_max_bound: float = 0.0,
    quant_min_bound: float = 0.0,
) -> tuple[Array, Array | None]:
    """The normalised sum, and the sum."""
    _refuse_quantised(quant_scale)
    row = _row_shape(x, begin_norm_axis, scale)
    total = _sum(x, bias, residual, row)
    source = x if total is None else total
    out = _over_rms(source, len(row), epsilon) * read_as(scale, row, "scale")
    return out if shift is None else out + read_as(shift, row, "shift"), total


def _over_rms(x: Array, axes: int, epsilon: float) -> Array:
    power = np.square(x).mean(tuple(range(-axes, 0)), keepdims=True)
    return np.asarray(x / np.sqrt(power + epsilon))


@kernel(
    "rms_norm",
    lacks="residual scale shift begin_norm_axis "
    "quant_scale quant_round_type quant_max_bound quant_min_bound",
    wide="epsilon normalized_shape",
    spare=[SPARE_FLOATS],
)
def rms_norm(
    x: Array,
    vector: Array | None,
    residual: Array | None = None,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    normalized_shape: Sequence[int] = (),
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
    quant_scale: float = -1.0,
    quant_round_type: int = 0,
    quant_max_bound: float = 0.0,
    quant_min_bound: float = 0.0,
) -> Array | tuple[Array, Array | None]:
    """In Paddle 3.3, `vector` is the scale. Paddle 3.0 gives this name to the fused op above."""
    _refuse_quantised(quant_scale)
    if scale is not None:
        refuse_unless(not normalized_shape, "normalized_shape with a residual's operands")
        return bias_residual_rms_norm(
            x, vector, residual, scale, shift, epsilon=epsilon, begin_norm_axis=begin_norm_axis
        )
    row = tuple(normalized_shape)
    refuse_unless(bool(row), "rms_norm without normalized_shape")
    require(x.shape[-len(row) :] == row, f"the input's shape does not end in {list(row)}")
    out = _over_rms(x, len(row), epsilon)
    return out if vector is None else out * vector.reshape(row)


@kernel("fused_fc_elementwise_layernorm", spare=[SPARE_FLOATS] * 2)
def fc_add_layer_norm(
    x: Array,
    weight: Array,
    addend: Array,
    bias: Array | None,
    scale: Array | None,
    shift: Array | None,
    *,
    x_num_col_dims: int = 1,
    activation_type: str = "",
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
) -> Array:
    one_of("activation_type", activation_type, "", "relu")
    _require_small(epsilon)
    require(weight.ndim == 2, "the weight is not a matrix")
    out = matmul_with_flatten(x, weight, x_num_col_dims=x_num_col_dims)
    out = add_bias(out, bias, out.ndim - 1)
    shapes = f"{list(addend.shape)} to a product of shape {list(out.shape)}"
    require(addend.shape == out.shape, f"it cannot add a tensor of shape {shapes}")
    require(begin_norm_axis > 0, "begin_norm_axis must be positive")
    _row_shape(out, begin_norm_axis, scale)
    total = (activations.relu(out) if activation_type else out) + addend
    # Whatever `begin_norm_axis` says, the kernel normalises each row of the product.
    scale, shift = (
        each if each is None else read_as(each, out.shape[-1:], "scale") for each in (scale, shift)
    )
    return layer_norm(total, scale, shift, epsilon=epsilon, begin_norm_axis=-1)[0]


@kernel("fused_embedding_eltwise_layernorm")
def embeddings_layer_norm(
    ids: list[Array], tables: list[Array], shift: Array, scale: Array, *, epsilon: float = 1e-5
) -> Array:
    """It knows no `padding_idx`, and takes the batch and the length from the first ids."""
    _require_small(epsilon)
    require(len(ids) == len(tables) > 1, "it needs two or more tables, each with its ids")
    require(ids[0].ndim > 1, "the GPU kernel needs ids with a batch and a length")
    require(all(table.shape[1:] == shift.shape for table in tables), "the tables' widths differ")
    first, *others = (
        rows_at(table, read_as(each, ids[0].shape[:2], "ids"), "ids")
        for each, table in zip(ids, tables, strict=True)
    )
    return layer_norm(sum(others, first), scale, shift, epsilon=epsilon, begin_norm_axis=-1)[0]


@kernel("add_group_norm_silu", wide="epsilon", spare=[SPARE_FLOATS] * 2)
def add_group_norm_silu(
    x: Array,
    residual: Array | None,
    scale: Array | None,
    shift: Array | None,
    *,
    epsilon: float = 1e-5,
    groups: int,
    data_format: str = "NCHW",
    activation: str = "",
) -> tuple[Array, Array | None]:
    """The GPU kernel needs channels last, but `transfer_layout_pass` sees to that later."""
    one_of("activation", activation, "", "silu")
    refuse_unless(residual is None or residual.shape == x.shape, "a residual that is broadcast")
    total = None if residual is None else x + residual
    source = x if total is None else total
    out = group_norm(source, scale, shift, epsilon=epsilon, groups=groups, data_format=data_format)
    return activations.swish(out) if activation else out, total
