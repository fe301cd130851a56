"""The kinds of made-up value that a step is tried on, and tensors that are filled with them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from explorer.executor.call import Data
from explorer.ir import Array
from explorer.ir.types import BFLOAT16, is_float

# Drawing random numbers is slow, so they repeat. No usual size is a multiple of this.
_PERIOD = 4099
# A float constant above this is a mask's, and says nothing about the values beside it.
_LARGEST_CONSTANT = 1e4

Bounds = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)


class Kind(NamedTuple):
    """`draw(random, count, is_integer)` gives values. `when` completes "It is wrong ..."."""

    when: str
    draw: Callable[[Generator, int, bool], Array]
    is_ordinary: bool = False
    is_large: bool = False
    # Whether a failure may come from how far out the values lie, and not from what they are.
    is_spread: bool = True


def _normal(spread: float, random: Generator, count: int, is_integer: bool) -> Array:
    return random.standard_normal(count) * (max(spread, 3) ** 2 if is_integer else spread)


ORDINARY = Kind("for ordinary random values", partial(_normal, 3.0), is_ordinary=True)
USUAL = (
    ORDINARY,
    Kind(
        "where values are equal, zero or exactly halfway",
        lambda random, count, _: random.integers(-5, 6, count) / 2,
    ),
    Kind(
        "when all values are negative",
        lambda r, n, whole: -np.abs(_normal(3.0, r, n, whole)) - whole,
    ),
    Kind(
        "when all values are zero or false", lambda _, count, __: np.zeros(count), is_spread=False
    ),
    Kind("when all values are one or true", lambda _, count, __: np.ones(count), is_spread=False),
    Kind("for values as small as 0.001", partial(_normal, 1e-3), is_spread=False),
    Kind("for values as small as 1e-8", partial(_normal, 1e-8), is_spread=False),
)
EXTREME = (
    *(Kind("for large values", partial(_normal, each), is_large=True) for each in (30, 1e3, 1e5)),
    Kind(
        "for values that are close together and far from zero",
        lambda random, count, _: 1e4 + random.standard_normal(count),
        is_large=True,
    ),
)
NOT_FINITE = Kind(
    "for NaNs or infinities",
    lambda _, count, whole: np.resize([1.0] if whole else [np.nan, np.inf, -np.inf, 1.0], count),
    is_spread=False,
)


def as_large_as(peak: float) -> Kind:
    return ORDINARY._replace(draw=lambda random, count, _: random.standard_normal(count) * peak)


def within(bounds: Bounds) -> Kind:
    low, high = bounds
    return Kind("for other indices", lambda random, count, _: random.uniform(low, high + 1, count))


def equal_to(constants: Collection[float]) -> Kind:
    def draw(random: Generator, count: int, is_integer: bool) -> Array:
        chosen = [each for each in sorted(constants) if is_integer or abs(each) < _LARGEST_CONSTANT]
        return np.resize(random.permutation(chosen or [0.0]), count)

    return Kind("for values that equal one of its ops' constants", draw, is_spread=False)


def filled(like: Data, kinds: tuple[Kind, ...], bounds: Bounds, random: Generator) -> Data:
    """Each of the `kinds` fills a part of each tensor."""
    if isinstance(like, list):
        return [filled(item, kinds, bounds, random) for item in like]
    if like is None or not like.size or like.dtype.kind == "c":
        return like
    values = np.empty(like.size, like.dtype)
    is_integer = like.dtype.kind in "iu"
    low, high = _limits(like.dtype)
    for kind, part in zip(kinds, np.array_split(values, len(kinds)), strict=True):
        drawn = kind.draw(random, min(part.size, _PERIOD), is_integer)
        clipped = drawn.clip(max(bounds[0], low), min(bounds[1], high))
        drawn = drawn > 0 if like.dtype.kind == "b" else np.where(np.isinf(drawn), drawn, clipped)
        part[:] = np.resize(drawn.astype(like.dtype), part.size)
    return values.reshape(like.shape)


def _limits(dtype: np.dtype[np.generic]) -> Bounds:
    if dtype.kind in "iu":
        # The largest int64 is no float64.
        return float(np.iinfo(dtype.name).min), min(float(np.iinfo(dtype.name).max), 2.0**62)
    largest = float(np.finfo(dtype.name).max) if is_float(dtype) and dtype != BFLOAT16 else math.inf
    return -largest, largest
