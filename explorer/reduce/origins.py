"""Follows a step's ops back to the ops of an earlier graph that they were made from."""

from __future__ import annotations

from collections.abc import Iterable

from explorer.check.census import Census
from explorer.check.region import find_region
from explorer.ir import Graph, OpState
from explorer.rewrite import Cursor, History


def origins(history: History, index: int, position: int, also: Iterable[int] = ()) -> set[int]:
    """The ops, after `position` steps, that step `index` and the ops in `also` stem from."""
    cursor, rewrite = Cursor(history), history.rewrites[index]
    region = find_region(rewrite, lambda after: cursor.seek(index + after), Census(history))
    ops = {*rewrite.matched, *region.ops, *also}
    for earlier in reversed(range(position, index)):
        step = history.rewrites[earlier]
        effect = step.edit.effect()
        graph = cursor.seek(earlier + 1)
        was_made = not ops.isdisjoint([*effect.added, *effect.changed])
        rewired = (states for id_, states in effect.redirected.items() if id_ in ops)
        if was_made or any(_now_reads(ops, *states, graph) for states in rewired):
            ops |= {*step.matched, *effect.removed}
    return ops & cursor.seek(position).ops_by_id.keys()


def _now_reads(ops: set[int], before: OpState, after: OpState, graph: Graph) -> bool:
    """Whether a step joined two of `ops` by taking out what lay between them."""
    fresh = (
        graph.values_by_id[id_] for id_ in {*after.inputs} - {*before.inputs} if id_ is not None
    )
    return any(value.op is not None and value.op.id in ops for value in fresh)
