"""Sorts the changes of a pass into groups, each of which becomes a step."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from explorer.ir import Graph, Op
from explorer.replay.changes import Changes, Matched

Item = TypeVar("Item", bound=Hashable)


class Partition(Generic[Item]):
    """Disjoint sets. An item that was never joined is a set of its own."""

    def __init__(self) -> None:
        self._parents: dict[Item, Item] = {}

    def find(self, item: Item) -> Item:
        root = item
        while root in self._parents:
            root = self._parents[root]
        while item != root:
            self._parents[item], item = root, self._parents[item]
        return root

    def join(self, items: Iterable[Item]) -> bool:
        """Whether they were apart."""
        roots = list(dict.fromkeys(map(self.find, items)))
        self._parents.update(dict.fromkeys(roots[1:], roots[0]) if roots else {})
        return len(roots) > 1


@dataclass(eq=False)
class ChangeGroup:
    """`unlogged` says that it holds changes which no known match accounts for."""

    dying: list[Op] = field(default_factory=list)
    born: list[Op] = field(default_factory=list)
    weights: list[str] = field(default_factory=list)
    matches: list[Matched] = field(default_factory=list)
    unlogged: bool = False

    @property
    def members(self) -> list[Op | str]:
        return [*self.dying, *self.born, *self.weights]


class ChangeGrouping:
    """Starts from the known matches, and joins whatever else changed to the changes it touches.

    With `split_types`, an op that only declares other types is a group of its own.
    """

    def __init__(self, changes: Changes, matches: Sequence[Matched], split_types: bool) -> None:
        self.changes = changes
        self.sets: Partition[Op | str] = Partition()
        old, new = changes.old.ops_by_id, changes.new.ops_by_id
        self._matches = [
            (match, ops)
            for match in matches
            if (ops := [*(old[i] for i in match.removed), *(new[i] for i in match.added)])
        ]
        self._explained = {op for _, ops in self._matches for op in ops}
        for _, ops in self._matches:
            self.sets.join(ops)
        for op, twin in (changes.survivors | changes.heirs).items():
            if op in changes.born:
                self.sets.join([op, twin])
                if split_types and op in changes.survivors and changes.is_only_retyped(op):
                    self._explained |= {op, twin}
        self._join_neighbours()
        for graph in (changes.old, changes.new):
            self._join_weights(graph)

    def _join_neighbours(self) -> None:
        changes = self.changes
        in_place = {*changes.heirs, *changes.heirs.values()}
        for op in (*changes.dying, *changes.born):
            operands = changes.operands(op) if op in changes.born else op.inputs
            for value in operands:
                self._join_unexplained(op, changes.maker(value))
            parent = op.block.parent
            if parent not in in_place and (parent in changes.dying or parent in changes.born):
                self.sets.join([op, parent])
        for _, was, now in changes.rewirings():
            self._join_unexplained(changes.maker(was), changes.maker(now))

    def _join_unexplained(self, first: Op | None, second: Op | None) -> None:
        if first and second and not {first, second} <= self._explained:
            self.sets.join([first, second])

    def _join_weights(self, graph: Graph) -> None:
        changes, names = self.changes, set(self.changes.weights)
        for op in graph if names else ():
            if op.outputs and (name := op.output.parameter_name) in names:
                near = (op, *op.output.users)
                involved = (changes.dying, changes.born, self._explained)
                self.sets.join([name, *(o for o in near if any(o in ops for ops in involved))])

    def groups(self) -> list[ChangeGroup]:
        """In the order of each one's last match, and then the rest in program order."""
        changes = self.changes
        found: dict[Op | str, ChangeGroup] = {}

        def group_of(item: Op | str) -> ChangeGroup:
            return found.setdefault(self.sets.find(item), ChangeGroup())

        for _, ops in reversed(self._matches):
            group_of(ops[0])
        found = dict(reversed(found.items()))
        for match, ops in self._matches:
            group_of(ops[0]).matches.append(match)
        for op in (*changes.dying, *changes.born):
            group = group_of(op)
            (group.dying if op in changes.dying else group.born).append(op)
            group.unlogged |= op not in self._explained
        for name in changes.weights:
            group_of(name).weights.append(name)
        return list(found.values())
