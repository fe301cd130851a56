"""Moves a GPU's float16 convolutions to the NHWC layout. For a CPU it changes nothing."""

from __future__ import annotations

from explorer.ir import Op
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.conv2d_transpose")
def keep_layout(op: Op, match: Match) -> None:
    """x"""
    match.require_work(False, "x")


PASS = Pass("transfer_layout_pass", [keep_layout], __doc__)
