"""The Step tab's long jobs: reducing a fault, and tracing again with something switched off."""

from __future__ import annotations

from explorer.progress import Progress
from explorer.tracing.switching import Switchable
from explorer.widget.session import Json, Presenter, Session
from explorer.widget.tabs.changes import propose_changed
from explorer.widget.tabs.folders import new_folder


def reduce(session: Session, progress: Progress, step: int | None = None) -> Json:
    """Without a step, Paddle's failure. It writes a new folder in the working directory."""
    subject = session.trace if step is None else session.step(step)
    found = subject.reduce(new_folder("reduced", session.trace.name), progress)
    folder = str(found.folder.resolve())
    return {"folder": folder, "reproduces": found.reproduces, "summary": found.summary}


def switch_off(session: Session, progress: Progress, kind: str, step: int | None = None) -> Json:
    """Without a step, the pass in which Paddle failed. What is off already stays off."""
    trace = session.trace
    what: Switchable
    if step is None:
        what = trace.history.runs[-1].name
    else:
        shown = session.step(step)
        what = {"match": shown, "pattern": shown.rewrite.rule or shown}.get(kind, shown.pass_name)
    progress(0, "Running the passes again")
    propose_changed(session, trace.without(what), progress)
    return {}


JOBS: dict[str, Presenter] = {"reduce": reduce, "switch_off": switch_off}
