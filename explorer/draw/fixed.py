"""Finds the ops that work on weights and constants alone, which a drawing folds away."""

from __future__ import annotations

from explorer.draw.families import family_of
from explorer.executor.chance import is_random
from explorer.ir import Op

# A longer chain is drawn as ordinary ops. This bounds the search up the model's main path.
_MAX_DEPTH = 12


def is_literal(op: Op) -> bool:
    """Whether the op is a weight or a constant."""
    return not op.inputs and family_of(op.kind) == "constant"


def is_fixed(op: Op) -> bool:
    """Whether the op gives the same result whatever the model is fed."""
    level, seen = {op}, set[Op]()
    for _ in range(_MAX_DEPTH):
        producers = [value.op for each in level for value in each.inputs if value is not None]
        if None in producers or not all(map(_may_be_fixed, level)):
            return False
        seen |= level
        if not (level := set(filter(None, producers))):
            return not any(map(is_random, seen))
    return False


def _may_be_fixed(op: Op) -> bool:
    if not op.inputs:
        return is_literal(op)
    return not op.blocks and family_of(op.kind) not in ("io", "control")
