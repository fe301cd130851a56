"""Finds the scale with which a tensor keeps the best SQNR."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from explorer.analysis.scales.figures import Figures, round_trip
from explorer.analysis.scales.quantisers import Grid
from explorer.analysis.scales.sites import ScaleSite
from explorer.ir import Array
from explorer.progress import pulse

TIE_DB = 0.25
_MOST_TIES = 14
_MANTISSA_BITS = 23
# Values count as one if they differ by less than a step over 2 to this power.
_FINER_BITS = 4
# About how many values are rounded in each sweep of the search.
_WORK = 2**25
_FEWEST_TRIED, _MOST_TRIED = 48, 2048
_AT_ONCE = 2**20


class Spread(Figures):
    """Also keeps each channel's values, in bins, so that memory does not grow with the samples."""

    def __init__(self, site: ScaleSite) -> None:
        super().__init__(site)
        self.channels: list[_Bins] = []

    def add(self, tensor: Array, into: Array, back: Array) -> None:
        super().add(tensor, into, back)
        axis = self.site.grid.axis
        rows = [tensor] if axis is None else np.moveaxis(tensor, axis, 0)
        self.channels = self.channels or [_Bins(self.site.grid) for _ in rows]
        for bins, row in zip(self.channels, rows, strict=True):
            bins.add(row)


class _Bins:
    """A bin is the floats that share their leading bits. Its mean stands for them."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.keys: Array = np.zeros(0, np.uint32)
        self.counts: Array = np.zeros(0)
        self.sums: Array = np.zeros(0)
        self.peak = 0.0

    def add(self, tensor: Array) -> None:
        values = np.asarray(tensor, np.float32).ravel()
        values = values[np.isfinite(values) & (values != 0)]
        dropped = max(0, _MANTISSA_BITS - self.grid.bits - _FINER_BITS)
        keys = np.concatenate([self.keys, values.view(np.uint32) >> dropped])
        self.keys, places = np.unique(keys, return_inverse=True)
        self.counts = np.bincount(places, np.concatenate([self.counts, np.ones(values.size)]))
        self.sums = np.bincount(places, np.concatenate([self.sums, values]))
        self.peak = max(self.peak, float(np.abs(values).max(initial=0)))

    def noise(self, scales: Array) -> Array:
        """The error's power with each of `scales`."""
        means = (self.sums / self.counts).astype(np.float32)
        # An observer's scale is for a back end that does round.
        rounding = replace(self.grid, axis=0, observes=False)
        parts = min(scales.size, 1 + scales.size * means.size // _AT_ONCE)
        found = []
        for some in np.array_split(scales, parts):
            pulse()
            rows = np.broadcast_to(means, (some.size, means.size))
            error = round_trip(rows, rounding, some, rounding, some) - rows
            found.append(np.square(error, dtype=np.float64) @ self.counts)
        return np.concatenate(found)


def best_scales(spreads: Sequence[Spread], current: Array) -> list[Array]:
    """The best scale of each channel, for all the tensors together, and 0 for a channel of zeros.

    If there is one channel, a few other scales follow that are as good to within `TIE_DB`.
    """
    channels = list(zip(*(spread.channels for spread in spreads), strict=True))
    points = sum(bins.keys.size for channel in channels for bins in channel)
    tried = min(max(_WORK // max(points, 1), _FEWEST_TRIED), _MOST_TRIED)
    ties = [_ties(each, float(now), tried) for each, now in zip(channels, current, strict=True)]
    if len(ties) > 1:
        return [np.array([each[0] for each in ties])]
    return [np.array([each]) for each in ties[0]]


def _ties(channel: Sequence[_Bins], now: float, tried: int) -> list[float]:
    """The best first. The scale that it has `now` is among them if it is as good."""
    channel = [bins for bins in channel if bins.peak]
    if not channel:
        return [0.0]

    def near_best(*scales: float) -> list[float]:
        candidates = np.array(scales, np.float32)
        with np.errstate(all="ignore"):
            noise = np.sum([bins.noise(candidates) for bins in channel], axis=0)
        noise = np.nan_to_num(noise, nan=np.inf)
        order = noise.argsort(kind="stable")
        return list(candidates[order[noise[order] <= noise.min() * 10 ** (TIE_DB / 10)]].tolist())

    # Clipping a few outliers may pay, and so may a larger scale whose levels meet the values.
    peak = max(bins.peak for bins in channel)
    rough = near_best(peak, *np.geomspace(peak / 64, peak * 2, tried))[0]
    kept = [now] * (0 < now < np.inf)
    good = near_best(*kept, rough, *np.linspace(rough * 0.85, rough * 1.15, tried))
    some = sorted(good)[:: -(-len(good) // _MOST_TIES)]
    return list(dict.fromkeys([good[0], *(each for each in kept if each in good), *some]))
