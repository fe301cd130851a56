"""Result types and attribute kinds for the code that comes before the kernels, such as `legacy`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from explorer.ir.attrs import CPU, Attrs, Double, DType, Int64, IntArray, as_float32
from explorer.ir.legacy import LEGACY
from explorer.ir.traits import base_kind, kind_of
from explorer.ir.types import TensorType, Type, VectorType, with_dtype

# Attributes that Paddle holds in a kind that a plain Python value does not imply.
_KINDS: dict[str, dict[str, Callable[[Any], Any]]] = {
    "data": {"shape": IntArray},
    "full": {"shape": IntArray, "value": Double},
    "full_int_array": {"value": lambda items: [Int64(item) for item in items]},
}
_DEFAULTS: dict[str, Attrs] = {
    "data": {"place": CPU},
    "full": {"shape": [1], "dtype": "float32", "place": CPU},
    "full_int_array": {"dtype": "int64", "place": CPU},
    "matmul": {"transpose_x": False, "transpose_y": False},
    "scale": {"bias": 0.0, "bias_after_scale": True},
}


def complete_attrs(name: str, attrs: Attrs) -> dict[str, Any]:
    """`attrs` with the op's defaults added, and each value in the kind that Paddle expects."""
    if name.startswith(LEGACY):
        return {key: plain_attr(value) for key, value in attrs.items()}
    kind = kind_of(name)
    kinds = {"dtype": DType, **_KINDS.get(kind, {})}
    given = {**_DEFAULTS.get(kind, {}), **attrs}
    return {key: kinds.get(key, plain_attr)(value) for key, value in given.items()}


def plain_attr(value: Any) -> Any:
    """Python and numpy values as attributes hold them: lists, and floats of 32 bits."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if type(value) in (tuple, list, range):
        return [plain_attr(item) for item in value]
    return as_float32(value) if type(value) is float else value


def infer_types(name: str, inputs: Sequence[Type], attrs: Attrs) -> list[Type]:
    """The result types of an op. Any op not listed here has the type of its first operand."""
    if name == "builtin.combine":
        return [VectorType(tuple(inputs))]
    first = inputs[0] if inputs else None
    if name == "builtin.split" and isinstance(first, VectorType):
        return list(first.items)
    tensors = [type_ for type_ in inputs if isinstance(type_, TensorType)]
    match base_kind(name):
        case "yield":
            return []
        case "full" | "data":
            return [TensorType(str(attrs["dtype"]), tuple(attrs["shape"]))]
        case "full_int_array":
            return [TensorType(str(attrs["dtype"]), (len(attrs["value"]),))]
        case "cast":
            return [with_dtype(first, str(attrs["dtype"]))]
        case "transpose":
            return [replace(tensors[0], shape=tuple(tensors[0].shape[i] for i in attrs["perm"]))]
        case "matmul":
            return [replace(tensors[0], shape=_matmul_shape(tensors[0], tensors[1], attrs))]
        case "add" | "subtract" | "multiply" | "divide" | "maximum" | "minimum":
            return [broadcast_type(tensors[0], tensors[1])]
    return [first]


def broadcast_type(x: TensorType, y: TensorType) -> TensorType:
    return replace(x, shape=_broadcast(x.shape, y.shape))


def _broadcast(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
    pairs = zip_longest(reversed(first), reversed(second), fillvalue=1)
    return tuple(reversed([a * b if 1 in (a, b) else max(a, b) for a, b in pairs]))


def _matmul_shape(x: TensorType, y: TensorType, attrs: Attrs) -> tuple[int, ...]:
    rows = (x.shape[-1 if attrs["transpose_x"] else -2],) if len(x.shape) > 1 else ()
    columns = (y.shape[-2 if attrs["transpose_y"] else -1],) if len(y.shape) > 1 else ()
    return (*_broadcast(x.shape[:-2], y.shape[:-2]), *rows, *columns)
