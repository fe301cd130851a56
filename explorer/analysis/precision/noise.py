"""Errors summed over samples, and an estimate of which ops the outputs' error comes from."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from explorer.evaluate.difference import compare, relative_error, sqnr_db
from explorer.evaluate.drift import power
from explorer.executor.call import Data
from explorer.ir import Block, Graph, Op
from explorer.ir.traits import YIELD

# These pass on their operands' absolute errors. The rest are taken to pass on relative ones.
_ADDITIVE = {"add", "subtract", "combine"}
# Stands for an infinite error in shares, so that two of them still divide.
_HUGE = 1e100


@dataclass(slots=True)
class Noise:
    """The differences of some tensors from their references."""

    max_abs: float = 0.0
    peak: float = 0.0
    signal: float = 0.0
    noise: float = 0.0
    size: int = 0

    def add(self, reference: Data, other: Data) -> None:
        if isinstance(reference, list) and isinstance(other, list):
            for parts in zip(reference, other, strict=False):
                self.add(*parts)
        if not isinstance(reference, np.ndarray):
            return
        found = compare(reference, other, dtypes=False)
        self.size += reference.size
        if found.mismatch:
            self.max_abs = self.noise = math.inf
        elif found.is_zero:
            self.signal += power(reference)
        else:
            self.max_abs, self.peak = max(self.max_abs, found.max_abs), max(self.peak, found.peak)
            self.signal, self.noise = self.signal + found.signal, self.noise + found.noise

    @property
    def relative(self) -> float:
        return relative_error(self.max_abs, self.peak)

    @property
    def sqnr_db(self) -> float:
        return sqnr_db(self.signal, self.noise)


def estimate_shares(
    graph: Graph, own: Mapping[int, Noise], accumulated: Mapping[int, Noise]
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


def _weight(found: Noise | None, additive: bool) -> float:
    if found is None or not found.noise:
        return 0.0
    return min(found.noise, _HUGE) / ((found.size if additive else found.signal) or 1)


def _explained(own: Noise | None, accumulated: Noise | None) -> float:
    if own is None or accumulated is None or not accumulated.noise:
        return 0.0
    return min(1.0, min(own.noise, _HUGE) / min(accumulated.noise, _HUGE))
