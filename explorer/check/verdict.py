"""The outcome of checking a step."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from explorer.evaluate.difference import Difference

EXACT, CLOSE, LOSSY, WRONG, UNCHECKED = "exact", "close", "lossy", "wrong", "unchecked"
VERDICTS = (EXACT, CLOSE, LOSSY, WRONG, UNCHECKED)

# A sample that could show nothing does not spoil one that could.
_RANK = {UNCHECKED: 0, EXACT: 1, CLOSE: 2, LOSSY: 3, WRONG: 4}


class Verdict(str):
    """`exact`, `close`, `lossy`, `wrong` or `unchecked`, and equal to that string.

    `reason` is a sentence. `error` is the largest difference (`max_abs`) over the tensor's largest
    magnitude; it and `sqnr_db` are None where nothing was measured. `involved` holds the ids of
    ops that the step did not change but that are part of the fault.
    """

    reason: str
    notes: tuple[str, ...]
    involved: tuple[int, ...]
    error: float | None
    max_abs: float | None
    sqnr_db: float | None

    def __new__(
        cls,
        name: str,
        reason: str = "",
        difference: Difference | None = None,
        notes: Iterable[str] = (),
        involved: Iterable[int] = (),
    ) -> Verdict:
        verdict = super().__new__(cls, name)
        verdict.reason, verdict.notes, verdict.involved = reason, tuple(notes), tuple(involved)
        verdict.error = verdict.max_abs = verdict.sqnr_db = None
        if difference is not None and (difference.max_abs or not difference.mismatch):
            verdict.error, verdict.max_abs = difference.relative, difference.max_abs
            verdict.sqnr_db = difference.sqnr_db
        return verdict

    def but(self, name: str | None = None, **fields: Any) -> Verdict:
        twin = Verdict(name or str(self))
        vars(twin).update(vars(self), **fields)
        return twin


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: (_RANK[verdict], verdict.error or 0.0))
