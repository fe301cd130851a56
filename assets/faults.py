"""Writes the programs of docs/paddle-faults.md, a folder each: `python assets/faults.py faults`."""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

import explorer
from explorer.formats.legacy.writer import write_legacy_program
from explorer.formats.params import write_params
from explorer.ir import Builder, TensorType, VectorType
from explorer.ir.attrs import Double
from explorer.ir.legacy import is_legacy

SHAPE = (1, 4, 4, 4)
WINDOW = {
    "strides": [1, 1],
    "paddings": [1, 1],
    "dilations": [1, 1],
    "groups": 1,
    "padding_algorithm": "EXPLICIT",
    "data_format": "NCHW",
}
PROGRAMS = {}


def fault(body):
    """`body(b, x)` gives the program's outputs."""
    PROGRAMS[body.__name__] = body
    return body


def weight(b, *shape):
    values = np.random.default_rng(len(b.graph)).normal(size=shape).astype("float32")
    return b.weight(f"w{len(b.graph)}", values)


def scale(b, x, factor, name="scale", **attrs):
    return b.op(name, x, b.op("full", value=factor), **attrs)


def quantiser(b, name, x):
    size, zero = (b.weight(f"{role}{len(b.graph)}", [n]) for role, n in (("s", 4.0), ("z", 0.0)))
    attrs = {"quant_axis": -1, "bit_length": 8, "qmin": -128, "qmax": 127, "round_type": 0}
    attrs |= {"is_test": True, "only_observer": False}
    types = [replace(x.type, dtype="float32"), None, None, None]
    return b.add(name, [x, size, zero, None, None], attrs, types).output


def int8_weight(b, dtype, *shape):
    levels = np.random.default_rng(0).integers(-127, 128, shape).astype(dtype)
    return quantiser(b, "dequantize_linear", b.weight("levels", levels))


def first_half(b, x):
    half = replace(x.type, shape=(1, 2, 4, 4))
    operands = [x, b.op("full_int_array", value=[2, 2]), b.op("full", value=1, dtype="int32")]
    parts = b.add("split", operands, types=[VectorType((half, half))]).output
    return b.op("builtin.split", parts)


def twice(b, x, body):
    count, limit = (b.op("full", value=n, dtype="int64") for n in (0, 2))
    flag, types = [TensorType("bool", (1,))], [count.type, x.type]
    enter = b.add("less_than", [count, limit], types=flag).output
    loop = b.add("while", [enter, count, x], {}, types, [types])
    with b.inside(loop.blocks[0]) as (index, value):
        result, index = body(value), b.op("increment", index, value=1.0)
        b.add("cf.yield", [b.add("less_than", [index, limit], types=flag).output, index, result])
    return loop.outputs[1]


def legacy(b, kind, operands, **attrs):
    slots = {"input_slots": ["X", "Y"][: len(operands)], "output_slots": ["Out"]}
    op = b.add(f"legacy.{kind}", operands, types=[operands[0].type])
    op.attrs = attrs | slots
    return op.output


def scaled_product(b, x, w):
    product = legacy(b, "matmul_v2", [x, w], trans_x=False, trans_y=False)
    return product, legacy(b, "scale", [product], scale=0.25, bias=0.0, bias_after_scale=True)


@fault
def cast_through_uint8(b, x):
    return [b.op("cast", b.op("cast", b.op("abs", x), dtype="uint8"), dtype="float32")]


@fault
def integer_scales(b, x):
    whole = b.op("cast", scale(b, x, 9.0), dtype="int64")
    return [scale(b, scale(b, whole, 0.5), 2.0)]


@fault
def overwritten_identity(b, x):
    value = b.op("sin", x)
    return [b.op("add", b.op("relu_", scale(b, value, 1.0)), value)]


@fault
def negative_perm(b, x):
    return [b.op("transpose", b.op("transpose", x, perm=[0, 2, 1, 3]), perm=[0, 1, -1, 2])]


@fault
def lost_weight_scale(b, x):
    return [b.op("add", x, int8_weight(b, "float32", 4))]


@fault
def unread_pair(b, x):
    quantiser(b, "dequantize_linear", quantiser(b, "quantize_linear", x))
    return [b.op("relu", x)]


@fault
def tied_weight(b, x):
    w = weight(b, 4, 4)
    _, scaled = scaled_product(b, x, w)
    return [scaled, legacy(b, "matmul_v2", [x, w], trans_x=False, trans_y=False)]


@fault
def shared_product(b, x):
    product, scaled = scaled_product(b, x, weight(b, 4, 4))
    return [scaled, legacy(b, "relu", [product])]


@fault
def width_addend(b, x):
    operands = [x, weight(b, 4, 4, 3, 3), b.op("full_int_array", value=[])]
    result = b.op("conv2d_transpose", *operands, output_padding=[], **WINDOW)
    return [b.op("add", result, weight(b, 4))]


@fault
def conv_width_addend(b, x):
    return [b.op("add", b.op("conv2d", x, weight(b, 4, 4, 3, 3), **WINDOW), weight(b, 4))]


@fault
def second_scale(b, x):
    rows = b.add(
        "flatten", [x], {"start_axis": 0, "stop_axis": 2}, [TensorType("float32", (16, 4))]
    )
    layer = b.op("add", b.op("matmul", rows.output, weight(b, 4, 5)), weight(b, 5))
    return [scale(b, scale(b, layer, 0.5), 3.0)]


@fault
def grouped_transpose_bn(b, x):
    operands = [x, weight(b, 4, 2, 3, 3), b.op("full_int_array", value=[])]
    result = b.op("conv2d_transpose", *operands, output_padding=[], **{**WINDOW, "groups": 2})
    statistics = [b.weight(name, [1.0, 2.0, 0.5, 1.5]) for name in ("mean", "var", "gain", "bias")]
    attrs = {"is_test": True, "momentum": 0.9, "epsilon": 1e-5, "data_format": "NCHW"}
    attrs |= {"use_global_stats": True, "trainable_statistics": False}
    types = [x.type, *[statistics[0].type] * 4, TensorType("uint8", (-1,))]
    return [b.add("batch_norm_", [result, *statistics], attrs, types).output]


@fault
def conv_leaky_relu(b, x):
    result = b.op("conv2d", x, weight(b, 4, 4, 3, 3), **WINDOW)
    return [b.op("leaky_relu", result, negative_slope=Double(0.125))]


@fault
def scale_bias(b, x):
    return [b.op("relu", scale(b, x, 2.0, bias=0.25, bias_after_scale=False))]


@fault
def in_place_scale(b, x):
    return [scale(b, b.op("relu", x), 2.0, "scale_", bias=0.0, bias_after_scale=False)]


@fault
def shared_part(b, x):
    part = first_half(b, b.op("relu", x))
    return [b.op("tanh", part), b.op("sin", part)]


@fault
def layer_norm_statistics(b, x):
    statistic = replace(x.type, shape=SHAPE[:-1])
    attrs = {"epsilon": 1e-5, "begin_norm_axis": 3}
    op = b.add("layer_norm", [x, weight(b, 4), weight(b, 4)], attrs, [x.type, statistic, statistic])
    return [b.op("relu", value) for value in op.outputs]


@fault
def loop_body(b, x):
    return [twice(b, x, lambda value: b.op("sigmoid", b.op("relu", value)))]


@fault
def loop_variable(b, x):
    return [twice(b, x, lambda value: b.op("relu", b.op("add", b.op("sin", value), value)))]


@fault
def nearest_interp(b, x):
    attrs = {"out_d": -1, "out_h": -1, "out_w": -1, "scale": [Double(2), Double(2)]}
    attrs |= {"interp_method": "nearest", "align_corners": False, "align_mode": 0}
    operands, type_ = [b.op("relu", x), None, None, None], replace(x.type, shape=(1, 4, 8, 8))
    larger = b.add("nearest_interp", operands, {**attrs, "data_format": "NCHW"}, [type_]).output
    return [b.op("tanh", larger)]


@fault
def two_readers(b, x):
    product = b.op("matmul", x, weight(b, 4, 4))
    return [b.op("cos", product), b.op("atan", product)]


@fault
def softplus_threshold(b, x):
    return [b.op("softplus", b.op("relu", x), beta=Double(1), threshold=Double(0.5))]


@fault
def int8_filter(b, x):
    return [b.op("conv2d", x, int8_weight(b, "int8", 4, 4, 3, 3), **WINDOW)]


@fault
def dequantize_linear(b, x):
    levels = b.op("round", scale(b, x, 30.0), decimals=0)
    return [b.op("tanh", quantiser(b, "dequantize_linear", levels))]


def write(name, folder):
    b = Builder(name)
    graph = b.finish(*PROGRAMS[name](b, b.input("x", SHAPE)))
    folder.mkdir(parents=True, exist_ok=True)
    if not is_legacy(graph):
        # Paddle's failure on a program is the point here.
        with warnings.catch_warnings(action="ignore"):
            explorer.save(graph, folder)
        return
    (folder / "inference.pdmodel").write_bytes(write_legacy_program(graph))
    with (folder / "inference.pdiparams").open("wb") as file:
        write_params(file, graph.weights)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for name in PROGRAMS:
        write(name, Path(sys.argv[1]) / name)
    print(f"Wrote {len(PROGRAMS)} programs to {sys.argv[1]}")
