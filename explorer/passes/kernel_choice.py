"""Which kernels Paddle 3.3.1's CPU build has, as far as lowering depends on that."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.executor.signature import signature_of
from explorer.ir import Op, Use
from explorer.ir.traits import COMBINE, LAYOUT, base_kind
from explorer.ir.types import dtypes_of

# The dtypes of oneDNN's kernels. Those of any other op are float32 and bfloat16.
_DTYPES = {
    "batch_norm conv3d gaussian lrn pad round stack": "float32",
    "bilinear_interp pad3d": "float32 bfloat16 float16",
    "add concat conv2d depthwise_conv2d fc matmul matmul_with_flatten multiply pool2d scale shape "
    "slice split split_with_num subtract transpose": "float32 bfloat16 int8 uint8",
    "fusion_gru": "float32 bfloat16 uint8",
    "nearest_interp": "float32 bfloat16 float16 int8 uint8",
    "prior_box": "float32 float64 int8 uint8",
}
_ONEDNN_DTYPES = {kind: row.split() for kinds, row in _DTYPES.items() for kind in kinds.split()}
_NO_PLAIN_FORM = ("fused_", "quantize", "dequantize", "requantize")
NO_ONEDNN_DTYPES = ("float64", "int16", "int32", "int64", "bool")
# With such a dtype, these have no kernel at all.
ONLY_ONEDNN = (
    "conv2d_transpose_bias",
    *(f"fused_{kind}" for kind in ("conv2d", "conv3d", "matmul", "softplus", "transpose")),
)

_ONLY_ONEDNN_HAS_BF16 = """
    abs abs_ add add_ clip clip_ conv2d conv2d_transpose depthwise_conv2d divide
    divide_ elu elu_ exp exp_ gelu hardswish layer_norm leaky_relu leaky_relu_ log_softmax matmul
    matmul_with_flatten max mean min mish pad3d pool2d prelu relu relu_ relu6 shape shuffle_channel
    sigmoid sigmoid_ softmax softmax_ softplus sqrt sqrt_ swish tanh tanh_
"""
ONLY_ONEDNN_HAS_BF16 = _ONLY_ONEDNN_HAS_BF16.split()

# These ops have no kernel, so they read a tensor in any layout.
_NO_KERNEL = ("pd_op.if", "pd_op.while", "pd_op.assert", "pd_op.select_input", LAYOUT)
# The operand that an op only writes to.
_UNREAD = {"assign_out_": 1, "assign_value_": 0, "full_": 0, "rnn": 4, "rnn_": 4}


def kernel_dtype(op: Op) -> str | None:
    """That of the first operand, or of the result if the op makes a tensor from nothing."""
    source = op.output if op.kind in ("full", "gaussian") else op.inputs[0]
    return next(iter(dtypes_of(source.type)), None) if source else None


def has_onednn_kernel(kind: str, dtype: str | None) -> bool:
    dtypes = _ONEDNN_DTYPES.get(base_kind(kind), ("float32", "bfloat16"))
    return kind.startswith(_NO_PLAIN_FORM) or dtype in dtypes


def _is_setting(op: Op, index: int) -> bool:
    """A scale's factor, say, is read as a number and so in any layout."""
    signature = signature_of(f"pd_op.{op.base_kind}")
    slots = signature.slots if signature else ()
    return index < len(slots) and slots[index].setting_dtype is not None


def plain_operands(op: Op) -> Iterator[Use]:
    """Where `op` reads a tensor that must be in the plain layout, itself or through a list."""
    if op.name in _NO_KERNEL:
        return
    for index, value in enumerate(op.inputs):
        if value is None or index == _UNREAD.get(op.kind) or _is_setting(op, index):
            continue
        if value.op and value.op.name == COMBINE:
            yield from (Use(value.op, at) for at, item in enumerate(value.op.inputs) if item)
        elif value.dtype:
            yield Use(op, index)
