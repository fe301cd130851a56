"""A small graph with a rule that exchanges one expression for another."""

from functools import partial

import numpy as np

import explorer


class Ops:
    """`ops.relu(x)` builds a relu, in a graph or in a match."""

    def __init__(self, build):
        self._build = build

    def __getattr__(self, name):
        return partial(self._build, name)


def start(*shape):
    """A builder that makes operands of plain numbers and arrays, and its input `x`."""
    b = explorer.Builder()
    return b, b.input("x", shape or (4, 4))


def gaussian(*shape, spread=1.0, centre=0.0, seed=0):
    values = np.random.default_rng([seed, *shape]).normal(centre, spread, shape)
    return values.astype(np.float32)


def positive(*shape, seed=0):
    return np.abs(gaussian(*shape, seed=seed)) + np.float32(0.2)


def whole(*shape, below=100):
    return np.random.default_rng(len(shape)).integers(1, below, shape)


def exchange(old, new, *arrays, then=None, dynamic=(0,)):
    """The trace in which `then(old(*arrays))` becomes `then(new(*arrays))`."""
    b = explorer.Builder()
    feeds = dict(zip("xyz", arrays, strict=False))
    inputs = [
        b.input(name, [-1 if i in dynamic else n for i, n in enumerate(a.shape)], a.dtype.name)
        for name, a in feeds.items()
    ]
    result = old(Ops(b.op), *inputs)
    graph = b.finish(then(Ops(b.op), result) if then else result)

    def take_producers(op, match):
        for value in filter(None, op.inputs):
            if value.op.kind != "data" and value.op not in match.matched:
                take_producers(match.producer(value, value.op.name, shared=True), match)

    @explorer.rule(result.op.name)
    def put_new(op, match):
        match.require(op.id == result.op.id, "it is not the expression")
        take_producers(op, match)
        return new(Ops(match.build), *(match.graph.inputs[name] for name in feeds))

    return explorer.trace(graph, put_new, feeds)


def casts(o, x, *dtypes):
    for dtype in dtypes:
        x = o.cast(x, dtype=dtype)
    return x


def quantised(o, x, scale, axis=-1, **attrs):
    scale = np.array(scale, np.float32).reshape(-1)
    operands = scale, np.zeros_like(scale)
    levels = o.quantize_linear(x, *operands, quant_axis=axis, **attrs)
    return o.dequantize_linear(levels, *operands, quant_axis=axis, **attrs)
