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
# A loss is listed after a scale or a rewrite that does about as much harm, and so explains it.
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
    """By severity, then by harm. What was not measured comes after the large harms."""

    def key(finding: Finding) -> tuple[int, float]:
        harm = finding.output_sqnr_db
        if harm is None:
            return _SEVERITIES.index(finding.severity), LARGE_LOSS_DB + _EFFECT_DB
        return _SEVERITIES.index(finding.severity), harm + _EFFECT_DB * (finding.kind == "loss")

    return sorted(findings, key=key)


def outcome_of(findings: Iterable[Finding]) -> str:
    present = {finding.severity for finding in findings}
    return next((each for each in (FAIL, INCONCLUSIVE, WARN) if each in present), PASS)
