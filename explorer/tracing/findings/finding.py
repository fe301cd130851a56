"""One thing that a user should know about a trace."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from explorer.check.verdict import LARGE_LOSS_DB
from explorer.ir.op import OpLabel

PASS, WARN, INCONCLUSIVE, FAIL, NOTE = "pass", "warn", "inconclusive", "fail", "note"
COLUMNS = ("severity", "kind", "summary", "advice", "pass_name", "step", "op")

_SEVERITIES = (FAIL, INCONCLUSIVE, WARN, NOTE)
# A loss, or a later wrong step, is listed after a cause that does about as much harm.
_EFFECT_DB = 6.0


@dataclass(frozen=True, slots=True)
class Finding:
    """`severity` is the outcome that it leads to, or "note" if it leads to none.

    `output_sqnr_db` is the harm that it does to the outputs, where that was measured.
    """

    severity: str
    kind: Literal["rewrite", "crash", "kernel", "loss", "scale", "limit", "unchecked"]
    summary: str
    advice: str
    pass_name: str | None = None
    step: int | None = None
    op: OpLabel | None = None
    output_sqnr_db: float | None = None


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """By severity, then by harm.

    What was not measured comes after the large harms, and after the last of its kind that was.
    """
    keys: list[tuple[int, float, int, Finding]] = []
    last: dict[str, float] = {}
    for finding in findings:
        if (harm := finding.output_sqnr_db) is None:
            harm = max(LARGE_LOSS_DB + _EFFECT_DB, last.get(finding.kind, 0.0))
        else:
            is_effect = finding.kind == "loss" or (finding.kind == "rewrite" and "rewrite" in last)
            harm = last[finding.kind] = harm + _EFFECT_DB * is_effect
        keys.append((_SEVERITIES.index(finding.severity), harm, len(keys), finding))
    return [key[-1] for key in sorted(keys)]


def outcome_of(findings: Iterable[Finding]) -> str:
    present = {finding.severity for finding in findings}
    return next((each for each in (FAIL, INCONCLUSIVE, WARN) if each in present), PASS)
