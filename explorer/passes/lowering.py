"""Chooses each op's kernel, and changes the layout where a oneDNN op meets a plain one.

It is no pass, and cannot be deleted.
"""

from __future__ import annotations

from explorer.ir import Op
from explorer.ir.traits import LAYOUT
from explorer.passes.kernel_choice import (
    NO_ONEDNN_DTYPES,
    ONLY_ONEDNN,
    ONLY_ONEDNN_HAS_BF16,
    has_onednn_kernel,
    kernel_dtype,
    plain_operands,
)
from explorer.passes.onednn_layouts import mark_shared_memory, onednn_source
from explorer.passes.onednn_ops import EXTRA_ATTRS, QUANTIZE
from explorer.rewrite import Match, Pass, rule
from explorer.rewrite.facts import Cause


@rule("onednn_op.*", paddle_name="plain kernel")
def fall_back_to_plain_kernel(op: Op, match: Match) -> None:
    """The placement did not look at every dtype. An op that oneDNN cannot run goes back."""
    dtype = kernel_dtype(op)
    if op.name == QUANTIZE and dtype != "float32":
        match.refuse(f"there is no quantize kernel for {dtype}", cause=Cause.CRASH)
    if op.kind in ONLY_ONEDNN and dtype in NO_ONEDNN_DTYPES:
        match.refuse(f"there is no {op.kind} kernel for {dtype}", cause=Cause.CRASH)
    match.require_work(not has_onednn_kernel(op.kind, dtype), "oneDNN has a kernel for it")
    match.explain(f"oneDNN has no {op.kind} for {dtype}, so {op.label} gets the plain kernel.")
    match.update(op, name=f"pd_op.{op.kind}")


@rule(*ONLY_ONEDNN_HAS_BF16, paddle_name="oneDNN kernel")
def borrow_onednn_kernel(op: Op, match: Match) -> None:
    """Some ops can take bfloat16 only in oneDNN, which then runs them even if it is off."""
    match.require_work(kernel_dtype(op) == "bfloat16", "it has a plain kernel")
    match.explain(f"Only oneDNN has a {op.kind} for bfloat16, so {op.label} gets that kernel.")
    attrs = {**op.attrs, **EXTRA_ATTRS.get(op.kind, {})}
    match.update(op, name=f"onednn_op.{op.kind}", attrs=attrs)


@rule("pd_op.*", "builtin.shadow_output", paddle_name="layout change")
def restore_plain_layout(op: Op, match: Match) -> None:
    """oneDNN may store a result in an order of its own, which a plain kernel cannot read."""
    found = ((use, onednn_source(use.op.operand(use.operand))) for use in plain_operands(op))
    use, source = next(((use, source) for use, source in found if source), (None, None))
    match.require_work(use, "none of its operands comes from oneDNN")
    assert use and source
    value = use.op.operand(use.operand)
    layout = match.insert(LAYOUT, [value], {"dst_layout": 0}, [value.type], op.block, use.op)
    match.replace(value, layout.output, [use])
    if op.overwritten is layout.output:
        mark_shared_memory(layout, op, match)
    match.explain(
        f"{op.label} is not run by oneDNN, so the result of {source.label} is first put in "
        "Paddle's plain layout."
    )


RULES = [fall_back_to_plain_kernel, borrow_onednn_kernel, restore_plain_layout]
PASS = Pass("lowering to kernels", RULES, " ".join(__doc__.split()))
