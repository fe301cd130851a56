"""A program as an older Paddle spells it. Paddle upgrades the files it loads, never the reverse."""

from __future__ import annotations

from typing import Any

from explorer.ir import Graph
from explorer.ir.attrs import Double, Int64, as_float32
from explorer.ir.op import frozen

_POOL = "kernel_size strides paddings"
_INTERPOLATIONS = ("bicubic", "bilinear", "linear", "nearest", "trilinear")

# The attributes that each PIR version widened to 64 bits.
_WIDENED = {
    2: {"pool2d": _POOL, "pool3d": _POOL, "lp_pool2d": _POOL, "expand_as": "target_shape"},
    3: {"kthvalue": "k"},
    4: {
        "leaky_relu": "negative_slope",
        "softplus": "beta threshold",
        "logit": "eps",
        "pad3d": "pad_value",
        **{f"{kind}_interp": "scale" for kind in _INTERPOLATIONS},
    },
}


def in_version(graph: Graph, version: int) -> Graph:
    """A copy. Paddle itself refuses an op that has changed in any other way."""
    older = graph.copy()
    older.version = version
    for op in older:
        for step in range(version + 1, graph.version + 1):
            names = _WIDENED.get(step, {}).get(op.base_kind, "").split()
            narrow = {name: _narrow(op.attrs[name]) for name in names if name in op.attrs}
            op.attrs = frozen({**op.attrs, **narrow})
    return older


def _narrow(value: Any) -> Any:
    if type(value) is list:
        return [_narrow(item) for item in value]
    if isinstance(value, Double):
        return as_float32(value)
    return int(value) if isinstance(value, Int64) else value
