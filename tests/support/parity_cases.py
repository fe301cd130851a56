"""Small named programs: the faults that users have reported, and Paddle's own quirks."""

from explorer.ir import TensorType
from tests.support.random_graphs_ops import Net, resized

SHAPE = (2, 4, 4, 4)


def program(body, shape=SHAPE):
    """A graph of `body(net, x)`, which gives one output or several."""
    net = Net()
    outputs = body(net, net.input("x", shape))
    return net.finish(*(outputs if isinstance(outputs, list | tuple) else [outputs]))


def relu(net, x):
    return net.op("relu", x)


def _shape_then_slice(net, x):
    batch = net.slice(net.shape_of(x, "shape"), 0, 0, 1)
    return net.op("multiply", relu(net, x), net.cast(net.op("add", batch, batch), "float32"))


def _repeated_concat(net, x):
    a, b = relu(net, x), net.op("sigmoid", x)
    return relu(net, net.concat([a, a, b]))


def _square(net, x):
    a = relu(net, x)
    return net.op("matmul", a, a)


def _split_and_join(through):
    def body(net, x):
        parts = net.split(relu(net, x), [1, 3], through)
        return net.concat([relu(net, part) for part in reversed(parts)])

    return body


def _mixed_users(net, x):
    a = relu(net, x)
    return net.op("sigmoid", a), net.op("tanh", a)


def _shared_part(net, x):
    part, _ = net.split(relu(net, x), [1, 3])
    return net.op("tanh", part), net.op("sin", part)


def _shared_part_packed(net, x):
    part, _ = net.split(relu(net, x), [1, 3])
    return net.op("tanh", net.concat([part, part]))


def _unread_pair(net, x):
    net.fake_quantise(x)
    return relu(net, x)


def _unread_scale(net, x):
    net.scale(net.input("unread", SHAPE), 1)
    return relu(net, x)


def _read_mask(mode):
    return lambda net, x: net.dropout(x, mode=mode).op.outputs


def _loop_variable_second(net, x):
    return net.loop(x, lambda v: relu(net, net.op("add", net.op("sin", v), v)))


def _biased_transposed_conv(net, x):
    attrs = {"strides": [1, 1], "paddings": [1, 1], "dilations": [1, 1], "output_padding": []}
    attrs |= {"groups": 1, "padding_algorithm": "EXPLICIT", "data_format": "NCHW"}
    operands = [x, net.parameter(4, 4, 3, 3), net.parameter(4), net.ints()]
    return relu(net, net.op("conv2d_transpose_bias", *operands, **attrs))


def _fusion_gru(net, x):
    rows = net.reshape(x, [32, 4])
    operands = [rows, None, net.parameter(4, 12), net.parameter(4, 12), net.parameter(1, 12)]
    attrs = {"activation": "tanh", "gate_activation": "sigmoid", "is_reverse": False}
    attrs |= {"use_seq": True, "origin_mode": False, "force_fp32_output": False}
    unset = TensorType("float32", ())
    types = [unset, resized(rows, 1, 12), unset, unset, rows.type]
    return relu(net, net.add("fusion_gru", operands, attrs, types).outputs[4])


def _flattened_matmul(net, x):
    weight = net.parameter(4, 4)
    return net.op("matmul_with_flatten", x, weight, x_num_col_dims=3, y_num_col_dims=1)


def _layer_norm_statistics(net, x):
    return [relu(net, value) for value in net.layer_norm(x)]


REPORTED = {
    "shape_then_slice": _shape_then_slice,
    "cast_from_int64": lambda net, x: relu(net, net.cast(net.cast(x, "int64"), "float32")),
    "repeated_concat": _repeated_concat,
    "square": _square,
    "split_and_join": _split_and_join("builtin.split"),
    "slice_and_join": _split_and_join("builtin.slice"),
    "nhwc_conv": lambda net, x: relu(net, net.conv(x, layout="NHWC")),
    "between_untyped": lambda net, x: net.op("sin", relu(net, net.op("tanh", x))),
    "mixed_users": _mixed_users,
    "loop_body": lambda net, x: net.loop(x, lambda v: net.op("sigmoid", relu(net, v))),
}
QUIRKS = {
    "bias_before_scale": lambda net, x: relu(net, net.scale(x, 2, bias=0.25, after=False)),
    "in_place_scale": lambda net, x: net.scale(relu(net, x), 2, after=False, name="scale_"),
    "shared_part": _shared_part,
    "shared_part_packed": _shared_part_packed,
    "cast_from_bfloat16": lambda net, x: net.cast(net.input("h", SHAPE, "bfloat16"), "float32"),
    "negative_perm": lambda net, x: net.transpose(x, [0, 2, 1, 3], [0, 1, -1, 2]),
    "unread_pair": _unread_pair,
    "unread_scale": _unread_scale,
    "mask_of_upscaled_dropout": _read_mask("upscale_in_train"),
    "mask_of_downscaled_dropout": _read_mask("downgrade_in_infer"),
    "training_dropout": lambda net, x: net.dropout(x, is_test=False),
    "biased_transposed_conv": _biased_transposed_conv,
    "fusion_gru": _fusion_gru,
    "flattened_matmul": _flattened_matmul,
    "layer_norm_statistics": _layer_norm_statistics,
    "loop_variable_second": _loop_variable_second,
}
CASES = REPORTED | QUIRKS

# The pass in which Paddle 3.3.1 crashes or throws.
PADDLE_FAILS = {
    "loop_body": "cpu_bfloat16_placement_pass",
    "in_place_scale": "cpu_bfloat16_pass",
    "shared_part_packed": "cpu_special_ops_bf16_pass",
    "negative_perm": "remove_redundant_transpose_pass",
    "unread_pair": "delete_quant_dequant_linear_op_pass",
}
