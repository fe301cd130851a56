"""Moves an activation into the batch norm, softplus, sum, difference or product before it."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.ir.attrs import Double
from explorer.passes.norm_folding import rebuilt_types
from explorer.passes.onednn.absorbing import absorb
from explorer.passes.onednn.activations import (
    ANY_ACTIVATION,
    activation_attrs,
    described,
    require_not_in_place,
    require_rising,
)
from explorer.passes.onednn.fused_ops import FUSED_ELEMENTWISE, build_fused, settings_of
from explorer.passes.onednn.patterns import chain
from explorer.rewrite import Match, Pass, rule

_ARITHMETIC = tuple(f"pd_op.{kind}" for kind in FUSED_ELEMENTWISE)


@rule(*ANY_ACTIVATION, paddle_name="BatchNormActFusePattern")
def relu_into_norm(relu: Op, match: Match) -> None:
    """oneDNN's batch norm can apply one activation as it writes its result: relu."""
    (norm,) = chain(match, relu.inputs[0], ("pd_op.batch_norm", "pd_op.batch_norm_"))
    match.require(relu.kind == "relu", f"a batch norm takes only a relu, not {relu.label}")
    epsilon = norm.attrs["epsilon"]
    # As a float32, 0.001 is a little over 0.001, so Paddle refuses it here.
    reason = f"the epsilon of {norm.label} is {epsilon:g}, and must be under 0.001"
    match.require(0 <= epsilon <= 0.001, reason, norm)
    is_frozen = norm.attrs["is_test"] and not norm.attrs["trainable_statistics"]
    reason = f"{norm.label} is in training mode; call eval() before exporting"
    match.require(is_frozen, reason, norm)
    match.explain(f"{relu.label} moves into {norm.label}: fuse_with_relu=True.")
    attrs = {**norm.attrs, "fuse_with_relu": True}
    match.update(norm, name=f"onednn_op.{norm.kind}", attrs=attrs, types=rebuilt_types(norm))
    match.replace(relu.output, norm.output)
    match.erase(relu)


@rule(*ANY_ACTIVATION, paddle_name="SoftplusActivationFusePattern")
def activation_into_softplus(activation: Op, match: Match) -> Value:
    """oneDNN applies one activation to a softplus as it writes it, as in tanh(softplus(x))."""
    (softplus,) = chain(match, activation.inputs[0], "pd_op.softplus")
    attrs = activation_attrs(activation, match, width=Double)
    match.explain(f"{activation.label} moves into {softplus.label}: {described(attrs)}.")
    attrs |= settings_of(softplus)
    return build_fused(match, "fused_softplus", softplus.inputs, softplus.output, **attrs)


@rule(*ANY_ACTIVATION, paddle_name="ElementwiseActivationFusePattern")
def activation_into_arithmetic(activation: Op, match: Match) -> Value:
    """oneDNN applies one activation to a sum, a difference or a product as it writes it.

    Paddle does not test the dtype, though the fused op has no kernel for int64 or float64.
    """
    (arithmetic,) = chain(match, activation.inputs[0], _ARITHMETIC)
    attrs = activation_attrs(activation, match, exact_gelu="gelu_erf")
    require_not_in_place(activation, match)
    require_rising(activation, match)
    match.explain(f"{activation.label} moves into {arithmetic.label}: {described(attrs)}.")
    return absorb(match, arithmetic, **attrs)


PASSES = [
    Pass(
        "batch_norm_act_fuse_pass", [relu_into_norm], "Moves a relu into the batch norm before it."
    ),
    Pass(
        "softplus_activation_fuse_pass",
        [activation_into_softplus],
        "Moves an activation into the softplus before it.",
    ),
    Pass(
        "elementwise_act_onednn_fuse_pass",
        [activation_into_arithmetic],
        "Moves an activation into the add, subtract or multiply before it.",
    ),
]
