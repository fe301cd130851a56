"""What each operand is to its op, such as a batch norm's mean and variance."""

from __future__ import annotations

from explorer.executor.call import find_kernel
from explorer.executor.signature import describe
from explorer.ir import Op
from explorer.ir.legacy import INPUT_SLOTS

_MAIN = ("input", "items")


def operand_roles(op: Op) -> list[str]:
    """The name of each of `op.inputs` in its kernel or legacy slot, or "" where there is none."""
    names = [str(slot) for slot in op.attrs.get(INPUT_SLOTS, ())]
    if kernel := find_kernel(op):
        signature = describe(kernel)
        # A new op's slots have Paddle's names for settings, but may lack operands of oneDNN's form.
        is_whole = len(signature.slots) == len(signature.operands)
        names = [slot.name for slot in (signature.slots if is_whole else signature.operands)]
    return [*names, *[""] * len(op.inputs)][: len(op.inputs)]


def telling_roles(op: Op) -> list[str]:
    """The same, but "" for an op's main operand and for names such as `y`, which say nothing."""
    roles = operand_roles(op)
    return [role if len(role) > 1 and role.lower() not in _MAIN else "" for role in roles]
