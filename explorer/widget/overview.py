"""Presents the trace as a whole: its passes, and the verdicts as they come."""

from __future__ import annotations

from dataclasses import asdict

from explorer.evaluate.drift import Drift
from explorer.tracing import Step, Trace
from explorer.widget.session import Json, Session


def overview(session: Session) -> Json:
    trace, failure = session.trace, session.trace.failure
    return {
        "name": trace.name,
        "opsBefore": len(trace.history.first),
        "opsAfter": len(trace.result),
        "steps": len(trace.steps),
        "notes": trace.caveats,
        "isSeeded": trace.samples.seeded and bool(trace.history.first.inputs),
        "ranPredictor": trace.target is not None or trace.review.predictor is not None,
        "isForTeaching": trace.request.is_for_teaching,
        "backend": trace.backend,
        "failure": failure and failure._asdict(),
        "change": session.change,
        "flips": trace.decisions.flip_spans(),
        "passes": [
            {
                "name": run.name,
                "doc": run.pass_.doc,
                "start": run.start,
                "stop": run.stop,
                "converged": run.converged,
                "notes": run.notes,
            }
            for run in trace.history.runs
        ],
    }


def checks(session: Session, since: int = 0) -> Json:
    """The verdicts that are known from step `since` on. It never waits for one."""
    trace = session.trace
    return {
        "verdicts": [_verdict(step) for step in trace.steps[since : trace.checked]],
        "drifts": [_drift(drift) for drift in trace.drifts],
        "outcome": _outcome(trace) if trace.review.is_done else None,
    }


def _outcome(trace: Trace) -> Json:
    findings = [asdict(finding) for finding in trace.findings]
    review = trace.review
    measured = " ".join([review.measured, *(review.predictor.notes if review.predictor else ())])
    return {
        "name": trace.outcome,
        "headline": review.headline,
        "findings": findings,
        "measured": measured.strip(),
    }


def _verdict(step: Step) -> Json:
    verdict = step.verdict
    marked = {"involved": verdict.involved} if verdict.involved else {}
    return {"name": verdict, "error": verdict.error, **marked}


def _drift(drift: Drift | None) -> Json | None:
    return None if drift is None else {**asdict(drift), "text": str(drift)}
