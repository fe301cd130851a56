"""Which values are in oneDNN's layout, and whether changing one to the plain layout copies it."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.ir.op import SHARES_MEMORY
from explorer.ir.traits import COMBINE
from explorer.rewrite import Match

# These give the plain order, whatever they read. Any other op keeps that of its first operand.
_PLAIN = "fc flatten fused_matmul fused_transpose matmul reshape shape slice squeeze transpose"


def onednn_source(value: Value | None) -> Op | None:
    """The oneDNN op whose layout `value` has. Lists and loops hand a layout on."""
    while value is not None:
        op = value.op or value.block.parent
        if op is None or op.name.startswith("onednn_op."):
            return op
        if op.name == "pd_op.while":
            value = op.inputs[1 + (op.outputs if value.op else value.block.args).index(value)]
        elif op.name in ("builtin.split", "builtin.slice"):
            index, value = op.attrs.get("index", op.outputs.index(value)), op.operand(0)
            if value.op and value.op.name == COMBINE:
                value = value.op.inputs[index]
        else:
            break
    return None


def is_channels_last(op: Op) -> bool:
    return op.attrs.get("data_format") in ("NHWC", "NDHWC")


def reordering_op(value: Value | None) -> Op | None:
    """The op that stored `value`, or what it is computed from, in an order of oneDNN's own."""
    while (op := onednn_source(value)) and op.base_kind not in _PLAIN.split():
        if "conv" in op.kind:
            # It likes its channels last, which in NHWC is the plain order.
            return None if is_channels_last(op) else op
        value = next(iter(op.inputs), None)
        if value and value.op and value.op.name == COMBINE:
            value = value.op.inputs[0]
    return None


def mark_shared_memory(layout: Op, writer: Op, match: Match) -> None:
    """`writer` overwrites the result of `layout`, which is a copy only if it had to reorder."""
    source = layout.operand(0)
    if source.has_one_use and source.block is layout.block:
        return
    if cause := reordering_op(source):
        match.note(
            f"{source.label} is read again, so {writer.label} is safe only if {layout.label} "
            f"copies it. It is taken to, since {cause.label} usually leaves its result in "
            "another order. That depends on the CPU, and backend='paddle' measures it."
        )
    else:
        match.set_attrs(layout, **{SHARES_MEMORY: True})
