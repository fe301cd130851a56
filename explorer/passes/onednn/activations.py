"""The activations that oneDNN can apply to an op's result before it is written."""

from __future__ import annotations

from typing import Any, NamedTuple

from explorer.ir import Op
from explorer.ir.attrs import as_float32
from explorer.ir.traits import base_kind
from explorer.rewrite import Match


class Activation(NamedTuple):
    """oneDNN's name for an activation, and its two numbers. A string names the op's attribute."""

    name: str
    alpha: float | str = 0.0
    beta: float | str = 0.0


ACTIVATIONS = {
    "abs": Activation("abs"),
    "clip": Activation("clip"),
    "gelu": Activation("gelu"),
    "hardsigmoid": Activation("hard_sigmoid", "slope", "offset"),
    "hardswish": Activation("hard_swish", 1 / 6, 1 / 2),
    "leaky_relu": Activation("leaky_relu", "negative_slope"),
    "mish": Activation("mish"),
    "relu": Activation("relu"),
    "relu6": Activation("relu6", beta=6.0),
    "sigmoid": Activation("sigmoid"),
    "sqrt": Activation("sqrt"),
    "swish": Activation("swish", 1.0),
    "tanh": Activation("tanh"),
}
IN_PLACE = ("abs_", "clip_", "leaky_relu_", "relu_", "sigmoid_", "sqrt_", "tanh_")


def activation_attrs(op: Op, match: Match, exact_gelu: str = "gelu") -> dict[str, Any]:
    """The attributes with which a fused op does the work of `op`.

    Paddle's passes have two names for the gelu that is not approximate: "gelu" and "gelu_erf".
    """
    name, *given = ACTIVATIONS[base_kind(op.name)]
    numbers = [op.attrs[each] if isinstance(each, str) else each for each in given]
    if name == "gelu":
        name = "gelu_tanh" if op.attrs["approximate"] else exact_gelu
    if name == "clip":
        numbers = [_bound(op, index, match) for index in (1, 2)]
    alpha, beta = map(as_float32, numbers)
    return {"fuse_activation": name, "fuse_alpha": alpha, "fuse_beta": beta}


def _bound(clip: Op, index: int, match: Match) -> float:
    source = clip.operand(index).op
    is_number = source is not None and source.name == "pd_op.full"
    match.require(is_number, f"a bound of {clip.label} is a tensor, not a plain number", source)
    return float(match.producer(clip.inputs[index], "pd_op.full").attrs["value"])


def described(attrs: dict[str, Any]) -> str:
    """The attributes of `activation_attrs`, for a step's sentence."""
    numbers = {name: attrs[name] for name in ("fuse_alpha", "fuse_beta") if attrs[name]}
    settings = [f"{name}={number:.4g}" for name, number in numbers.items()]
    return ", ".join([f'fuse_activation="{attrs["fuse_activation"]}"', *settings])
