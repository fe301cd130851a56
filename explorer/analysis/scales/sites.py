"""Finds the places in a graph where a scale applies to a tensor."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from explorer.analysis.scales.quantisers import (
    BOTH,
    DEQUANTISES,
    QUANTISES,
    Grid,
    read_grid,
    result_of,
    role_of,
    tensor_of,
)
from explorer.ir import Graph, Op, Value
from explorer.ir.legacy import INPUT_SLOTS

_CONVERSIONS = {"quantize", "dequantize", "builtin.combine"}
_INTEGER_LAYERS = {"conv2d", "conv2d_transpose", "depthwise_conv2d", "matmul", "matmul_v2", "mul"}


class Reader(NamedTuple):
    """The op that a quantised tensor is for. A legacy op's operand is the name of a slot."""

    id: int | None = None
    label: str = ""
    layer: str = ""
    operand: int | str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class ScaleSite:
    """One scale, in the graph after `position` steps.

    The tensor `value` is rounded onto the grid `into`, and restored from `back` as the value
    `restored`. There is no `into` if it holds integers already. `ops` do this, first to last.

    An int8 op is the `owner` of the scales in its attributes, and `origin` names the attribute.
    Their sites have no `ops`, and `value` holds the tensor times `factor`.
    """

    position: int
    value: int
    tensor: str
    kind: str
    into: Grid | None
    back: Grid
    ops: tuple[int, ...]
    reader: Reader
    restored: int | None = None
    factor: float = 1.0
    owner: int | None = None
    origin: str = ""

    @property
    def grid(self) -> Grid:
        return self.into or self.back

    @property
    def observes(self) -> bool:
        return self.grid.observes and self.back.observes


def find_sites(graph: Graph, position: int) -> Iterator[ScaleSite]:
    """A site for each dequantiser, and for each quantiser that has none."""
    for op in graph:
        role = role_of(op.name)
        if role == DEQUANTISES:
            yield _dequantiser_site(op, graph, position)
        elif role == BOTH or (role == QUANTISES and not _is_paired(op)):
            grid = read_grid(op, graph)
            yield _site([op], grid, grid, position, restores=role == BOTH)


def recorded_site(value: Value, graph: Graph, position: int) -> ScaleSite:
    """For a scale that is recorded against `value`, and has no op."""
    scale = graph.scales[value.id]
    grid = Grid.of(scale)
    into = None if scale.kind == "weight" else grid
    return ScaleSite(position, value.id, value.label, scale.kind, into, grid, (), reader_of(value))


def reader_of(value: Value | None) -> Reader:
    """The newest user, which is the one that Paddle tells. Other quantisers are looked through."""
    while value and value.uses:
        op, index = value.uses[0]
        if role_of(op.name):
            value = result_of(op)
        elif op.kind in _CONVERSIONS or op.name in _CONVERSIONS:
            value = op.output
        else:
            return _reader(op, index)
    return Reader()


def _reader(op: Op, index: int) -> Reader:
    slots = op.attrs.get(INPUT_SLOTS)
    return Reader(op.id, op.label, op.layer, slots[index] if slots else index)


def _is_paired(quantiser: Op) -> bool:
    levels = result_of(quantiser)
    users = levels.users if levels else []
    return any(role_of(op.name) == DEQUANTISES and tensor_of(op) is levels for op in users)


def _dequantiser_site(op: Op, graph: Graph, position: int) -> ScaleSite:
    back, source = read_grid(op, graph), tensor_of(op).op
    if source and role_of(source.name) == QUANTISES:
        into = read_grid(source, graph)
        if any(value.id == back.source for value in source.outputs):
            # It is handed the scale that the quantiser used.
            back = replace(into, bits=back.bits, qmax=back.qmax)
        return _site([source, op], into, back, position, restores=True)
    if source and source.kind in _INTEGER_LAYERS and op.base_kind.startswith("fake_"):
        for index, value in enumerate(source.inputs):
            if value and value.parameter_name:
                grid = _weight_grid(op, source, back, graph)
                reader = _reader(source, index)
                return ScaleSite(
                    position, value.id, value.label, "weight", None, grid, (op.id,), reader
                )
    return _site([op], None, back, position, restores=False)


def _weight_grid(dequantiser: Op, layer: Op, grid: Grid, graph: Graph) -> Grid:
    """Older models dequantise a layer's output, by its input's and its weight's scales at once."""
    if "max_range" not in dequantiser.attrs:
        return grid
    sources = (value.op for value in layer.inputs if value and value.op)
    given = next((read_grid(op, graph) for op in sources if role_of(op.name) == QUANTISES), None)
    # max_range is the product of both largest levels, over the weight's scale. The weight's bit
    # length is not stored, and is taken to be 8.
    limit = dequantiser.attrs["max_range"]
    scale = 127 * (given.qmax if given else 127) / limit if limit else math.inf
    return Grid((scale,), None, 8, 127)


def _site(ops: list[Op], into: Grid | None, back: Grid, position: int, restores: bool) -> ScaleSite:
    value, result = tensor_of(ops[0]), result_of(ops[-1])
    kind = "weight" if _is_weight(value) else "activation"
    ids = tuple(op.id for op in ops)
    restored = result.id if result and restores else None
    return ScaleSite(
        position, value.id, value.label, kind, into, back, ids, reader_of(result), restored
    )


def _is_weight(value: Value) -> bool:
    """A parameter, perhaps cast or transposed on its way."""
    while value.op and len(value.op.inputs) == 1 and value.op.inputs[0]:
        value = value.op.inputs[0]
    return value.parameter_name is not None
