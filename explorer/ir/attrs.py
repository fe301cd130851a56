"""Attribute values.

They are plain Python values: `bool`, `str`, `list`, `int` (32 bits) and `float` (32 bits).
Paddle's other kinds are subclasses that behave as the plain value and keep their kind on saving.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Attrs: TypeAlias = Mapping[str, Any]


class Int64(int):
    __slots__ = ()


class Double(float):
    __slots__ = ()


class IntArray(list[int]):
    __slots__ = ()


class DType(str):
    __slots__ = ()


class Place(NamedTuple):
    kind: int
    device_id: int = 0
    device_type: str = ""

    def __str__(self) -> str:
        if self.kind == CPU.kind:
            return "Place(cpu)"
        return f"Place({PLACE_KINDS.get(self.kind, self.kind)}:{self.device_id})"


CPU = Place(1)
PLACE_KINDS = {0: "undefined", 1: "cpu", 2: "gpu", 3: "gpu_pinned", 4: "xpu"}


@dataclass(frozen=True, slots=True)
class OpaqueAttr:
    """Any other kind. `source` is its JSON text, so that it saves unharmed."""

    source: str

    def __str__(self) -> str:
        return self.source


# These say where an op came from or how it trains. They never change what it computes.
BOOKKEEPING = frozenset(
    {
        "chunk_id",
        "is_distributed",
        "is_parameter",
        "need_clip",
        "op_callstack",
        "op_device",
        "op_namescope",
        "op_role",
        "origin_id",
        "persistable",
        "stop_gradient",
        "struct_name",
        "sym_shape_str",
        "trainable",
    }
)

# The int8 scales of an op's operands: advice for a back end, which changes no result.
ADVICE = frozenset({"inputs_index", "inputs_scale"})


def as_float32(number: float) -> float:
    """`number` as a 32-bit attribute holds it."""
    with np.errstate(over="ignore"):
        return float(np.float32(number))


def format_attr(value: Any) -> str:
    """An attribute as PIR text spells it, with enough digits to read it back."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        # Zero's two signs are equal as keys.
        return _format_float(value) if value else repr(float(value)).removesuffix(".0")
    if isinstance(value, list):
        return f"[{','.join(map(format_attr, value))}]"
    if isinstance(value, str) and not isinstance(value, DType):
        return quoted(value)
    return str(value)


@lru_cache(maxsize=1024, typed=True)
def _format_float(value: float) -> str:
    is_single = as_float32(value) == value and not isinstance(value, Double)
    return (str(np.float32(value)) if is_single else repr(float(value))).removesuffix(".0")


def quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
