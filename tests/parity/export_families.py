"""Exports a small member of each `paddle.vision` family, and a TransformerEncoder, to a folder."""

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
_SHAPES = {"LeNet": [None, 1, 28, 28], "inception_v3": [None, 3, 299, 299]}


def export(name, folder):
    """Only the program is written: the passes read no weights of a float model."""
    import paddle

    paddle.enable_static()
    program = paddle.static.Program()
    with paddle.static.program_guard(program, paddle.static.Program()):
        if name == "TransformerEncoder":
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
    for family in FAMILIES:
        export(family, Path(sys.argv[1]))
