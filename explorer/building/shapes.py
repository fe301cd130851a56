"""Result types, found by running the op's kernel on stand-ins for its operands.

Sizes known only at run time are tried at several values. A result's size that moves is dynamic.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from explorer.building.constants import constant_of
from explorer.building.signatures import signature_of
from explorer.errors import ExplorerError
from explorer.executor.call import Data, ExecutionError, find_kernel, prepare
from explorer.ir import Attrs, Graph, Op, TensorType, Type, Value, VectorType
from explorer.ir.infer import infer_types
from explorer.ir.op import types_of
from explorer.ir.types import with_dtype

Sizes: TypeAlias = tuple[int, ...]

# A larger tensor is data, and its values decide no shape.
_MAX_SETTING = 64
_PLAIN = {"builtin.combine", "builtin.split", "pd_op.full", "pd_op.full_int_array"}
# From this operand on, values decide the sizes of the result.
_SIZED_BY_VALUES = {
    **dict.fromkeys(("nonzero", "arange", "eye"), 0),
    **dict.fromkeys(("masked_select", "one_hot", "topk", "repeat_interleave_with_tensor_index"), 1),
    "linspace": 2,
    "sequence_mask": 0,
}
_BROADCASTING = {"add", "subtract", "multiply", "divide", "maximum", "minimum"}


def result_types(
    graph: Graph, name: str, inputs: Sequence[Value | None], attrs: Attrs
) -> list[Type]:
    """An op with no kernel is taken to keep the type of its first operand."""
    op, types = Op(0, name, attrs), types_of(inputs)
    if name in _PLAIN or _keeps_sizes(op, types) or find_kernel(op) is None:
        return infer_types(name, types, attrs)
    _require_fit(op, types)
    if op.kind in _BROADCASTING and len({value.dtype for value in inputs if value}) == 1:
        return infer_types(name, types, attrs)
    found = _Trials(graph, op, inputs).types()
    if op.kind.endswith("d_with_index") and len(found) == 1:
        found.append(with_dtype(found[0], "int32"))
    signature = signature_of(name)
    return signature.with_spare_results(found) if signature else found


def _keeps_sizes(op: Op, types: Sequence[Type]) -> bool:
    """The built-in passes make many of these, and must keep the operand's layout as Paddle does."""
    if not types or not isinstance(types[0], TensorType):
        return False
    if op.kind == "transpose":
        rank = len(types[0].shape)
        axes = [axis + rank if axis < 0 else axis for axis in op.attrs.get("perm", [rank])]
        return sorted(axes) == list(range(rank))
    return op.kind.startswith("set_value") or op.kind in ("scale", "cast")


def _require_fit(op: Op, types: Sequence[Type]) -> None:
    """The commonest mistakes, in plainer words than numpy's."""
    shapes = [type_.shape for type_ in types if isinstance(type_, TensorType)]
    if op.kind == "transpose" and shapes and "perm" in op.attrs:
        raise ExecutionError(f"perm={op.attrs['perm']} is no order of {len(shapes[0])} axes")
    if len(shapes) != 2:
        return
    x, y = shapes
    if op.kind in _BROADCASTING:
        for a, b in zip(reversed(x), reversed(y), strict=False):
            if a != b and not {a, b} & {1, -1}:
                raise ExecutionError(f"the sizes {a} and {b} do not broadcast")
    elif op.kind == "matmul" and x and y:
        columns = x[-2 if op.attrs.get("transpose_x") and len(x) > 1 else -1]
        rows = y[-1 if op.attrs.get("transpose_y") or len(y) == 1 else -2]
        if columns != rows and -1 not in (columns, rows):
            raise ExecutionError(f"the first has {columns} columns, but the second has {rows} rows")


class _Trials:
    def __init__(self, graph: Graph, op: Op, inputs: Sequence[Value | None]) -> None:
        self.op = op
        self.call = prepare(op)
        self.inputs = inputs
        self.known = [_setting(graph, value) for value in inputs]
        unknown = [v.type for v, k in zip(inputs, self.known, strict=True) if v and k is None]
        self.shapes = [tensor.shape for type_ in unknown for tensor in _tensors(type_)]
        # Each dynamic size, as its tensor's shape and its axis.
        self.axes = [(shape, i) for shape in self.shapes for i, n in enumerate(shape) if n < 0]

    def types(self) -> list[Type]:
        is_open = self._has_unknown_sizes()
        if is_open and self.op.base_kind in ("reshape", "expand"):
            return [self._of_unknown_shape()]
        if is_open and self.op.kind in ("slice", "strided_slice"):
            return [self._of_unknown_bounds()]
        sizes, types = self._first_fit()
        if is_open or self.op.kind in ("nonzero", "masked_select"):
            return [_merged(type_, None) for type_ in types]
        for index, other in enumerate(self._variations(sizes) if sizes else ()):
            with suppress(ExecutionError):
                types = list(map(_merged, types, self._run(other)))
                if index == 0:
                    break
        return types

    def _has_unknown_sizes(self) -> bool:
        signature = signature_of(self.op.name)
        slots = signature.slots if signature else ()
        first = 1 if self.op.kind.endswith("_interp") else _SIZED_BY_VALUES.get(self.op.kind)
        return any(
            (first is not None and index >= first)
            or (index < len(slots) and (slots[index].holds_sizes or slots[index].name == "axis"))
            for index, value in enumerate(self.inputs)
            if value is not None and value.type is not None and self.known[index] is None
        )

    def _of_unknown_shape(self) -> Type:
        x, shape = types_of(self.inputs)
        rank = sum(math.prod(tensor.shape) for tensor in _tensors(shape))
        if rank < 0 or not isinstance(x, TensorType):
            raise ExecutionError("the rank of its result is not known")
        return TensorType(x.dtype, (-1,) * rank)

    def _of_unknown_bounds(self) -> Type:
        x = types_of(self.inputs)[0]
        if not isinstance(x, TensorType):
            raise ExecutionError("its first operand is not a tensor")
        cut, dropped = (
            {range(len(x.shape))[axis] for axis in self.op.attrs.get(name, ())}
            for name in ("axes", "decrease_axis")
        )
        sizes = [-1 if i in cut else n for i, n in enumerate(x.shape) if i not in dropped]
        return TensorType(x.dtype, tuple(sizes))

    def _first_fit(self) -> tuple[Sizes, list[Type]]:
        errors = []
        for sizes in dict.fromkeys(self._guesses()):
            try:
                return sizes, self._run(sizes)
            except ExecutionError as error:
                errors.append(error)
        raise errors[0]

    def _guesses(self) -> Iterator[Sizes]:
        """Usual sizes first, then those that the other operands and the settings suggest."""
        yield tuple(2 if _is_batch(*axis) else 12 for axis in self.axes)
        known = [array for array in self.known if isinstance(array, np.ndarray)]
        shapes = [*self.shapes, *(array.shape for array in known)]
        yield tuple(_size_beside(shapes, axis - len(shape)) for shape, axis in self.axes)
        hints = [n for shape in shapes for n in shape if n > 1]
        for array in known:
            if array.dtype.kind == "i" and array.size:
                numbers = [abs(n) for n in array.ravel().tolist() if n]
                total, fixed = math.prod(numbers), math.prod(n for n in shapes[0] if n > 0)
                hints += [*numbers, sum(numbers), total // math.gcd(total, fixed)]
                hints.append(max(numbers, default=0) + 1)
        for size in dict.fromkeys([12, *hints, 64, 1]):
            yield tuple(2 if _is_batch(*axis) else size for axis in self.axes)
            yield (size,) * len(self.axes)
            for chosen in range(len(self.axes)):
                yield tuple(size if i == chosen else 1 for i in range(len(self.axes)))

    def _variations(self, sizes: Sizes) -> Iterator[Sizes]:
        """All sizes at once, which settles it. Failing that, those that may be tied, then each."""
        pairs = list(zip(sizes, self.axes, strict=True))
        yield tuple(n * (3 if _is_batch(*axis) else 6) for n, axis in pairs)
        yield tuple(n * 2 for n in sizes)
        for end in {axis - len(shape) for shape, axis in self.axes}:
            yield tuple(n * 2 if axis - len(shape) == end else n for n, (shape, axis) in pairs)
        for chosen in range(len(sizes)):
            yield tuple(n * 2 if i == chosen else n for i, n in enumerate(sizes))

    def _run(self, sizes: Sizes) -> list[Type]:
        try:
            return self._run_filled(sizes, 1)
        except ExecutionError:
            # 1 is no index into an axis of one entry, as 0 is no divisor.
            with suppress(ExecutionError):
                return self._run_filled(sizes, 0)
            raise

    def _run_filled(self, sizes: Sizes, fill: int) -> list[Type]:
        remaining = iter(sizes)
        operands = [
            _stand_in(type_, remaining, fill) if known is None else known
            for type_, known in zip(types_of(self.inputs), self.known, strict=True)
        ]
        try:
            return [_type_of(result) for result in self.call.compute(operands)]
        except MemoryError:
            raise ExplorerError("its operands are too large to try") from None


def _is_batch(shape: Sizes, axis: int) -> bool:
    return axis == 0 and len(shape) > 2


def _size_beside(shapes: Sequence[Sizes], axis: int) -> int:
    """The size that broadcasting would ask for, on an axis counted from the end."""
    return max([2, *(shape[axis] for shape in shapes if len(shape) >= -axis)])


def _setting(graph: Graph, value: Value | None) -> Data:
    if value is None or any(math.prod(t.shape) > _MAX_SETTING for t in _tensors(value.type)):
        return None
    return constant_of(graph, value)


def _tensors(type_: Type) -> list[TensorType]:
    if isinstance(type_, VectorType):
        return [tensor for item in type_.items for tensor in _tensors(item)]
    return [type_] if isinstance(type_, TensorType) else []


def _stand_in(type_: Type, sizes: Iterator[int], fill: int) -> Data:
    if isinstance(type_, VectorType):
        return [_stand_in(item, sizes, fill) for item in type_.items]
    if not isinstance(type_, TensorType):
        return None
    shape = [n if n >= 0 else next(sizes) for n in type_.shape]
    if -1 in type_.shape and math.prod(shape) > 2**27:
        raise ExecutionError("its operands are too large to try")
    return np.broadcast_to(np.array(fill, type_.dtype), shape)


def _type_of(data: Any) -> Type:
    if isinstance(data, list):
        return VectorType(tuple(map(_type_of, data)))
    return None if data is None else TensorType.of(data)


def _merged(first: Type, second: Type) -> Type:
    """`first`, with -1 for each size that `second` does not share."""
    if isinstance(first, VectorType):
        items = second.items if isinstance(second, VectorType) else [None] * len(first.items)
        return VectorType(tuple(map(_merged, first.items, items)))
    if not isinstance(first, TensorType):
        return first
    others = second.shape if isinstance(second, TensorType) else ()
    if len(others) != len(first.shape):
        return TensorType(first.dtype, (-1,) * len(first.shape))
    sizes = zip(first.shape, others, strict=True)
    return TensorType(first.dtype, tuple(n if n == m else -1 for n, m in sizes))
