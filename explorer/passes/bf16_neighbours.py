"""The precision of an op's neighbours, as Paddle's search for orphans sees it."""

from __future__ import annotations

from collections.abc import Iterable

from explorer.ir import Op
from explorer.ir.traits import INPUT_OPS, PARAMETER
from explorer.passes.onednn_ops import DEQUANTIZE, QUANTIZE, data_operands, data_type

_NEUTRAL = {*INPUT_OPS, PARAMETER, "pd_op.fetch", "pd_op.assign"}


def float32_among(ops: Iterable[Op | None]) -> Op | None:
    """The first op that runs in float32. One with no data-type attribute counts as such."""
    counted = (op for op in ops if op is not None and op.name not in _NEUTRAL)
    return next((op for op in counted if data_type(op) in (None, "float32")), None)


def crashes_paddle(op: Op) -> bool:
    """Whether the search meets a loop variable, which no op makes, before a float32 producer."""
    for index in data_operands(op):
        source = op.operand(index).op
        while source is not None and source.name in (QUANTIZE, DEQUANTIZE):
            source = source.operand(0).op
        if source is None or float32_among([source]):
            return source is None
    return False
