"""Works out, ahead of time, the answers that an exported page will ask for."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from explorer.ir import Graph
from explorer.progress import Progress
from explorer.rewrite import Cursor, Rewrite
from explorer.second_core import in_halves
from explorer.tracing import Trace
from explorer.widget.answers import JOBS, answer, describe, plain
from explorer.widget.export.privacy import Censor
from explorer.widget.picture import picture_requests
from explorer.widget.session import Json, Request, Session
from explorer.widget.tabs import TABS


class Stored(NamedTuple):
    """`reply` is JSON text."""

    kind: str
    parameters: Json
    reply: str


def stored_answers(trace: Trace, progress: Progress) -> list[Stored]:
    trace.review.findings(progress)
    session = Session(trace)
    session.is_shared = True
    censor = Censor(trace)
    parts = [
        ("the drawings", _frame_requests),
        ("the ops' details", _op_requests),
        *((f"the {tab.title} tab", tab.offline) for tab in TABS.values()),
    ]
    wanted = []
    for name, requests_of in parts:
        progress(0.0, f"Listing {name}")
        wanted += [(name, request) for request in requests_of(session)]

    def store(number: int, progress: Progress) -> Stored:
        name, (kind, parameters) = wanted[number]

        def report(*_: object) -> None:
            progress(number / len(wanted), f"Writing {name}")

        report()
        if kind == "start_job":
            reply = _run_job(session, report, **parameters)
        else:
            reply = answer(session, kind, parameters)
        reply = censor.clean(reply, parameters.get("step"))
        return Stored(kind, plain(parameters), json.dumps(reply, separators=(",", ":")))

    return in_halves(store, len(wanted), progress)


def _run_job(session: Session, progress: Progress, job: str, **parameters: object) -> Json:
    try:
        result = plain(JOBS[job](session, progress, **parameters))
    except Exception as error:
        return {"error": describe(error)}
    return {"result": {"finished": True, "result": result}}


def _frame_requests(session: Session) -> Iterator[Request]:
    yield "overview", {}
    yield "checks", {"since": 0}
    if not session.trace.steps:
        yield "picture", {"step": 0}
    for step in session.trace.steps:
        for involved in dict.fromkeys([(), tuple(step.verdict.involved)]):
            yield from picture_requests(session, step.index, involved)


def _op_requests(session: Session) -> Iterator[Request]:
    """Each op as it first is, and again wherever its details may change."""
    history = session.trace.history
    cursor, known = Cursor(history), set[int]()
    for position in range(len(history.rewrites) + 1):
        graph = cursor.seek(position)
        ids = _affected(history.rewrites[position - 1], graph) if position else set(graph.ops_by_id)
        for id_ in sorted(ids):
            yield "op", {"op": id_, "position": position if id_ in known else 0}
        known |= ids


def _affected(rewrite: Rewrite, after: Graph) -> set[int]:
    """An op's details show its users, and its operands' names, types and scales."""
    effect = rewrite.edit.effect()
    ids = {*effect.added, *effect.changed, *effect.redirected}
    values = set(rewrite.edit.scales)
    for old, new in effect.changed.values():
        values.update(value.id for value in set(new.outputs) - set(old.outputs))
    for id_ in effect.added:
        values.update(value.id for value in after.ops_by_id[id_].outputs)
    for value in filter(None, map(after.values_by_id.get, values)):
        ids.update(op.id for op in (value.op, *value.users) if op)
    states = (state for change in rewrite.edit.changes for state in (change.before, change.after))
    operands = {id_ for state in states if state for id_ in state.inputs if id_ is not None}
    values_read = filter(None, map(after.values_by_id.get, operands))
    return ids | {value.op.id for value in values_read if value.op}
