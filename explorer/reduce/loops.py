"""What decides when a loop ends."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.reduce.cutting import operands_of


def loop_condition(loop: Op) -> Value:
    return _yield_of(loop).operand(0)


def deciders(loop: Op) -> set[tuple[int, tuple[int, ...]]]:
    """Each value that the condition depends on, with those that it is made from."""
    body = loop.blocks[0]
    sources: dict[Value, list[Value]] = {}
    pending = [loop_condition(loop)]
    while pending:
        value = pending.pop()
        if value in sources:
            continue
        if value in body.args:
            slot = body.args.index(value) + 1
            sources[value] = [loop.operand(slot), _yield_of(loop).operand(slot)]
        else:
            sources[value] = operands_of(value.op) if value.op else []
        pending += sources[value]
    return {(value.id, tuple(each.id for each in made)) for value, made in sources.items()}


def _yield_of(loop: Op) -> Op:
    last = loop.blocks[0].last
    assert last is not None
    return last
