"""Where two tensors of one shape differ: by channel, over two axes, and element by element."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.analysis.statistics import Pause, pieces
from explorer.check.closeness import flattened
from explorer.evaluate.difference import gaps_between, sqnr_db
from explorer.ir import Array


@dataclass(frozen=True, slots=True)
class Channel:
    index: int
    max_abs: float
    sqnr_db: float


@dataclass(frozen=True, slots=True)
class Channels:
    """`worst` has the channel with the largest gap in each `group` of neighbours.

    `weakest` has the lowest SQNR, ignoring the channels that are all zero before the step.
    """

    group: int
    worst: list[Channel]
    weakest: Channel | None


@dataclass(frozen=True, slots=True)
class HeatMap:
    """Each of the `cells` is the largest gap among `spans` rows and columns of the tensor."""

    axes: Sequence[int]
    cells: Array
    spans: tuple[int, int]


class Gaps:
    """`sizes` has each element's distance. A NaN or an infinity on one side is infinitely far."""

    def __init__(self, before: Array, after: Array, pause: Pause) -> None:
        self.before, self.after = before, after
        sizes = np.empty(before.size)
        for (at, old), (_, new) in zip(pieces(before, pause), pieces(after), strict=True):
            sizes[at : at + old.size] = gaps_between(old, new)
        self.sizes: Array = sizes.reshape(before.shape)

    def by_channel(self, axis: int, most: int) -> Channels:
        peaks, every = self._largest([axis], self.sizes), list(range(self.sizes.ndim))
        old = np.abs(flattened(self.before)).reshape(self.sizes.shape)
        old[~np.isfinite(old)] = 0
        with np.errstate(all="ignore"):
            signal, noise = (
                np.einsum(each, every, each, every, [axis], dtype=np.float64)
                for each in (old, self.sizes)
            )
            ratios = np.where((signal > 0) & (peaks > 0), signal / noise, np.inf)

        def channel(at: int) -> Channel:
            return Channel(at, float(peaks[at]), sqnr_db(float(signal[at]), float(noise[at])))

        group = -(-peaks.size // most)
        starts = range(0, peaks.size, group)
        worst = [channel(start + int(peaks[start : start + group].argmax())) for start in starts]
        weakest = channel(int(ratios.argmin())) if ratios.min() < np.inf else None
        return Channels(group, worst, weakest)

    def box(self, axis: int | None, index: int | None) -> tuple[slice, ...]:
        """The slices that select one channel, or with None all of them."""
        whole = [slice(0, None)] * self.sizes.ndim
        if axis is not None and index is not None:
            whole[axis] = slice(index, index + 1)
        return tuple(whole)

    def heat_map(self, box: tuple[slice, ...], axes: Sequence[int], most: Sequence[int]) -> HeatMap:
        """Down and across two `axes`, or across one. It takes the largest, so no spike is lost."""
        cells = self._largest(axes, np.asarray(self.sizes[box]))
        if (lengths := tuple(self.sizes.shape[axis] for axis in axes)) != cells.shape:
            # A single channel keeps its place on the map.
            cells, part = np.zeros(lengths), cells
            cells[tuple(box[axis] for axis in axes)] = part
        cells = np.atleast_2d(cells)
        down, across = (
            -(-length // limit) for length, limit in zip(cells.shape, most, strict=True)
        )
        for axis, span in enumerate((down, across)):
            cells = np.maximum.reduceat(cells, np.arange(0, cells.shape[axis], span), axis)
        return HeatMap(axes, cells, (down, across))

    def worst(self, box: tuple[slice, ...], count: int, pause: Pause) -> list[tuple[int, ...]]:
        """The indices of the elements that differ most, the worst first."""
        sizes = np.asarray(self.sizes[box])
        found: list[tuple[float, int]] = []
        for at, piece in pieces(sizes, pause):
            floor = -found[-1][0] if len(found) == count else 0
            larger = np.flatnonzero(piece > floor)
            best = larger[np.argsort(-piece[larger], kind="stable")[:count]]
            found = sorted([*found, *((-piece[each], at + int(each)) for each in best)])[:count]
        places = (np.unravel_index(flat, sizes.shape) for _, flat in found)
        return [tuple(int(i) + cut.start for i, cut in zip(at, box, strict=True)) for at in places]

    @staticmethod
    def _largest(axes: Sequence[int], sizes: Array) -> Array:
        """Over every axis but `axes`, which come out in the order given."""
        moved = np.moveaxis(sizes, axes, range(len(axes)))
        return np.asarray(moved.max(tuple(range(len(axes), sizes.ndim))))
