"""Max and average pools. A window is a box, so the axes are pooled one after another."""

from __future__ import annotations

import math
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
from explorer.executor.registry import Index, kernel, one_of, refuse_unless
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


@kernel("max_pool2d_with_index", "max_pool3d_with_index")
def max_pool_with_index(
    x: Array,
    *,
    kernel_size: list[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
) -> tuple[Array, Array]:
    """Also gives the place of each maximum in its flattened channel. Of equals, the first wins."""
    out = pool(
        x,
        kernel_size=kernel_size,
        strides=strides,
        paddings=paddings,
        ceil_mode=ceil_mode,
        pooling_type="max",
        global_pooling=global_pooling,
        adaptive=adaptive,
    )
    places = np.broadcast_to(
        np.arange(math.prod(x.shape[2:]), dtype=np.int32).reshape(x.shape[2:]), x.shape
    )
    for i in reversed(range(x.ndim - 2)):
        size, steps = x.shape[i + 2], np.arange(out.shape[i + 2])
        if global_pooling or adaptive:
            starts, stops = steps * size // len(steps), -(-(steps + 1) * size // len(steps))
        else:
            starts = steps * strides[i] - paddings[i]
            stops = starts + kernel_size[i]
        x, places = _first_maxima(x, places, i + 2, starts.clip(0), stops.clip(max=size))
    return out, places


def _first_maxima(
    x: Array, places: Array, axis: int, starts: Array, stops: Array
) -> tuple[Array, Array]:
    """Along one axis, the largest value from each start to its stop, and its entry in `places`."""
    taps = np.minimum(starts[:, None] + np.arange((stops - starts).max()), stops[:, None] - 1)
    require_room((*x.shape[:axis], *taps.shape, *x.shape[axis + 1 :]), x.dtype)
    best = spread(starts, axis, x.ndim) + x.take(taps, axis, mode="clip").argmax(axis + 1)
    best = best.clip(max=x.shape[axis] - 1)
    # Paddle gives -1 for a window that holds only padding.
    found = np.where(
        spread(starts < stops, axis, x.ndim), np.take_along_axis(places, best, axis), -1
    )
    return np.take_along_axis(x, best, axis), found


@kernel("unpool", named={"output_size": list})
def unpool(
    x: Array,
    places: Index,
    size: Ints,
    *,
    ksize: list[int],
    strides: Sequence[int] = (1, 1),
    padding: Sequence[int] = (0, 0),
    data_format: str = "NCHW",
) -> Array:
    """Puts each value back where a max pool found it, and zeros elsewhere."""
    one_of("data_format", data_format, "NCHW")
    require(x.ndim == 4 and places.shape == x.shape, "the indices do not fit the values")
    sizes = ints(size)
    require(len(sizes) == 2 and min(sizes) > 0, f"it cannot give an image of {sizes}")
    require_room((*x.shape[:2], *sizes), x.dtype)
    out = np.zeros((*x.shape[:2], math.prod(sizes)), x.dtype)
    is_inside = (places >= 0) & (places < out.shape[2])
    require(bool(is_inside.all()), f"an index lies outside an image of {sizes}")
    np.put_along_axis(out, places.reshape(*x.shape[:2], -1), x.reshape(*x.shape[:2], -1), 2)
    return out.reshape(*x.shape[:2], *sizes)
