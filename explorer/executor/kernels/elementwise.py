"""Arithmetic, comparisons and logic, element by element, with broadcasting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from explorer.executor.kernels.activations import clamp
from explorer.executor.kernels.draws import generator
from explorer.executor.kernels.operands import require, require_broadcast_room
from explorer.executor.registry import (
    SPARE_BYTES,
    Arithmetic,
    keeps_sizes,
    kernel,
    one_of,
)
from explorer.ir import Array, Op, TensorType, Type
from explorer.ir.infer import broadcast_type
from explorer.ir.types import is_float

_FLOAT_MAX = 3.4028234663852886e38


def _is_integer(x: Array) -> bool:
    return x.dtype.kind in "iub"


def _nonzero_divisor(y: Array) -> Array:
    require(not _is_integer(y) or bool(y.all()), "an integer is divided by zero")
    return y


def divide(x: Array, y: Array) -> Array:
    """Integers divide as in C, towards zero."""
    if _is_integer(x) and _is_integer(y):
        return np.asarray((x - np.fmod(x, _nonzero_divisor(y))) // y)
    return np.asarray(x / y)


def _equal(x: Array, y: Array) -> Array:
    """Paddle 3.3.1 takes two floats for equal if they differ by less than 1e-15."""
    is_float = x.dtype.kind == y.dtype.kind == "f"
    return np.asarray((x == y) | (np.abs(x - y) < 1e-15) if is_float else x == y)


def _power(x: Array, y: Any) -> Array:
    if _is_integer(x):
        return np.asarray(np.power(x.astype(np.float64), y)).astype(x.dtype)
    return np.asarray(np.power(x, y))


def _as_real(function: Callable[[Array], Any]) -> Callable[[Array], Any]:
    """Where Paddle takes integers to a real function, its result is float32."""
    return lambda x: function(x.astype(np.float32) if _is_integer(x) else x)


def _keeping_integers(function: Callable[[Array], Any]) -> Callable[[Array], Any]:
    return lambda x: x if _is_integer(x) else function(x)


_UNARY: dict[str, Callable[[Array], Any]] = {
    **{
        name: _as_real(getattr(np, name))
        for name in "exp expm1 log log2 log10 log1p sqrt sin cos tan sinh cosh tanh".split()  # noqa: SIM905
    },
    "asin": _as_real(np.arcsin),
    "acos": _as_real(np.arccos),
    "atan": _as_real(np.arctan),
    "reciprocal": _as_real(np.reciprocal),
    "rsqrt": _as_real(lambda x: 1 / np.sqrt(x)),
    "ceil": _keeping_integers(np.ceil),
    "floor": _keeping_integers(np.floor),
    "abs": np.abs,
    "sign": np.sign,
    "square": np.square,
    "isnan": np.isnan,
    "isinf": np.isinf,
    "isfinite": np.isfinite,
    "logical_not": np.logical_not,
    "bitwise_not": np.invert,
}

_ARITHMETIC: dict[str, Callable[[Array, Array], Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
}

_BINARY: dict[str, Callable[[Array, Array], Any]] = {
    "floor_divide": lambda x, y: np.floor_divide(x, _nonzero_divisor(y)),
    "remainder": lambda x, y: np.remainder(x, _nonzero_divisor(y)),
    "elementwise_pow": _power,
    "fmax": np.fmax,
    "fmin": np.fmin,
    "atan2": np.arctan2,
    "equal": _equal,
    "not_equal": lambda x, y: ~_equal(x, y),
    "less_than": np.less,
    "less_equal": np.less_equal,
    "greater_than": np.greater,
    "greater_equal": np.greater_equal,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
}


def _unary(function: Callable[[Array], Any]) -> Callable[[Array], Array]:
    return lambda x: np.asarray(function(x))


def _binary(function: Callable[[Array, Array], Any]) -> Callable[[Array, Array], Array]:
    def apply(x: Array, y: Array) -> Array:
        require_broadcast_room(x, y)
        return np.asarray(function(*promoted(x, y)))

    return apply


def _broadcast_types(op: Op, types: Sequence[Type]) -> list[Type] | None:
    match types:
        case [TensorType() as x, TensorType() as y]:
            for a, b in zip(reversed(x.shape), reversed(y.shape), strict=False):
                require(a == b or bool({a, b} & {1, -1}), f"the sizes {a} and {b} do not broadcast")
            return [broadcast_type(x, y)] if x.dtype == y.dtype else None
    return None


for _name, _of_one in _UNARY.items():
    kernel(_name, bounds=_name in ("abs", "exp", "square", "sqrt", "tanh"))(_unary(_of_one))
for _name, _of_two in _ARITHMETIC.items():
    kernel(_name, types=_broadcast_types)(_binary(_of_two))
for _name, _of_two in _BINARY.items():
    kernel(_name)(_binary(_of_two))


def promoted(x: Array, y: Array) -> tuple[Array, Array]:
    """An integer operand takes the other's float type, where numpy would widen both."""
    if x.dtype == y.dtype or _is_integer(x) == _is_integer(y):
        return x, y
    return (x.astype(y.dtype), y) if _is_integer(x) else (x, y.astype(x.dtype))


def _like(x: Array, number: Array | float) -> Array:
    """A setting in `x`'s own type, as Paddle reads it: for integers, 0.5 is 0."""
    return np.asarray(number).reshape(()).astype(x.dtype)


@kernel(
    "scale",
    named={"scale": 1.0},
    always_written="bias bias_after_scale",
    types=keeps_sizes,
    pointwise=True,
)
def scale(x: Array, factor: Array, *, bias: float = 0.0, bias_after_scale: bool = True) -> Array:
    if not bias:
        return np.asarray(x * _like(x, factor))
    if bias_after_scale:
        return np.asarray(x * _like(x, factor) + _like(x, bias))
    return np.asarray((x + _like(x, bias)) * _like(x, factor))


@kernel("increment")
def increment(x: Array, *, value: float = 1.0) -> Array:
    return np.asarray(x + _like(x, value))


@kernel("pow")
def power(x: Array, *, y: float = 1.0) -> Array:
    return _power(x, int(y) if _is_integer(x) else y)


@kernel("clip", named={"min": -_FLOAT_MAX, "max": _FLOAT_MAX}, bounds=True)
def clip(x: Array, low: Array, high: Array) -> Array:
    bounds = [low.item(), high.item()]
    require(not bounds[0] > bounds[1], "the lower bound is above the upper one")
    if _is_integer(x):
        limits = np.iinfo(x.dtype)
        bounds = [int(min(max(bound, limits.min), limits.max)) for bound in bounds]
    return clamp(x, *bounds)


@kernel("round")
def round_(x: Array, *, decimals: int = 0) -> Array:
    return np.asarray(np.round(x, decimals))


@kernel("trunc")
def trunc(x: Array) -> Array:
    return x if _is_integer(x) else np.asarray(np.trunc(x))


@kernel("isclose", settings=[2, 3])
def isclose(x: Array, y: Array, rtol: Array, atol: Array, *, equal_nan: bool = False) -> Array:
    return np.asarray(np.isclose(x, y, rtol.item(), atol.item(), equal_nan))


@kernel("add_n")
def add_n(items: list[Array]) -> Array:
    return np.asarray(reduce(np.add, items))


@kernel("where")
def where(condition: Array, x: Array, y: Array) -> Array:
    require_broadcast_room(condition, x, y)
    return np.where(condition, *promoted(x, y))


@kernel("masked_fill")
def masked_fill(x: Array, mask: Array, value: Array) -> Array:
    return where(mask, value.astype(x.dtype), x)


@kernel("lerp")
def lerp(x: Array, y: Array, weight: Array) -> Array:
    require_broadcast_room(x, y, weight)
    return np.asarray(x + weight * (y - x))


@kernel("cast", types=keeps_sizes, pointwise=True)
def cast(x: Array, *, dtype: str, arithmetic: Arithmetic) -> Array:
    target = arithmetic.dtype(dtype)
    if is_float(x.dtype) and target.kind in "iu" and target.itemsize < 4:
        # Out of range, C leaves this undefined. Paddle's builds wrap, by way of int32.
        x = x.astype(np.int32)
    return x.astype(target, copy=False)


@kernel(
    "dropout",
    named={"p": 0.5},
    lacks="stream",
    defaults={"is_test": True},
    spare=[SPARE_BYTES],
    pointwise=True,
)
def dropout(
    x: Array,
    seed_tensor: Array | None = None,
    probability: Array | None = None,
    *,
    p: float = 0.5,
    is_test: bool = False,
    mode: str = "downgrade_in_infer",
    seed: int = 0,
    fix_seed: bool = False,
    stream: Sequence[int] = (),
) -> Array:
    """Older programs hold the probability in the attribute `p`."""
    rate = p if probability is None else probability.item()
    one_of("mode", mode, "upscale_in_train", "downgrade_in_infer", "downscale_in_infer")
    if is_test:
        return x if mode == "upscale_in_train" else np.asarray(x * (1 - rate))
    fixed = seed * fix_seed if seed_tensor is None else seed_tensor.item()
    stays = generator(x.shape, stream, fixed).random(x.shape) >= rate
    return np.where(stays, x / (1 - rate) if mode == "upscale_in_train" else x, 0)
