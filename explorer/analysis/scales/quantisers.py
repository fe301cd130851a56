"""Reads any op that quantises, dequantises or observes, legacy or PIR, into one form."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from explorer.executor.kernels.quantisation import TIES_AWAY, TIES_TO_EVEN
from explorer.ir import Array, Graph, Op, Scale, Value
from explorer.ir.legacy import LEGACY, inputs_in, outputs_in
from explorer.ir.traits import COMBINE, base_kind

QUANTISES, DEQUANTISES, BOTH = "quantises", "dequantises", "both"

_OBSERVER = "moving_average_abs_max_scale"
_ROLES = {
    "quantize_linear": QUANTISES,
    "dequantize_linear": DEQUANTISES,
    "fake_quantize_abs_max": QUANTISES,
    "fake_quantize_range_abs_max": QUANTISES,
    "fake_quantize_moving_average_abs_max": QUANTISES,
    "fake_channel_wise_quantize_abs_max": QUANTISES,
    "fake_quantize_dequantize_abs_max": BOTH,
    "fake_quantize_dequantize_moving_average_abs_max": BOTH,
    "fake_channel_wise_quantize_dequantize_abs_max": BOTH,
    "fake_dequantize_max_abs": DEQUANTISES,
    "fake_channel_wise_dequantize_max_abs": DEQUANTISES,
    _OBSERVER: BOTH,
}


@dataclass(frozen=True, slots=True)
class Grid:
    """The levels that an op rounds to, or restores from.

    `values` is empty if the scale is known only at run time. It then comes from the value `source`,
    or, if `dynamic`, is the tensor's own largest magnitude.
    """

    values: tuple[float, ...]
    axis: int | None
    bits: int
    qmax: int
    round_type: int = TIES_TO_EVEN
    observes: bool = False
    dynamic: bool = False
    source: int | None = None
    parameter: str = ""
    is_unsigned: bool = False

    @property
    def lowest(self) -> int:
        return 0 if self.is_unsigned else -self.qmax - (self.round_type == TIES_TO_EVEN)

    @classmethod
    def of(cls, scale: Scale) -> Grid:
        return cls(scale.values, scale.axis, scale.bits, _qmax(scale.bits, scale.qmax))


def role_of(name: str) -> str | None:
    return _ROLES.get(base_kind(name))


def tensor_of(op: Op) -> Value:
    return (_operands(op, "X", 0) or [op.operand(0)])[0]


def result_of(op: Op) -> Value | None:
    if not op.name.startswith(LEGACY):
        return op.output
    return next(iter(outputs_in(op, "Y") or outputs_in(op, "Out")), None)


def scales_of(op: Op) -> list[Value]:
    if op.name.startswith(LEGACY):
        return inputs_in(op, "Scale") or inputs_in(op, "InScale") or inputs_in(op, "Scales")
    given = _operands(op, "", 1)
    if given and given[0].op and given[0].op.name == COMBINE:
        return [value for value in given[0].op.inputs if value]
    return given


def read_grid(op: Op, graph: Graph) -> Grid:
    kind, attrs, tensor = op.base_kind, op.attrs, tensor_of(op)
    linear = kind.endswith("_linear")
    bits = attrs.get("bit_length") or (attrs.get("quant_bits") or [8])[0]
    qmax = _qmax(bits, attrs.get("qmax"))
    if "max_range" in attrs and np.isfinite(attrs["max_range"]):
        qmax = max(1, round(attrs["max_range"]))
        bits = qmax.bit_length() + 1
    axis = attrs.get("quant_axis", 0) if linear or "channel_wise" in kind else -1
    if axis < 0:
        axis = None if axis == -1 else axis + len(tensor.shape or ())
    round_type = attrs.get("round_type", TIES_TO_EVEN if linear else TIES_AWAY)
    grid = Grid((), axis, bits, qmax, round_type, bool(attrs.get("only_observer")))
    if kind == _OBSERVER:
        return replace(grid, values=_observed(op, graph), observes=True)
    if scales := scales_of(op):
        return _given(grid, scales[0], graph)
    weight = stored(tensor, graph)
    if weight is None or not weight.size:
        return replace(grid, dynamic=True)
    return replace(grid, values=tuple(peaks(weight, axis).tolist()), dynamic=True)


def peaks(tensor: Array, axis: int | None) -> Array:
    """The largest magnitude of each slice along `axis`, or of the whole tensor."""
    others = tuple(each for each in range(tensor.ndim) if each != axis)
    return np.asarray(np.abs(tensor).max(others), np.float64).reshape(-1)


def stored(value: Value, graph: Graph) -> Array | None:
    return graph.weights.get(value.parameter_name or "")


def _given(grid: Grid, scale: Value, graph: Graph) -> Grid:
    array = stored(scale, graph)
    values = () if array is None else tuple(array.astype(float).ravel().tolist())
    return replace(
        grid,
        values=values[:1] if grid.axis is None else values,
        axis=None if len(values) == 1 else grid.axis,
        source=scale.id,
        parameter=scale.parameter_name or "",
    )


def _observed(op: Op, graph: Graph) -> tuple[float, ...]:
    """An observer stores its scale in the variable that it writes, or as a running mean."""
    written = (graph.weights.get(value.name) for value in op.outputs if value is not result_of(op))
    state = [stored(v, graph) for v in _operands(op, "InAccum", 1) + _operands(op, "InState", 2)]
    if len(state) == 2 and state[0] is not None and state[1] is not None and state[1].all():
        return (float(state[0].flat[0] / state[1].flat[0]),)
    return next(((float(array.flat[0]),) for array in written if array is not None), ())


def _operands(op: Op, slot: str, index: int) -> list[Value]:
    if op.name.startswith(LEGACY):
        return inputs_in(op, slot)
    return [value for value in op.inputs[index : index + 1] if value and value.type]


def _qmax(bits: int, stated: int | None) -> int:
    """Paddle fills in 127 whatever the bit length."""
    return max(1, int(2 ** (bits - 1)) - 1 if stated is None or stated == 127 else stated)
