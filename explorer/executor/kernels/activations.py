"""Activation functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from explorer.executor.kernels.operands import axis_of, channel_axis, require, spread
from explorer.executor.registry import kernel, one_of
from explorer.ir import Array

# Abramowitz and Stegun's formula 7.1.26 for erfc, highest power first. Its error is 1.5e-7.
_ERFC_SERIES = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
_ERFC_RATE = 0.3275911


def clamp(x: Array, low: Any, high: Any) -> Array:
    return np.asarray(x.clip(low, high))


@kernel("relu", bounds=True)
def relu(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0))


@kernel("relu6", lacks="threshold", bounds=True)
def relu6(x: Array, *, threshold: float = 6.0) -> Array:
    return clamp(x, 0, threshold)


@kernel("leaky_relu", wide="negative_slope")
def leaky_relu(x: Array, *, negative_slope: float = 0.02) -> Array:
    return np.where(x > 0, x, x * negative_slope)


@kernel("prelu")
def prelu(x: Array, alpha: Array, *, data_format: str = "NCHW", mode: str = "all") -> Array:
    one_of("mode", mode, "all", "channel", "element")
    if mode == "channel":
        slope = spread(alpha, channel_axis(x, data_format), x.ndim)
    else:
        slope = alpha.reshape(x.shape[1:] if mode == "element" else ())
    return np.where(x > 0, x, x * slope)


@kernel("elu")
def elu(x: Array, *, alpha: float = 1.0) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(x))


@kernel("celu")
def celu(x: Array, *, alpha: float = 1.0) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(x / alpha))


@kernel("selu")
def selu(
    x: Array, *, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772
) -> Array:
    return scale * elu(x, alpha=alpha)


@kernel("sigmoid", bounds=True)
def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


@kernel("logsigmoid")
def logsigmoid(x: Array) -> Array:
    return np.asarray(-np.logaddexp(0, -x))


@kernel("swish", "silu", lacks="beta")
def swish(x: Array, *, beta: float = 1.0) -> Array:
    return np.asarray(x / (1 + np.exp(x * -beta)))


@kernel("swiglu")
def swiglu(x: Array, y: Array | None = None) -> Array:
    """Without `y`, the two are the halves of the last axis."""
    gate, other = np.split(x, 2, -1) if y is None else (x, y)
    require(gate.shape == other.shape, "the operands' shapes differ")
    return np.asarray(swish(gate) * other)


@kernel("hardsigmoid", bounds=True)
def hardsigmoid(x: Array, *, slope: float = 0.2, offset: float = 0.5) -> Array:
    out = np.asarray(x * slope)
    out += offset
    return out.clip(0, 1, out=out)


@kernel("hardswish")
def hardswish(x: Array) -> Array:
    out = np.asarray(x + 3)
    out.clip(0, 6, out=out)
    out *= x
    out /= 6
    return out


@kernel("hardtanh", bounds=True)
def hardtanh(x: Array, *, t_min: float = 0.0, t_max: float = 24.0) -> Array:
    return clamp(x, t_min, t_max)


@kernel("hardshrink")
def hardshrink(x: Array, *, threshold: float = 0.5) -> Array:
    return np.where(np.abs(x) > threshold, x, 0)


@kernel("softshrink")
def softshrink(x: Array, *, threshold: float = 0.5) -> Array:
    return np.asarray(x - clamp(x, -threshold, threshold))


@kernel("tanh_shrink")
def tanh_shrink(x: Array) -> Array:
    return np.asarray(x - np.tanh(x))


@kernel("stanh")
def stanh(x: Array, *, scale_a: float = 0.67, scale_b: float = 1.7159) -> Array:
    return np.asarray(scale_b * np.tanh(scale_a * x))


@kernel("thresholded_relu")
def thresholded_relu(x: Array, *, threshold: float = 1.0, value: float = 0.0) -> Array:
    return np.where(x > threshold, x, value)


@kernel("softsign", bounds=True)
def softsign(x: Array) -> Array:
    return np.asarray(x / (1 + np.abs(x)))


@kernel("softplus", wide="beta threshold", bounds=True)
def softplus(x: Array, *, beta: float = 1.0, threshold: float = 20.0) -> Array:
    scaled = x * beta
    return np.where(scaled > threshold, x, np.logaddexp(0, scaled) / beta)


@kernel("mish")
def mish(x: Array, *, lambda_: float = 20.0) -> Array:
    return np.asarray(x * np.tanh(softplus(x, threshold=lambda_)))


@kernel("erf")
def erf(x: Array) -> Array:
    """numpy has no erf, so this maps the C library's."""
    return np.fromiter(map(math.erf, x.ravel().tolist()), x.dtype, x.size).reshape(x.shape)


@kernel("gelu")
def gelu(x: Array, *, approximate: bool = False) -> Array:
    if approximate:
        inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)
        return np.asarray(0.5 * x * (1 + np.tanh(inner)))
    if x.dtype == np.float64:
        return np.asarray(0.5 * x * (1 + erf(np.asarray(x / math.sqrt(2)))))
    tail = 0.5 * _erfc_single(np.abs(x) / math.sqrt(2))
    return np.asarray(x * np.where(x > 0, 1 - tail, tail))


def _erfc_single(x: Array) -> Array:
    """erfc of non-negative values, to float32's precision."""
    t = 1 / (1 + _ERFC_RATE * x)
    series = np.zeros_like(t)
    for coefficient in _ERFC_SERIES:
        series += coefficient
        series *= t
    return np.asarray(series * np.exp(-x * x))


def _below_peak(x: Array, axis: int) -> Array:
    # Paddle stops 64 below the peak, so a masked position keeps a weight of about 1e-28.
    return np.asarray(np.maximum(x - x.max(axis, keepdims=True, initial=-np.inf), -64))


@kernel("softmax", bounds=True)
def softmax(x: Array, *, axis: int = -1) -> Array:
    out = _below_peak(x, axis)
    np.exp(out, out=out)
    out /= out.sum(axis, keepdims=True)
    return out


@kernel("log_softmax")
def log_softmax(x: Array, *, axis: int = -1) -> Array:
    shifted = _below_peak(x, axis)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


@kernel("maxout")
def maxout(x: Array, *, groups: int, axis: int = 1) -> Array:
    axis = axis_of(axis, x.ndim)
    require(groups > 0, "groups must be positive")
    return np.asarray(x.reshape(*x.shape[:axis], -1, groups, *x.shape[axis + 1 :]).max(axis + 1))
