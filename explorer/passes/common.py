"""What several passes ask of a value."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.ir.traits import is_constant
from explorer.rewrite import Match
from explorer.rewrite.facts import Crash


def note_paddle_fails(match: Match, cause: str) -> None:
    """Where Paddle crashes or throws, the rule does the right thing and says so."""
    match.note(f"Paddle 3.3.1 fails here: {cause}.")
    match.record(Crash(cause))


def is_persistable(value: Value | None) -> bool:
    """Whether `value` is computed from parameters and constants alone."""
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        op = None if value is None else value.op
        if op is None or not (op.inputs or _is_plain_constant(op)):
            return False
        if op not in seen:
            seen.add(op)
            pending += op.inputs
    return True


def _is_plain_constant(op: Op) -> bool:
    """Paddle no longer knows a constant once it has been handed to oneDNN."""
    return is_constant(op.name) and not op.name.startswith("onednn_op.")


def factor_of(scale: Op, match: Match) -> Op:
    """The `full` that holds a scale op's factor."""
    return match.producer(scale.inputs[1], "pd_op.full")


def copy_of_full(full: Op, value: float, match: Match) -> Value:
    attrs = {name: full.attrs[name] for name in ("shape", "dtype", "place")}
    return match.build("pd_op.full", value=value, **attrs)
