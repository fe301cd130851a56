"""Fuses a scale, or an op that only changes a shape, into the op beside it."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.onednn.absorbing import ARITHMETIC, absorb
from explorer.passes.onednn.patterns import MATMULS, chain, pure_factor, written
from explorer.rewrite import Match, Pass, rule

_FC = "onednn_op.fc"
_TRANSPOSES = ("pd_op.transpose", "onednn_op.fused_transpose")

# The ops that each of the three can move into.
_TAKE_A_SCALE = (
    _FC,
    *MATMULS,
    *(f"pd_op.{kind}" for kind in ARITHMETIC),
    *(f"onednn_op.{kind}" for kind in ARITHMETIC.values()),
)
_TAKE_AN_UNSQUEEZE = (*_TRANSPOSES, "pd_op.multiply", "onednn_op.fused_elementwise_mul")
_TAKE_A_RESHAPE = (_FC, *_TRANSPOSES)


@rule("pd_op.transpose", paddle_name="SqueezeTransposePattern")
def squeeze_into_transpose(transpose: Op, match: Match) -> Value:
    """A squeeze moves no data, so the transpose after it can drop the axes itself."""
    (squeeze,) = chain(match, transpose.inputs[0], "pd_op.squeeze")
    axes = written(match, squeeze, "axis")
    match.require(axes, f"{squeeze.label} does not name its axes", squeeze)
    match.require(transpose.attrs["perm"], "it transposes a single number")
    match.explain(f"{squeeze.label} moves into {transpose.label}: fused_squeeze2_axes={axes}.")
    return absorb(match, transpose, {0: squeeze.operand(0)}, fused_squeeze2_axes=axes)


@rule("pd_op.scale", paddle_name="OperatorScaleFusePattern")
def scale_into_producer(scale: Op, match: Match) -> Value:
    """oneDNN multiplies a result by one number as it writes it.

    Paddle forgets to test whether an fc has that number already, so a second overwrites the first.
    """
    (op,) = chain(match, scale.inputs[0], _TAKE_A_SCALE)
    factor, earlier = pure_factor(match, scale), op.attrs.get("fused_output_scale", 1)
    match.require(earlier == 1 or op.name == _FC, f"{op.label} already scales by {earlier:.4g}", op)
    if earlier != 1:
        match.note(f"Paddle overwrites the factor {earlier:.4g} that {op.label} applied.")
    match.explain(f"{scale.label} moves into {op.label}: fused_output_scale={factor:.4g}.")
    return absorb(match, op, fused_output_scale=factor)


@rule("pd_op.unsqueeze", paddle_name="OperatorUnsqueezeFusePattern")
def unsqueeze_into_producer(unsqueeze: Op, match: Match) -> Value:
    """An unsqueeze moves no data, so the op before it can add the axes itself."""
    (op,) = chain(match, unsqueeze.inputs[0], _TAKE_AN_UNSQUEEZE)
    axes = written(match, unsqueeze, "axis")
    match.require(not op.attrs.get("fused_unsqueeze2_axes"), f"{op.label} already adds axes", op)
    match.explain(f"{unsqueeze.label} moves into {op.label}: fused_unsqueeze2_axes={axes}.")
    return absorb(match, op, fused_unsqueeze2_axes=axes)


@rule("pd_op.reshape", paddle_name="OperatorReshapeFusePattern")
def reshape_into_producer(reshape: Op, match: Match) -> Value:
    """A reshape moves no data, so the op before it can give its result the new shape."""
    (op,) = chain(match, reshape.inputs[0], _TAKE_A_RESHAPE)
    shape = written(match, reshape, "shape")
    match.require(0 not in shape, f"the shape {shape} copies a size with 0: write the size, or -1")
    is_reshaped = op.attrs.get("fused_reshape2_shape") or op.attrs.get("fused_unsqueeze2_axes")
    match.require(not is_reshaped, f"{op.label} already changes the shape of its result", op)
    match.explain(f"{reshape.label} moves into {op.label}: fused_reshape2_shape={shape}.")
    # Paddle's other patterns write "fp32" here, which means the same.
    untyped = {"output_data_type": ""} if op.kind == "transpose" else {}
    return absorb(match, op, None, fused_reshape2_shape=shape, **untyped)


PASSES = [
    Pass(
        "squeeze_transpose_onednn_fuse_pass",
        [squeeze_into_transpose],
        "Moves a squeeze into the transpose after it.",
    ),
    Pass(
        "operator_scale_onednn_fuse_pass",
        [scale_into_producer],
        "Moves a scale into the fc, matmul or arithmetic op before it.",
    ),
    Pass(
        "operator_unsqueeze_onednn_fuse_pass",
        [unsqueeze_into_producer],
        "Moves an unsqueeze into the transpose or multiply before it.",
    ),
    Pass(
        "operator_reshape_onednn_fuse_pass",
        [reshape_into_producer],
        "Moves a reshape into the fc or transpose before it.",
    ),
]
