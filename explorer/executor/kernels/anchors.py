"""Laying out anchor boxes, and turning a network's outputs into boxes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from explorer.executor.kernels.activations import sigmoid
from explorer.executor.kernels.boxes import (
    boxes_per_image,
    centres_and_sizes,
    clipped,
    decoded,
    from_centres,
    require_boxes,
)
from explorer.executor.kernels.operands import require, require_room
from explorer.executor.registry import Index, kernel, one_of
from explorer.ir import Array


def _cells(like: Array) -> Array:
    """The column and the row of each place in a feature map, as [row, column, 2]."""
    return np.moveaxis(np.indices(like.shape[2:], like.dtype)[::-1], 0, -1)


@kernel("yolo_box")
def yolo_box(
    x: Array,
    image_sizes: Index,
    *,
    anchors: Sequence[int] = (),
    class_num: int = 1,
    conf_thresh: float = 0.01,
    downsample_ratio: int = 32,
    clip_bbox: bool = True,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Array, Array]:
    """For each anchor, `x` has a centre, a size, a confidence and a score for each class."""
    (batch, channels, height, width), count = x.shape, len(anchors) // 2
    fits = count > 0 and channels == count * (5 + class_num + iou_aware)
    require(fits, f"{channels} channels do not fit {count} anchors and {class_num} classes")
    require(image_sizes.shape == (batch, 2), "there must be a height and a width for each image")
    fields = x[:, count * iou_aware :].reshape(batch, count, 5 + class_num, height, width)
    fields = np.moveaxis(fields, 2, -1)
    confidence = sigmoid(fields[..., 4:5])
    if iou_aware:
        quality = sigmoid(x[:, :count, ..., None])
        confidence = confidence ** (1 - iou_aware_factor) * quality**iou_aware_factor
    image = image_sizes[:, None, None, None, ::-1].astype(x.dtype)
    grid, shapes = np.array([width, height], x.dtype), np.array(anchors, x.dtype)
    centres = _cells(x) + sigmoid(fields[..., :2]) * scale_x_y - (scale_x_y - 1) / 2
    sizes = np.exp(fields[..., 2:4]) * shapes.reshape(count, 1, 1, 2)
    boxes = from_centres(centres * image / grid, sizes * image / (grid * downsample_ratio))
    if clip_bbox:
        boxes[..., :2] = np.maximum(boxes[..., :2], 0)
        boxes[..., 2:] = np.minimum(boxes[..., 2:], image - 1)
    is_dropped, total = confidence < conf_thresh, count * height * width
    return (
        np.where(is_dropped, 0, boxes).reshape(batch, total, 4),
        np.where(is_dropped, 0, confidence * sigmoid(fields[..., 5:])).reshape(batch, total, -1),
    )


def _distinct_ratios(ratios: Sequence[float], flip: bool) -> list[float]:
    found = [1.0]
    for ratio in ratios:
        if all(abs(ratio - other) >= 1e-6 for other in found):
            found += [ratio, 1 / ratio] if flip else [ratio]
    return found


@kernel("prior_box")
def prior_box(
    features: Array,
    image: Array,
    *,
    min_sizes: Sequence[float],
    max_sizes: Sequence[float] = (),
    aspect_ratios: Sequence[float] = (),
    variances: Sequence[float] = (),
    flip: bool = True,
    clip: bool = True,
    step_w: float = 0.0,
    step_h: float = 0.0,
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Array, Array]:
    """SSD's anchors, in shares of the image. Only the sizes of the operands matter."""
    require(features.ndim == image.ndim == 4, "the operands do not have four dimensions")
    require(len(max_sizes) in (0, len(min_sizes)), "max_sizes does not fit min_sizes")
    roots = [math.sqrt(ratio) for ratio in _distinct_ratios(aspect_ratios, flip)]
    shapes: list[tuple[float, float]] = []
    for index, size in enumerate(min_sizes):
        group = [(size * root, size / root) for root in roots]
        if max_sizes:
            side = math.sqrt(size * max_sizes[index])
            group.insert(1 if min_max_aspect_ratios_order else len(group), (side, side))
        shapes += group
    dtype = features.dtype
    require_room((*features.shape[2:], len(shapes), 4), dtype)
    extent, grid = (np.array(each.shape[:1:-1], dtype) for each in (image, features))
    steps = np.array([step_w, step_h], dtype) if step_w and step_h else extent / grid
    centres = (_cells(features)[:, :, None] + offset) * steps
    boxes = from_centres(centres, np.array(shapes, dtype)) / np.tile(extent, 2)
    spreads = np.tile(np.array(variances, dtype), (*boxes.shape[:3], 1))
    return boxes.clip(0, 1) if clip else boxes, spreads


@kernel("box_coder")
def box_coder(
    anchors: Array,
    variances: Array | None,
    targets: Array,
    *,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    variance: Sequence[float] = (),
) -> Array:
    """Turns boxes into shifts from each anchor, or such shifts back into boxes."""
    one_of("code_type", code_type, "encode_center_size", "decode_center_size")
    one_of("axis", axis, 0, 1)
    require_boxes(anchors, 2)
    require(len(variance) in (0, 4), "variance does not hold 4 numbers")
    if variances is None:
        variances = np.array([variance or [1] * 4], anchors.dtype)
    else:
        require(not variance, "the variances are given twice")
        require(variances.shape == anchors.shape, "the variances do not fit the anchors")
    offset = int(not box_normalized)
    if code_type == "decode_center_size":
        require_boxes(targets, 3)
        require(targets.shape[1 - axis] == len(anchors), "the shifts do not fit the anchors")
        shifts = np.expand_dims(variances, axis) * targets
        return decoded(np.expand_dims(anchors, axis), shifts, offset)
    require_boxes(targets, 2)
    require_room((len(targets), *anchors.shape), anchors.dtype)
    centres, sizes = centres_and_sizes(anchors, offset)
    near, far = targets[:, None, :2], targets[:, None, 2:]
    # Paddle leaves the pixel out of a target's centre, though not out of an anchor's.
    moves = ((near + far) / 2 - centres) / sizes
    growth = np.log(np.abs((far - near + offset) / sizes))
    return np.asarray(np.concatenate([moves, growth], -1) / variances)


@kernel("box_clip", settings=[1])
def box_clip(boxes: Array, images: Array) -> Array:
    """`images` holds a height, a width, and the factor by which the image was resized to them."""
    require(images.ndim == 2 and images.shape[1] == 3, "an image is not described by 3 numbers")
    boxes_per_image(None, len(boxes), len(images))
    return clipped(boxes, np.floor(images[0, :2] / images[0, 2] + 0.5), 1)
