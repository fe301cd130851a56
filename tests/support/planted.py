"""Models with a sensitive spot: a small signal is added to a large offset, later removed."""

import numpy as np

import explorer
from explorer.ir import Builder
from tests.support.small import normal

OFFSET = 300.0


def _offset(b, x, sign=1, varied=False):
    values = OFFSET + 40 * normal(*x.shape[1:], seed=9) if varied else np.float32([OFFSET])
    return b.weight(f"offset_{len(b.graph)}", sign * values)


def _scale(b, x, bias, last=True):
    return b.op("scale", x, b.op("full", value=1.0), bias=bias, bias_after_scale=last)


def _add(b, x, y, kind="add"):
    return b.add(kind, [x, y], {"struct_name": "/Planted/"}, [x.type]).output


def _relu(b, x):
    return b.op("relu", x)


# In each, the op to blame is the first that runs in bf16 on the offset signal.
PLANTS = {
    "subtract": lambda b, x: b.op("subtract", _add(b, x, o := _offset(b, x)), o),
    "add": lambda b, x: b.op("add", _add(b, x, _offset(b, x)), _offset(b, x, -1)),
    "scale": lambda b, x: _scale(b, _add(b, x, _offset(b, x)), -OFFSET),
    "varied": lambda b, x: b.op("subtract", _add(b, x, o := _offset(b, x, varied=True)), o),
    "in place": lambda b, x: b.op("subtract", _add(b, _relu(b, x), o := _offset(b, x), "add_"), o),
    "apart": lambda b, x: b.op("subtract", _relu(b, _add(b, x, o := _offset(b, x))), o),
    "removal": lambda b, x: _add(b, _scale(b, x, OFFSET), _offset(b, x, -1)),
}


def dense(b, x, index):
    weight = b.weight(f"w{index}", normal(16, 16, seed=index) / 3)
    product = b.op("matmul", x, weight, struct_name=f"/Net/Dense_{index}/")
    return b.op("relu", product, struct_name=f"/Net/Dense_{index}/Act/")


def chain(plant=None, after=(), layers=4):
    """Dense layers, with `plant` after some of them."""
    b = Builder("chain")
    x = b.input("x", (8, 16))
    for index in range(layers):
        x = dense(b, x, index)
        x = PLANTS[plant](b, x) if index in after else x
    return b.finish(x)


def planted_digits(plant, relu):
    """`digits_cnn`, with `plant` after one of its relus."""
    b = Builder()
    graph = b.graph = explorer.example("digits_cnn")
    source = graph.find("relu")[relu].output
    users, old = source.users, set(graph)
    with b.inside(graph.block):
        result = PLANTS[plant](b, source)
    for op in [op for op in graph if op not in old]:
        graph.block.unlink(op)
        graph.block.link(op, users[0])
    for user in users:
        user.set_inputs([result if value is source else value for value in user.inputs])
    return graph
