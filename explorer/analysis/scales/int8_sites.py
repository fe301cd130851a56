"""Finds the scales that oneDNN's int8 passes write into the attributes of legacy ops.

Those are factors from real values to levels. A site has the magnitude of the last level instead.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from explorer.analysis.scales.quantisers import Grid, peaks, stored
from explorer.analysis.scales.sites import Reader, ScaleSite, reader_of
from explorer.ir import Graph, Op, OpState, Value
from explorer.ir.legacy import INPUT_SLOTS, LEGACY, inputs_in
from explorer.legacy import Untranslatable, translate
from explorer.legacy.levels import data_operand, level_dtype

# Each layer's slot for its weight, and the axis of the weight's channels.
_WEIGHTS = {"int8_conv2d": ("Filter", 0), "int8_fc": ("W", 1)}
_MIDDLE = 128

ROWS_FOR_COLUMNS = (
    "This is a fault of Paddle: it takes each column's scale from a run of neighbouring values in "
    "memory, and not from that column."
)


def may_hold_int8_scales(op: Op | OpState) -> bool:
    if op.name in (f"{LEGACY}quantize", f"{LEGACY}requantize"):
        return not op.attrs.get("bfloat16")
    marks = map(op.attrs.get, ("mkldnn_data_type", "onednn_data_type", "output_data_type"))
    return op.name.startswith(LEGACY) and not {"int8", "uint8"}.isdisjoint(marks)


def find_int8_sites(graph: Graph, position: int) -> Iterator[ScaleSite]:
    for op in filter(may_hold_int8_scales, graph):
        try:
            parts = translate(op).ops
        except Untranslatable:
            continue
        for part in parts:
            yield from _sites(op, part, position)


def takes_rows_for_columns(site: ScaleSite, graph: Graph) -> bool:
    """Whether a matrix's scales are what it would have if it were stored column by column."""
    weight = stored(graph.values_by_id[site.value], graph)
    if weight is None or weight.ndim != 2 or site.grid.axis != 1:
        return False
    runs = peaks(weight.reshape(weight.shape[::-1]), 0)
    return len(runs) == len(site.grid.values) and np.allclose(runs, site.grid.values, 1e-5, 0)


def _sites(op: Op, part: Op, position: int) -> Iterator[ScaleSite]:
    """`part` is one of the ops that the legacy `op` runs as."""
    attrs, operand = part.attrs, data_operand(op)
    result = next((value for value in op.outputs if value.use_count), None)
    dtype = level_dtype(result)

    def site(value: Value, grid: Grid, reader: Reader, name: str, factor: float = 1.0) -> ScaleSite:
        kind = "activation" if value.parameter_name is None else "weight"
        where = position, value.id, value.label, kind
        return ScaleSite(
            *where, grid, grid, (), reader, None, factor, op.id, f"{name} of {op.label}"
        )

    if part.kind in _WEIGHTS and level_dtype(operand):
        slot, axis = _WEIGHTS[part.kind]
        for weight in inputs_in(op, slot) if slot in op.attrs[INPUT_SLOTS] else ():
            grid = _grid(attrs["scale_weights"], axis, is_unsigned=False)
            yield site(weight, grid, Reader(op.id, op.label, op.layer, slot), "Scale_weights")
    if not (operand and result and dtype):
        return
    # A shift to the middle makes uint8 hold what int8 would.
    shift = attrs.get("shift") or attrs.get("shift_out")
    is_unsigned, reader = dtype == "uint8" and not shift, reader_of(result)
    if shift and shift != _MIDDLE:
        return
    if part.kind == "quantize":
        yield site(operand, _grid([attrs["scale"]], None, is_unsigned), reader, "Scale")
    elif part.kind == "requantize" and not attrs["shift_in"]:
        grid = _grid([attrs["scale_out"]], None, is_unsigned)
        yield site(operand, grid, reader, "Scale_out", attrs["scale_in"])
    elif part.kind.startswith("int8_") and "scale_out" in attrs:
        grid = _grid([attrs["scale_out"]], None, is_unsigned)
        yield site(result, grid, reader, "Scale_out", attrs["scale_out"])


def _grid(factors: Sequence[float], axis: int | None, is_unsigned: bool) -> Grid:
    qmax = 255 if is_unsigned else 127
    values = tuple(qmax / factor if factor else math.inf for factor in factors)
    return Grid(values, axis if len(values) > 1 else None, 8, qmax, is_unsigned=is_unsigned)
