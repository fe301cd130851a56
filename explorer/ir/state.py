"""An op as plain data. It refers to values by id, so it means the same in any copy of a graph."""

from __future__ import annotations

from typing import NamedTuple

from explorer.ir.attrs import Attrs
from explorer.ir.op import Op, layer_of
from explorer.ir.traits import kind_of
from explorer.ir.types import Type


class ValueState(NamedTuple):
    id: int
    type: Type
    name: str = ""


class BlockState(NamedTuple):
    id: int
    args: tuple[ValueState, ...]


class OpState(NamedTuple):
    id: int
    name: str
    inputs: tuple[int | None, ...]
    attrs: Attrs
    outputs: tuple[ValueState, ...]
    block: int
    blocks: tuple[BlockState, ...] = ()

    @classmethod
    def of(cls, op: Op) -> OpState:
        return cls(
            op.id,
            op.name,
            tuple([None if value is None else value.id for value in op.inputs]),
            op.attrs,
            tuple([ValueState(value.id, value.type, value.name) for value in op.outputs]),
            op.block.id,
            tuple(
                BlockState(block.id, tuple(ValueState(a.id, a.type, a.name) for a in block.args))
                for block in op.blocks
            )
            if op.blocks
            else (),
        )

    @property
    def kind(self) -> str:
        return kind_of(self.name)

    @property
    def layer(self) -> str:
        return layer_of(self.attrs)

    @property
    def label(self) -> str:
        return f"{self.kind} #{self.id}"
