"""Moves an activation into the convolution before it, or into those that a concat joins."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.ir.traits import COMBINE
from explorer.passes.common import copy_of_full
from explorer.passes.onednn.activations import (
    ANY_ACTIVATION,
    activation_attrs,
    described,
    note_slope_crash,
    require_not_in_place,
    require_rising,
)
from explorer.passes.onednn.convolutions import CONVOLUTIONS, fused_convolution
from explorer.passes.onednn.patterns import chain, part
from explorer.rewrite import Match, Pass, rule
from explorer.rewrite.facts import Cause

# Paddle has no pattern for these. The rule looks at them only to say so.
_OTHER_CONVOLUTIONS = ("conv2d_transpose", "conv2d_transpose_bias", "conv3d", "fused_conv3d")
_MAX_JOINED = 6


@rule(*ANY_ACTIVATION, paddle_name="ConvActivationFusePattern")
def activation_into_conv(activation: Op, match: Match) -> Value:
    """oneDNN applies one activation to a convolution's result as it writes it."""
    (conv,) = chain(match, activation.inputs[0], (*CONVOLUTIONS, *_OTHER_CONVOLUTIONS))
    reason = f"{conv.label} takes no activation: only a conv2d does"
    match.require(conv.name in CONVOLUTIONS, reason, conv)
    attrs = activation_attrs(activation, match, exact_gelu="gelu_erf")
    earlier = conv.attrs.get("fuse_activation")
    match.require(not earlier, f"{conv.label} already applies {earlier}", conv)
    require_rising(activation, match)
    note_slope_crash(activation, match)
    match.explain(f"{activation.label} moves into {conv.label}: {described(attrs)}.")
    return fused_convolution(match, conv, **attrs)


@rule(*ANY_ACTIVATION, paddle_name="NConvConcatActivationFusePattern")
def activation_through_concat(activation: Op, match: Match) -> Value:
    """An activation of joined results is the activation of each, which its convolution applies."""
    concat = part(match, activation.inputs[0], "pd_op.concat")
    combine = part(match, concat.inputs[0], COMBINE)
    convs = [part(match, value, *CONVOLUTIONS) for value in combine.inputs]
    for op in (concat, combine, *convs):
        match.require_no_other_reader(op.output)
    axis = match.producer(concat.inputs[1], "pd_op.full")
    _require_joinable(convs, concat, match)
    require_not_in_place(activation, match)
    attrs = activation_attrs(activation, match, exact_gelu="gelu_erf")
    reason = "the pass throws on convolutions that have taken in a bias or an activation"
    match.require(convs[0].kind == "conv2d", reason, convs[0], Cause.CRASH)
    require_rising(activation, match)
    note_slope_crash(activation, match)
    labels = ", ".join(conv.label for conv in convs)
    match.explain(
        f"{activation.label} moves through {concat.label} into {labels}: {described(attrs)}."
    )
    parts = match.build(COMBINE, *[fused_convolution(match, conv, **attrs) for conv in convs])
    inputs = [parts, copy_of_full(axis, axis.attrs["value"], match)]
    return match.build_op(concat.name, inputs, {}, [concat.output.type]).output


def _require_joinable(convs: list[Op], concat: Op, match: Match) -> None:
    reason = f"{concat.label} joins {len(convs)} convolutions, and the limit is {_MAX_JOINED}"
    match.require(len(convs) <= _MAX_JOINED, reason, concat)
    reason = f"only some of the convolutions that {concat.label} joins have a bias"
    match.require(len({conv.name for conv in convs}) == 1, reason, concat)


PASSES = [
    Pass(
        "conv_activation_onednn_fuse_pass",
        [activation_into_conv],
        "Moves an activation into the convolution before it.",
    ),
    Pass(
        "conv_concat_activation_onednn_fuse_pass",
        [activation_through_concat],
        "Moves an activation after a concat into the convolutions that it joins.",
    ),
]
