"""Every op that a history ever holds, in one order that suits every moment."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from explorer.ir import Op
from explorer.rewrite import History
from explorer.rewrite.lives import Life


class _Order:
    """A ring of ops for each block, from which nothing is ever removed.

    A ring's two ends meet at the complement of its block's id, which is no op's id.
    """

    def __init__(self) -> None:
        self._next: dict[int, int] = {}
        self._previous: dict[int, int] = {}

    def insert(self, op: Op, after: Op | None, before: Op | None) -> None:
        """Next to `after` if it is given, or else to `before`, or else at the block's end."""
        end = ~op.block.id
        left = after.id if after else self._previous.get(before.id if before else end, end)
        right = self._next.get(left, end)
        self._next[left] = self._previous[right] = op.id
        self._previous[op.id], self._next[op.id] = left, right

    def ids(self, block: int) -> Iterator[int]:
        id_ = self._next.get(~block, ~block)
        while id_ >= 0:
            yield id_
            id_ = self._next[id_]


def lives_by_block(history: History) -> dict[int, list[Life]]:
    """The ops of each block, by its id. An op that is moved keeps its first place."""
    graph, order = history.first.copy(), _Order()
    placed = set(graph.ops_by_id)
    for op in graph:
        order.insert(op, None, None)
    for rewrite in history.rewrites:
        for change in rewrite.edit.changes:
            change.apply(graph)
            if change.after and change.after.id not in placed:
                op = graph.ops_by_id[change.after.id]
                placed.add(op.id)
                order.insert(op, op.previous if _continues_previous(op) else None, op.next)
    lives = history.lives
    found: dict[int, list[Life]] = defaultdict(list)
    for block in dict.fromkeys(life.state.block for life in lives.values()):
        found[block] = [lives[id_] for id_ in order.ids(block) if id_ in lives]
    return found


def _continues_previous(op: Op) -> bool:
    """Removed ops may lie between a new op's neighbours, so it must choose one to stay beside."""
    if op.previous is None or op.next is None:
        return op.next is None
    if op.previous.layer != op.next.layer and op.layer in (op.previous.layer, op.next.layer):
        return op.layer == op.previous.layer
    return any(value is not None and value.op is op.previous for value in op.inputs)
