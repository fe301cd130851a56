"""Legacy ops have no kernels of their own: each runs as the PIR ops that it translates to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from explorer.executor.call import find_kernel
from explorer.executor.registry import Unsupported, kernel
from explorer.ir import Array, Op, Value
from explorer.ir.legacy import LEGACY
from explorer.ir.traits import is_constant
from explorer.legacy import Untranslatable, translate

Item = TypeVar("Item")


def run_translated(
    op: Op,
    operands: Sequence[Item],
    absent: Item,
    run: Callable[[Op, list[Item]], Sequence[Item]],
) -> list[Item]:
    """The results of `op`, where `run` gives those of one PIR op."""
    try:
        translation = translate(op)
    except Untranslatable as problem:
        raise Unsupported(str(problem)) from None
    known: dict[Value | None, Item] = dict(zip(translation.operands, operands, strict=True))
    for step in translation.ops:
        results = run(step, [known.get(value, absent) for value in step.inputs])
        known.update(zip(step.outputs, results, strict=False))
    return [known.get(value, absent) for value in translation.results]


@kernel("select_input")
def select_input(mask: Array, if_false: Array, if_true: Array) -> Array:
    """Joins the two branches of a legacy condition. Only translated programs have it."""
    return if_true if mask.item() else if_false


def is_declared(op: Op, trait: Literal["moves", "pointwise", "bounds", "lists_boxes"]) -> bool:
    """Whether the op's kernel has the trait or, for a legacy op, all those that it runs as."""
    try:
        steps = translate(op).ops if op.name.startswith(LEGACY) and not op.blocks else [op]
    except Untranslatable:
        return False
    kernels = [find_kernel(step) for step in steps if not is_constant(step.name)]
    return all(each and each.declared.get(trait) for each in kernels)
