"""Makes each unread weight an output, so that no later pass removes it."""

from __future__ import annotations

from explorer.ir import Op
from explorer.ir.traits import PARAMETER, SHADOW_OUTPUT
from explorer.rewrite import Match, Pass, rule


@rule(PARAMETER, paddle_name="AddShadowOutputAfterDeadParameterPattern")
def keep_unread_weight(op: Op, match: Match) -> None:
    """The weights file has no names, so it loads only while the program lists every weight."""
    match.require_work(op.is_unused, "the weight is read")
    match.require(op.block.parent is None, "it is inside a loop or a branch")
    name = op.output.parameter_name
    match.explain(f"Nothing reads the weight {name}, so it becomes an output, which keeps it.")
    match.insert(SHADOW_OUTPUT, [op.output], {"output_name": name}, [], op.block, before=None)


PASS = Pass("add_shadow_output_after_dead_parameter_pass", [keep_unread_weight], __doc__)
