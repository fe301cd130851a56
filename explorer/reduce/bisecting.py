"""The fewest ops of a program on which something still fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from explorer.ir import Block, Op
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, TERMINATORS
from explorer.reduce.cutting import operands_of, reads_nothing

Fails: TypeAlias = Callable[[Sequence[Op]], bool]


def working_ops(block: Block) -> list[Op]:
    """Those that compute. A cut brings inputs, constants and outputs of its own."""
    plumbing = INPUT_OPS | OUTPUT_OPS | TERMINATORS
    return [op for op in block if op.name not in plumbing and not reads_nothing(op)]


def fewest_failing(ops: Sequence[Op], fails: Fails) -> list[Op]:
    """The first op with which `ops` fail, after the earlier ones that the failure needs.

    Those may be ops that Paddle fuses with it, or that choose its layout. An `if` or a `while`
    gives way to ops inside it, if they fail there too. Empty if `ops` do not fail.
    """
    if not ops or not fails(ops):
        return []
    prefix = _shortest_prefix(ops, fails)
    near = next((each for each in _neighbourhoods(prefix) if fails(each)), prefix)
    needed = _without_the_needless(near, fails)
    inner = (fewest_failing(working_ops(block), fails) for block in needed[-1].blocks)
    return next(filter(None, inner), needed)


def _shortest_prefix(ops: Sequence[Op], fails: Fails) -> list[Op]:
    sound, failing = 0, len(ops)
    while failing - sound > 1:
        middle = (sound + failing) // 2
        if fails(ops[:middle]):
            failing = middle
        else:
            sound = middle
    return list(ops[:failing])


def _neighbourhoods(ops: list[Op]) -> Iterator[list[Op]]:
    """The last op alone, then with 1, 3, 7, ... of the ops nearest to it along the edges."""
    links: dict[Op, list[Op]] = {op: [] for op in ops}
    for op in reversed(ops):
        for value in operands_of(op):
            if value.op is not None and value.op in links:
                links[op].append(value.op)
                links[value.op].append(op)
    nearest, seen = [ops[-1]], {ops[-1]}
    for op in nearest:
        nearest += [other for other in dict.fromkeys(links[op]) if other not in seen]
        seen.update(links[op])
    for power in range(len(nearest).bit_length() + 1):
        chosen = set(nearest[: 2**power])
        yield [op for op in ops if op in chosen]


def _without_the_needless(ops: list[Op], fails: Fails) -> list[Op]:
    """Drops ever shorter runs of ops, until no single one can go. The last op stays."""
    run = max(1, len(ops) // 2)
    while True:
        start, size = 0, len(ops)
        while start < len(ops) - 1:
            fewer = ops[:start] + ops[min(start + run, len(ops) - 1) :]
            if fails(fewer):
                ops = fewer
            else:
                start += run
        if run == 1 and len(ops) == size:
            return ops
        run = max(1, run // 2)
