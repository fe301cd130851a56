"""Max and average pools. A window is a box, so the axes are pooled one after another."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from explorer.executor.kernels.operands import (
    VOLUME,
    Ints,
    along,
    channels_first,
    in_format,
    ints,
    require,
    require_room,
    spread,
    window_padding,
)
from explorer.executor.registry import kernel, one_of, refuse_unless
from explorer.ir import Array


def _adaptive(x: Array, axis: int, count: int, is_max: bool) -> Array:
    size = x.shape[axis]
    require(count > 0, "the output size must be positive")
    require_room((*x.shape[:axis], count, *x.shape[axis + 1 :]), x.dtype)
    if size % count == 0:
        return _sliding(x, axis, size // count, size // count, (0, 0), is_max)
    bins = (slice(i * size // count, -(-(i + 1) * size // count)) for i in range(count))
    pool = np.max if is_max else np.mean
    return np.stack([pool(x[along(axis, part)], axis) for part in bins], axis)


def _sliding(
    x: Array,
    axis: int,
    window: int,
    stride: int,
    pad: tuple[int, int],
    is_max: bool,
    ceil_mode: bool = False,
    exclusive: bool = True,
) -> Array:
    size, before = x.shape[axis], pad[0]
    span = size + sum(pad) - window + (stride - 1 if ceil_mode else 0)
    # Paddle divides towards zero, so a window a little larger than the input still fits once.
    count = int(span / stride) + 1
    require(count > 0, f"a window of {window} is larger than the padded input")
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    require_room(shape, x.dtype)
    out = np.full(shape, np.finfo(x.dtype).min if is_max else 0, x.dtype)
    combine = np.maximum if is_max else np.add
    for offset in range(max(-before, (1 - count) * stride), min(window - before, size)):
        first, stop = max(-(offset // stride), 0), min((size - 1 - offset) // stride + 1, count)
        if first < stop:
            target = out[along(axis, slice(first, stop))]
            taps = slice(first * stride + offset, (stop - 1) * stride + offset + 1, stride)
            combine(target, x[along(axis, taps)], out=target)
    if not is_max:
        starts = np.arange(count) * stride - before
        low, high = (0, size) if exclusive else (-before, size + before)
        covered = np.minimum(starts + window, high) - np.maximum(starts, low)
        out /= spread(covered.astype(x.dtype), axis, x.ndim)
    return out


@kernel("pool2d", named={"kernel_size": list}, wide="kernel_size strides paddings", bounds=True)
@kernel("pool3d", lacks="size", defaults=VOLUME, wide="kernel_size strides paddings", bounds=True)
def pool(
    x: Array,
    size: Ints | None = None,
    *,
    kernel_size: Sequence[int] = (),
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str,
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Array:
    one_of("pooling_type", pooling_type, "max", "avg")
    refuse_unless(x.dtype.kind == "f", f"pooling {x.dtype}")
    x, is_max = channels_first(x, data_format), pooling_type == "max"
    window, axes = ints(size) or kernel_size, tuple(range(2, x.ndim))
    if global_pooling or (adaptive and set(window) == {1}):
        x = (np.max if is_max else np.mean)(x, axes, keepdims=True)
    elif adaptive:
        for axis, count in zip(axes, window, strict=True):
            x = _adaptive(x, axis, count, is_max)
    else:
        pads = window_padding(padding_algorithm, paddings, x.shape[2:], window, strides)
        for axis, k, stride, pad in zip(axes, window, strides, pads, strict=True):
            x = _sliding(x, axis, k, stride, pad, is_max, ceil_mode, exclusive)
    return in_format(x, data_format)


@kernel("max_pool2d_with_index", "max_pool3d_with_index", spare=["int32"])
def max_pool_with_index(
    x: Array,
    *,
    kernel_size: list[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
) -> Array:
    """Adaptive max pools export as this op. A program that reads the indices is refused."""
    return pool(
        x,
        kernel_size=kernel_size,
        strides=strides,
        paddings=paddings,
        ceil_mode=ceil_mode,
        pooling_type="max",
        global_pooling=global_pooling,
        adaptive=adaptive,
    )
