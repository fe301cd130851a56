"""Ops that make a tensor, describe one, or hand it on unchanged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.executor.kernels.operands import Ints, integer, ints, require, require_room
from explorer.executor.registry import Arithmetic, Count, Sizing, kernel, plain_types
from explorer.ir import Array
from explorer.ir.attrs import CPU, DType

# What Paddle writes for "the operand's own type".
UNDEFINED = "Undefined(ALL_DTYPE)"


def constant(values: Any, dtype: str, arithmetic: Arithmetic) -> Array:
    """A float32 constant is the same number in every mode, so it is rounded and then widened."""
    declared = Arithmetic(arithmetic.rounding).dtype(dtype)
    array = np.asarray(values)
    if array.dtype.kind == "f" and declared.kind == "i" and array.size == 1:
        # The largest int64 does not survive being held as a double.
        limits = np.iinfo(declared)
        array = np.full(array.shape, int(min(max(array.item(), limits.min), limits.max)))
    return array.astype(declared).astype(arithmetic.dtype(dtype), copy=False)


def _filled(shape: Sequence[int], value: Array) -> Array:
    require_room(shape, value.dtype)
    return np.full(shape, value.reshape(()))


@kernel("full", always_written="dtype", types=plain_types)
def full(
    *,
    shape: list[int],
    value: float,
    dtype: str = "float32",
    place: Any = CPU,
    arithmetic: Arithmetic,
) -> Array:
    return _filled(shape, constant(value, dtype, arithmetic))


@kernel("full_int_array", types=plain_types)
def full_int_array(*, value: list[int], dtype: str = "int64", place: Any = CPU) -> Array:
    return np.array(value, dtype)


@kernel("full_with_tensor")
def full_with_tensor(
    value: Array, shape: Ints, *, dtype: str = "float32", arithmetic: Arithmetic
) -> Array:
    return _filled(ints(shape), value.astype(arithmetic.dtype(dtype)))


@kernel("full_like", named={"value": float})
def full_like(
    x: Array, value: Array, *, dtype: str = UNDEFINED, place: Any = CPU, arithmetic: Arithmetic
) -> Array:
    target = arithmetic.dtype(x.dtype.name if dtype == UNDEFINED else dtype)
    return _filled(x.shape, value.astype(target))


@kernel("full_batch_size_like", wide="value")
def full_batch_size_like(
    x: Array,
    *,
    shape: list[int],
    dtype: str,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    place: Any = CPU,
    arithmetic: Arithmetic,
) -> Array:
    sizes = list(shape)
    sizes[output_dim_idx] = x.shape[input_dim_idx]
    return _filled(sizes, constant(value, dtype, arithmetic))


@kernel("assign_value", wide="values")
def assign_value(
    overwritten: Array | None = None,
    *,
    shape: list[int],
    dtype: str,
    values: list[Any],
    place: Any = CPU,
    arithmetic: Arithmetic,
) -> Array:
    return constant(values, dtype, arithmetic).reshape(shape)


@kernel("arange")
def arange(
    start: Sizing,
    end: Sizing,
    step: Sizing,
    *,
    dtype: str = "float64",
    place: Any = CPU,
    arithmetic: Arithmetic,
) -> Array:
    # Counted in the declared precision, so that the length is the same in every mode.
    counting = Arithmetic(rounding=False).dtype(dtype)
    first, last, stride = (bound.reshape(()).astype(counting) for bound in (start, end, step))
    require(bool(stride != 0), "the step is 0")
    count = max(math.ceil((last - first) / stride), 0)
    require_room([count], np.dtype(np.int64))
    return np.asarray(first + stride * np.arange(count)).astype(arithmetic.dtype(dtype))


@kernel("linspace")
def linspace(
    start: Array,
    stop: Array,
    count: Count,
    *,
    dtype: str,
    place: Any = CPU,
    arithmetic: Arithmetic,
) -> Array:
    require_room([integer(count)], np.dtype(np.float64))
    first, last = (bound.astype(arithmetic.dtype(dtype)).item() for bound in (start, stop))
    return np.linspace(first, last, integer(count)).astype(arithmetic.dtype(dtype))


@kernel("eye")
def eye(
    rows: Sizing,
    columns: Sizing,
    *,
    dtype: str = "float32",
    place: Any = CPU,
    arithmetic: Arithmetic,
) -> Array:
    shape = integer(rows), integer(rows if integer(columns) == -1 else columns)
    require_room(shape, arithmetic.dtype(dtype))
    return np.eye(*shape, dtype=arithmetic.dtype(dtype))


@kernel("one_hot", named={"num_classes": int})
def one_hot(x: Array, classes: Sizing, *, arithmetic: Arithmetic) -> Array:
    count, dtype = integer(classes), arithmetic.dtype("float32")
    require(bool(((x >= 0) & (x < count)).all()), f"a class is outside 0 to {count - 1}")
    require_room((*x.shape, count), dtype)
    return np.asarray(x[..., None] == np.arange(count)).astype(dtype)


@kernel("sequence_mask", settings=[1])
def sequence_mask(
    lengths: Sizing, limit: Sizing, *, out_dtype: DType, arithmetic: Arithmetic
) -> Array:
    count = integer(limit) if integer(limit) >= 0 else int(lengths.max())
    require_room((*lengths.shape, count), np.dtype(np.int64))
    return np.asarray(np.arange(count) < lengths[..., None]).astype(arithmetic.dtype(out_dtype))


@kernel("shape")
def shape32(x: Array) -> Array:
    return np.array(x.shape, np.int32)


@kernel("shape64")
def shape64(x: Array) -> Array:
    return np.array(x.shape, np.int64)


@kernel("numel")
def numel(x: Array) -> Array:
    return np.array(x.size, np.int64)


@kernel("assign", "share_data", lacks="overwritten", moves=True, pointwise=True)
@kernel("assign_out_")
def assign(x: Array, overwritten: Array | None = None) -> Array:
    return x


@kernel("memcpy", "memcpy_d2h", "memcpy_h2d", lacks="dst_layout shares_memory", moves=True)
@kernel("assign_raw", "shadow_feed", lacks="shares_memory", moves=True)
@kernel("onednn_to_paddle_layout", moves=True)
def memcpy(
    x: Array, *, dst_place_type: int = 0, dst_layout: int = 0, shares_memory: bool = False
) -> Array:
    """These move a tensor to another device or memory layout, and keep its shape and values."""
    return x
