"""Hands each op that has a oneDNN kernel to oneDNN."""

from __future__ import annotations

from explorer.ir import Op
from explorer.passes.onednn_ops import EXTRA_ATTRS
from explorer.rewrite import Match, Pass, rule
from explorer.rewrite.facts import Cause

_FLOATS = ("float32", "bfloat16")
_ACCEPTED_DTYPES = {
    "cast": _FLOATS,
    "cast_": _FLOATS,
    "scale": _FLOATS,
    "scale_": _FLOATS,
    "slice": (*_FLOATS, "int8", "uint8"),
}


@rule("pd_op.*", paddle_name="OneDNNPlacementPattern")
def place_on_onednn(op: Op, match: Match) -> None:
    """An op with a oneDNN kernel moves to that dialect, and gains the kernel's attributes."""
    match.require(
        op.kind in EXTRA_ATTRS, f"oneDNN has no kernel for {op.kind}", cause=Cause.NO_KERNEL
    )
    if op.kind in _ACCEPTED_DTYPES:
        dtype = op.operand(0).dtype
        reason = f"oneDNN's {op.kind} takes no {dtype}"
        match.require(dtype in _ACCEPTED_DTYPES[op.kind], reason, cause=Cause.DTYPE)
    attrs = {**op.attrs, **EXTRA_ATTRS[op.kind]}
    if "is_test" in attrs:
        attrs["is_test"] = True
    match.explain(f"{op.label} has a oneDNN kernel, so it becomes onednn_op.{op.kind}.")
    match.update(op, name=f"onednn_op.{op.kind}", attrs=attrs)


PASS = Pass("onednn_placement_pass", [place_on_onednn], __doc__)
