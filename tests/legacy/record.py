"""Record small legacy programs, and what Paddle 2.6.2 computes for them.

PADDLE_26_PYTHON tests/legacy/record.py
"""

import zlib  # noqa: F401  (Paddle 2.6.2 crashes unless this is loaded first)

# isort: split
import tempfile
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn, static
from paddle.base.proto import framework_pb2

X = np.random.default_rng(0).normal(size=(2, 4, 3, 5)).astype("float32")
UNARY = (
    "relu sigmoid logsigmoid tanh tanh_shrink softsign silu erf exp expm1 square sin cos tan sinh "
    "cosh atan reciprocal ceil floor abs sign round relu6 swish hard_swish hard_sigmoid "
    "hard_shrink softshrink brelu leaky_relu elu celu selu stanh thresholded_relu softplus gelu "
    "mish softmax log_softmax mean isnan_v2 isinf_v2 isfinite_v2 assign fill_zeros_like"
)


def op(type_, inputs, outputs="Out", /, count=1, **attrs):
    """The variables in the first output slot of a new op."""
    block = static.default_main_program().current_block()
    first, *rest = outputs.split()
    slots = {first: [block.create_var(dtype="float32") for _ in range(count)]}
    slots |= {slot: [block.create_var(dtype="float32")] for slot in rest}
    inputs = inputs if isinstance(inputs, dict) else {"X": inputs}
    block.append_op(type=type_, inputs=inputs, outputs=slots, attrs=attrs)
    return slots[first] if count > 1 else slots[first][0]


def weight(*shape, low=-1.0):
    values = np.random.default_rng(sum(shape)).uniform(low, 1, shape).astype("float32")
    return static.create_parameter(
        shape, "float32", default_initializer=nn.initializer.Assign(values)
    )


def positive(*shape):
    return weight(*shape, low=0.5)


def ints(*values, dtype="int32"):
    return paddle.assign(np.array(values, dtype))


def ids(x):
    return paddle.argmax(x, 3, keepdim=True)


def loop(x):
    def body(i, total):
        return i + 1, static.nn.cond(i % 2 == 0, lambda: total * 2, lambda: total - x)

    return static.nn.while_loop(lambda i, _: i < 5, body, [paddle.zeros([1], "int64"), x + 1])


def arrays(x):
    array = paddle.tensor.create_array("float32")

    def body(i, array):
        paddle.tensor.array_write(x * i.astype("float32"), i, array)
        return i + 1, array

    _, array = static.nn.while_loop(lambda i, _: i < 3, body, [paddle.zeros([1], "int64"), array])
    joined = paddle.tensor.manipulation.tensor_array_to_tensor(array, 1)[0]
    return [paddle.tensor.array_read(array, ints(2, dtype="int64")), joined]


def reassigned(x):
    y = x * 2
    before = y + 1
    block = static.default_main_program().current_block()
    for type_, attrs in [("scale", {"bias": 1.0}), ("relu", {}), ("softmax", {}), ("sqrt", {})]:
        block.append_op(type=type_, inputs={"X": before}, outputs={"Out": before}, attrs=attrs)
    paddle.assign(paddle.tanh(y), y)
    return [before, y * before]


def batch_norm(x):
    mean, variance = weight(4), positive(4)
    block = static.default_main_program().current_block()
    results = []
    for source in (x, x * 2):
        made = {s: block.create_var(dtype="float32") for s in ("Y", "SavedMean", "SavedVariance")}
        block.append_op(
            type="batch_norm",
            inputs={"X": source, "Mean": mean, "Variance": variance, "Scale": weight(4),
                    "Bias": weight(4)},
            outputs={**made, "MeanOut": mean, "VarianceOut": variance},
            attrs={"is_test": True, "epsilon": 0.0005},
        )  # fmt: skip
        results.append(made["Y"])
    return results


def fake_quantisers(x):
    calibrated = {"X": x, "InScale": positive(1)}
    return [
        op("fake_quantize_abs_max", x, "Out OutScale", bit_length=4),
        op("fake_quantize_dequantize_abs_max", x, "Out OutScale"),
        op("fake_channel_wise_quantize_dequantize_abs_max", x, "Out OutScale"),
        op("fake_quantize_moving_average_abs_max", calibrated, "Out OutScale", is_test=True),
        op("fake_quantize_dequantize_moving_average_abs_max", calibrated, "Out OutScale",
           is_test=True),
        op("fake_quantize_range_abs_max", calibrated, "Out OutScale", is_test=True),
        op("fake_dequantize_max_abs", {"X": x, "Scale": positive(1)}, max_range=127.0),
        op("fake_channel_wise_dequantize_max_abs", {"X": x, "Scales": [positive(4)]},
           quant_bits=[8], quant_axis=1),
        op("moving_average_abs_max_scale", x, "Out OutScale", is_test=True),
    ]  # fmt: skip


def stored_scales(x):
    block = static.default_main_program().current_block()
    levels, scale = block.create_var(dtype="float32"), positive(4)
    attrs = {"quant_axis": 1, "bit_length": 6, "is_test": True}
    outputs = {"Out": levels, "OutScale": scale}
    block.append_op(
        type="fake_channel_wise_quantize_abs_max", inputs={"X": x}, outputs=outputs, attrs=attrs
    )
    return [levels, scale * 2]


def linear_quantisers(x):
    rest = {"Scale": positive(4), "ZeroPoint": paddle.zeros([4])}
    levels = op("quantize_linear", {"X": x, **rest}, "Y", quant_axis=1, bit_length=6)
    return [levels, op("dequantize_linear", {"X": levels, **rest}, "Y", quant_axis=1, bit_length=6)]


def resized(x, version, scales):
    return [
        op(f"{method}_interp{version}", inputs, interp_method=method, align_corners=False,
           align_mode=0, **attrs)
        for method in ("nearest", "bilinear")
        for inputs, attrs in [
            *[(x, {"scale": scale}) for scale in scales],
            (x, {"out_h": 4, "out_w": 7}),
            ({"X": x, "OutSize": ints(5, 6)}, {}),
            ({"X": x, "SizeTensor": [ints(2), ints(9)]}, {}),
        ]
    ]  # fmt: skip


def written(x):
    row = paddle.shape(x)[0] - 1
    return [static.setitem(x * 1, (slice(None), 1), 3.0), static.setitem(x * 1, row, x[0] * 2)]


def evaluated(layer):
    layer.eval()
    return layer


# fmt: off
CASES = {
    "unary": lambda x: [op(name, x) for name in UNARY.split()],
    "positive_unary": lambda x: [op(name, F.sigmoid(x)) for name in
        ("log", "log2", "log10", "log1p", "sqrt", "rsqrt", "asin", "acos")],
    "activation_settings": lambda x: [
        F.leaky_relu(x, 0.3), F.softshrink(x, 0.2), F.hardtanh(x, -0.5, 0.7), F.gelu(x, True),
        F.softplus(x, 2, 1), F.prelu(x, weight(4)), F.maxout(x, 2), F.softmax(x, 1), x**2,
        paddle.clip(x, -0.2, 0.4), paddle.clip(x, max=positive(1)), paddle.trunc(x * 3),
        paddle.scale(x, 2.0, 1.0, False), paddle.scale(x, positive(1)),
        paddle.increment(x.sum().reshape([1]), 2.0)],
    "elementwise_axis": lambda x: [
        op(f"elementwise_{name}", {"X": x.abs(), "Y": positive(*shape)}, axis=axis)
        for name in ("add", "sub", "mul", "div", "max", "min", "pow")
        for shape, axis in [((4,), 1), ((4, 3), 1), ((5,), -1)]
    ] + [op("elementwise_sub", {"X": x.mean([2, 3]), "Y": x}, axis=0)],
    "logic": lambda x: [
        x > 0, x >= 0, x < 1, x <= 1, x != 0, ids(x) == 1, ids(x) % 2, ids(x) // 2,
        paddle.logical_xor(x > 0, x < 1), paddle.logical_or(x > 1, x < 0), ~(x > 0),
        paddle.where(x > 0, x, x * 3), paddle.add_n([x, x * x]), paddle.fmax(x, -x)],
    "mul": lambda x: [
        op("mul", {"X": x, "Y": weight(60, 3)}),
        op("mul", {"X": x, "Y": weight(15, 3)}, x_num_col_dims=2),
        op("mul", {"X": x, "Y": weight(3, 5, 2, 3)}, x_num_col_dims=2, y_num_col_dims=2)],
    "matmul": lambda x: [
        op("matmul", {"X": x, "Y": x}, transpose_Y=True, alpha=0.25),
        op("matmul", {"X": x, "Y": weight(3, 2)}, transpose_X=True),
        paddle.matmul(x, x, True), paddle.bmm(x[0], weight(4, 5, 2)),
        paddle.addmm(weight(3, 2), x[0, 0], weight(5, 2), 0.5, 2.0)],
    "einsum": lambda x: [paddle.einsum("abcd,abed->abce", x, x)],
    "reduce": lambda x: [
        op(f"reduce_{name}", x, **attrs) for name in ("sum", "mean", "max", "min", "prod")
        for attrs in ({"dim": [1, -1]}, {"dim": [2], "keep_dim": True}, {"reduce_all": True})
    ] + [paddle.any(x > 1, 1), paddle.all(x < 1, -1), paddle.sum(x > 0, 1),
         paddle.sum(x, ints(1, 2)), paddle.logsumexp(x, 1), paddle.norm(x, 2, 1),
         paddle.amax(x), paddle.amin(x, [1, 2])],
    "order": lambda x: [
        paddle.cumsum(x, 2), paddle.argmin(x), *paddle.topk(x, 2, 1, False),
        paddle.argsort(x, 1, True), op("top_k", x, "Out Indices", k=2)],
    "xshape": lambda x: [
        op("reshape2", x, "Out XShape", shape=[0, -1, 5]),
        op("reshape2", {"X": x, "Shape": ints(8, 15)}, "Out XShape", shape=[8, 15]),
        x.reshape([paddle.shape(x)[0], 6, -1]), x.transpose([0, 2, 3, 1]), x[:, :1].squeeze(1),
        x.unsqueeze([0, 2]), x.unsqueeze([ints(1)]), x.flatten(1, 2)],
    "flatten2": lambda x: [op("flatten2", x, "Out XShape", axis=axis) for axis in range(4)],
    "join_and_split": lambda x: [
        paddle.concat([x, x * 2], 1), paddle.concat([x, x], ints(2)), paddle.stack([x, -x], 2),
        *paddle.split(x, 2, 1), *paddle.split(x, [2, -1], 3), *paddle.unstack(x, 2),
        *paddle.unbind(x, 1), *paddle.meshgrid(weight(2), weight(3))],
    "repeat": lambda x: [
        paddle.tile(x, [1, 2, 1, 1]), x[:, :1].expand([paddle.shape(x)[0], 2, 3, 5]),
        paddle.expand_as(weight(3, 1), weight(2, 3, 4)), paddle.flip(x, [1, 3]),
        paddle.roll(x, 2, 3), paddle.repeat_interleave(x, 2, 1), paddle.tril(x, 1), paddle.triu(x)],
    "expand": lambda x: [op("expand", x, expand_times=[1, 2, 1, 2])],
    "pad": lambda x: [
        F.pad(x, [1, 2, 0, 1], "reflect"), F.pad(x, [0, 0, 1, 0, 0, 1, 2, 0], value=2.0)],
    "shuffle": lambda x: [
        F.pixel_unshuffle(F.pixel_shuffle(x, 2) * 2, 2), F.channel_shuffle(x, 2), F.unfold(x, 2),
        op("shuffle_channel", x, group=2)],
    "slice": lambda x: [
        x[:, 1:3, -1], x[:, ::2, :, ::-1], x[:, 1, ::2], x[: paddle.shape(x)[0] - 1],
        paddle.slice(x, [1, 2], ints(1, 0), ints(3, 2)), paddle.numel(x)],
    "gather": lambda x: [
        paddle.gather(x, ints(2, 0), 1), paddle.gather_nd(x, ints([0, 1], [1, 3])),
        paddle.index_select(x, ints(4, 1), 3), paddle.masked_select(x, x > 0),
        paddle.nonzero(x > 1), paddle.scatter(x[0], ints(3, 0), x[1, :2]),
        paddle.scatter_nd_add(x[0], ints([3], [3]), x[1, :2]),
        op("take_along_axis", {"Input": x, "Index": ids(x)}, "Result", Axis=3)],
    "set_value": written,
    "create": lambda x: [
        paddle.full([paddle.shape(x)[0], 2], 1.5), paddle.full([2], 2**40 + 1, "int64"),
        paddle.full([2, 2], positive(1)), paddle.full_like(x, 3, "int32"),
        paddle.arange(1, paddle.shape(x)[0] * 4, 2), paddle.linspace(0, 1, 4), paddle.eye(2, 3),
        F.one_hot(ids(x), 5), F.sequence_mask(ints(1, 3), 4),
        op("fill_constant_batch_size_like", {"Input": x}, shape=[-1, 3], value=2.0, dtype=5)],
    "lookup_table": lambda x: [
        op("lookup_table", {"Ids": ids(x), "W": weight(5, 2)}, padding_idx=1),
        F.embedding(ids(x), weight(5, 3), 2)],
    "convolution": lambda x: [
        F.conv2d(x, weight(2, 4, 2, 2), weight(2), 2, "SAME"),
        F.conv2d(x, weight(4, 1, 3, 3), padding=[1, 0, 2, 1], groups=4),
        F.conv2d(x, weight(2, 5, 2, 2), dilation=2, data_format="NHWC"),
        F.conv2d_transpose(x, weight(4, 2, 2, 2), stride=2, output_padding=1),
        F.conv3d(x.unsqueeze(1), weight(2, 1, 2, 2, 2)),
        F.conv3d_transpose(x.unsqueeze(1), weight(1, 2, 2, 2, 2))],
    "pool": lambda x: [
        F.max_pool2d(x, 2, ceil_mode=True), F.avg_pool2d(x, 3, 1, 1, exclusive=False),
        F.adaptive_avg_pool2d(x, 2), F.adaptive_max_pool2d(x, 2), F.avg_pool3d(x.unsqueeze(1), 2),
        op("pool2d", x, pooling_type="max", ksize=[1, 1], global_pooling=True)],
    "batch_norm": batch_norm,
    "normalise": lambda x: [
        nn.LayerNorm([3, 5])(x), nn.GroupNorm(2, 4)(x), nn.InstanceNorm2D(4)(x), F.normalize(x),
        op("norm", x, "Out Norm", axis=1), op("lrn", x, "Out MidOut", n=3, alpha=0.1),
        op("affine_channel", {"X": x, "Scale": weight(5), "Bias": positive(5)}),
        op("affine_channel", {"X": x, "Scale": weight(4), "Bias": weight(4)}, data_layout="NCHW")],
    "dropout": lambda x: [op("dropout", x, "Out Mask", dropout_prob=0.25, is_test=True, **mode)
        for mode in ({}, {"dropout_implementation": "upscale_in_train"})],
    "interp_v1": lambda x: resized(x, "", [2.0, 1.5]),
    "interp_v2": lambda x: resized(x, "_v2", [[2.0, 1.5]]),
    "grid_sample": lambda x: [F.grid_sample(x, paddle.tanh(x[..., :2]))],
    "lstm": lambda x: [evaluated(nn.LSTM(5, 3, 2, "bidirect"))(x[:, 0])[0]],
    "transformer": lambda x: [evaluated(nn.TransformerEncoderLayer(4, 2, 6))(x[:, :, 0, :4])],
    "fake_quantisers": fake_quantisers,
    "linear_quantisers": linear_quantisers,
    "stored_scales": stored_scales,
    "first_versions": lambda x: [
        op("reshape", x, shape=[0, -1]), op("transpose", x, axis=[0, 2, 1, 3]),
        op("pow", x, factor=3.0)],
    "other_interp": lambda x: [
        op(f"{method}_interp{version}", source, interp_method=method, out_d=2, out_h=4, out_w=7)
        for method, source in [("bicubic", x), ("linear", x[:, 0]), ("trilinear", x.unsqueeze(1))]
        for version in ("", "_v2")],
    "rarer": lambda x: [
        ids(x) & (ids(x) + 1), ids(x) | (ids(x) + 1), ids(x) ^ (ids(x) + 2), paddle.fmin(x, -x),
        paddle.logical_and(x > 0, x < 1), paddle.dot(x[0, 0], x[1, 1]),
        *paddle.broadcast_tensors([weight(3, 1), weight(1, 2)]),
        F.conv2d_transpose(x, weight(4, 1, 2, 2), groups=4),
        paddle.index_sample(x[0, 0], ints([1], [0], [4])),
        op("put_along_axis", {"Input": x, "Index": ids(x), "Value": x[..., :1]}, "Result", Axis=3,
           Reduce="add"),
        op("fc", {"Input": x, "W": weight(15, 2), "Bias": weight(2)}, in_num_col_dims=2)],
    "reassigned": reassigned,
    "branch": lambda x: [static.nn.cond(x.sum() > limit, lambda: x * 2, lambda: x[:, :2] - 1)
        for limit in (-1000, 1000)],
    "loop": loop,
    "arrays": arrays,
}
# fmt: on


def record(build, folder, **saving):
    executor = static.Executor(paddle.CPUPlace())
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup), paddle.utils.unique_name.guard():
        x = static.data("x", [-1, *X.shape[1:]])
        outputs = list(build(x))
    executor.run(startup)
    static.save_inference_model(str(folder / "m"), [x], outputs, executor, program=main, **saving)
    program, _, fetches = static.load_inference_model(str(folder / "m"), executor)
    tensors = executor.run(program, {"x": X}, fetches, return_numpy=False)
    found = {f"out{i:02}": np.array(tensor) for i, tensor in enumerate(tensors)}
    message = framework_pb2.ProgramDesc.FromString((folder / "m.pdmodel").read_bytes())
    for each in (each for block in message.blocks for each in block.ops):
        for attr in [attr for attr in each.attrs if attr.name == "op_callstack"]:
            each.attrs.remove(attr)
    (folder / "m.pdmodel").write_bytes(message.SerializeToString())
    files = {path.suffix: np.frombuffer(path.read_bytes(), "uint8") for path in folder.iterdir()}
    return found | files


if __name__ == "__main__":
    paddle.enable_static()
    paddle.seed(0)
    recorded = {"x": X}
    for name, build in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            recorded |= {f"{name}/{k}": v for k, v in record(build, Path(folder)).items()}
    np.savez_compressed(Path(__file__).with_name("recorded.npz"), **recorded)
