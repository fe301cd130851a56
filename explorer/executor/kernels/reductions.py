"""Reductions, running totals and sorting."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from explorer.executor.kernels.creation import UNDEFINED
from explorer.executor.kernels.operands import Ints, along, axis_of, integer, ints, require
from explorer.executor.registry import Arithmetic, Sizing, kernel, one_of
from explorer.ir import Array
from explorer.ir.attrs import Int64
from explorer.ir.types import is_float


def _axes(x: Array, axes: Sequence[int], everything: bool = False) -> tuple[int, ...] | None:
    """No axes means all of them."""
    return None if everything or not axes or x.ndim == 0 else tuple(axes)


def _reduction(function: Callable[..., Any]) -> Callable[..., Array]:
    """The axes are an operand of some ops, and an attribute of others and in older programs."""

    def apply(
        x: Array,
        axes: Ints | None = None,
        *,
        axis: Sequence[int] = (),
        keepdim: bool = False,
        reduce_all: bool = False,
    ) -> Array:
        chosen = _axes(x, axis if axes is None else ints(axes), reduce_all)
        return np.asarray(function(x, axis=chosen, keepdims=keepdim))

    return apply


def _mean(x: Array, **how: Any) -> Any:
    total = x.sum(**how)
    return (total / (x.size // max(total.size, 1))).astype(x.dtype)


def _logsumexp(x: Array, axis: Any, keepdims: bool) -> Any:
    peak = np.nan_to_num(x.max(axis, keepdims=True), posinf=0, neginf=0)
    out = np.log(np.exp(x - peak).sum(axis, keepdims=True)) + peak
    return out if keepdims else out.squeeze(axis)


_max, _min = _reduction(np.max), _reduction(np.min)
kernel("max", named={"axis": []}, lacks="reduce_all")(_max)
kernel("min", named={"axis": []}, lacks="reduce_all")(_min)
kernel("amax", lacks="axes reduce_all", wide="axis")(_max)
kernel("amin", lacks="axes reduce_all", wide="axis")(_min)
kernel("all", lacks="axes reduce_all")(_reduction(np.all))
kernel("any", lacks="axes reduce_all", wide="axis")(_reduction(np.any))
kernel("mean", named={"axis": []}, lacks="reduce_all")(_reduction(_mean))
kernel("prod", named={"axis": []})(_reduction(lambda x, **how: x.prod(dtype=x.dtype, **how)))
kernel("logsumexp", lacks="axes")(_reduction(_logsumexp))


@kernel("sum", named={"axis": []})
def sum_(
    x: Array,
    axes: Ints | None = None,
    *,
    dtype: str = UNDEFINED,
    keepdim: bool = False,
    arithmetic: Arithmetic,
) -> Array:
    if dtype == UNDEFINED:
        dtype = "int64" if x.dtype.name in ("bool", "int32") else x.dtype.name
    target = arithmetic.dtype(dtype)
    running = np.float32 if is_float(target) and target.itemsize < 4 else target
    total = x.astype(target, copy=False).sum(_axes(x, ints(axes)), running, keepdims=keepdim)
    return np.asarray(total).astype(target, copy=False)


@kernel("p_norm")
def p_norm(
    x: Array,
    *,
    porder: float = 2.0,
    axis: int = -1,
    epsilon: float = 1e-12,
    keepdim: bool = False,
    asvector: bool = False,
) -> Array:
    """Paddle uses `epsilon` only for the gradient."""
    size, axes = np.abs(x), _axes(x, [axis], asvector)
    if math.isinf(porder):
        return np.asarray((np.max if porder > 0 else np.min)(size, axes, keepdims=keepdim))
    if porder == 0:
        return np.asarray((size != 0).sum(axes, x.dtype, keepdims=keepdim))
    return np.asarray((size**porder).sum(axes, keepdims=keepdim) ** (1 / porder))


def _position_of(function: Callable[..., Any]) -> Callable[..., Array]:
    def apply(
        x: Array,
        axis: Sizing,
        *,
        keepdims: bool = False,
        flatten: bool = False,
        dtype: str = "int64",
    ) -> Array:
        chosen = None if flatten or x.ndim == 0 else integer(axis)
        found = np.asarray(function(x, chosen, keepdims=keepdims))
        return found.astype("int64" if dtype == UNDEFINED else dtype)

    return apply


kernel("argmax", named={"axis": Int64(-1)})(_position_of(np.argmax))
kernel("argmin", named={"axis": Int64(-1)})(_position_of(np.argmin))


@kernel("cumsum", named={"axis": -1})
def cumsum(
    x: Array, axis: Sizing, *, flatten: bool = False, exclusive: bool = False, reverse: bool = False
) -> Array:
    shape = (x.size,) if flatten else x.shape
    x = x.reshape(shape or 1)
    chosen = axis_of(integer(axis), x.ndim)
    direction = along(chosen, slice(None, None, -1 if reverse else 1))
    totals = x[direction].cumsum(chosen, x.dtype)
    if exclusive:
        totals = np.roll(totals, 1, chosen)
        totals[along(chosen, slice(1))] = 0
    return np.asarray(totals[direction].reshape(shape))


@kernel("cumprod")
def cumprod(x: Array, *, dim: int, exclusive: bool = False, reverse: bool = False) -> Array:
    one_of("exclusive", exclusive, False)
    one_of("reverse", reverse, False)
    return x.cumprod(dim, x.dtype).reshape(x.shape)


@kernel("argsort")
def argsort(
    x: Array, *, axis: int = -1, descending: bool = False, stable: bool = False
) -> tuple[Array, Array]:
    """Equal values always keep their order, which an unstable sort is free to do."""
    if x.ndim == 0:
        return x, np.zeros((), np.int64)
    if descending:
        backwards = np.flip(x, axis).argsort(axis, kind="stable")
        order = x.shape[axis] - 1 - np.flip(backwards, axis)
    else:
        order = x.argsort(axis, kind="stable")
    return np.take_along_axis(x, order, axis), order.astype(np.int64)


@kernel("topk", named={"k": 1})
def topk(
    x: Array, k: Sizing, *, axis: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Array, Array]:
    values, order = argsort(x, axis=axis, descending=largest)
    if x.ndim == 0:
        return values, order
    require(0 <= integer(k) <= x.shape[axis], f"k is {integer(k)}, of {x.shape[axis]} entries")
    best = along(axis_of(axis, x.ndim), slice(integer(k)))
    return values[best], order[best]
