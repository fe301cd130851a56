"""The builtin ops that pack tensors into a vector and take them out again."""

from __future__ import annotations

from explorer.executor.registry import kernel
from explorer.ir import Array


@kernel("builtin.combine")
def combine(*items: Array) -> list[Array]:
    return list(items)


@kernel("builtin.split")
def unpack(items: list[Array]) -> tuple[Array, ...]:
    return tuple(items)


@kernel("builtin.slice")
def pick(items: list[Array], *, index: int) -> Array:
    return items[index]
