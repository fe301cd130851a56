"""Seeded, runnable graphs that mix the ops that the passes touch.

A graph is a heap of motifs. Each maps a float32 tensor of shape (N, 4, 4, 4) to another.
"""

import random

from explorer.ir import TensorType
from tests.support.random_graphs_ops import Net, resized

_FLOATS = ["float32", "float32", "float64", "float16", "bfloat16"]
_INTEGERS = ["int8", "uint8", "int16", "int32", "int64", "bool"]
_UNARY = "relu relu relu sigmoid sigmoid tanh abs hardswish swish relu6 assign sin"


def random_graph(seed, motifs=None, hazards=True):
    """`hazards` allows what Paddle gets wrong or fails on: with none, every step is sound."""
    return _Generator(seed, hazards).generate(motifs)


class _Generator:
    def __init__(self, seed, hazards):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.hazards = hazards
        self.net = Net(f"random_{seed}", seed)
        self.shape = (self.pick([4, 4, -1]), 4, 4, 4)
        self.pool = [self.net.input(name, self.shape) for name in "xy"[: self.pick([1, 2])]]
        self.outputs, self.fulls, self.depth = [], [], 0
        self.motifs = [getattr(self, name) for name in sorted(dir(self)) if name.startswith("m_")]
        self.motifs += [self.m_unary, self.m_binary, self.m_scales, self.m_matmul, self.m_conv]

    def generate(self, count):
        for _ in range(count or self.random.randint(3, 14)):
            self.grow(self.pool[-1] if self.chance(0.7) else self.any())
        ends = [value for value in self.pool[:-1] if not value.use_count and self.chance(0.8)]
        return self.net.finish(*dict.fromkeys([self.pool[-1], *ends, *self.outputs]))

    def grow(self, x):
        self.pool.append(self.pick(self.motifs)(x))
        return self.pool[-1]

    def chance(self, probability):
        return self.random.random() < probability

    def hazard(self, probability):
        return self.chance(probability) and self.hazards

    def any(self):
        return self.pick(self.pool)

    def leak(self, value):
        """Sometimes gives an intermediate value a second reader."""
        if not self.depth and self.chance(0.12):
            self.outputs.append(value)
        return value

    def in_place(self, name):
        return f"{name}_" if self.hazard(0.1) else name

    def layout(self):
        return self.pick(["NCHW", "NCHW", "NHWC"])

    def factor(self):
        if self.fulls and self.chance(0.12):
            return self.pick(self.fulls)
        if self.chance(0.06):
            return self.net.parameter(1)
        full = self.net.full(self.pick([1, 1, 0.5, 2, -1.5, 0.1, 1 / 3]))
        if not self.depth:
            self.fulls.append(full)
        return full

    def m_scales(self, x):
        for _ in range(self.pick([1, 1, 2, 3, 4])):
            bias, name = self.pick([0, 0, 0, 0.3, -1.7]), self.in_place("scale")
            after = self.chance(0.6) or bool(bias and not self.hazards)
            x = self.leak(self.net.scale(x, self.factor(), bias, after, name))
        return x

    def m_casts(self, x):
        for _ in range(self.pick([0, 1, 1, 2, 3])):
            dtypes = _INTEGERS if self.hazard(0.4) else [*_FLOATS, "int32"]
            x = self.leak(self.net.cast(x, self.pick(dtypes)))
        return self.net.cast(x, "float32")

    def m_integers(self, x):
        net, x = self.net, self.net.cast(x, self.pick(["int32", "int64", "float64"]))
        choices = [
            lambda: net.op(self.pick(["add", "multiply"]), x, x),
            lambda: net.scale(net.scale(x, 0.5 if self.hazard(0.3) else 3), 2, after=False),
            lambda: net.slice(net.concat([x, x]), 1, 2, 6),
            lambda: net.transpose(x, [0, 2, 1, 3]),
            lambda: net.reshape(x, self.shape),
            lambda: net.concat(net.split(x, [1, 3])[::-1]),
        ]
        return net.cast(self.pick(choices)(), "float32")

    def m_dropout(self, x):
        mode = self.pick(["upscale_in_train", "downgrade_in_infer"])
        return self.net.dropout(x, self.pick([0.0, 0.1, 0.5]), mode)

    def m_concat(self, x):
        parts = self.pick([[x], [x], [x, self.any()], [x, x, self.any()]])
        joined = self.leak(self.net.concat(parts))
        return joined if len(parts) == 1 else self.net.slice(joined, 1, 2, 6)

    def m_split(self, x):
        net = self.net
        parts = net.split(x, [2, 1, 1], self.pick(["builtin.split", "builtin.slice"]))
        chosen = self.pick([[1, 0, 2], [0, 0], [0, 1, 1]] if self.hazards else [[1, 0, 2]])
        wrap = self.pick(["relu", "tanh", None])
        return net.concat([net.op(wrap, parts[i]) if wrap else parts[i] for i in chosen])

    def m_transposes(self, x):
        for _ in range(self.pick([1, 2, 2, 3])):
            perm = [0, *self.random.sample([1, 2, 3], 3)]
            if self.hazard(0.02):
                perm[perm.index(3)] = -1
            x = self.leak(self.net.op(self.in_place("transpose"), x, perm=perm))
        return x

    def m_matmul(self, x):
        net = self.net
        choices = [
            lambda: net.parameter(4, 4),
            lambda: net.parameter(4, 4),
            lambda: net.transpose(net.parameter(4, 4), [1, 0]),
            lambda: net.full(0.25, shape=(4, 4)),
            lambda: net.quantised_weight(4, 4, axis=self.pick([-1, 1])),
            lambda: x,
            self.any,
        ]
        flags = {"transpose_x": self.chance(0.2), "transpose_y": self.chance(0.3)}
        product = self.leak(net.op("matmul", x, self.pick(choices)(), **flags))
        if self.chance(0.3):
            return net.op("add", product, net.parameter(4))
        if self.chance(0.3):
            return product
        bias = 1e-7 if self.hazard(0.1) else self.pick([0, 0, 0, 0.5])
        after = self.chance(0.7) or bool(bias and not self.hazards)
        return net.scale(product, self.factor(), bias, after)

    def m_quantisers(self, x):
        net, options = self.net, {"state": self.chance(0.25), "observer": self.chance(0.2)}
        x = net.fake_quantise(x, self.random.uniform(2, 6), **options)
        if self.chance(0.3):
            return net.op("add", x, net.fake_quantise(self.any(), 3.0))
        if self.chance(0.3):
            return net.op("multiply", net.op("relu", x), net.op("sigmoid", x))
        if self.hazard(0.15):
            return net.op("add", x, net.quantised_weight(4, state=self.chance(0.3)))
        return net.op("matmul", x, x) if self.chance(0.3) else net.conv(x)

    def m_conv(self, x):
        net = self.net
        name = self.pick(["conv2d", "conv2d", "conv2d", "conv2d_transpose", "depthwise_conv2d"])
        quantised = name == "conv2d" and self.chance(0.3)
        weight = net.quantised_weight(4, 4, 3, 3, axis=self.pick([-1, 0])) if quantised else None
        x = net.conv(x, weight, self.layout(), name)
        return net.op("add", x, net.parameter(1, 4, 1, 1)) if self.chance(0.3) else x

    def m_pool(self, x):
        return self.net.pool(x, self.pick(["max", "avg"]), self.layout())

    def m_unary(self, x):
        name = self.pick(_UNARY.split())
        return self.net.op(self.in_place(name) if name in ("relu", "sigmoid") else name, x)

    def m_binary(self, x):
        name = self.pick(["add", "add", "multiply", "subtract", "maximum"])
        other = self.net.parameter(4) if self.chance(0.3) else self.any()
        return self.net.op(name if name == "maximum" else self.in_place(name), x, other)

    def m_activation(self, x):
        net = self.net
        choices = [
            lambda: net.op("gelu", x, approximate=self.chance(0.5)),
            lambda: net.op(self.in_place("softmax"), x, axis=self.pick([-1, 1])),
            lambda: net.op("prelu", x, net.parameter(4), mode="channel", data_format=self.layout()),
            lambda: net.op(self.in_place("clip"), x, net.full(-1), net.full(1.5)),
            lambda: net.op("divide", x, net.full(3)),
            lambda: net.leaky_relu(x),
        ]
        return self.pick(choices)()

    def m_reduce(self, x):
        total = self.net.sum(x, 1)
        if self.chance(0.5):
            type_ = TensorType("float32", (self.shape[0], 4, 4))
            total = self.net.typed(self.in_place("squeeze"), [total, self.net.ints(1)], type_)
            total = self.net.typed("unsqueeze", [total, self.net.ints(1)], resized(x, 1, 1))
        return self.net.op("add", x, total)

    def m_layer_norm(self, x):
        result, mean, _ = self.net.layer_norm(x, affine=self.chance(0.8))
        if self.hazard(0.2):
            self.leak(self.net.op(self.pick(["relu", "tanh"]), mean))
        return result

    def m_interpolate(self, x):
        return self.net.interpolate(x, self.pick(["bilinear", "nearest"]), self.layout())

    def m_reshape(self, x):
        net = self.net
        if self.chance(0.4):
            size = -1 if self.shape[0] == -1 else 256
            middle = self.pick([((size,), [-1]), ((self.shape[0], 64), [0, 64])])
            x = self.leak(net.reshape(x, middle[0], net.ints(*middle[1])))
        source = self.any()
        choices = [
            lambda: net.ints(*self.shape),
            lambda: net.ints(-1, 4, 4, 4),
            lambda: net.shape_of(source, self.pick(["shape", "shape64"])),
            lambda: net.stack([self._batch(source), *self._sizes(())[1:]]),
            lambda: net.stack(self._sizes(())),
            lambda: net.concat(self._sizes((1,)), axis=0),
            lambda: net.op("builtin.combine", *self._sizes((1,))),
        ]
        return net.reshape(x, self.shape, self.pick(choices)(), self.in_place("reshape"))

    def _sizes(self, shape):
        return [self.net.full(size, "int64", shape) for size in self.shape]

    def _batch(self, x):
        return self.net.slice(self.net.shape_of(x), 0, 0, 1, drop=True)

    def m_slice(self, x):
        net, doubled = self.net, self.net.concat([x, self.any()])
        choices = [
            lambda: (net.ints(3), net.ints(-1)),
            lambda: (net.full(3, "int64"), net.full(7, "int64")),
            lambda: (net.ints(3), net.stack([net.full(7, "int64", ())])),
            lambda: (net.op("builtin.combine", net.full(3, "int64")), net.ints(7)),
            lambda: (net.ints(-5), net.ints(7)),
        ]
        return net.slice(doubled, 1, 3, 7, bounds=self.pick(choices)())

    def m_control(self, x):
        if self.depth > 1 or self.chance(0.5):
            return self.m_unary(x)
        if self.chance(0.5):
            return self.net.branch(x, self._body, self._body)
        return self.net.loop(
            x, lambda v: self._body(v if self.hazard(0.2) else self.net.op("sin", v))
        )

    def _body(self, x):
        outer, self.pool, self.depth = self.pool, [*self.pool, x], self.depth + 1
        for _ in range(self.pick([1, 2, 3])):
            x = self.grow(x)
        self.pool, self.depth = outer, self.depth - 1
        return x
