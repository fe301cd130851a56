"""What `check` prints about a checked trace."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any, NamedTuple

from explorer.check.verdict import LOSSY, UNCHECKED, VERDICTS, WRONG
from explorer.tracing import Step, Trace

FORMAT = 1
_LISTED_FAULTS = 10
_LISTED_LOSSES = 3


class Finding(NamedTuple):
    """Something found beyond the steps' verdicts: `data` goes under `key` in the JSON."""

    key: str
    data: Any
    text: str
    is_fault: bool = False


def as_data(trace: Trace, findings: Sequence[Finding] = ()) -> Any:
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
            "ops": {"before": len(trace.history.first), "after": len(trace.result)},
            "seeded": trace.samples.seeded,
            "notes": trace.notes,
            "verdicts": trace.tally,
            "passes": passes,
            "steps": [_step_data(step) for step in trace.steps],
            "scales": trace.scales,
            "placements": trace.placements,
            "conversions": trace.conversions,
            **{finding.key: finding.data for finding in findings},
        }
    )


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


def as_text(trace: Trace, findings: Sequence[Finding] = ()) -> str:
    sections = [_overview(trace), _losses(trace), _unchecked(trace), _faults(trace), _total(trace)]
    paragraphs = ["\n".join(lines) for lines in sections] + [each.text for each in findings]
    return "\n\n".join(filter(None, paragraphs))


def _overview(trace: Trace) -> Iterator[str]:
    yield f"{trace.name}: {len(trace.history.first)} → {len(trace.result)} ops"
    yield from trace.notes
    width = max((len(run.name) for run in trace.history.runs), default=0)
    shown = None
    for run, drift in zip(trace.history.runs, trace.drifts, strict=True):
        counts = Counter(str(step.verdict) for step in trace.steps[run.start : run.stop])
        yield f"  {run.name:{width}} {run.stop - run.start:6}  {_tally(counts)}".rstrip()
        # The trace's own notes tell of a failure.
        yield from (f"      {note}" for note in run.notes if run.ending != "failed")
        if drift and drift != shown and (drift.max_abs or drift.note):
            yield f"      Drift of the outputs so far: {drift}"
            shown = drift


def _losses(trace: Trace) -> Iterator[str]:
    lossy = [step for step in trace.steps if step.verdict == LOSSY]
    lossy.sort(key=lambda step: -(step.verdict.error or 0))
    if lossy:
        yield "The largest losses, as a share of the tensor's largest value (simulated):"
    # A pass that does not converge makes the same step on every scan.
    distinct: dict[str, Step] = {}
    for step in lossy:
        distinct.setdefault(step.summary, step)
    for step in list(distinct.values())[:_LISTED_LOSSES]:
        yield f"  {step.verdict.error:.2g} at step {step.index}: {step.summary}"


def _unchecked(trace: Trace) -> Iterator[str]:
    reasons = Counter(step.verdict.reason for step in trace.steps if step.verdict == UNCHECKED)
    for reason, count in reasons.most_common(_LISTED_FAULTS):
        yield f"{count} unchecked. {reason}"
    if len(reasons) > _LISTED_FAULTS:
        yield f"... and {len(reasons) - _LISTED_FAULTS} more reasons; --json lists every step."


def _faults(trace: Trace) -> Iterator[str]:
    wrong = [step for step in trace.steps if step.verdict == WRONG]
    for step in wrong[:_LISTED_FAULTS]:
        yield f"Step {step.index} is wrong: {step.pass_name}, {step.pattern}"
        yield from (f"  {line}" for line in (step.summary, *step.notes))
    if len(wrong) > _LISTED_FAULTS:
        yield f"... and {len(wrong) - _LISTED_FAULTS} more; --json lists every step."


def _total(trace: Trace) -> Iterator[str]:
    sound = _tally({**trace.tally, WRONG: 0})
    steps = "1 step" if len(trace.steps) == 1 else f"{len(trace.steps)} steps"
    yield f"{steps}: {trace.tally[WRONG]} wrong" + (sound and f", {sound}") + "."


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[name]} {name}" for name in VERDICTS if counts.get(name))
