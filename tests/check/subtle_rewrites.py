"""Rewrites that are nearly right, and rewrites that only look wrong. Each gives a trace."""

import numpy as np

from tests.support.swaps import casts, exchange, gaussian, positive, quantised, whole

X, Y, P = gaussian(5, 12), gaussian(5, 12, seed=1), positive(5, 12)
IMAGE = gaussian(1, 3, 8, 8)
W, FILTER = gaussian(12, 10), gaussian(6, 3, 3, 3)
IDS = whole(3, 12)
PEAKS = np.abs(W).max(0)
LEVELS = np.rint(W / PEAKS * 127)
UNEVEN = W * np.float32([300] * 3 + [1] * 7)
CAUSAL = np.tril(np.ones((12, 12), bool))
SCORES = gaussian(1, 12, 12, spread=4)


def case(old, new, *arrays, **options):
    return lambda: exchange(old, new, *(arrays or [X]), **options)


def same(o, x, *_):
    return x


def copied(o, x):
    return o.assign(x)


def softmax(o, x):
    return o.softmax(x, axis=-1)


def argmax(o, x):
    return o.argmax(x, axis=-1)


def masked(factor, fill):
    mask = np.where(CAUSAL, 0, fill).astype(np.float32)
    return lambda o, x: o.add(o.scale(x, factor), mask)


def product(weight):
    return lambda o, x: o.matmul(x, weight)


def int8_product(levels, peaks, axis=1):
    peaks = np.float32(peaks).reshape(-1)
    operands = np.float32(levels), peaks, np.zeros_like(peaks)
    return lambda o, x: o.matmul(x, o.dequantize_linear(*operands, quant_axis=axis))


def centred(o, x):
    return o.subtract(x, o.mean(x, axis=[-1], keepdim=True))


def variance(o, x):
    return o.mean(o.square(centred(o, x)), axis=[-1], keepdim=True)


def one_pass_variance(o, x):
    mean = o.mean(x, axis=[-1], keepdim=True)
    return o.subtract(o.mean(o.square(x), axis=[-1], keepdim=True), o.square(mean))


def layer_norm(epsilon):
    ones = np.ones(12, np.float32)
    return lambda o, x: o.layer_norm(x, ones, 0 * ones, epsilon=epsilon, begin_norm_axis=1)


def plain_softmax(o, x):
    return o.divide(o.exp(x), o.sum(o.exp(x), axis=[-1], keepdim=True))


def norm_fold(variances, epsilon, image=IMAGE, offset=0.0):
    variances, gain = np.resize(np.float32(variances), 6), positive(6)
    means = gaussian(6) + np.float32(offset) * FILTER.sum((1, 2, 3))
    factor = gain / np.sqrt(variances + np.float32(epsilon))
    return case(
        lambda o, x: o.batch_norm(o.conv2d(x, FILTER), means, variances, gain, gain, epsilon=1e-5),
        lambda o, x: o.add(
            o.conv2d(x, FILTER * factor.reshape(6, 1, 1, 1)),
            (gain - means * factor).reshape(6, 1, 1),
        ),
        image + np.float32(offset),
    )


def one_wrong(array, index):
    changed = array.copy()
    changed[index] = 0
    return changed


WRONG = {
    "scale dropped beside a mask": case(masked(0.25, -1e9), masked(1, -1e9), SCORES, then=softmax),
    "the same beside the least float": case(masked(0.25, -3e38), masked(0.26, -3e38), SCORES),
    "the same beside -inf": case(masked(0.25, -np.inf), masked(0.26, -np.inf), SCORES),
    "the same in a large tensor": case(
        masked(0.25, -1e9), masked(0.26, -1e9), gaussian(64, 12, 12)
    ),
    "a small column is lost": case(
        product(W * np.float32([1e5] * 9 + [1e-2])),
        product(W * np.float32([1e5] * 9 + [0])),
        gaussian(512, 12),
    ),
    "a norm's epsilon is left out": norm_fold([1, 1, 1e-4], 0),
    "the batch is baked in": case(
        lambda o, x: o.reshape(x, [-1, 3, 4]), lambda o, x: o.reshape(x, [5, 3, -1])
    ),
    "the length is baked into a mean": case(
        lambda o, x: o.mean(x, axis=[1]),
        lambda o, x: o.scale(o.sum(x, axis=[1]), 1 / 12),
        dynamic=(0, 1),
    ),
    "a slice that was whole is dropped": case(
        lambda o, x: o.slice(x, [0], [12], axes=[1]), same, dynamic=(0, 1)
    ),
    "the image is taken to be square": case(
        lambda o, x: o.mean(o.sum(x, axis=[2]), axis=[2]),
        lambda o, x: o.mean(o.sum(x, axis=[3]), axis=[2]),
        IMAGE,
        dynamic=(0, 2, 3),
    ),
    "a mean takes in the batch": case(
        lambda o, x: o.mean(x, axis=[1], keepdim=True),
        lambda o, x: o.add(
            o.mean(x, axis=[0, 1], keepdim=True), o.scale(o.max(x, axis=[1], keepdim=True), 0)
        ),
        X[:1],
    ),
    "ceil_mode is dropped": case(
        lambda o, x: o.pool2d(x, [2, 2], strides=[2, 2], pooling_type="max", ceil_mode=True),
        lambda o, x: o.pool2d(x, [2, 2], strides=[2, 2], pooling_type="max"),
        IMAGE,
        dynamic=(2, 3),
    ),
    "a broadcast is dropped": case(lambda o, x, y: o.add(x, o.scale(y, 0)), same, X, Y),
    "exp overflows": case(lambda o, x: o.softplus(x), lambda o, x: o.log1p(o.exp(x)), X * 70),
    "float16 overflows": case(copied, lambda o, x: casts(o, x, "float16", "float32"), X * 1e5),
    "gelu is approximated": case(lambda o, x: o.gelu(x), lambda o, x: o.gelu(x, approximate=True)),
    "levels are divided by 128": case(product(W), int8_product(LEVELS, PEAKS * 127 / 128)),
    "a dequantiser is folded with 128": case(
        int8_product(LEVELS, PEAKS), product(np.float32(LEVELS * PEAKS / 128))
    ),
    "scales are given to the wrong channels": case(product(W), int8_product(LEVELS, PEAKS[::-1])),
    "one rounded weight is lost": case(product(W), int8_product(one_wrong(LEVELS, (0, 0)), PEAKS)),
    "a float16 fold has the wrong factor": case(
        lambda o, x: o.scale(o.matmul(x, np.float16(W)), 0.3),
        product(np.float16(W * 0.303)),
        np.float16(X),
    ),
}

# Each with the words that say when it goes wrong.
WRONG_ELSEWHERE = {
    "above 6": case(lambda o, x: o.relu6(x), lambda o, x: o.relu(x)),
    "above 500": case(lambda o, x: o.clip(x, -1e30, 500.0), same),
    "below -40": case(lambda o, x: o.maximum(x, -40.0), same),
    "above 88.7": case(lambda o, x: o.softplus(x), lambda o, x: o.log1p(o.exp(x))),
    "above 25": case(lambda o, x: o.minimum(x, 25.0), same, gaussian(64, 64)),
    "negative values": case(lambda o, x: o.sqrt(o.square(x)), same, P),
    "for negative": case(lambda o, x: o.floor_divide(x, 8), lambda o, x: o.divide(x, 8), IDS),
    "for values above": case(copied, lambda o, x: casts(o, x, "bfloat16", "int64"), IDS),
    "above 2.15e+09": case(copied, lambda o, x: casts(o, x, "int32", "int64"), IDS),
    "are equal": case(
        lambda o, x, y: o.greater_than(x, y), lambda o, x, y: o.greater_equal(x, y), X, Y
    ),
    "halfway": case(lambda o, x: o.round(x), lambda o, x: o.floor(o.add(x, 0.5))),
    "constants": case(lambda o, x: o.less_than(x, 0.3), lambda o, x: o.less_equal(x, 0.3)),
    "as small as 0.001": case(layer_norm(1e-9), layer_norm(1e-6)),
    "as small as 1e-8": case(
        lambda o, x: o.log1p(o.abs(x)), lambda o, x: o.log(o.add(o.abs(x), 1.0)), P
    ),
    "far from zero": case(variance, one_pass_variance),
    "the step is wrong": case(softmax, plain_softmax),
    "seeded values": case(lambda o, x: o.sign(x), lambda o, x: o.divide(x, o.abs(x))),
    "on seeded": case(
        lambda o, x: o.embedding(x, gaussian(100, 4), padding_idx=0),
        lambda o, x: o.embedding(x, gaussian(100, 4)),
        whole(3, 12, below=9),
    ),
}

LARGE_LOSSES = {
    "a scale is far too small": case(
        lambda o, x: quantised(o, x, 4), lambda o, x: quantised(o, x, 0.04)
    ),
    "three bits": case(
        lambda o, x: quantised(o, x, 4), lambda o, x: quantised(o, x, 4, bit_length=3)
    ),
    "ids go through float16": case(copied, lambda o, x: casts(o, x, "float16", "int64"), IDS * 301),
    "ids go through float32": case(
        copied, lambda o, x: casts(o, x, "float32", "int64"), IDS + 2**25
    ),
    "a variance cancels": case(variance, one_pass_variance, X + 3000),
    "one scale for unlike channels": case(
        product(UNEVEN),
        int8_product(np.rint(UNEVEN / np.abs(UNEVEN).max() * 127), np.abs(UNEVEN).max(), -1),
    ),
}

SOUND = {
    "a norm is folded": norm_fold([1e-10, 1, 40], 1e-5),
    "a norm is folded far from zero": norm_fold([1], 1e-5, offset=300),
    "a norm is folded in a large image": norm_fold([1e-3, 5], 1e-5, gaussian(2, 3, 96, 96)),
    "products are joined": case(
        lambda o, x: o.matmul(o.matmul(x, W), W.T), product(W @ W.T), gaussian(200, 12)
    ),
    "a long sum is split": case(
        lambda o, x: o.sum(x, axis=[1]),
        lambda o, x: o.sum(o.sum(o.reshape(x, [-1, 64, 64]), axis=[1]), axis=[1]),
        gaussian(3, 4096),
    ),
    "a product is distributed": case(
        lambda o, x, y: o.matmul(o.subtract(x, y), W),
        lambda o, x, y: o.subtract(o.matmul(x, W), o.matmul(y, W)),
        X + 100,
        Y + 100,
    ),
    "gelu is fused": case(
        lambda o, x: o.multiply(o.scale(x, 0.5), o.add(o.erf(o.scale(x, 0.5**0.5)), 1.0)),
        lambda o, x: o.gelu(x),
        X * 3,
    ),
    "gelu is spelled out": case(
        lambda o, x: o.gelu(x),
        lambda o, x: o.multiply(o.scale(x, 0.5), o.add(o.erf(o.scale(x, 0.5**0.5)), 1.0)),
        X * 3,
    ),
    "swish is fused": case(lambda o, x: o.multiply(x, o.sigmoid(x)), lambda o, x: o.swish(x)),
    "hardswish is fused": case(
        lambda o, x: o.multiply(x, o.divide(o.relu6(o.add(x, 3.0)), 6.0)),
        lambda o, x: o.hardswish(x),
    ),
    "softmax is fused": case(plain_softmax, softmax),
    "log_softmax is fused": case(
        lambda o, x: o.log(softmax(o, x)), lambda o, x: o.log_softmax(x, axis=-1)
    ),
    "softplus is fused": case(lambda o, x: o.log1p(o.exp(x)), lambda o, x: o.softplus(x)),
    "layer_norm is fused": case(
        lambda o, x: o.divide(centred(o, x), o.sqrt(o.add(variance(o, x), 1e-5))), layer_norm(1e-5)
    ),
    "a division becomes a product": case(
        lambda o, x: o.divide(x, 7.0), lambda o, x: o.scale(x, 1 / 7)
    ),
    "rsqrt is fused": case(
        lambda o, x, y: o.divide(x, o.sqrt(y)), lambda o, x, y: o.multiply(x, o.rsqrt(y)), X, P
    ),
    "exponentials are joined": case(
        lambda o, x, y: o.multiply(o.exp(x), o.exp(y)), lambda o, x, y: o.exp(o.add(x, y)), X, Y
    ),
    "a scale crosses a relu": case(
        lambda o, x: o.relu(o.scale(x, 0.3)), lambda o, x: o.scale(o.relu(x), 0.3)
    ),
    "a shift before a softmax goes": case(lambda o, x: o.add(x, 5.0), same, then=softmax),
    "a choice becomes a mask": case(
        lambda o, x: o.where(CAUSAL, x, o.full_like(x, -1e9)), masked(1, -1e9), SCORES, then=softmax
    ),
    "a softmax before moves and an argmax goes": case(
        softmax, same, then=lambda o, y: argmax(o, o.unsqueeze(o.flip(y, axis=[0]), [0]))
    ),
    "an abs before a reshape and a cos goes": case(
        lambda o, x: o.abs(x), same, P, then=lambda o, y: o.cos(o.reshape(y, [-1, 4]))
    ),
    "a flatten becomes a reshape": case(
        lambda o, x: o.flatten(x, start_axis=1, stop_axis=3),
        lambda o, x: o.reshape(x, [0, -1]),
        IMAGE,
        dynamic=(0, 2, 3),
    ),
    "integers are doubled": case(lambda o, x: o.add(x, x), lambda o, x: o.multiply(x, 2), IDS),
    "an embedding becomes a gather": case(
        lambda o, x: o.embedding(x, gaussian(100, 4)),
        lambda o, x: o.gather(gaussian(100, 4), x),
        IDS[0],
    ),
}

LOSSY = {
    "weights become int8": case(product(W), int8_product(LEVELS, PEAKS)),
    "the same with one scale": case(
        product(W), int8_product(np.rint(W / PEAKS.max() * 127), PEAKS.max(), -1)
    ),
    "the same, held as floats": case(product(W), product(np.float32(LEVELS * PEAKS / 127))),
    "the same after a fold": case(
        lambda o, x: o.scale(o.matmul(x, W), 0.3), int8_product(LEVELS, PEAKS * 0.3)
    ),
    "weights become float16": case(
        product(W), lambda o, x: o.matmul(x, casts(o, np.float16(W), "float32"))
    ),
    "weights keep float16's digits": case(product(W), product(np.float32(np.float16(W)))),
    "a fold in float16": case(
        lambda o, x: o.scale(o.matmul(x, np.float16(W)), 0.7),
        product(np.float16(np.float32(np.float16(W)) * 0.7)),
        np.float16(X),
    ),
    "an activation is quantised": case(copied, lambda o, x: quantised(o, x, 3.5)),
    "an activation is narrowed": case(copied, lambda o, x: casts(o, x, "bfloat16", "float32")),
}
