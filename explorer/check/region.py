"""The part of a graph that a step touched, and the places where the rest reads from it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from explorer.check.census import Census
from explorer.executor.legacy import is_declared
from explorer.ir import Graph, Op, OpState, Use, Value
from explorer.ir.attrs import ADVICE
from explorer.ir.op import buffer_of, captured_values
from explorer.ir.traits import PARAMETER, TERMINATORS, YIELD
from explorer.rewrite import Edit, Rewrite

# Gives the graph before the step (False) or after it (True).
Sides = Callable[[bool], Graph]


class Watch(NamedTuple):
    """A place to compare. Outputs and yields are named by position, as their op may be new."""

    kind: str
    owner: int
    operand: int

    @classmethod
    def of(cls, op: Op, operand: int, graph: Graph) -> Watch:
        if op.name == YIELD:
            return cls("yield", op.block.id, operand)
        if op.name in TERMINATORS:
            return cls("output", graph.fetches.index(op), operand)
        return cls("operand", op.id, operand)

    def locate(self, graph: Graph) -> tuple[Op, Value | None] | None:
        """The op and the value that it reads, or makes for a "result"; None if it is gone."""
        if self.kind == "yield":
            block = graph.blocks_by_id.get(self.owner)
            op = block.last if block else None
        elif self.kind == "output":
            op = next(iter(graph.fetches[self.owner :]), None)
        else:
            op = graph.ops_by_id.get(self.owner)
        values = () if op is None else op.outputs if self.kind == "result" else op.inputs
        return (op, values[self.operand]) if op and self.operand < len(values) else None


@dataclass
class Region:
    """`ops` are executed on each side where they exist, and `watches` are compared.

    `readers` are the ops that are there because they read a changed weight, with its name.
    """

    ops: set[int]
    watches: dict[Watch, None] = field(default_factory=dict)
    readers: dict[int, str] = field(default_factory=dict)

    def members(self, graph: Graph) -> list[Op]:
        """In program order. An op inside another member runs as part of that one."""
        ops = [graph.ops_by_id[id_] for id_ in self.ops if id_ in graph.ops_by_id]
        outermost = (op for op in ops if not (self.encloses(op) or _is_discarded(op, graph)))
        return sorted(outermost, key=lambda op: op.position)

    def encloses(self, op: Op) -> bool:
        parent = op.block.parent
        return parent is not None and (parent.id in self.ops or self.encloses(parent))


def _is_discarded(op: Op, graph: Graph) -> bool:
    """Constant folding leaves parameters that nothing reads, and drops their values."""
    return op.name == PARAMETER and op.is_unused and op.output.parameter_name not in graph.weights


def find_region(rewrite: Rewrite, sides: Sides, census: Census, also: Iterable[int] = ()) -> Region:
    edit = rewrite.edit
    altered, redirected = _classify(edit)
    region = Region(altered | (set(rewrite.matched) - {op for op, _ in redirected}) | set(also))
    # Each side can bring in ops that the other must then account for.
    while True:
        size = len(region.ops)
        places: dict[Watch, None] = {}
        for after in (False, True):
            places |= _Side(region, sides(after), edit, census).watches(altered, redirected)
        if len(region.ops) == size:
            region.watches = places
            return region


def ops_between(region: Region, graph: Graph) -> set[int]:
    """The ops on a path from one member to another, and those that read a watched value.

    An op that only moves data hands the value on, so its readers count too.
    """
    members = region.members(graph)
    places = (watch.locate(graph) for watch in region.watches if watch.kind == "operand")
    first = {place[0] for place in places if place}
    readers = _reach(
        first, lambda op: (u for v in op.outputs if is_declared(op, "moves") for u in v.users)
    )
    readers = {op for op in readers if op in first or op.name not in TERMINATORS}
    downstream = _reach(readers, lambda op: (u for v in op.outputs for u in v.users))
    upstream = _reach(members, lambda op: (v.op for v in op.inputs if v is not None and v.op))
    return {op.id for op in (downstream & upstream) | readers}


def quantisers_before(region: Region, graph: Graph) -> set[int]:
    """Those whose levels the region reads. Left outside, they would round with rounding off too."""
    makers = (value.op for op in region.members(graph) for value in op.inputs if value and value.op)
    return {op.id for op in makers if op.kind in ("quantize", "requantize")}


def ops_that_bound(region: Region, graph: Graph) -> set[int]:
    """The ops just before the region that limit the range of its inputs, and those between."""

    def sources(op: Op) -> Iterator[Op]:
        makers = (value.op for value in op.inputs if value is not None and value.op)
        return (
            each
            for each in makers
            if each.inputs and (is_declared(each, "bounds") or is_declared(each, "moves"))
        )

    found = _reach(region.members(graph), sources)
    is_bounded = any(op.id not in region.ops and is_declared(op, "bounds") for op in found)
    return {op.id for op in found} if is_bounded else set()


def _reach(start: Iterable[Op], neighbours: Callable[[Op], Iterable[Op]]) -> set[Op]:
    found, pending = set(start), list(start)
    while pending:
        fresh = set(neighbours(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def _classify(edit: Edit) -> tuple[set[int], list[tuple[int, int]]]:
    """The ops that the edit made, removed or altered, and the operands that it only redirected."""
    altered, redirected = set(), []
    for before, after, _, is_redirect, _ in edit.changes:
        if before and after and is_redirect:
            pairs = enumerate(zip(before.inputs, after.inputs, strict=True))
            redirected += [(before.id, index) for index, (old, new) in pairs if old != new]
        elif (state := before or after) and not _only_advises(before, after):
            altered.add(state.id)
    return altered, redirected


def _only_advises(before: OpState | None, after: OpState | None) -> bool:
    def essence(state: OpState) -> OpState:
        return state._replace(attrs={k: v for k, v in state.attrs.items() if k not in ADVICE})

    return bool(
        before and after and ADVICE & after.attrs.keys() and essence(before) == essence(after)
    )


class _Side:
    """Grows the region by what one side of the step needs, and finds that side's watches."""

    def __init__(self, region: Region, graph: Graph, edit: Edit, census: Census) -> None:
        self.region = region
        self.graph = graph
        self.edit = edit
        self.census = census

    def watches(self, altered: set[int], redirected: list[tuple[int, int]]) -> dict[Watch, None]:
        region, graph = self.region, self.graph
        self._add_weight_readers()
        members = region.members(graph)
        uses = [Use(graph.ops_by_id[op], i) for op, i in redirected if op in graph.ops_by_id]
        bystanders = self._bystanders(members, {*altered, *(op for op, _ in redirected)})
        for op in members:
            for value in op.outputs:
                outside = (use for use in value.each_use() if self._is_outside(use.op))
                uses += islice(outside, 1 if op in bystanders else None)
        uses += [Use(op, i) for op in members if op.name in TERMINATORS for i in _operands(op)]
        for id_, scales in self.edit.scales.items():
            if id_ in graph.values_by_id and any(s and s.kind == "weight" for s in scales):
                uses += graph.values_by_id[id_].uses
        touched = [value for op in members for value in (*op.inputs, *op.outputs)]
        touched += [value for op in members if op.blocks for value in captured_values(op)]
        touched += [op.inputs[index] for op, index in uses if index < len(op.inputs)]
        for buffer in {buffer_of(value) for value in touched if value is not None}:
            uses += self._follow_buffer(buffer, members, redirected)

        outside = (use for use in uses if self._is_outside(use.op))
        found = dict.fromkeys(Watch.of(op, index, graph) for op, index in outside)
        return found or dict.fromkeys(self._unread_results(members))

    def _bystanders(self, members: list[Op], changed: set[int]) -> set[Op]:
        """Matched ops that give on both sides what they gave, so one reader stands for all.

        A constant that a pass shares out may have thousands.
        """
        found: set[Op] = set()
        if self.edit.weights or self.edit.scales or any(op.overwritten for op in members):
            return found
        for op in members:
            makers = [value.op for value in op.inputs if value and value.op]
            is_fed_alike = all(each in found or each.id not in self.region.ops for each in makers)
            if op.id not in changed and not op.blocks and is_fed_alike:
                found.add(op)
        return found

    def _is_outside(self, op: Op) -> bool:
        is_member = op.id in self.region.ops and op.name not in TERMINATORS
        return not (is_member or op.only_keeps_a_weight or self.region.encloses(op))

    def _add_weight_readers(self) -> None:
        names = [name for name, (old, _) in self.edit.weights.items() if old is not None]
        ids = sorted({id_ for name in names for id_ in self.census.parameters.get(name, ())})
        for op in filter(None, map(self.graph.ops_by_id.get, ids)):
            if op.name == PARAMETER and op.attrs["parameter_name"] in names:
                readers = {user.id: op.attrs["parameter_name"] for user in op.output.users}
                self.region.readers |= readers
                self.region.ops |= {op.id, *readers}

    def _follow_buffer(
        self, buffer: Value, members: list[Op], redirected: list[tuple[int, int]]
    ) -> list[Use]:
        """If anything overwrites `buffer`, that runs too, and all its readers are watched."""
        if not (self.census.has_writers and any(user.overwritten for user in buffer.users)):
            return []
        uses, pending, writers = [], [buffer], []
        while pending:
            value = pending.pop()
            uses += value.uses
            found = [user for user in value.users if user.overwritten is value]
            writers += found
            pending += [writer.output for writer in found]
        visible = {block for op in members for block in op.block.lineage} | {buffer.block}
        moved = (use.op for use in buffer.uses if (use.op.id, use.operand) in redirected)
        if writers and any(op.overwritten is buffer for op in moved):
            # The write now lands in another buffer, where a loop's next iteration may find it.
            visible = set(buffer.block.lineage)
        for writer in writers:
            # A write in a deeper block happens when the op around that block runs.
            while writer.block not in visible and writer.block.parent is not None:
                writer = writer.block.parent
            self.region.ops.add(writer.id)
        return uses if writers else []

    def _unread_results(self, members: list[Op]) -> Iterator[Watch]:
        """An altered op that nothing reads can still be compared with its old self."""
        changed = self.edit.effect().changed
        for op in members:
            if op.id in changed and op.outputs and op.is_unused:
                yield Watch("result", op.id, 0)


def _operands(op: Op) -> range:
    return range(len(op.inputs))
