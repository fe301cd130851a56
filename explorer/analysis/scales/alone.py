"""What one int8 scale does to the outputs, when nothing else in the model rounds."""

from __future__ import annotations

import numpy as np

from explorer.analysis.scales.sites import ScaleSite
from explorer.evaluate.drift import DriftMeter
from explorer.evaluate.outputs import read_outputs
from explorer.evaluate.samples import Samples
from explorer.executor.kernels.operands import spread
from explorer.executor.registry import UNROUNDED
from explorer.ir import Graph, Value

_SAMPLES = 4


def drift_alone(samples: Samples, graph: Graph, site: ScaleSite) -> DriftMeter | None:
    """None for a site in a loop or a branch, where ops cannot round one by one."""
    twin = graph.copy()
    value = twin.values_by_id[site.value]
    if value.block is not twin.block or site.owner is None:
        return None
    rounding = _round_weight(twin, value, site) or _round_activation(twin, value, site)
    indices = range(min(len(samples.feeds), _SAMPLES))
    plain, rounded = (
        [read_outputs(samples.record_one(each, i, UNROUNDED, rounding)) for i in indices]
        for each in (graph, twin)
    )
    return DriftMeter.over(plain, rounded)


def _round_weight(graph: Graph, value: Value, site: ScaleSite) -> list[int]:
    name, grid = value.parameter_name, site.grid
    if name is None or name not in graph.weights or value.op is None:
        return []
    weight = graph.weights[name]
    step = spread(np.array(grid.values) / grid.qmax, grid.axis or 0, weight.ndim)
    with np.errstate(all="ignore"):
        rounded = np.rint(weight / step).clip(grid.lowest, grid.qmax) * step
    graph.weights[name] = np.nan_to_num(rounded).astype(weight.dtype)
    return [value.op.id]


def _round_activation(graph: Graph, value: Value, site: ScaleSite) -> list[int]:
    """Gives the id of a quantiser, which is put before the readers with its dequantiser."""
    assert site.owner is not None
    owner = graph.ops_by_id[site.owner]
    readers = list(value.users) if value.op is owner else [owner]
    first = min(
        filter(None, (op.ancestor_in(graph.block) for op in readers)), key=lambda op: op.rank
    )
    scale = {"scale": site.grid.qmax / site.grid.values[0] / site.factor, "shift": 0.0}

    def convert(name: str, operand: Value, **attrs: object) -> Value:
        state = graph.new_op(name, [operand], scale | attrs, [value.type], graph.block)
        return graph.insert(state, first).output

    levels = convert("onednn_op.quantize", value, is_negative_input=not site.grid.is_unsigned)
    restored = convert("onednn_op.dequantize", levels)
    for op in readers:
        op.set_inputs([restored if each is value else each for each in op.inputs])
    return [levels.op.id] if levels.op else []
