"""How Paddle's GPU kernels read an operand: as flat memory, whatever shape it declares."""

from __future__ import annotations

import math
from collections.abc import Sequence

from explorer.executor.kernels.operands import require
from explorer.ir import Array


def read_as(operand: Array, shape: Sequence[int], what: str) -> Array:
    """The first values of `operand`. Nothing is broadcast: a GPU would read past the end."""
    count = math.prod(shape)
    require(
        operand.size >= count,
        f"the GPU kernel reads {list(shape)} values from its {what}, "
        f"which has the shape {list(operand.shape)}",
    )
    return operand.reshape(-1)[:count].reshape(shape)


def rows_at(table: Array, ids: Array, what: str) -> Array:
    require(ids.dtype.name == "int64", f"the GPU kernel needs int64 {what}, not {ids.dtype}")
    is_inside = bool(((ids >= 0) & (ids < len(table))).all())
    require(is_inside, f"some {what} are outside the {len(table)} rows of the table")
    return table.take(ids, 0)
