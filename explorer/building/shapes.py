"""Result types, found by running the op's kernel on stand-ins for its operands.

Sizes known only at run time are tried at several values. A result's size that moves is dynamic.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from explorer.building.constants import constant_of
from explorer.errors import ExplorerError
from explorer.executor.call import Data, ExecutionError, find_kernel, prepare
from explorer.executor.registry import Role
from explorer.executor.signature import describe
from explorer.ir import Attrs, Graph, Op, TensorType, Type, Value, VectorType
from explorer.ir.infer import infer_types
from explorer.ir.op import types_of
from explorer.ir.types import tensors_of, type_of, with_dtype

Sizes: TypeAlias = tuple[int, ...]

# A larger tensor is data, and its values decide no shape.
_MAX_SETTING = 64


def result_types(
    graph: Graph, name: str, inputs: Sequence[Value | None], attrs: Attrs
) -> list[Type]:
    """An op with no kernel is taken to keep the type of its first operand."""
    op, types = Op(0, name, attrs), types_of(inputs)
    kernel = find_kernel(op)
    if kernel is None:
        return infer_types(name, types, attrs)
    rule = kernel.declared.get("types")
    found = rule(op, types) if rule else None
    if found is None:
        found = _Trials(graph, op, inputs).types()
    spare = kernel.declared.get("spare", ()) if name.startswith("pd_op.") else ()
    return found + [with_dtype(found[0], each) if isinstance(each, str) else each for each in spare]


class _Trials:
    def __init__(self, graph: Graph, op: Op, inputs: Sequence[Value | None]) -> None:
        self.op = op
        self.call = prepare(op)
        self.inputs = inputs
        self.known = [_setting(graph, value) for value in inputs]
        unknown = [v.type for v, k in zip(inputs, self.known, strict=True) if v and k is None]
        self.shapes = [tensor.shape for type_ in unknown for tensor in tensors_of(type_)]
        # Each dynamic size, as its tensor's shape and its axis.
        self.axes = [(shape, i) for shape in self.shapes for i, n in enumerate(shape) if n < 0]

    def types(self) -> list[Type]:
        is_open, declared = self._has_unknown_sizes(), self.call.kernel.declared
        rule = declared.get("dynamic_types")
        if is_open and rule and (found := rule(self.op, types_of(self.inputs))):
            return found
        sizes, types = self._first_fit()
        if is_open or declared.get("is_dynamic"):
            return [_merged(type_, None) for type_ in types]
        for index, other in enumerate(self._variations(sizes) if sizes else ()):
            with suppress(ExecutionError):
                types = list(map(_merged, types, self._run(other)))
                if index == 0:
                    break
        return types

    def _has_unknown_sizes(self) -> bool:
        slots = describe(self.call.kernel).operands
        return any(
            slot.holds_sizes or Role.SIZING in slot.roles
            for slot, value, known in zip(slots, self.inputs, self.known, strict=False)
            if value is not None and value.type is not None and known is None
        )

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
            return [type_of(result) for result in self.call.compute(operands)]
        except MemoryError:
            raise ExplorerError("its operands are too large to try") from None


def _is_batch(shape: Sizes, axis: int) -> bool:
    return axis == 0 and len(shape) > 2


def _size_beside(shapes: Sequence[Sizes], axis: int) -> int:
    """The size that broadcasting would ask for, on an axis counted from the end."""
    return max([2, *(shape[axis] for shape in shapes if len(shape) >= -axis)])


def _setting(graph: Graph, value: Value | None) -> Data:
    if value is None or any(math.prod(t.shape) > _MAX_SETTING for t in tensors_of(value.type)):
        return None
    return constant_of(graph, value)


def _stand_in(type_: Type, sizes: Iterator[int], fill: int) -> Data:
    if isinstance(type_, VectorType):
        return [_stand_in(item, sizes, fill) for item in type_.items]
    if not isinstance(type_, TensorType):
        return None
    shape = [n if n >= 0 else next(sizes) for n in type_.shape]
    if -1 in type_.shape and math.prod(shape) > 2**27:
        raise ExecutionError("its operands are too large to try")
    return np.broadcast_to(np.array(fill, type_.dtype), shape)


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
