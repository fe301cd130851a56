"""Exports a member of each `paddle.vision` family, an encoder and single ops, to a folder."""

import sys
from pathlib import Path

FAMILIES = [
    "LeNet",
    "alexnet",
    "densenet121",
    "googlenet",
    "inception_v3",
    "mobilenet_v1",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "resnet18",
    "resnext50_32x4d",
    "shufflenet_v2_x0_25",
    "squeezenet1_1",
    "vgg11",
    "TransformerEncoder",
]
# Single ops as Paddle's own API builds them, with the types that it infers.
CALLS = {
    "activations": lambda p, F, x: [
        f(x) for f in (F.elu, F.mish, F.softplus, F.log_softmax, F.leaky_relu, F.silu, F.gelu)
    ],
    "arithmetic": lambda p, F, x: [p.exp(x), p.sqrt(x), p.round(x), x / x, p.add_n([x, x]), -x],
    "in_place": lambda p, F, x: [
        getattr(p._C_ops, f"{name}_")(x + x) for name in ("abs", "exp", "sqrt", "tanh", "sigmoid")
    ],
    "in_place_with_attributes": lambda p, F, x: [
        p._C_ops.elu_(x + x, 1.0),
        p._C_ops.flatten_(x + x, 1, 2),
        p._C_ops.leaky_relu_(x + x, 0.5),
        p._C_ops.round_(x + x, 0),
        p._C_ops.cast_(x + x, p.float32),
        p._C_ops.divide_(x + x, x),
    ],
    "reductions": lambda p, F, x: [x.max(1), x.min(), x.mean([2, 3]), x.sum(), x.sum([1, -1])],
    "sum_to_float64": lambda p, F, x: x.sum(1, dtype="float64"),
    "sum_on_tensor_axis": lambda p, F, x: p.sum(x, p.full([1], 1, "int64")),
    "pads": lambda p, F, x: [F.pad(x, [1] * 8), F.pad(x, [1] * 4, "reflect")],
    "norms": lambda p, F, x: [
        p.nn.BatchNorm2D(4)(x),
        p.nn.GroupNorm(2, 4)(x),
        p.nn.LayerNorm([6, 6])(x),
        F.local_response_norm(x, 3),
    ],
    "conv3d": lambda p, F, x: p.nn.Conv3D(1, 2, 3)(x.unsqueeze(1)),
    "conv_same": lambda p, F, x: p.nn.Conv2D(4, 2, 3, 2, "SAME", bias_attr=False)(x),
    "conv_transposed": lambda p, F, x: p.nn.Conv2DTranspose(4, 2, 3, 2)(x, output_size=[14, 14]),
    "pools": lambda p, F, x: [
        F.avg_pool2d(x, 3, 2, "SAME"),
        F.max_pool2d(x, 4, 3, ceil_mode=True),
        F.adaptive_avg_pool2d(x, 2),
    ],
    "resize": lambda p, F, x: F.interpolate(x, scale_factor=1.5, mode="bilinear"),
    "resize_to_tensor": lambda p, F, x: F.interpolate(x, p.shape(x)[2:], mode="bilinear"),
    "resize_to_list": lambda p, F, x: F.interpolate(x, [8, p.shape(x)[0]], mode="bilinear"),
    "resize_to_fulls": lambda p, F, x: F.interpolate(
        x, [p.full([], 8, "int32"), 9], mode="bilinear"
    ),
    "squeezes": lambda p, F, x: [x[:, :1].squeeze(), x[:, :1].squeeze(1), x.squeeze(0)],
    "slices": lambda p, F, x: [x[0], x[-1], x[:, -1], x[:, :-1], x[1:, 2:], x[: p.shape(x)[0]]],
    "reshapes": lambda p, F, x: [
        x.reshape([0, -1]),
        x.reshape([-1, 6]),
        x.reshape(p.shape(x)),
        x.reshape([p.shape(x)[0], 24, 6]),
    ],
    "splits": lambda p, F, x: [*p.split(x, 2, 1), *p.split(x, [1, -1], 1), *p.unbind(x, 1)],
    "random": lambda p, F, x: [x + p.randn([6]), F.dropout(x), F.dropout2d(x, training=False)],
    "prior_box": lambda p, F, x: p.vision.ops.prior_box(x, x, [2.0]),
    "attention": lambda p, F, x: F.softmax(p.matmul(x, x, transpose_y=True) * 0.5) @ x,
    "linear": lambda p, F, x: F.gelu(p.nn.Linear(6, 3)(x)) + p.nn.PReLU(4)(x)[..., :3],
}
_SHAPES = {"LeNet": [None, 1, 28, 28], "inception_v3": [None, 3, 299, 299]}


def _between_relus(paddle, call):
    """A relu on each side keeps the op from being an orphan."""
    relu = paddle.nn.functional.relu

    def model(x):
        result = call(paddle, paddle.nn.functional, relu(x))
        parts = result if isinstance(result, list | tuple) else [result]
        return [relu(paddle.cast(part, "float32")) for part in parts]

    model.eval = lambda: None
    return model


def export(name, folder):
    """Only the program is written: the passes read no weights of a float model."""
    import paddle

    paddle.enable_static()
    program = paddle.static.Program()
    with paddle.static.program_guard(program, paddle.static.Program()):
        if name in CALLS:
            model, shape = _between_relus(paddle, CALLS[name]), [None, 4, 6, 6]
        elif name == "TransformerEncoder":
            model = paddle.nn.TransformerEncoder(paddle.nn.TransformerEncoderLayer(32, 4, 64), 2)
            shape = [None, None, 32]
        else:
            model, shape = getattr(paddle.vision.models, name)(), [None, 3, 224, 224]
        model.eval()
        outputs = model(paddle.static.data("x", _SHAPES.get(name, shape)))
        for column, output in enumerate(
            outputs if isinstance(outputs, list | tuple) else [outputs]
        ):
            paddle._pir_ops.fetch(output, f"output_{column}", column)
    paddle.base.core.serialize_pir_program(program, str(folder / f"{name}.json"))


if __name__ == "__main__":
    for family in [*FAMILIES, *CALLS]:
        export(family, Path(sys.argv[1]))
