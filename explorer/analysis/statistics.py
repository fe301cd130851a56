"""A summary of the values that a tensor takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from explorer.ir import Array

_BINS = 2048
_PIECE = 2**20

# Told the share that is done, between two pieces of a large tensor. It may wait, or raise.
Pause: TypeAlias = Callable[[float], object]


@dataclass(frozen=True, slots=True)
class Statistics:
    """Over the finite elements of all the samples. `zeros` is a share, `not_finite` a count."""

    shape: tuple[int, ...]
    dtype: str
    min: float
    max: float
    mean: float
    std: float
    zeros: float
    not_finite: int


@dataclass(frozen=True, slots=True)
class Spread:
    """Bars from the least finite value to the largest, and where the notable elements are.

    `landmarks` has the index of the first "min", "max", "nan" and "infinity", if there is one.
    """

    start: float
    width: float
    counts: list[int]
    nans: int
    landmarks: dict[str, list[int]]


def flat_slice(array: Array, start: int, stop: int) -> Array:
    """Elements in C order. Unlike `ravel`, it never copies the rest of the tensor."""
    return array.reshape(-1)[start:stop] if array.flags.c_contiguous else array.flat[start:stop]


def pieces(array: Array, pause: Pause | None = None) -> Iterator[tuple[int, Array]]:
    """Flat pieces with their offsets, so that a huge tensor needs little memory beside itself."""
    for start in range(0, array.size, _PIECE):
        if start and pause:
            pause(start / array.size)
        yield start, flat_slice(array, start, start + _PIECE)


def summarise(tensors: Sequence[Array], pause: Pause | None = None) -> Statistics | None:
    if not tensors or tensors[0].dtype.kind == "c":
        return None
    rows: list[tuple[float, ...]] = []
    with np.errstate(all="ignore"):
        for _, piece in (each for tensor in tensors for each in pieces(tensor, pause)):
            values = piece.astype(np.float64)
            if (finite := values[np.isfinite(values)]).size:
                zeros = finite.size - int(np.count_nonzero(finite))
                rows.append(
                    (finite.size, finite.min(), finite.max(), finite.mean(), finite.var(), zeros)
                )
        sizes, lows, highs, means, variances, zeros = np.array(rows or [(0, *[np.nan] * 4, 0)]).T
        shares = sizes / sizes.sum()
        mean = shares @ means
        variance = shares @ (variances + (means - mean) ** 2)
    return Statistics(
        tensors[0].shape,
        tensors[0].dtype.name,
        float(lows.min()),
        float(highs.max()),
        float(mean),
        math.sqrt(variance),
        float(zeros.sum() / max(sizes.sum(), 1)),
        sum(tensor.size for tensor in tensors) - int(sizes.sum()),
    )


def spread_of(
    array: Array, statistics: Statistics, most: int, pause: Pause | None = None
) -> Spread:
    """Integers get bars of a whole width, or some bars would hold more levels than others."""
    low, high = statistics.min, statistics.max
    bars, width = (most, high / most - low / most) if high > low else (int(high == low), 0.0)
    if bars and array.dtype.kind in "biu":
        width = float(math.ceil((high - low + 1) / most))
        bars = int((high - low) // width) + 1
    counts, nans, landmarks = np.zeros(bars, np.int64), 0, dict[str, list[int]]()
    for start, piece in pieces(array, pause):
        values = piece.astype(np.float64)
        tests = {"min": values == low, "max": values == high}
        tests |= {"nan": np.isnan(values), "infinity": np.isinf(values)}
        for name, found in tests.items():
            if name not in landmarks and found.any():
                index = np.unravel_index(start + int(found.argmax()), array.shape)
                landmarks[name] = [int(each) for each in index]
        nans += int(tests["nan"].sum())
        if bars:
            # Halved, since the whole range of float64 is wider than a float64.
            places = (values[np.isfinite(values)] / 2 - low / 2) / (width or 1) * 2
            counts += np.bincount(places.astype(np.intp).clip(0, bars - 1), minlength=bars)
    return Spread(low, width, counts.tolist(), nans, landmarks)


class Histogram:
    """Counts finite values as they come. When one falls outside, the bins double in width."""

    def __init__(self) -> None:
        self.total = 0
        self.min, self.max = math.inf, -math.inf
        self._counts = np.zeros(_BINS, np.int64)
        self._reach = 2.0**-120

    def add(self, values: Array) -> None:
        values = values[np.isfinite(values)]
        if not values.size:
            return
        self.total += values.size
        self.min, self.max = min(self.min, float(values.min())), max(self.max, float(values.max()))
        while max(-self.min, self.max) >= self._reach:
            merged = self._counts[::2] + self._counts[1::2]
            self._counts = np.zeros(_BINS, np.int64)
            self._counts[_BINS // 4 : -_BINS // 4] = merged
            self._reach *= 2
        bins = np.floor(values / self._reach * (_BINS // 2)).astype(np.intp) + _BINS // 2
        self._counts += np.bincount(bins, minlength=_BINS)

    def bars(self, most: int) -> tuple[float, float, list[int]]:
        """Where the first bar starts, the width of each, and their counts."""
        used = np.flatnonzero(self._counts)
        if not used.size:
            return 0.0, 0.0, []
        counts = self._counts[used[0] : used[-1] + 1]
        group = -(-counts.size // most)
        width = 2 * self._reach / _BINS
        sums = np.add.reduceat(counts, np.arange(0, counts.size, group))
        return float(used[0] * width - self._reach), width * group, sums.tolist()
