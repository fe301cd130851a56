"""Presents the original and its what-ifs side by side."""

from __future__ import annotations

from explorer.widget.session import Json, Session


def what_ifs(session: Session) -> Json:
    """The outcome and the drift are None until the checks have got to them."""
    family = session.family
    latest = family.what_if
    return {"rows": [_row(each) for each in family.sessions], "latest": latest and latest.number}


def _row(session: Session) -> Json:
    trace = session.trace
    is_done = trace.review.is_done
    return {
        "number": session.number,
        "change": session.change,
        "isMended": len(trace.mends) > len(session.original.trace.mends),
        "ops": len(trace.result),
        "steps": len(trace.steps),
        "outcome": trace.outcome if is_done else None,
        "headline": trace.review.headline if is_done else session.check_failure,
        "isChecked": session.is_checked,
        "checked": trace.checked,
        "drift": next(reversed(trace.drifts), None),
    }
