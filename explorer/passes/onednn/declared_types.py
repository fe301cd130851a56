"""The result types that Paddle declares for its fused ops.

They are often wrong: Paddle finds the true shape when the op runs. But later patterns test the
declared shape, so it decides what else is fused.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TypeAlias

from explorer.ir import Attrs, TensorType, Type, Value
from explorer.ir.traits import kind_of

Shape: TypeAlias = tuple[int, ...]


class CannotDeclare(Exception):
    """Paddle throws as it works out a type. The text says why."""


def declared_type(name: str, inputs: Sequence[Value | None], attrs: Attrs) -> Type:
    types = [value.type for value in inputs[:2] if value and isinstance(value.type, TensorType)]
    kind, dtype = kind_of(name), types[0].dtype
    shape = _SHAPES[kind](attrs, *(each.shape for each in types))
    if kind == "fused_matmul" or name == "onednn_op.fc":
        dtype = dtype if dtype in ("bfloat16", "int8", "uint8") else "float32"
    return replace(types[0], dtype=dtype, shape=shape)


def _reshaped(shape: Shape, sizes: Sequence[int]) -> Shape:
    """Paddle computes with the -1 of a dynamic size as if it were a number."""
    if 0 in sizes[len(shape) :]:
        raise CannotDeclare(f"it cannot reshape {list(shape)} to {list(sizes)}")
    new = [size or shape[axis] for axis, size in enumerate(sizes)]
    if -1 in new and all(new):
        new[new.index(-1)] = int(math.prod(shape) / -math.prod(new))
    return tuple(new)


def _transposed(shape: Shape, perm: Sequence[int]) -> Shape:
    if len(perm) > len(shape):
        raise CannotDeclare(f"it cannot transpose {list(shape)} by {list(perm)}")
    return (*(shape[axis % len(perm)] for axis in perm), *shape[len(perm) :])


def _matmul(attrs: Attrs, x: Shape, y: Shape) -> Shape:
    """The residual does not count, so an addend cannot make the result larger."""
    if attrs["fused_reshape_x"]:
        x = _transposed(_reshaped(x, attrs["fused_reshape_x"]), attrs["fused_transpose_x"])
    if attrs["fused_reshape_y"]:
        y = _transposed(_reshaped(y, attrs["fused_reshape_y"]), attrs["fused_transpose_y"])
    batch = tuple(map(max, x, y))[:-2] if len(x) == len(y) else max(x, y, key=len)[:-2]
    rows = (x[-1 if attrs["trans_x"] else -2],) if len(x) > 1 else ()
    columns = (y[-2 if attrs["trans_y"] else -1],) if len(y) > 1 else ()
    shape = (*batch, *rows, *columns) or (1,)
    if attrs["fused_reshape_out"]:
        return _reshaped(
            _transposed(shape, attrs["fused_transpose_out"]), attrs["fused_reshape_out"]
        )
    return shape


def _fc(attrs: Attrs, x: Shape, weight: Shape) -> Shape:
    shape = (*x[: attrs["in_num_col_dims"]], weight[1] - 4 * attrs["padding_weights"])
    sizes = attrs.get("fused_reshape2_shape")
    return _reshaped(shape, sizes) if sizes else shape


def _broadcast(_: Attrs, x: Shape, y: Shape) -> Shape:
    pairs = list(zip_longest(reversed(x), reversed(y), fillvalue=1))[::-1]
    if any(a != b and min(a, b) > 1 for a, b in pairs):
        raise CannotDeclare(f"the declared shapes {list(x)} and {list(y)} do not broadcast")
    return tuple(a * b if 1 in (a, b) else max(a, b) for a, b in pairs)


_SHAPES: dict[str, Callable[..., Shape]] = {
    "fused_matmul": _matmul,
    "fc": _fc,
    # Only the permutation counts, and no squeeze, unsqueeze or reshape.
    "fused_transpose": lambda attrs, x: _transposed(x, attrs["axis"]),
    **{f"fused_elementwise_{each}": _broadcast for each in ("add", "sub", "mul", "div")},
    "shuffle_channel": lambda _, x: x,
    "self_dp_attention": lambda _, x: (*x[:2], *x[3:]),
}
