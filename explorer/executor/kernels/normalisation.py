"""Normalisation layers, at inference."""

from __future__ import annotations

import numpy as np

from explorer.executor.kernels.operands import (
    axis_of,
    channel_axis,
    channels_first,
    in_format,
    padded,
    require,
    spread,
)
from explorer.executor.registry import SPARE_BYTES, SPARE_FLOATS, kernel, refuse_unless
from explorer.ir import Array


def _standardised(x: Array, first_axis: int, epsilon: float) -> tuple[Array, Array, Array]:
    """With the mean and the variance that were taken out."""
    axes = tuple(range(first_axis, x.ndim))
    mean = x.mean(axes, keepdims=True)
    out = x - mean
    variance = np.square(out).mean(axes, keepdims=True)
    out /= np.sqrt(variance + epsilon)
    return out, mean.reshape(x.shape[:first_axis]), variance.reshape(x.shape[:first_axis])


def _affine(out: Array, scale: Array | None, bias: Array | None, shape: tuple[int, ...]) -> Array:
    if scale is not None:
        out *= scale.reshape(shape)
    if bias is not None:
        out += bias.reshape(shape)
    return out


@kernel("batch_norm", settings=[1, 2, 3, 4], spare=[SPARE_FLOATS, SPARE_FLOATS, SPARE_BYTES])
@kernel("sync_batch_norm", settings=[1, 2, 3, 4])
def batch_norm(
    x: Array,
    mean: Array,
    variance: Array,
    scale: Array | None,
    bias: Array | None,
    *,
    is_test: bool = True,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
    fuse_with_relu: bool = False,
) -> tuple[Array, Array, Array]:
    frozen = use_global_stats or (is_test and not trainable_statistics)
    refuse_unless(frozen, "batch_norm in training mode")
    axis = channel_axis(x, data_format)
    require(mean.size == x.shape[axis], f"{mean.size} means do not fit {x.shape[axis]} channels")
    factor = (1 if scale is None else scale) / np.sqrt(variance + epsilon)
    shift = (0 if bias is None else bias) - mean * factor
    out = x * spread(factor.astype(x.dtype), axis, x.ndim)
    out += spread(shift, axis, x.ndim)
    if fuse_with_relu:
        np.maximum(out, 0, out=out)
    return out, mean, variance


@kernel("layer_norm", settings=[1, 2])
def layer_norm(
    x: Array,
    scale: Array | None,
    bias: Array | None,
    *,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
) -> tuple[Array, Array, Array]:
    first = axis_of(begin_norm_axis, x.ndim)
    out, mean, variance = _standardised(x, first, epsilon)
    return _affine(out, scale, bias, x.shape[first:]), mean, variance


@kernel("group_norm", settings=[1, 2], wide="epsilon", spare=[SPARE_FLOATS] * 2)
def group_norm(
    x: Array,
    scale: Array | None,
    bias: Array | None,
    *,
    epsilon: float = 1e-5,
    groups: int,
    data_format: str = "NCHW",
) -> Array:
    x = channels_first(x, data_format)
    require(groups > 0 and x.shape[1] % groups == 0, f"the channels do not make {groups} groups")
    out = _standardised(x.reshape(len(x), groups, -1), 2, epsilon)[0].reshape(x.shape)
    return in_format(_affine(out, scale, bias, (-1, *[1] * (x.ndim - 2))), data_format)


@kernel("instance_norm", settings=[1, 2], spare=[SPARE_FLOATS] * 2)
def instance_norm(
    x: Array, scale: Array | None, bias: Array | None, *, epsilon: float = 1e-5
) -> Array:
    return group_norm(x, scale, bias, epsilon=epsilon, groups=x.shape[1])


@kernel("affine_channel")
def affine_channel(x: Array, scale: Array, bias: Array, *, data_layout: str = "NCHW") -> Array:
    # Unlike other ops, this one takes "AnyLayout" to mean channels last.
    axis = channel_axis(x, "NHWC" if data_layout == "AnyLayout" else data_layout)
    return np.asarray(x * spread(scale, axis, x.ndim) + spread(bias, axis, x.ndim))


@kernel("norm")
def l2_normalise(
    x: Array, *, axis: int, epsilon: float, is_test: bool = True
) -> tuple[Array, Array]:
    length = np.sqrt(np.square(x).sum(axis, keepdims=True) + epsilon)
    return x / length, length


@kernel("lrn", spare=["float32"])
def lrn(
    x: Array,
    *,
    n: int = 5,
    k: float = 2.0,
    alpha: float = 1e-4,
    beta: float = 0.75,
    data_format: str = "AnyLayout",
) -> Array:
    require(n > 0 and n % 2 == 1, "n must be odd and positive")
    axis = channel_axis(x, data_format)
    squares = padded(np.moveaxis(np.square(x), axis, -1), [(n // 2, n // 2)])
    totals = np.lib.stride_tricks.sliding_window_view(squares, n, -1).sum(-1)
    return np.asarray(x * (k + alpha * np.moveaxis(totals, -1, axis)) ** -beta)
