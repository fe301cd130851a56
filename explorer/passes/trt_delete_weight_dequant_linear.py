"""Deletes each weight's dequantiser, and multiplies its scales into the weight."""

from __future__ import annotations

import numpy as np

from explorer.ir import Op, Value
from explorer.ir.types import with_dtype
from explorer.passes.common import note_paddle_fails
from explorer.passes.delete_weight_dequant_linear import INT8_USERS
from explorer.passes.linear_scales import describe, read_scale
from explorer.rewrite import Match, Pass, rule
from explorer.rewrite.facts import ScaleFact

# The axis that Paddle can scale along, with the ranks that it takes for that.
_RANKS = {0: (4,), 1: (2, 4)}


@rule("pd_op.dequantize_linear", paddle_name="TrtDeleteWeightDequantLinearOpPattern")
def fold_scale_into_weight(dequantize: Op, match: Match) -> Value:
    """TensorRT takes float weights, so the integers become w × scale / (2^(bits−1) − 1)."""
    weight, uses = dequantize.operand(0), dequantize.output.uses
    integers = match.weight(weight)
    for user, _ in uses:
        match.require(
            user.name in INT8_USERS, f"{user.label} is not a convolution or a matmul", user
        )
    scale = read_scale(dequantize, "weight", match)
    shape = [1] * integers.ndim
    if scale.axis is not None:
        shape[scale.axis] = integers.shape[scale.axis]
        if integers.ndim not in _RANKS.get(scale.axis, ()):
            note_paddle_fails(match, f"it cannot scale axis {scale.axis} of {integers.ndim}")
    count = int(np.prod(shape))
    given = len(scale.values)
    match.require(given == count, f"it has {count} channels, but scales for {given}")
    steps = np.array(scale.values, np.float32).reshape(shape) / (2 ** (scale.bits - 1) - 1)
    # Paddle does not ask who else reads the weight. The check does.
    match.set_weight(str(weight.parameter_name), integers.astype(np.float32) * steps)
    if weight.op is not None:
        match.set_types(weight.op, [with_dtype(weight.type, "float32")])
    match.record(ScaleFact(weight.id, scale, tuple((use.op.id, use.operand) for use in uses)))
    match.explain(f"The dequantiser of {weight.label} is multiplied into it: {describe(scale)}.")
    return weight


PASS = Pass(
    "trt_delete_weight_dequant_linear_op_pass", [fold_scale_into_weight], __doc__, precision="int8"
)
