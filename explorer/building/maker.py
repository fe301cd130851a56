"""Makes an op from what a person writes, for the builder, the text reader and rules alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from explorer.building.shapes import result_types
from explorer.errors import ExplorerError
from explorer.executor.call import find_kernel
from explorer.executor.registry import Role, Unsupported
from explorer.executor.signature import Signature, Slot, signature_of
from explorer.ir import Array, Attrs, Graph, Op, Type, Value
from explorer.ir.attrs import OpaqueAttr, Place
from explorer.ir.builder import full_name
from explorer.ir.infer import complete_attrs
from explorer.ir.types import FLOAT_NAMES, SHORT_NAMES

# A number becomes a `full`, sizes a `full_int_array`, an array a weight, and values a `combine`.
Operand: TypeAlias = Value | Sequence[Value] | ArrayLike | None

_DATA = Slot("operand")


class CannotBuild(ExplorerError):
    """An op whose operands or attributes do not fit it."""


@dataclass(frozen=True)
class Maker:
    """`add` puts a finished op in `graph`, and `add_weight` a parameter with its values."""

    graph: Graph
    add: Callable[[str, Sequence[Value | None], dict[str, Any], Sequence[Type]], Op]
    add_weight: Callable[[str, Array], Value]

    def make(self, name: str, operands: Sequence[Operand], attrs: Attrs) -> Op:
        if not isinstance(name, str):
            raise CannotBuild(f"An op's name comes first, such as 'relu', and not {name!r}.")
        name, attrs = full_name(name), dict(attrs)
        inputs: list[Value | None] = []
        try:
            if signature := signature_of(name):
                operands = _all_operands(signature, operands, attrs)
                attrs = signature.complete(attrs)
            for index, operand in enumerate(operands):
                slot = signature.slots[index] if signature else _DATA
                inputs.append(self._value(operand, slot, _dtype_among(operands)))
            attrs = _checked(name, attrs)
            types = result_types(self.graph, name, inputs, attrs)
        except (ExplorerError, ValueError, TypeError, LookupError) as error:
            raise CannotBuild(_complaint(name, inputs, error)) from None
        return self.add(name, inputs, attrs, types)

    def weight(self, values: ArrayLike, name: str, dtype: str | None = None) -> Value:
        """A parameter called `name`, or if that is taken, `name` and a number."""
        taken = {*self.graph.weights, *self.graph.missing_weights}
        names = (f"{name}_{n}" if n else name for n in count())
        return self.add_weight(next(n for n in names if n not in taken), as_weight(values, dtype))

    def _value(self, operand: Any, slot: Slot, like: str | None) -> Value | None:
        if isinstance(operand, Op):
            raise ValueError(
                f"{operand.label} is an op, and an operand is a value: use its .output"
            )
        if isinstance(operand, Value) and self.graph.values_by_id.get(operand.id) is not operand:
            raise ValueError(f"{operand.label} is not in this graph")
        if operand is None or isinstance(operand, Value):
            return operand
        if isinstance(operand, list | tuple) and any(isinstance(v, Value) for v in operand):
            return self.make("builtin.combine", operand, {}).output
        array = as_weight(operand, None)
        if slot.holds_sizes:
            if array.size and array.dtype.kind not in "iu":
                raise ValueError(f"its {slot.name} must be whole numbers, not {operand!r}")
            return self.make("full_int_array", [], {"value": array.ravel().tolist()}).output
        dtype = slot.setting_dtype or _dtype_for(array, slot, like)
        if array.ndim and not slot.setting_dtype:
            return self.weight(operand, "weight", dtype)
        attrs = {"value": np.asarray(operand).item(), "shape": [1] if slot.setting_dtype else []}
        return self.make("full", [], {**attrs, "dtype": dtype}).output


def as_weight(values: ArrayLike, dtype: str | None) -> Array:
    """A read-only copy. numpy's float64 becomes float32, unless `dtype` asks for it."""
    try:
        array = np.array(values, dtype)
    except (ValueError, TypeError):
        array = np.array(None)
    if array.dtype.name not in SHORT_NAMES:
        raise CannotBuild(f"{values!r:.60} is not a number or an array of {dtype or 'numbers'}.")
    if dtype is None and array.dtype == np.float64:
        array = array.astype(np.float32)
    array.flags.writeable = False
    return array


def is_attr(value: object) -> bool:
    """Whether a program file can hold `value` as an attribute."""
    if isinstance(value, list):
        return all(map(is_attr, value))
    return isinstance(value, int | float | str | Place | OpaqueAttr)


def _checked(name: str, attrs: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(attrs.get("dtype", ""), str | int):
        attrs["dtype"] = np.dtype(attrs["dtype"]).name
    attrs = complete_attrs(name, attrs)
    dtype = attrs.get("dtype", "bool")
    if isinstance(dtype, str) and dtype not in SHORT_NAMES and not dtype.startswith("Undefined"):
        raise ValueError(f"there is no dtype {dtype!r}; the usual ones are 'float32' and 'int64'")
    for key, value in attrs.items():
        if not is_attr(value):
            raise ValueError(f"the attribute {key} cannot be {value!r:.60}")
    return attrs


def _all_operands(
    signature: Signature, given: Sequence[Operand], attrs: dict[str, Any]
) -> list[Operand]:
    """Adds the operands that were left out. Takes those that were given by name from `attrs`."""
    slots, operands = signature.slots, list(given)
    if len(operands) > len(slots):
        names = ", ".join(slot.name for slot in slots) or "none"
        raise ValueError(f"it was given {len(operands)} operands, and takes only these: {names}")
    for slot in slots[len(operands) :]:
        operand = attrs.pop(slot.name, slot.default) if slot.setting_dtype else None
        if operand is None and not slot.is_optional:
            raise ValueError(f"its operand {slot.name} is missing")
        operands.append(operand)
    return operands


def _dtype_among(operands: Sequence[Operand]) -> str | None:
    dtypes = [value.dtype for value in operands if isinstance(value, Value)]
    return next((dtype for dtype in dtypes if dtype not in (None, "bool")), None)


def _dtype_for(array: Array, slot: Slot, like: str | None) -> str:
    """A Python value takes the type of the tensor beside it, unless that would change it."""
    is_index = Role.INDEX in slot.roles or array.dtype.kind == "b"
    fits = like in FLOAT_NAMES or array.dtype.kind in "iu"
    return like if like and fits and not is_index else array.dtype.name


def _complaint(name: str, inputs: Sequence[Value | None], error: Exception) -> str:
    op = Op(0, name, {})
    types = ", ".join(str(value.type) for value in inputs if value is not None)
    problem = f"the attribute {error} is missing" if isinstance(error, KeyError) else str(error)
    text = f"Cannot build {op.kind}{f' of {types}' if types else ''}: {problem.rstrip('. ')}."
    if isinstance(error, Unsupported) and (kernel := find_kernel(op)):
        text += f" Its attributes are: {', '.join(sorted(kernel.attrs)) or 'none'}."
    return text
