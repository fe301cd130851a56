"""The Precision tab: every placement, dated, so that one answer serves all the steps."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict

from explorer.analysis.precision.decisions import Decisions, Placement, is_compute
from explorer.rewrite import Cursor, History
from explorer.rewrite.facts import Decision
from explorer.widget.session import Json, Session, Tab


def placements(session: Session) -> Json:
    """A row holds at the positions `from` ≤ position < `until`."""
    history = session.trace.history
    reasons, cursor = Decisions(history), Cursor(history)
    rows: list[Json] = []
    current: dict[int, tuple[Placement, Json]] = {}
    for position, ids in sorted(_ops_to_revisit(history).items()):
        graph = cursor.seek(position)
        for id_ in ids:
            op = graph.ops_by_id.get(id_)
            placement = reasons.placement(op, position) if op and is_compute(op) else None
            if id_ in current and current[id_][0] != placement:
                current.pop(id_)[1]["until"] = position
            if placement and id_ not in current:
                rows.append({**asdict(placement), "from": position})
                current[id_] = placement, rows[-1]
    return {"rows": sorted(rows, key=lambda row: row["op_id"])}


def _ops_to_revisit(history: History) -> dict[int, set[int]]:
    """By position, the ops whose row may differ from the position before."""
    ops = defaultdict(set, {0: set(history.first.ops_by_id)})
    for position, rewrite in enumerate(history.rewrites, start=1):
        ops[position].update(*rewrite.edit.effect())
        ops[position].update(fact.op for fact in rewrite.facts if isinstance(fact, Decision))
    for run in history.runs:
        for refusal in run.refusals:
            ops[refusal.at].add(refusal.op)
    return ops


TAB = Tab("Precision", {"placements": placements})
