"""Small traces for the tests of the Tensor tab."""

import numpy as np

import explorer
from explorer.ir import Builder
from explorer.rewrite import rule
from tests.support.small import conv, loop, normal, scale, start

SPOILED = 2


def holding(array):
    """A graph whose value %0 is the weight `array`."""
    b = Builder("held")
    return explorer.trace(b.finish(b.weight("w", array)), [])


def spoiled_channel(layout="NCHW"):
    """A bias of 0.5 is added to one of the 4 channels of a relu after a convolution."""
    b, x = start((1, 4, 5, 6))
    y = b.op("transpose", conv(b, x), perm=[0, 2, 3, 1]) if layout == "NHWC" else conv(b, x)
    bias = 0.5 * np.eye(4, dtype="float32")[SPOILED]

    @rule("relu")
    def spoil(op, match):
        match.require(op.operand(0).op.kind != "add", "it is spoiled already")
        weight = match.new_weight(bias.reshape((4, 1, 1) if layout == "NCHW" else (4,)))
        return match.build("relu", match.build("add", op.operand(0), weight))

    feeds = [{"x": normal(1, 4, 5, 6, seed=seed) * size} for seed, size in enumerate((9, 1, 5))]
    return explorer.trace(b.finish(b.op("relu", y)), spoil, feeds)


def looping():
    """Five iterations of tanh(2 * x), in which a rule drops the tanh."""
    b, x = start((2, 3))

    @rule("tanh")
    def drop(op, match):
        return op.operand(0)

    graph = b.finish(loop(b, b.op("relu", x), 5, lambda x, _: b.op("tanh", scale(b, x, 2.0))))
    return explorer.trace(graph, drop, {"x": normal(2, 3)})
