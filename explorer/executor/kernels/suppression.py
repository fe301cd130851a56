"""Non-maximum suppression: of boxes that overlap, the one with the best score stays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from explorer.executor.kernels.boxes import (
    COUNTS,
    ROW_NUMBERS,
    best_first,
    boxes_per_image,
    overlaps,
    require_boxes,
    rows_like,
    survivors,
)
from explorer.executor.kernels.operands import require
from explorer.executor.registry import Index, kernel, refuse_unless
from explorer.ir import Array, Op, TensorType, Type

# Matrix NMS compares every pair of boxes. It takes this many rows at a time, to bound its memory.
_BLOCK = 64


class _Found(NamedTuple):
    """Detections in one image. `rows` are their places among that image's boxes."""

    labels: Array
    scores: Array
    rows: Array

    @classmethod
    def nothing(cls, like: Array) -> _Found:
        return cls(np.zeros(0, np.intp), np.zeros(0, like.dtype), np.zeros(0, np.intp))

    def plus(self, label: int, scores: Array, rows: Array) -> _Found:
        more = np.full(len(rows), label), scores, rows
        return _Found(*(np.concatenate(pair) for pair in zip(self, more, strict=True)))

    def at(self, order: Array) -> _Found:
        return _Found(*(column[order] for column in self))

    def table(self, boxes: Array) -> Array:
        return np.column_stack([self.labels.astype(boxes.dtype), self.scores, boxes])


def _detection_types(op: Op, types: Sequence[Type]) -> list[Type]:
    shape = types[0].shape if isinstance(types[0], TensorType) else ()
    return [rows_like(types, shape[-1] + 2 if shape and shape[-1] > 0 else -1), ROW_NUMBERS, COUNTS]


def _joined(images: Iterable[tuple[Array, Array]], boxes: Array) -> tuple[Array, Array, Array]:
    """Rows of label, score and box; where each came from; and how many each image has."""
    empty = np.zeros((0, boxes.shape[-1] + 2), boxes.dtype), np.zeros(0, int)
    tables, places = zip(empty, *images, strict=True)
    counts = np.array([len(table) for table in tables[1:]], np.int32)
    return np.concatenate(tables), np.concatenate(places).astype(np.int32)[:, None], counts


def _require_fit(boxes: Array, scores: Array, widest: int = 4) -> None:
    width = boxes.shape[-1]
    refuse_unless(width not in (8, 16, 24, 32) or width == widest, "suppressing such polygons")
    require_boxes(boxes[..., :4] if width == widest else boxes, 3)
    counts = scores.shape[::2] if scores.ndim == 3 else scores.shape
    problem = f"scores of shape {list(scores.shape)} do not fit boxes of shape {list(boxes.shape)}"
    require(counts == boxes.shape[:2], problem)


def _candidates(scores: Array, threshold: Any, limit: int) -> Array:
    rows = np.flatnonzero(scores > threshold)
    return rows[best_first(scores[rows], limit)]


@kernel("multiclass_nms3", types=_detection_types, lists_boxes=True)
def multiclass_nms(
    boxes: Array,
    scores: Array,
    counts: Index | None = None,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
) -> tuple[Array, Array, Array]:
    """Scores are [image, class, box], or else [box, class] with a box for each class.

    A box with 8 coordinates is a rotated one.
    """
    shares_boxes = scores.ndim == 3
    _require_fit(boxes, scores, 8 if shares_boxes else 4)

    def detect(class_boxes: Array, class_scores: Array) -> _Found:
        found, floor = _Found.nothing(scores), score_threshold
        limit = keep_top_k if shares_boxes else -1
        for label, (own, values) in enumerate(zip(class_boxes, class_scores, strict=True)):
            if label == background_label:
                continue
            rows = _candidates(values, floor, nms_top_k)
            rows = rows[survivors(own[rows], nms_threshold, nms_eta, int(not normalized), limit)]
            rows = rows if shares_boxes else np.sort(rows)
            found = found.plus(label, values[rows], rows)
            if 0 < keep_top_k <= len(found.rows):
                # No later box with a lower score can be kept, so those need not be compared.
                found = found.at(np.sort(best_first(found.scores, keep_top_k)))
                floor = found.scores.min()
        return found if keep_top_k else _Found.nothing(scores)

    def with_shared_boxes(image: int) -> tuple[Array, Array]:
        own = boxes[image]
        found = detect(np.broadcast_to(own, (scores.shape[1], *own.shape)), scores[image])
        return found.table(own[found.rows]), image * len(own) + found.rows

    def with_own_boxes(start: int, stop: int) -> tuple[Array, Array]:
        found = detect(boxes[start:stop].swapaxes(0, 1), scores[start:stop].T)
        rows = start + found.rows
        return found.table(boxes[rows, found.labels]), rows * scores.shape[1] + found.labels

    if shares_boxes:
        return _joined(map(with_shared_boxes, range(len(boxes))), boxes)
    ends = accumulate(boxes_per_image(counts, len(boxes)), initial=0)
    return _joined((with_own_boxes(*span) for span in pairwise(ends)), boxes)


@kernel("multiclass_nms", types=lambda _, types: [rows_like(types, -1)], lists_boxes=True)
def first_multiclass_nms(
    boxes: Array,
    scores: Array,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    nms_eta: float = 1.0,
    normalized: bool = True,
    background_label: int = 0,
) -> Array:
    """The first version gives a single -1 when it finds nothing."""
    table, _, _ = multiclass_nms(
        boxes,
        scores,
        score_threshold=score_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        nms_threshold=nms_threshold,
        normalized=normalized,
        nms_eta=nms_eta,
        background_label=background_label,
    )
    return table if len(table) else np.full((1, 1), -1, table.dtype)


def _decay(boxes: Array, offset: int, sigma: float | None) -> Array:
    """The factor on each score. A better box weighs less if it is itself overlapped."""
    worst, decay = np.zeros((2, len(boxes)), boxes.dtype)
    for start in range(0, len(boxes), _BLOCK):
        part, stop = slice(start, start + _BLOCK), min(start + _BLOCK, len(boxes))
        is_better = np.tri(stop - start, stop, start - 1, dtype=bool)
        overlap = overlaps(boxes[part, None], boxes[:stop], offset)
        worst[part] = np.fmax.reduce(overlap, 1, initial=0, where=is_better)
        if sigma is None:
            factors = (1 - overlap) / (1 - worst[:stop])
        else:
            factors = np.exp((worst[:stop] ** 2 - overlap**2) * sigma)
        decay[part] = np.fmin.reduce(factors, 1, initial=1, where=is_better)
    return np.asarray(decay)


@kernel("matrix_nms", types=_detection_types, lists_boxes=True)
def matrix_nms(
    boxes: Array,
    scores: Array,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float = 0.0,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
) -> tuple[Array, Array, Array]:
    """Lowers the score of a box that a better one overlaps, in place of dropping it."""
    require(scores.ndim == 3, "the scores are not [image, class, box]")
    _require_fit(boxes, scores)
    sigma = gaussian_sigma if use_gaussian else None

    def detect(image: int) -> tuple[Array, Array]:
        own, found, floor = boxes[image], _Found.nothing(scores), score_threshold
        for label, values in enumerate(scores[image]):
            if label == background_label:
                continue
            rows = _candidates(values, floor, nms_top_k)
            lowered = values[rows] * _decay(own[rows], int(not normalized), sigma)
            stays = lowered > post_threshold
            found = found.plus(label, lowered[stays], rows[stays])
            found = found.at(best_first(found.scores, keep_top_k))
            if 0 < keep_top_k == len(found.rows) and found.scores[-1] > 0:
                # A positive score only falls, so no later box below this one can be kept.
                floor = max(floor, found.scores[-1])
        return found.table(own[found.rows]), image * len(own) + found.rows

    return _joined(map(detect, range(len(boxes))), boxes)


@kernel("nms", types=lambda *_: [TensorType("int64", (-1,))], lists_boxes=True)
def nms(boxes: Array, *, threshold: float = 1.0) -> Array:
    """The rows that stay, of boxes that come best first."""
    require_boxes(boxes, 2)
    # Here a box with no area overlaps nothing, not even another such box.
    is_solid = (boxes[:, 2:] > boxes[:, :2]).all(1)
    solid = np.flatnonzero(is_solid)
    kept = solid[survivors(boxes[solid], threshold, 1.0, 0)]
    return np.union1d(kept, np.flatnonzero(~is_solid)).astype(np.int64)
