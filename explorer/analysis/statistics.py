"""A summary of the values that a tensor takes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.ir import Array

_BINS = 2048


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


def summarise(tensors: Sequence[Array]) -> Statistics | None:
    if not tensors or tensors[0].dtype.kind == "c":
        return None
    values = np.concatenate([tensor.astype(np.float64).ravel() for tensor in tensors])
    finite = values[np.isfinite(values)]
    if not finite.size:
        finite = np.array([np.nan])
    return Statistics(
        tensors[0].shape,
        tensors[0].dtype.name,
        float(finite.min()),
        float(finite.max()),
        float(finite.mean()),
        float(finite.std()),
        float((finite == 0).mean()),
        int(values.size - np.isfinite(values).sum()),
    )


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
