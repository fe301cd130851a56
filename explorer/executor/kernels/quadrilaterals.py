"""The overlap of rotated boxes. Each is a row with the x and y of its four corners, in order."""

from __future__ import annotations

import numpy as np

from explorer.executor.registry import refuse_unless
from explorer.ir import Array


def _cross(first: Array, second: Array) -> Array:
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])


def _signed_areas(corners: Array) -> Array:
    return np.asarray(_cross(corners, np.roll(corners, -1, -2)).sum(-1) / 2)


def _left_part(corners: Array, start: Array, end: Array) -> Array:
    """What lies left of a line. So that all keep one size, each gets twice as many corners.

    A corner on the right is moved onto the line, where it adds no area.
    """
    along = end - start
    heights = _cross(along, corners - start)[..., None]
    normal = np.array([-along[1], along[0]]) / (along @ along)
    moved = corners - np.minimum(heights, 0) * normal
    next_corners, next_heights = np.roll(corners, -1, 1), np.roll(heights, -1, 1)
    crossings = corners + (next_corners - corners) * (heights / (heights - next_heights))
    between = np.where(heights * next_heights < 0, crossings, moved)
    return np.stack([moved, between], 2).reshape(len(corners), 2 * corners.shape[1], 2)


def _shared_areas(many: Array, one: Array) -> Array:
    """`one` is cut into two triangles. If it has a dent, one of them counts negatively."""
    total = np.zeros(len(many))
    for triangle in (one[:3], one[[0, 2, 3]]):
        if sign := np.sign(_signed_areas(triangle)):
            part, corners = many, triangle if sign > 0 else triangle[::-1]
            for index in range(3):
                part = _left_part(part, corners[index - 1], corners[index])
            total += sign * _signed_areas(part)
    return np.abs(total)


def rotated_overlaps(rows: Array, row: Array) -> Array:
    """The intersection over union of each of `rows` with `row`."""
    many, one = rows.reshape(-1, 4, 2).astype(np.float64), row.reshape(4, 2).astype(np.float64)
    near = np.flatnonzero(((many.min(1) < one.max(0)) & (many.max(1) > one.min(0))).all(1))
    out = np.zeros(len(rows), rows.dtype)
    if len(near):
        both = np.concatenate([many[near], one[None]]) - one[0]
        sides = np.roll(both, -1, 1) - both
        turns = np.sign(_cross(sides, np.roll(sides, -1, 1)))
        is_crossed = ((turns > 0).sum(1) == 2) & ((turns < 0).sum(1) == 2)
        refuse_unless(not is_crossed.any(), "suppressing a box whose sides cross each other")
        areas, shared = np.abs(_signed_areas(both)), _shared_areas(both[:-1], both[-1])
        out[near] = np.where(
            areas[:-1] * areas[-1] > 0, shared / (areas[:-1] + areas[-1] - shared), 0
        )
    return out
