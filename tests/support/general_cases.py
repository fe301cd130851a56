"""Programs for batch-norm fusion, constant folding, CSE and dead code elimination."""

from dataclasses import replace

import numpy as np

from explorer.ir import TensorType
from tests.support.random_graphs import _Generator

FUSE = "conv2d_bn_fuse_pass"
FOLD = "constant_folding_pass"
MERGE = "common_subexpression_elimination_pass"
PRUNE = "dead_code_elimination_pass"
# Those that Paddle's pass manager can run.
GENERAL = [FUSE, MERGE, PRUNE]


def norm(net, x, name="batch_norm_", layout="NCHW", affine=(True, True), **attrs):
    """Gives the op, whose later results are its statistics."""
    channels = x.shape[layout.index("C")]
    mean = net.parameter(channels)
    variance = net.constant(net.numbers.uniform(0.5, 2, channels).astype("float32"))
    weights = [net.parameter(channels) if given else None for given in affine]
    attrs = {"is_test": True, "momentum": 0.9, "epsilon": 1e-5, "data_format": layout, **attrs}
    attrs = {"use_global_stats": attrs["is_test"], "trainable_statistics": False, **attrs}
    saved = replace(mean.type, shape=(-1,)) if attrs["is_test"] else mean.type
    types = [x.type, mean.type, mean.type, saved, saved, TensorType("uint8", (-1,))]
    return net.add(name, [x, mean, variance, *weights], attrs, types)


def conv_norm(net, x, layout="NCHW", **options):
    return norm(net, net.conv(x, layout=layout), layout=layout, **options).output


def half_conv_norm(net, x):
    filter_ = net.constant(net.numbers.normal(0, 0.4, (4, 4, 3, 3)).astype("float16"))
    return net.cast(norm(net, net.conv(net.cast(x, "float16"), filter_)).output, "float32")


def read_statistic(net, x, name):
    op = norm(net, net.conv(x), name)
    net.op("sin", op.outputs[1])
    return op.output


def twice(net, build):
    return net.op("subtract", net.op("sin", build()), net.op("cos", build()))


def around_a_write(net, x):
    first = net.op("tanh", x)
    net.op("relu_", x)
    return net.op("add", first, net.op("tanh", x))


def shadowed(net, x):
    for name in "ab":
        net.add("builtin.shadow_output", [net.op("tanh", x)], {"output_name": name}, [])
    return x


def unread(build):
    def body(net, x):
        x = net.op("sin", x)
        build(net, x)
        return net.op("cos", x)

    return body


def doubled(net, x, times=12):
    for _ in range(times):
        x = net.op("add", x, x)
    return x


def writing_branch(net, x, results=True):
    condition = net.typed("less_than", [net.full(0), net.full(1)], TensorType("bool", (1,)))
    op = net.add("if", [condition], {}, [x.type] * results, [[], []])
    for block in op.blocks:
        with net.inside(block):
            net.op("assign_out_", net.op("tanh", x), x)
            net.add("cf.yield", [net.op("abs", x)] * results)


def accumulating(net, x):
    return net.op("add_", net.full(0.5, shape=x.shape), x)


def overwritten_weight(net, x):
    weight = net.parameter(*x.shape)
    net.op("add_", weight, x)
    return net.op("add", x, net.op("tanh", weight))


def shared_list(net, x):
    first = net.concat([net.parameter(4, 2), net.parameter(4, 2)])
    second = net.typed("concat", first.op.inputs, first.type)
    return net.op("add", net.op("add", x, first), second)


CASES = {
    "conv_norm": conv_norm,
    "plain_norm": lambda n, x: conv_norm(n, x, name="batch_norm"),
    "lone_norm": lambda n, x: norm(n, x, "batch_norm").output,
    "nhwc": lambda n, x: conv_norm(n, x, "NHWC"),
    "nhwc_oblong": lambda n, x: conv_norm(n, n.concat([x, x]), "NHWC"),
    "nhwc_any_height": lambda n, x: conv_norm(n, n.input("y", (2, -1, 4, 4)), "NHWC"),
    "mixed_layouts": lambda n, x: norm(n, n.conv(x), layout="NHWC").output,
    "training_norm": lambda n, x: conv_norm(n, x, is_test=False),
    "large_epsilon": lambda n, x: conv_norm(n, x, epsilon=0.01),
    "largest_epsilon": lambda n, x: conv_norm(n, x, epsilon=0.001),
    "no_scale": lambda n, x: conv_norm(n, x, affine=(False, True)),
    "no_bias": lambda n, x: conv_norm(n, x, affine=(True, False)),
    "depthwise_norm": lambda n, x: norm(n, n.conv(x, name="depthwise_conv2d")).output,
    "half_norm": half_conv_norm,
    "read_statistic": lambda n, x: read_statistic(n, x, "batch_norm_"),
    "read_plain_statistic": lambda n, x: read_statistic(n, x, "batch_norm"),
    "two_norms": lambda n, x: norm(n, conv_norm(n, x)).output,
    "norm_in_loop": lambda n, x: n.loop(x, lambda v: conv_norm(n, v)),
    "twins": lambda n, x: twice(n, lambda: n.scale(n.op("tanh", x), 2)),
    "commuted": lambda n, x: n.op(
        "subtract", n.op("add", x, w := n.parameter(4)), n.op("sin", n.op("add", w, x))
    ),
    "twin_dropouts": lambda n, x: twice(n, lambda: n.op("tanh", n.dropout(x))),
    "twin_lists": lambda n, x: twice(n, lambda: n.concat(n.split(x, [1, 3])[::-1])),
    "overwritten_twins": lambda n, x: twice(n, lambda: n.op("relu_", n.op("tanh", x))),
    "twin_writes": lambda n, x: twice(n, lambda: n.op("sigmoid_", x)),
    "around_a_write": around_a_write,
    "shadowed": shadowed,
    "twin_in_loop": lambda n, x: n.loop(n.op("sin", x), lambda v: n.op("add", v, n.op("sin", x))),
    "twin_branches": lambda n, x: n.branch(x, *[lambda v: n.op("sin", n.op("tanh", v))] * 2),
    "dead_chain": unread(doubled),
    "dead_weight": unread(lambda n, x: n.conv(x)),
    "dead_input": unread(lambda n, x: n.input("unused", (2,))),
    "dead_write": unread(lambda n, x: n.op("relu_", x)),
    "dead_dropout": unread(lambda n, x: n.dropout(x)),
    "dead_loop": unread(lambda n, x: n.loop(x, lambda v: n.op("tanh", v))),
    "dead_branch": unread(lambda n, x: n.branch(x, *[lambda v: n.op("tanh", v)] * 2)),
    "writing_branch": unread(writing_branch),
    "writing_branch_without_results": unread(lambda n, x: writing_branch(n, x, False)),
    "constant_chain": lambda n, x: n.op("add", x, n.op("tanh", n.scale(n.parameter(4), 2))),
    "constant_list": lambda n, x: n.op("add", x, n.concat([n.parameter(4, 1), n.parameter(4, 3)])),
    "shared_list": shared_list,
    "constant_write": lambda n, x: n.op("add", x, n.op("relu_", n.parameter(4))),
    "accumulating": accumulating,
    "accumulating_in_loop": lambda n, x: n.loop(x, lambda v: n.op("sin", accumulating(n, v)), 3),
    "overwritten_weight": overwritten_weight,
    "constant_output": lambda n, x: n.op("tanh", n.constant(np.arange(4, dtype="float32"))),
}


def general_graph(seed, hazards=True):
    """A random graph with batch norms, repeated work, constants and dead ends."""
    return _WithWaste(seed, hazards).generate(None)


class _WithWaste(_Generator):
    def __init__(self, seed, hazards):
        super().__init__(seed, hazards)
        self.motifs += [self.normalised, self.repeated, self.dead, self.constant] * 4

    def normalised(self, x):
        net, layout = self.net, "NHWC" if self.hazard(0.3) else "NCHW"
        conv = self.leak(net.conv(x, layout=layout))
        name, epsilon = self.pick(["batch_norm", "batch_norm_"]), self.pick([1e-5, 1e-3, 0.01])
        return norm(net, conv, name, layout, epsilon=epsilon).output

    def repeated(self, x):
        motif = self.pick(
            [self.m_scales, self.m_unary, self.m_split, self.m_reduce, self.m_dropout]
        )
        state = self.random.getstate()
        first = motif(x)
        self.random.setstate(state)
        return self.net.op("add", first, self.net.op("sin", motif(x)))

    def dead(self, x):
        self.pick([self.m_matmul, self.m_scales, self.m_dropout, self.normalised])(x)
        return self.m_unary(x)

    def constant(self, x):
        net = self.net
        weight = net.scale(net.transpose(net.parameter(4, 4), [1, 0]), self.factor())
        return net.op(
            "add", x, net.concat(net.split(weight, [1, 3])) if self.chance(0.3) else weight
        )
