"""Programs for oneDNN's fusions of convolutions, batch norms and elementwise ops."""

from explorer.ir.attrs import Double
from explorer.passes.onednn.activations import ACTIVATIONS, IN_PLACE
from explorer.passes.targets import PASS_LISTS
from tests.support.general_cases import conv_norm, half_conv_norm, norm
from tests.support.random_graphs_ops import resized

# In the predictor's order.
CONV_FUSIONS = [
    name
    for name in PASS_LISTS["onednn"]
    if name.startswith(("conv", "depthwise", "batch_norm", "softplus", "elementwise"))
]
CHANNEL = (1, 4, 1, 1)
_SETTINGS = {
    "gelu": {"approximate": False},
    "hardsigmoid": {"slope": 0.2, "offset": 0.4},
    "leaky_relu": {"negative_slope": Double(0.1)},
    "mish": {"lambda": 20.0},
    "softplus": {"beta": Double(1.5), "threshold": Double(20)},
}


def act(net, x, kind="relu", **attrs):
    bounds = [net.full(-0.3), net.full(0.7)] if kind.startswith("clip") else []
    return net.op(kind, x, *bounds, **{**_SETTINGS.get(kind.rstrip("_"), {}), **attrs})


def plus(net, x, *shape):
    return net.op("add", x, net.parameter(*shape))


def biased(net, x, layout="NCHW"):
    return plus(net, net.conv(x, layout=layout), *(CHANNEL if layout == "NCHW" else (1, 1, 1, 4)))


def also_read(net, x):
    net.op("sin", x)
    return x


def deconv(net, x, groups=1, window=3, layout="NCHW", dtype="float32"):
    values = net.numbers.normal(0, 0.4, (4, 4 // groups, window, window)).astype(dtype)
    value = net.conv(x, net.constant(values), layout, "conv2d_transpose")
    value.op.attrs = {**value.op.attrs, "groups": groups, "paddings": [window // 2] * 2}
    return value


def widening_deconv_norm(net, x):
    value = deconv(net, x, groups=2)
    operands = [x, net.parameter(4, 3, 3, 3), value.op.inputs[2]]
    wide = net.typed(value.op.name, operands, resized(x, 1, 6), **value.op.attrs)
    return normed(net, wide)


def conv3d(net, layout="NCDHW"):
    window = {name: [1, 1, 1] for name in ("strides", "paddings", "dilations")}
    operands = net.input("volume", (1, 4, 4, 4, 4)), net.parameter(4, 4, 3, 3, 3)
    attrs = {"padding_algorithm": "EXPLICIT", "groups": 1, "data_format": layout}
    return net.op("conv3d", *operands, **window, **attrs)


def any_batch(net, name="y"):
    return net.input(name, (-1, 4, 4, 4))


def normed(net, x, **options):
    return norm(net, x, **options).output


def with_read_statistic(net, x, **options):
    op = norm(net, x, **options)
    net.op("sin", op.outputs[1])
    return op.output


def shared_bound(net, x):
    low, high = net.full(-0.3), net.full(0.7)
    return net.op("clip", net.op("clip", x, low, high), low, high)


def shared_axis(net, x):
    joined = net.concat([net.conv(x), net.conv(x)])
    net.op("sin", joined.op.inputs[1])
    return act(net, joined)


def half(net, x):
    return net.cast(x, "float16")


def oblong(net, x):
    return net.conv(net.concat([x, x], axis=3))


_HOSTS = {
    "conv": lambda n, x: n.conv(x),
    "biased": biased,
    "concat": lambda n, x: n.concat([n.conv(x), n.conv(x)]),
    "biased_concat": lambda n, x: n.concat([biased(n, x), biased(n, x)]),
    "softplus": lambda n, x: act(n, x, "softplus"),
    **{
        kind: lambda n, x, kind=kind: n.op(kind, x, n.parameter(4))
        for kind in ("add", "subtract", "multiply")
    },
}
_ENDINGS = {
    **{kind: lambda n, x, kind=kind: act(n, x, kind) for kind in (*ACTIVATIONS, *IN_PLACE, "silu")},
    "gelu_tanh": lambda n, x: act(n, x, "gelu", approximate=True),
    "flat_leaky_relu": lambda n, x: act(n, x, "leaky_relu", negative_slope=Double(0)),
    "falling_leaky_relu": lambda n, x: act(n, x, "leaky_relu", negative_slope=Double(-0.5)),
    "tensor_bound": lambda n, x: n.op("clip", x, n.constant([-0.3]), n.full(0.7)),
    "shared_bound": shared_bound,
    "twice": lambda n, x: act(n, act(n, x), "tanh"),
    "shared": lambda n, x: act(n, also_read(n, x)),
}
ACTIVATED = {
    f"{host}/{ending}": lambda n, x, first=first, then=then: then(n, first(n, x))
    for host, first in _HOSTS.items()
    for ending, then in _ENDINGS.items()
}

_ADDENDS = {
    "channel": CHANNEL,
    "vector": (4,),
    "one": (1,),
    "scalar": (),
    "ones": (1, 1, 1, 1),
    "last": (1, 1, 1, 4),
    "row": (1, 4),
    "three_axes": (4, 1, 1),
    "height": (1, 4, 1),
    "whole": (2, 4, 4, 4),
    "five_axes": (1, 4, 1, 1, 1),
}
_CONVOLUTIONS = {
    "conv": lambda n, x: n.conv(x),
    "nhwc": lambda n, x: n.conv(x, layout="NHWC"),
    "deconv": deconv,
    "nhwc_deconv": lambda n, x: deconv(n, x, layout="NHWC"),
    "conv3d": lambda n, x: conv3d(n),
}
ADDED = {
    f"{host}+{addend}": lambda n, x, first=first, shape=shape: plus(n, first(n, x), *shape)
    for host, first in _CONVOLUTIONS.items()
    for addend, shape in _ADDENDS.items()
}
ADDED_AND_NORMED = {
    f"{name}+norm": lambda n, x, body=body, name=name: normed(
        n, body(n, x), layout="NHWC" if "nhwc" in name else "NCHW"
    )
    for name, body in ADDED.items()
    if "conv3d" not in name and "five_axes" not in name
}

_NORMS = {
    "norm": normed,
    "plain_norm": lambda n, x: normed(n, x, name="batch_norm"),
    "nhwc_norm": lambda n, x: normed(n, x, layout="NHWC"),
    "training": lambda n, x: normed(n, x, is_test=False),
    "global_stats": lambda n, x: normed(n, x, is_test=False, use_global_stats=True),
    "trainable": lambda n, x: normed(n, x, trainable_statistics=True),
    "large_epsilon": lambda n, x: normed(n, x, epsilon=0.01),
    "largest_epsilon": lambda n, x: normed(n, x, epsilon=0.001),
    "no_epsilon": lambda n, x: normed(n, x, epsilon=0.0),
    "no_scale": lambda n, x: normed(n, x, affine=(False, True)),
    "no_bias": lambda n, x: normed(n, x, affine=(True, False)),
    "read_statistic": with_read_statistic,
    "shared_before_norm": lambda n, x: normed(n, also_read(n, x)),
}
_NORMED_HOSTS = {
    "input": lambda n, x: x,
    "conv": lambda n, x: n.conv(x),
    "biased": biased,
    "deconv": deconv,
    "shifted_deconv": lambda n, x: plus(n, deconv(n, x), 1),
}
NORMED = {
    f"{host}/{name}": lambda n, x, first=first, then=then: act(n, then(n, first(n, x)))
    for host, first in _NORMED_HOSTS.items()
    for name, then in _NORMS.items()
}

OTHERS = {
    "depthwise": lambda n, x: act(n, normed(n, n.conv(x, name="depthwise_conv2d"))),
    "nhwc_norm": lambda n, x: conv_norm(n, x, "NHWC"),
    "half_norm": half_conv_norm,
    "half_deconv_norm": lambda n, x: normed(n, deconv(n, half(n, x), dtype="float16")),
    "double_norm": lambda n, x: conv_norm(n, conv_norm(n, x)),
    "two_norms": lambda n, x: normed(n, conv_norm(n, x)),
    "norm_in_loop": lambda n, x: n.loop(x, lambda v: act(n, conv_norm(n, v))),
    "conv_outside_loop": lambda n, x: (
        c := n.conv(x),
        n.loop(x, lambda v: n.op("add", v, act(n, c))),
    )[1],
    "norm_outside_loop": lambda n, x: (
        c := n.conv(x),
        n.loop(x, lambda v: n.op("add", v, normed(n, c))),
    )[1],
    "loop_variable": lambda n, x: n.loop(x, lambda v: act(n, n.op("add", n.conv(v), v))),
    "normed_loop_variable": lambda n, x: n.loop(x, lambda v: act(n, normed(n, v))),
    "norm_then_relu6": lambda n, x: act(n, normed(n, x), "relu6"),
    "norm_then_relu_": lambda n, x: act(n, normed(n, x), "relu_"),
    "shared_norm": lambda n, x: act(n, also_read(n, normed(n, x))),
    "grouped_deconv_norm": lambda n, x: normed(n, deconv(n, x, groups=2)),
    "widening_deconv_norm": widening_deconv_norm,
    "depthwise_deconv_norm": lambda n, x: normed(n, deconv(n, x, groups=4)),
    "nhwc_deconv_norm": lambda n, x: normed(n, deconv(n, x, layout="NHWC"), layout="NHWC"),
    "deconv_relu": lambda n, x: act(n, deconv(n, x)),
    "deconv_two_biases": lambda n, x: plus(n, plus(n, deconv(n, x), 4), 4),
    "deconv_norm_bias": lambda n, x: plus(n, normed(n, deconv(n, x)), 4),
    "deconv_norm_channel": lambda n, x: plus(n, normed(n, deconv(n, x)), *CHANNEL),
    "deconv_run_time_bias": lambda n, x: n.op("add", deconv(n, x), n.input("b", (4,))),
    "conv3d_channels_last": lambda n, x: plus(n, conv3d(n, "NDHWC"), 1, 1, 1, 1, 4),
    "conv3d_relu": lambda n, x: act(n, plus(n, conv3d(n), *CHANNEL, 1)),
    "reshaped_bias": lambda n, x: n.op("add", n.conv(x), n.reshape(n.parameter(4), CHANNEL)),
    "run_time_bias": lambda n, x: n.op("add", n.conv(x), n.input("b", CHANNEL)),
    "run_time_bias_norm": lambda n, x: normed(n, n.op("add", n.conv(x), n.input("b", CHANNEL))),
    "full_bias": lambda n, x: n.op("add", n.conv(x), n.full(0.5, shape=CHANNEL)),
    "bias_first": lambda n, x: n.op("add", n.parameter(*CHANNEL), n.conv(x)),
    "bias_first_norm": lambda n, x: normed(n, n.op("add", n.parameter(*CHANNEL), n.conv(x))),
    "bias_in_place": lambda n, x: n.op("add_", n.conv(x), n.parameter(*CHANNEL)),
    "two_biases": lambda n, x: plus(n, biased(n, x), *CHANNEL),
    "wide_vector": lambda n, x: plus(n, oblong(n, x), 8),
    "shared_conv": lambda n, x: plus(n, also_read(n, n.conv(x)), *CHANNEL),
    "shared_conv_norm": lambda n, x: normed(n, plus(n, also_read(n, n.conv(x)), *CHANNEL)),
    "residual": lambda n, x: act(n, n.op("add", n.conv(x), x)),
    "residual_first": lambda n, x: n.op("add", x, n.conv(x)),
    "biased_residual": lambda n, x: act(n, n.op("add", biased(n, x), x)),
    "biased_residual_first": lambda n, x: n.op("add", x, biased(n, x)),
    "two_convs": lambda n, x: n.op("add", n.conv(x), n.conv(x)),
    "two_biased": lambda n, x: n.op("add", biased(n, x), biased(n, x)),
    "conv_and_biased": lambda n, x: n.op("add", n.conv(x), biased(n, x)),
    "biased_and_conv": lambda n, x: n.op("add", biased(n, x), n.conv(x)),
    "doubled_conv": lambda n, x: n.op("add", c := n.conv(x), c),
    "two_residuals": lambda n, x: n.op("add", n.op("add", biased(n, x), x), x),
    "nhwc_residual": lambda n, x: n.op("add", n.conv(x, layout="NHWC"), x),
    "any_batch_residual": lambda n, x: n.op("add", n.conv(y := any_batch(n)), y),
    "known_batch_residual": lambda n, x: n.op("add", n.conv(any_batch(n)), x),
    "residual_read_later": lambda n, x: n.op(
        "multiply", n.op("add", n.conv(x), y := n.op("sin", x)), y
    ),
    "shared_residual_conv": lambda n, x: n.op("add", also_read(n, n.conv(x)), x),
    "concat_of_one": lambda n, x: act(n, n.concat([n.conv(x)])),
    "concat_of_six": lambda n, x: act(n, n.concat([n.conv(x) for _ in range(6)])),
    "concat_of_seven": lambda n, x: act(n, n.concat([n.conv(x) for _ in range(7)])),
    "concat_of_mixed": lambda n, x: act(n, n.concat([n.conv(x), biased(n, x)])),
    "concat_with_input": lambda n, x: act(n, n.concat([n.conv(x), x])),
    "concat_of_twins": lambda n, x: act(n, n.concat([c := n.conv(x), c])),
    "concat_of_shared": lambda n, x: act(n, n.concat([n.conv(x), also_read(n, n.conv(x))])),
    "concat_of_activated": lambda n, x: act(
        n, n.concat([act(n, n.conv(x), "tanh") for _ in "ab"]), "sigmoid"
    ),
    "concat_of_one_activated": lambda n, x: act(
        n, n.concat([biased(n, x), act(n, n.conv(x), "tanh")]), "sigmoid"
    ),
    "concat_of_chained": lambda n, x: act(n, n.concat([n.conv(x), n.conv(n.op("sin", x))])),
    "concat_with_shared_axis": shared_axis,
    "divide": lambda n, x: act(n, n.op("divide", x, n.parameter(4))),
    "add_in_place": lambda n, x: act(n, n.op("add_", n.op("sin", x), x)),
    "square": lambda n, x: act(n, n.op("multiply", x, x)),
    "integer_add": lambda n, x: act(n, n.op("add", i := n.cast(x, "int64"), i), "abs"),
    "double_add": lambda n, x: act(n, n.op("add", d := n.cast(x, "float64"), d)),
    "half_add": lambda n, x: act(n, n.op("add", h := half(n, x), h)),
    "scalar_add": lambda n, x: act(n, n.op("add", n.input("s", ()), n.parameter())),
    "double_softplus": lambda n, x: act(n, act(n, n.cast(x, "float64"), "softplus")),
}
CASES = ACTIVATED | ADDED | ADDED_AND_NORMED | NORMED | OTHERS
