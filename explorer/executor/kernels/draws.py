"""Random ops. Their values follow Paddle's distributions, but are not Paddle's values.

`stream` is no attribute of the op: `explorer/executor/chance.py` gives each op its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.executor.kernels.creation import constant
from explorer.executor.kernels.operands import Ints, integer, ints, require, require_room
from explorer.executor.registry import Arithmetic, Count, kernel, one_of
from explorer.ir import Array
from explorer.ir.attrs import CPU


def generator(shape: Sequence[int], stream: Sequence[int], seed: int = 0) -> np.random.Generator:
    """As in Paddle, ops with one `seed` other than 0 draw the same values, in every run."""
    require_room(shape, np.dtype(np.float64))
    return np.random.default_rng([seed % 2**32] if seed else [0, *stream])


@kernel("uniform", named={"shape": list, "min": 0.0, "max": 1.0}, lacks="stream")
def uniform(
    shape: Ints,
    low: Array,
    high: Array,
    *,
    dtype: str = "float32",
    seed: int = 0,
    place: Any = CPU,
    stream: Sequence[int] = (),
    arithmetic: Arithmetic,
) -> Array:
    sizes = ints(shape)
    # A float64 just below 1 would round up to it.
    unit = generator(sizes, stream, seed).random(sizes, np.float32).astype(np.float64)
    return constant(unit * (high.item() - low.item()) + low.item(), dtype, arithmetic)


@kernel("uniform_random_batch_size_like", lacks="stream")
def uniform_like_batch(
    x: Array,
    *,
    shape: list[int],
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1.0,
    dtype: str = "float32",
    stream: Sequence[int] = (),
    arithmetic: Arithmetic,
) -> Array:
    one_of("diag_num", diag_num, 0)
    sizes = np.array(shape)
    sizes[output_dim_idx] = x.shape[input_dim_idx]
    bounds = np.array(min), np.array(max)
    return uniform(sizes, *bounds, dtype=dtype, seed=seed, stream=stream, arithmetic=arithmetic)


@kernel("gaussian", named={"shape": list}, lacks="stream")
def gaussian(
    shape: Ints,
    *,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: str = "float32",
    place: Any = CPU,
    stream: Sequence[int] = (),
    arithmetic: Arithmetic,
) -> Array:
    sizes = ints(shape)
    return constant(generator(sizes, stream, seed).normal(mean, std, sizes), dtype, arithmetic)


@kernel("randint", named={"shape": list}, lacks="stream")
def randint(
    shape: Ints,
    *,
    low: int,
    high: int,
    dtype: str = "int64",
    place: Any = CPU,
    stream: Sequence[int] = (),
) -> Array:
    require(low < high, f"there is no integer from {low} to below {high}")
    sizes = ints(shape)
    return np.asarray(generator(sizes, stream).integers(low, high, sizes)).astype(dtype)


@kernel("randperm", lacks="stream")
def randperm(
    *,
    n: int,
    dtype: str = "int64",
    place: Any = CPU,
    stream: Sequence[int] = (),
    arithmetic: Arithmetic,
) -> Array:
    return constant(generator([n], stream).permutation(n), dtype, arithmetic)


@kernel("bernoulli", lacks="stream")
def bernoulli(chances: Array, *, stream: Sequence[int] = ()) -> Array:
    require(bool(((chances >= 0) & (chances <= 1)).all()), "a probability is not from 0 to 1")
    hits = generator(chances.shape, stream).random(chances.shape) < chances
    return np.asarray(hits).astype(chances.dtype)


@kernel("multinomial", named={"num_samples": 1}, lacks="stream")
def multinomial(
    weights: Array, count: Count, *, replacement: bool = False, stream: Sequence[int] = ()
) -> Array:
    """Draws indices along the last axis, each as often as its weight says."""
    wanted = integer(count)
    require(bool((weights >= 0).all()), "a weight is negative or not a number")
    needed = 1 if replacement else wanted
    is_enough = ((weights > 0).sum(-1) >= needed).all()
    require(bool(is_enough), f"a row has fewer than {needed} weights above 0")
    shape = (*weights.shape[:-1], wanted)
    random = generator(shape, stream)
    if not replacement:
        # The first arrivals of a race, in which each index runs at the speed of its weight.
        times = random.exponential(size=weights.shape) / weights
        return np.argsort(times, stable=True)[..., :wanted].astype(np.int64)
    totals = weights.reshape(-1, weights.shape[-1]).cumsum(1, np.float64)
    rows = [row.searchsorted(random.random(wanted) * row[-1], "right") for row in totals]
    return np.array(rows, np.int64).reshape(shape)
