"""The first stage of an R-CNN: proposing regions, and sharing them among the feature maps."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from explorer.executor.kernels.boxes import (
    COUNTS,
    ROW_NUMBERS,
    areas,
    best_first,
    boxes_per_image,
    centres_and_sizes,
    clipped,
    decoded,
    require_boxes,
    rows_like,
    survivors,
)
from explorer.executor.kernels.operands import require
from explorer.executor.registry import Index, kernel
from explorer.ir import Array, Op, Type, VectorType

# Paddle lets no box grow to more than 1000 pixels from an anchor of 16.
_MAX_GROWTH = math.log(1000 / 16)
_MAX_LEVELS = 64


def _proposal_types(op: Op, types: Sequence[Type]) -> list[Type]:
    return [rows_like(types, 4), rows_like(types, 1), COUNTS]


def _is_large_enough(boxes: Array, image: Array, min_size: float, offset: int) -> Array:
    """A third number in `image` is the factor by which it was resized, which sizes leave out."""
    centres, sizes = centres_and_sizes(boxes, offset)
    if len(image) == 3:
        sizes = (boxes[:, 2:] - boxes[:, :2]) / image[2] + 1
    is_inside = centres <= image[1::-1] if offset else True
    return np.asarray(((sizes >= max(min_size, 1)) & is_inside).all(1))


def _register_proposals(name: str, lacks: str, image_numbers: int) -> None:
    @kernel(name, lacks=lacks, settings=[2], types=_proposal_types, lists_boxes=True)
    def generate_proposals(
        scores: Array,
        shifts: Array,
        images: Array,
        anchors: Array,
        variances: Array,
        *,
        pre_nms_top_n: int,
        post_nms_top_n: int,
        nms_thresh: float,
        min_size: float,
        eta: float,
        pixel_offset: bool = True,
    ) -> tuple[Array, Array, Array]:
        """The boxes, their scores, and how many each image has."""
        batch, count, height, width = scores.shape
        require(shifts.shape == (batch, 4 * count, height, width), "the shifts do not fit")
        fits = anchors.size == variances.size == 4 * count * height * width
        require(fits, "the anchors or their variances do not fit the scores")
        require(len(images) == batch and images.shape[1] >= image_numbers, "an image has no size")
        anchors, variances = anchors.reshape(-1, 4), variances.reshape(-1, 4)
        offset = int(pixel_offset)

        def propose(values: Array, moves: Array, image: Array) -> tuple[Array, Array]:
            rows = best_first(values, pre_nms_top_n or -1)
            boxes = decoded(anchors[rows], variances[rows] * moves[rows], offset, _MAX_GROWTH)
            boxes = clipped(boxes, image[:2], offset)
            stays = np.flatnonzero(_is_large_enough(boxes, image, min_size, offset))
            if not len(stays):
                return np.zeros((1, 4), boxes.dtype), np.zeros(1, values.dtype)
            if nms_thresh > 0:
                limit = post_nms_top_n or -1
                stays = stays[survivors(boxes[stays], nms_thresh, eta, offset, limit)]
            return boxes[stays], values[rows[stays]]

        found = map(
            propose,
            np.moveaxis(scores, 1, -1).reshape(batch, -1),
            np.moveaxis(shifts, 1, -1).reshape(batch, -1, 4),
            images[:, :image_numbers],
        )
        boxes, values = zip(*found, strict=True)
        counts = np.array([len(each) for each in boxes], np.int32)
        return np.concatenate(boxes), np.concatenate(values)[:, None], counts


_register_proposals("generate_proposals", lacks="", image_numbers=2)
_register_proposals("legacy_generate_proposals", lacks="pixel_offset", image_numbers=3)


def _level_count(min_level: int, max_level: int) -> int:
    count = max_level - min_level + 1
    require(0 < count <= _MAX_LEVELS, f"there cannot be {count} levels")
    return count


def _level_types(op: Op, types: Sequence[Type]) -> list[Type]:
    count = _level_count(op.attrs["min_level"], op.attrs["max_level"])
    return [VectorType((rows_like(types, 4),) * count), VectorType((COUNTS,) * count), ROW_NUMBERS]


@kernel("distribute_fpn_proposals", types=_level_types)
def distribute_proposals(
    boxes: Array,
    counts: Index | None = None,
    *,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = True,
) -> tuple[list[Array], list[Array] | None, Array]:
    """Each level's boxes, how many of them each image has, and where each box has gone."""
    require_boxes(boxes, 2)
    octaves = np.log2(np.sqrt(areas(boxes, int(pixel_offset))) / refer_scale + 1e-6)
    levels = np.fmax(np.floor(octaves + refer_level), min_level).clip(max=max_level) - min_level
    members = [levels == level for level in range(_level_count(min_level, max_level))]
    places = np.argsort(np.argsort(levels, stable=True)).astype(np.int32)[:, None]
    groups = [boxes[rows] for rows in members]
    if counts is None:
        return groups, None, places
    images = np.arange(counts.size).repeat(boxes_per_image(counts, len(boxes)))
    tallies = [np.bincount(images[rows], minlength=counts.size) for rows in members]
    return groups, [tally.astype(np.int32) for tally in tallies], places
