"""The Scales tab's what-if: mending a scale, and saving the mended model."""

from __future__ import annotations

from explorer.formats.files import save
from explorer.formats.loadable import warning_for
from explorer.progress import Progress
from explorer.widget.session import Json, Presenter, Session
from explorer.widget.tabs.changes import propose_changed
from explorer.widget.tabs.folders import new_folder


def mend(session: Session, progress: Progress, parameter: str, value: float | None = None) -> Json:
    """It starts from the trace on show, so that one scale can be mended after another."""
    trace = session.trace.with_scale(parameter, value, progress=progress)
    what_if = propose_changed(session, trace, progress)
    return _outcome(what_if, len(trace.mends) - 1)


def mends(session: Session) -> Json:
    """The latest mend of each scale that differs in the trace on show."""
    numbered = enumerate(session.trace.mends)
    return {"mends": {each.parameter: _outcome(session, index) for index, each in numbered}}


def _outcome(session: Session, index: int) -> Json:
    found = session.trace.mends[index]
    new = session.trace.mends[len(session.original.trace.mends) : index + 1]
    return {
        "number": session.number,
        "old": max(found.old),
        "new": max(found.new),
        "before": found.before,
        "after": found.after,
        "reference": found.reference,
        "remarks": found.remarks,
        "code": "trace" + "".join(f".{each.call}" for each in new) if new else None,
    }


def save_model(session: Session, progress: Progress, number: int) -> Json:
    """It writes a new folder in the working directory."""
    progress(0, "Saving the model")
    graph = session.family.find(number).trace.model
    program = save(graph, new_folder("mended", graph.name) / "inference")
    return {"path": str(program.resolve()), "warning": warning_for(graph, program)}


JOBS: dict[str, Presenter] = {"mend": mend, "save_model": save_model}
