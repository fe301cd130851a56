"""The Step tab's long jobs: reducing a fault, challenging a rule, and switching something off."""

from __future__ import annotations

from explorer.draw import step_svg
from explorer.errors import ExplorerError
from explorer.fuzz.challenging import Search
from explorer.fuzz.results import Counterexample
from explorer.fuzz.subjects import Subject, starts_at
from explorer.progress import Progress
from explorer.rewrite import Cursor
from explorer.tracing.switching import Switchable
from explorer.widget.session import Json, Presenter, Session
from explorer.widget.tabs.changes import propose_changed
from explorer.widget.tabs.folders import new_folder

_CHALLENGE_SECONDS = 10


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


def challenge(session: Session, progress: Progress, step: int) -> Json:
    """Challenges the step's rule, starting from this match."""
    shown = session.step(step)
    rule = shown.rewrite.rule or shown.rewrite.twin
    if rule is None:
        raise ExplorerError(f"No rule made step {step}, so there is none to challenge.")
    search = Search(Subject.of(rule), starts=starts_at(session.trace, [shown]))
    found = search.run(progress, _CHALLENGE_SECONDS)
    return {
        "headline": found.summary.partition("\n")[0],
        "counterexamples": [*map(_counterexample, found.counterexamples)],
        "cautions": [*map(_counterexample, found.cautions[:1])],
    }


def _counterexample(found: Counterexample) -> Json:
    step, verdict = found.step, found.step.verdict
    picture = step_svg(Cursor(step.history), step.index, verdict.involved, verdict, styled=False)
    return {
        "summary": found.summary,
        "formula": found.formula,
        "reason": verdict.reason,
        "picture": picture,
    }


JOBS: dict[str, Presenter] = {"reduce": reduce, "switch_off": switch_off, "challenge": challenge}
