"""The outcome of checking a step."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

from explorer.check.comparison import Comparison
from explorer.evaluate.difference import Difference
from explorer.executor.interpreter import Feeds

EXACT, CLOSE, LOSSY, WRONG, UNCHECKED = "exact", "close", "lossy", "wrong", "unchecked"
VERDICTS = (EXACT, CLOSE, LOSSY, WRONG, UNCHECKED)

# A sample that could show nothing does not spoil one that could.
_RANK = {UNCHECKED: 0, EXACT: 1, CLOSE: 2, LOSSY: 3, WRONG: 4}


# Ordinary int8 keeps 30 dB or more of a tensor, and bf16 about 50.
LARGE_LOSS_DB = 20.0


class Ground(Enum):
    """What a verdict rests on, where code needs to know."""

    OTHER = auto()
    # The names or shapes of the model's inputs and outputs.
    INTERFACE = auto()
    TRANSLATION = auto()
    NOT_ENTERED = auto()
    NO_KERNEL = auto()
    NO_WEIGHTS = auto()
    BLIND = auto()
    PROBE = auto()
    FEWER_DIGITS = auto()
    # It is exact on the feeds, but moves the last digits of other values.
    LAST_DIGITS = auto()


class Verdict(str):
    """`exact`, `close`, `lossy`, `wrong` or `unchecked`, and equal to that string.

    `reason` is a sentence. `error` is the largest difference (`max_abs`) over the tensor's largest
    magnitude; it and `sqnr_db` are None where nothing was measured. `involved` holds the ids of
    ops that the step did not change but that are part of the fault. `counterexample` holds the
    inputs on which the step differs, by name, and `comparison` the tensors that differ.
    """

    reason: str
    notes: tuple[str, ...]
    involved: tuple[int, ...]
    error: float | None
    max_abs: float | None
    sqnr_db: float | None
    ground: Ground
    counterexample: Feeds | None = None
    comparison: Comparison | None = None
    # Whether it changes integers, ruins a channel or spoils a quantiser, whatever its SQNR.
    ruins_a_part = False

    def __new__(
        cls,
        name: str,
        reason: str = "",
        difference: Difference | None = None,
        notes: Iterable[str] = (),
        involved: Iterable[int] = (),
        ground: Ground = Ground.OTHER,
    ) -> Verdict:
        verdict = super().__new__(cls, name)
        verdict.reason, verdict.notes, verdict.involved = reason, tuple(notes), tuple(involved)
        verdict.ground = ground
        verdict.error = verdict.max_abs = verdict.sqnr_db = None
        if difference is not None and (difference.max_abs or not difference.mismatch):
            verdict.error, verdict.max_abs = difference.relative, difference.max_abs
            verdict.sqnr_db = difference.sqnr_db
        return verdict

    def __getstate__(self) -> dict[str, Any]:
        """Recipes can be neither pickled nor copied, so a copy goes without them."""
        return {**vars(self), "comparison": None}

    @property
    def is_large_loss(self) -> bool:
        is_low = self.sqnr_db is not None and self.sqnr_db < LARGE_LOSS_DB
        return self == LOSSY and (is_low or self.ruins_a_part)

    def but(self, name: str | None = None, **fields: Any) -> Verdict:
        twin = Verdict(name or str(self))
        vars(twin).update(vars(self), **fields)
        return twin


def gravity(verdict: Verdict) -> tuple[int, bool, float]:
    return _RANK[verdict], verdict.is_large_loss, verdict.error or 0.0
