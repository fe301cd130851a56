"""The convolutions, products and rearrangements that Paddle's GPU passes make."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from explorer.executor.kernels import activations
from explorer.executor.kernels.convolution import convolve
from explorer.executor.kernels.gpu_operands import read_as
from explorer.executor.kernels.linear import matmul_with_flatten
from explorer.executor.kernels.operands import channel_axis, require, spread
from explorer.executor.registry import kernel, one_of, refuse_unless
from explorer.ir import Array, VectorType

# cuDNN and CUTLASS each have some of these. The second argument is `fuse_alpha`.
_AFTER_CONVOLUTION: dict[str, Callable[[Array, float], Array]] = {
    "identity": lambda x, a: x,
    "leaky_relu": lambda x, a: activations.leaky_relu(x, negative_slope=a),
    "relu": lambda x, a: activations.relu(x),
    "sigmoid": lambda x, a: activations.sigmoid(x),
    "swish": lambda x, a: activations.swish(x),
    "tanh": lambda x, a: np.tanh(x),
}
_AFTER_PRODUCT: dict[str, Callable[[Array], Array]] = {
    "": lambda x: x,
    "identity": lambda x: x,
    "gelu": activations.gelu,
    "relu": activations.relu,
}


@kernel("fused_conv2d_add_act", spare=[VectorType(())])
def fused_conv2d_add_act(
    x: Array,
    weight: Array,
    bias: Array,
    residual: Array | None = None,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
    activation: str = "relu",
    split_channels: Sequence[int] = (),
    exhaustive_search: bool = False,
    workspace_size_MB: int = 512,
    fuse_alpha: float = 0.0,
) -> Array:
    """`exhaustive_search` and `workspace_size_MB` only guide cuDNN's choice of algorithm."""
    one_of("activation", activation, *_AFTER_CONVOLUTION)
    refuse_unless(not split_channels, f"split_channels={list(split_channels)}")
    axis = channel_axis(x, data_format)
    # Unlike conv2d's, this op's filter has its channels where the input has them.
    require(
        weight.shape[axis] * groups == x.shape[axis],
        f"for {data_format}, the GPU kernel needs the channels on axis {axis} of the filter, "
        f"and {list(weight.shape)} does not fit {x.shape[axis]} channels in {groups} groups",
    )
    out = convolve(
        x,
        np.moveaxis(weight, axis, 1),
        strides=strides,
        paddings=paddings,
        padding_algorithm=padding_algorithm,
        dilations=dilations,
        groups=groups,
        data_format=data_format,
    )
    refuse_unless(bias.ndim > 0, "a bias with no dimensions")
    count, channels = bias.shape[axis if bias.ndim == x.ndim else 0], out.shape[axis]
    # A bias alone is added by another cuDNN call, which can repeat a single value.
    is_repeated = count == 1 and activation == "identity" and residual is None
    problem = f"a bias of shape {list(bias.shape)} does not fit {channels} channels"
    require(count == channels or is_repeated, problem)
    out += spread(read_as(bias, [count], "bias"), axis, out.ndim)
    if residual is not None:
        out += read_as(residual, out.shape, "residual")
    return _AFTER_CONVOLUTION[activation](out, fuse_alpha)


@kernel("gemm_epilogue")
def gemm_epilogue(
    x: Array,
    weight: Array,
    bias: Array,
    *,
    in_num_col_dims: int = 1,
    activation_type: str = "",
    padding_weights: bool = False,
) -> Array:
    one_of("activation_type", activation_type, *_AFTER_PRODUCT)
    one_of("padding_weights", padding_weights, False)
    require(weight.ndim == 2, "the weight is not a matrix")
    out = matmul_with_flatten(x, weight, x_num_col_dims=in_num_col_dims)
    is_row = bias.shape[:-1] in ((), (1,))
    out += read_as(bias, out.shape[-1:] if is_row else out.shape, "bias")
    return _AFTER_PRODUCT[activation_type](out)


@kernel("fusion_transpose_flatten_concat", moves=True)
def transpose_flatten_concat(
    items: list[Array], *, trans_axis: list[int], flatten_axis: int, concat_axis: int
) -> Array:
    """Each item becomes a matrix, whose rows are its axes before `flatten_axis`."""
    refuse_unless(0 <= flatten_axis < len(trans_axis), f"flatten_axis={flatten_axis}")
    refuse_unless(min(trans_axis) >= 0, f"trans_axis={trans_axis}")
    # Paddle would leave room in the result for the first item only.
    require(
        concat_axis in (0, 1) or len(items) == 1,
        f"the GPU kernel needs concat_axis to be 0 or 1, not {concat_axis}",
    )
    moved = [item.transpose(trans_axis) for item in items]
    matrices = [
        item.reshape(math.prod(item.shape[:flatten_axis]), math.prod(item.shape[flatten_axis:]))
        for item in moved
    ]
    return np.concatenate(matrices, concat_axis)
