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
from explorer.widget.session import Json, Presenter, Session

_JOBS = answers.JOBS | {"page_file": downloads.page_file}


def reply(session: Session, kind: str, parameters: Json) -> Json:
    """Background work pauses for any request that the user waits for."""
    with nullcontext() if kind in ("checks", "poll_job") else session.jobs.giving_way():
        return answers.answer(session, kind, parameters, _PRESENTERS)


def stop_checking(session: Session) -> None:
    if session.checking is not None:
        session.jobs.cancel(session.checking)
        session.checking = None


def _start_job(session: Session, job: str, **parameters: Any) -> Json:
    if job not in _JOBS:
        raise ExplorerError(f"The widget has no job {job!r}. Run its cell again.")
    id_ = session.jobs.start(lambda progress: _JOBS[job](session, progress, **parameters))
    return {"id": id_, "finished": False}


def _cancel_job(session: Session, id: int) -> Json:
    session.jobs.cancel(id)
    return {}


def _checks(session: Session, since: int = 0) -> Json:
    """The checks start when first asked for, so a widget that nobody looks at costs nothing."""
    if session.checking is None:
        session.checking = session.jobs.start(partial(_check_all, session.trace), is_patient=True)
    # Read first: every verdict is in the answer only if the checks had finished before it.
    status = session.jobs.poll(session.checking)
    if status["finished"]:
        session.checking = None
    progress = {"finished": status["finished"], "failure": status.get("result")}
    return overview.checks(session, since) | progress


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
    "checks": _checks,
    "picture_file": downloads.picture_file,
}
