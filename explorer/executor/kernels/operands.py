"""What many kernels need: operands read as settings, layouts, and the limit on allocations."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from explorer.executor.registry import Misfit, one_of
from explorer.ir import Array
from explorer.limits import MAX_TENSOR_BYTES, excess

# A list of integers arrives as one tensor, or as a vector of tensors that hold one each.
Ints: TypeAlias = Array | list[Array]

_CHANNELS_FIRST = ("NCHW", "NCDHW", "NCL", "NCW", "NC", "AnyLayout")
_CHANNELS_LAST = ("NHWC", "NDHWC", "NLC", "NWC")
# The defaults of a window that moves in three dimensions.
VOLUME = {"strides": [1] * 3, "paddings": [0] * 3, "data_format": "NCDHW"}


def ints(operand: Ints | None) -> list[int]:
    if operand is None:
        return []
    if isinstance(operand, list):
        return [int(item.item()) for item in operand]
    return [int(item) for item in operand.ravel().tolist()]


def integer(operand: Array) -> int:
    return int(operand.item())


def require(holds: bool, problem: str) -> None:
    """The op is malformed, or its operands do not fit it. Paddle would fail too."""
    if not holds:
        raise Misfit(problem)


def require_room(shape: Iterable[int], dtype: np.dtype[Any]) -> None:
    """Call before allocating a result whose size an attribute or a broadcast decides."""
    if problem := excess(shape, dtype.itemsize):
        raise Misfit(problem)


def require_broadcast_room(*arrays: Array) -> None:
    if math.prod(array.size for array in arrays) * 8 > MAX_TENSOR_BYTES:
        require_room(np.broadcast_shapes(*(array.shape for array in arrays)), arrays[-1].dtype)


def axis_of(axis: int, rank: int) -> int:
    """`axis` counted from the front. Paddle lets a 0-d tensor have the axes 0 and -1."""
    rank = max(rank, 1)
    if not -rank <= axis < rank:
        raise Misfit(f"axis {axis} is out of range for {rank} dimensions")
    return axis % rank


def along(axis: int, selection: Any) -> tuple[Any, ...]:
    """An index that applies `selection` to one axis."""
    return (*[slice(None)] * axis, selection)


def trailing(selections: Iterable[Any]) -> tuple[Any, ...]:
    """An index that applies `selections` to the last axes."""
    return (..., *selections)


def spread(vector: Array, axis: int, rank: int) -> Array:
    """`vector` shaped to broadcast along `axis`."""
    return vector.reshape(-1, *[1] * (rank - axis - 1))


def channel_axis(x: Array, data_format: str) -> int:
    one_of("data_format", data_format, *_CHANNELS_FIRST, *_CHANNELS_LAST)
    return x.ndim - 1 if data_format in _CHANNELS_LAST else min(1, x.ndim - 1)


def channels_first(x: Array, data_format: str) -> Array:
    axis = channel_axis(x, data_format)
    return x if axis == 1 else np.moveaxis(x, axis, 1)


def in_format(x: Array, data_format: str) -> Array:
    """Undoes `channels_first`."""
    axis = channel_axis(x, data_format)
    return x if axis == 1 else np.moveaxis(x, 1, axis)


def padded(x: Array, pads: Sequence[tuple[int, int]], value: Any = 0) -> Array:
    """`x` with a constant border on its last axes. Quicker than `numpy.pad` on small arrays."""
    if not any(before or after for before, after in pads):
        return x
    require(all(min(pair) >= 0 for pair in pads), "a padding is negative")
    lead = x.ndim - len(pads)
    sizes = list(zip(x.shape[lead:], pads, strict=True))
    shape = (*x.shape[:lead], *(size + sum(pair) for size, pair in sizes))
    require_room(shape, x.dtype)
    out = np.full(shape, value, x.dtype)
    out[trailing(slice(before, before + size) for size, (before, _) in sizes)] = x
    return out


def pairs(flat: Sequence[int]) -> list[tuple[int, int]]:
    return list(zip(flat[::2], flat[1::2], strict=True))


def window_padding(
    algorithm: str,
    paddings: Sequence[int],
    sizes: Sequence[int],
    window: Sequence[int],
    strides: Sequence[int],
) -> list[tuple[int, int]]:
    """The padding before and after each spatial axis of a convolution or a pool."""
    one_of("padding_algorithm", algorithm, "EXPLICIT", "SAME", "VALID")
    require(len(sizes) == len(window) == len(strides), "the window does not fit the input's rank")
    require(min(*strides, *window) > 0, "strides and window sizes must be positive")
    if algorithm == "VALID":
        return [(0, 0)] * len(sizes)
    if algorithm == "SAME":
        axes = zip(sizes, window, strides, strict=True)
        totals = [max((-(-size // step) - 1) * step + k - size, 0) for size, k, step in axes]
        return [(total // 2, total - total // 2) for total in totals]
    if len(paddings) == len(sizes):
        return [(pad, pad) for pad in paddings]
    require(len(paddings) == 2 * len(sizes), "the paddings do not fit the input's rank")
    return pairs(paddings)
