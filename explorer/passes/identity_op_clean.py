"""Removes ops that do nothing at inference, and joins chains of scales and of casts."""

from __future__ import annotations

import numpy as np

from explorer.ir import Op, Value
from explorer.ir.attrs import as_float32
from explorer.passes.common import copy_of_full, factor_of
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.scale", paddle_name="RemoveUselessScalePattern")
def drop_unit_scale(scale: Op, match: Match) -> Value:
    """Multiplying by 1 and adding 0 changes nothing."""
    factor, bias = factor_of(scale, match).attrs["value"], scale.attrs["bias"]
    match.require(factor == 1, f"it multiplies by {factor:g}, not by 1")
    match.require(bias == 0, f"it adds {bias:g}, not 0")
    match.explain(f"{scale.label} multiplies by 1 and adds 0, so it is dropped.")
    return scale.operand(0)


@rule("pd_op.scale", paddle_name="RemoveRedundantScalePattern")
def join_scales(outer: Op, match: Match) -> Value:
    """Two scales in a row are one scale."""
    inner = match.producer(outer.inputs[0], "pd_op.scale")
    second, first = factor_of(outer, match), factor_of(inner, match)
    factor = as_float32(first.attrs["value"] * second.attrs["value"])
    bias = _apply(outer, second, _apply(inner, first, np.float32(0)))
    match.explain(
        f"Two scales become one: ×{first.attrs['value']:g} then ×{second.attrs['value']:g} "
        f"is ×{factor:g}" + (f", plus {bias:g}." if bias else ".")
    )
    return match.build(
        "pd_op.scale", inner.inputs[0], copy_of_full(first, factor, match), bias=bias
    )


def _apply(scale: Op, full: Op, x: np.float32) -> np.float32:
    factor, bias = float(full.attrs["value"]), np.float32(scale.attrs["bias"])
    if scale.attrs["bias_after_scale"]:
        return np.float32(float(x) * factor + float(bias))
    return np.float32(float(x + bias) * factor)


@rule("pd_op.cast", paddle_name="RemoveUselessCastPattern")
def drop_same_cast(cast: Op, match: Match) -> Value:
    """A cast to the type that a tensor already has changes nothing."""
    source, target = cast.operand(0).dtype, cast.output.dtype
    match.require(source == target, f"it turns {source} into {target}")
    match.explain(f"{cast.label} turns {source} into {source}, so it is dropped.")
    return cast.operand(0)


@rule("pd_op.concat", paddle_name="RemoveUselessConcatPattern")
def drop_single_concat(concat: Op, match: Match) -> Value:
    """Concatenating one tensor gives that tensor."""
    parts = match.producer(concat.inputs[0], "builtin.combine")
    match.require(len(parts.inputs) == 1, f"it joins {len(parts.inputs)} tensors, not one")
    match.explain(f"{concat.label} joins a single tensor, so it is dropped.")
    return parts.operand(0)


@rule("pd_op.cast", paddle_name="RemoveRedundantCastPattern")
def join_casts(outer: Op, match: Match) -> Value:
    """Two casts in a row are taken to be one."""
    inner = match.producer(outer.inputs[0], "pd_op.cast")
    source, middle, target = inner.operand(0).dtype, inner.attrs["dtype"], outer.attrs["dtype"]
    # Paddle forgets that int8, uint8 and int16 lose values too. The check shows what that costs.
    match.require(
        middle not in ("int32", "int64", "bool"), f"the cast to {middle} may lose values", inner
    )
    match.explain(f"Two casts become one: {source} → {middle} → {target} is {source} → {target}.")
    return match.build("pd_op.cast", inner.inputs[0], dtype=target)


@rule("pd_op.dropout", paddle_name="DeleteDropoutOpPattern")
def drop_dropout(dropout: Op, match: Match) -> Value:
    """A dropout that scaled its output in training passes its input through at inference."""
    rate = _inference_rate(dropout, match)
    mode = dropout.attrs["mode"]
    match.require(mode == "upscale_in_train", f"its mode, {mode}, scales at inference")
    match.explain(f"{dropout.label} (rate {rate:g}) does nothing at inference, so it is dropped.")
    return dropout.operand(0)


@rule("pd_op.dropout", paddle_name="ReplaceDropoutWithScalePattern")
def dropout_to_scale(dropout: Op, match: Match) -> Value:
    """A dropout that did not scale in training multiplies by 1 − rate at inference."""
    rate = _inference_rate(dropout, match)
    mode = dropout.attrs["mode"]
    match.require(mode != "upscale_in_train", f"its mode, {mode}, does not scale at inference")
    match.explain(f"{dropout.label} (rate {rate:g}) is ×{1 - rate:g} at inference: a scale.")
    return match.build("pd_op.scale", dropout.inputs[0], match.build("full", value=1 - rate))


def _inference_rate(dropout: Op, match: Match) -> float:
    match.require(len(dropout.inputs) == 3, "its rate is not an operand")
    match.require(dropout.inputs[1] is None, "it has a seed tensor")
    rate = match.producer(dropout.inputs[2], "pd_op.full")
    match.require(dropout.attrs["is_test"], "it is in training mode")
    return float(rate.attrs["value"])


PASS = Pass(
    "identity_op_clean_pass",
    [
        drop_unit_scale,
        join_scales,
        drop_same_cast,
        drop_single_concat,
        join_casts,
        drop_dropout,
        dropout_to_scale,
    ],
    __doc__,
)
