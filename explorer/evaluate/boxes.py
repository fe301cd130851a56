"""Compares lists of boxes, which have no fixed length or order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer.executor.call import Data
from explorer.executor.legacy import is_declared
from explorer.ir import Array, Graph, Op
from explorer.ir.op import captured_values
from explorer.ir.types import is_float

# By a row's width, how many columns come before the coordinates: a label and a score.
_LEADING = {6: 2, 10: 2, 4: 0, 8: 0}
# A box is the same one while no corner moves by more than this share of its size.
_REACH = 0.25
_LARGE_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class BoxChange:
    """`moved` is the furthest that a coordinate of a kept box went."""

    kept: int = 0
    lost: int = 0
    gained: int = 0
    moved: float = 0.0

    def __add__(self, other: BoxChange) -> BoxChange:
        counts = self.kept + other.kept, self.lost + other.lost, self.gained + other.gained
        return BoxChange(*counts, max(self.moved, other.moved))

    @property
    def changed(self) -> int:
        return max(self.lost, self.gained)

    @property
    def is_large(self) -> bool:
        return self.changed > _LARGE_SHARE * (self.kept + self.lost)

    def __str__(self) -> str:
        moved = f", moved by up to {self.moved:.3g}" if self.moved else ""
        return f"boxes: {self.kept:,} kept{moved}, {self.lost:,} lost, {self.gained:,} gained"


class Picking(NamedTuple):
    """The `outputs` that depend on an op which picks boxes, such as an NMS.

    `ops` are the first such ops. It `is_staged` if others follow them, as in Faster R-CNN.
    """

    outputs: frozenset[int] = frozenset()
    ops: tuple[Op, ...] = ()
    is_staged: bool = False


def find_picking(graph: Graph) -> Picking:
    kinds = {op.name: op for op in graph if op.inputs and not op.blocks}
    names = {name for name, op in kinds.items() if is_declared(op, "lists_boxes")}
    after: set[Op] = set()
    first, is_staged = [], False
    for op in graph.block if names else ():
        values = (*op.inputs, *(captured_values(op) if op.blocks else ()))
        follows = any(value and value.op in after for value in values)
        picks = any(e.name in names for e in (op, *(i for b in op.blocks for i in b.walk())))
        first += [op] * (picks and not follows)
        is_staged |= picks and follows
        if picks or follows:
            after.add(op)
    outputs = frozenset(index for index, fetch in enumerate(graph.fetches) if fetch in after)
    return Picking(outputs, tuple(first), is_staged) if outputs else Picking()


class Matched(NamedTuple):
    """Both sides' outputs, in which those of a picking op hold only the kept boxes, in one order.

    What does not have a float row for each box, such as a count, is empty.
    """

    reference: list[Data]
    other: list[Data]
    change: BoxChange | None


def match_boxes(
    reference: Sequence[Data], other: Sequence[Data], picked: frozenset[int]
) -> Matched:
    ours, theirs = [*reference], [*other]
    rows = {index: (_rows(ours[index]), _rows(theirs[index])) for index in sorted(picked)}
    widths = {index: max(each.shape[1] for each in pair) for index, pair in rows.items()}
    lists = [index for width in _LEADING for index in rows if widths[index] == width]
    if not lists:
        return Matched(ours, theirs, None)
    # An empty list may be written as the one number -1.
    width = widths[lists[0]]
    old, new = (each if each.shape[1] == width else np.zeros((0, width)) for each in rows[lists[0]])
    was, now, moved = _pair_rows(old, new, _LEADING[width])
    for index, (first, second) in rows.items():
        is_by_box = (len(first), len(second)) == (len(old), len(new)) and len(was) > 0
        ours[index], theirs[index] = (first[was], second[now]) if is_by_box else (old[:0], old[:0])
    return Matched(
        ours, theirs, BoxChange(len(was), len(old) - len(was), len(new) - len(now), moved)
    )


def _rows(data: Data) -> Array:
    """A float tensor with a row for each box. Some models put a batch of one before that."""
    if not isinstance(data, np.ndarray) or not is_float(data.dtype) or not data.size:
        return np.zeros((0, 0))
    is_batch = data.ndim == 3 and len(data) == 1 and data.shape[2] in _LEADING
    return np.reshape(data, (data.shape[is_batch] if data.ndim else 1, -1))


def _pair_rows(old: Array, new: Array, leading: int) -> tuple[list[int], list[int], float]:
    """The nearest pairs go first. Boxes of different labels are never paired."""
    if np.array_equal(old, new, equal_nan=True):
        return [*range(len(old))], [*range(len(old))], 0.0
    old, new, candidates = old.astype(np.float64), new.astype(np.float64), []
    for index, row in enumerate(old):
        corners = row[leading:].reshape(-1, 2)
        reach = _REACH * np.ptp(corners, axis=0).max() + np.abs(corners).max() * 2.0**-7
        with np.errstate(invalid="ignore"):
            gaps = np.abs(new - row)
        distances = gaps[:, leading:].max(1)
        is_near = (distances <= reach) & (gaps[:, : leading // 2].sum(1) < 0.5)
        candidates += [(distances[j], gaps[j].sum(), index, j) for j in np.flatnonzero(is_near)]
    pairs: dict[int, int] = {}
    taken, moved = set(), 0.0
    for distance, _, index, twin in sorted(candidates):
        if index not in pairs and twin not in taken:
            pairs[index], moved = int(twin), float(distance)
            taken.add(twin)
    return [*pairs], [*pairs.values()], moved
