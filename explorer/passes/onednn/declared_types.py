"""The result types that Paddle declares for an op that a pass builds, or builds again.

They are often wrong: Paddle finds the true shape when the op runs. But later patterns test the
declared shape, so it decides what else is fused, and it can make a later pass throw.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TypeAlias

from explorer.ir import Attrs, Op, TensorType, Type, Value
from explorer.ir.traits import COMBINE, base_kind
from explorer.passes.common import note_paddle_fails
from explorer.rewrite import Match

Shape: TypeAlias = tuple[int, ...]


class CannotDeclare(Exception):
    """Paddle throws as it works out a type. The text says why."""


def declared_type(name: str, inputs: Sequence[Value | None], attrs: Attrs) -> Type:
    kind, types = base_kind(name), [value.type for value in inputs if value]
    assert isinstance(types[0], TensorType)
    type_ = replace(types[0], shape=_SHAPES[kind](attrs, *map(_sizes, filter(None, inputs))))
    is_widened = kind == "fused_matmul" or (name == "onednn_op.fc" and type_.dtype != "float64")
    if is_widened and type_.dtype not in ("bfloat16", "int8", "uint8"):
        return replace(type_, dtype="float32")
    return type_


def redeclare(op: Op, match: Match) -> None:
    """Paddle builds `op` again, so its shape follows those that its operands declare by now."""
    first, *others = (value.type for value in op.outputs)
    kind, operands = op.base_kind, [value for value in op.inputs if value]
    has_run_time_sizes = kind in _TAKE_SIZES and not all(map(_is_written, operands[1:]))
    if kind not in _SHAPES or has_run_time_sizes or not isinstance(first, TensorType):
        return
    try:
        first = replace(first, shape=_SHAPES[kind](op.attrs, *map(_sizes, operands)))
        require_packable(op.output, first)
    except CannotDeclare as error:
        note_paddle_fails(match, f"{error}, going by the shapes that are declared")
    else:
        match.set_types(op, [first, *others])


def require_packable(old: Value, new: Type) -> None:
    """A `combine` keeps its own record of each part's type, which Paddle verifies after a pass."""
    was, now = old.shape or (), new.shape if isinstance(new, TensorType) else ()
    if len(was) != len(now) or not all(map(_agree, was, now)):
        packer = next((user for user in old.users if user.name == COMBINE), None)
        _require(not packer, f"hand {[*now]} to {packer and packer.label} in place of {[*was]}")


def _is_written(value: Value) -> bool:
    return value.op is not None and value.op.name == "pd_op.full_int_array"


def _sizes(value: Value) -> Shape:
    """The shape of a tensor, or the numbers of a shape that is written in the program."""
    if value.op and _is_written(value):
        return tuple(map(int, value.op.attrs["value"]))
    return value.shape or ()


def _require(condition: object, what: str) -> None:
    if not condition:
        raise CannotDeclare(f"it cannot {what}")


def _agree(first: int, second: int) -> bool:
    return first == second or -1 in (first, second)


def _require_axes(x: Shape, axes: Sequence[int]) -> list[int]:
    rank = max(len(x), 1)
    _require(all(-rank <= axis < rank for axis in axes), f"find the axes {[*axes]} in {[*x]}")
    return [axis % rank for axis in axes]


def _reshaped(shape: Shape, sizes: Sequence[int]) -> Shape:
    """In a fused op, Paddle computes with the -1 of a dynamic size as if it were a number."""
    _require(0 not in sizes[len(shape) :], f"reshape {[*shape]} to {[*sizes]}")
    new = [size or shape[axis] for axis, size in enumerate(sizes)]
    if -1 in new and all(new):
        new[new.index(-1)] = int(math.prod(shape) / -math.prod(new))
    return tuple(new)


def _reshape(_: Attrs, x: Shape, sizes: Shape) -> Shape:
    new = _reshaped(x, sizes)
    if -1 in x:
        return tuple(size or x[axis] for axis, size in enumerate(sizes))
    _require(0 in x or math.prod(new) == math.prod(x), f"reshape {[*x]} to {[*sizes]}")
    return new


def _transposed(shape: Shape, perm: Sequence[int]) -> Shape:
    _require(len(perm) <= len(shape), f"transpose {[*shape]} by {[*perm]}")
    return (*(shape[axis % len(perm)] for axis in perm), *shape[len(perm) :])


def _product(x: Shape, y: Shape, turns_x: bool, turns_y: bool) -> Shape:
    batch = tuple(map(max, x, y))[:-2] if len(x) == len(y) else max(x, y, key=len)[:-2]
    rows = (x[-1 if turns_x else -2],) if len(x) > 1 else ()
    columns = (y[-2 if turns_y else -1],) if len(y) > 1 else ()
    return (*batch, *rows, *columns)


def _matmul(attrs: Attrs, x: Shape, y: Shape) -> Shape:
    turns_x, turns_y = attrs["transpose_x"], attrs["transpose_y"]
    _require(x and y, f"multiply {[*x]} by {[*y]}")
    inner = x[-2 if turns_x and len(x) > 1 else -1], y[-1 if turns_y or len(y) == 1 else -2]
    _require(_agree(*inner), f"multiply {[*x]} by {[*y]}")
    return _product(x, y, turns_x, turns_y)


def _fused_matmul(attrs: Attrs, x: Shape, y: Shape, *_: Shape) -> Shape:
    """The residual does not count, so an addend cannot make the result larger."""
    if attrs["fused_reshape_x"]:
        x = _transposed(_reshaped(x, attrs["fused_reshape_x"]), attrs["fused_transpose_x"])
    if attrs["fused_reshape_y"]:
        y = _transposed(_reshaped(y, attrs["fused_reshape_y"]), attrs["fused_transpose_y"])
    shape = _product(x, y, attrs["trans_x"], attrs["trans_y"]) or (1,)
    if sizes := attrs["fused_reshape_out"]:
        return _reshaped(_transposed(shape, attrs["fused_transpose_out"]), sizes)
    return shape


def _fc(attrs: Attrs, x: Shape, weight: Shape, *_: Shape) -> Shape:
    batch, row = x[: attrs["in_num_col_dims"]], x[attrs["in_num_col_dims"] :]
    rows, columns = (size - 4 * attrs["padding_weights"] for size in weight[:2])
    _require(row and math.prod(row) == rows, f"multiply {[*x]} by {[*weight]}")
    shape = (*batch, columns)
    sizes = attrs.get("fused_reshape2_shape")
    return _reshaped(shape, sizes) if sizes else shape


def _broadcast(_: Attrs, x: Shape, y: Shape) -> Shape:
    pairs = list(zip_longest(reversed(x), reversed(y), fillvalue=1))[::-1]
    _require(all(a == b or min(a, b) <= 1 for a, b in pairs), f"broadcast {[*x]} with {[*y]}")
    return tuple(a * b if 1 in (a, b) else max(a, b) for a, b in pairs)


def _same(attrs: Attrs, x: Shape, *_: Shape) -> Shape:
    _require_axes(x, [attrs.get("axis", 0)])
    return x


def _layer_norm(attrs: Attrs, x: Shape, *affine: Shape) -> Shape:
    row = x[attrs["begin_norm_axis"] :]
    fits = -1 in row or all(each == (math.prod(row),) for each in affine)
    _require(row and fits, f"normalise {[*x]} from axis {attrs['begin_norm_axis']}")
    return x


def _squeeze(_: Attrs, x: Shape, axes: Shape) -> Shape:
    named, ones = _require_axes(x, axes) or range(len(x)), (1, -1) if axes else (1,)
    return tuple(size for axis, size in enumerate(x) if not (axis in named and size in ones))


def _sum(attrs: Attrs, x: Shape, axes: Shape) -> Shape:
    named = _require_axes(x, axes) or range(len(x))
    if attrs["keepdim"]:
        return tuple(1 if axis in named else size for axis, size in enumerate(x))
    return tuple(size for axis, size in enumerate(x) if axis not in named)


def _slice(attrs: Attrs, x: Shape, starts: Shape, ends: Shape) -> Shape:
    new, flags = list(x), attrs["infer_flags"] or [1] * len(starts)
    axes = _require_axes(x, attrs["axes"])
    for axis, start, end, flag in zip(axes, starts, ends, flags, strict=False):
        new[axis] = -1 if -1 in (x[axis], flag) else len(range(x[axis])[start:end])
    return tuple(size for axis, size in enumerate(new) if axis not in attrs["decrease_axis"])


def _image(attrs: Attrs, x: Shape) -> Shape:
    """`x` with its channels first."""
    _require(len(x) == 4, f"read {[*x]} as a batch of images")
    return _transposed(x, (0, 3, 1, 2)) if attrs["data_format"] == "NHWC" else x


def _in_format(attrs: Attrs, x: Shape) -> Shape:
    return _transposed(x, (0, 2, 3, 1)) if attrs["data_format"] == "NHWC" else x


def _positions(attrs: Attrs, size: int, axis: int, window: int) -> int:
    """How often a window fits along the height (axis 0) or the width."""
    stride, pads, method = attrs["strides"][axis], attrs["paddings"], attrs["padding_algorithm"]
    if size < 0 or method == "SAME":
        return max(-(-size // stride), 1) if size >= 0 else -1
    padding = 2 * pads[axis] if len(pads) == 2 else sum(pads[2 * axis : 2 * axis + 2])
    spare = size - window + padding * (method != "VALID")
    return int((spare + (stride - 1) * attrs.get("ceil_mode", False)) / stride) + 1


def _convolution(attrs: Attrs, x: Shape, weight: Shape, *_: Shape) -> Shape:
    batch, channels, *sizes = _image(attrs, x)
    _require(channels in (-1, weight[1] * attrs["groups"]), f"convolve {[*x]} with {[*weight]}")
    windows = [(k - 1) * gap + 1 for k, gap in zip(weight[2:], attrs["dilations"], strict=True)]
    new = [_positions(attrs, sizes[axis], axis, windows[axis]) for axis in (0, 1)]
    return _in_format(attrs, (batch, weight[0], *new))


def _pool(attrs: Attrs, x: Shape, window: Shape) -> Shape:
    batch, channels, *sizes = _image(attrs, x)
    if attrs["global_pooling"]:
        window = (1, 1)
    elif not attrs["adaptive"]:
        window = tuple(_positions(attrs, sizes[axis], axis, window[axis]) for axis in (0, 1))
    return _in_format(attrs, (batch, channels, *window))


_TAKE_SIZES: dict[str, Callable[..., Shape]] = {
    "reshape": _reshape,
    "squeeze": _squeeze,
    "sum": _sum,
    "slice": _slice,
    "pool2d": _pool,
}
_KEEP_SHAPE = "clip gelu prelu relu scale shuffle_channel sigmoid softmax"
_SHAPES: dict[str, Callable[..., Shape]] = {
    **_TAKE_SIZES,
    **dict.fromkeys(_KEEP_SHAPE.split(), _same),
    **dict.fromkeys(("add", "multiply"), _broadcast),
    **{f"fused_elementwise_{each}": _broadcast for each in ("add", "sub", "mul", "div")},
    **dict.fromkeys(("conv2d", "fused_conv2d"), _convolution),
    "layer_norm": _layer_norm,
    "matmul": _matmul,
    "fused_matmul": _fused_matmul,
    "fc": _fc,
    "transpose": lambda attrs, x: _transposed(x, attrs["perm"]),
    # Only the permutation counts, and no squeeze, unsqueeze or reshape.
    "fused_transpose": lambda attrs, x: _transposed(x, attrs["axis"]),
    "self_dp_attention": lambda _, x: (*x[:2], *x[3:]),
}
