"""The one IR: generic ops in SSA form, with ids that last."""

from explorer.ir.attrs import BOOKKEEPING, Attrs
from explorer.ir.builder import Builder
from explorer.ir.graph import Graph
from explorer.ir.op import Block, Op, Use, Value
from explorer.ir.scale import Scale
from explorer.ir.state import OpState
from explorer.ir.types import Array, TensorType, Type, VectorType

__all__ = [
    "BOOKKEEPING",
    "Array",
    "Attrs",
    "Block",
    "Builder",
    "Graph",
    "Op",
    "OpState",
    "Scale",
    "TensorType",
    "Type",
    "Use",
    "Value",
    "VectorType",
]
