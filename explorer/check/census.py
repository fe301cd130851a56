"""What any graph of a history may hold, so that no step has to search its whole graph."""

from __future__ import annotations

from collections import defaultdict

from explorer.ir import Op, OpState
from explorer.ir.op import SHARES_MEMORY
from explorer.ir.traits import PARAMETER, is_in_place
from explorer.rewrite import History


class Census:
    """`parameters` has the ids of the ops that ever stand for each weight."""

    def __init__(self, history: History) -> None:
        self.parameters: dict[str, set[int]] = defaultdict(set)
        self.has_writers = False
        for op in history.first:
            self._count(op)
        for rewrite in history.rewrites:
            for change in rewrite.edit.changes:
                if change.after:
                    self._count(change.after)

    def _count(self, op: Op | OpState) -> None:
        self.has_writers |= is_in_place(op.name) or SHARES_MEMORY in op.attrs
        if op.name == PARAMETER:
            self.parameters[op.attrs.get("parameter_name", "")].add(op.id)
