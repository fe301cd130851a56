"""Reading a quantised weight whose dequantiser has been deleted."""

from __future__ import annotations

import numpy as np

from explorer.executor.kernels.quantisation import largest_level
from explorer.ir import Array, Graph, Op, Scale, Value


def scale_to_apply(graph: Graph, reader: Op, value: Value) -> Scale | None:
    """The recorded scale through which `reader` sees `value`, as an int8 back end would."""
    scale = graph.scales.get(value.id)
    # A dequantiser that is still there brings its own scale.
    if scale is None or scale.kind != "weight" or reader.kind == "dequantize_linear":
        return None
    return scale


def apply_scale(weight: Array, scale: Scale) -> Array:
    values = np.array(scale.values, np.float32)
    shape = [1] * weight.ndim
    if scale.axis is not None:
        shape[scale.axis] = -1
    qmax = largest_level(scale.bits, scale.qmax)
    return np.asarray(weight.astype(np.float32) * values.reshape(shape) / np.float32(qmax))
