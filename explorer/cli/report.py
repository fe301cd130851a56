"""What `check` reports about a checked trace, as data."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any, NamedTuple

from explorer.tracing import Step, Trace
from explorer.tracing.comparing import Comparison
from explorer.tracing.findings.finding import Finding
from explorer.tracing.findings.limits import FINAL, GIVEN, MEASURED

FORMAT = 1


class Section(NamedTuple):
    """A part of a report: `data` goes under `key` in the JSON, and `text` is printed."""

    key: str
    data: Any
    text: str = ""


def as_data(trace: Trace, sections: Sequence[Section] = ()) -> Any:
    """Plain JSON data. A number that is not finite, such as the SQNR of no error, is null."""
    passes = [
        {
            "name": run.name,
            "steps": run.stop - run.start,
            "converged": run.converged,
            "notes": run.notes,
            "drift": drift,
        }
        for run, drift in zip(trace.history.runs, trace.drifts, strict=True)
    ]
    return _plain(
        {
            "format": FORMAT,
            "model": trace.name,
            "outcome": trace.outcome,
            "findings": [_finding_data(finding) for finding in trace.findings],
            "ops": {"before": len(trace.history.first), "after": len(trace.result)},
            "seeded": trace.samples.seeded or bool(trace.review.evidence.made_up),
            "notes": trace.notes,
            "verdicts": trace.tally,
            "passes": passes,
            "steps": [_step_data(step) for step in trace.steps],
            "scales": trace.scales,
            "placements": trace.placements,
            "conversions": trace.conversions,
            **{section.key: section.data for section in sections},
        }
    )


def comparison_data(comparison: Comparison) -> Any:
    names = "outcome versions added dropped first_difference op pass_name step drift summary"
    data = {name.removesuffix("_name"): getattr(comparison, name) for name in names.split()}
    sides = [
        trace and {"outcome": trace.outcome, "findings": [*map(_finding_data, trace.findings)]}
        for trace in comparison.traces
    ]
    return _plain({"format": FORMAT, **data, "traces": sides})


def _finding_data(finding: Finding) -> dict[str, Any]:
    return {"pass" if key == "pass_name" else key: item for key, item in asdict(finding).items()}


def _step_data(step: Step) -> dict[str, Any]:
    verdict = step.verdict
    return {
        "index": step.index,
        "pass": step.pass_name,
        "pattern": step.pattern,
        "summary": step.summary,
        "verdict": str(verdict),
        "reason": verdict.reason,
        "error": verdict.error,
        "sqnr_db": verdict.sqnr_db,
        "notes": step.notes,
    }


def _plain(data: Any) -> Any:
    if is_dataclass(data) and not isinstance(data, type):
        return _plain(asdict(data))
    if isinstance(data, Mapping):
        return {key: _plain(item) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(item) for item in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data


def accuracy_section(trace: Trace) -> Iterator[Section]:
    review = trace.review
    gate, limits = review.gate, review.limits
    if not (limits.are_set or limits.metric or gate.expected):
        return
    lines, final = [], gate.accuracies.get(FINAL) or gate.accuracies[MEASURED]
    # A note tells of outputs of another shape, and a finding has said so.
    for name, accuracy in () if gate.obstacle or final.overall.note else gate.accuracies.items():
        figures = review.figures(accuracy.overall)
        subject = f", {name}" * (len(gate.accuracies) > 1)
        lines.append(f"Against {gate.reference_name}{subject}: {figures}.")
    if lines and final.samples > 1:
        lines.append(f"The worst sample is number {final.worst_sample}: {final.worst}.")
    if lines and final.metric is not None:
        seeded = ", on seeded inputs" * trace.samples.seeded
        lines.append(
            f"The metric is {final.metric:.4g}, and at worst {final.worst_metric:.4g}{seeded}."
        )
    if limits.are_set and not gate.obstacle and not gate.breaches:
        lines.append("The limits are met.")
    given = gate.accuracies.get(GIVEN)
    data = {
        "overall": final.overall,
        "worst": final.worst,
        "worst_sample": final.worst_sample,
        "metric": final.metric,
        "worst_metric": final.worst_metric,
        "broken_limits": [breach for _, breach in gate.breaches],
        "given": given and given.overall,
        "predictor": real.overall if (real := gate.accuracies.get(MEASURED)) else None,
        "measured": not gate.obstacle,
    }
    yield Section("accuracy", data, "\n".join(lines))
