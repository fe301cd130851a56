"""What each operand is to its op, such as a batch norm's mean and variance."""

from __future__ import annotations

from explorer.executor.call import find_kernel
from explorer.executor.signature import describe
from explorer.ir import Op


def operand_roles(op: Op) -> list[str]:
    """The name of each of `op.inputs` in its kernel, or "" where there is none."""
    kernel = find_kernel(op)
    names = []
    if kernel is not None:
        signature = describe(kernel)
        # A new op's slots have Paddle's names for settings, but may lack operands of oneDNN's form.
        is_whole = len(signature.slots) == len(signature.operands)
        names = [slot.name for slot in (signature.slots if is_whole else signature.operands)]
    return [*names, *[""] * len(op.inputs)][: len(op.inputs)]
