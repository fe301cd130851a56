"""Pooling the part of a feature map under each box to one fixed size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from explorer.executor.kernels.boxes import boxes_per_image, require_boxes
from explorer.executor.kernels.operands import require, require_room
from explorer.executor.registry import Index, kernel
from explorer.ir import Array, Op, TensorType, Type


def _pooled_type(op: Op, types: Sequence[Type]) -> list[Type] | None:
    x, boxes = types[:2]
    if not (isinstance(x, TensorType) and isinstance(boxes, TensorType)):
        return None
    bins = [op.attrs.get(f"pooled_{side}", 1) for side in ("height", "width")]
    return [TensorType(x.dtype, (*boxes.shape[:1], *x.shape[1:2], *bins))]


def _empty_result(x: Array, boxes: Array, height: int, width: int) -> Array:
    require(x.ndim == 4, "the feature map does not have four dimensions")
    require_boxes(boxes, 2)
    require(min(height, width) > 0, "the pooled sizes must be positive")
    shape = (len(boxes), x.shape[1], height, width)
    require_room(shape, x.dtype)
    return np.zeros(shape, x.dtype)


def _map_of_each_box(x: Array, boxes: Array, counts: Array | None) -> Iterator[Array]:
    """As [row, column, channel], so that the part under a box is nearly in one piece."""
    if not len(boxes):
        return
    for image, count in zip(x, boxes_per_image(counts, len(boxes), len(x)), strict=True):
        yield from [np.ascontiguousarray(np.moveaxis(image, 0, -1))] * count


def _bin_weights(
    start: Array, extent: Array, bins: int, taps: int, size: int
) -> tuple[Array, slice]:
    """Along one axis, the share of each pixel in each bin's mean, and which pixels those are."""
    dtype, step = start.dtype, extent / bins
    if taps <= 0:
        taps = max(int(np.ceil(step)), 0) if np.isfinite(step) else 1
    require_room((bins, taps, size), dtype)
    within = (np.arange(taps, dtype=dtype) + 0.5) / taps
    points = start + step * (np.arange(bins, dtype=dtype)[:, None] + within)
    counts = ~((points < -1) | (points > size))
    points = points.clip(0, size - 1)
    first = int(np.fmin.reduce(points, None, initial=size - 1))
    stop = min(int(np.fmax.reduce(points, None, initial=first)) + 2, size)
    nearness = np.maximum(1 - np.abs(points[..., None] - np.arange(first, stop, dtype=dtype)), 0)
    return (nearness * counts[..., None]).sum(1) / taps, slice(first, stop)


@kernel("roi_align", settings=[1], types=_pooled_type)
def roi_align(
    x: Array,
    boxes: Array,
    counts: Index | None = None,
    *,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Array:
    """Each bin is the mean of a grid of bilinear samples, which is a product along each axis."""
    out = _empty_result(x, boxes, pooled_height, pooled_width)
    corners = boxes * spatial_scale - (0.5 if aligned else 0)
    extents = corners[:, 2:] - corners[:, :2]
    extents = extents if aligned else np.maximum(extents, 1)
    for index, image in enumerate(_map_of_each_box(x, boxes, counts)):
        (left, top, _, _), (width, height) = corners[index], extents[index]
        down, rows = _bin_weights(top, height, pooled_height, sampling_ratio, x.shape[2])
        across, columns = _bin_weights(left, width, pooled_width, sampling_ratio, x.shape[3])
        out[index] = np.moveaxis(np.tensordot(down, across @ image[rows, columns], 1), -1, 0)
    if sampling_ratio <= 0:
        # A box with no width or no height gets no samples, and Paddle divides by their number.
        out[(extents <= 0).any(1)] = np.nan
    return out


def _bin_spans(start: Array, end: Array, bins: int, size: int) -> list[slice]:
    edges = np.arange(bins + 1, dtype=start.dtype) * (np.maximum(end - start + 1, 1) / bins)
    firsts, stops = (
        (each + start).clip(0, size).tolist() for each in (np.floor(edges[:-1]), np.ceil(edges[1:]))
    )
    return [slice(int(first), int(stop)) for first, stop in zip(firsts, stops, strict=True)]


@kernel("roi_pool", settings=[1], types=_pooled_type, spare=["int64"])
def roi_pool(
    x: Array,
    boxes: Array,
    counts: Index | None = None,
    *,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
) -> Array:
    """Each bin is the largest of the whole pixels that it touches, or 0 if there are none."""
    out = _empty_result(x, boxes, pooled_height, pooled_width)
    scaled = np.nan_to_num(boxes * spatial_scale)
    corners = np.trunc(scaled) + np.trunc(2 * (scaled - np.trunc(scaled)))
    for index, image in enumerate(_map_of_each_box(x, boxes, counts)):
        left, top, right, bottom = corners[index]
        spans = _bin_spans(left, right, pooled_width, x.shape[3])
        for i, rows in enumerate(_bin_spans(top, bottom, pooled_height, x.shape[2])):
            for j, columns in enumerate(spans):
                if (part := image[rows, columns]).size:
                    out[index, :, i, j] = part.max((0, 1))
    return out
