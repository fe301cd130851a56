"""Made-up values in place of a region's activations, to find differences that the feeds hide."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from explorer.check.closeness import flattened
from explorer.check.operands import Use, uses_of
from explorer.check.readings import AFTER, BEFORE, Readings
from explorer.evaluate.scope import rounded
from explorer.evaluate.terms import Term
from explorer.executor.call import Data
from explorer.executor.registry import REAL, UNROUNDED
from explorer.ir import Array
from explorer.ir.types import BFLOAT16, is_float

# A small tensor is probed again and again, until about this many values have been tried.
_ENOUGH_VALUES = 64
_MOST_ROUNDS = 16
# A tensor this large has room for several kinds of value side by side, which saves runs.
_LARGE = 2048
# Drawing random numbers is slow, so they repeat. No usual size is a multiple of this.
_PERIOD = 4099


class Kind(NamedTuple):
    """`draw(random, count, is_integer)` gives values. `when` completes "It goes wrong ..."."""

    when: str
    draw: Callable[[Generator, int, bool], Array]
    is_ordinary: bool = False
    is_large: bool = False
    # Whether a failure may come from how far out the values lie, and not from what they are.
    is_spread: bool = True


def _normal(spread: float, random: Generator, count: int, is_integer: bool) -> Array:
    return random.standard_normal(count) * (max(spread, 3) ** 2 if is_integer else spread)


def _large(spread: float) -> Kind:
    return Kind("for large values", partial(_normal, spread), is_large=True)


_USUAL = (
    Kind("for ordinary random values", partial(_normal, 3.0), is_ordinary=True),
    Kind("where values are equal, or exactly halfway", lambda r, n, _: r.integers(-5, 6, n) / 2),
    Kind("when all values are negative", lambda r, n, i: -np.abs(_normal(3.0, r, n, i)) - i),
    Kind("for zeros", lambda r, n, _: np.zeros(n), is_spread=False),
    Kind("for values as small as 0.001", partial(_normal, 1e-3), is_spread=False),
    Kind("for values as small as 1e-8", partial(_normal, 1e-8), is_spread=False),
)
_EXTREME = (
    *map(_large, (30.0, 1e3, 1e5)),
    Kind(
        "for values that are close together and far from zero",
        lambda r, n, _: 1e4 + r.standard_normal(n),
        is_large=True,
    ),
)


class Probe(NamedTuple):
    """Each of the `kinds` fills a part of each tensor. No value lies outside `bounds`."""

    kinds: tuple[Kind, ...]
    round: int = 0
    bounds: tuple[float, float] = (-math.inf, math.inf)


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
            yield Probe(_USUAL[:1])
            return
        usual = (*_USUAL, *self._own_kinds())
        if size >= _LARGE:
            yield from (Probe(usual), Probe(_EXTREME))
            return
        for kind in sorted((*usual, *_EXTREME), key=lambda kind: not kind.is_ordinary):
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
        """Values of the size of the real ones, and the numbers that the region's ops mention."""
        peak = max(map(abs, self.real_range)) or 1.0
        yield _USUAL[0]._replace(draw=lambda r, n, _: r.standard_normal(n) * peak)
        numbers: set[float] = set()
        for after in (BEFORE, AFTER):
            members = self.readings.region.members(self.readings.sides(after))
            settings = (value for op in members for value in op.attrs.values())
            numbers |= {float(each) for each in settings if isinstance(each, int | float)}
            for term in self.readings.of(REAL, after).scope.inputs.values():
                if term.fixed and np.size(data := flattened(self.terms.value(term))) == 1:
                    numbers.add(float(data.real.item()))
        if chosen := sorted(number for number in numbers if abs(number) < 1e4):
            when = "for values that equal one of its ops' constants"
            yield Kind(when, lambda random, count, _: random.choice(chosen, count))

    def _swap(self, term: Term, probe: Probe, index: int) -> Term:
        is_index = self.inputs[term] is Use.INDEX

        def recipe(args: list[Data]) -> Data:
            return _filled(args[0], probe, np.random.default_rng((probe.round, index)), is_index)

        swap = self.terms.derive((probe, index, is_index), [term], recipe)
        return rounded(self.terms, swap) if term.rounded else swap


def _filled(like: Data, probe: Probe, random: Generator, is_index: bool) -> Data:
    if isinstance(like, list):
        return [_filled(item, probe, random, is_index) for item in like]
    if like is None or not like.size or like.dtype.kind == "c":
        return like
    if like.dtype.kind == "b":
        return np.asarray(random.random(like.shape) < 0.5)
    if is_index and not is_float(like.dtype):
        # Only the indices up to the largest real one are known to be legal.
        return random.integers(0, max(int(like.max()), 0) + 1, like.shape).astype(like.dtype)
    return _values(probe, random, like)


def _values(probe: Probe, random: Generator, like: Array) -> Array:
    is_integer = not is_float(like.dtype)
    limits = (
        np.iinfo(like.dtype)
        if is_integer
        else np.finfo(like.dtype if like.dtype != BFLOAT16 else np.float32)
    )
    low, high = max(probe.bounds[0], float(limits.min)), min(probe.bounds[1], float(limits.max))
    values = np.empty(like.size, like.dtype)
    for kind, part in zip(probe.kinds, np.array_split(values, len(probe.kinds)), strict=True):
        drawn = kind.draw(random, min(part.size, _PERIOD), is_integer).clip(low, high)
        part[:] = np.resize(drawn.astype(like.dtype), part.size)
    return values.reshape(like.shape)
