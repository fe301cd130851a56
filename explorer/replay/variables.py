"""Tells the matches of a legacy pass apart, which Paddle does not log, by the variables' names.

A match keeps the names of the variables that it reads and of those that it gives to other ops.
Any variable that comes or goes lies inside one match.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from explorer.ir import Block, Graph, Op, OpState
from explorer.ir.op import captured_values, types_of
from explorer.ir.traits import is_plumbing
from explorer.replay.changes import Matched, same_array, same_attrs
from explorer.replay.groups import Partition
from explorer.replay.match_log import LoggedMatch

# A variable, which of its assignments is meant, and in which block.
Variable = tuple[Hashable, str, int]


class Variables:
    """The variables that each op of a graph writes and reads."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.writes: dict[Op, list[Variable]] = {}
        self.reads: dict[Op, list[Variable]] = {}
        self._of_value: dict[int, Variable] = {}
        self._visit(graph.block, None)

    def _visit(self, block: Block, place: Hashable) -> None:
        assignments: Counter[str] = Counter()
        for op in block:
            self.reads[op] = [self._of_value[v.id] for v in op.inputs if v and v.op]
            names = [value.name or op.name for value in op.outputs] or [op.name]
            self.writes[op] = [(place, name, assignments[name]) for name in names]
            assignments.update(names)
            self._of_value.update(zip((v.id for v in op.outputs), self.writes[op], strict=False))
            for index, nested in enumerate(op.blocks):
                self._visit(nested, (min(self.writes[op]), index))

    def result(self, op: Op) -> Variable:
        """The one that matters: others may hold statistics or a shape, which nothing reads."""
        read = (self._of_value[value.id] for value in op.outputs if value.use_count)
        return min(read, default=self.writes[op][0])


def same_ops(old: Variables, new: Variables) -> dict[int, int]:
    """The id in `old` of each op of `new` that writes the same variables in the same way."""
    writers = {frozenset(written): op for op, written in old.writes.items()}
    pairs = ((op, writers.get(frozenset(written))) for op, written in new.writes.items())
    return {
        op.id: twin.id
        for op, twin in pairs
        if twin and (op.name == twin.name or set(new.reads[op]) == set(old.reads[twin]))
    }


def in_order_of(old: Variables, new: Variables) -> Graph:
    """Paddle sorts the ops anew after each pass, since its graph has no order. Undo that."""
    places = {
        variable: place for place, written in enumerate(old.writes.values()) for variable in written
    }
    ordered = new.graph.emptied()
    ordered.weights = new.graph.weights

    def fill(block: Block) -> None:
        ranks: dict[Op, tuple[float, bool, int]] = {}
        for index, op in reversed(list(enumerate(block))):
            # A new op goes just before the first that reads it.
            users = (u.ancestor_in(block) for value in op.outputs for u in value.users)
            first = min((ranks[user][0] for user in users if user), default=len(places))
            place = places.get(new.result(op))
            ranks[op] = (first if place is None else place, place is not None, index)
        for op in _sorted(block, ranks):
            ordered.insert(OpState.of(op))
            for nested in op.blocks:
                fill(nested)

    fill(new.graph.block)
    return ordered


def _sorted(block: Block, ranks: Mapping[Op, tuple[float, bool, int]]) -> Iterator[Op]:
    """Each op after those that it reads, and otherwise by rank."""
    sorter: TopologicalSorter[Op] = TopologicalSorter()
    for op in block:
        values = [*op.inputs, *(captured_values(op) if op.blocks else ())]
        sorter.add(op, *(v.op for v in values if v and v.op and v.block is block))
    if block.parent and block.last:
        sorter.add(block.last, *list(block)[:-1])
    sorter.prepare()
    ready: list[tuple[tuple[float, bool, int], Op]] = []
    while sorter.is_active():
        for op in sorter.get_ready():
            heappush(ready, (ranks[op], op))
        yield (op := heappop(ready)[1])
        sorter.done(op)


def matches_between(old: Variables, new: Variables, same: Mapping[int, int]) -> list[Matched]:
    """In program order."""
    twins = {new.graph.ops_by_id[now]: old.graph.ops_by_id[was] for now, was in same.items()}
    untouched = {each for pair in twins.items() if _is_untouched(*pair) for each in pair}
    before, after = (
        {variable for written in side.writes.values() for variable in written}
        for side in (old, new)
    )
    sets: Partition[Op | Variable] = Partition()
    changed = [(side, op) for side in (old, new) for op in side.writes if op not in untouched]
    for side, op in changed:
        inner = (each for each in side.reads[op] if each not in before or each not in after)
        sets.join([op, *side.writes[op], *inner])
    _join_distant_fusions(twins, untouched, sets)
    members: dict[Op | Variable, tuple[list[Op], list[Op]]] = defaultdict(lambda: ([], []))
    for reader in _join_readers_of_new_weights(old, new, untouched, sets):
        members[sets.find(reader)][0].append(reader)
    for side, op in changed:
        members[sets.find(op)][side is new].append(op)
    return [_match(removed, added, same) for removed, added in members.values()]


def _is_untouched(new: Op, old: Op) -> bool:
    is_alike = (old.name, types_of(old.outputs)) == (new.name, types_of(new.outputs))
    return is_alike and same_attrs(old.attrs, new.attrs)


def _join_distant_fusions(
    twins: Mapping[Op, Op], untouched: set[Op], sets: Partition[Op | Variable]
) -> None:
    """The activation after a concat is folded into the convolutions before it."""
    for new, old in twins.items():
        was, now = (op.attrs.get("fuse_activation") or "" for op in (old, new))
        if was != now:
            users = (user for value in old.outputs for user in value.users)
            sets.join([old, *(user for user in users if user not in untouched)])


def _join_readers_of_new_weights(
    old: Variables, new: Variables, untouched: set[Op], sets: Partition[Op | Variable]
) -> list[Op]:
    """A convolution may stay as it is, while the op after it is folded into its filter."""
    readers = []
    for op in old.graph:
        for name in filter(None, (value.parameter_name for value in op.inputs if value)):
            if not same_array(old.graph.weights.get(name), new.graph.weights.get(name)):
                users = [u for value in op.outputs for u in value.users if u not in untouched]
                if op in untouched and users:
                    sets.join([op, *users])
                    readers.append(op)
    return list(dict.fromkeys(readers))


def _match(removed: list[Op], added: list[Op], same: Mapping[int, int]) -> Matched:
    removed.sort(key=lambda op: op.position)
    surviving = set(same.values())
    gone = {op.id: op.name for op in removed if op.id not in surviving}
    made = {op.id: op.name for op in added if op.id not in same}
    main = [op for op in removed if not is_plumbing(op.name)]
    kinds = dict.fromkeys(op.kind for op in main or added or removed)
    return Matched(
        (" + ".join(kinds),),
        tuple(op.id for op in reversed(removed)),
        tuple(op.id for op in added),
        LoggedMatch(created=made, destroyed=gone).rebuilt(),
    )
