"""Pieces of small graphs for the tests of the checks."""

import numpy as np

from explorer.ir import Builder, TensorType, VectorType

QUANT_ATTRS = {"bit_length": 8, "qmin": -128, "qmax": 127, "round_type": 0, "is_test": True}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def start(shape=(4, 4), dtype="float32"):
    builder = Builder("small")
    return builder, builder.input("x", shape, dtype)


def scale(b, x, factor, bias=0.0):
    return b.op("scale", x, b.op("full", value=factor), bias=bias)


def linear_op(b, kind, x, values, axis=-1, states=False):
    name = f"{kind}_{len(b.graph)}"
    scale_ = b.weight(f"{name}_scale", np.float32(values).reshape(-1))
    zero = b.weight(f"{name}_zero", np.zeros(np.size(values), np.float32))
    state = [b.weight(f"{name}_{n}", np.ones(1, np.float32)) if states else None for n in "ab"]
    attrs = {**QUANT_ATTRS, "quant_axis": axis, "only_observer": False}
    types = [TensorType("float32", x.shape), None, None, None]
    return b.add(kind, [x, scale_, zero, *state], attrs, types).output


def fake_quantised(b, x, value, back=None, states=False):
    quantised = linear_op(b, "quantize_linear", x, value, states=states)
    back = value if back is None else back
    return linear_op(b, "dequantize_linear", quantised, back, states=states)


def int8_weight(b, name="w"):
    integers = np.random.default_rng(1).integers(-127, 128, (4, 4)).astype(np.float32)
    return linear_op(b, "dequantize_linear", b.weight(name, integers), [0.5, 1, 2, 4], axis=1)


def dropout(b, x, mode):
    attrs = {"is_test": True, "mode": mode, "seed": 0, "fix_seed": False}
    return b.add("dropout", [x, None, b.op("full", value=0.25)], attrs, [x.type, None]).output


def concat(b, parts):
    type_ = TensorType("float32", (sum(part.shape[0] for part in parts), *parts[0].shape[1:]))
    axis = b.op("full", value=0, dtype="int32")
    return b.add("concat", [b.op("builtin.combine", *parts), axis], types=[type_]).output


def split_in_two(b, x):
    half = TensorType("float32", (x.shape[0] // 2, *x.shape[1:]))
    sections = b.op("full_int_array", value=[half.shape[0]] * 2)
    axis = b.op("full", value=0, dtype="int32")
    return b.add("split", [x, sections, axis], types=[VectorType((half, half))]).output


def conv(b, x, name="filter"):
    channels = x.shape[1]
    attrs = {
        "strides": [1, 1],
        "paddings": [1, 1],
        "padding_algorithm": "EXPLICIT",
        "dilations": [1, 1],
        "groups": 1,
        "data_format": "NCHW",
    }
    return b.op("conv2d", x, b.weight(name, normal(channels, channels, 3, 3)), **attrs)


def loop(b, x, count, body):
    """Apply `body(x, i)` to `x`, `count` times."""
    flag = TensorType("bool", ())
    zero = b.op("full", value=0, shape=[], dtype="int64")
    limit = b.op("full", value=count, shape=[], dtype="int64")
    types = [x.type, zero.type]
    enter = b.add("less_than", [zero, limit], types=[flag]).output
    op = b.add("while", [enter, x, zero], types=types, block_args=[types])
    with b.inside(op.blocks[0]) as (carried, i):
        result = body(carried, i)
        following = scale(b, i, 1.0, 1.0)
        again = b.add("less_than", [following, limit], types=[flag]).output
        b.add("cf.yield", [again, result, following])
    return op.output


def branch(b, condition, type_, then, otherwise):
    op = b.add("if", [condition], types=[type_], block_args=[[], []])
    for block, body in zip(op.blocks, (then, otherwise), strict=True):
        with b.inside(block):
            b.add("cf.yield", [body()])
    return op.output


def verdicts(trace):
    return [str(step.verdict) for step in trace.steps]
