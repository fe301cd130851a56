"""The tensors that a verdict compared, kept as recipes so that they can be looked at later."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from explorer.check.region import Watch
from explorer.evaluate.terms import Term


class Pair(NamedTuple):
    """What one reader gets before and after the step. `is_wide` means float64, with no rounding.

    If the verdict's reason names a channel, `axis` is its axis. `element` is one that it names.
    """

    watch: Watch
    before: Term
    after: Term
    is_wide: bool = False
    axis: int | None = None
    element: tuple[int, ...] | None = None


class Comparison(NamedTuple):
    """The verdict's figures are those of the first of `pairs`. The others differ too.

    The model ran on `feeds`, and `iteration` is that of the loop around the step. With `is_probed`,
    made-up values stood in for the step's operands. `seeded` says why an operand was made up
    anyway. With `skips_overflow`, what was not finite before the step is zero on both sides.
    """

    pairs: tuple[Pair, ...]
    feeds: Mapping[str, Term]
    iteration: int | None
    is_probed: bool
    seeded: str | None
    skips_overflow: bool
