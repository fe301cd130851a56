"""Makes a fully connected op, `fc`, of a matmul and its bias, and fuses activations into it."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.onednn.absorbing import absorb, build_in_place_of
from explorer.passes.onednn.activations import ACTIVATIONS, IN_PLACE, activation_attrs, described
from explorer.passes.onednn.patterns import (
    chain,
    either_operand,
    part,
    written,
)
from explorer.rewrite import Match, Pass, rule

_FLOATS = ("float16", "float32", "float64")


@rule("pd_op.add", paddle_name="MatmulAddPattern")
def matmul_and_bias_to_fc(add: Op, match: Match) -> Value:
    """x · w + bias is a fully connected layer, if w is a matrix and the bias is one row."""
    (matmul,) = chain(match, add.inputs[0], "pd_op.matmul")
    bias = add.operand(1)
    _require_dense_layer(matmul, bias, match)
    match.explain(
        f"{matmul.label} and {add.label} become one fc, with the weight "
        f"{matmul.operand(1).label} and the bias {bias.label}."
    )
    return _fc(matmul, bias, match)


@rule("pd_op.relu", paddle_name="MatmulAddActPattern")
def relu_into_fc(relu: Op, match: Match) -> Value:
    """Paddle's own fc knows one activation: relu."""
    (fc,) = chain(match, relu.inputs[0], "pd_op.fc")
    earlier = fc.attrs["activation_type"]
    match.require(not earlier, f"{fc.label} already applies {earlier}", fc)
    match.explain(f'{relu.label} moves into {fc.label}: activation_type="relu".')
    attrs = {key: fc.attrs[key] for key in ("in_num_col_dims", "padding_weights")}
    return build_in_place_of(match, fc, fc.name, [*fc.inputs], activation_type="relu", **attrs)


@rule("pd_op.add", paddle_name="MatmulReshapeElementwiseAddFusePattern")
@either_operand(0, 1)
def flattened_matmul_to_fc(add: Op, match: Match, side: int) -> Value:
    """A matmul of reshaped operands, reshaped again and given a bias, is a fully connected layer.

    Paddle drops the last reshape and puts nothing in its place, so the result may change shape.
    """
    reshape = part(match, add.inputs[side], "pd_op.reshape")
    matmul = part(match, reshape.inputs[0], "pd_op.matmul")
    x, weight = (part(match, operand, "pd_op.reshape") for operand in matmul.inputs)
    for op in (reshape, matmul, x, weight):
        match.require_no_other_reader(op.output)
    shape, *_ = (written(match, op, "shape") for op in (reshape, x, weight))
    match.require(len(x.operand(0).shape or ()) > 1, f"{x.label} reads a vector", x)
    bias = add.operand(1 - side)
    _require_dense_layer(matmul, bias, match)
    match.explain(
        f"{matmul.label} and {add.label} become one fc with the bias {bias.label}, and "
        f"{reshape.label} to {shape} between them is dropped."
    )
    return _fc(matmul, bias, match)


def _require_dense_layer(matmul: Op, bias: Value, match: Match) -> None:
    x, weight = (list(matmul.operand(index).shape or ()) for index in (0, 1))
    dtype, second = matmul.operand(1).dtype, f"the second operand of {matmul.label}"
    match.require(len(weight) == 2, f"{second} has {len(weight)} axes, not 2", matmul)
    match.require(dtype in _FLOATS, f"{second} is {dtype}", matmul)
    match.require(len(x) > 1, f"the first operand of {matmul.label} is a vector", matmul)
    for key in ("transpose_x", "transpose_y"):
        match.require(not matmul.attrs[key], f"{matmul.label} has {key}=True", matmul)
    match.require(
        x[-1] == weight[0], f"{matmul.label} declares {x[-1]} columns for {weight[0]} rows", matmul
    )
    shape, row = list(bias.shape or ()), weight[1:]
    match.require(
        shape in (row, [1, *row]), f"the addend's shape is {shape}, not {row} or {[1, *row]}"
    )


def _fc(matmul: Op, bias: Value, match: Match) -> Value:
    batch_axes = len(matmul.operand(0).shape or ()) - 1
    attrs = {"in_num_col_dims": batch_axes, "activation_type": "", "padding_weights": False}
    return build_in_place_of(match, matmul, "pd_op.fc", [*matmul.inputs, bias], **attrs)


@rule("pd_op.fc", paddle_name="FcOneDNNEnablePattern")
def fc_to_onednn(fc: Op, match: Match) -> Value:
    """oneDNN's fc can take on more than Paddle's own. It reads four axes as an image of 1×1."""
    shape, activation = list(fc.operand(0).shape or ()), fc.attrs["activation_type"]
    match.require(
        len(shape) != 4 or shape[2:] == [1, 1],
        f"its input, {shape}, has four axes: oneDNN's fc takes two or three",
    )
    match.require(activation in ("", "relu"), f"oneDNN's fc does not know {activation}")
    match.explain(f"{fc.label}, whose input has {len(shape)} axes, becomes onednn_op.fc.")
    return absorb(match, fc)


@rule(*ACTIVATIONS, *IN_PLACE, paddle_name="FusedFcActivationFusePattern")
def activation_into_fc(activation: Op, match: Match) -> Value:
    """oneDNN applies an activation to the result of an fc as it writes it.

    Paddle does not test whether one is fused already, so a second overwrites the first.
    """
    (fc,) = chain(match, activation.inputs[0], "onednn_op.fc")
    attrs = activation_attrs(activation, match)
    if earlier := fc.attrs["fuse_activation"]:
        match.note(f"Paddle overwrites the {earlier} that {fc.label} applied.")
    match.explain(f"{activation.label} moves into {fc.label}: {described(attrs)}.")
    return absorb(match, fc, **attrs)


PASSES = [
    Pass(
        "matmul_add_act_fuse_pass",
        [matmul_and_bias_to_fc, relu_into_fc],
        "Makes one fc of a matmul, its bias and a relu.",
    ),
    Pass(
        "matmul_reshape_add_fuse_pass",
        [flattened_matmul_to_fc],
        "Makes an fc of a matmul between reshapes, and its bias.",
    ),
    Pass("fc_onednn_enable_pass", [fc_to_onednn], "Hands each fc to oneDNN."),
    Pass(
        "fc_activation_fuse_pass",
        [activation_into_fc],
        "Moves an activation after an fc into the fc.",
    ),
]
