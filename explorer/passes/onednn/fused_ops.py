"""Builds oneDNN's fused ops, with every attribute that Paddle gives them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.ir import BOOKKEEPING, Op, Value
from explorer.passes.onednn_ops import EXTRA_ATTRS, FUSED_CONVOLUTION, NO_ACTIVATION
from explorer.rewrite import Match

_TYPED = {"mkldnn_data_type": "float32", "onednn_data_type": "", "force_fp32_output": False}
_SCALES = {"fused_output_scale": 1.0, "scale_x": 1.0, "scale_y": 1.0, "scale_out": 1.0}
_ELEMENTWISE = {**NO_ACTIVATION, **_SCALES, "axis": -1, "fused_unsqueeze2_axes": []}

# The attributes of each fused op while nothing has been fused into it.
NEUTRAL_ATTRS: dict[str, dict[str, Any]] = {
    "fused_conv2d": {**_TYPED, **FUSED_CONVOLUTION},
    "fused_conv3d": {**_TYPED, **FUSED_CONVOLUTION},
    "conv2d_transpose_bias": EXTRA_ATTRS["conv2d_transpose_bias"],
    "fused_elementwise_add": _ELEMENTWISE,
    "fused_elementwise_sub": _ELEMENTWISE,
    "fused_elementwise_mul": _ELEMENTWISE,
    "fused_softplus": NO_ACTIVATION,
    "fused_matmul": {
        **_TYPED,
        **NO_ACTIVATION,
        **_SCALES,
        **{f"fused_{op}_{at}": [] for op in ("reshape", "transpose") for at in ("x", "y", "out")},
        "matmul_alpha": 1.0,
        "scale_in_eltwise": 0.0,
    },
    "fused_elementwise_div": _ELEMENTWISE,
    "fc": {
        **_TYPED,
        **NO_ACTIVATION,
        **dict.fromkeys(("fused_output_scale", "scale_in", "scale_out"), 1.0),
        "fused_reshape2_shape": [],
        "scale_weights": [1.0],
        "use_quantizer": False,
    },
    "fused_transpose": {
        **EXTRA_ATTRS["transpose"],
        **{f"fused_{name}": [] for name in ("squeeze2_axes", "unsqueeze2_axes", "reshape2_shape")},
        "output_data_type": "fp32",
        "scale": 1.0,
        "shift": 0.0,
    },
}

FUSED_ELEMENTWISE = {
    "add": "fused_elementwise_add",
    "subtract": "fused_elementwise_sub",
    "multiply": "fused_elementwise_mul",
}


def settings_of(op: Op) -> dict[str, Any]:
    """The attributes that bear on what `op` computes."""
    return {name: value for name, value in op.attrs.items() if name not in BOOKKEEPING}


def build_fused(
    match: Match, kind: str, inputs: Sequence[Value | None], like: Value, /, **attrs: Any
) -> Value:
    """Add `onednn_op.<kind>`, whose result has the type of `like`. Other attributes are neutral."""
    attrs = {**NEUTRAL_ATTRS[kind], **attrs}
    return match.build_op(f"onednn_op.{kind}", inputs, attrs, [like.type]).output
