"""The activations that oneDNN can apply to an op's result before it is written."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from explorer.ir import Op
from explorer.ir.attrs import as_float32
from explorer.ir.traits import base_kind
from explorer.passes.common import note_paddle_fails
from explorer.passes.onednn.patterns import written_number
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
# Paddle has no pattern for these. Rules look at them only to say so, and to name a way out.
_UNFUSED = {
    "silu": "; swish is the same function, and does fuse",
    "hardtanh": "; clip is the same function, and does fuse",
    **dict.fromkeys(("celu", "elu", "logsigmoid", "prelu", "selu", "softplus", "softsign"), ""),
}
ANY_ACTIVATION = (*ACTIVATIONS, *IN_PLACE, *_UNFUSED)


def activation_attrs(
    op: Op, match: Match, exact_gelu: str = "gelu", width: Callable[[float], float] = as_float32
) -> dict[str, Any]:
    """The attributes with which a fused op does the work of `op`.

    Paddle's passes have two names for the gelu that is not approximate: "gelu" and "gelu_erf".
    """
    if op.kind in _UNFUSED:
        match.refuse(f"Paddle cannot fuse {op.kind}{_UNFUSED[op.kind]}")
    name, *given = ACTIVATIONS[base_kind(op.name)]
    numbers = [op.attrs[each] if isinstance(each, str) else each for each in given]
    if name == "gelu":
        name = "gelu_tanh" if op.attrs["approximate"] else exact_gelu
    if name == "clip":
        reason = f"a bound of {op.label} is a tensor, not a plain number"
        numbers = [written_number(match, op, index, reason) for index in (1, 2)]
    alpha, beta = map(width, numbers)
    return {"fuse_activation": name, "fuse_alpha": alpha, "fuse_beta": beta}


def require_not_in_place(op: Op, match: Match) -> None:
    reason = f"{op.label} works in place; {base_kind(op.name)}, without the _, does fuse"
    match.require(op.kind not in IN_PLACE, reason)


def require_rising(op: Op, match: Match) -> None:
    slope = op.attrs.get("negative_slope", 1)
    match.require(slope > 0, f"the slope of {op.label} is {slope:g}, and must be over 0")


def note_slope_crash(op: Op, match: Match) -> None:
    if op.base_kind == "leaky_relu":
        note_paddle_fails(match, "it crashes as it copies the slope of a leaky_relu")


def described(attrs: dict[str, Any]) -> str:
    """The attributes of `activation_attrs`, for a step's sentence."""
    numbers = {name: attrs[name] for name in ("fuse_alpha", "fuse_beta") if attrs[name]}
    settings = [f"{name}={number:.4g}" for name, number in numbers.items()]
    return ", ".join([f'fuse_activation="{attrs["fuse_activation"]}"', *settings])
