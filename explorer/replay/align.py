"""Which ops of two programs are the same op, when the programs carry no ids.

A wrong pairing would make a sound change look wrong, while a missing one only makes a step larger.
So ops are paired on evidence, the strongest first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from explorer.ir import BOOKKEEPING, Graph, Op, Value
from explorer.ir.attrs import ADVICE, format_attr
from explorer.ir.op import types_of
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, PARAMETER, YIELD
from explorer.ir.types import with_dtype

_NO_MEANING = BOOKKEEPING | ADVICE


def align(old: Graph, new: Graph) -> dict[int, int]:
    """The id in `old` of each op of `new` that has a counterpart."""
    aligner = _Aligner(old, new)
    aligner.pair_by(_name_of)
    aligner.spread()
    aligner.pair_by(_look_of)
    aligner.spread()
    aligner.pair_by(_unread_constant)
    return {theirs.id: ours.id for theirs, ours in aligner.same.items()}


class _Aligner:
    def __init__(self, old: Graph, new: Graph) -> None:
        self.old, self.new = old.ops, new.ops
        self.same: dict[Op, Op] = {}
        self.taken: set[Op] = set()
        self._essences = {op: _essence(op) for op in (*self.old, *self.new)}
        self._rootless = [op for op in self.old if op.inputs and all(map(_is_literal, op.inputs))]

    def pair_by(self, key: Callable[[Op], Hashable]) -> None:
        """In order, where both programs have equally many unpaired ops with a key."""
        groups: dict[Hashable, tuple[list[Op], list[Op]]] = defaultdict(lambda: ([], []))
        for side, ops in enumerate((self.old, self.new)):
            for op in ops:
                if op not in self.same and op not in self.taken and (found := key(op)) is not None:
                    groups[found][side].append(op)
        pairs = [
            pair
            for ours, theirs in groups.values()
            if len(ours) == len(theirs)
            for pair in zip(theirs, ours, strict=True)
        ]
        # An op in a nested block can be paired only after the op around it.
        for theirs, ours in sorted(pairs, key=lambda pair: pair[0].position):
            self._pair(theirs, [ours])

    def spread(self) -> None:
        """Along edges, and by name in the blocks of each op that gets paired."""
        while True:
            self._follow_edges()
            count = len(self.same)
            self.pair_by(_name_of)
            if len(self.same) == count:
                return

    def _follow_edges(self) -> None:
        for exact in (True, False):
            for op in self.new:
                if op not in self.same:
                    self._pair(op, self._readers_of_the_same(op, exact))
            for op in reversed(self.new):
                if op in self.same:
                    self._pair_producers(op, self.same[op])

    def _readers_of_the_same(self, op: Op, exact: bool) -> Iterable[Op]:
        """The old ops of this kind that read what `op` reads."""
        if op.name == YIELD:
            parent = self.same.get(op.block.parent) if op.block.parent else None
            return [block.last for block in parent.blocks if block.last] if parent else []
        known = [
            self._counterpart(value) for value in op.inputs if value and not _is_literal(value)
        ]
        if None in known or not op.inputs:
            return []
        anchor = min(filter(None, known), key=lambda value: value.use_count, default=None)
        found = [
            ours
            for ours in (anchor.users if anchor else self._rootless)
            if ours not in self.taken
            and (self._essences[ours] == self._essences[op] if exact else _is_kin(ours, op))
            and len(ours.inputs) == len(op.inputs)
            and all(map(self._reads_alike, op.inputs, ours.inputs))
        ]
        return sorted(found, key=lambda ours: (-_agreement(ours, op), ours.position))

    def _reads_alike(self, theirs: Value | None, ours: Value | None) -> bool:
        if theirs is None or ours is None:
            return theirs is ours
        if theirs.op and ours.op and _is_literal(theirs):
            return _is_literal(ours) and _is_same_constant(ours.op, theirs.op)
        return self._counterpart(theirs) is ours

    def _pair_producers(self, theirs: Op, ours: Op) -> None:
        for new, old in zip(theirs.inputs, ours.inputs, strict=False):
            if not (new and old and new.op and old.op) or new.op in self.same:
                continue
            is_twin = _look_of(new.op) == _look_of(old.op) and new.op.inputs
            if is_twin or (_is_literal(new) and _is_same_constant(old.op, new.op)):
                self._pair(new.op, [old.op])

    def _counterpart(self, value: Value | None) -> Value | None:
        if value is None:
            return None
        if value.op is not None:
            ours = self.same.get(value.op)
            return ours.outputs[value.op.outputs.index(value)] if ours else None
        parent = value.block.parent
        if parent is None or parent not in self.same:
            return None
        block = self.same[parent].blocks[parent.blocks.index(value.block)]
        return block.args[value.block.args.index(value)]

    def _pair(self, theirs: Op, candidates: Iterable[Op]) -> None:
        for ours in candidates:
            if ours not in self.taken and self._fits(theirs, ours):
                self.same[theirs] = ours
                self.taken.add(ours)
                return

    def _fits(self, theirs: Op, ours: Op) -> bool:
        """Whether one can become the other where it stands."""
        if _outline(theirs) != _outline(ours):
            return False
        new, old = theirs.block.parent, ours.block.parent
        if new is None or old is None:
            return new is old
        is_same_branch = new.blocks.index(theirs.block) == old.blocks.index(ours.block)
        return self.same.get(new) is old and is_same_branch


def _outline(op: Op) -> Hashable:
    return len(op.outputs), tuple(len(block.args) for block in op.blocks)


def _name_of(op: Op) -> Hashable:
    if op.name == PARAMETER or op.name in INPUT_OPS:
        return op.name == PARAMETER, op.output.label, op.output.shape
    return (op.name, op.attrs.get("col")) if op.name in OUTPUT_OPS else None


def _look_of(op: Op) -> Hashable:
    """All that can be seen of an op without following its edges, but for its own constants."""
    if not op.inputs or op.name == YIELD:
        return None
    return _essence(op), op.layer, tuple(map(_fixed_operand, op.inputs)), tuple(types_of(op.inputs))


def _unread_constant(op: Op) -> Hashable:
    """No edge leads to one of these."""
    is_unread = len(op.outputs) == 1 and not op.output.use_count
    return _essence(op) if is_unread and _is_literal(op.output) else None


def _fixed_operand(value: Value | None) -> Hashable:
    if value is None or value.op is None:
        return None
    return _essence(value.op)[1:] if _is_literal(value) else value.parameter_name


def _essence(op: Op) -> tuple[Hashable, ...]:
    attrs = sorted(
        (key, format_attr(value)) for key, value in op.attrs.items() if key not in _NO_MEANING
    )
    return op.name, tuple(attrs), tuple(types_of(op.outputs))


def _is_literal(value: Value | None) -> bool:
    op = value.op if value else None
    return op is not None and not op.inputs and _name_of(op) is None


def _is_same_constant(ours: Op, theirs: Op) -> bool:
    return ours.kind == theirs.kind and _essence(ours)[1:] == _essence(theirs)[1:]


def _is_kin(ours: Op, theirs: Op) -> bool:
    """The same op in another dialect, in place, with other attributes, or declared bfloat16."""
    old, new = ([with_dtype(t, "float32") for t in types_of(op.outputs)] for op in (ours, theirs))
    is_retyped = types_of(ours.outputs) != types_of(theirs.outputs)
    may_be_retyped = theirs.name.startswith("onednn_op.") and old == new
    return ours.base_kind == theirs.base_kind and (may_be_retyped or not is_retyped)


def _agreement(ours: Op, theirs: Op) -> int:
    return sum(
        key in ours.attrs and ours.attrs[key] == value for key, value in theirs.attrs.items()
    )
