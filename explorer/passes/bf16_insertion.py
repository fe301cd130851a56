"""Surrounds each bf16 op with conversions: a `quantize` per operand, a `dequantize` after."""

from __future__ import annotations

from typing import Any

from explorer.ir import Op
from explorer.passes.conversions import dequantize_for_users, is_quantized, quantize, require_bf16
from explorer.passes.onednn_ops import BF16_OPERANDS, DEQUANTIZE, SPECIAL_OPS, data_operands
from explorer.rewrite import Match, Pass, rule

_ROOTS = [f"onednn_op.{kind}" for kind in BF16_OPERANDS if kind not in SPECIAL_OPS]
_HAS_LAYOUT = {"conv2d", "pool2d", "prelu", "conv2d_transpose", "fused_conv2d"}


@rule(*_ROOTS, paddle_name="CpuBfloat16Pattern")
def quantize_operand(op: Op, match: Match) -> None:
    """A bf16 op needs each of its data operands converted to bfloat16."""
    require_bf16(op, match)
    waiting = [index for index in data_operands(op) if not is_quantized(op.operand(index))]
    match.require(waiting, "its operands are converted already")
    index, inputs = waiting[0], list(op.inputs)
    layout = op.attrs["data_format"] if op.kind in _HAS_LAYOUT else "NCHW"
    inputs[index] = quantize(op.operand(index), match, layout=layout)
    match.explain(f"{op.label} runs in bf16, so a quantize converts its operand {index}.")
    match.update(op, inputs=inputs, attrs=_rebuilt_attrs(op))


@rule(*_ROOTS, paddle_name="CpuBfloat16DequantPattern")
def dequantize_result(op: Op, match: Match) -> None:
    """The readers of a bf16 op's result expect float32."""
    require_bf16(op, match)
    waiting = any(user.name != DEQUANTIZE for user in op.output.users)
    match.require(waiting, "its result is converted already")
    match.explain(f"{op.label} gives bf16, so a dequantize converts its result back to float32.")
    dequantize_for_users(op.output, match)
    match.update(op, attrs=_rebuilt_attrs(op))


def _rebuilt_attrs(op: Op) -> dict[str, Any]:
    # Paddle rebuilds the op from a fixed list of attributes, which leaves out the int8 hints.
    return {key: v for key, v in op.attrs.items() if key not in ("inputs_index", "inputs_scale")}


PASS = Pass("cpu_bfloat16_pass", [quantize_operand, dequantize_result], __doc__)
