"""Moves a GPU's float16 convolutions to the NHWC layout. For a CPU it changes nothing."""

from __future__ import annotations

from explorer.ir import Op
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.conv2d", "pd_op.conv2d_transpose")
def keep_layout(conv: Op, match: Match) -> None:
    """The pass adds transposes only round kernels that prefer NHWC, and those are all a GPU's."""
    match.require_work(False, f"no CPU kernel of {conv.kind} asks for another layout")


PASS = Pass("transfer_layout_pass", [keep_layout], __doc__)
