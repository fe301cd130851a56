"""How far apart two tensors are."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from explorer.executor.bf16 import round_to_bf16
from explorer.executor.call import Data
from explorer.ir import Array
from explorer.ir.types import BFLOAT16, is_float
from explorer.threads import one_blas_thread


@dataclass(frozen=True, slots=True)
class Difference:
    """`peak` is the reference's largest magnitude; `signal` and `noise` are sums of squares.

    `mismatch` describes a difference that has no size and no excuse, such as another shape.
    Differences add, so samples need not be held all at once.
    """

    max_abs: float = 0.0
    peak: float = 0.0
    signal: float = 0.0
    noise: float = 0.0
    integral: bool = False
    mismatch: str | None = None
    size: int = 0

    def __add__(self, other: Difference) -> Difference:
        return Difference(
            max(self.max_abs, other.max_abs),
            max(self.peak, other.peak),
            self.signal + other.signal,
            self.noise + other.noise,
            self.integral or other.integral,
            self.mismatch or other.mismatch,
            self.size + other.size,
        )

    @property
    def is_zero(self) -> bool:
        return self.max_abs == 0 and self.mismatch is None

    @property
    def relative(self) -> float:
        return self.max_abs and (self.max_abs / self.peak if self.peak else math.inf)

    @property
    def sqnr_db(self) -> float:
        return sqnr_db(self.signal, self.noise)


def sqnr_db(signal: float, noise: float) -> float:
    if noise == 0:
        return math.inf
    return 10 * math.log10(signal / noise) if signal / noise > 0 else -math.inf


def compare(reference: Data, other: Data, dtypes: bool = True) -> Difference:
    """With `dtypes`, another element type is a mismatch. A vector is as bad as its worst part."""
    if isinstance(reference, np.ndarray) and isinstance(other, np.ndarray):
        return _compare_arrays(reference, other, dtypes)
    if reference is None and other is None:
        return Difference()
    if isinstance(reference, list) and isinstance(other, list) and len(reference) == len(other):
        parts = [compare(a, b, dtypes) for a, b in zip(reference, other, strict=True)]
        return max(parts, key=severity, default=Difference())
    return Difference(mismatch=f"{_kind(other)} in place of {_kind(reference)}")


@one_blas_thread
def summable(reference: Data, other: Data) -> Difference:
    """A difference to add to others. Unlike `compare`, it counts tensors that are equal too."""
    if isinstance(reference, list) and isinstance(other, list) and len(reference) == len(other):
        return sum(map(summable, reference, other), Difference())
    found = replace(compare(reference, other, dtypes=False), size=getattr(reference, "size", 0))
    if found.mismatch:
        return replace(found, max_abs=math.inf, noise=math.inf)
    if found.is_zero and found.size:
        finite = np.abs(reference[np.isfinite(reference)]).astype(np.float64)
        return replace(found, signal=float(finite @ finite))
    return found


def weakest_channel(reference: Data, other: Data) -> tuple[float, int, int]:
    """The least SQNR of any channel, with its axis and index. Channels are second or last."""
    found = [(math.inf, 0, 0)]
    rank = reference.ndim if isinstance(reference, np.ndarray) else 0
    for axis in {1, rank - 1} if rank > 1 and reference.size else ():
        # A few values may all be near zero by chance.
        if reference.size >= 4 * reference.shape[axis]:
            others = tuple(each for each in range(rank) if each != axis)
            old = reference.astype(np.float64)
            with np.errstate(all="ignore"):
                sums = (old**2).sum(others), ((old - other.astype(np.float64)) ** 2).sum(others)
            pairs = enumerate(zip(*(each.tolist() for each in sums), strict=True))
            found += [(sqnr_db(s, n), axis, i) for i, (s, n) in pairs if 0 < s < math.inf]
    return min(found)


def severity(difference: Difference) -> tuple[bool, float]:
    return difference.mismatch is not None, difference.relative


def is_flat(data: Data) -> bool:
    """Whether `data` is too uniform for a wrong rewrite to show in it."""
    if isinstance(data, list):
        return all(map(is_flat, data))
    if data is None or not data.size:
        return True
    # Nearly every tensor is settled by a few of its elements, which saves reading it all.
    glimpse = data.flat[:: max(1, data.size // 16) | 1]
    return _is_uniform(glimpse) and _is_uniform(data)


def _is_uniform(array: Array) -> bool:
    finite = array[np.isfinite(array)]
    if not finite.any():
        return True
    # Equal integers are usually sizes or indices, which are no less telling for being equal.
    return array.size > 1 and is_float(array.dtype) and bool((finite == finite[0]).all())


def _kind(data: Data) -> str:
    if isinstance(data, list):
        return f"{len(data)} tensors"
    return "nothing" if data is None else "a tensor"


@one_blas_thread
def _compare_arrays(reference: Array, other: Array, dtypes: bool) -> Difference:
    if reference.shape != other.shape:
        return Difference(mismatch=f"shape {list(other.shape)} in place of {list(reference.shape)}")
    mismatch = None
    if dtypes and not _same_dtype(reference, other):
        mismatch = f"{other.dtype} in place of {reference.dtype}"
    if np.array_equal(reference, other):
        return Difference(mismatch=mismatch)
    if reference.dtype == other.dtype == np.float32 and (quick := _in_float32(reference, other)):
        return quick
    integral = reference.dtype.kind in "biu" and other.dtype.kind in "biu"
    with np.errstate(all="ignore"):
        a, b = _widened(reference, other)
        gap = np.abs(a - b)
        largest = float(gap.max())
        if not math.isfinite(largest):
            if (np.isnan(b) & ~np.isnan(a)).any():
                mismatch = mismatch or "new NaNs"
            if (np.isinf(b) & np.isfinite(a)).any():
                mismatch = mismatch or "new infinities"
            gap = _settled(gap, a, b)
            a, largest = np.where(np.isfinite(a), a, 0), float(gap.max())
        # Unequal int64s can be one float64.
        largest = max(largest, 1.0) if integral else largest
        size = np.abs(a)
        signal, noise = float(size @ size), float(gap @ gap)
    return Difference(largest, float(size.max()), signal, noise, integral, mismatch)


def gaps_between(reference: Array, other: Array) -> Array:
    """Each element's distance, flat, as `compare` counts it."""
    with np.errstate(all="ignore"):
        a, b = _widened(reference, other)
        gaps = _settled(np.abs(a - b), a, b)
    if reference.dtype.kind in "biu" and other.dtype.kind in "biu":
        return np.asarray(np.maximum(gaps, (reference != other).ravel()))
    return gaps


def _widened(reference: Array, other: Array) -> tuple[Array, Array]:
    wide = np.result_type(np.float64, *(a.dtype for a in (reference, other) if a.dtype.kind == "c"))
    return reference.astype(wide).ravel(), other.astype(wide).ravel()


def _settled(gaps: Array, a: Array, b: Array) -> Array:
    """Two NaNs or two like infinities are equal. Beside anything else they are infinitely far."""
    alike = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(alike, 0, np.where(np.isnan(gaps), np.inf, gaps))


def _in_float32(reference: Array, other: Array) -> Difference | None:
    """Twice as quick, but None where the sums of squares leave the range of float32."""
    with np.errstate(all="ignore"):
        flat = reference.ravel()
        gap = flat - other.ravel()
        signal, noise = float(flat @ flat), float(gap @ gap)
    if not (1e-20 < signal < math.inf and 1e-20 < noise < math.inf):
        return None
    largest, peak = (float(max(array.max(), -array.min())) for array in (gap, flat))
    return Difference(largest, peak, signal, noise)


def _same_dtype(first: Array, second: Array) -> bool:
    if {first.dtype, second.dtype} != {BFLOAT16, np.dtype(np.float32)}:
        return bool(first.dtype == second.dtype)
    # The executor holds the results of ops placed in bf16 in float32.
    held = first if second.dtype == BFLOAT16 else second
    return bool(np.array_equal(held, round_to_bf16(held), equal_nan=True))
