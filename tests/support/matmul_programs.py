"""Seeded programs of matmuls, transposes and reshapes, most of them near some fusion's pattern."""

import math
import random

import numpy as np

import explorer
from explorer.ir.attrs import Double, Int64
from explorer.passes.targets import GENERAL_PASSES, PASS_LISTS
from tests.support.conv_cases import CONV_FUSIONS

_ACTIVATIONS = "relu relu relu gelu gelu sigmoid tanh abs hardswish hardsigmoid swish relu6 mish "
_ACTIVATIONS += "leaky_relu clip sqrt relu_ tanh_ clip_ leaky_relu_ softmax sin"
# In the predictor's order.
MATMUL_FUSIONS = [
    name
    for name in PASS_LISTS["onednn"][3:]
    if "conv" not in name and name not in (*CONV_FUSIONS, *GENERAL_PASSES, "onednn_placement_pass")
]


def matmul_program(seed):
    return _Generator(seed).generate()


def sliced(b, x, index, axis=0):
    """`x[index]`, as Paddle exports it."""
    lists = {"axes": [Int64(axis)], "infer_flags": [Int64(1)], "decrease_axis": [Int64(axis)]}
    return b.op("slice", x, [index], [index + 1], **lists)


class _Generator:
    """`self.sizes` holds the true shape of each value, whose declared one may be dynamic."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.numbers = np.random.default_rng(seed)
        self.b = explorer.Builder(f"matmuls_{seed}")
        self.sizes, self.outputs = {}, []
        self.is_dynamic = self.chance(0.4)
        self.motifs = [getattr(self, name) for name in sorted(dir(self)) if name.startswith("m_")]
        self.motifs += [self.m_matmul, self.m_linear, self.m_activation, self.m_activation]

    def generate(self):
        rank = self.pick([1, 2, 2, 3, 3, 3, 4, 4, 4])
        x = self.input([self.pick([1, 2, 2, 3, 4, 6]) for _ in range(rank)])
        for _ in range(self.random.randint(2, 9)):
            x = self.pick(self.motifs)(x)
        return self.b.finish(*dict.fromkeys([x, *self.outputs]))

    def chance(self, probability):
        return self.random.random() < probability

    def input(self, sizes):
        open_axes = self.pick([[0], [0], [0, 1]]) if self.is_dynamic and not self.sizes else []
        shape = [-1 if i in open_axes and i < len(sizes) - 1 else n for i, n in enumerate(sizes)]
        value = self.b.input(f"x{len(self.sizes)}", shape)
        self.sizes[value] = tuple(sizes)
        return value

    def other(self, *sizes):
        if self.chance(0.3):
            return self.input(sizes)
        return self.weight(*sizes)

    def weight(self, *sizes):
        value = self.b.weight(f"w{len(self.sizes)}", self.numbers.normal(0, 0.5, sizes))
        self.sizes[value] = sizes
        return value

    def op(self, sizes, name, *operands, **attrs):
        """Sometimes the result gets a second reader."""
        value = self.b.op(name, *operands, **attrs)
        self.sizes[value] = tuple(sizes)
        if self.chance(0.04):
            self.outputs.append(self.b.op("cos", value))
        return value

    def reshape(self, x, sizes):
        old, shape = self.sizes[x], list(sizes)
        for axis, size in enumerate(sizes[: len(old)]):
            if size == old[axis] and self.chance(0.5 if x.shape[axis] < 0 else 0.15):
                shape[axis] = 0
        if self.chance(0.5):
            shape[self.pick([0, self.random.randrange(len(shape))])] = -1
        return self.op(sizes, "reshape", x, shape)

    def transpose(self, x, perm=None):
        old = self.sizes[x]
        if perm is None or self.chance(0.1):
            perm = self.random.sample(range(len(old)), len(old))
        return self.op([old[axis] for axis in perm], "transpose", x, perm=perm)

    def refactored(self, sizes, rank):
        """Another shape of as many elements."""
        left, new = math.prod(sizes), []
        for axis in range(rank - 1):
            divisors = [n for n in range(1, left + 1) if left % n == 0 and n < 9]
            is_kept = axis < len(sizes) and left % sizes[axis] == 0 and self.chance(0.6)
            new.append(sizes[axis] if is_kept else self.pick(divisors))
            left //= new[-1]
        return [*new, left]

    def product(self, x, y, **flags):
        left, right = (np.empty(self.sizes[each]) for each in (x, y))
        left = left.mT if flags.get("transpose_x") else left
        right = right.mT if flags.get("transpose_y") else right
        return self.op((np.zeros_like(left) @ np.zeros_like(right)).shape, "matmul", x, y, **flags)

    def binary(self, name, x, y, swap=0.3):
        sizes = np.broadcast_shapes(self.sizes[x], self.sizes[y])
        return self.op(sizes, name, *([y, x] if self.chance(swap) else [x, y]))

    def m_matmul(self, x):
        old, columns = self.sizes[x], self.pick([1, 2, 3, 4, 6])
        batch = old[:-2] if self.chance(0.4) else ()
        if len(old) > 1 and self.chance(0.2):
            return self.product(self.other(*batch, columns, old[-2]), x)
        if len(old) > 1 and self.chance(0.1):
            return self.product(x, self.other(old[-1]))
        if len(old) > 1 and self.chance(0.1):
            return self.product(x, self.other(*batch, old[-2], columns), transpose_x=True)
        if self.chance(0.15):
            return self.product(x, self.other(*batch, columns, old[-1]), transpose_y=True)
        y = self.other(*batch, old[-1], columns)
        return self.product(x, self.m_scale(y) if self.chance(0.15) else y)

    def m_linear(self, x):
        columns = self.pick([2, 3, 4, 6])
        product = self.product(x, self.other(self.sizes[x][-1], columns))
        bias = self.pick([[columns]] * 5 + [[1, columns], [1, 1, columns], [1]])
        return self.binary("add", product, self.other(*bias), swap=0.1)

    def m_flattened_linear(self, x):
        *rows, width = self.sizes[x]
        weight = self.reshape(self.other(width * 4), [width, 4])
        product = self.product(self.reshape(x, [math.prod(rows), width]), weight)
        shaped = self.reshape(product, self.pick([[*rows, 4], [math.prod(rows), 4]]))
        return self.binary("add", shaped, self.other(*self.pick([[4], [4], [1, 4], [1]])))

    def m_binary(self, x):
        old = self.sizes[x]
        alike = [value for value, sizes in self.sizes.items() if sizes == old]
        sizes = self.pick([old, old, old[-1:], (1,), (2, *old)[-4:] if len(old) < 4 else old])
        y = self.pick(alike) if self.chance(0.4) else self.other(*sizes)
        name = self.pick(["add", "add", "add", "multiply", "multiply", "subtract", "divide"])
        return self.binary(name, x, y)

    def m_activation(self, x):
        name = self.pick(_ACTIVATIONS.split())
        kind, attrs = name.removesuffix("_"), {}
        if name != kind and (x.use_count or not x.op.inputs):
            name = kind
        if kind == "gelu":
            attrs = {"approximate": self.chance(0.5)}
        if kind == "leaky_relu":
            attrs = {"negative_slope": Double(0.1)}
        x = self.op(self.sizes[x], "abs", x) if kind == "sqrt" else x
        return self.op(self.sizes[x], name, x, *((-0.3, 0.7) if kind == "clip" else ()), **attrs)

    def m_scale(self, x):
        attrs = {"bias": self.pick([0.0] * 6 + [0.5]), "bias_after_scale": self.chance(0.7)}
        return self.op(self.sizes[x], "scale", x, self.pick([0.1, 0.5, 1 / 3, 2.0, -1.5]), **attrs)

    def m_transpose(self, x):
        return self.transpose(x)

    def m_reshape(self, x):
        return self.reshape(x, self.refactored(self.sizes[x], self.pick([1, 2, 3, 3, 4])))

    def m_unsqueeze(self, x):
        old = self.sizes[x]
        axis = self.random.randint(-len(old) - 1, len(old))
        sizes = np.expand_dims(np.empty(old), axis).shape
        return self.op(sizes, "unsqueeze", x, [axis]) if len(old) < 5 else x

    def m_squeeze(self, x):
        if 1 not in x.shape or len(x.shape) == 1:
            x = self.m_unsqueeze(x)
        if 1 not in x.shape:
            return x
        axis = x.shape.index(1) - self.pick([0, 0, len(x.shape)])
        sizes = np.empty(self.sizes[x]).squeeze(axis).shape
        return self.transpose(self.op(sizes, "squeeze", x, [axis]))

    def m_split_heads(self, x):
        rank = self.pick([2, 3, 4, 4, 4, 5])
        heads = self.transpose(self.reshape(x, self.refactored(self.sizes[x], rank)))
        if self.chance(0.5):
            return self.m_matmul(self.m_scale(heads) if self.chance(0.3) else heads)
        keys = self.reshape(self.other(*self.sizes[heads]), self.sizes[heads])
        keys = self.op(self.sizes[keys], "transpose", keys, perm=list(range(rank)))
        return self.product(heads, keys, transpose_y=True)

    def m_join_heads(self, x):
        x = x if len(x.shape) == 4 else self.reshape(x, self.refactored(self.sizes[x], 4))
        product = self.product(x, self.other(*self.sizes[x][:2], self.sizes[x][-1], 2))
        moved = self.transpose(product, [0, 2, 1, 3])
        return self.reshape(moved, self.refactored(self.sizes[moved], self.pick([3, 3, 3, 2])))

    def m_shuffle(self, x):
        x = x if len(x.shape) == 4 else self.reshape(x, self.refactored(self.sizes[x], 4))
        n, channels, *image = old = self.sizes[x]
        groups = self.pick([g for g in range(1, channels + 1) if channels % g == 0])
        parts = [n, groups, channels // groups, *image]
        parts = self.refactored(old, 5) if self.chance(0.2) else parts
        moved = self.transpose(
            self.reshape(x, parts), self.pick([[0, 2, 1, 3, 4]] * 5 + [range(5)])
        )
        return self.reshape(moved, self.refactored(old, 4) if self.chance(0.2) else old)

    def m_attention(self, x):
        x = x if len(x.shape) == 3 else self.reshape(x, self.refactored(self.sizes[x], 3))
        n, length, width = self.sizes[x]
        if length > 12:
            return x
        packed = self.reshape(self.product(x, self.other(width, 24)), [n, length, 3, 2, 4])
        moved = self.op([3, n, 2, length, 4], "transpose", packed, perm=[2, 0, 3, 1, 4])
        order = self.pick([[0, 1, 2]] * 4 + [[1, 0, 2]])
        q, k, v = parts = [sliced(self.b, moved, index) for index in order]
        self.sizes |= dict.fromkeys(parts, (n, 2, length, 4))
        keys = self.op([n, 2, 4, length], "transpose", k, perm=[0, 1, 3, 2])
        scores = self.product(self.m_scale(q) if self.chance(0.2) else q, keys)
        weights = self.op(self.sizes[scores], "softmax", scores, axis=self.pick([-1, -1, 3, 2]))
        return self.transpose(self.product(weights, v), [0, 2, 1, 3])

    def m_image(self, x):
        """The bf16 passes build these again, from shapes that a fusion may have misdeclared."""
        x = x if len(x.shape) == 4 else self.reshape(x, self.refactored(self.sizes[x], 4))
        n, channels, *image = self.sizes[x]
        stride = self.pick([1, 2])
        window = {"strides": [stride] * 2, "paddings": [1, 1]}
        image = [(size - 1) // stride + 1 for size in image]
        if self.chance(0.4):
            return self.op([n, channels, *image], "pool2d", x, [3, 3], pooling_type="max", **window)
        return self.op([n, 2, *image], "conv2d", x, self.weight(2, channels, 3, 3), **window)

    def m_along_an_axis(self, x):
        old = self.sizes[x]
        axis = self.random.randrange(len(old))
        match self.pick(["sum", "slice", "concat", "layer_norm"]):
            case "sum":
                return self.op([*old[:axis], 1, *old[axis + 1 :]], "sum", x, [axis], keepdim=True)
            case "slice" if len(old) > 1:
                self.sizes[part := sliced(self.b, x, 0, axis)] = (*old[:axis], *old[axis + 1 :])
                return part
            case "layer_norm" if len(old) > 1:
                affine = self.weight(old[-1]), self.weight(old[-1])
                return self.op(old, "layer_norm", x, *affine, begin_norm_axis=len(old) - 1)
        sizes = [*old[:axis], 2 * old[axis], *old[axis + 1 :]]
        return self.op(sizes, "concat", [x, self.m_scale(x)], axis)
