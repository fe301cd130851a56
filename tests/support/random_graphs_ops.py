"""A builder that knows the operands and attributes of the ops that the passes touch."""

from dataclasses import replace

import numpy as np

from explorer.ir import Builder, TensorType, VectorType
from explorer.ir.attrs import Double, Int64

_WINDOW = {"padding_algorithm": "EXPLICIT", "dilations": [1, 1], "strides": [1, 1]}


def longs(*numbers):
    return [Int64(number) for number in numbers]


def resized(value, axis, size):
    shape = list(value.shape)
    shape[axis] = size
    return replace(value.type, shape=tuple(shape))


class Net(Builder):
    """Each method appends ops as Paddle 3.3.1 exports them. Weights are seeded."""

    def __init__(self, name="graph", seed=0):
        super().__init__(name)
        self.numbers = np.random.default_rng(seed)

    def constant(self, values):
        return self.weight(f"w{len(self.graph.weights)}", values)

    def parameter(self, *shape):
        return self.constant(self.numbers.normal(0, 0.4, shape).astype("float32"))

    def full(self, value, dtype="float32", shape=(1,)):
        return self.op("full", value=value, dtype=dtype, shape=shape)

    def ints(self, *values):
        return self.op("full_int_array", value=values)

    def typed(self, name, inputs, type_, **attrs):
        return self.add(name, inputs, attrs, [type_]).output

    def scale(self, x, factor, bias=0.0, after=True, name="scale"):
        factor = self.full(factor) if isinstance(factor, int | float) else factor
        return self.op(name, x, factor, bias=float(bias), bias_after_scale=after)

    def cast(self, x, *dtypes):
        for dtype in dtypes:
            x = self.op("cast", x, dtype=dtype)
        return x

    def transpose(self, x, *perms):
        for perm in perms:
            x = self.op("transpose", x, perm=perm)
        return x

    def dropout(self, x, rate=0.25, mode="upscale_in_train", is_test=True, seed=None):
        rate = self.full(rate) if isinstance(rate, float) else rate
        attrs = {"is_test": is_test, "mode": mode, "seed": 0, "fix_seed": False}
        types = [x.type, replace(x.type, dtype="uint8")]
        return self.add("dropout", [x, seed, rate], attrs, types).output

    def concat(self, parts, axis=1):
        type_ = resized(parts[0], axis, sum(part.shape[axis] for part in parts))
        position = self.full(axis, "int32")
        return self.typed("concat", [self.op("builtin.combine", *parts), position], type_)

    def stack(self, scalars):
        type_ = TensorType(scalars[0].dtype, (len(scalars),))
        return self.typed("stack", [self.op("builtin.combine", *scalars)], type_, axis=0)

    def split(self, x, sizes, through="builtin.split"):
        types = tuple(resized(x, 1, size) for size in sizes)
        parts = self.typed(
            "split", [x, self.ints(*sizes), self.full(1, "int32")], VectorType(types)
        )
        if through == "builtin.split":
            return self.add(through, [parts]).outputs
        return [self.typed(through, [parts], type_, index=i) for i, type_ in enumerate(types)]

    def shape_of(self, x, name="shape64"):
        dtype = "int64" if name == "shape64" else "int32"
        return self.typed(name, [x], TensorType(dtype, (len(x.shape),)))

    def slice(self, x, axis, start, end, drop=False, bounds=None):
        shape = list(x.shape)
        shape[axis : axis + 1] = [] if drop else [end - start]
        return self.typed(
            "slice",
            [x, *(bounds or (self.ints(start), self.ints(end)))],
            replace(x.type, shape=tuple(shape)),
            axes=longs(axis),
            infer_flags=longs(1),
            decrease_axis=longs(axis) if drop else [],
        )

    def reshape(self, x, shape, given=None, name="reshape"):
        type_ = replace(x.type, shape=tuple(shape))
        return self.typed(name, [x, given or self.ints(*shape)], type_)

    def conv(self, x, weight=None, layout="NCHW", name="conv2d"):
        """A 3×3 convolution that keeps the shape."""
        channels = x.shape[layout.index("C")]
        groups = channels if name == "depthwise_conv2d" else 1
        inputs = [x, weight or self.parameter(channels, channels // groups, 3, 3)]
        attrs = {**_WINDOW, "paddings": [1, 1], "groups": groups, "data_format": layout}
        if name == "conv2d_transpose":
            return self.op(name, *inputs, self.ints(), output_padding=[], **attrs)
        return self.op(name, *inputs, **attrs)

    def pool(self, x, kind="max", layout="NCHW"):
        flags = {"ceil_mode": False, "exclusive": True, "global_pooling": False, "adaptive": False}
        window = {"strides": longs(1, 1), "paddings": longs(1, 1), "padding_algorithm": "EXPLICIT"}
        size = self.ints(3, 3)
        return self.op("pool2d", x, size, data_format=layout, pooling_type=kind, **flags, **window)

    def sum(self, x, axis, keepdim=True):
        shape = (*x.shape[:axis], *([1] if keepdim else []), *x.shape[axis + 1 :])
        type_ = replace(x.type, shape=shape)
        return self.typed("sum", [x, self.ints(axis)], type_, keepdim=keepdim, dtype=x.dtype)

    def layer_norm(self, x, affine=True):
        """Gives the result, the mean and the variance."""
        weights = [self.parameter(x.shape[-1]) if affine else None for _ in range(2)]
        statistic = replace(x.type, shape=x.shape[:-1])
        attrs = {"epsilon": 1e-5, "begin_norm_axis": len(x.shape) - 1}
        return self.add("layer_norm", [x, *weights], attrs, [x.type, statistic, statistic]).outputs

    def interpolate(self, x, method="bilinear", layout="NCHW"):
        height, width = (x.shape[layout.index(axis)] for axis in "HW")
        attrs = {"out_d": -1, "out_h": height, "out_w": width, "scale": [], "align_mode": 0}
        attrs |= {"interp_method": method, "align_corners": False, "data_format": layout}
        return self.op(f"{method}_interp", x, None, None, None, **attrs)

    def leaky_relu(self, x):
        return self.op("leaky_relu", x, negative_slope=Double(0.125))

    def linear_quantiser(self, name, x, scale, axis=-1, state=False, observer=False):
        zero = self.constant(np.zeros(scale.shape, "float32"))
        states = [self.constant([1.0]) if state else None for _ in range(2)]
        attrs = {"quant_axis": axis, "bit_length": 8, "qmin": -128, "qmax": 127, "round_type": 0}
        attrs |= {"is_test": True, "only_observer": observer}
        extra = [scale.type if state else None] * 3
        return self.add(name, [x, scale, zero, *states], attrs, [x.type, *extra]).output

    def fake_quantise(self, x, scale=4.0, **options):
        scale = self.constant([scale]) if isinstance(scale, float) else scale
        rounded = self.linear_quantiser("quantize_linear", x, scale, **options)
        return self.linear_quantiser("dequantize_linear", rounded, scale, **options)

    def quantised_weight(self, *shape, axis=-1, state=False):
        weight = self.constant(self.numbers.integers(-127, 128, shape).astype("float32"))
        scales = self.numbers.uniform(0.3, 0.9, 1 if axis == -1 else shape[axis])
        scale = self.constant(scales.astype("float32"))
        return self.linear_quantiser("dequantize_linear", weight, scale, axis, state)

    def branch(self, x, then, otherwise):
        """`if`, on a condition that holds. `then` and `otherwise` map a value to one like it."""
        condition = self.typed("less_than", [self.full(0), self.full(1)], TensorType("bool", (1,)))
        op = self.add("if", [condition], {}, [x.type], [[], []])
        for block, body in zip(op.blocks, (then, otherwise), strict=True):
            with self.inside(block):
                self.add("cf.yield", [body(x)])
        return op.output

    def loop(self, x, body, times=2):
        count, limit = self.full(0, "int64"), self.full(times, "int64")
        flag, types = TensorType("bool", (1,)), [count.type, x.type]
        start = self.typed("less_than", [count, limit], flag)
        op = self.add("while", [start, count, x], {}, types, [types])
        with self.inside(op.blocks[0]) as (index, value):
            result, index = body(value), self.op("increment", index, value=1.0)
            self.add("cf.yield", [self.typed("less_than", [index, limit], flag), index, result])
        return op.outputs[1]
