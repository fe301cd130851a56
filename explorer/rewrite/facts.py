"""What rules record with a step or a refusal, so that no table has to read their sentences."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from explorer.ir import Scale


class Cause(StrEnum):
    """The kind of reason behind a refusal or a decision."""

    OTHER = "other"
    OTHER_NEIGHBOUR = "another op beside it"
    NO_PATTERN = "not the pattern's ops"
    NO_KERNEL = "no oneDNN kernel"
    NOT_LISTED = "not on the bf16 list"
    INT8 = "int8"
    DTYPE = "input dtype"
    ORPHAN = "orphan"
    PINNED = "pinned"
    PLACED = "placed"
    UNDECIDED = "undecided"
    CRASH = "Paddle fails"


class Wish(NamedTuple):
    """What a refusal missed: one of the ops `names`, to make the value or else to read it."""

    value: int
    names: tuple[str, ...]
    is_reader: bool = False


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
class Crash:
    """Paddle throws or crashes where the rule made this step."""

    cause: str


@dataclass(frozen=True, slots=True)
class Decision:
    """The precision that a rule chose for an op, and why."""

    op: int
    precision: str
    reason: str
    cause: Cause = Cause.OTHER
