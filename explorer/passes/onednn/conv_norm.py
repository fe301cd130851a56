"""Folds a batch norm into the filter and the bias of the convolution before it.

Paddle does not test that the norm is in inference mode, or that the two have one layout.
"""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.ir.attrs import ADVICE
from explorer.passes.common import note_paddle_fails
from explorer.passes.norm_folding import (
    length,
    norm_factors,
    norm_shift,
    require_foldable,
    require_same_channels,
    reshaped,
)
from explorer.passes.onednn.convolutions import (
    fused_convolution,
    lies_along,
    require_fixed_bias,
    shape_of,
)
from explorer.passes.onednn.patterns import chain
from explorer.rewrite import Match, Pass, rule

_NORMS = ("pd_op.batch_norm_", "pd_op.batch_norm")


@rule(*_NORMS, paddle_name="Conv2dBnOneDNNFusePattern")
def norm_into_conv(norm: Op, match: Match) -> None:
    """norm(conv(x, w)) is conv(x, w × k) + (bias − mean × k), with k = scale / √(variance + ε)."""
    (conv,) = chain(match, norm.inputs[0], "pd_op.conv2d")
    _require_known_forms(conv, norm, match)
    require_foldable(norm, match)
    require_same_channels(conv, norm, match)
    k = norm_factors(norm, match)
    filter_ = match.build("multiply", conv.operand(1), reshaped(k, (length(k), 1, 1, 1), match))
    _finish(conv, filter_, norm_shift(norm, k, match), match)


@rule(*_NORMS, paddle_name="Conv2dBiasBnOneDNNFusePattern")
def bias_and_norm_into_conv(norm: Op, match: Match) -> None:
    """norm(conv(x, w) + b) is conv(x, w × k) + ((b − mean) × k + bias)."""
    add, conv = chain(match, norm.inputs[0], "pd_op.add", "pd_op.conv2d")
    _require_known_forms(conv, norm, match)
    b, channels = add.operand(1), length(norm.operand(1))
    require_fixed_bias(b, match)
    shape, axis = shape_of(b), -1 if conv.attrs["data_format"] == "NHWC" else 1
    fits = shape == [1] or (len(shape) > 1 and lies_along(axis, b, channels))
    wanted = [1, channels, 1, 1] if axis == 1 else [1, 1, 1, channels]
    match.require(fits, f"the bias has the shape {shape}, not {wanted}", add)
    require_foldable(norm, match)
    require_same_channels(conv, norm, match)
    k, b = norm_factors(norm, match), reshaped(b, (max(shape),), match)
    filter_ = match.build("multiply", conv.operand(1), reshaped(k, (channels, 1, 1, 1), match))
    _finish(conv, filter_, norm_shift(norm, k, match, b), match)


@rule(*_NORMS, paddle_name="Conv2dTransposeBnOneDNNFusePattern")
def norm_into_transposed_conv(norm: Op, match: Match) -> Value:
    """A batch norm scales each output channel of the filter by k, and adds bias − mean × k."""
    (conv,) = chain(match, norm.inputs[0], "pd_op.conv2d_transpose")
    _require_known_forms(conv, norm, match)
    return _folded_transposed(conv, norm, None, match)


@rule(*_NORMS, paddle_name="Conv2dTransposeEltwiseBnOneDNNFusePattern")
def shift_and_norm_into_transposed_conv(norm: Op, match: Match) -> Value:
    """One number b, added between a transposed convolution and its batch norm, folds with them."""
    add, conv = chain(match, norm.inputs[0], "pd_op.add", "pd_op.conv2d_transpose")
    _require_known_forms(conv, norm, match)
    b = add.operand(1)
    require_fixed_bias(b, match)
    match.require(
        shape_of(b) == [1],
        f"{conv.label} has a bias of the shape {shape_of(b)}, and only one of [1] folds; "
        "a batch norm makes a bias needless, so leave it out",
        add,
    )
    return _folded_transposed(conv, norm, b, match)


def _require_known_forms(conv: Op, norm: Op, match: Match) -> None:
    match.require(
        norm.kind == "batch_norm_",
        "Paddle folds only batch_norm_, the form that paddle.nn.BatchNorm2D exports",
    )
    is_half = conv.operand(1).dtype == "float16"
    match.require(not is_half, f"the filter of {conv.label} is float16, not float32", conv)


def _explain(match: Match) -> None:
    norm, *between, conv = match.matched
    moved = " and ".join(op.label for op in (*between, norm))
    match.explain(
        f"{moved} {'move' if between else 'moves'} into {conv.label}: its filter, "
        f"{conv.operand(1).label}, is scaled for each of {length(norm.operand(1))} channels, "
        "and it gains a bias."
    )


def _finish(conv: Op, filter_: Value, bias: Value, match: Match) -> None:
    # Unlike the other fusions, these copy every attribute, and so keep a recorded int8 scale.
    scale = {name: conv.attrs[name] for name in sorted(ADVICE & conv.attrs.keys())}
    fused = fused_convolution(match, conv, filter_=filter_, bias=bias, **scale)
    _explain(match)
    match.replace(match.root.output, fused)
    for op in match.matched:
        match.erase(op)


def _folded_transposed(conv: Op, norm: Op, addend: Value | None, match: Match) -> Value:
    # Paddle means to refuse an epsilon over 0.001, but tests its logical negation.
    match.require(norm.attrs["epsilon"] != 0, "its epsilon is 0")
    require_same_channels(conv, norm, match)
    _explain(match)
    k = norm_factors(norm, match)
    filter_, bias = _scaled_transposed_filter(conv, k, match), norm_shift(norm, k, match, addend)
    # Paddle's pattern has one name for both ops' layouts, and the norm's wins.
    layout = norm.attrs["data_format"]
    return fused_convolution(match, conv, filter_=filter_, bias=bias, data_format=layout)


def _scaled_transposed_filter(conv: Op, k: Value, match: Match) -> Value:
    """The filter is [in, out / groups, height, width]. Paddle scales it along a new first axis.

    With groups it swaps the wrong two axes, and so scales the input channels.
    """
    filter_, groups = conv.operand(1), conv.attrs["groups"]
    inputs, outputs, *window = shape = shape_of(filter_)
    if groups > 1 and inputs != length(k):
        note_paddle_fails(match, f"it multiplies {inputs} input channels by {length(k)} factors")
        grouped = reshaped(filter_, (groups, inputs // groups, outputs, *window), match)
        factors = reshaped(k, (groups, 1, outputs, 1, 1), match)
        return reshaped(match.build("multiply", grouped, factors), tuple(shape), match)
    perm = [0, 2, 1, 3] if groups > 1 else [1, 0, 2, 3]
    turned = match.build("transpose", filter_, perm=perm)
    scaled = match.build("multiply", turned, reshaped(k, (length(k), 1, 1, 1), match))
    return match.build("transpose", scaled, perm=perm)


PASSES = [
    Pass(
        "conv2d_bn_onednn_fuse_pass",
        [norm_into_conv],
        "Folds a batch norm into the convolution before it.",
    ),
    Pass(
        "conv2d_bias_bn_onednn_fuse_pass",
        [bias_and_norm_into_conv],
        "Folds a bias and a batch norm into the convolution before them.",
    ),
    Pass(
        "conv2d_transpose_bn_fuse_pass",
        [norm_into_transposed_conv],
        "Folds a batch norm into the transposed convolution before it.",
    ),
    Pass(
        "conv2d_transpose_bias_bn_fuse_pass",
        [shift_and_norm_into_transposed_conv],
        "Folds one added number and a batch norm into the transposed convolution before them.",
    ),
]
