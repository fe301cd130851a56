"""Small networks that set off each fusion of the legacy predictor.

PADDLE_26_PYTHON tests/legacy/optimised_cases.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn, static

X = np.random.default_rng(0).normal(size=(2, 4, 4, 6)).astype("float32")
# Without VNNI, oneDNN adds pairs of products in 16 bits. With half the levels they always fit.
# Exactly 2 would put each largest value on a tie, at 63.5.
HEADROOM = 2.2


def op(type_, inputs, outputs="Out", /, **attrs):
    block = static.default_main_program().current_block()
    slots = {slot: block.create_var(dtype="float32") for slot in outputs.split()}
    inputs = inputs if isinstance(inputs, dict) else {"X": inputs}
    block.append_op(type=type_, inputs=inputs, outputs=slots, attrs=attrs)
    return next(iter(slots.values()))


def parameter(values):
    start = nn.initializer.Assign(np.asarray(values, "float32"))
    return static.create_parameter(np.shape(values), "float32", default_initializer=start)


def weight(*shape, low=-0.5):
    seed = len(static.default_main_program().global_block().vars)
    return parameter(np.random.default_rng(seed).uniform(low, low + 1, shape))


def conv(x, channels=4, size=1, groups=1, bias=True):
    out = F.conv2d(
        x, weight(channels, x.shape[1] // groups, size, size), None, 1, size // 2, 1, groups
    )
    return biased(out) if bias else out


def biased(x):
    return op("elementwise_add", {"X": x, "Y": weight(x.shape[1])}, axis=1)


def norm(x):
    count = x.shape[1]
    return F.batch_norm(
        x, weight(count), weight(count, low=0.5), weight(count, low=0.5), weight(count)
    )


def linear(x, size):
    return F.linear(x, weight(x.shape[-1], size), weight(size))


def deconv(x):
    return F.conv2d_transpose(x, weight(4, 2, 2, 2), stride=2)


def heads(x):
    return x.reshape([0, 0, 2, x.shape[-1] // 2]).transpose([0, 2, 1, 3])


def transformer(x):
    x = linear(x.flatten(2), 8)
    query, key, value = (heads(linear(x, 8)) for _ in range(3))
    scores = paddle.matmul(query * 0.5, key, transpose_y=True) + weight(1, 1, 1, 4)
    mixed = paddle.matmul(F.dropout(F.softmax(scores), 0.1, training=False), value)
    x = x + linear(mixed.transpose([0, 2, 1, 3]).reshape([0, 0, 8]), 8)
    x = F.layer_norm(x, 8, weight(8, low=0.5), weight(8))
    x = F.layer_norm(x + linear(F.gelu(linear(x, 16)), 8), 8, weight(8, low=0.5), weight(8))
    return [paddle.tanh(linear(x[:, 0], 3))]


def packed_attention(x):
    packed = linear(x.flatten(2), 24).reshape([0, 0, 3, 2, 4]).transpose([2, 0, 3, 1, 4])
    scores = paddle.matmul(packed[0], packed[1].transpose([0, 1, 3, 2])) * 0.5
    return [paddle.matmul(F.softmax(scores), packed[2]).transpose([0, 2, 1, 3]) + 1]


def spelled_out_norm(x):
    def binary(name, x, y):
        return op(f"elementwise_{name}", {"X": x, "Y": y}, axis=-1)

    def mean(x):
        return op("reduce_mean", x, dim=[3], keep_dim=True)

    centred = binary("sub", x, mean(x))
    variance = binary("add", mean(binary("pow", centred, parameter([2]))), parameter([1e-5]))
    scaled = binary("mul", binary("div", centred, paddle.sqrt(variance)), weight(6, low=0.5))
    return [binary("add", scaled, weight(6))]


def squares(x):
    x, y = x.reshape([8, 24]), paddle.tanh(x).reshape([24, 8])
    first, second = paddle.square(x @ y), paddle.square(x) @ paddle.square(y)
    half = op("fill_constant", {}, shape=[1], value=0.5, dtype=5)
    # The predictor cannot load a program that has no weight.
    return [(first - second) * half, x.sin() + weight(24)]


def padded_fc(x):
    """Paddle pads a weight whose sizes are multiples of 128. A pattern compresses well."""
    values = (np.arange(128 * 128) % 13 - 6).reshape(128, 128) / 64
    return [F.linear(x.flatten()[:128].reshape([1, 128]), parameter(values), weight(128))]


def products(x):
    def product():
        return paddle.matmul(linear(x, 3), linear(x, 3), transpose_y=True)

    return [
        F.relu(product()),
        F.gelu(product()),
        product() * 0.25,
        product() + weight(2, 4, 4, 4),
        product() + linear(x, 4),
        linear(product().transpose([0, 2, 1, 3]).reshape([0, 0, 16]), 2),
        product().transpose([0, 2, 1, 3]).reshape([0, 0, 16]),
        paddle.matmul(heads(linear(x.flatten(2), 8)), heads(linear(x.flatten(2), 8)), False, True),
        op("matmul", {"X": linear(x, 3).sin() * 3, "Y": linear(x, 2)}, transpose_X=True, alpha=0.5),
    ]


def residuals(x):
    signed, unsigned = conv(x), F.relu(conv(x))
    return [
        conv(conv(conv(x)) + signed),
        conv(F.relu(conv(conv(x)) + conv(F.tanh(x)))),
        conv(F.relu(conv(unsigned) + unsigned)),
        conv(conv(x, bias=False) + F.relu(conv(x))),
    ]


def elementwise(x):
    def both():
        return F.max_pool2d(conv(x), 1), F.max_pool2d(conv(x), 1)

    return [
        F.relu(paddle.add(*both())),
        paddle.subtract(*both()) * 0.5,
        paddle.multiply(*both()).unsqueeze([1]),
        F.hardswish(paddle.multiply(*both())),
        paddle.add(*both()) * 2,
        paddle.multiply(*both()) * 2,
        (conv(x) / (F.sigmoid(x) + 1)) * 2,
    ]


def shared_filter(x):
    shared = weight(4, 4, 1, 1)
    return [norm(F.conv2d(x, shared)), F.conv2d(x.sin(), shared)]


def quantised(x):
    """The rows of its last weight differ much in size, which spoils Paddle's int8 scales."""

    def pair(x, peak):
        inputs = {"X": x, "Scale": parameter([peak]), "ZeroPoint": parameter([0])}
        attrs = {"quant_axis": -1, "bit_length": 8, "round_type": 0}
        levels = op("quantize_linear", inputs, "Y", **attrs)
        return op("dequantize_linear", inputs | {"X": levels}, "Y", **attrs)

    rows = np.random.default_rng(1).normal(size=(96, 8)) * np.geomspace(1, 0.01, 96)[:, None]
    hidden = conv(F.relu(conv(pair(x, 5)))).flatten(1)
    return [F.linear(pair(hidden, 6.5), parameter(rows), weight(8)).tanh()]


def sequence(x):
    return op("lod_reset", x.reshape([8, 24]), target_lod=[0, 8])


def projected(x, size, bias):
    out = op("mul", {"X": x, "Y": weight(x.shape[1], size)})
    return op("elementwise_add", {"X": out, "Y": weight(size)}, axis=1) if bias else out


def gru(x, bias=False, **attrs):
    inputs = {"Input": projected(x, 9, bias), "Weight": weight(3, 9), "Bias": weight(1, 9)}
    return op("gru", inputs, "Hidden BatchGate BatchResetHiddenPrev BatchHidden", **attrs)


def lstm(x, bias, use_peepholes, **attrs):
    inputs = {"Input": projected(x, 12, bias), "Weight": weight(3, 12)}
    inputs["Bias"] = weight(1, 21 if use_peepholes else 12)
    results = "Hidden Cell BatchGate BatchCellPreAct"
    return op("lstm", inputs, results, use_peepholes=use_peepholes, **attrs)


def both_ways(x):
    return op("concat", {"X": [gru(x), gru(x, is_reverse=True)]}, axis=1)


def conversions(x):
    def convert(kind, x, **attrs):
        return op(kind, {"Input": x}, "Output", use_mkldnn=True, **attrs)

    def there_and_back(is_signed, shift=0.0):
        levels = convert("quantize", x, Scale=60.0, is_negative_input=is_signed)
        attrs = {"Scale_in": 60.0, "Scale_out": 97.3, "Shift_in": 0.0, "Shift_out": shift}
        levels = convert("requantize", levels, **attrs)
        return convert("dequantize", levels, Scale=97.3)

    return [
        there_and_back(True),
        there_and_back(False),
        there_and_back(True, 128.0),
        x * weight(6),
    ]


def multi_gru(x):
    """The passes refuse to make this op, and `fused_conv3d`, from what Paddle 2.6.2 exports."""
    inputs = {"X": x, "WeightX": [weight(rows, 9) for rows in (24, 24, 6, 6)]}
    inputs |= {
        "WeightH": [weight(3, 9) for _ in range(4)],
        "Bias": [weight(1, 9) for _ in range(4)],
    }
    return op("multi_gru", inputs, "Hidden", layers=2, use_mkldnn=True)


def fused_conv3d(x):
    inputs = {"Input": x.unsqueeze(1), "Filter": weight(2, 1, 2, 2, 2), "Bias": weight(2)}
    window = {"strides": [1, 1, 1], "paddings": [0, 0, 0], "dilations": [1, 1, 1]}
    return op("fused_conv3d", inputs, "Output", fuse_activation="relu", use_mkldnn=True, **window)


ACTIVATIONS = [
    F.relu, F.relu6, F.hardswish, F.hardsigmoid, F.swish, F.mish, F.gelu, F.sigmoid, paddle.tanh,
    paddle.abs, lambda x: F.gelu(x, True), lambda x: F.leaky_relu(x, 0.3),
    lambda x: paddle.clip(x, -0.2, 0.4),
]  # fmt: skip

# fmt: off
CASES = {
    "conv": lambda x: [
        conv(F.relu(norm(conv(x, 6, 3, bias=False)))), norm(conv(x, 4, 3, groups=4)),
        conv(conv(x, 4, 3, groups=2, bias=False), bias=False),
        op("affine_channel", {"X": conv(x, bias=False), "Scale": weight(4), "Bias": weight(4)},
           data_layout="NCHW")],
    "conv_activations": lambda x: [conv(each(conv(x)), 1) for each in ACTIVATIONS],
    "shared_filter": shared_filter,
    "quantised": quantised,
    "conv3d": lambda x: [F.relu(biased(F.conv3d(x.unsqueeze(1), weight(2, 1, 2, 2, 2))))],
    "residuals": residuals,
    "deconv": lambda x: [F.relu(biased(deconv(x))), norm(deconv(x)), norm(biased(deconv(x)))],
    "fc": lambda x: [
        linear(F.relu(linear(x.flatten(1), 5)), 3), linear(F.gelu(linear(x.flatten(2), 5)), 3),
        linear(x, 3) * 0.5, linear(x.flatten(2), 6).reshape([2, 4, 2, 3]),
        linear(F.relu6(linear(x, 4)), 2), paddle.matmul(x.flatten(1), weight(96, 2))],
    "repeated_fc": lambda x: [
        F.relu(linear(F.relu(linear(F.relu(linear(x.flatten(1), 5)), 4)), 3))],
    "padded_fc": padded_fc,
    "squares": squares,
    "products": products,
    "elementwise": elementwise,
    "elementwise_axis": lambda x: [
        F.tanh(op("elementwise_mul", {"X": x, "Y": weight(4)}, axis=1)),
        op("elementwise_sub", {"X": weight(4), "Y": x}, axis=1) * 2, biased(F.relu(x))],
    "transposes": lambda x: [
        conv(x, 1).squeeze(1).transpose([0, 2, 1]), conv(x).transpose([0, 2, 3, 1]).unsqueeze([1]),
        conv(x).transpose([0, 2, 3, 1]).reshape([0, -1, 4]), conv(conv(x).transpose([0, 2, 1, 3]))],
    "moves": lambda x: [
        conv(paddle.concat([F.relu(conv(x)), F.relu(conv(x))], 1)),
        conv(F.relu(paddle.concat([conv(x), conv(x)], 1))), conv(conv(x)[:, 1:3]),
        conv(paddle.split(conv(x), 2, 1)[1]), conv(conv(x).reshape([0, 2, 8, 6])),
        conv(F.interpolate(conv(x), scale_factor=2), 1)],
    "pools": lambda x: [
        conv(F.max_pool2d(conv(x), 2)), conv(F.avg_pool2d(F.relu(conv(x)), 3, 2, 1)),
        conv(F.adaptive_avg_pool2d(conv(x), 1))],
    "others": lambda x: [
        paddle.tanh(F.softplus(x, 2)), F.relu(norm(x)), F.dropout(x, 0.25, None, False,
        "downscale_in_infer") + 1, F.softmax(conv(x), 1), paddle.add_n([conv(x), conv(x)]),
        x.reshape([-1, 2, 2, 4, 6]).transpose([0, 2, 1, 3, 4]).reshape([-1, 4, 4, 6])],
    "spelled_out_norm": spelled_out_norm,
    "packed_attention": packed_attention,
    "transformer": transformer,
    "gru": lambda x: [gru(sequence(x), True), gru(sequence(x), is_reverse=True, origin_mode=True)],
    "lstm": lambda x: [
        lstm(sequence(x), True, False), lstm(sequence(x), False, False, is_reverse=True)],
    "peepholes": lambda x: [lstm(sequence(x), False, True)],
    "multi_gru": lambda x: [multi_gru(sequence(x))],
    "stacked_gru": lambda x: [both_ways(both_ways(sequence(x)))],
    "conversions": conversions,
    "fused_conv3d": lambda x: [fused_conv3d(x)],
}
# fmt: on


def calibrated(program, executor):
    """Note each result's largest magnitude on its op, as Paddle's quantisation tools do."""
    block = program.global_block()
    results = {}
    for each in block.ops:
        slots = [slot for slot in ("Out", "Output", "Y") if slot in each.output_names]
        if slots and block.var(each.output(slots[0])[0]).dtype == paddle.float32:
            results[each] = each.output(slots[0])
    names = [name for group in results.values() for name in group]
    found = dict(
        zip(names, executor.run(program.clone(), {"x": X}, names, return_numpy=False), strict=True)
    )
    for each, group in results.items():
        each._set_attr("quantization_type", "post_training_abs_max")
        each._set_attr(
            "out_threshold",
            HEADROOM * float(max(np.abs(np.array(found[name])).max() for name in group)),
        )


def save(name, prefix):
    executor = static.Executor(paddle.CPUPlace())
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup), paddle.utils.unique_name.guard():
        x = static.data("x", X.shape)
        outputs = CASES[name](paddle.assign(x))
    executor.run(startup)
    calibrated(main, executor)
    static.save_inference_model(prefix, [x], outputs, executor, program=main, clip_extra=False)


if __name__ == "__main__":
    paddle.enable_static()
    np.save(Path(sys.argv[1], "x.npy"), X)
    for case in CASES:
        save(case, str(Path(sys.argv[1], case)))
