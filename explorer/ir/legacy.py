"""Legacy ops in the one IR.

A legacy op is named `legacy.TYPE`. Its operands and results are flat, and two attributes name the
slot of each. A variable's name is its value's `name`; each assignment to it is a new value.
"""

from __future__ import annotations

from explorer.ir.graph import Graph
from explorer.ir.op import Op, Value

LEGACY = "legacy."
INPUT_SLOTS = "input_slots"
OUTPUT_SLOTS = "output_slots"


def is_legacy(graph: Graph) -> bool:
    return any(op.name.startswith(LEGACY) for op in graph)


def inputs_in(op: Op, slot: str) -> list[Value]:
    pairs = zip(op.attrs[INPUT_SLOTS], op.inputs, strict=True)
    return [value for name, value in pairs if name == slot and value is not None]


def outputs_in(op: Op, slot: str) -> list[Value]:
    pairs = zip(op.attrs[OUTPUT_SLOTS], op.outputs, strict=True)
    return [value for name, value in pairs if name == slot]
