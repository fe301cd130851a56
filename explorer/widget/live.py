"""The requests that only a live widget makes: those that start background work, or follow it."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from typing import Any

from explorer.errors import ExplorerError
from explorer.progress import Progress
from explorer.tracing import Trace
from explorer.widget import answers, overview
from explorer.widget.export import downloads
from explorer.widget.session import Family, Json, Presenter, Session
from explorer.widget.what_ifs import what_ifs

_JOBS = answers.JOBS | {"page_file": downloads.page_file}

# The front end repeats these while it waits.
_POLLS = ("checks", "poll_job", "what_ifs", "ping")


def reply(family: Family, kind: str, parameters: Json, number: int | None = None) -> Json:
    """`number` names the session that asks. Background work pauses for all but a poll."""
    try:
        # A job outlives the what-if that started it, and must still be cancelled.
        session = family.shown if number is None or kind == "cancel_job" else family.find(number)
    except ExplorerError as error:
        return {"error": str(error)}
    with nullcontext() if kind in _POLLS else session.jobs.giving_way():
        if isinstance(position := parameters.get("step", parameters.get("position")), int):
            session.waypoints.bring_near(session.cursor, position)
        return answers.answer(session, kind, parameters, _PRESENTERS)


def _start_job(session: Session, job: str, **parameters: Any) -> Json:
    if job not in _JOBS:
        raise ExplorerError(f"The widget has no job {job!r}. Run its cell again.")
    id_ = session.jobs.start(lambda progress: _JOBS[job](session, progress, **parameters))
    return {"id": id_, "finished": False}


def _cancel_job(session: Session, id: int) -> Json:
    session.jobs.cancel(id)
    return {}


def _interrupt_job(session: Session, id: int) -> Json:
    session.jobs.interrupt(id)
    return {}


def _checks(session: Session, since: int = 0) -> Json:
    # Read first: every verdict is in the answer only if the checks had finished before it.
    progress = _follow_checks(session)
    return overview.checks(session, since) | progress


def _follow_checks(session: Session) -> Json:
    """The checks start when first asked for, so a widget that nobody looks at costs nothing."""
    if session.checking is None:
        session.checking = session.jobs.start(partial(_check_all, session.trace), is_patient=True)
    status = session.jobs.poll(session.checking)
    if status["finished"]:
        session.checking, session.check_failure = None, status["result"]
    return {"finished": status["finished"], "failure": status.get("result")}


def _what_ifs(session: Session, check: bool = False) -> Json:
    """With `check`, the traces are checked one after another, the one on show first."""
    family = session.family
    unchecked = [each for each in (family.shown, *family.sessions) if not each.is_checked]
    if check and unchecked:
        _follow_checks(unchecked[0])
    return what_ifs(session)


def _remove_what_if(session: Session, number: int) -> Json:
    session.family.remove(session.family.find(number))
    return {}


def _check_all(trace: Trace, progress: Progress) -> str | None:
    """Gives the reason why the checks stopped, if they did."""
    try:
        trace.check(progress=progress).review.findings(progress)
    except Exception as error:
        return f"The checks stopped at step {trace.checked}. {answers.describe(error)}"
    return None


_PRESENTERS: dict[str, Presenter] = {
    **answers.PRESENTERS,
    "start_job": _start_job,
    "poll_job": lambda session, id: session.jobs.poll(id),
    "cancel_job": _cancel_job,
    "interrupt_job": _interrupt_job,
    "checks": _checks,
    "what_ifs": _what_ifs,
    "remove_what_if": _remove_what_if,
    "ping": lambda session: {},
    "picture_file": downloads.picture_file,
}
