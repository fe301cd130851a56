"""Resizing by interpolation, one axis at a time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from explorer.executor.kernels.operands import (
    channels_first,
    in_format,
    ints,
    require,
    require_room,
    spread,
)
from explorer.executor.registry import Sizing, kernel, one_of
from explorer.ir import Array
from explorer.ir.attrs import as_float32

_CUBIC_SHARPNESS = -0.75


def _step(size: int, count: int, factor: float, align_corners: bool) -> np.float32:
    """How far apart the output's samples lie in the input. Float32 decides ties, as in Paddle."""
    if count == 1:
        return np.float32(0)
    if align_corners:
        return np.float32((size - 1) / (count - 1))
    return np.float32(1 / factor if factor > 0 else size / count)


def _scaled(size: int, factor: float, is_attribute: bool) -> int:
    """Paddle 3.3.1 multiplies in float64, so 90 by 0.7 is 62.

    Earlier versions hold the attribute, and multiply, in float32. Their programs rely on that:
    in float64, 10 times their 0.7 would be 6.
    """
    is_older = is_attribute and factor == as_float32(factor)
    return int(np.float32(size) * np.float32(factor) if is_older else size * factor)


def _cubic_weight(distance: Array) -> Array:
    a, d = _CUBIC_SHARPNESS, np.abs(distance)
    return np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, ((d - 5) * d + 8) * d * a - 4 * a)


def _blend(x: Array, axis: int, source: Array, is_cubic: bool) -> Array:
    floor = np.floor(source)
    out = np.zeros((), x.dtype)
    for offset in (-1, 0, 1, 2) if is_cubic else (0, 1):
        distance = (source - floor).astype(x.dtype) - offset
        weight = _cubic_weight(distance) if is_cubic else 1 - np.abs(distance)
        taps = x.take(floor.astype(np.intp) + offset, axis, mode="clip")
        taps *= spread(weight, axis, x.ndim)
        taps += out
        out = taps
    return out


def _resize_axis(
    x: Array, axis: int, count: int, step: np.float32, method: str, corners: bool, align_mode: int
) -> Array:
    positions = np.arange(count, dtype=np.float32)
    if method == "nearest":
        source = step * positions + (0.5 if corners else 0)
        return x.take(source.astype(np.intp), axis, mode="clip")
    is_cubic = method == "bicubic"
    centred = not corners and (is_cubic or align_mode == 0)
    source = step * (positions + 0.5) - 0.5 if centred else step * positions
    return _blend(x, axis, source if is_cubic else np.maximum(source, 0), is_cubic)


@kernel(
    *(f"{method}_interp" for method in ("nearest", "linear", "bilinear", "trilinear", "bicubic")),
    settings=[1, 2, 3],
    wide="scale",
)
def interpolate(
    x: Array,
    out_size: Sizing | None = None,
    size_items: list[Sizing] | None = None,
    scale_tensor: Sizing | None = None,
    *,
    data_format: str = "NCHW",
    out_d: int = 0,
    out_h: int = 0,
    out_w: int = 0,
    scale: Sequence[float] = (),
    interp_method: str,
    align_corners: bool = True,
    align_mode: int = 1,
) -> Array:
    one_of("interp_method", interp_method, "nearest", "linear", "bilinear", "trilinear", "bicubic")
    one_of("align_mode", align_mode, 0, 1)
    x = channels_first(x, data_format)
    old = x.shape[2:]
    factors = list(scale) if scale_tensor is None else scale_tensor.ravel().tolist()
    factors = factors * len(old) if len(factors) == 1 else factors[: len(old)]
    if size_items or not factors or min(factors) <= 0:
        factors, sizes = [0.0] * len(old), [out_d, out_h, out_w][-len(old) :]
    else:
        is_attribute = scale_tensor is None
        sizes = [_scaled(n, f, is_attribute) for n, f in zip(old, factors, strict=True)]
    sizes = ints(size_items) or ints(out_size) or sizes
    require(len(sizes) == len(old) and min(sizes) > 0, f"cannot resize {list(old)} to {sizes}")
    require_room((*x.shape[:2], *map(max, sizes, old)), x.dtype)
    if tuple(sizes) != old:
        # The last axis is the slowest to gather along, so it goes first, while `x` is small.
        for i in reversed(range(len(old))):
            step = _step(old[i], sizes[i], factors[i], align_corners)
            x = _resize_axis(x, i + 2, sizes[i], step, interp_method, align_corners, align_mode)
    return in_format(x, data_format)
