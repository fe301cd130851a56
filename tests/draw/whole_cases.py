"""Graphs with layers, loops and great sizes, for the tests of the Whole graph tab."""

import numpy as np

from explorer.ir import Builder, TensorType
from tests.support import small


def layered(name="Net"):
    """Two residual blocks in the layer `name`. Each has a matmul, two transposes and an add."""
    build = Builder("layered")
    x = build.input("x", [4, 4])
    for block in ("Block", "Block_1"):
        layer = {"struct_name": f"/{name}/{block}/"}
        weight = build.weight(f"{block}.w", np.eye(4, dtype="float32"))
        y = build.op("matmul", x, weight, struct_name=f"/{name}/{block}/Linear/")
        y = build.op("transpose", y, perm=[1, 0], **layer)
        y = build.op("transpose", y, perm=[1, 0], **layer)
        x = build.op("add", x, build.op("relu", y, **layer), **layer)
    return build.finish(x)


def chain(length, layer=lambda index: ""):
    """A chain of adds, every one of which also reads the input."""
    build = Builder("chain")
    x = shared = build.input("x", [2])
    for index in range(length):
        x = build.op("add", x, shared, struct_name=layer(index))
    return build.finish(x)


def unlayered(length=30):
    """Layers that only their weights name, as in a legacy model."""
    build = Builder("unlayered")
    x = build.input("image", [4, 4])
    for index in range(length):
        weight = build.weight(f"fc_{index}.w_0", np.eye(4, dtype="float32"))
        x = build.op("relu", build.op("matmul", x, weight))
    return build.finish(x)


def grouped_convolutions():
    build = Builder("convolutions")
    x = build.input("x", [1, 16, 2, 2])
    for groups in (1, 16, 1):
        weight = build.weight(f"add_{len(build.graph)}", small.normal(16, 16 // groups, 1, 1))
        x = build.op("add", x, build.op("conv2d", x, weight, groups=groups))
    return build.finish(x)


def loop_with_branch():
    build, x = small.start()

    def body(carried, i):
        flag = build.add("less_than", [i, i], types=[TensorType("bool", ())]).output
        then, otherwise = (lambda: build.op("relu", carried)), (lambda: build.op("tanh", carried))
        return small.branch(build, flag, carried.type, then, otherwise)

    return build.finish(small.loop(build, x, 2, body))
