"""Declares bfloat16 as the type of each result that now is one."""

from __future__ import annotations

from explorer.ir import Op
from explorer.ir.types import with_dtype
from explorer.passes.conversions import require_bf16
from explorer.passes.onednn_ops import BF16_OPERANDS, QUANTIZE, SPECIAL_OPS
from explorer.rewrite import Match, Pass, rule

_ROOTS = [f"onednn_op.{kind}" for kind in BF16_OPERANDS if kind not in SPECIAL_OPS]


@rule(QUANTIZE, *_ROOTS, paddle_name="CpuBfloat16TypePattern")
def declare_bf16(op: Op, match: Match) -> None:
    """A `quantize` and an op placed in bf16 give bfloat16, and their types should say so."""
    if op.name != QUANTIZE:
        require_bf16(op, match)
    types = [with_dtype(value.type, "bfloat16") for value in op.outputs]
    match.require_work(types != [value.type for value in op.outputs], "its types say bf16 already")
    match.explain(f"The result of {op.label} is declared bfloat16 in place of {op.output.dtype}.")
    match.set_types(op, types)


PASS = Pass("cpu_bfloat16_type_placement_pass", [declare_bf16], __doc__, precision="bf16")
