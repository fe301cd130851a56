"""Presents one op: its attributes, its values and the steps that touched it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from heapq import nsmallest

from explorer.analysis.statistics import summarise
from explorer.draw.roles import operand_roles
from explorer.draw.wording import clipped, scale_text, type_text
from explorer.ir import BOOKKEEPING, Graph, Op, Value
from explorer.ir.attrs import format_attr
from explorer.ir.traits import YIELD
from explorer.progress import Progress
from explorer.rewrite import Cursor
from explorer.widget.session import Json, Request, Session

_MAX_ATTR_LENGTH = 400
_MAX_USERS = 24


def op_details(session: Session, op: int, position: int) -> Json:
    """An op that is not in the graph at `position` is shown as it last was, or will first be."""
    history = session.trace.history
    life = history.lives[op]
    position = max(position, life.versions[0].position)
    if life.removed_by is not None:
        position = min(position, life.removed_by)
    graph = session.graph_at(position)
    return {
        **_describe(graph.ops_by_id[op], graph),
        "position": session.cursor.position,
        "realError": _real_error(session, op),
        "events": [
            {
                "step": at - 1,
                "what": "made" if how == "added" else how,
                "pass": history.rewrites[at - 1].pass_name,
            }
            for at, how, _ in life.versions
            if at
        ],
    }


def _real_error(session: Session, op: int) -> Json | None:
    report = session.trace.review.predictor
    found = next((each for each in report.ops if each.op.id == op), None) if report else None
    return None if found is None else asdict(found)


def users(session: Session, op: int, position: int) -> Json:
    """Asked for apart from the rest, since they change while the op itself does not."""
    outputs = session.graph_at(position).ops_by_id[op].outputs
    found = {user for value in outputs for user in value.users}
    first = nsmallest(_MAX_USERS, found, key=lambda user: user.position)
    return {"first": [{"op": user.id, "label": user.label} for user in first], "total": len(found)}


def users_requests(session: Session) -> Iterator[Request]:
    """For the export: each op's users when it appears, and wherever they may change."""
    history = session.trace.history
    cursor = Cursor(history)
    yield from (("users", {"op": op.id, "position": 0}) for op in history.first)
    for position, rewrite in enumerate(history.rewrites, 1):
        values, effect = cursor.seek(position).values_by_id, rewrite.edit.effect()
        states = [s for change in rewrite.edit.changes for s in (change.before, change.after) if s]
        read = (values[id_] for state in states for id_ in state.inputs if id_ in values)
        ids = {*effect.added, *effect.changed, *(value.op.id for value in read if value.op)}
        yield from (("users", {"op": id_, "position": position}) for id_ in sorted(ids))


def loop_variables(session: Session, position: int) -> Json:
    """What feeds each argument of a loop's body, by id. It changes while its readers do not."""
    return {"variables": _loop_variables(session.graph_at(position))}


def loop_variable_requests(session: Session) -> Iterator[Request]:
    """For the export: wherever the answer changes."""
    history = session.trace.history
    cursor, last = Cursor(history), dict[str, Json]()
    for position in range(len(history.rewrites) + 1):
        if (found := _loop_variables(cursor.seek(position))) != last:
            yield "loop_variables", {"position": position}
        last = found


def _loop_variables(graph: Graph) -> dict[str, Json]:
    found = {}
    for block in graph.blocks_by_id.values():
        if (loop := block.parent) is None:
            continue
        end = block.last if block.last and block.last.name == YIELD else None
        # The condition comes first, among the loop's operands and among those of its yield.
        for index, argument in enumerate(block.args, 1):
            found[str(argument.id)] = {
                "loop": {"op": loop.id, "label": loop.label},
                "first": _feeder(loop, index),
                "next": end and _feeder(end, index),
            }
    return found


def _feeder(reader: Op, index: int) -> Json | None:
    """A value that is itself a loop variable has no producer, so it leads to `reader`."""
    value = reader.inputs[index] if index < len(reader.inputs) else None
    if value is None:
        return None
    op = value.op or reader
    return {"label": value.label, "op": op.id, "opLabel": op.label, "isMade": op is value.op}


def statistics(
    session: Session, progress: Progress | None = None, *, position: int, value: int
) -> Json:
    """A job, since it may have to run the model."""
    pause = None if progress is None else lambda share: progress(share, "Reading the tensor")
    if pause:
        # While the user steps, most of these are cancelled before they cost anything.
        pause(0)
    return {"statistics": summarise(session.trace.samples.tensors(position, value), pause)}


def _describe(op: Op, graph: Graph) -> Json:
    return {
        "label": op.label,
        "name": op.name,
        "layer": op.layer,
        "attrs": [
            (name, clipped(format_attr(value), _MAX_ATTR_LENGTH))
            for name, value in sorted(op.attrs.items())
            if name not in BOOKKEEPING
        ],
        "inputs": [
            {**describe_value(value, graph), "role": role}
            for value, role in zip(op.inputs, operand_roles(op), strict=True)
            if value is not None
        ],
        "outputs": [describe_value(value, graph) for value in op.outputs if value.type is not None],
    }


def describe_value(value: Value, graph: Graph) -> Json:
    scale = graph.scales.get(value.id)
    return {
        "id": value.id,
        "label": value.label,
        "type": type_text(value.type) + (f" · {scale_text(scale)}" if scale else ""),
        "producer": None if value.op is None else value.op.id,
    }
