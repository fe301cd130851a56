"""Lists of tensors: the builtin vector ops, and the tensor arrays that loops fill."""

from __future__ import annotations

import numpy as np

from explorer.executor.kernels.operands import Ints, integer, ints
from explorer.executor.registry import Index, kernel, plain_types, refuse_unless
from explorer.ir import Array


@kernel("builtin.combine", types=plain_types, moves=True)
def combine(*items: Array) -> list[Array]:
    return list(items)


@kernel("builtin.split", types=plain_types, moves=True)
def unpack(items: list[Array]) -> tuple[Array, ...]:
    return tuple(items)


@kernel("builtin.slice", moves=True)
def pick(items: list[Array], *, index: int) -> Array:
    return items[index]


@kernel("create_array")
def create_array(*, dtype: str) -> list[Array]:
    return []


@kernel("array_write")
def array_write(items: list[Array], x: Array, index: Index) -> list[Array]:
    at = integer(index)
    refuse_unless(0 <= at <= len(items), "writing beyond the end of a tensor array")
    return [*items[:at], x, *items[at + 1 :]]


@kernel("array_read")
def array_read(items: list[Array], index: Index) -> Array:
    return items[integer(index)]


@kernel("slice_array_dense")
def array_item(items: list[Array], starts: Ints) -> Array:
    return items[ints(starts)[0]]


@kernel("array_length")
def array_length(items: list[Array]) -> Array:
    return np.array([len(items)], np.int64)


@kernel("array_to_tensor")
def array_to_tensor(items: list[Array], *, axis: int = 0, use_stack: bool = False) -> Array:
    return np.stack(items, axis) if use_stack else np.concatenate(items, axis)
