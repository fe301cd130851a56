"""Grows a cut until it has the fault, then shrinks it for as long as it keeps the fault."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from explorer.errors import ExplorerError
from explorer.executor.interpreter import Feeds
from explorer.executor.seeded import seeded_data
from explorer.ir import Graph, Op
from explorer.ir.traits import INPUT_OPS
from explorer.reduce.cutting import ValueSource, computing_ops, cut_out, operands_of, with_support
from explorer.reduce.loops import deciders, loop_condition
from explorer.reduce.moves import Move, hollow, moved, small_moves
from explorer.rewrite import History
from explorer.rewrite.shrinking import all_but_a_run, shrink

# How many neighbours away each attempt reaches, before the whole graph is taken.
_RADII = (0, 1, 2, 4, 8)
_FIRST_WINDOW = 6


class Candidate(NamedTuple):
    program: Graph
    value_of: ValueSource

    @property
    def feeds(self) -> Feeds:
        inputs = self.program.inputs.items()
        return {name: np.asarray(self.value_of(v.id)).astype(v.dtype) for name, v in inputs}

    @property
    def size(self) -> tuple[int, int]:
        return len(self.program), len(computing_ops(self.program))


# Runs the passes of the trace on a smaller program.
Retrace: TypeAlias = Callable[[Graph], History]
# Gives the first of the candidates that has the fault. It may give up on the rest at any time.
Test: TypeAlias = Callable[[Iterator[Candidate]], Candidate | None]


def grown(graph: Graph, seeds: set[int], sources: Sequence[ValueSource]) -> Iterator[Candidate]:
    """Ever larger cuts around `seeds`: out of their loop or branch, then with it, then all."""
    inner = {graph.ops_by_id[id_] for id_ in seeds}
    outer = {op.ancestor_in(graph.block) or op for op in inner}
    starts = [(inner, _RADII)] if inner == outer else [(inner, _RADII[:3]), (outer, _RADII[::2])]
    cuts = [_around(start, radius) for start, radii in starts for radius in radii]
    for ops in dict.fromkeys([*filter(None, cuts), frozenset(graph.block)]):
        for source in sources:
            yield from _cut(graph, ops, source)


def windows(graph: Graph, source: ValueSource) -> Iterator[Candidate]:
    """Overlapping runs of ops, ever longer, for a fault with no known place. Then all of them."""
    ops = computing_ops(graph.block)
    size = _FIRST_WINDOW
    while size < len(ops):
        for start in range(0, len(ops) - size // 2, size // 2):
            yield from _cut(graph, ops[start : start + size], source)
        size *= 4
    yield from _cut(graph, graph.block, source)


def smallest(candidate: Candidate, test: Test) -> Candidate:
    def smaller(best: Candidate) -> Iterator[Candidate]:
        return (each for each in _variations(best) if each.size < best.size)

    return shrink(candidate, smaller, test, lambda each: _outline(each.program))


def _outline(program: Graph) -> str:
    """Ids last, so they say what a program is, apart from those of its inputs and outputs."""
    ops = [*computing_ops(program), *program.fetches]
    return str([([v and v.id for v in op.inputs], op.name) for op in ops])


def _around(start: set[Op], radius: int) -> frozenset[Op]:
    ops = set(start)
    for _ in range(radius):
        producers = [value.op for op in ops for value in operands_of(op) if value.op]
        values = [value for op in ops for value in (*operands_of(op), *op.outputs)]
        users = (user.ancestor_in(value.block) or user for value in values for user in value.users)
        enclosing = {block.parent for op in start for block in op.block.lineage}
        ops |= {*producers, *users} - enclosing
    return frozenset(ops)


def _cut(graph: Graph, ops: Iterable[Op], value_of: ValueSource) -> Iterator[Candidate]:
    """Nothing, if the cut would need a value that cannot be fed."""
    with suppress(ExplorerError):
        program, _ = cut_out(graph, [op.id for op in ops], value_of)
        for op in program:
            name = op.output.parameter_name if op.outputs else None
            if name and name not in program.weights:
                program.weights[name] = seeded_data(op.output)
        if program.fetches:
            yield Candidate(program, value_of)


def _variations(candidate: Candidate) -> Iterator[Candidate]:
    """The boldest first: a few ops alone, then all but a few, then single changes."""
    program, value_of = candidate
    top = computing_ops(program.block)
    bodies = [computing_ops(block) for op in top for block in op.blocks]
    for ops in _subsets(top):
        yield from _cut(program, ops, value_of)
    for body in filter(None, bodies):
        yield from _cut(program, body, value_of)
        for kept in [[], *_subsets(body)]:
            needed = set(with_support(program, [op.id for op in kept]))
            yield from _moved(candidate, partial(hollow, [o.id for o in body if o not in needed]))
    for move in small_moves(program):
        yield from _moved(candidate, move)


def _moved(candidate: Candidate, move: Move) -> Iterator[Candidate]:
    with suppress(ExplorerError):
        program = moved(candidate.program, move)
        can_feed = all(candidate.value_of(v.id) is not None for v in program.inputs.values())
        if can_feed and all(_still_ends(loop, candidate) for loop in program.find("while")):
            yield Candidate(program, candidate.value_of)


def _still_ends(loop: Op, before: Candidate) -> bool:
    """Whether its condition is computed as it was, or else is fed and false."""
    condition = loop_condition(loop)
    if condition.op is not None and condition.op.name in INPUT_OPS:
        return not np.any(before.value_of(condition.id) or False)
    return deciders(loop) == deciders(before.program.ops_by_id[loop.id])


def _subsets(ops: list[Op]) -> Iterator[list[Op]]:
    """Three overlapping halves, so that no short run is always split; then all but one part."""
    count = len(ops)
    if count > 3:
        half = (count + 1) // 2
        yield from (ops[start : start + half] for start in (0, count - half, count // 4))
    yield from all_but_a_run(ops, count // 2)
