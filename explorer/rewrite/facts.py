"""What passes record with a step, for the tables of scales and placements."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.ir import Scale


@dataclass(frozen=True, slots=True)
class ScaleFact:
    """A deleted quantiser's scale for `value`, which `readers` take as (op id, operand).

    `recorded` is false where Paddle deletes the op and keeps no scale.
    """

    value: int
    scale: Scale
    readers: tuple[tuple[int, int], ...]
    recorded: bool = True
    only_observer: bool = False


@dataclass(frozen=True, slots=True)
class Decision:
    """The precision that a rule chose for an op, and why."""

    op: int
    precision: str
    reason: str
