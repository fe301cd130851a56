"""What `check` prints: the outcome, the findings, and then the passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from explorer.check.verdict import LOSSY, UNCHECKED, WRONG
from explorer.cli.report import Section
from explorer.ir.legacy import is_legacy
from explorer.tracing import Step, Trace
from explorer.tracing.display import tallied
from explorer.tracing.findings.finding import NOTE
from explorer.words import count

_LISTED_FINDINGS = 5
_LISTED_LOSSES = 3
_TEACHING = "These passes are a teaching pipeline. For those that your predictor runs, use --target"


def as_text(trace: Trace, sections: Sequence[Section], verbose: bool) -> str:
    parts = [
        [f"{trace.name}: {trace.outcome}. {trace.review.headline}"],
        *_findings(trace, verbose),
        *([section.text] for section in sections),
        [*_notes(trace, verbose)],
        *((_losses(trace), _unchecked(trace)) if verbose else ()),
        _passes(trace, verbose),
    ]
    return "\n\n".join(filter(None, ("\n".join(lines) for lines in parts)))


def _findings(trace: Trace, verbose: bool) -> Iterator[list[str]]:
    findings = [each for each in trace.findings if verbose or each.severity != NOTE]
    shown = findings if verbose else findings[:_LISTED_FINDINGS]
    for finding in shown:
        advice = [f"  Next: {finding.advice}"] if finding.advice else []
        yield [f"[{finding.severity}] {finding.summary}", *advice]
    if hidden := len(findings) - len(shown):
        yield [f"--verbose lists {count(hidden, 'more finding')}."]


def _notes(trace: Trace, verbose: bool) -> Iterator[str]:
    yield from (each.summary for each in trace.findings if each.severity == NOTE and not verbose)
    yield from trace.caveats
    if trace.request.is_for_teaching:
        yield f"{_TEACHING} onednn{' --backend paddle' * is_legacy(trace.request.graph)}."


def _passes(trace: Trace, verbose: bool) -> Iterator[str]:
    pairs = zip(trace.history.runs, trace.drifts, strict=True)
    runs = [(run, drift) for run, drift in pairs if verbose or run.stop > run.start or run.remarks]
    width = max((len(run.name) for run, _ in runs), default=0)
    shown = None
    for run, drift in runs:
        verdicts = tallied(step.verdict for step in trace.steps[run.start : run.stop])
        yield f"  {run.name:{width}} {run.stop - run.start:6}  {verdicts}".rstrip()
        # A finding tells of a failure.
        notes = () if run.ending == "failed" else run.notes if verbose else run.remarks
        yield from (f"      {note}" for note in notes)
        if verbose and drift and drift != shown and (drift.max_abs or drift.note):
            yield f"      Drift of the outputs so far: {trace.review.figures(drift)}"
            shown = drift
    if (
        trace.steps
        and trace.drift
        and not (trace.review.gate.obstacle or trace.request.runs_kernels)
    ):
        yield f"Drift of the outputs: {trace.review.figures(trace.drift)}."
    sound = tallied(step.verdict for step in trace.steps if step.verdict != WRONG)
    ops = f"{len(trace.history.first)} → {len(trace.result)} ops"
    totals = ", ".join(filter(None, [f"{trace.tally[WRONG]} wrong", sound]))
    yield f"{ops}, in {count(len(trace.steps), 'step')}: {totals}."


def _losses(trace: Trace) -> Iterator[str]:
    lossy = [step for step in trace.steps if step.verdict == LOSSY]
    lossy.sort(key=lambda step: -(step.verdict.error or 0))
    if lossy:
        yield "The steps that change their own tensor most, as a share of its largest value:"
    # A pass that does not converge makes the same step on every scan.
    distinct: dict[str, Step] = {}
    for step in lossy:
        distinct.setdefault(step.summary, step)
    is_seeded = trace.samples.seeded or trace.review.evidence.made_up
    how = "simulated, on seeded values" if is_seeded else "simulated"
    for step in list(distinct.values())[:_LISTED_LOSSES]:
        yield f"  {step.verdict.error:.2g} ({how}) at step {step.index}: {step.summary}"


def _unchecked(trace: Trace) -> Iterator[str]:
    reasons = Counter(step.verdict.reason for step in trace.steps if step.verdict == UNCHECKED)
    yield from (f"{number} unchecked. {reason}" for reason, number in reasons.most_common())
