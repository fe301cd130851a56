"""Ops with blocks. They load in the form of their PIR op, so only the name is left to change."""

from __future__ import annotations

from explorer.ir import Op
from explorer.ir.legacy import LEGACY
from explorer.legacy.site import Untranslatable


def pir_name(op: Op) -> str:
    if not op.name.startswith(LEGACY):
        return op.name
    if op.kind == "while":
        return "pd_op.while"
    if op.kind != "conditional_block":
        raise Untranslatable(f"the translation table has no entry for {op.kind}")
    if not op.attrs.get("is_scalar_condition") or len(op.inputs) != 1:
        raise Untranslatable("a condition that is not one boolean has no translation")
    return "pd_op.if"
