"""What several passes ask of a value."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.ir.op import PARAMETER
from explorer.rewrite import Match

_CONSTANT_OPS = {PARAMETER, "builtin.constant", "pd_op.full", "pd_op.full_int_array"}


def note_paddle_fails(match: Match, cause: str) -> None:
    """Where Paddle crashes or throws, the rule does the right thing and says so."""
    match.note(f"Paddle 3.3.1 fails here: {cause}.")


def is_persistable(value: Value | None) -> bool:
    """Whether `value` is computed from parameters and constants alone."""
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        op = None if value is None else value.op
        if op is None or not (op.inputs or op.name in _CONSTANT_OPS):
            return False
        if op not in seen:
            seen.add(op)
            pending += op.inputs
    return True


def factor_of(scale: Op, match: Match) -> Op:
    """The `full` that holds a scale op's factor."""
    return match.producer(scale.inputs[1], "pd_op.full")


def copy_of_full(full: Op, value: float, match: Match) -> Value:
    attrs = {name: full.attrs[name] for name in ("shape", "dtype", "place")}
    return match.build("pd_op.full", value=value, **attrs)
