"""The fewest ops of a program on which something still fails."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from explorer.ir import Op
from explorer.reduce.cutting import computing_ops, operands_of
from explorer.rewrite.shrinking import fewest

Fails: TypeAlias = Callable[[Sequence[Op]], bool]


def fewest_failing(ops: Sequence[Op], fails: Fails) -> list[Op]:
    """The first op with which `ops` fail, after the earlier ones that the failure needs.

    Those may be ops that Paddle fuses with it, or that choose its layout. An `if` or a `while`
    gives way to ops inside it, if they fail there too. Empty if `ops` do not fail.
    """
    if not ops or not fails(ops):
        return []
    length = bisect_left(range(len(ops)), True, lo=1, key=lambda count: fails(ops[:count]))
    prefix = list(ops[:length])
    near = next((each for each in _neighbourhoods(prefix) if fails(each)), prefix)
    last = near[-1]
    needed = [*fewest(near[:-1], lambda others: fails([*others, last])), last]
    inner = (fewest_failing(computing_ops(block), fails) for block in last.blocks)
    return next(filter(None, inner), needed)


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
