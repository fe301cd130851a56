"""Works out the graphs between the matches of a pass, of which only the first and last are known.

A match replaces some values by others. Once those replacements are known, so is what each op read
at any moment. Groups whose replacements cannot be deduced are joined, and planned again.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from explorer.ir import Op, Use, Value
from explorer.replay.changes import Changes
from explorer.replay.groups import ChangeGroup, ChangeGrouping


@dataclass
class Move:
    """A group with the operands of its new ops, and the uses that it points elsewhere."""

    group: ChangeGroup
    operands: dict[Op, list[Value | None]] = field(default_factory=dict)
    redirects: dict[Use, Value] = field(default_factory=dict)


def plan(changes: Changes, grouping: ChangeGrouping) -> tuple[list[Move], list[Op]]:
    """The moves in order, and all ops of both graphs in an order that suits every moment."""
    while True:
        groups = grouping.groups()
        rehearsal = _Rehearsal(changes, groups)
        moves = [rehearsal.move(group) for group in groups]
        order = [] if rehearsal.tangles else rehearsal.order()
        if not rehearsal.tangles:
            return moves, order
        joined = [grouping.sets.join(g.members[0] for g in tangle) for tangle in rehearsal.tangles]
        if not any(joined) and not grouping.sets.join(group.members[0] for group in groups):
            raise AssertionError("a pass as one step needs no deduction")


class _Successors:
    """For a value that dies, the value that stands in its place when the pass is over."""

    def __init__(
        self, changes: Changes, homes: dict[Op, ChangeGroup], groups: list[ChangeGroup]
    ) -> None:
        self.changes = changes
        self.homes = homes
        self.guessed: set[Value] = set()
        self._next = {was: now for _, was, now in changes.rewirings() if changes.maker(was)}
        for op, twin in changes.heirs.items():
            for was, now in zip(twin.inputs, changes.operands(op), strict=False):
                if was and now and homes[op] is not self.home(was) is self.home(now) is not None:
                    self._next.setdefault(was, now)
        for group in groups:
            self._deduce(group)

    def home(self, value: Value | None) -> ChangeGroup | None:
        maker = self.changes.maker(value)
        return None if maker is None else self.homes[maker]

    def final(self, value: Value | None) -> Value | None:
        while value is not None and self.changes.maker(value) in self.changes.dying:
            value = self._next.get(value)
        return value

    def _deduce(self, group: ChangeGroup) -> None:
        def read_outside(value: Value) -> list[bool]:
            return [self.homes.get(user) is not group for user in value.users]

        lost = [v for op in group.dying for v in op.outputs if v.users and all(read_outside(v))]
        offered = [v for op in group.born for v in op.outputs if any(read_outside(v))]
        if len(lost) > 1 or len(offered) > 1:
            for old, new in self._same_results(group):
                if old in lost and new in offered:
                    self._next.setdefault(old, new)
        taken = {self._next.get(value) for value in lost}
        lost = [value for value in lost if value not in self._next]
        if len(lost) != 1:
            return
        if not group.born:
            # Nothing was built, so the readers were handed one of the match's own inputs.
            inputs = dict.fromkeys(v for op in group.dying for v in op.inputs if v is not None)
            # Only an earlier value can stand in, which also keeps `final` from going in circles.
            earlier = (v for v in inputs if lost[0].op and lost[0].op.can_read(v))
            offered = [v for v in earlier if self.home(v) is not group and v.shape == lost[0].shape]
        if len(offered := [value for value in offered if value not in taken]) == 1:
            self._next[lost[0]] = offered[0]
            if not group.born:
                self.guessed.add(lost[0])

    def _same_results(self, group: ChangeGroup) -> list[tuple[Value, Value]]:
        pairs = [(self.changes.heirs[op], op) for op in group.born if op in self.changes.heirs]
        if len(group.dying) == len(group.born) == 1:
            pairs = [(group.dying[0], group.born[0])]
        return [pair for old, new in pairs for pair in zip(old.outputs, new.outputs, strict=False)]


class _Rehearsal:
    """Plays the groups through on paper. `tangles` lists those that cannot be kept apart."""

    def __init__(self, changes: Changes, groups: list[ChangeGroup]) -> None:
        self.changes = changes
        self.homes = {op: group for group in groups for op in (*group.dying, *group.born)}
        self.successors = _Successors(changes, self.homes, groups)
        self.tangles: list[list[ChangeGroup]] = []
        self._reads = {op: list(op.inputs) for op in changes.old}
        self._uses: dict[Value, dict[Use, None]] = defaultdict(dict)
        self._edges: list[tuple[Value, Op]] = []
        self._guesses: dict[ChangeGroup, list[ChangeGroup]] = defaultdict(list)
        self._goals: dict[Use, Value] = {}
        self._inserted: dict[ChangeGroup | None, list[Use]] = defaultdict(list)
        for value in changes.old.values_by_id.values():
            self._uses[value] = dict.fromkeys(value.uses)
        for value in self.successors.guessed:
            for user in value.users:
                if value.op and user in self.homes:
                    self._guesses[self.homes[user]].append(self.homes[value.op])
        for use, was, now in changes.rewirings():
            self._goals[use] = now
            if changes.maker(was) is None:
                self._inserted[self.successors.home(now)].append(use)

    def move(self, group: ChangeGroup) -> Move:
        move = Move(group)
        inputs: dict[Value | None, dict[Value, None]] = defaultdict(dict)
        for op in group.dying:
            for index, value in enumerate(self._reads.pop(op)):
                if value is not None:
                    self._uses[value].pop(Use(op, index), None)
                    if self.successors.home(value) is not group:
                        inputs[self.successors.final(value)][value] = None
        for op in group.born:
            goals = self.changes.operands(op)
            self._reads[op] = [None] * len(goals)
            for index, goal in enumerate(goals):
                if goal is not None:
                    self._goals[Use(op, index)] = goal
                    self._read(Use(op, index), self._for_now(goal, group, inputs))
            move.operands[op] = list(self._reads[op])
        orphans = [(use, v) for op in group.dying for v in op.outputs for use in self._uses[v]]
        for use, value in orphans:
            if goal := self._goals.get(use) or self.successors.final(value):
                move.redirects[use] = self._for_now(goal, group, inputs)
            else:
                self.tangles.append([group, self.homes[use.op]])
        move.redirects |= {use: self._goals[use] for use in self._inserted[group]}
        for use, value in move.redirects.items():
            self._read(use, value)
        return move

    def _read(self, use: Use, value: Value) -> None:
        if old := self._reads[use.op][use.operand]:
            self._uses[old].pop(use, None)
        self._reads[use.op][use.operand] = value
        self._uses[value][use] = None
        self._edges.append((value, use.op))

    def _for_now(
        self, goal: Value, group: ChangeGroup, inputs: dict[Value | None, dict[Value, None]]
    ) -> Value:
        """The value that `group` has in hand, and that later matches turn into `goal`."""
        home, held = self.successors.home(goal), list(inputs.get(goal, ()))
        if home is group:
            return goal
        if len(held) == 1:
            return held[0]
        if held or home:
            others = (self.successors.home(value) for value in held or [goal])
            self.tangles.append([group, *(other for other in others if other)])
        elif doubted := [other for other in self._guesses[group] if other is not group]:
            # The goal should have been in hand, so a guess at what stood in was wrong.
            self.tangles.append([group, *doubted])
        return goal

    def order(self) -> list[Op]:
        """An op that stays in place is listed once, as the old graph's."""
        changes = self.changes
        twins = changes.kept | changes.heirs
        sorter: TopologicalSorter[Op] = TopologicalSorter()
        for graph in (changes.old, changes.new):
            ops = [twins.get(op, op) for op in graph]
            for op in ops[:1]:
                sorter.add(op)
            for first, second in pairwise(ops):
                sorter.add(second, first)
        for value, reader in self._edges:
            if value.op is not None:
                depth = len(value.block.lineage)
                while len(reader.block.lineage) > depth and reader.block.parent:
                    reader = reader.block.parent
                sorter.add(twins.get(reader, reader), twins.get(value.op, value.op))
        try:
            return list(sorter.static_order())
        except CycleError as error:
            self.tangles.append([self.homes[op] for op in error.args[1] if op in self.homes])
            return []
