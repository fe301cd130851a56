"""Moves a scale from a matmul's result onto its weight, where constant folding can absorb it."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.common import copy_of_full, factor_of, is_persistable
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.scale", paddle_name="MatmulScaleFusePattern")
def scale_the_weight(scale: Op, match: Match) -> Value:
    """(x · w) × s is x · (w × s)."""
    matmul = match.producer(scale.inputs[0], "pd_op.matmul")
    full = factor_of(scale, match)
    x, weight, bias = matmul.operand(0), matmul.operand(1), scale.attrs["bias"]
    match.require(
        is_persistable(weight), f"the second operand of {matmul.label} is not a weight", weight.op
    )
    match.require(abs(bias) <= 1e-6, f"it also adds {bias:g}, which cannot move onto a weight")
    factor = full.attrs["value"]
    match.explain(f"The ×{factor:g} after {matmul.label} moves onto its weight, {weight.label}.")
    after = scale.attrs["bias_after_scale"]
    scaled = match.build("scale", weight, copy_of_full(full, factor, match), bias_after_scale=after)
    transposes = {name: matmul.attrs[name] for name in ("transpose_x", "transpose_y")}
    return match.build_op("pd_op.matmul", [x, scaled], transposes, [matmul.output.type]).output


PASS = Pass("matmul_scale_fuse_pass", [scale_the_weight], __doc__)
