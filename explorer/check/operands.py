"""What a region does with each of its inputs, which decides the values that are legal there."""

from __future__ import annotations

from enum import IntEnum

from explorer.check.readings import AFTER, BEFORE, Readings
from explorer.evaluate.terms import Term
from explorer.executor.call import find_kernel
from explorer.executor.registry import REAL, Role
from explorer.executor.signature import describe
from explorer.ir import Op, Value
from explorer.ir.op import buffer_of
from explorer.ir.traits import is_constant
from explorer.ir.types import FLOAT_NAMES, dtypes_of


class Use(IntEnum):
    """In the order of the demands that they make."""

    DATA = 0
    INDEX = 1
    SIZE = 2


def uses_of(readings: Readings) -> dict[Term, Use]:
    """For each input of either side that depends on the feeds."""
    found: dict[Term, Use] = {}
    for after in (BEFORE, AFTER):
        inputs = readings.of(REAL, after).scope.inputs
        graph, uses = readings.sides(after), dict[int, Use]()
        for op in reversed(readings.region.members(graph)):
            handed_on = max(
                (uses.get(value.id, Use.DATA) for value in op.outputs), default=Use.DATA
            )
            for index, value in enumerate(op.inputs):
                if value is not None:
                    id_ = buffer_of(value).id
                    inherited = Use.DATA if _measures(op) else handed_on
                    uses[id_] = max(uses.get(id_, Use.DATA), _use(op, index, value), inherited)
        for value, term in inputs.items():
            if not term.fixed:
                is_size = _is_made_of_sizes(graph.values_by_id[value.id])
                use = Use.SIZE if is_size else uses.get(value.id, Use.DATA)
                found[term] = max(found.get(term, use), use)
    return found


def _use(op: Op, index: int, value: Value) -> Use:
    kernel = find_kernel(op)
    if kernel is None:
        # Nothing says what a loop or a legacy op does with an integer.
        return Use.DATA if set(dtypes_of(value.type)) <= set(FLOAT_NAMES) else Use.SIZE
    for slot in describe(kernel).operands[index : index + 1]:
        if slot.holds_sizes or Role.SIZING in slot.roles:
            return Use.SIZE
        if Role.INDEX in slot.roles:
            return Use.INDEX
    return Use.DATA


def _measures(op: Op) -> bool:
    return op.kind in ("shape", "shape64", "numel")


def _is_made_of_sizes(value: Value) -> bool:
    """Whether it comes from tensors' shapes and from constants alone."""
    pending, seen = [value], {value}
    while pending:
        op = pending.pop().op
        if op is None or op.blocks or not (op.inputs or is_constant(op.name)):
            return False
        fresh = set() if _measures(op) else {each for each in op.inputs if each} - seen
        seen |= fresh
        pending += fresh
    return True
