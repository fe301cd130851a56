"""Small graphs that Paddle can run."""

import numpy as np

from explorer.ir import Builder, Scale, TensorType

FLAG = TensorType("bool", (1,))
WEIGHT = np.arange(6, dtype="float32").reshape(3, 2)


def dense(weight=WEIGHT):
    """(2x + 1) @ w + b"""
    build = Builder()
    x = build.op("scale", build.input("x", [-1, 3]), build.op("full", value=2), bias=1.0)
    product = build.op("matmul", x, build.weight("w", weight))
    return build.finish(build.op("add", product, build.weight("b", [0.5, -0.5])))


def with_scales():
    graph = dense()
    weight = graph.find("parameter")[0].output
    graph.scales[graph.inputs["x"].id] = Scale("activation", (0.1,), None, 8, 127)
    graph.scales[weight.id] = Scale("weight", (1 / 3, 0.0), 1, 8, 127)
    return graph


def branch_without_else():
    """Doubles x in place if it is negative."""
    build = Builder()
    x = build.op("assign", build.input("x", [1]))
    is_negative = build.add("less_than", [x, build.op("full", value=0)], types=[FLAG]).output
    branch = build.add("if", [is_negative], types=[], block_args=[[], []])
    with build.inside(branch.blocks[0]):
        build.op("add_", x, x)
        build.add("cf.yield", [])
    return build.finish(x)


def counting_loop():
    """Doubles x until it reaches 10."""
    build = Builder()
    x, limit = build.input("x", [1]), build.op("full", value=10)
    start = build.add("less_than", [x, limit], types=[FLAG]).output
    loop = build.add("while", [start, x], types=[x.type], block_args=[[x.type]])
    with build.inside(loop.blocks[0]) as (current,):
        doubled = build.op("add", current, current)
        again = build.add("less_than", [doubled, limit], types=[FLAG]).output
        build.add("cf.yield", [again, doubled])
    return build.finish(loop.output)
