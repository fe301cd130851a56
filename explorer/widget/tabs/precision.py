"""The Precision tab: decisions, conversions and the map. Its long jobs are in precision_jobs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from explorer.analysis.precision.decisions import Placement, is_compute
from explorer.rewrite import Cursor, History
from explorer.rewrite.facts import Decision
from explorer.widget.session import Json, Request, Session, Tab
from explorer.widget.tabs import precision_jobs
from explorer.widget.tabs.precision_map import outline

# A map costs as much as the whole graph, so an export holds only as many as make this many ops.
_OFFLINE_MAP_OPS = 60_000


def placements(session: Session) -> Json:
    """Every placement, dated: a row holds at the positions `from` ≤ position < `until`.

    A row's `layer` and `reason` are indices into `texts`, since they repeat.
    """
    history = session.trace.history
    decisions, cursor = session.trace.decisions, Cursor(history)
    rows: list[Json] = []
    texts: dict[str, int] = {}
    current: dict[int, tuple[Placement, Json]] = {}
    for position, ids in sorted(_ops_to_revisit(history).items()):
        graph = cursor.seek(position)
        for id_ in ids:
            op = graph.ops_by_id.get(id_)
            placement = decisions.placement(op, position) if op and is_compute(op) else None
            if id_ in current and current[id_][0] != placement:
                current.pop(id_)[1]["until"] = position
            if placement and id_ not in current:
                rows.append({**_row(placement, texts), "from": position})
                current[id_] = placement, rows[-1]
    return {"rows": sorted(rows, key=lambda row: row["op_id"]), "texts": list(texts)}


def _row(placement: Placement, texts: dict[str, int]) -> Json:
    return {
        "op": placement.op,
        "op_id": placement.op_id,
        "layer": texts.setdefault(placement.layer, len(texts)),
        "precision": placement.precision,
        "cause": placement.cause,
        "reason": texts.setdefault(placement.reason, len(texts)),
        "step": placement.step,
    }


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


def precision_map(session: Session, position: int) -> Json:
    return outline(session.trace, session.graph_at(position), position)


def conversions(session: Session, position: int) -> Json:
    return {"rows": list(session.trace.conversions_at(position))}


def precision_history(session: Session, op: int) -> Json:
    return {"entries": [entry._asdict() for entry in session.trace.decisions.history(op)]}


def _offline(session: Session) -> Iterator[Request]:
    yield "placements", {}
    yield from (("start_job", {"job": job}) for job in ("workload", "prices"))
    for op in dict.fromkeys(row["op_id"] for row in placements(session)["rows"]):
        yield "precision_history", {"op": op}
    history = session.trace.history
    stride = 1 + len(history.rewrites) * len(history.result) // _OFFLINE_MAP_OPS
    positions = {*range(0, len(history.rewrites) + 1, stride), *(run.stop for run in history.runs)}
    for position in sorted(positions):
        yield from ((kind, {"position": position}) for kind in ("precision_map", "conversions"))


TAB = Tab(
    "Precision",
    {
        "placements": placements,
        "precision_map": precision_map,
        "conversions": conversions,
        "precision_history": precision_history,
        "pinned": precision_jobs.pinned,
    },
    precision_jobs.JOBS,
    _offline,
)
