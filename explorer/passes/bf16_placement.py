"""Chooses the oneDNN ops that will run in bfloat16."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.ir.types import dtypes_of
from explorer.passes.bf16_neighbours import crashes_paddle, float32_among
from explorer.passes.common import note_paddle_fails
from explorer.passes.onednn_ops import BF16_OPERANDS, data_operands, data_type
from explorer.rewrite import Match, Pass, rule
from explorer.rewrite.facts import Cause, Decision

_MARKS: dict[str | None, Cause] = {"bfloat16": Cause.PLACED, "int8": Cause.INT8}
_SHAPE_OPERANDS = {"reshape": (1,), "reshape_": (1,), "slice": (1, 2)}


@rule("onednn_op.*", paddle_name="OneDNNBf16PlacementPattern")
def place_in_bf16(op: Op, match: Match) -> None:
    """An op on Paddle's bf16 list whose data is float32 is marked to run in bfloat16."""
    unlisted, marked = f"{op.kind} is not on Paddle's bf16 list", data_type(op)
    match.require(op.kind in BF16_OPERANDS, unlisted, cause=Cause.NOT_LISTED)
    match.require_work(
        marked == "float32", f"it is already {marked}", _MARKS.get(marked, Cause.OTHER)
    )
    match.require(not op.attrs.get("use_quantizer"), "it is marked for int8", cause=Cause.INT8)
    if op.kind in ("scale", "scale_"):
        match.require(
            not op.attrs["bias_after_scale"], "Paddle skips a scale that adds its bias last"
        )
    for index in data_operands(op):
        value = op.operand(index)
        dtype = next((d for d in dtypes_of(value.type) if d != "float32"), None)
        match.require(
            dtype is None, f"operand {index} is {dtype}, not float32", value.op, Cause.DTYPE
        )
    for index in _SHAPE_OPERANDS.get(op.kind, ()):
        shape = op.operand(index)
        match.require(_is_known(shape), _why_unknown(shape, index), shape.op)
    match.require(
        op.label not in match.pins, "it is pinned to float32 by the user", cause=Cause.PINNED
    )
    if crashes_paddle(op):
        note_paddle_fails(match, f"it crashes because {op.label} reads a loop variable")
    match.explain(f"{op.label} is on the bf16 list and its data is float32: it is placed in bf16.")
    _decide(op, "bfloat16", "it is on Paddle's bf16 list and its data is float32", match)


@rule("onednn_op.*", paddle_name="RemoveOrphanedPattern")
def revert_orphan(op: Op, match: Match) -> None:
    """A lone bf16 op between float32 neighbours would gain less than its conversions cost."""
    match.require(
        op.kind in BF16_OPERANDS and data_type(op) == "bfloat16",
        f"{op.label} is not placed in bf16",
    )
    producer = float32_among(op.operand(index).op for index in data_operands(op))
    user = float32_among(user for value in op.outputs for user in value.users)
    if producer is None:
        match.refuse("no op before it runs in float32")
    match.require(user or op.is_unused, "no op after it runs in float32")
    reason = f"it is an orphan between {producer.label} and {user.label if user else 'the end'}"
    match.explain(f"{op.label} goes back to float32: {reason}, which run in float32.")
    _decide(op, "float32", reason, match)


def _is_known(shape: Value) -> bool:
    """Paddle asks only that one size be known, and takes a constant -1 for an unknown one."""
    source = shape.op
    match source and source.name:
        case "pd_op.full_int_array" if source:
            return any(size != -1 for size in source.attrs["value"])
        case "pd_op.full" if source:
            return bool(source.attrs["value"] != -1)
        case "pd_op.shape" | "pd_op.shape64" if source:
            return any(size != -1 for size in source.operand(0).shape or ())
        case "pd_op.stack" | "pd_op.concat" if source:
            parts = source.operand(0).op
            return parts is not None and any(_is_known(part) for part in parts.inputs if part)
    return False


def _why_unknown(shape: Value, index: int) -> str:
    if shape.op is not None and shape.op.name == "pd_op.full_int_array":
        return f"Paddle takes the constant -1 in operand {index} for an unknown size"
    return f"operand {index} is known only at run time"


def _decide(op: Op, precision: str, reason: str, match: Match) -> None:
    # The attribute has an old and a new name. Paddle spells float32 as "" under the new one.
    marks = {"mkldnn_data_type": precision, "onednn_data_type": precision.replace("float32", "")}
    match.update(op, attrs={key: marks.get(key, value) for key, value in op.attrs.items()})
    match.record(Decision(op.id, precision, reason, _MARKS.get(precision, Cause.ORPHAN)))


PASS = Pass(
    "cpu_bfloat16_placement_pass", [place_in_bf16, revert_orphan], __doc__, precision="bf16"
)
