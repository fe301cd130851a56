"""Each GPU op with operands and attributes, and what the ops that it stands for give."""

import math
from typing import NamedTuple

import numpy as np

from tests.executor.one_op import compute

_random = np.random.default_rng(0)


class Case(NamedTuple):
    operands: tuple
    attrs: dict
    expected: tuple


def normal(*shape):
    return _random.standard_normal(shape)


def case(expected, *operands, **attrs):
    return Case(operands, attrs, expected if isinstance(expected, tuple) else (expected,))


X, Y, W, V1, V2, V3 = normal(2, 5, 8), normal(2, 5, 8), normal(8, 8), *normal(3, 8)
IMAGE, FILTER, BIAS, RESIDUAL = (
    normal(2, 4, 5, 6),
    normal(6, 2, 3, 2),
    normal(6),
    normal(2, 6, 3, 5),
)
QKV, QKV_BIAS = normal(3, 8, 6), normal(3, 6)
Q, K, V = normal(2, 5, 4, 6), normal(2, 5, 2, 6), normal(2, 5, 2, 6)
TABLES, IDS = [normal(9, 8), normal(9, 8)], list(_random.integers(0, 9, (2, 2, 5)))
SIN, COS = normal(2, 9, 6)
CONVOLVED = compute("conv2d", IMAGE, FILTER, groups=2)
BIASED = CONVOLVED + BIAS[:, None, None]
LAST = (0, 2, 3, 1)


def silu(x):
    return x / (1 + np.exp(-x))


def standardised(x, axes=-1, epsilon=1e-5):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def over_rms(x, epsilon=1e-5):
    return x / np.sqrt((x**2).mean(-1, keepdims=True) + epsilon)


def attention(q, k, v, alpha, mask=0.0):
    weights = np.exp(alpha * np.einsum("bqhd,bkhd->bhqk", q, k) + mask)
    return np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), v)


def multihead(mask=None, as_read=None, x=X):
    q, k, v = ((x @ w + b).reshape(len(x), 5, 2, 3) for w, b in zip(QKV, QKV_BIAS, strict=True))
    added = next(each for each in (as_read, mask, 0.0) if each is not None)
    expected = attention(q, k, v, 0.3, added).reshape(len(x), 5, 6)
    return case(expected, x, np.stack(QKV, 1), QKV_BIAS, mask, alpha=0.3, head_number=2)


def flash(mask=0.0):
    return attention(Q, K[:, :, [0, 0, 1, 1]], V[:, :, [0, 0, 1, 1]], 6**-0.5, mask)


def rotated(x, positions, partners, signs):
    sin, cos = SIN[positions][:, :, None], COS[positions][:, :, None]
    return x * cos + x[..., partners] * signs * sin


def by_halves(x):
    return rotated(x, IDS[0], [3, 4, 5, 0, 1, 2], [-1, -1, -1, 1, 1, 1])


def by_neighbours(x):
    return rotated(x, np.arange(5)[None], [1, 0, 3, 2, 5, 4], [-1, 1] * 3)


def by_angles(x):
    """Each pair of neighbours is a complex number, and turns by its position times its rate."""
    angles = IDS[0][:, :, None, None] * 100.0 ** (-np.arange(3) / 3)
    return (x.view(complex) * np.exp(1j * angles)).view(float)


def convolution(expected, *operands, **attrs):
    return case(expected, IMAGE, FILTER, *operands, groups=2, **attrs)


def group_normed(x):
    return standardised(x.reshape(2, 5, 2, 4), (1, 3)).reshape(x.shape) * V1 + V2


SQUARE_MASK, SAMPLE_MASKS = normal(5, 1, 1, 5), normal(2, 1, 5, 5)
ITEMS = [IMAGE, normal(2, 4, 3, 2)]
DEFINITIONS = {
    "fused_conv2d_add_act": convolution(BIASED, BIAS.reshape(1, 6, 1, 1), activation="identity"),
    "fused_conv2d_add_act: residual": convolution(np.maximum(BIASED + RESIDUAL, 0), BIAS, RESIDUAL),
    "fused_conv2d_add_act: one bias": convolution(
        CONVOLVED + BIAS[0], BIAS[:1], activation="identity"
    ),
    "fused_conv2d_add_act: only the first sample's bias is read": convolution(
        silu(BIASED), np.stack([BIAS, -BIAS]).reshape(2, 6, 1, 1), activation="swish"
    ),
    "fused_conv2d_add_act: leaky": convolution(
        np.maximum(BIASED, 0.1 * BIASED), BIAS, activation="leaky_relu", fuse_alpha=0.1
    ),
    "fused_conv2d_add_act: channels last, in the filter too": case(
        np.tanh(BIASED).transpose(LAST),
        *(IMAGE.transpose(LAST), FILTER.transpose(LAST), BIAS.reshape(1, 1, 1, 6)),
        groups=2,
        data_format="NHWC",
        activation="tanh",
    ),
    "gemm_epilogue": case(
        np.maximum(X @ W + V1, 0), X, W, V1, in_num_col_dims=2, activation_type="relu"
    ),
    "gemm_epilogue: whole bias": case(
        (X @ W + Y) * (1 + np.vectorize(math.erf)((X @ W + Y) / 2**0.5)) / 2,
        *(X, W, Y),
        in_num_col_dims=2,
        activation_type="gelu",
    ),
    "fusion_transpose_flatten_concat": case(
        np.hstack([item.transpose(LAST).reshape(2, -1) for item in ITEMS]),
        ITEMS,
        trans_axis=[*LAST],
        flatten_axis=1,
        concat_axis=1,
    ),
    "fusion_transpose_flatten_concat: rows": case(
        np.vstack([item.transpose(LAST).reshape(-1, 4) for item in ITEMS]),
        ITEMS,
        trans_axis=[*LAST],
        flatten_axis=3,
        concat_axis=0,
    ),
    "fused_bias_residual_layernorm": case(
        (standardised(X + V3 + 2 * Y, epsilon=0.1) * V1 + V2, X + V3 + 2 * Y),
        *(X, V3, Y, V1, V2),
        epsilon=0.1,
        residual_alpha=2.0,
        begin_norm_axis=2,
    ),
    "fused_bias_residual_layernorm: the sum alone": case(
        (X + Y, None), X, None, Y, None, None, begin_norm_axis=2
    ),
    "fused_rms_norm_quant": case(
        (over_rms(X + V3 + Y, 0.1) * V1 + V2, X + V3 + Y),
        *(X, V3, Y, V1, V2),
        epsilon=0.1,
        begin_norm_axis=2,
    ),
    "rms_norm": case(over_rms(X, 0.1) * V1, X, V1, normalized_shape=[8], epsilon=0.1),
    "rms_norm: Paddle 3.0": case(
        (over_rms(X + Y) * V1, X + Y), X, None, Y, V1, None, begin_norm_axis=2
    ),
    "fused_fc_elementwise_layernorm": case(
        standardised(np.maximum(X @ W + V3, 0) + Y, epsilon=1e-3) * V1 + V2,
        *(X, W, Y, V3, V1, V2),
        x_num_col_dims=2,
        activation_type="relu",
        epsilon=1e-3,
        begin_norm_axis=2,
    ),
    "fused_embedding_eltwise_layernorm": case(
        standardised(TABLES[0][IDS[0]] + TABLES[1][IDS[1]]) * V1 + V2, IDS, TABLES, V2, V1
    ),
    "add_group_norm_silu": case(
        (silu(group_normed(X + Y)), X + Y),
        *(X, Y, V1, V2),
        groups=2,
        data_format="NHWC",
        activation="silu",
    ),
    "add_group_norm_silu: the norm alone": case(
        (group_normed(X), None), X, None, V1, V2, groups=2, data_format="NHWC"
    ),
    "multihead_matmul": multihead(),
    "multihead_matmul: a mask for each sample": multihead(normal(2, 1, 1, 5)),
    "multihead_matmul: a square mask": multihead(normal(1, 1, 5, 5)),
    "multihead_matmul: a whole mask": multihead(normal(2, 2, 5, 5)),
    "multihead_matmul: as many samples as positions": multihead(
        SQUARE_MASK, SQUARE_MASK[0], normal(5, 5, 8)
    ),
    "flash_attn": case(flash(SAMPLE_MASKS), Q, K, V, None, SAMPLE_MASKS),
    "flash_attn: causal": case(flash(np.triu(np.full((5, 5), -np.inf), 1)), Q, K, V, causal=True),
    "fused_rotary_position_embedding": case(
        (by_halves(Q), by_halves(K), None),
        *(Q, K, None, SIN.reshape(1, 9, 1, 6), COS.reshape(1, 9, 1, 6), IDS[0]),
        use_neox_rotary_style=False,
    ),
    "fused_rotary_position_embedding: time first": case(
        (by_neighbours(Q).swapaxes(0, 1), None, by_neighbours(V).swapaxes(0, 1)),
        *(Q.swapaxes(0, 1), None, V.swapaxes(0, 1), SIN[:5], COS[:5]),
        time_major=True,
    ),
    "fused_rotary_position_embedding: no tables": case(
        (by_angles(Q), None, None), Q, None, None, None, None, IDS[0], rotary_emb_base=100.0
    ),
    "fused_softmax_mask_upper_triangle": case(
        compute("softmax", SAMPLE_MASKS + np.triu(np.full((5, 5), -np.inf), 1)), SAMPLE_MASKS
    ),
    "swiglu": case(silu(X) * Y, X, Y),
    "linear_v2": case(X @ W.T + V1, X, W, V1, transpose_weight=True),
}
