"""An estimate of which ops the outputs' error comes from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from explorer.evaluate.difference import Difference
from explorer.ir import Block, Graph, Op
from explorer.ir.traits import YIELD

# These pass on their operands' absolute errors. The rest are taken to pass on relative ones.
_ADDITIVE = {"add", "subtract", "combine"}
# Stands for an infinite error in shares, so that two of them still divide.
_HUGE = 1e100


def estimate_shares(
    graph: Graph, own: Mapping[int, Difference], accumulated: Mapping[int, Difference]
) -> dict[int, float]:
    """Follow the outputs' error backwards. Each op keeps the part that its own error explains.

    Both errors are taken at the same tensor, so a large offset in that tensor hides neither.
    """
    reaching: dict[int, float] = defaultdict(float)
    shares: dict[int, float] = {}

    def pass_on(amount: float, sources: list[Op], additive: bool) -> None:
        weights = [_weight(accumulated.get(source.id), additive) for source in sources]
        total = sum(weights)
        for source, weight in zip(sources, weights, strict=True):
            reaching[source.id] += amount * weight / total if weight else 0.0

    def visit(block: Block) -> None:
        for op in reversed(list(block)):
            part = _explained(own.get(op.id), accumulated.get(op.id))
            shares[op.id] = reaching[op.id] * part
            # Rounding twice costs no more than once, so an op may also inherit its own error.
            pass_on(reaching[op.id] * max(1 - part, 0.5), _sources(op), op.base_kind in _ADDITIVE)
            for nested in op.blocks:
                visit(nested)

    pass_on(1.0, [source for fetch in graph.fetches for source in _sources(fetch)], True)
    visit(graph.block)
    return shares


def _sources(op: Op) -> list[Op]:
    readers = [op, *(last for block in op.blocks for last in block if last.name == YIELD)]
    return [value.op for reader in readers for value in reader.inputs if value and value.op]


def _weight(found: Difference | None, additive: bool) -> float:
    if found is None or not found.noise:
        return 0.0
    return min(found.noise, _HUGE) / ((found.size if additive else found.signal) or 1)


def _explained(own: Difference | None, accumulated: Difference | None) -> float:
    if own is None or accumulated is None or not accumulated.noise:
        return 0.0
    return min(1.0, min(own.noise, _HUGE) / min(accumulated.noise, _HUGE))
