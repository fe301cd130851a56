"""What the detection kernels share. A box is a row of left, top, right and bottom.

`offset` is 1 where the coordinates count pixels, so that a box from 3 to 3 is one pixel wide, and
else 0.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from explorer.executor.kernels.operands import ints, require
from explorer.executor.kernels.quadrilaterals import rotated_overlaps
from explorer.executor.registry import refuse_unless
from explorer.ir import Array, TensorType, Type


def require_boxes(boxes: Array, rank: int) -> None:
    problem = f"its boxes, of shape {list(boxes.shape)}, do not have {rank} axes and 4 coordinates"
    require(boxes.ndim == rank and boxes.shape[-1] == 4, problem)


def areas(boxes: Array, offset: int) -> Array:
    """A box that is turned inside out has none."""
    width, height = boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1]
    return np.where((width < 0) | (height < 0), 0, (width + offset) * (height + offset))


def overlaps(first: Array, second: Array, offset: int) -> Array:
    """Intersection over union. The two sets of boxes are broadcast against each other."""
    width, height = (
        np.minimum(first[..., i + 2], second[..., i + 2])
        - np.maximum(first[..., i], second[..., i])
        for i in (0, 1)
    )
    shared = (width + offset) * (height + offset)
    ratio = shared / (areas(first, offset) + areas(second, offset) - shared)
    is_apart = (second[..., :2] > first[..., 2:]) | (second[..., 2:] < first[..., :2])
    return np.where(is_apart[..., 0] | is_apart[..., 1], 0, ratio)


def survivors(boxes: Array, threshold: float, eta: float, offset: int, limit: int = -1) -> Array:
    """Greedy suppression of boxes that come best first. Gives the first `limit` rows that stay.

    With `eta` below 1, each box that stays lowers the threshold by that factor, down to 0.5.
    """
    allowed = boxes.dtype.type(threshold)
    rows, worst = np.arange(len(boxes)), np.full(len(boxes), -np.inf, boxes.dtype)
    kept: list[int] = []
    while len(rows) and len(kept) != limit:
        kept.append(rows[0])
        if eta < 1 and allowed > 0.5:
            allowed *= eta
        pair = boxes[1:], boxes[0]
        overlap = rotated_overlaps(*pair) if boxes.shape[1] == 8 else overlaps(*pair, offset)
        worst = np.maximum(worst[1:], overlap)
        stays = worst <= allowed
        rows, boxes, worst = rows[1:][stays], boxes[1:][stays], worst[stays]
    return np.array(kept, np.intp)


def best_first(scores: Array, limit: int = -1) -> Array:
    """The indices of the `limit` highest scores, or of all. Ties keep their order."""
    return np.argsort(-scores, stable=True)[: limit if limit >= 0 else None]


def centres_and_sizes(boxes: Array, offset: int) -> tuple[Array, Array]:
    sizes = boxes[..., 2:] - boxes[..., :2] + offset
    return boxes[..., :2] + sizes / 2, sizes


def from_centres(centres: Array, sizes: Array, offset: int = 0) -> Array:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2 - offset], -1)


def decoded(anchors: Array, shifts: Array, offset: int, max_growth: float = np.inf) -> Array:
    """`shifts` move each anchor by a share of its size, and add to the logarithm of that size."""
    centres, sizes = centres_and_sizes(anchors, offset)
    growth = np.exp(np.minimum(shifts[..., 2:], max_growth))
    return from_centres(shifts[..., :2] * sizes + centres, growth * sizes, offset)


def clipped(boxes: Array, image_size: Array, offset: int) -> Array:
    """`image_size` is a height and a width."""
    return np.asarray(np.minimum(boxes, np.tile(image_size[::-1] - offset, 2)).clip(0))


def boxes_per_image(counts: Array | None, total: int, images: int | None = None) -> list[int]:
    """Without `counts`, Paddle reads them from the LoD, which the executor does not carry."""
    if counts is None:
        refuse_unless(images == 1, "telling each box's image from a LoD")
        return [total]
    sizes = ints(counts)
    fits = sum(sizes) == total and min(sizes, default=0) >= 0 and images in (None, len(sizes))
    require(fits, f"the counts {sizes} do not share {total} boxes among the images")
    return sizes


def rows_like(types: Sequence[Type], *row: int) -> TensorType:
    """Any number of rows, in the float type of the first operand."""
    first = types[0]
    return TensorType(first.dtype if isinstance(first, TensorType) else "float32", (-1, *row))


COUNTS, ROW_NUMBERS = TensorType("int32", (-1,)), TensorType("int32", (-1, 1))
