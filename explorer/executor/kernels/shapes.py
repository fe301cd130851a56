"""Ops that rearrange, join, split, repeat or pad tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from explorer.executor.kernels.operands import (
    Ints,
    axis_of,
    channels_first,
    in_format,
    integer,
    ints,
    padded,
    pairs,
    require,
    require_room,
)
from explorer.executor.registry import Count, Misfit, Sizing, kernel, one_of, plain_types
from explorer.ir import Array, Op, TensorType, Type
from explorer.ir.types import tensors_of

_PAD_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def reshaped(x: Array, shape: Sequence[int]) -> Array:
    """A size of 0 copies the input's, unless the input is empty and has no such axis."""
    require(min(shape, default=0) >= -1, f"the shape {list(shape)} has a size below -1")
    if x.size == 0 and -1 not in shape and 0 in shape:
        kept = [x.shape[i] if n == 0 and i < x.ndim else n for i, n in enumerate(shape)]
        return x.reshape(kept if 0 in kept else shape)
    return x.reshape([x.shape[axis] if size == 0 else size for axis, size in enumerate(shape)])


def squeezed(x: Array, axes: Sequence[int]) -> Array:
    """Paddle passes over a named axis whose size is not 1."""
    chosen = {axis_of(axis, x.ndim) for axis in axes} or range(x.ndim)
    return x.reshape([n for axis, n in enumerate(x.shape) if n != 1 or axis not in chosen])


def unsqueezed(x: Array, axes: Sequence[int]) -> Array:
    """Axes are inserted one after another, each counted in the result so far."""
    shape = list(x.shape)
    for axis in axes:
        shape.insert(axis_of(axis, len(shape) + 1), 1)
    return x.reshape(shape)


def _reshaped_types(op: Op, types: Sequence[Type]) -> list[Type]:
    x, shape = types
    rank = sum(math.prod(tensor.shape) for tensor in tensors_of(shape))
    if rank < 0 or not isinstance(x, TensorType):
        raise Misfit("the rank of its result is not known")
    return [TensorType(x.dtype, (-1,) * rank)]


@kernel("reshape", named={"shape": list}, dynamic_types=_reshaped_types, moves=True)
def reshape(x: Array, shape: Ints) -> Array:
    return reshaped(x, ints(shape))


@kernel("squeeze", named={"axis": []}, moves=True)
def squeeze(x: Array, axes: Ints) -> Array:
    return squeezed(x, ints(axes))


@kernel("unsqueeze", named={"axis": list}, moves=True)
def unsqueeze(x: Array, axes: Ints) -> Array:
    return unsqueezed(x, ints(axes))


@kernel("flatten", moves=True)
def flatten(x: Array, *, start_axis: int = 1, stop_axis: int = 1) -> Array:
    if x.ndim == 0:
        return x.reshape(1)
    start, stop = axis_of(start_axis, x.ndim), axis_of(stop_axis, x.ndim) + 1
    require(start < stop, "start_axis is after stop_axis")
    return x.reshape(*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:])


def _transposed_types(op: Op, types: Sequence[Type]) -> list[Type] | None:
    if not (types and isinstance(types[0], TensorType)) or "perm" not in op.attrs:
        return None
    perm, rank = op.attrs["perm"], len(types[0].shape)
    axes = sorted(axis + rank if axis < 0 else axis for axis in perm)
    require(axes == list(range(rank)), f"perm={perm} is no order of {rank} axes")
    return plain_types(op, types)


@kernel("transpose", types=_transposed_types, moves=True)
def transpose(x: Array, *, perm: list[int]) -> Array:
    return x.transpose(perm)


@kernel("concat", named={"axis": 0}, moves=True)
def concat(items: list[Array], axis: Sizing) -> Array:
    require_room([sum(item.size for item in items)], items[0].dtype)
    return np.concatenate([item for item in items if item.size] or items, integer(axis))


@kernel("stack", moves=True)
def stack(items: list[Array], *, axis: int = 0) -> Array:
    return np.stack(items, axis)


@kernel("split", settings=[1], named={"sections": list, "axis": 0}, moves=True)
def split(x: Array, sections: Ints, axis: Sizing) -> list[Array]:
    sizes, total = ints(sections), x.shape[integer(axis)]
    sizes = [total - sum(sizes) - 1 if size == -1 else size for size in sizes]
    require(sum(sizes) == total and min(sizes) >= 0, f"the sections do not add up to {total}")
    return np.split(x, np.cumsum(sizes[:-1], dtype=np.int64), integer(axis))


@kernel("split_with_num", named={"axis": 0}, moves=True)
def split_with_num(x: Array, axis: Sizing, *, num: int) -> list[Array]:
    require(0 < num <= max(x.shape[integer(axis)], 1024), f"the axis cannot be split in {num}")
    return np.split(x, num, integer(axis))


@kernel("unbind", lacks="num", moves=True)
@kernel("unstack", moves=True)
def unbind(x: Array, *, axis: int = 0, num: int = 0) -> list[Array]:
    require(num in (0, x.shape[axis]), f"the axis does not have {num} entries")
    return [np.asarray(item) for item in np.moveaxis(x, axis, 0)]


def _expanded(x: Array, shape: Sequence[int]) -> Array:
    sizes = [x.shape[axis - len(shape)] if n == -1 else n for axis, n in enumerate(shape)]
    require_room(sizes, x.dtype)
    return np.broadcast_to(x, sizes)


@kernel("expand", named={"shape": list}, dynamic_types=_reshaped_types, moves=True)
def expand(x: Array, shape: Ints) -> Array:
    return _expanded(x, ints(shape))


@kernel("expand_as", wide="target_shape", moves=True)
def expand_as(x: Array, like: Array | None = None, *, target_shape: Sequence[int] = ()) -> Array:
    return _expanded(x, target_shape if like is None else like.shape)


@kernel("tile", named={"repeat_times": list}, moves=True)
def tile(x: Array, repeats: Ints) -> Array:
    require_room((*x.shape, *ints(repeats)), x.dtype)
    return np.tile(x, ints(repeats))


@kernel("repeat_interleave", wide="output_size")
def repeat_interleave(x: Array, *, repeats: int, axis: int, output_size: int = -1) -> Array:
    require_room((*x.shape, repeats), x.dtype)
    require(output_size in (-1, x.shape[axis] * repeats), "output_size is not the result's size")
    return np.repeat(x, repeats, axis)


@kernel("repeat_interleave_with_tensor_index", wide="output_size")
def repeat_each(x: Array, repeats: Count, *, axis: int, output_size: int = -1) -> Array:
    total = sum(ints(repeats))
    require_room((x.size // max(x.shape[axis], 1), total), x.dtype)
    require(repeats.size == x.shape[axis], "there must be one count for each entry")
    require(output_size in (-1, total), "output_size is not the result's size")
    return np.repeat(x, repeats, axis)


@kernel("meshgrid")
def meshgrid(items: list[Array]) -> list[Array]:
    require_room([item.size for item in items], items[0].dtype)
    return list(np.meshgrid(*items, indexing="ij", copy=False))


@kernel("flip", moves=True)
def flip(x: Array, *, axis: list[int]) -> Array:
    return np.flip(x, tuple(axis))


@kernel("roll", named={"shifts": list}, moves=True, wide="axis")
def roll(x: Array, shifts: Ints, *, axis: Sequence[int] = ()) -> Array:
    return np.roll(x, ints(shifts), tuple(axis) or None)


@kernel("tril")
def tril(x: Array, *, diagonal: int = 0) -> Array:
    return np.tril(x, diagonal)


@kernel("triu")
def triu(x: Array, *, diagonal: int = 0) -> Array:
    return np.triu(x, diagonal)


@kernel("pad", named={"pad_value": 0.0})
def pad(
    x: Array, value: Array | None = None, *, paddings: list[int], pad_value: float = 0.0
) -> Array:
    require(len(paddings) == 2 * x.ndim, "the paddings do not fit the input's rank")
    return padded(x, pairs(paddings), pad_value if value is None else value.item())


@kernel("pad3d", named={"paddings": list}, wide="pad_value")
def pad3d(
    x: Array,
    paddings: Ints,
    *,
    mode: str = "constant",
    pad_value: float = 0.0,
    data_format: str = "NCDHW",
) -> Array:
    one_of("mode", mode, "constant", *_PAD_MODES)
    x, pads = channels_first(x, data_format), pairs(ints(paddings))[::-1]
    if mode == "constant":
        return in_format(padded(x, pads, pad_value), data_format)
    pads = [(0, 0), (0, 0), *pads]
    require_room([size + sum(pair) for size, pair in zip(x.shape, pads, strict=True)], x.dtype)
    return in_format(np.pad(x, pads, _PAD_MODES[mode]), data_format)  # type: ignore[call-overload]


@kernel("channel_shuffle", moves=True)
def channel_shuffle(x: Array, *, groups: int, data_format: str = "NCHW") -> Array:
    x = channels_first(x, data_format)
    grouped = x.reshape(len(x), groups, x.shape[1] // groups, *x.shape[2:])
    return in_format(grouped.swapaxes(1, 2).reshape(x.shape), data_format)


@kernel("shuffle_channel", moves=True)
def shuffle_channel(x: Array, *, group: int = 1) -> Array:
    return channel_shuffle(x, groups=group)


@kernel("pixel_shuffle", moves=True)
def pixel_shuffle(x: Array, *, upscale_factor: int = 1, data_format: str = "NCHW") -> Array:
    x, k = channels_first(x, data_format), upscale_factor
    n, _, h, w = x.shape
    tiles = x.reshape(n, -1, k, k, h, w).transpose(0, 1, 4, 2, 5, 3)
    return in_format(tiles.reshape(n, -1, h * k, w * k), data_format)


@kernel("pixel_unshuffle", moves=True)
def pixel_unshuffle(x: Array, *, downscale_factor: int = 1, data_format: str = "NCHW") -> Array:
    x, k = channels_first(x, data_format), downscale_factor
    n, c, h, w = x.shape
    tiles = x.reshape(n, c, h // k, k, w // k, k).transpose(0, 1, 3, 5, 2, 4)
    return in_format(tiles.reshape(n, -1, h // k, w // k), data_format)


@kernel("broadcast_tensors")
def broadcast_tensors(items: list[Array]) -> list[Array]:
    shape = np.broadcast_shapes(*(item.shape for item in items))
    return [_expanded(item, shape) for item in items]
