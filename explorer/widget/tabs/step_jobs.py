"""The Step tab's long jobs: reducing a fault, and tracing again with something switched off."""

from __future__ import annotations

import re
from itertools import count
from pathlib import Path

from explorer.progress import Progress
from explorer.tracing.switching import Switchable, describe
from explorer.widget.session import Json, Presenter, Session
from explorer.widget.tabs.precision_jobs import added_pins, describe_pins


def reduce(session: Session, progress: Progress, step: int | None = None) -> Json:
    """Without a step, Paddle's failure. It writes a new folder in the working directory."""
    subject = session.trace if step is None else session.step(step)
    found = subject.reduce(_new_folder(session.trace.name), progress)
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
    without = trace.without(what)
    # The last chance for a cancelled job to leave the what-if as it is.
    progress(1.0, "Done")
    pins = added_pins(session.original.trace, without)
    change = f"switched off: {describe(without.switched_off)}"
    off = frozenset((switch.kind, switch.key) for switch in without.switched_off)
    session.propose(without, f"{change}; {describe_pins(pins)}" if pins else change, (off, pins))
    return {}


def _new_folder(model: str) -> Path:
    stem = "reduced_" + re.sub(r"[^\w-]+", "_", model)[:40]
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(path for path in map(Path, names) if not path.exists())


JOBS: dict[str, Presenter] = {"reduce": reduce, "switch_off": switch_off}
