"""What one scale does to its tensor, summed over samples in constant memory."""

from __future__ import annotations

import math

import numpy as np

from explorer.analysis.scales.quantisers import Grid, peaks
from explorer.analysis.scales.sites import ScaleSite
from explorer.analysis.statistics import Histogram
from explorer.evaluate.difference import sqnr_db
from explorer.executor.kernels.quantisation import dequantize_linear, quantize_linear
from explorer.executor.registry import REAL
from explorer.ir import Array


class Figures:
    """`scales` and `peaks` are the largest seen in each channel. `problem` says why none were.

    A tensor that holds integers has no original to compare with: it has `levels`, and no SQNR.
    `erases` is true if its scale turns some of them to zero, or to what is not a number.
    """

    def __init__(self, site: ScaleSite) -> None:
        self.site = site
        self.histogram = Histogram()
        self.scales: Array = np.zeros(0)
        self.peaks: Array = np.zeros(0)
        self.problem = ""
        self.erases = False
        self._levels: Array = np.zeros(0)
        self._size = self._outside = 0
        self._signal = self._noise = 0.0

    def add(self, tensor: Array, into: Array, back: Array) -> None:
        """Count one sample, given the scales of the quantiser and of the dequantiser."""
        tensor = tensor.astype(np.float64 if tensor.dtype == np.float64 else np.float32, copy=False)
        finite = np.isfinite(tensor)
        if not finite.all():
            # An infinity, as in an attention mask, says nothing of how well a scale fits.
            tensor = np.where(finite, tensor, 0)
        with np.errstate(all="ignore"):
            if self.site.into is None:
                real = self._add_integers(tensor, back)
            else:
                real = self._add_floats(tensor, self.site.into, into, back)
            self.histogram.add(real[finite])
            self.peaks = _larger(self.peaks, peaks(real, self.site.grid.axis))
        self.scales = _larger(self.scales, into.astype(np.float64))
        self._size += int(finite.sum())

    def _add_integers(self, levels: Array, scale: Array) -> Array:
        grid = self.site.back
        real = _restore(levels, scale, grid)
        self._levels = np.union1d(self._levels, np.rint(levels))
        self._outside += int(np.count_nonzero(np.abs(levels) >= grid.qmax))
        self.erases |= bool(((real == 0) & (levels != 0)).any() or not np.isfinite(real).all())
        return real

    def _add_floats(self, tensor: Array, grid: Grid, into: Array, back: Array) -> Array:
        error = round_trip(tensor, grid, into, self.site.back, back) - tensor
        self._signal += float(np.square(tensor, dtype=np.float64).sum())
        self._noise += float(np.square(error, dtype=np.float64).sum())
        # A value is clipped if it would round to a level that does not exist.
        shape = [-1 if axis == grid.axis else 1 for axis in range(tensor.ndim)]
        step = into.reshape(shape) / grid.qmax
        outside = (tensor > step * (grid.qmax + 0.5)) | (tensor < step * (grid.lowest - 0.5))
        self._outside += int(np.count_nonzero(outside))
        return tensor

    @property
    def is_measured(self) -> bool:
        return self._size > 0

    @property
    def outside(self) -> float:
        """The share of floats that are clipped, or of integers that are at the last level."""
        return self._outside / self._size

    @property
    def levels(self) -> int:
        return int(self._levels.size)

    @property
    def range_used(self) -> float | None:
        """The largest magnitude over the scale, in the live channel where that is least."""
        live = (self.peaks > 0) & (self.scales > 0) & np.isfinite(self.scales)
        return float((self.peaks[live] / self.scales[live]).min()) if live.any() else None

    @property
    def sqnr_db(self) -> float | None:
        if not math.isfinite(self._noise):
            return -math.inf
        if not self._signal:
            return None
        return sqnr_db(self._signal, self._noise)


def round_trip(tensor: Array, grid: Grid, into: Array, back_grid: Grid, back: Array) -> Array:
    """`tensor` quantised with the scales `into`, and dequantised with the scales `back`."""
    levels = quantize_linear(
        tensor,
        into,
        quant_axis=_axis(grid),
        bit_length=grid.bits,
        qmax=grid.qmax,
        round_type=grid.round_type,
        only_observer=grid.observes,
        arithmetic=REAL,
    )
    return _restore(levels.clip(0) if grid.is_unsigned else levels, back, back_grid)


def _restore(levels: Array, scale: Array, grid: Grid) -> Array:
    return dequantize_linear(
        levels,
        scale,
        quant_axis=_axis(grid),
        bit_length=grid.bits,
        qmax=grid.qmax,
        only_observer=grid.observes,
        arithmetic=REAL,
    )


def _axis(grid: Grid) -> int:
    return -1 if grid.axis is None else grid.axis


def _larger(old: Array, new: Array) -> Array:
    return np.asarray(np.maximum(old, new)) if old.size else new
