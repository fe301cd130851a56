"""What differs between two graphs, and which of those changes belong together."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from explorer.ir import BOOKKEEPING, Array, Attrs, Graph, Op, Use, Value
from explorer.ir.attrs import ADVICE
from explorer.ir.op import types_of


class Matched(NamedTuple):
    """Matches known to belong together, with their ops that exist before or after the pass.

    `removed` are op ids in the old graph, the root first, and `added` are ids in the new one.
    `rebuilt` maps an added op to the removed op that it is a new form of.
    """

    patterns: tuple[str, ...]
    removed: tuple[int, ...]
    added: tuple[int, ...]
    rebuilt: Mapping[int, int] = {}


class Changes:
    """Every op is `dying` (old graph), `born` (new graph) or `kept` (new op → old op).

    An altered op dies and is born. `heirs` pairs the two where one op can stand for both.
    """

    def __init__(
        self, old: Graph, new: Graph, same: Mapping[int, int], matches: Sequence[Matched]
    ) -> None:
        self.old, self.new = old, new
        self.survivors = _pairs(old, new, same)
        rebuilt = _pairs(old, new, {k: v for match in matches for k, v in match.rebuilt.items()})
        staying = _in_place(old, new, self.survivors, rebuilt)
        self.kept = {
            op: twin for op, twin in staying.items() if op in self.survivors and _alike(twin, op)
        }
        self._twins: dict[Value, Value] = {}
        self._pair_values(staying)
        while stray := [op for op in self.kept if self._is_rewired_alone(op)]:
            for op in stray:
                del self.kept[op]
            self._pair_values(staying)
        self.heirs = {op: twin for op, twin in staying.items() if op not in self.kept}
        remaining = set(self.kept.values())
        self.dying = dict.fromkeys(op for op in old if op not in remaining)
        self.born = dict.fromkeys(op for op in new if op not in self.kept)
        self.weights = [
            name
            for name in dict.fromkeys(v.parameter_name for g in (old, new) for v in _results(g))
            if name is not None and not same_array(old.weights.get(name), new.weights.get(name))
        ]

    def _pair_values(self, staying: Mapping[Op, Op]) -> None:
        self._twins = {}
        for op, twin in staying.items():
            if op in self.kept:
                self._twins.update(zip(op.outputs, twin.outputs, strict=True))
            for block, old_block in zip(op.blocks, twin.blocks, strict=True):
                self._twins.update(zip(block.args, old_block.args, strict=True))
        self._lasting = set(self._twins.values())

    def _is_rewired_alone(self, op: Op) -> bool:
        """Whether an operand changes though no op that comes or goes accounts for it."""
        return any(
            was is not now and (was is None or now is None or {was, now} <= self._lasting)
            for was, now in zip(self.kept[op].inputs, self.operands(op), strict=True)
        )

    def operands(self, op: Op) -> list[Value | None]:
        """Those of an op in the new graph, with lasting values as the old graph has them."""
        return [None if value is None else self._twins.get(value, value) for value in op.inputs]

    def rewirings(self) -> Iterator[tuple[Use, Value, Value]]:
        """Each operand of a kept op that changes, with its old value and its new one."""
        for op, twin in self.kept.items():
            for index, (was, now) in enumerate(zip(twin.inputs, self.operands(op), strict=True)):
                if was is not None and now is not None and was is not now:
                    yield Use(twin, index), was, now

    def maker(self, value: Value | None) -> Op | None:
        """The op that brings or takes away `value`. None for a value that lasts."""
        if value is None or value in self._lasting:
            return None
        return value.op or value.block.parent

    def is_only_retyped(self, op: Op) -> bool:
        twin = self.heirs.get(op)
        return twin is not None and twin.name == op.name and same_attrs(twin.attrs, op.attrs)


def same_attrs(first: Attrs, second: Attrs, ignored: frozenset[str] = BOOKKEEPING) -> bool:
    # A NaN differs from itself, but reads the same.
    return first == second or all(
        first.get(key) == second.get(key) or repr(first.get(key)) == repr(second.get(key))
        for key in (first.keys() | second.keys()) - ignored
    )


def same_array(first: Array | None, second: Array | None) -> bool:
    if first is None or second is None or first is second:
        return first is second
    alike = (first.dtype, first.shape) == (second.dtype, second.shape)
    return alike and np.array_equal(_bytes(first), _bytes(second))


def _bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _results(graph: Graph) -> Iterator[Value]:
    return (value for op in graph for value in op.outputs)


def _pairs(old: Graph, new: Graph, ids: Mapping[int, int]) -> dict[Op, Op]:
    return {new.ops_by_id[now]: old.ops_by_id[was] for now, was in ids.items()}


def _alike(old: Op, new: Op) -> bool:
    return (
        (old.name, len(old.inputs)) == (new.name, len(new.inputs))
        and types_of(old.outputs) == types_of(new.outputs)
        and same_attrs(old.attrs, new.attrs, BOOKKEEPING | ADVICE)
    )


def _can_become(old: Op, new: Op) -> bool:
    arguments = [[types_of(block.args) for block in op.blocks] for op in (old, new)]
    return len(old.outputs) == len(new.outputs) and arguments[0] == arguments[1]


def _in_place(
    old: Graph, new: Graph, survivors: Mapping[Op, Op], rebuilt: Mapping[Op, Op]
) -> dict[Op, Op]:
    """The pairs that can be one op, since an edit alters an op but never moves it."""
    found: dict[Op, Op] = {}
    blocks = [(old.block, new.block)]
    for old_block, new_block in blocks:
        sure, hoped = (
            {
                op: pairs[op]
                for op in new_block
                if op in pairs and pairs[op].block is old_block and _can_become(pairs[op], op)
            }
            for pairs in (survivors, rebuilt)
        )
        sure = {op: sure[op] for op in _longest_rise(sure, sure)}
        old_ranks, new_ranks = [op.rank for op in sure.values()], [op.rank for op in sure]
        between = (
            op
            for op, twin in hoped.items()
            if bisect_left(old_ranks, twin.rank) == bisect_left(new_ranks, op.rank)
        )
        for op, twin in (sure | {op: hoped[op] for op in _longest_rise(between, hoped)}).items():
            found[op] = twin
            blocks += zip(twin.blocks, op.blocks, strict=True)
    return found


def _longest_rise(ops: Iterable[Op], twins: Mapping[Op, Op]) -> list[Op]:
    """The most of `ops` whose twins stand in the same order."""
    ends: list[Op] = []
    previous: dict[Op, Op | None] = {}
    for op in ops:
        length = bisect_left(ends, twins[op].rank, key=lambda each: twins[each].rank)
        previous[op] = ends[length - 1] if length else None
        ends[length : length + 1] = [op]
    chain, link = [], ends[-1] if ends else None
    while link is not None:
        chain.append(link)
        link = previous[link]
    return chain[::-1]
