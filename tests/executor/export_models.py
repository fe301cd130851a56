"""Export models with Paddle, each beside its feeds and Paddle's own outputs.

python -m tests.executor.export_models FOLDER NAME...
"""

import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import nn


class Encoder(nn.Layer):
    """Embeddings, a padding mask and an encoder, as in BERT."""

    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(50, 16, padding_idx=0), nn.Embedding(20, 16)
        layer = nn.TransformerEncoderLayer(16, 4, 32, activation="gelu")
        self.encoder = nn.TransformerEncoder(layer, 2)

    def forward(self, ids):
        positions = paddle.cumsum(paddle.ones_like(ids), -1) - 1
        mask = (ids != 0).unsqueeze([1, 2])
        return self.encoder(self.words(ids) + self.positions(positions), mask)[:, 0]


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.transformer = nn.Transformer(16, 4, 1, 1, 32)

    def forward(self, x):
        mask = self.transformer.generate_square_subsequent_mask(x.shape[1])
        return self.transformer(x, x, tgt_mask=mask)


def build(name):
    if name == "encoder":
        return Encoder(), paddle.randint(0, 50, [2, 9]) * (paddle.arange(9) < 7).astype("int64")
    if name == "transformer":
        return Translator(), paddle.randn([2, 5, 16])
    if name == "lstm":
        return nn.LSTM(6, 8, 2, direction="bidirect"), paddle.randn([2, 5, 6])
    model, _, size = name.partition("@")
    return getattr(paddle.vision.models, model)(), paddle.randn([1, 3, int(size), int(size)])


def export(name, folder):
    paddle.seed(0)
    model, x = build(name)
    model.eval()
    spec = paddle.static.InputSpec([None, *x.shape[1:]], x.dtype, "x")
    outputs = [output.numpy() for output in paddle.utils.flatten(model(x))]
    paddle.jit.save(model, str(folder / "inference"), [spec])
    np.savez(folder / "feeds.npz", x=x.numpy())
    np.savez(folder / "expected.npz", *outputs)


if __name__ == "__main__":
    for each in sys.argv[2:]:
        export(each, Path(sys.argv[1], each))
