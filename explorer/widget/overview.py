"""Presents the trace as a whole: its passes and groups, and the verdicts as they come."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import asdict
from typing import TypeVar

from explorer.check.verdict import Ground
from explorer.evaluate.drift import Drift
from explorer.ir.legacy import is_legacy
from explorer.tracing import Step, Trace
from explorer.tracing.actions import Action
from explorer.tracing.findings.finding import Finding
from explorer.tracing.groups import Story
from explorer.widget.session import Json, Session

Item = TypeVar("Item", bound=Hashable)


def overview(session: Session) -> Json:
    trace, failure = session.trace, session.trace.failure
    return {
        "name": trace.name,
        "opsBefore": len(trace.history.first),
        "opsAfter": len(trace.result),
        "steps": len(trace.steps),
        "notes": trace.caveats,
        "isSeeded": trace.samples.seeded and bool(trace.history.first.inputs),
        "ranPredictor": trace.request.runs_kernels or trace.review.predictor is not None,
        "isLegacy": is_legacy(trace.request.graph),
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
                "isBuiltin": run.pass_.is_builtin,
            }
            for run in trace.history.runs
        ],
        "groups": [
            {
                "pass": chapter.run,
                "pattern": trace.steps[chapter.steps[0]].pattern,
                "summary": chapter.summary,
                "isTranslation": chapter.action is Action.TRANSLATE,
                "steps": _packed(chapter.steps),
            }
            for chapter in trace.story.chapters
        ],
        "subjects": _subjects(trace.story),
    }


def _subjects(story: Story) -> Json:
    """What each step is about. `story.js` unpacks it."""
    ids = sorted({id_ for ops in story.ops for id_ in ops})
    return {
        "stepKinds": _column(story.kinds),
        "stepOps": ";".join(map(_packed, story.ops)),
        "ops": _packed(ids),
        "opKinds": _column(story.names[id_] for id_ in ids),
        "opLayers": _column(map(story.layer_of, ids)),
    }


def _column(items: Iterable[Item]) -> Json:
    """The distinct items, and the place of each item among them."""
    places: dict[Item, int] = {}
    packed = _packed([places.setdefault(item, len(places)) for item in items])
    return {"values": list(places), "places": packed}


def _packed(numbers: Iterable[int]) -> str:
    """A list would be walked, item by item, by every layer on its way to the browser."""
    return " ".join(map(str, numbers))


def checks(session: Session, since: int = 0) -> Json:
    """The verdicts that are known from step `since` on. It never waits for one."""
    trace = session.trace
    return {
        "verdicts": [_verdict(step) for step in trace.steps[since : trace.checked]],
        "drifts": [_drift(drift) for drift in trace.drifts],
        "outcome": _outcome(trace) if trace.review.is_done else None,
    }


def _outcome(trace: Trace) -> Json:
    findings = [_finding(trace, finding) for finding in trace.findings]
    review = trace.review
    measured = " ".join([review.measured, *(review.predictor.notes if review.predictor else ())])
    return {
        "name": trace.outcome,
        "headline": review.headline,
        "findings": findings,
        "measured": measured.strip(),
    }


def _finding(trace: Trace, finding: Finding) -> Json:
    """`opAt` has the op's id, and the step at which to show it: the finding's, or the op's last."""
    life = trace.history.lives.get(finding.op.id) if finding.op else None
    if life is None:
        return {**asdict(finding), "opAt": None}
    last = len(trace.steps) - 1 if life.removed_by is None else life.removed_by - 1
    step = max(last, 0) if finding.step is None else finding.step
    return {**asdict(finding), "opAt": {"op": life.state.id, "step": step}}


def _verdict(step: Step) -> Json:
    verdict = step.verdict
    marked = {"involved": verdict.involved} if verdict.involved else {}
    translated = {"isTranslation": True} if verdict.ground is Ground.TRANSLATION else {}
    return {"name": verdict, "error": verdict.error, **marked, **translated}


def _drift(drift: Drift | None) -> Json | None:
    return None if drift is None else {**asdict(drift), "text": str(drift)}
