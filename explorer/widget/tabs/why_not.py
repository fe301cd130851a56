"""The Why not tab: missed fusions, near misses, what the rules made of an op, and matches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from explorer.analysis.why_not import wording
from explorer.analysis.why_not.fusions import Miss, percent
from explorer.analysis.why_not.report import NO_REFUSALS, PassReport, has_refusals
from explorer.analysis.why_not.rows import RuleAttempt
from explorer.errors import ExplorerError
from explorer.progress import Progress
from explorer.tracing import Trace
from explorer.tracing.by_hand import Available, is_unfinished
from explorer.widget.picture import spotlight
from explorer.widget.session import Json, Request, Session, Tab

_LISTED_OPS = 12
_LISTED_PLACES = 6


def near_misses(session: Session) -> Json:
    trace = session.trace
    if not has_refusals(trace.history):
        return {"unavailable": NO_REFUSALS}
    passes = [_pass(report) for report in trace.refusals.passes]
    is_about_fusion = trace.target is not None and trace.fusion_report.has_fusions
    return {
        "passes": passes,
        "isUnfinished": is_unfinished(trace.request),
        "isAboutFusion": is_about_fusion,
    }


def missed_fusions(session: Session) -> Json:
    report = session.trace.fusion_report
    rows = [
        {
            "fusion": row.fusion,
            "reason": row.reason,
            "share": percent(row.share),
            "count": row.count,
            "ops": [_miss(each) for each in misses[:_LISTED_PLACES]],
        }
        for row, misses in report.groups
    ]
    return {"summary": report.summary, "rows": rows}


def _miss(miss: Miss) -> Json:
    """The whole pattern is drawn, with the op at which the rule starts first."""
    refusal = _refusal(miss.attempt)
    refusal["draw"]["ops"] = [op.id for op in reversed(miss.ops)]
    return {"label": miss.label, **refusal}


def _pass(report: PassReport) -> Json:
    docs = {rule.name: rule.doc for rule in report.run.pass_.rules}
    groups = [
        {
            "rule": group[0].rule,
            "pattern": group[0].pattern,
            "doc": docs[group[0].rule],
            "reason": wording.shared_reason(group),
            "count": len(group),
            "ops": [{"label": each.op, **_refusal(each)} for each in group[:_LISTED_OPS]],
        }
        for group in wording.grouped(report.near_misses)
    ]
    return {"summary": report.summary, "total": len(report.near_misses), "groups": groups}


def _refusal(attempt: RuleAttempt) -> Json:
    """`draw` holds the parameters of its picture. With no other culprit, the op is at fault."""
    culprit = attempt.culprit or attempt.op
    draw = {"at": attempt.position, "ops": [attempt.op.id], "culprit": culprit.id}
    return {"reason": attempt.reason, "draw": draw}


def why_not(session: Session, op: int) -> Json:
    """Passes that have no rule for the op are only named, since most have none."""
    attempts = session.trace.why_not(op)
    return {
        "label": attempts[0].op if attempts else f"#{op}",
        "rows": [_attempt(each) for each in attempts if not each.is_out_of_scope],
        "ignoredBy": [each.pass_name for each in attempts if each.is_out_of_scope],
    }


def _attempt(attempt: RuleAttempt) -> Json:
    row = {"pass": attempt.pass_name, "rule": attempt.rule}
    if attempt.outcome == "refused":
        return {**row, **_refusal(attempt)}
    if attempt.outcome == "ignored":
        return {**row, "reason": attempt.reason}
    # The step has its own sentence and picture, which an export need not hold twice.
    return {**row, "steps": attempt.steps}


def matches(session: Session, position: int) -> Json:
    trace = session.trace
    return {"rows": [_match(each, trace) for each in trace.matches(position)]}


def _match(match: Available[Trace], trace: Trace) -> Json:
    upcoming = trace.history.rewrites[match.position : match.position + 1]
    is_next = any(
        (each.pass_name, each.rule and each.rule.name, each.matched[:1])
        == (match.pass_name, match.rule, match.matched[:1])
        for each in upcoming
    )
    row = {"op": match.op, "pass": match.pass_name, "rule": match.rule, "summary": match.summary}
    return {**row, "ops": match.matched, **({"isNext": True} if is_next else {})}


def apply_match(session: Session, progress: Progress, position: int, index: int) -> Json:
    progress(0, "Applying the match")
    found = session.trace.matches(position)
    if not 0 <= index < len(found):
        raise ExplorerError("That match is no longer available. Run the widget's cell again.")
    return _propose(session, progress, found[index].apply(), position)


def finish_passes(session: Session, progress: Progress) -> Json:
    progress(0, "Running the passes")
    return _propose(session, progress, session.trace.finish(), len(session.trace.steps))


def _propose(session: Session, progress: Progress, trace: Trace, step: int) -> Json:
    # The last chance for a cancelled job to leave the what-if as it is.
    progress(1.0, "Done")
    steps = [str(run.start) for run in trace.history.runs if run.is_by_hand]
    chosen = f"step {steps[0]} is" if len(steps) == 1 else f"steps {', '.join(steps)} are"
    rest = "" if is_unfinished(trace.request) else ", and then the passes run to their end"
    session.propose(trace, f"{chosen} chosen by hand{rest}")
    return {"step": step}


def _picture(session: Session, at: int, ops: Sequence[int], culprit: int | None = None) -> Json:
    # Not called `position`: in an export, no other moment's picture may stand in for this one.
    return spotlight(session, at, ops, culprit)


def _offline(session: Session) -> Iterator[Request]:
    yield "near_misses", {}
    history = session.trace.history
    if not has_refusals(history):
        return
    yield "missed_fusions", {}
    groups = [group for pass_ in near_misses(session)["passes"] for group in pass_["groups"]]
    for group in (*groups, *missed_fusions(session)["rows"]):
        yield from (("spotlight", op["draw"]) for op in group["ops"])
    for op in history.lives:
        yield "why_not", {"op": op}
    for position in sorted({0, *(run.stop for run in history.runs)}):
        yield "matches", {"position": position}


TAB = Tab(
    "Why not",
    {
        "near_misses": near_misses,
        "missed_fusions": missed_fusions,
        "why_not": why_not,
        "matches": matches,
        "spotlight": _picture,
    },
    {"apply_match": apply_match, "finish_passes": finish_passes},
    _offline,
)
