"""Rules as people write them. Each is sound, unless it is made with the name of a slip."""

import math

import numpy as np

from explorer import rule

MAKERS = {}


def slips(*names):
    def register(make):
        MAKERS[make] = names
        return make

    return register


@slips("order")
def transposes(slip=None):
    @rule("transpose")
    def fold(op, match):
        inner = match.producer(op.inputs[0], "transpose")
        first, second = inner.attrs["perm"], op.attrs["perm"]
        if slip == "order":
            first, second = second, first
        return match.build("transpose", inner.inputs[0], perm=[first[axis] for axis in second])

    return fold


@slips("bias", "bias_after_scale", "dtype")
def scales(slip=None):
    @rule("scale")
    def join(op, match):
        inner = match.producer(op.inputs[0], "scale")
        match.require(slip == "dtype" or "float" in op.output.dtype, "it is on integers")
        factors = [match.constant(each.inputs[1]).item() for each in (inner, op)]
        biases = [
            each.attrs["bias"]
            * (1 if each.attrs["bias_after_scale"] or slip == "bias_after_scale" else factor)
            for each, factor in zip((inner, op), factors, strict=True)
        ]
        bias = biases[1] + (0 if slip == "bias" else biases[0] * factors[1])
        return match.build("scale", inner.inputs[0], math.prod(factors), bias=bias)

    return join


@slips("pooling_type")
def pool_first(slip=None):
    @rule("pool2d")
    def swap(op, match):
        relu = match.producer(op.inputs[0], "relu")
        match.require(slip or op.attrs["pooling_type"] == "max", "it averages")
        pooled = match.build("pool2d", relu.inputs[0], op.inputs[1], **op.attrs)
        return match.build("relu", pooled)

    return swap


@slips("paddings", "dilations", "groups", "epsilon", "layout", "norm's layout")
def batch_norm(slip=None):
    @rule("batch_norm", "batch_norm_")
    def fold(op, match):
        conv = match.producer(op.inputs[0], "conv2d")
        layouts = conv.attrs["data_format"], op.attrs["data_format"]
        wanted = {"layout": (layouts[0],) * 2, "norm's layout": ("NCHW", layouts[1])}
        match.require(layouts == wanted.get(slip, ("NCHW", "NCHW")), "the channels come last")
        mean, variance, scale, bias = (match.constant(value) for value in op.inputs[1:])
        factor = scale / np.sqrt(variance + (1e-5 if slip == "epsilon" else op.attrs["epsilon"]))
        filters = match.constant(conv.inputs[1]) * factor.reshape(-1, 1, 1, 1)
        attrs = {name: value for name, value in conv.attrs.items() if name != slip}
        folded = match.build("conv2d", conv.inputs[0], filters, **attrs)
        return match.build("add", folded, (bias - mean * factor).reshape(-1, 1, 1))

    return fold


@slips("operand")
def swish(slip=None):
    @rule("multiply")
    def fuse(op, match):
        # No refusal guides the search here.
        for gate, x in (op.inputs, op.inputs[::-1]):
            if gate.op and gate.op.kind == "sigmoid" and (slip or gate.op.inputs[0] is x):
                return match.build("swish", x)
        return None

    return fuse


@slips("any", "shape")
def times_one(slip=None):
    @rule("multiply")
    def drop(op, match):
        x, y = op.inputs
        ones = match.constant(y) == 1
        match.require(ones.any() if slip == "any" else ones.all(), "the factor is not 1")
        match.require(slip == "shape" or x.shape == op.output.shape, "it also broadcasts")
        return x

    return drop


@slips("axis", "flatten")
def argmax(slip=None):
    @rule("argmax")
    def skip(op, match):
        softmax = match.producer(op.inputs[0], "softmax")
        rank, axis = len(softmax.output.shape), match.constant(op.inputs[1]).item()
        match.require(slip == "flatten" or not op.attrs["flatten"], "it is over the whole tensor")
        match.require(slip == "axis" or softmax.attrs["axis"] % rank == axis % rank, "other axes")
        return match.build("argmax", softmax.inputs[0], op.inputs[1], **op.attrs)

    return skip


@slips("flag", "batch axes")
def matmul_transpose(slip=None):
    @rule("matmul")
    def absorb(op, match):
        transpose = match.producer(op.inputs[1], "transpose")
        perm = transpose.attrs["perm"]
        swap = [*range(len(perm) - 2), len(perm) - 1, len(perm) - 2]
        start = -2 if slip == "batch axes" else 0
        match.require(perm[start:] == swap[start:], "it does not just swap the last axes")
        flags = {**op.attrs, "transpose_y": slip == "flag" or not op.attrs["transpose_y"]}
        return match.build("matmul", op.inputs[0], transpose.inputs[0], **flags)

    return absorb


@slips("value", "padding")
def pad_into_conv(slip=None):
    @rule("conv2d")
    def absorb(op, match):
        pad = match.producer(op.inputs[0], "pad")
        match.require(op.attrs["data_format"] == "NCHW", "the channels come last")
        match.require(op.attrs["padding_algorithm"] == "EXPLICIT", "it pads by itself")
        match.require(slip == "value" or not match.constant(pad.inputs[1]).item(), "it is not 0")
        match.require(not any(pad.attrs["paddings"][:4]), "it pads the batch or the channels")
        match.require(slip == "padding" or not any(op.attrs["paddings"]), "it pads already")
        attrs = {**op.attrs, "paddings": pad.attrs["paddings"][4:]}
        return match.build("conv2d", pad.inputs[0], op.inputs[1], **attrs)

    return absorb


@slips("limit")
def relu6(slip=None):
    @rule("clip")
    def name_it(op, match):
        low, high = (match.constant(value).item() for value in op.inputs[1:])
        match.require((low, high) == (0, 6), "it has other bounds")
        return match.build("relu" if slip else "relu6", op.inputs[0])

    return name_it


@slips("zero")
def reshapes(slip=None):
    @rule("reshape")
    def join(op, match):
        inner = match.producer(op.inputs[0], "reshape")
        shape = match.constant(op.inputs[1]).tolist()
        match.require(slip or 0 not in shape, "it copies a size")
        return match.build("reshape", inner.inputs[0], shape)

    return join


@slips("other x", "divisor")
def hardswish(slip=None):
    def is_number(match, value, number):
        array = match.constant(value)
        match.require(array.size == 1 and array.ndim < 2 and array.item() == number, "other number")

    @rule("divide")
    def fuse(op, match):
        product = match.producer(op.inputs[0], "multiply")
        gate = match.producer(product.inputs[1], "relu6")
        shifted = match.producer(gate.inputs[0], "add")
        x = product.inputs[0]
        is_number(match, shifted.inputs[1], 3)
        if slip != "divisor":
            is_number(match, op.inputs[1], 6)
        match.require(slip == "other x" or shifted.inputs[0] is x, "it gates by another value")
        match.require(x.shape == op.output.shape, "it broadcasts")
        return match.build("hardswish", x)

    return fuse


@slips("shared")
def scale_into_weight(slip=None):
    @rule("scale")
    def fold(op, match):
        product = match.producer(op.inputs[0], "matmul")
        match.require(op.attrs["bias"] == 0, "it adds something")
        weight = product.inputs[1]
        values = match.weight(weight) * match.constant(op.inputs[1]).item()
        match.require(slip or weight.has_one_use, "the weight is shared")
        match.set_weight(weight.parameter_name, np.asarray(values))
        return product.output

    return fold


@slips("reader")
def relu_twice(slip=None):
    @rule("abs")
    def join(op, match):
        negation = match.producer(op.inputs[0], "scale", shared=bool(slip))
        match.require(negation.attrs["bias"] == 0, "it adds something")
        match.require(match.constant(negation.inputs[1]) == -1, "it is no negation")
        match.replace(negation.output, negation.inputs[0])
        match.erase(negation)

    return join


@slips("keepdim", "axis")
def mean_of_sum(slip=None):
    @rule("divide")
    def fuse(op, match):
        total = match.producer(op.inputs[0], "sum")
        x, axes = total.inputs[0], match.constant(total.inputs[1]).tolist()
        divisor = match.constant(op.inputs[1])
        match.require(len(axes) == 1 and total.output.shape == op.output.shape, "other axes")
        size = x.shape[-1 if slip == "axis" else axes[0]]
        match.require(size > 0 and (divisor == size).all(), "it divides by another number")
        return match.build("mean", x, axes, keepdim=slip != "keepdim" and total.attrs["keepdim"])

    return fuse


@slips("slope")
def concat_of_activations(slip=None):
    @rule("concat")
    def hoist(op, match):
        combine = match.producer(op.inputs[0], "combine")
        parts = [match.producer(value, "leaky_relu") for value in combine.inputs]
        match.require(slip or all(each.attrs == parts[0].attrs for each in parts), "other slopes")
        joined = match.build("concat", [each.inputs[0] for each in parts], op.inputs[1])
        return match.build("leaky_relu", joined, **parts[0].attrs)

    return hoist


@slips("narrow")
def casts(slip=None):
    @rule("cast")
    def join(op, match):
        inner = match.producer(op.inputs[0], "cast")
        x = inner.inputs[0]
        match.require(x.dtype == op.output.dtype, "it ends in another dtype")
        match.require(slip or inner.output.dtype == "float64", "it goes through a narrow dtype")
        match.require(x.dtype == "float32", "it starts from another dtype")
        return x

    return join


@slips("approximate")
def gelu(slip=None):
    @rule("gelu")
    def spell_out(op, match):
        match.require(slip or not op.attrs["approximate"], "it uses tanh")
        x = op.inputs[0]
        gate = match.build("add", match.build("erf", match.build("divide", x, math.sqrt(2))), 1)
        return match.build("multiply", match.build("multiply", x, 0.5), gate)

    return spell_out


@slips("sign")
def root_of_square(slip=None):
    @rule("sqrt")
    def cancel(op, match):
        x = match.producer(op.inputs[0], "square").inputs[0]
        return x if slip else match.build("abs", x)

    return cancel


@slips("axis")
def log_softmax(slip=None):
    @rule("log")
    def fuse(op, match):
        softmax = match.producer(op.inputs[0], "softmax")
        return match.build("log_softmax", softmax.inputs[0], **({} if slip else softmax.attrs))

    return fuse


@slips("bias")
def layer_norm_twice(slip=None):
    @rule("multiply")
    def absorb(op, match):
        norm = match.producer(op.inputs[0], "layer_norm")
        match.require(norm.is_unused or not any(v.users for v in norm.outputs[1:]), "statistics")
        factor = match.constant(op.inputs[1])
        match.require(factor.ndim == 0, "the factor is no number")
        scale, bias = (match.constant(value) for value in norm.inputs[1:])
        shift = bias if slip else bias * factor
        return match.build("layer_norm", norm.inputs[0], scale * factor, shift, **norm.attrs)

    return absorb
