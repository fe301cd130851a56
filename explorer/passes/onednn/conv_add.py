"""Moves an add into the convolution before it, as its bias or as its residual."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.common import is_persistable
from explorer.passes.onednn.convolutions import (
    CONVOLUTIONS,
    fused_convolution,
    lies_along,
    require_fixed_bias,
    shape_of,
)
from explorer.passes.onednn.patterns import chain, either_operand
from explorer.rewrite import Match, Pass, Rule, rule
from explorer.rewrite.facts import Cause


def _bias_rule(kind: str) -> Rule:
    @rule("pd_op.add", paddle_name="ConvBiasFusePattern")
    @either_operand(0, 1)
    def bias_into_conv(add: Op, match: Match, side: int) -> Value:
        """oneDNN adds one number to each channel as it writes a convolution's result.

        Paddle takes any vector for a bias, though `add` lays a vector along the last axis.
        """
        conv, bias = _conv_and_bias(add, side, kind, match)
        shape, result = shape_of(bias), shape_of(conv.output)
        if len(shape) != 1 and not lies_along(1, bias, result[1]):
            wanted = [1, result[1], *[1] * len(result[2:])]
            is_last = conv.attrs["data_format"].endswith("C")
            match.refuse(
                f"{conv.label} has its channels last, and Paddle looks for a bias along axis 1"
                if is_last
                else f"the bias has the shape {shape}, not {wanted}"
            )
        return _with_bias(conv, bias, match)

    return bias_into_conv


@rule("pd_op.add", paddle_name="ConvTransposeBiasFusePattern")
@either_operand(0, 1)
def bias_into_transposed_conv(add: Op, match: Match, side: int) -> Value:
    """oneDNN adds one number to each channel as it writes a transposed convolution's result.

    Paddle takes only a vector, which in NCHW is no bias: `add` lays it along the width.
    """
    conv, bias = _conv_and_bias(add, side, "pd_op.conv2d_transpose", match)
    _require_vector(bias, match)
    return _with_bias(conv, bias, match)


@rule("pd_op.add", paddle_name="FusedConvTransposeAddFusePattern")
def join_transposed_biases(add: Op, match: Match) -> Value:
    """A second bias after a transposed convolution is added to the first."""
    conv, second = _conv_and_bias(add, 0, "onednn_op.conv2d_transpose_bias", match)
    first = conv.operand(2)
    _require_vector(second, match)
    match.require(
        shape_of(first) == shape_of(second),
        f"the two biases have the shapes {shape_of(first)} and {shape_of(second)}",
    )
    match.explain(f"{add.label} moves into {conv.label}: {second.label} is added to its bias.")
    return fused_convolution(match, conv, bias=match.build("add", first, second))


def _residual_rule(kind: str, paddle_name: str) -> Rule:
    @rule("pd_op.add", paddle_name=paddle_name)
    @either_operand(0, 1)
    def residual_into_conv(add: Op, match: Match, side: int) -> Value:
        """oneDNN writes a convolution's result on top of another tensor, which saves the add."""
        (conv,) = chain(match, add.inputs[side], kind)
        residual = add.operand(1 - side)
        shape, result = shape_of(residual), shape_of(conv.output)
        cause = Cause.NO_PATTERN if _is_bias(residual, conv) else Cause.OTHER
        reason = f"the addend has the shape {shape}, not the result's {result}"
        match.require(shape == result, reason, cause=cause)
        layout = conv.attrs["data_format"]
        match.require(layout != "NHWC", f"{conv.label} is in NHWC, not NCHW", conv)
        match.require(not any(conv.inputs[3:]), f"{conv.label} already adds a tensor", conv)
        earlier = conv.attrs.get("fuse_activation")
        match.require(not earlier, f"{conv.label} already applies {earlier}", conv)
        match.explain(f"{conv.label} adds {residual.label} to its result, so {add.label} goes.")
        return fused_convolution(match, conv, residual=residual, fuse_residual_connection=True)

    return residual_into_conv


def _is_bias(addend: Value, conv: Op) -> bool:
    """Such an addend is the bias pass's to explain."""
    return shape_of(addend) != shape_of(conv.output) and conv.kind == "conv2d"


def _conv_and_bias(add: Op, side: int, kind: str, match: Match) -> tuple[Op, Value]:
    (conv,) = chain(match, add.inputs[side], kind)
    bias = add.operand(1 - side)
    if not is_persistable(bias) and bias.shape == conv.output.shape:
        match.refuse("it adds a whole tensor, not a bias", bias.op, Cause.NO_PATTERN)
    require_fixed_bias(bias, match)
    match.require(not side, f"the bias comes first; write the sum as {conv.kind} + bias")
    return conv, bias


def _require_vector(bias: Value, match: Match) -> None:
    shape = shape_of(bias)
    reason = f"the bias has the shape {shape}, and a transposed convolution takes only a vector"
    match.require(len(shape) == 1, reason)


def _with_bias(conv: Op, bias: Value, match: Match) -> Value:
    match.explain(
        f"{match.root.label} moves into {conv.label}, which takes {bias.label}, "
        f"of the shape {shape_of(bias)}, as its bias."
    )
    return fused_convolution(match, conv, bias=bias)


PASSES = [
    Pass(
        "conv2d_bias_fuse_pass",
        [_bias_rule("pd_op.conv2d")],
        "Moves a bias into the convolution before it.",
    ),
    Pass(
        "conv3d_bias_fuse_pass",
        [_bias_rule("pd_op.conv3d")],
        "Moves a bias into the 3D convolution before it.",
    ),
    Pass(
        "conv2d_transpose_bias_fuse_pass",
        [join_transposed_biases, bias_into_transposed_conv],
        "Moves a bias into the transposed convolution before it.",
    ),
    Pass(
        "conv_elementwise_add_onednn_fuse_pass",
        [
            _residual_rule(CONVOLUTIONS[0], "ConvElementwiseAddPattern"),
            _residual_rule(CONVOLUTIONS[1], "FusedConvBiasElementwiseAddPattern"),
        ],
        "Moves the add of a skip connection into the convolution before it.",
    ),
]
