"""Reading an image at computed places, which may lie between its pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from explorer.executor.kernels.operands import Ints, ints, require, require_room
from explorer.executor.registry import kernel, one_of
from explorer.ir import Array


def _pixel_rows(x: Array) -> Array:
    """A row of channels for each pixel of each image, and a last row of zeros for the outside."""
    rows = np.zeros((len(x) * math.prod(x.shape[2:]) + 1, x.shape[1]), x.dtype)
    rows[:-1].reshape(len(x), *x.shape[2:], x.shape[1])[...] = np.moveaxis(x, 1, -1)
    return rows


def _pixels(rows: Array, sizes: Sequence[int], places: Sequence[Array]) -> Array:
    """`places` has whole coordinates for each axis, each as [image, ...]. Channels come last."""
    index = np.arange(len(places[0])).reshape(-1, *[1] * (places[0].ndim - 1))
    is_inside = np.ones(places[0].shape, bool)
    for place, size in zip(places, sizes, strict=True):
        is_inside &= (place >= 0) & (place < size)
        index = index * size + np.where(is_inside, place, 0).astype(np.intp)
    return rows.take(np.where(is_inside, index, -1), 0)


def _blended(rows: Array, sizes: Sequence[int], places: Sequence[Array]) -> Array:
    """Linear interpolation along every axis."""
    out = np.zeros((*places[0].shape, rows.shape[1]), rows.dtype)
    for corner in product(*((np.floor(place), np.floor(place) + 1) for place in places)):
        shares = [1 - np.abs(place - whole) for place, whole in zip(places, corner, strict=True)]
        taps = _pixels(rows, sizes, corner)
        taps *= np.prod(shares, 0)[..., None]
        out += taps
    return out


def _place(unit: Array, size: int, padding_mode: str, align_corners: bool) -> Array:
    """-1 and 1 are the centres of the outer pixels with `align_corners`, and else their edges."""
    span, margin = (size - 1, 0.0) if align_corners else (size, 0.5)
    place = (unit + 1) * (span / 2) - margin
    if padding_mode == "reflection" and span:
        folded = np.abs(place + margin) % (2 * span)
        place = np.minimum(folded, 2 * span - folded) - margin
    return np.asarray(place if padding_mode == "zeros" else place.clip(0, size - 1))


@kernel("grid_sample")
def grid_sample(
    x: Array,
    grid: Array,
    *,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
) -> Array:
    one_of("mode", mode, "bilinear", "nearest")
    one_of("padding_mode", padding_mode, "zeros", "border", "reflection")
    sizes = x.shape[2:]
    fits = x.ndim == grid.ndim in (4, 5) and (len(grid), grid.shape[-1]) == (len(x), len(sizes))
    require(fits, f"a grid of shape {list(grid.shape)} does not fit the input {list(x.shape)}")
    require_room((*grid.shape[:-1], x.shape[1]), x.dtype)
    # The grid names the last axis first.
    places = [_place(grid[..., ~i], n, padding_mode, align_corners) for i, n in enumerate(sizes)]
    if mode == "nearest":
        out = _pixels(_pixel_rows(x), sizes, [np.rint(place) for place in places])
    else:
        out = _blended(_pixel_rows(x), sizes, places)
    return np.moveaxis(out, -1, 1)


@kernel("affine_grid", named={"output_shape": list})
def affine_grid(matrices: Array, shape: Ints, *, align_corners: bool = True) -> Array:
    """The grid for `grid_sample` that applies one affine matrix to each image."""
    sizes = ints(shape)[2:]
    fits = matrices.shape[1:] == (len(sizes), len(sizes) + 1)
    require(fits, f"matrices of shape {list(matrices.shape)} do not fit the sizes {sizes}")
    require_room((len(matrices), *sizes, len(sizes) + 1), matrices.dtype)
    ends = [1 if align_corners else 1 - 1 / size for size in sizes]
    axes = [np.linspace(-end, end, size) for end, size in zip(ends, sizes, strict=True)]
    points = np.stack([*np.meshgrid(*axes, indexing="ij")[::-1], np.ones(sizes)], -1)
    moved = points.astype(matrices.dtype).reshape(-1, len(sizes) + 1) @ matrices.mT
    return np.asarray(moved.reshape(len(matrices), *sizes, len(sizes)))


@kernel("deformable_conv")
def deformable_convolution(
    x: Array,
    offsets: Array,
    weight: Array,
    mask: Array | None = None,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    dilations: Sequence[int] = (1, 1),
    deformable_groups: int = 1,
    groups: int = 1,
    im2col_step: int = 64,
) -> Array:
    """Each tap of the filter is moved by its own offset, and weighted by `mask`, at each place."""
    (batch, channels, *sizes), window = x.shape, weight.shape[2:]
    fits = channels == weight.shape[1] * groups and len(weight) % groups == 0
    require(fits, f"{channels} channels in {groups} groups do not fit the filter")
    axes = list(zip(sizes, window, strides, paddings, dilations, strict=True))
    shape = [(size + 2 * pad - gap * (k - 1) - 1) // step + 1 for size, k, step, pad, gap in axes]
    taps, parts = math.prod(window), batch * deformable_groups
    expected = (batch, deformable_groups * taps * 2, *shape)
    require(offsets.shape == expected, f"the offsets do not have the shape {list(expected)}")
    offsets = offsets.reshape(parts, taps, 2, *shape)
    mask = None if mask is None else mask.reshape(parts, taps, *shape, 1)
    rows = _pixel_rows(x.reshape(parts, channels // deformable_groups, *sizes))
    cells = np.indices(shape, x.dtype)
    out = np.zeros((batch, groups, len(weight) // groups, math.prod(shape)), x.dtype)
    for index, tap in enumerate(np.ndindex(window)):
        places = [
            cells[i] * step + (tap[i] * gap - pad) + offsets[:, index, i]
            for i, (_, _, step, pad, gap) in enumerate(axes)
        ]
        samples = _blended(rows, sizes, places)
        if mask is not None:
            samples *= mask[:, index]
        columns = np.moveaxis(samples, -1, 1).reshape(batch, groups, weight.shape[1], -1)
        filters = weight[:, :, tap[0], tap[1]].reshape(groups, -1, weight.shape[1])
        out += np.ascontiguousarray(filters, x.dtype) @ columns
    return out.reshape(batch, len(weight), *shape)
