"""What Paddle 3.3.1 knows about each oneDNN op."""

from __future__ import annotations

from typing import Any

from explorer.ir import Op

_TYPED = {"mkldnn_data_type": "float32", "onednn_data_type": ""}
_CONVOLUTION = {**_TYPED, "is_test": True, "force_fp32_output": False}
_QUANTISABLE = {**_TYPED, "use_quantizer": False}
NO_ACTIVATION = {"fuse_activation": "", "fuse_alpha": 0.0, "fuse_beta": 0.0}
FUSED_CONVOLUTION = {
    **NO_ACTIVATION,
    "fuse_residual_connection": False,
    "scale_in": 1.0,
    "scale_in_eltwise": 1.0,
    "scale_out": 1.0,
    "scale_weights": [1.0],
}

# The ops that have a oneDNN kernel, and the attributes that they gain with it.
_EXTRAS: dict[str, dict[str, Any]] = {
    "abs abs_ elu elu_ exp exp_ full gaussian hardswish leaky_relu leaky_relu_ "
    "log_softmax max mean min mish nearest_interp pad pad3d round round_ softplus split_with_num "
    "sqrt sqrt_ stack subtract subtract_ tanh tanh_": {},
    "add_n bilinear_interp cast cast_ clip clip_ flatten flatten_ gelu multiply multiply_ relu "
    "relu_ scale scale_ shape sigmoid sigmoid_ slice split squeeze squeeze_ sum": _TYPED,
    "add add_": {**_QUANTISABLE, "scale_x": 1.0, "scale_y": 1.0, "scale_out": 1.0},
    "batch_norm batch_norm_": {"fuse_with_relu": False},
    "concat prior_box reshape reshape_": _QUANTISABLE,
    "conv2d conv2d_transpose": _CONVOLUTION,
    "conv2d_transpose_bias": {**_CONVOLUTION, **NO_ACTIVATION, "fuse_relu": False},
    "conv3d lrn": {"is_test": True},
    "depthwise_conv2d": {
        **_CONVOLUTION,
        **_QUANTISABLE,
        **FUSED_CONVOLUTION,
        "fuse_relu": False,
        "fuse_relu_before_depthwise_conv": False,
        "use_addto": False,
    },
    "fusion_gru": {**_TYPED, "scale_data": 1.0, "shift_data": 0.0, "scale_weights": [1.0]},
    "layer_norm prelu": {**_TYPED, "is_test": True},
    "matmul": {**_TYPED, "force_fp32_output": False},
    "matmul_with_flatten": {
        "scale_x": 1.0,
        "scale_y": [1.0],
        "scale_out": 1.0,
        "force_fp32_output": False,
    },
    "pool2d": {**_QUANTISABLE, "is_test": True},
    "relu6": {"threshold": 6.0},
    "softmax softmax_": {**_TYPED, "data_format": "AnyLayout", "is_test": True},
    "swish": {"beta": 1.0},
    "transpose transpose_": {**_TYPED, "data_format": "AnyLayout"},
}
EXTRA_ATTRS = {kind: attrs for kinds, attrs in _EXTRAS.items() for kind in kinds.split()}

# The ops that may run in bf16, and the operands that carry their data.
_DATA_OPERANDS = {
    "bilinear_interp cast cast_ clip clip_ concat conv2d conv2d_transpose conv2d_transpose_bias "
    "fc fusion_gru gelu layer_norm pool2d prelu relu relu_ reshape reshape_ scale scale_ sigmoid "
    "sigmoid_ slice softmax softmax_ split squeeze squeeze_ sum transpose transpose_": (0,),
    "add add_ matmul multiply multiply_": (0, 1),
    "fused_matmul": (0, 1, 2),
    "fused_conv2d": (0, 3),
}
BF16_OPERANDS = {kind: found for kinds, found in _DATA_OPERANDS.items() for kind in kinds.split()}

# These pack or retype their tensors, so they get their conversions from a pass of their own.
SPECIAL_OPS = frozenset({"cast", "cast_", "concat", "split"})

QUANTIZE = "onednn_op.quantize"
DEQUANTIZE = "onednn_op.dequantize"


def data_type(op: Op) -> str | None:
    """The precision that `op` is placed in, or None if it has no such attribute."""
    return op.attrs.get("onednn_data_type") or op.attrs.get("mkldnn_data_type")


def data_operands(op: Op) -> list[int]:
    indices = BF16_OPERANDS.get(op.kind, ())
    return [index for index in indices if index < len(op.inputs) and op.inputs[index] is not None]
