"""Legacy ops in the one IR.

A legacy op is named `legacy.TYPE`. Its operands and results are flat, and two attributes name the
slot of each. A variable's name is its value's `name`; each assignment to it is a new value.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from explorer.ir.op import Op, Value
from explorer.ir.state import OpState

if TYPE_CHECKING:
    from explorer.ir.graph import Graph

LEGACY = "legacy."
INPUT_SLOTS = "input_slots"
OUTPUT_SLOTS = "output_slots"

# Paddle's VarType numbers.
DTYPES = {
    0: "bool",
    1: "int16",
    2: "int32",
    3: "int64",
    4: "float16",
    5: "float32",
    6: "float64",
    20: "uint8",
    21: "int8",
    22: "bfloat16",
    23: "complex64",
    24: "complex128",
    32: "float8_e4m3fn",
    33: "float8_e5m2",
}


def is_legacy(graph: Graph) -> bool:
    return any(op.name.startswith(LEGACY) for op in graph)


def inputs_in(op: Op, slot: str) -> list[Value]:
    pairs = zip(op.attrs[INPUT_SLOTS], op.inputs, strict=True)
    return [value for name, value in pairs if name == slot and value is not None]


def outputs_in(op: Op, slot: str) -> list[Value]:
    pairs = zip(op.attrs[OUTPUT_SLOTS], op.outputs, strict=True)
    return [value for name, value in pairs if name == slot]


def named(state: OpState, names: Sequence[str]) -> OpState:
    """A new op whose results bear the names of variables."""
    pairs = zip(state.outputs, names, strict=True)
    return state._replace(outputs=tuple(value._replace(name=name) for value, name in pairs))
