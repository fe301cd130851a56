"""Every op that a history ever holds, with its states, in one order that suits every moment."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from explorer.ir import Op, OpState
from explorer.rewrite import Effect, History


class Version(NamedTuple):
    """An op's state once `position` steps are done, and how it came to be so."""

    position: int
    how: Literal["original", "added", "changed", "rewired", "removed"]
    state: OpState


@dataclass(slots=True, eq=False)
class Life:
    """`state` and `layer` are those that the op began with."""

    state: OpState
    layer: str
    versions: list[Version]

    @property
    def kind(self) -> str:
        return self.state.name.rpartition(".")[2]

    @property
    def reads(self) -> list[int]:
        """The ids of the values that it ever reads."""
        ids = (id_ for version in self.versions for id_ in version.state.inputs)
        return [id_ for id_ in dict.fromkeys(ids) if id_ is not None]

    @property
    def defines(self) -> list[int]:
        """The ids of its results and of its blocks' arguments."""
        states = [version.state for version in self.versions]
        results = [value for state in states for value in state.outputs]
        arguments = [value for block in self.state.blocks for value in block.args]
        return list(dict.fromkeys(value.id for value in (*results, *arguments)))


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
    lives: dict[int, Life] = {}
    for op in graph:
        state = OpState.of(op)
        lives[op.id] = Life(state, op.layer, [Version(0, "original", state)])
        order.insert(op, None, None)
    for position, rewrite in enumerate(history.rewrites, 1):
        for change in rewrite.edit.changes:
            change.apply(graph)
            if change.after and change.after.id not in lives:
                op = graph.ops_by_id[change.after.id]
                lives[op.id] = Life(change.after, op.layer, [])
                order.insert(op, op.previous if _continues_previous(op) else None, op.next)
        for version in _versions(rewrite.edit.effect(), position):
            lives[version.state.id].versions.append(version)
    found: dict[int, list[Life]] = defaultdict(list)
    for block in dict.fromkeys(life.state.block for life in lives.values()):
        found[block] = [lives[id_] for id_ in order.ids(block) if lives[id_].versions]
    return found


def _continues_previous(op: Op) -> bool:
    """Removed ops may lie between a new op's neighbours, so it must choose one to stay beside."""
    if op.previous is None or op.next is None:
        return op.next is None
    if op.previous.layer != op.next.layer and op.layer in (op.previous.layer, op.next.layer):
        return op.layer == op.previous.layer
    return any(value is not None and value.op is op.previous for value in op.inputs)


def _versions(effect: Effect, position: int) -> Iterator[Version]:
    yield from (Version(position, "added", state) for state in effect.added.values())
    yield from (Version(position, "changed", state) for _, state in effect.changed.values())
    yield from (Version(position, "rewired", state) for _, state in effect.redirected.values())
    yield from (Version(position, "removed", state) for state in effect.removed.values())
