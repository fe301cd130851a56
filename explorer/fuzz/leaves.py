"""The inputs, weights and constants of a generated program, and their values."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from explorer.fuzz.site import (
    CONSTANT,
    INPUT,
    LEVELS,
    POSITIVE,
    RANDOM,
    SMALL,
    WEIGHT,
    Chooser,
    Shape,
    Unfit,
    Want,
)
from explorer.ir import Array

SOURCE, VALUES = "source", "values"
SOURCES = (INPUT, WEIGHT, CONSTANT)
DYNAMIC: dict[str, Callable[[Shape], Shape]] = {
    "no size": lambda shape: shape,
    "the first size": lambda shape: (-1, *shape[1:])[: len(shape)],
    "the last size": lambda shape: (*shape[:-1], -1)[: len(shape)],
    # More would make the check's other sizes slow.
    "the first size and the last two": lambda shape: (-1, *shape[1:-2], -1, -1)[: len(shape)],
}

# Each makes its values of normal ones.
_FILLS: dict[Hashable, Callable[[Array], Array]] = {
    RANDOM: lambda normal: normal * 2,
    POSITIVE: lambda normal: np.abs(normal) * 2 + 0.5,
    "negative": lambda normal: -np.abs(normal) * 2 - 0.5,
    SMALL: lambda normal: np.tanh(normal) * 0.9,
    "large": lambda normal: normal * 20,
    "whole numbers": lambda normal: np.round(normal * 2),
    "partly 0": lambda normal: np.where(_every_other(normal), 0, normal * 2),
    "partly 1": lambda normal: np.where(_every_other(normal), 1, normal * 2),
}
_FIXED_FILLS: dict[Hashable, Callable[[Array], Array]] = {
    LEVELS: lambda normal: np.round(normal * 40).clip(-127, 127),
    "below 4": lambda normal: np.floor(np.abs(normal) * 100) % 4,
}
_REAL = "those of the model"
_NUMBERS = (2.0, 1.0, 0.0, -1.0, 0.5, 3.0, 6.0)


class Leaf(NamedTuple):
    """`shape` is the declared one."""

    source: str
    array: Array
    shape: Shape


def choose_leaf(
    chooser: Chooser, want: Want, source: str, dynamic: str, seed: int, real: Leaf | None
) -> Leaf:
    """Unless the sketch says otherwise, it is the `real` one, and `dynamic` sizes are left open."""
    values: Any = want.values
    if not want.is_fixed:
        options: list[Hashable] = [*_NUMBERS] if source == CONSTANT else [values, *_FILLS]
        options += _NUMBERS if source == WEIGHT else ()
        options = [_REAL] * (real is not None) + options
        says, is_fed = "the values of {it} are {}", source == INPUT
        values = chooser.choose(VALUES, options, says, is_open=not is_fed, is_incidental=is_fed)
    if real is not None and (want.is_fixed or values == _REAL):
        return real
    array = filled(want._replace(values=values), seed)
    if source == CONSTANT and (array != array.flat[0]).any():
        raise Unfit
    shape = want.shape
    if source == INPUT and shape and not want.is_fixed:
        says = "{it} leaves {} open until run time"
        chosen = chooser.choose("dynamic", [dynamic, *DYNAMIC], says, is_incidental=True)
        shape = DYNAMIC[chosen](shape)
    return Leaf(source, array, shape)


def filled(want: Want, seed: int) -> Array:
    dtype, values = np.dtype(want.dtype), want.values
    if not isinstance(values, str):
        array = np.broadcast_to(values, want.shape)
        if dtype.kind != "f" and (array.astype(dtype) != array).any():
            raise Unfit
        return array.astype(dtype)
    normal = np.random.default_rng(seed).standard_normal(want.shape)
    if dtype.kind == "b":
        return np.asarray(normal > 0)
    array = np.asarray((_FILLS | _FIXED_FILLS)[values](normal))
    if dtype.kind in "iu" and values in (RANDOM, POSITIVE, "negative", "large"):
        # Never 0, so that it may be a divisor.
        array = np.sign(array) * np.ceil(np.abs(array) * 4)
    elif want.source == WEIGHT and len(want.shape) > 1 and values in (RANDOM, POSITIVE):
        # This keeps a product about as large as its operand.
        array = array / (2 * math.sqrt(array.size / max(want.shape)))
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        array = (np.abs(array) if dtype.kind == "u" else array).clip(limits.min, limits.max)
    return np.asarray(array).astype(dtype)


def _every_other(array: Array) -> Array:
    return np.asarray(np.arange(array.size).reshape(array.shape) % 2 == 0)
