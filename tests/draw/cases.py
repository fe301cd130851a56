"""Small graphs and rules for the tests of drawings and of the widget."""

import numpy as np

import explorer
from explorer.ir import Builder
from explorer.passes import choose_passes
from explorer.rewrite import Cursor, History, rule, run_pass

ODD_NAME = "<img src=x>\"];a->b&'$x$"


def cursor_of(graph, passes):
    history = History(graph)
    for pass_ in choose_passes(passes):
        run_pass(history, pass_)
    return Cursor(history)


def transposes(name="x"):
    """data #0, relu #1, transpose #2, transpose #3, tanh #4, fetch #5."""
    build = Builder(name)
    x = build.op("relu", build.input(name, [2, 3, 4]))
    x = build.op("transpose", build.op("transpose", x, perm=[1, 0, 2]), perm=[0, 2, 1])
    return build.finish(build.op("tanh", x))


def linear():
    """data #0, parameter #1, matmul #2, fetch #3."""
    build = Builder("linear")
    x, w = build.input("x", [2, 4]), build.weight("w", np.eye(4, dtype="float32"))
    return build.finish(build.op("matmul", x, w))


def fan_out(readers):
    """A relu #1 that many ops read."""
    build = Builder("fan")
    x = build.op("relu", build.input("x", [2]))
    return build.finish(*[build.op("tanh", x) for _ in range(readers)])


def conv_and_norm():
    """A convolution and a batch norm, between a relu and a tanh."""
    build, chance = explorer.Builder("conv"), np.random.default_rng(0)

    def weight(name, *shape):
        return build.weight(name, chance.uniform(0.5, 1, shape).astype("float32"))

    x = build.op("relu", build.input("x", [1, 3, 8, 8]))
    x = build.op("conv2d", x, weight("w", 4, 3, 3, 3), paddings=[1, 1])
    norm = [weight(name, 4) for name in ("m", "v", "s", "b")]
    x = build.op("batch_norm_", x, *norm)
    return build.finish(build.op("tanh", x))


@rule("relu")
def mark_relu(op, match):
    """Sets <b>an attribute</b>."""
    match.require("note" not in op.attrs, "it is marked already")
    match.explain(f"It is marked {ODD_NAME}.")
    match.set_attrs(op, note=ODD_NAME)


@rule("relu")
def drop_relu(op, match):
    return op.operand(0)
