"""Record how the installed Paddle spells types, attributes and weights.

Run it under each release that writes another PIR version.
"""

import json
from pathlib import Path

import paddle

DTYPES = (
    *("bool", "int8", "uint8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)


class Spellings(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        values = paddle.to_tensor([[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]])
        for dtype in DTYPES:
            self.register_buffer(dtype + "_values", _named(values.astype(dtype), dtype))
        self.register_buffer("scalar", _named(paddle.to_tensor(2.5), "scalar"))

    def forward(self, x):
        special = [float("inf"), float("-inf"), float("nan")]
        return [
            *(paddle.assign(buffer) for buffer in self.buffers()),
            *(paddle.full([1], number, "float32") for number in special),
            *(paddle.scale(x, 1.0, bias=number) for number in special),
            paddle.static.nn.cond(x.sum() > 0, lambda: x * 2, lambda: x - 1),
        ]


def _named(tensor, name):
    tensor.name = name
    return tensor


def main():
    prefix = Path(__file__).parent / "recorded" / f"paddle_{paddle.__version__.replace('.', '_')}"
    spec = [paddle.static.InputSpec([None, 3], "float32", "x")]
    paddle.jit.save(paddle.jit.to_static(Spellings(), spec, full_graph=True), str(prefix))
    prefix.with_suffix(".pdiparams.info").unlink(missing_ok=True)
    print(
        "PIR version", json.loads(prefix.with_suffix(".json").read_text())["base_code"]["version"]
    )


if __name__ == "__main__":
    main()
