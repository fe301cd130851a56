"""Fuses the ops that prepare a matmul's operand into the matmul."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.onednn.absorbing import absorb
from explorer.passes.onednn.patterns import MATMULS, chain, either_operand, pure_factor, written
from explorer.rewrite import Match, Pass, rule


@rule(*MATMULS, paddle_name="ScaleMatmulFusePattern")
@either_operand(1, 0)
def scale_into_matmul(matmul: Op, match: Match, side: int) -> Value:
    """(x × s) · y is (x · y) × s, and oneDNN multiplies as it writes the product."""
    (scale,) = chain(match, matmul.inputs[side], "pd_op.scale")
    factor, alpha = pure_factor(match, scale), matmul.attrs.get("matmul_alpha", 1.0)
    match.require(
        not factor <= 0, f"the factor of {scale.label}, {factor:g}, is not above 0", scale
    )
    match.require(alpha, "it multiplies its product by 0 already")
    match.explain(
        f"{scale.label} multiplies an operand of {matmul.label} by {factor:.4g}, so the product "
        f"is multiplied instead: matmul_alpha={alpha * factor:.4g}."
    )
    return absorb(match, matmul, {side: scale.operand(0)}, matmul_alpha=alpha * factor)


@rule(*MATMULS, paddle_name="ReshapeTransposeMatmulFusePattern")
@either_operand(1, 0)
def split_heads_into_matmul(matmul: Op, match: Match, side: int) -> Value:
    """oneDNN reads an operand in any order, so a reshape and a transpose need make no copy."""
    transpose, reshape = chain(match, matmul.inputs[side], "pd_op.transpose", "pd_op.reshape")
    shape, perm, name = written(match, reshape, "shape"), transpose.attrs["perm"], "xy"[side]
    match.require(2 <= len(shape) <= 4, f"{reshape.label} has {len(shape)} sizes, not 2 to 4")
    match.require(
        not matmul.attrs.get(f"fused_reshape_{name}"),
        f"it already reshapes and transposes its operand {side}",
    )
    match.explain(
        f"{matmul.label} reads its operand {side} as if reshaped to {shape} and transposed by "
        f"{perm}, so {reshape.label} and {transpose.label} go."
    )
    view = {f"fused_reshape_{name}": shape, f"fused_transpose_{name}": perm}
    return absorb(match, matmul, {side: reshape.operand(0)}, **view)


PASSES = [
    Pass(
        "scale_matmul_fuse_pass",
        [scale_into_matmul],
        "Moves a scale before a matmul into the matmul.",
    ),
    Pass(
        "reshape_transpose_matmul_fuse_pass",
        [split_heads_into_matmul],
        "Moves a reshape and a transpose before a matmul into the matmul.",
    ),
]
