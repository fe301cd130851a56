"""Ops that read or write part of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.executor.kernels.operands import Ints, axis_of, integer, ints, require, require_room
from explorer.executor.kernels.shapes import unsqueezed
from explorer.executor.registry import (
    Index,
    Misfit,
    Sizing,
    keeps_sizes,
    kernel,
    one_of,
    refuse_unless,
)
from explorer.ir import Array, Op, TensorType, Type

_BOUNDS = {"starts": list, "ends": list}


def _region(
    x: Array, axes: Sequence[int], starts: Ints, ends: Ints, steps: Sequence[int]
) -> tuple[Any, ...]:
    index = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, ints(starts), ints(ends), steps, strict=True):
        index[axis] = slice(start, end, step)
    return (*index, ...)


def _sliced_types(op: Op, types: Sequence[Type]) -> list[Type]:
    x = types[0]
    if not isinstance(x, TensorType):
        raise Misfit("its first operand is not a tensor")
    cut, dropped = (
        {range(len(x.shape))[axis] for axis in op.attrs.get(name, ())}
        for name in ("axes", "decrease_axis")
    )
    sizes = [-1 if i in cut else n for i, n in enumerate(x.shape) if i not in dropped]
    return [TensorType(x.dtype, tuple(sizes))]


@kernel(
    "slice",
    named=_BOUNDS,
    wide="axes infer_flags decrease_axis",
    dynamic_types=_sliced_types,
    moves=True,
)
def slice_(
    x: Array,
    starts: Ints,
    ends: Ints,
    *,
    axes: list[int],
    infer_flags: Sequence[int] = (),
    decrease_axis: Sequence[int] = (),
) -> Array:
    # Indexing with -1 at run time gives the range -1 to 0, which Paddle reads as the last entry.
    bounds = zip(axes, ints(starts), ints(ends), strict=True)
    stops = [x.shape[a] if (i, j) == (-1, 0) and a in decrease_axis else j for a, i, j in bounds]
    part = x[_region(x, axes, starts, np.array(stops), [1] * len(axes))]
    return np.asarray(part.squeeze(tuple(decrease_axis)))


@kernel(
    "strided_slice", named={**_BOUNDS, "strides": list}, dynamic_types=_sliced_types, moves=True
)
def strided_slice(x: Array, starts: Ints, ends: Ints, strides: Ints, *, axes: list[int]) -> Array:
    return np.asarray(x[_region(x, axes, starts, ends, ints(strides))])


@kernel("set_value_with_tensor", wide="axes decrease_axes", types=keeps_sizes)
def set_value_with_tensor(
    x: Array,
    values: Array,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    *,
    axes: list[int],
    decrease_axes: Sequence[int] = (),
    none_axes: Sequence[int] = (),
) -> Array:
    out = x.copy()
    part = out[_region(x, axes, starts, ends, ints(steps))]
    if part.size:
        unsqueezed(part.squeeze(tuple(decrease_axes)), none_axes)[...] = values
    return out


@kernel("set_value", wide="axes decrease_axes shape values", types=keeps_sizes)
def set_value(
    x: Array,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    *,
    axes: list[int],
    shape: list[int],
    values: list[Any],
    decrease_axes: Sequence[int] = (),
    none_axes: Sequence[int] = (),
) -> Array:
    given = np.array(values).astype(x.dtype).reshape(shape)
    return set_value_with_tensor(
        x, given, starts, ends, steps, axes=axes, decrease_axes=decrease_axes, none_axes=none_axes
    )


@kernel("index_select", moves=True)
def index_select(x: Array, index: Index, *, axis: int = 0) -> Array:
    axis = axis_of(axis, x.ndim)
    require_room((*x.shape[:axis], *index.shape, *x.shape[axis + 1 :]), x.dtype)
    return np.asarray(x.take(index, axis))


@kernel("gather", named={"axis": 0}, moves=True)
def gather(x: Array, index: Index, axis: Sizing | None = None) -> Array:
    flat = index[:, 0] if index.ndim == 2 and index.shape[1] == 1 else index
    return index_select(x, flat, axis=0 if axis is None else integer(axis))


def _coordinates(index: Array) -> tuple[Array, ...]:
    refuse_unless(index.shape[-1] > 0, "an index with no coordinates")
    return tuple(np.moveaxis(index, -1, 0))


@kernel("gather_nd")
def gather_nd(x: Array, index: Index) -> Array:
    require_room((*index.shape[:-1], *x.shape[index.shape[-1] :]), x.dtype)
    return np.asarray(x[_coordinates(index)])


@kernel("embedding", wide="padding_idx")
def embedding(ids: Index, table: Array, *, padding_idx: int = -1, sparse: bool = False) -> Array:
    is_padding = (ids == padding_idx) & (padding_idx != -1)
    rows = np.where(is_padding, 0, ids)
    require(bool((rows >= 0).all()), "an id is negative")
    out = index_select(table, rows)
    out[is_padding] = 0
    return out


@kernel("take_along_axis")
def take_along_axis(x: Array, index: Index, *, axis: int) -> Array:
    return np.asarray(x[_along_axis(index, axis)])


def _along_axis(index: Array, axis: int) -> tuple[Array, ...]:
    grid: list[Array] = list(np.indices(index.shape, sparse=True))
    grid[axis] = index
    return tuple(grid)


@kernel("put_along_axis")
def put_along_axis(
    x: Array,
    index: Index,
    values: Array,
    *,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
) -> Array:
    one_of("reduce", reduce, "assign", "add", "mul", "multiply")
    one_of("include_self", include_self, True)
    out, where = x.copy(), _along_axis(index, axis)
    values = values[tuple(slice(size) for size in index.shape)]
    if reduce == "assign":
        out[where] = values
    else:
        (np.add if reduce == "add" else np.multiply).at(out, where, values)
    return out


@kernel("index_sample")
def index_sample(x: Array, index: Index) -> Array:
    return take_along_axis(x, index, axis=1)


@kernel("index_put")
def index_put(x: Array, indices: list[Array], value: Array, *, accumulate: bool = False) -> Array:
    out = x.copy()
    if accumulate:
        np.add.at(out, tuple(indices), value)
    else:
        out[tuple(indices)] = value
    return out


@kernel("scatter")
def scatter(x: Array, index: Index, updates: Array, *, overwrite: bool = True) -> Array:
    rows = index.ravel()
    updates = updates.reshape(-1, *x.shape[1:])[: len(rows)]
    if overwrite:
        return index_put(x, [rows], updates)
    cleared = index_put(x, [rows], np.zeros((), x.dtype))
    return index_put(cleared, [rows], updates, accumulate=True)


@kernel("scatter_nd_add")
def scatter_nd_add(x: Array, index: Index, updates: Array) -> Array:
    return index_put(x, list(_coordinates(index)), updates, accumulate=True)


@kernel("masked_select", is_dynamic=True)
def masked_select(x: Array, mask: Array) -> Array:
    require_room(np.broadcast_shapes(x.shape, mask.shape), x.dtype)
    values, chosen = np.broadcast_arrays(x, mask)
    return np.asarray(values[chosen])


@kernel("nonzero", is_dynamic=True)
def nonzero(x: Array) -> Array:
    return np.argwhere(x).astype(np.int64)
