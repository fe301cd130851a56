"""Removes the ops whose results nothing reads."""

from __future__ import annotations

from explorer.ir import Op
from explorer.ir.traits import is_in_place
from explorer.passes.side_effects import has_side_effect
from explorer.rewrite import Match, Pass, rule


@rule("*.*")
def drop_unread_op(op: Op, match: Match) -> None:
    """An op that nothing reads, and that has no other effect, need not run."""
    for value in op.outputs:
        if value.use_count:
            match.refuse(f"its result is read by {value.users[0].label}", value.users[0])
    match.require(op.name != "pd_op.data", "it is an input of the model")
    # Paddle does not look for effects inside an `if`. The check shows what that costs.
    match.require(not has_side_effect(op), "it has a side effect")
    match.require(not is_in_place(op.name), "it works in place, so its operand may be read later")
    match.require(op.name != "pd_op.while", "it is a loop, and loops are always kept")
    match.require(not op.name.startswith("custom_op."), "it is a custom op, of unknown effect")
    weight = op.attrs.get("parameter_name")
    match.explain(f"Nothing reads {f'the weight {weight}' if weight else op.label}: it is dropped.")
    sources = [value.op for value in op.inputs if value and value.op]
    match.erase(op)
    # These may have lost their last reader.
    match.agenda += [(source, True) for source in sources if source.is_unused]


PASS = Pass("dead_code_elimination_pass", [drop_unread_op], __doc__)
