"""An edit: what one step did to a graph, as data that applies to any copy of it, and undoes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from explorer.allocation import collector_paused
from explorer.ir import Array, Graph, Op, OpState, Scale
from explorer.ir.op import frozen

Key = TypeVar("Key")
Item = TypeVar("Item")


class Change(NamedTuple):
    """One op inserted (no `before`), removed (no `after`) or altered.

    `follower` is the op that an inserted or removed op stands before. A `redirect` only points an
    operand at the value that took the old one's place. Where Paddle `rebuilds` the op, its
    uses take another order.
    """

    before: OpState | None
    after: OpState | None
    follower: int | None = None
    redirect: bool = False
    rebuilds: bool = False

    def apply(self, graph: Graph) -> None:
        _turn(graph, self.before, self.after, self.follower)

    def undo(self, graph: Graph) -> None:
        _turn(graph, self.after, self.before, self.follower)


class Effect(NamedTuple):
    """An edit's net effect, by op id. `changed` and `redirected` hold (before, after)."""

    removed: dict[int, OpState]
    added: dict[int, OpState]
    changed: dict[int, tuple[OpState, OpState]]
    redirected: dict[int, tuple[OpState, OpState]]


@dataclass(slots=True)
class Edit:
    """`weights` (by name) and `scales` (by value id) hold (before, after), None for absent."""

    changes: list[Change] = field(default_factory=list)
    weights: dict[str, tuple[Array | None, Array | None]] = field(default_factory=dict)
    scales: dict[int, tuple[Scale | None, Scale | None]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.changes or self.weights or self.scales)

    def apply(self, graph: Graph) -> None:
        for change in self.changes:
            change.apply(graph)
        self._set_tables(graph, side=1)

    def redo(self, graph: Graph) -> None:
        """Apply it, and order the uses as its rule left them. Some rules read that order."""
        for change in self.changes:
            change.apply(graph)
            if change.rebuilds and change.after:
                graph.ops_by_id[change.after.id].renew_uses()
        self._set_tables(graph, side=1)

    def undo(self, graph: Graph) -> None:
        for change in reversed(self.changes):
            change.undo(graph)
        self._set_tables(graph, side=0)

    def _set_tables(self, graph: Graph, side: int) -> None:
        for name, arrays in self.weights.items():
            put(graph.weights, name, arrays[side])
        for value, scales in self.scales.items():
            put(graph.scales, value, scales[side])

    def effect(self) -> Effect:
        first: dict[int, OpState | None] = {}
        last: dict[int, OpState | None] = {}
        altered = set()
        for change in self.changes:
            state = change.before or change.after
            assert state is not None
            first.setdefault(state.id, change.before)
            last[state.id] = change.after
            if not change.redirect:
                altered.add(state.id)
        effect = Effect({}, {}, {}, {})
        for id_, before in first.items():
            after = last[id_]
            if before and after:
                (effect.changed if id_ in altered else effect.redirected)[id_] = before, after
            elif before:
                effect.removed[id_] = before
            elif after:
                effect.added[id_] = after
        return effect


@collector_paused()
def play(edits: Sequence[Edit], graph: Graph, forward: bool) -> None:
    """Apply many edits, or undo them. An op that is altered again and again is written once."""
    latest: dict[int, OpState] = {}
    for edit in edits if forward else reversed(edits):
        for before, after, follower, *_ in edit.changes if forward else reversed(edit.changes):
            old, new = (before, after) if forward else (after, before)
            if old and new:
                latest[new.id] = new
                # Not put off, as the order of a value's uses comes from the order of wiring.
                if old.inputs != new.inputs:
                    graph.wire(graph.ops_by_id[new.id], new.inputs)
            else:
                _turn(graph, old, new, follower)
                if old:
                    latest.pop(old.id, None)
        if edit.weights or edit.scales:
            edit._set_tables(graph, side=int(forward))
    for id_, state in latest.items():
        _restate(graph.ops_by_id[id_], state)


def _restate(op: Op, state: OpState) -> None:
    op.name, op.attrs = state.name, frozen(state.attrs)
    for value, output in zip(op.outputs, state.outputs, strict=True):
        value.type, value.name = output.type, output.name


def put(table: dict[Key, Item], key: Key, item: Item | None) -> None:
    if item is None:
        table.pop(key, None)
    else:
        table[key] = item


def _turn(graph: Graph, old: OpState | None, new: OpState | None, follower: int | None) -> None:
    if old and new:
        op = graph.ops_by_id[new.id]
        _restate(op, new)
        if old.inputs != new.inputs:
            graph.wire(op, new.inputs)
    elif new:
        graph.insert(new, None if follower is None else graph.ops_by_id[follower])
    elif old:
        graph.remove(graph.ops_by_id[old.id])
