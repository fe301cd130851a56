"""Removes the ops that copy an input to the device. Lowering adds them only for a GPU."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.shadow_feed", paddle_name="RemoveShadowFeedPatternInference")
def drop_shadow_feed(op: Op, match: Match) -> Value:
    """A predictor is handed its inputs on the right device, so they need no copy."""
    match.explain(f"{op.operand(0).label} is on the right device already, so {op.label} goes.")
    return op.operand(0)


PASS = Pass("remove_shadow_feed_pass", [drop_shadow_feed], __doc__)
