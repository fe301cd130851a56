"""The ops that oneDNN's fusion passes make: a main op, then what was folded into it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from explorer.executor.kernels import activations
from explorer.executor.kernels.convolution import add_bias, convolve, convolve_transposed
from explorer.executor.kernels.elementwise import divide
from explorer.executor.kernels.linear import legacy_matmul, matmul_with_flatten
from explorer.executor.kernels.operands import Ints, channel_axis, require, require_broadcast_room
from explorer.executor.kernels.shapes import reshaped, squeezed
from explorer.executor.registry import Misfit, kernel, one_of, refuse_unless
from explorer.ir import Array

# What oneDNN computes from `fuse_alpha` and `fuse_beta`. It has no defaults for them, so a pass
# that leaves one out changes the result here as it does in Paddle.
_ACTIVATIONS: dict[str, Callable[[Array, float, float], Array]] = {
    "": lambda x, a, b: x,
    "abs": lambda x, a, b: np.abs(x),
    "clip": activations.clamp,
    "gelu": lambda x, a, b: activations.gelu(x),
    "gelu_erf": lambda x, a, b: activations.gelu(x),
    "gelu_tanh": lambda x, a, b: activations.gelu(x, approximate=True),
    "hard_sigmoid": lambda x, a, b: activations.hardsigmoid(x, slope=a, offset=b),
    "hard_swish": lambda x, a, b: _hard_swish(x, a, b),
    "leaky_relu": lambda x, a, b: activations.leaky_relu(x, negative_slope=a),
    "mish": lambda x, a, b: activations.mish(x),
    "relu": lambda x, a, b: np.where(x > 0, x, x * a) if a else activations.relu(x),
    "relu6": activations.clamp,
    "sigmoid": lambda x, a, b: activations.sigmoid(x),
    "sqrt": lambda x, a, b: np.sqrt(x),
    "swish": lambda x, a, b: activations.swish(x, beta=a),
    "tanh": lambda x, a, b: np.tanh(x),
}

# With `padding_weights`, an `fc` has this many spare rows and columns.
_WEIGHT_PADDING = 4


def _hard_swish(x: Array, slope: float, offset: float) -> Array:
    return np.asarray(x * activations.hardsigmoid(x, slope=slope, offset=offset))


def activate(x: Array, name: str, alpha: float, beta: float, output_scale: float = 1.0) -> Array:
    one_of("fuse_activation", name, *_ACTIVATIONS)
    out = _ACTIVATIONS[name](x, alpha, beta)
    return out if output_scale == 1 else out * output_scale


def _refuse_int8(x: Array) -> None:
    refuse_unless(x.dtype.kind == "f", f"a fused op on {x.dtype}")


def require_residual(fits: bool, residual: Array, out: Array) -> None:
    shapes = f"{list(residual.shape)} to a result of shape {list(out.shape)}"
    require(fits, f"oneDNN's kernel cannot add a tensor of shape {shapes}")


@kernel("conv2d", settings=[2], lacks="bias residual")
@kernel("fused_conv2d", "fused_conv3d", settings=[2])
@kernel("depthwise_conv2d", settings=[2], lacks="bias residual")
def fused_convolution(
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
) -> Array:
    if x.itemsize == 1:
        _refuse_int8(x)
    out = convolve(
        x,
        weight,
        strides=strides,
        paddings=paddings,
        padding_algorithm=padding_algorithm,
        dilations=dilations,
        groups=groups,
        data_format=data_format,
    )
    out = add_bias(out, bias, channel_axis(out, data_format))
    if fuse_residual_connection:
        if residual is None:
            raise Misfit("fuse_residual_connection is set, but there is no residual")
        require_residual(residual.shape == out.shape, residual, out)
        out += residual
    return activate(out, fuse_activation, fuse_alpha, fuse_beta)


@kernel("conv2d_transpose_bias", settings=[2])
def conv2d_transpose_bias(
    x: Array,
    weight: Array,
    bias: Array | None,
    size: Ints | None = None,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    output_padding: Sequence[int] = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Sequence[int] = (1, 1),
    data_format: str = "NCHW",
    fuse_activation: str = "",
    fuse_alpha: float = 0.0,
    fuse_beta: float = 0.0,
) -> Array:
    out = convolve_transposed(
        x,
        weight,
        size,
        strides=strides,
        paddings=paddings,
        output_padding=output_padding,
        padding_algorithm=padding_algorithm,
        groups=groups,
        dilations=dilations,
        data_format=data_format,
    )
    out = add_bias(out, bias, channel_axis(out, data_format))
    return activate(out, fuse_activation, fuse_alpha, fuse_beta)


@kernel("fc", settings=[2])
def fully_connected(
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
    fused_output_scale: float = 1.0,
    fused_reshape2_shape: Sequence[int] = (),
) -> Array:
    _refuse_int8(x)
    one_of("activation_type", activation_type, "", "relu")
    if padding_weights:
        weight = weight[:-_WEIGHT_PADDING, :-_WEIGHT_PADDING]
    out = matmul_with_flatten(x, weight, x_num_col_dims=in_num_col_dims)
    out = activate(add_bias(out, bias, out.ndim - 1), activation_type, 0.0, 0.0)
    out = activate(out, fuse_activation, fuse_alpha, fuse_beta, fused_output_scale)
    return reshaped(out, fused_reshape2_shape) if fused_reshape2_shape else out


def _rearranged(x: Array, shape: Sequence[int], perm: Sequence[int]) -> Array:
    refuse_unless(bool(shape) == bool(perm), "a fused reshape without its transpose")
    return reshaped(x, shape).transpose(perm) if shape else x


@kernel("fused_matmul")
def fused_matmul(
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
    scale_in_eltwise: float = 0.0,
) -> Array:
    _refuse_int8(x)
    one_of("scale_in_eltwise", scale_in_eltwise, 0.0)
    refuse_unless(
        bool(fused_reshape_out) == bool(fused_transpose_out),
        "a fused reshape without its transpose",
    )
    x = _rearranged(x, fused_reshape_x, fused_transpose_x)
    y = _rearranged(y, fused_reshape_y, fused_transpose_y)
    out = legacy_matmul(x, y, transpose_x=trans_x, transpose_y=trans_y, alpha=matmul_alpha)
    if residual is not None:
        # oneDNN keeps the product's shape. It takes a vector on the left for one row, and one on
        # the right for one column.
        fits = np.broadcast_shapes(out.shape, residual.shape) == out.shape
        fits &= x.ndim > 1 or math.prod(residual.shape[:-1]) == 1
        require_residual(fits and (y.ndim > 1 or residual.shape[-1:] in ((), (1,))), residual, out)
        out = out + residual
    out = activate(out, fuse_activation, fuse_alpha, fuse_beta, fused_output_scale)
    if fused_reshape_out:
        return reshaped(out.transpose(fused_transpose_out), fused_reshape_out)
    return out


def aligned(x: Array, y: Array, axis: int) -> tuple[Array, Array]:
    """`axis` is where the smaller operand's axes start. With -1, the last axes line up."""
    rank = max(x.ndim, y.ndim)

    def padded(each: Array) -> Array:
        if axis == -1 or each.ndim in (0, rank):
            return each
        missing = rank - axis - each.ndim
        require(axis >= 0 and missing >= 0, f"axis={axis} does not fit its operands")
        return each.reshape(*each.shape, *[1] * missing)

    x, y = padded(x), padded(y)
    require_broadcast_room(x, y)
    return x, y


def _with_axes(x: Array, axes: Sequence[int]) -> Array:
    """A fused op counts every new axis in the result. `unsqueeze` adds one after another."""
    return np.expand_dims(x, tuple(axes))


def _fused_binary(function: Callable[[Array, Array], Array]) -> Callable[..., Array]:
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
    ) -> Array:
        _refuse_int8(x)
        out = np.asarray(function(*aligned(x, y, axis)))
        out = activate(out, fuse_activation, fuse_alpha, fuse_beta, fused_output_scale)
        return _with_axes(out, fused_unsqueeze2_axes)

    return apply


kernel("fused_elementwise_add")(_fused_binary(np.add))
kernel("fused_elementwise_sub")(_fused_binary(np.subtract))
kernel("fused_elementwise_mul")(_fused_binary(np.multiply))
kernel("fused_elementwise_div")(_fused_binary(divide))


@kernel("fused_softplus")
def fused_softplus(
    x: Array,
    *,
    beta: float = 1.0,
    threshold: float = 20.0,
    fuse_activation: str = "",
    fuse_alpha: float = 0.0,
    fuse_beta: float = 0.0,
) -> Array:
    out = activations.softplus(x, beta=beta, threshold=threshold)
    return activate(out, fuse_activation, fuse_alpha, fuse_beta)


@kernel("fused_transpose")
def fused_transpose(
    x: Array,
    *,
    axis: list[int],
    fused_squeeze2_axes: Sequence[int] = (),
    fused_unsqueeze2_axes: Sequence[int] = (),
    fused_reshape2_shape: Sequence[int] = (),
    scale: float = 1.0,
    shift: float = 0.0,
    output_data_type: str = "",
    data_format: str = "AnyLayout",
) -> Array:
    one_of("scale", scale, 1.0)
    one_of("shift", shift, 0.0)
    one_of("output_data_type", output_data_type, "", "fp32")
    sizes = [x.shape[each] for each in fused_squeeze2_axes]
    require(set(sizes) <= {1}, f"oneDNN's kernel cannot drop axes of the sizes {sizes}")
    out = (squeezed(x, fused_squeeze2_axes) if fused_squeeze2_axes else x).transpose(axis)
    if fused_unsqueeze2_axes:
        refuse_unless(not fused_reshape2_shape, "a fused unsqueeze together with a fused reshape")
        return _with_axes(out, fused_unsqueeze2_axes)
    return reshaped(out, fused_reshape2_shape) if fused_reshape2_shape else out


@kernel("self_dp_attention")
def self_attention(x: Array, *, head_number: int, alpha: float = 1.0) -> Array:
    """`x` is [batch, position, 3, head, size]: the queries, keys and values side by side."""
    refuse_unless(x.shape[3] == head_number, f"head_number={head_number} with {x.shape[3]} heads")
    queries, keys, values = x.transpose(2, 0, 3, 1, 4)
    weights = activations.softmax(queries @ keys.swapaxes(-1, -2) * alpha)
    out: Array = weights @ values
    return out.transpose(0, 2, 1, 3)
