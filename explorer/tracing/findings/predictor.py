"""Findings from the real predictor, and what it adds to those about the steps."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from explorer.check.verdict import LARGE_LOSS_DB
from explorer.executor.bf16 import is_placed
from explorer.ir import Graph
from explorer.ir.op import OpLabel
from explorer.predictor import PredictorReport
from explorer.replay.process import describe_stack
from explorer.tracing.findings.finding import FAIL, INCONCLUSIVE, NOTE, WARN, Finding, ranked


def with_the_predictor(found: Sequence[Finding], report: PredictorReport | None) -> list[Finding]:
    """A fault that the steps have shown is not listed again: its advice becomes the tried one."""
    if report is None:
        return list(found)
    tried = report.avoidance
    blamed = report.pass_name or (tried.pass_name if tried and report.ok else None)
    if faults := [f for f in found if f.severity == FAIL and blamed and f.pass_name == blamed]:
        first, *others = ranked(faults)
        # A crash has been told in Paddle's own words already.
        seen = "" if first.kind == "crash" else f" {report.findings[0]}"
        advice = tried.summary if tried else first.advice
        again = f"{tried.line} avoids this too." if tried and tried.works else None
        return [
            replace(first, summary=first.summary + seen, advice=advice),
            *(replace(each, advice=again or each.advice) for each in others),
            *(each for each in found if each not in faults),
        ]
    if report.message and any(report.message in each.summary for each in found):
        # The replay saw the same failure, but could not say at which op.
        found = [each for each in found if each.kind != "crash"]
    return [*found, *_own_findings(report, found)]


def _own_findings(report: PredictorReport, found: Sequence[Finding]) -> Iterator[Finding]:
    summary = " ".join(filter(None, [*report.findings, describe_stack(report.stack)]))
    harm = report.drift.sqnr_db if report.drift else -math.inf
    boxes = report.drift and report.drift.boxes
    if not report.ok:
        advice = report.avoidance.summary if report.avoidance else ""
        where = report.pass_name, None, report.culprit
        yield Finding(FAIL, report.kind or "kernel", summary, advice, *where, harm)
    elif report.drift and (harm < LARGE_LOSS_DB or (boxes and boxes.is_large)):
        summary = f"The real predictor loses much accuracy against {report.reference}: "
        summary += (
            f"{report.drift}. Rounding can explain that, but could also hide a faulty kernel."
        )
        if astray := next((each for each in report.ops if each.is_astray), None):
            summary += f" The first op to go astray is {astray.op}."
        advice = "trace.run_predictor().ops has the real error after each op."
        # A finding that shows where the accuracy goes comes first.
        is_located = any(each.kind == "loss" for each in found)
        yield Finding(WARN, "loss", summary, advice, output_sqnr_db=None if is_located else harm)
    elif not report.conclusive:
        advice = "Compare its outputs with those of a predictor that has oneDNN off."
        yield Finding(INCONCLUSIVE, "unchecked", summary, advice)


def known_faults(graph: Graph) -> Iterator[Finding]:
    """For a trace that runs no kernel, and so cannot see them."""
    for op in [op for op in graph.find("prelu") if is_placed(op.attrs)][:1]:
        summary = (
            f"{op.label} is in bf16, where Paddle 3.3.1's kernel is known to give wrong values."
        )
        advice = "Run the real kernel with --target bf16 --backend paddle."
        yield Finding(NOTE, "kernel", summary, advice, op=OpLabel.of(op))


def measured_line(report: PredictorReport, simulated: str | None) -> str:
    """The real figures, beside those of the final graph in numpy."""
    if report.latency_ms is None:
        return ""
    drift = report.drift and ("no difference" if report.drift.is_none else str(report.drift))
    accuracy = f"{drift}, against {report.reference}; " if drift else ""
    beside = f" The final graph in numpy: {simulated}." if simulated else ""
    latency = f"{report.latency_ms:.3g} ms a run"
    return f"Measured in Paddle {report.version}: {accuracy}{latency}.{beside}"
