"""Types of values: tensors, vectors of them, and types kept without being understood."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

BFLOAT16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)

# numpy's name for each element type, and PIR's.
SHORT_NAMES = {
    "bool": "b",
    "int8": "i8",
    "uint8": "u8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "float8_e4m3fn": "f8e4m3fn",
    "float8_e5m2": "f8e5m2",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "complex64": "c64",
    "complex128": "c128",
}
FLOAT_NAMES = frozenset({"float16", "bfloat16", "float32", "float64"})


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.type in (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn)


@dataclass(frozen=True, slots=True)
class TensorType:
    """A dense tensor. `dtype` is numpy's name for it, and -1 is a size known only at run time."""

    dtype: str
    shape: tuple[int, ...]
    layout: str = "NCHW"
    lod: tuple[tuple[int, ...], ...] = ()
    offset: int = 0

    @classmethod
    def of(cls, array: Array) -> TensorType:
        return cls(array.dtype.name, array.shape)

    def admits(self, shape: tuple[int, ...]) -> bool:
        return len(shape) == len(self.shape) and all(
            declared in (-1, size) for declared, size in zip(self.shape, shape, strict=True)
        )

    def __str__(self) -> str:
        sizes = "".join(f"{size}x" for size in self.shape)
        return f"tensor<{sizes}{SHORT_NAMES.get(self.dtype, self.dtype)}>"


@dataclass(frozen=True, slots=True)
class VectorType:
    """Several tensors passed as one operand, as `builtin.combine` makes."""

    items: tuple[Type, ...]

    def __str__(self) -> str:
        return f"vec[{','.join(map(str, self.items))}]"


@dataclass(frozen=True, slots=True)
class OpaqueType:
    """Any other type. `source` is its JSON text, so that it saves unharmed."""

    name: str
    source: str

    def __str__(self) -> str:
        return self.name


# None is the type of a result that the op does not produce.
Type: TypeAlias = TensorType | VectorType | OpaqueType | None


def with_dtype(type_: Type, dtype: str) -> Type:
    """The same type with other elements."""
    if isinstance(type_, TensorType):
        return TensorType(dtype, type_.shape, type_.layout, type_.lod, type_.offset)
    if isinstance(type_, VectorType):
        return replace(type_, items=tuple(with_dtype(item, dtype) for item in type_.items))
    return type_


def tensors_of(type_: Type) -> list[TensorType]:
    """A tensor, or each tensor in a vector."""
    if isinstance(type_, VectorType):
        return [tensor for item in type_.items for tensor in tensors_of(item)]
    return [type_] if isinstance(type_, TensorType) else []


def dtypes_of(type_: Type) -> list[str]:
    return [tensor.dtype for tensor in tensors_of(type_)]


def type_of(data: Array | list[Any] | None) -> Type:
    if isinstance(data, list):
        return VectorType(tuple(map(type_of, data)))
    return None if data is None else TensorType.of(data)
