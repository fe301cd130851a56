"""Finds the parts of a pattern as Paddle's declarative rewriter does."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TypeAlias

from explorer.ir import Op, Value
from explorer.rewrite import Match
from explorer.rewrite.facts import Cause
from explorer.rewrite.match import Refused
from explorer.rewrite.rule import RuleFunction

SidedFunction: TypeAlias = Callable[[Op, Match, int], Value]

MATMULS = ("pd_op.matmul", "onednn_op.fused_matmul")


def either_operand(first: int, second: int) -> Callable[[SidedFunction], RuleFunction]:
    """Paddle has a copy of the pattern for each operand. The function is tried at each in turn.

    If both refuse, the reason is that of the one which got further.
    """

    def decorate(function: SidedFunction) -> RuleFunction:
        @wraps(function)
        def at_either(op: Op, match: Match) -> Value:
            refusals = []
            for side in (first, second):
                match.matched, match.progress = [op], 0
                try:
                    return function(op, match, side)
                except Refused as refused:
                    is_near = refused.cause != Cause.NO_PATTERN
                    refusals.append((is_near, match.progress, -side, match.matched, refused))
            _, match.progress, _, match.matched, furthest = max(refusals)
            raise furthest

        at_either.__signature__ = inspect.signature(at_either, follow_wrapped=False)  # type: ignore[attr-defined]
        return at_either

    return decorate


def chain(match: Match, value: Value | None, *names: str | tuple[str, ...]) -> list[Op]:
    """The ops that lead to `value`, the last first. Each reads the next as its first operand.

    A second reader is the reason only once all of them are found, as only then is it a near miss.
    """
    values = [value]
    for name in names:
        op = part(match, values[-1], *([name] if isinstance(name, str) else name))
        values.append(op.inputs[0])
    ops = match.matched[-len(names) :]
    for op in ops:
        match.require_no_other_reader(op.output)
    return ops


def part(match: Match, value: Value | None, *names: str) -> Op:
    """As `match.producer`, whoever else reads `value`. Another op there is no near miss."""
    try:
        return match.producer(value, *names, shared=True)
    except Refused as refused:
        refused.cause = Cause.NO_PATTERN
        raise


def written(match: Match, op: Op, what: str, index: int = 1) -> list[int]:
    """The shape, axes or bounds of `op`, which must be numbers written in the program."""
    source = op.operand(index).op
    is_written = source is not None and source.name == "pd_op.full_int_array"
    match.require(is_written, f"the {what} of {op.label} is not a list of plain numbers", source)
    return [*map(int, match.producer(op.inputs[index], "pd_op.full_int_array").attrs["value"])]


def written_number(match: Match, op: Op, index: int, reason: str) -> float:
    """An operand that must be one number written in the program. `reason` refuses any other."""
    source = op.operand(index).op
    match.require(source is not None and source.name == "pd_op.full", reason, source)
    return float(match.producer(op.inputs[index], "pd_op.full").attrs["value"])


def pure_factor(match: Match, scale: Op) -> float:
    """The number that `scale` multiplies by. It must add nothing."""
    reason, bias = f"the factor of {scale.label} is a tensor, not a number", scale.attrs["bias"]
    factor = written_number(match, scale, 1, reason)
    match.require(bias == 0, f"{scale.label} also adds {bias:g}", scale)
    return factor
