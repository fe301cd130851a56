"""Fuses the ops that follow a matmul into the matmul.

oneDNN works in a fixed order: multiply, add the residual, activate, scale, transpose, reshape.
Paddle does not ask whether that is the order in which the ops stood.
"""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.onednn.absorbing import absorb
from explorer.passes.onednn.activations import (
    ACTIVATIONS,
    IN_PLACE,
    activation_attrs,
    described,
    note_slope_crash,
)
from explorer.passes.onednn.patterns import MATMULS, chain, either_operand, written
from explorer.rewrite import Match, Pass, rule

_JOIN_HEADS = [0, 2, 1, 3]


@rule("pd_op.reshape", paddle_name="MatmulTransposeReshapeFusePattern")
def join_heads_into_matmul(reshape: Op, match: Match) -> Value:
    """oneDNN writes a product in any order, so joining the attention heads need make no copy."""
    transpose, matmul = chain(match, reshape.inputs[0], "pd_op.transpose", MATMULS)
    shape, perm = written(match, reshape, "shape"), transpose.attrs["perm"]
    match.require(
        perm == _JOIN_HEADS, f"{transpose.label} has {perm}, not {_JOIN_HEADS}", transpose
    )
    match.require(len(shape) == 3, f"{reshape.label} has {len(shape)} sizes, not 3")
    match.require(
        not matmul.attrs.get("fused_reshape_out"),
        f"{matmul.label} already transposes and reshapes its result",
        matmul,
    )
    match.explain(
        f"{matmul.label} writes its result transposed by {perm} and reshaped to {shape}, "
        f"so {transpose.label} and {reshape.label} go."
    )
    return absorb(match, matmul, fused_transpose_out=perm, fused_reshape_out=shape)


@rule("pd_op.add", paddle_name="MatmulElementwiseAddFusePattern")
@either_operand(0, 1)
def add_into_matmul(add: Op, match: Match, side: int) -> Value:
    """oneDNN adds a tensor, the residual, to the product as it writes it.

    Paddle does not test the addend's shape: it may be one that the kernel cannot add.
    """
    (matmul,) = chain(match, add.inputs[side], MATMULS)
    match.require(not any(matmul.inputs[2:]), f"{matmul.label} already adds a tensor", matmul)
    addend = add.operand(1 - side)
    match.explain(f"{matmul.label} adds {addend.label} to its product itself, so {add.label} goes.")
    return absorb(match, matmul, {2: addend})


@rule(*ACTIVATIONS, *IN_PLACE, paddle_name="MatmulActivationFusePattern")
def activation_into_matmul(activation: Op, match: Match) -> Value:
    """oneDNN applies one activation to the product as it writes it."""
    (matmul,) = chain(match, activation.inputs[0], MATMULS)
    attrs, earlier = activation_attrs(activation, match), matmul.attrs.get("fuse_activation")
    match.require(not earlier, f"{matmul.label} already applies {earlier}", matmul)
    if matmul.kind == "fused_matmul":
        note_slope_crash(activation, match)
    match.explain(f"{activation.label} moves into {matmul.label}: {described(attrs)}.")
    return absorb(match, matmul, **attrs)


PASSES = [
    Pass(
        "matmul_transpose_reshape_fuse_pass",
        [join_heads_into_matmul],
        "Moves a transpose and a reshape after a matmul into the matmul.",
    ),
    Pass(
        "matmul_elementwise_add_fuse_pass",
        [add_into_matmul],
        "Moves an add after a matmul into the matmul.",
    ),
    Pass(
        "matmul_activation_fuse_pass",
        [activation_into_matmul],
        "Moves an activation after a matmul into the matmul.",
    ),
]
