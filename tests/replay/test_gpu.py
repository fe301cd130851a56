"""The GPU list of passes, applied by Paddle's CPU build and checked in numpy."""

from collections import Counter

import numpy as np
import pytest

import explorer
from explorer.replay.gpu import GPU_PASSES
from tests.support.transformers import export

pytestmark = pytest.mark.paddle

FUSED = {
    "vit": {"fused_conv2d_add_act", "multihead_matmul", "fc", "fused_bias_residual_layernorm"},
    "bert": {
        "fused_embedding_eltwise_layernorm",
        "multihead_matmul",
        "fused_fc_elementwise_layernorm",
        "fused_bias_residual_layernorm",
    },
    "llama": {"fused_rms_norm_quant", "fused_rotary_position_embedding", "swish", "split"},
}


class Branches:
    """Builds the unconnected parts of one program, so that one replay serves them all."""

    def __init__(self):
        self.builder, self.feeds = explorer.Builder(), {}
        self.op, self.random = self.builder.op, np.random.default_rng(0)

    def fed(self, array):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = array
        return self.builder.input(name, array.shape, array.dtype.name)

    def x(self, *shape):
        return self.fed(self.random.standard_normal(shape, "float32"))

    def w(self, *shape):
        values = self.random.standard_normal(shape, "float32") / 2
        return self.builder.weight(f"w{self.random.integers(10**9)}", values)

    def linear(self, x):
        return self.op("add", self.op("matmul", x, self.w(8, 8)), self.w(8))

    def convolution(self, bias, residual=None, data_format="NCHW"):
        x, weight = self.x(2, 4, 4, 4), self.w(4, 4, 3, 3)
        out = self.op("conv2d", x, weight, paddings=[1, 1], data_format=data_format)
        out = self.op("add", out, self.w(*bias))
        return self.op("relu", self.op("add", self.x(*residual), out) if residual else out)

    def attention(self, *mask):
        x, swap = self.x(2, 5, 8), {"perm": [0, 2, 1, 3]}
        q, k, v = (
            self.op("transpose", self.op("reshape", self.linear(x), [0, 0, 2, 4]), **swap)
            for _ in range(3)
        )
        scores = self.op("matmul", self.op("scale", q, 0.5), k, transpose_y=True)
        weights = self.op("softmax", self.op("add", scores, self.x(*mask)) if mask else scores)
        mixed = self.op("transpose", self.op("matmul", weights, v), **swap)
        return self.op("reshape", mixed, [0, 0, 8])

    def embeddings(self, padding_idx):
        first, second = (
            self.op("embedding", self.fed(ids), self.w(9, 8), padding_idx=padding_idx)
            for ids in np.arange(20).reshape(2, 2, 5) % 9
        )
        total = self.op("add", first, second)
        return self.op("layer_norm", total, self.w(8), self.w(8), begin_norm_axis=2)

    def rms_norm(self, power):
        x = self.x(2, 5, 8)
        mean = self.op("mean", self.op("pow", x, y=power), [-1], keepdim=True)
        factor = self.op("rsqrt", self.op("scale", mean, 1.0, bias=1e-6))
        return self.op("multiply", self.op("multiply", factor, x), self.w(8))

    def heads(self, axis):
        moved = [self.op("transpose", self.x(2, 4, 2, 3), perm=[0, 2, 3, 1]) for _ in range(2)]
        flat = [self.op("flatten", each, start_axis=1, stop_axis=3) for each in moved]
        return self.op("concat", flat, axis)

    def siblings(self, has_one_relu):
        # Paddle joins the weights just after `x`, so they must all be defined by then.
        weights = [(self.w(8, 8), self.w(8)) for _ in range(3)]
        x = self.op("tanh", self.x(2, 8))
        first, *others = (self.op("add", self.op("matmul", x, w), bias) for w, bias in weights)
        return self.op("concat", [self.op("relu", first) if has_one_relu else first, *others], 1)

    def replay(self, cases):
        graph = self.builder.finish(*(build(self) for _, build in cases))
        return explorer.trace(graph, list(GPU_PASSES), self.feeds, backend="paddle")


SOUND = [
    ("conv2d_add_act_fuse_pass", lambda b: b.convolution((1, 4, 1, 1))),
    ("conv2d_add_act_fuse_pass", lambda b: b.convolution((4, 1, 1), (2, 4, 4, 4))),
    ("multihead_matmul_fuse_pass", lambda b: b.attention()),
    ("multihead_matmul_fuse_pass", lambda b: b.attention(1, 1, 5, 5)),
    ("multihead_matmul_fuse_pass", lambda b: b.attention(2, 2, 5, 5)),
    ("embedding_eltwise_layernorm_fuse_pass", lambda b: b.embeddings(-1)),
    ("add_norm_fuse_pass", lambda b: b.rms_norm(2.0)),
    ("transpose_flatten_concat_fuse_pass", lambda b: b.heads(1)),
    ("horizontal_fuse_pass", lambda b: b.siblings(has_one_relu=False)),
]
# Paddle 3.3.1 fuses each of these into an op that computes something else.
FAULTY = [
    ("conv2d_add_act_fuse_pass", lambda b: b.convolution((4,))),
    ("conv2d_add_act_fuse_pass", lambda b: b.convolution((4, 1, 1), (2, 4, 1, 1))),
    ("conv2d_add_act_fuse_pass", lambda b: b.convolution((4,), data_format="NHWC")),
    ("multihead_matmul_fuse_pass", lambda b: b.attention(2, 1, 5, 5)),
    ("embedding_eltwise_layernorm_fuse_pass", lambda b: b.embeddings(1)),
    ("add_norm_fuse_pass", lambda b: b.rms_norm(4.0)),
    ("transpose_flatten_concat_fuse_pass", lambda b: b.heads(-1)),
    ("horizontal_fuse_pass", lambda b: b.siblings(has_one_relu=True)),
]


@pytest.fixture(scope="module")
def transformers(tmp_path_factory):
    return export(tmp_path_factory.mktemp("transformers"))


def assert_sound(trace):
    doubts = [step.verdict.reason for step in trace.steps if step.verdict not in ("exact", "close")]
    assert (doubts, trace.outcome) == ([], "pass")


@pytest.mark.parametrize("name", FUSED)
def test_a_transformer_is_fused_and_keeps_its_outputs(transformers, name):
    program = transformers[name]
    feeds, expected = program.with_name("feeds.npz"), program.with_name("expected.npz")
    trace = explorer.trace(program, list(GPU_PASSES), feeds, backend="paddle", expected=expected)
    assert FUSED[name] <= {op.kind for op in trace.result}
    assert_sound(trace)


def test_sound_fusions_pass():
    trace = Branches().replay(SOUND)
    names = [step.pass_name for step in trace.steps if step.pass_name != "matmul_add_act_fuse_pass"]
    assert Counter(names) == Counter(name for name, _ in SOUND)
    assert_sound(trace)


def test_faulty_fusions_are_wrong():
    trace = Branches().replay(FAULTY)
    names = [step.pass_name for step in trace.steps if step.verdict == "wrong"]
    assert Counter(names) == Counter(name for name, _ in FAULTY)
