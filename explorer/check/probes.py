"""Made-up values in place of a region's activations, to find differences that the feeds hide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.check import values
from explorer.check.closeness import flattened
from explorer.check.operands import Use, uses_of
from explorer.check.readings import AFTER, BEFORE, Readings
from explorer.check.values import UNBOUNDED, Bounds, Kind
from explorer.evaluate.scope import rounded
from explorer.evaluate.terms import Term
from explorer.executor.call import Data
from explorer.executor.registry import REAL, UNROUNDED
from explorer.ir.types import is_float

# A small tensor is probed again and again, until about this many values have been tried.
_ENOUGH_VALUES = 64
_MOST_ROUNDS = 16
# A tensor this large has room for several kinds of value side by side, which saves runs.
_LARGE = 2048
_ANY_INDEX = 10**9


class Probe(NamedTuple):
    """Each of the `kinds` fills a part of each tensor. No value lies outside `bounds`."""

    kinds: tuple[Kind, ...]
    round: int = 0
    bounds: Bounds = UNBOUNDED


class Prober:
    """`inputs` are the region's activations that a probe may replace."""

    def __init__(self, readings: Readings) -> None:
        self.readings = readings
        self.terms = readings.terms
        self.inputs = {t: use for t, use in uses_of(readings).items() if use is not Use.SIZE}

    def probes(self, is_thorough: bool) -> Iterator[Probe]:
        """`is_thorough` tries as many results, and not only as many inputs."""
        if not self.inputs:
            return
        size = max(flattened(self.terms.value(term)).size for term in self.inputs)
        if is_thorough:
            results = self.readings.of(REAL, BEFORE).seen.values()
            size = min(size, *(flattened(self.terms.value(term)).size // 4 for term in results))
        rounds = min(_ENOUGH_VALUES // max(size, 1), _MOST_ROUNDS)
        members = self.readings.region.members(self.readings.sides(AFTER))
        # Unusual values could keep a loop from ending, and show nothing new about mere rounding.
        is_gentle = any(op.blocks for op in members) or self.readings.is_same_computation(UNROUNDED)
        if size >= _LARGE and is_gentle:
            yield Probe((values.ORDINARY,))
            return
        usual = (*values.USUAL, *self._own_kinds())
        if size >= _LARGE:
            yield from (Probe(usual), Probe(values.EXTREME))
            return
        for kind in sorted((*usual, *values.EXTREME), key=lambda kind: not kind.is_ordinary):
            if kind.is_ordinary or not is_gentle:
                count = rounds // 2 if kind.is_ordinary else rounds // 8
                yield from (Probe((kind,), round_) for round_ in range(max(count, 1)))

    def readings_on(self, probe: Probe) -> Readings:
        swaps = {term: self._swap(term, probe, index) for index, term in enumerate(self.inputs)}
        return self.readings.on(swaps, any(kind.is_large for kind in probe.kinds))

    def range_of(self, terms: Sequence[Term]) -> tuple[float, float]:
        arrays = (flattened(self.terms.value(term)).real for term in terms)
        finite = [array[np.isfinite(array)] for array in arrays]
        ends = [float(end) for array in finite if array.size for end in (array.min(), array.max())]
        return min(ends, default=0.0), max(ends, default=0.0)

    @cached_property
    def real_range(self) -> tuple[float, float]:
        return self.range_of(list(self.inputs))

    @property
    def has_only_integers(self) -> bool:
        arrays = map(self.terms.value, self.inputs)
        return all(isinstance(array, np.ndarray) and not is_float(array.dtype) for array in arrays)

    def _own_kinds(self) -> Iterator[Kind]:
        """Values of the size of the real ones, and those that the region's ops look out for."""
        yield values.as_large_as(max(map(abs, self.real_range)) or 1.0)
        if Use.INDEX in self.inputs.values() and self._index_bounds[1] < _ANY_INDEX:
            yield values.within(self._index_bounds)
        if self._constants:
            yield values.equal_to(self._constants)
        ops = (
            op
            for after in (BEFORE, AFTER)
            for op, _ in self.readings.of(REAL, after).scope.computed
        )
        if any(op.kind in ("isnan", "isinf", "isfinite") for op in ops):
            yield values.NOT_FINITE

    @cached_property
    def _constants(self) -> set[float]:
        found: set[float] = set()
        for after in (BEFORE, AFTER):
            members = self.readings.region.members(self.readings.sides(after))
            settings = (value for op in members for value in op.attrs.values())
            found |= {float(each) for each in settings if isinstance(each, int | float)}
            for term in self.readings.of(REAL, after).scope.inputs.values():
                data = self.terms.value(term) if term.fixed else None
                if isinstance(data, np.ndarray) and data.size <= 4:
                    found.update(flattened(data).real.tolist())
        return {number for number in found if abs(number) < _ANY_INDEX}

    @cached_property
    def _index_bounds(self) -> Bounds:
        """The least and the largest index with which the region runs before the step."""
        indices = [term for term, use in self.inputs.items() if use is Use.INDEX]
        inputs = self.readings.of(REAL, BEFORE).scope.inputs.values()
        arrays = (each for each in map(self.terms.value, inputs) if isinstance(each, np.ndarray))
        sizes = {size for array in arrays for size in array.shape} | set(map(int, self._constants))

        def runs(index: int) -> bool:
            probe = Probe((values.ORDINARY,))
            swaps = {term: self._filled(term, probe, (index, index), 0) for term in indices}
            computed = [term for _, term in self.readings.on(swaps).of(REAL, BEFORE).scope.computed]
            for term in computed:
                self.terms.value(term)
            return not any(term.failure for term in computed)

        low, high = self.range_of(indices)
        tops = [_ANY_INDEX, *sorted((size - 1 for size in sizes if size - 1 > high), reverse=True)]
        top = next(filter(runs, tops), int(high))
        return next(filter(runs, (-top - 1, -1, 0)), min(int(low), top)), top

    def _swap(self, term: Term, probe: Probe, seed: int) -> Term:
        bounds, data = probe.bounds, self.terms.value(term)
        if self.inputs[term] is Use.INDEX and getattr(data, "dtype", np.dtype("f")).kind in "iu":
            least, most = self._index_bounds
            bounds = max(bounds[0], least), min(bounds[1], most)
        return self._filled(term, probe, bounds, seed)

    def _filled(self, term: Term, probe: Probe, bounds: Bounds, seed: int) -> Term:
        def recipe(args: list[Data]) -> Data:
            random = np.random.default_rng((probe.round, seed))
            return values.filled(args[0], probe.kinds, bounds, random)

        swap = self.terms.derive((probe, bounds, seed), [term], recipe)
        return rounded(self.terms, swap) if term.rounded else swap
