"""Convolutions in two and three dimensions, as matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import as_strided

from explorer.executor.kernels.operands import (
    VOLUME,
    Ints,
    channels_first,
    in_format,
    ints,
    padded,
    pairs,
    require,
    require_room,
    spread,
    trailing,
    window_padding,
)
from explorer.executor.registry import Misfit, kernel
from explorer.ir import Array

# Windows are copied out a block at a time. Each value of a depthwise block is used once, so the
# block must stay in cache. A dense product is better large, as each block reads every weight.
_DEPTHWISE_BLOCK = 2**17
_DENSE_BLOCK = 2**20
_VOLUME = {**VOLUME, "dilations": [1] * 3}


def _windows(
    x: Array, window: Sequence[int], strides: Sequence[int], dilations: Sequence[int]
) -> Array:
    """A view of `x` with the axes (batch, channel, *window, *position)."""
    axes = list(zip(x.shape[2:], window, strides, dilations, x.strides[2:], strict=True))
    positions = [(size - gap * (k - 1) - 1) // step + 1 for size, k, step, gap, _ in axes]
    require(min(dilations) > 0, "dilations must be positive")
    require(min(positions) > 0, f"the window {list(window)} is larger than the padded input")
    within = [gap * offset for *_, gap, offset in axes]
    between = [step * offset for _, _, step, _, offset in axes]
    shape = (*x.shape[:2], *window, *positions)
    return as_strided(x, shape, (*x.strides[:2], *within, *between), writeable=False)


def _multiply_windows(windows: Array, weight: Array, groups: int) -> Array:
    rank = weight.ndim - 2
    batch, positions = len(windows), windows.shape[-rank:]
    filters = weight.reshape(groups, len(weight) // groups, -1)
    depth, row = filters.shape[2], math.prod(positions[1:])
    require_room((batch, len(weight), *positions), windows.dtype)
    out = np.empty((batch, *filters.shape[:2], positions[0] * row), windows.dtype)
    grouped = windows.reshape(batch, groups, weight.shape[1], *windows.shape[2:])
    budget = _DEPTHWISE_BLOCK if weight.shape[1] == 1 else _DENSE_BLOCK
    if depth == weight.shape[1]:
        budget = max(windows.size, 1)
    rows = max(budget // (depth * row), 1)
    planes = max(rows // positions[0], 1)
    samples = max(planes // groups, 1)
    starts = range(0, batch, samples), range(0, groups, planes), range(0, positions[0], rows)
    for n, g, r in product(*starts):
        part = slice(n, n + samples), slice(g, g + planes)
        block = grouped[(*part, *[slice(None)] * (rank + 1), slice(r, r + rows))]
        columns = np.ascontiguousarray(block).reshape(*block.shape[:2], depth, -1)
        target = out[(*part, slice(None), slice(r * row, (r + rows) * row))]
        np.matmul(filters[part[1]], columns, out=target)
    return out.reshape(batch, len(weight), *positions)


def _same_type(x: Array, weight: Array) -> tuple[Array, Array]:
    """A quantised weight with no recorded scale is read raw, in the input's float type."""
    dtype = x.dtype if x.dtype.kind == "f" else np.result_type(weight.dtype, np.float32)
    return x.astype(dtype, copy=False), weight.astype(dtype, copy=False)


@kernel("conv3d", defaults=_VOLUME)
def convolve(
    x: Array,
    weight: Array,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
) -> Array:
    x, weight = _same_type(channels_first(x, data_format), weight)
    if groups < 1 or x.shape[1] != weight.shape[1] * groups or len(weight) % groups:
        raise Misfit(
            f"{x.shape[1]} channels in {groups} groups do not fit the filter {list(weight.shape)}"
        )
    window = weight.shape[2:]
    pads = window_padding(padding_algorithm, paddings, x.shape[2:], window, strides)
    if padding_algorithm == "SAME":
        # Paddle drops the dilation when it chooses the padding.
        dilations = [1] * len(window)
    windows = _windows(padded(x, pads), window, strides, dilations)
    return in_format(_multiply_windows(windows, weight, groups), data_format)


@kernel("conv2d_transpose", "depthwise_conv2d_transpose", named={"output_size": []})
@kernel("conv3d_transpose", lacks="size", defaults=_VOLUME)
def convolve_transposed(
    x: Array,
    weight: Array,
    size: Ints | None = None,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    output_padding: Sequence[int] = (),
    output_size: Sequence[int] = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Sequence[int] = (1, 1),
    data_format: str = "NCHW",
) -> Array:
    x, weight = _same_type(channels_first(x, data_format), weight)
    require(x.shape[1] == len(weight), f"{x.shape[1]} channels do not fit {list(weight.shape)}")
    window = weight.shape[2:]
    pads = window_padding(padding_algorithm, paddings, x.shape[2:], window, strides)
    if padding_algorithm == "SAME":
        dilations = [1] * len(window)
    axes = zip(x.shape[2:], window, strides, dilations, strict=True)
    reach = [(n - 1) * step + gap * (k - 1) + 1 for n, k, step, gap in axes]
    extra = output_padding or [0] * len(window)
    natural = [n - sum(pad) + more for n, pad, more in zip(reach, pads, extra, strict=True)]
    sizes = ints(size) or output_size or natural
    require(min(sizes) > 0, "the padding leaves no output")
    kept = [slice(before, before + n) for (before, _), n in zip(pads, sizes, strict=True)]
    canvas = [max(n, part.stop) for n, part in zip(reach, kept, strict=True)]
    out = _scatter_taps(x, weight, groups, canvas, strides, dilations)
    return in_format(out[trailing(kept)], data_format)


def _scatter_taps(
    x: Array,
    weight: Array,
    groups: int,
    canvas: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> Array:
    """Each tap of the filter adds the whole input, mixed across channels, at its own offset."""
    shape = (len(x), groups * weight.shape[1], *canvas)
    require_room(shape, x.dtype)
    out = np.zeros(shape, x.dtype)
    columns = x.reshape(len(x), groups, x.shape[1] // groups, math.prod(x.shape[2:]))
    for tap in np.ndindex(weight.shape[2:]):
        filters = np.ascontiguousarray(weight[trailing(tap)]).reshape(groups, -1, weight.shape[1])
        axes = zip(tap, dilations, strides, x.shape[2:], strict=True)
        where = [slice(i * gap, i * gap + (n - 1) * step + 1, step) for i, gap, step, n in axes]
        out[trailing(where)] += (filters.mT @ columns).reshape(*shape[:2], *x.shape[2:])
    return out


def add_bias(out: Array, bias: Array | None, axis: int) -> Array:
    """`out` must be the caller's own new array."""
    if bias is not None:
        channels = out.shape[axis]
        require(bias.size == channels, f"its bias has {bias.size} values for {channels} channels")
        out += spread(bias, axis, out.ndim)
    return out


@kernel("unfold")
def unfold(
    x: Array,
    *,
    kernel_sizes: list[int],
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
) -> Array:
    top, left, bottom, right = paddings
    require(min(*strides, *kernel_sizes) > 0, "strides and window sizes must be positive")
    windows = _windows(
        padded(x, pairs([top, bottom, left, right])), kernel_sizes, strides, dilations
    )
    require_room(windows.shape, x.dtype)
    return windows.reshape(len(x), math.prod(windows.shape[1:4]), math.prod(windows.shape[4:]))
