"""Deletes each weight's dequantiser, leaves the weight as integers, and records its scales."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.common import is_persistable
from explorer.passes.linear_scales import describe, read_scale
from explorer.rewrite import Match, Pass, rule
from explorer.rewrite.facts import ScaleFact

INT8_USERS = {"pd_op.conv2d", "pd_op.conv2d_transpose", "pd_op.depthwise_conv2d", "pd_op.matmul"}


@rule("pd_op.dequantize_linear", paddle_name="DeleteWeightDequantLinearOpPattern")
def delete_weight_dequantiser(dequantize: Op, match: Match) -> Value:
    """An int8 convolution or matmul takes the integer weight and its scales as they are."""
    weight, uses = dequantize.operand(0), dequantize.output.uses
    match.require(is_persistable(weight), f"{weight.label} is not a weight", weight.op)
    match.require(not any(dequantize.inputs[3:]), "it has accumulator and state operands")
    scale = read_scale(dequantize, "weight", match)
    recorded = any(use.op.name in INT8_USERS for use in uses)
    match.record(ScaleFact(weight.id, scale, tuple((u.op.id, u.operand) for u in uses), recorded))
    if recorded:
        match.set_scale(weight, scale)
        match.explain(f"The dequantiser of {weight.label} is deleted; recorded: {describe(scale)}.")
        match.note(
            "The weight still holds integers. The check reads it through the recorded scale, as "
            "an int8 back end would; Paddle's float kernels would not."
        )
    else:
        match.explain(f"The dequantiser of {weight.label} is deleted, and no scale is recorded.")
        match.note(
            f"The scale was lost ({describe(scale)}): Paddle records one only when a convolution "
            "or a matmul reads the weight, so its integers are now read raw."
        )
    return weight


PASS = Pass(
    "delete_weight_dequant_linear_op_pass", [delete_weight_dequantiser], __doc__, precision="int8"
)
