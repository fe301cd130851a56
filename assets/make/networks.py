"""The example networks and their data. Runs under both Paddle 2.6 and 3.3."""

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional
from paddle.static import InputSpec
from sklearn.datasets import load_digits

SEED = 0
HELD_OUT = 297
IMAGE = InputSpec([None, 1, 8, 8], "float32", "image")


def digits():
    """Training and held-out (images, labels), with pixels from 0 to 1."""
    data = load_digits()
    order = np.random.RandomState(SEED).permutation(len(data.images))
    images = (data.images[order, None] / 16).astype("float32")
    labels = data.target[order].astype("int64")
    return (images[HELD_OUT:], labels[HELD_OUT:]), (images[:HELD_OUT], labels[:HELD_OUT])


class Classifier(nn.Layer):
    """Trains on `logits`, and is exported with a softmax."""

    def forward(self, image):
        return functional.softmax(self.logits(image))


class ConvBlock(nn.Layer):
    def __init__(self, channels_in, channels_out):
        super().__init__()
        self.conv = nn.Conv2D(channels_in, channels_out, 3, padding=1, bias_attr=False)
        self.norm = nn.BatchNorm2D(channels_out)
        self.relu = nn.ReLU()
        self.pool = nn.MaxPool2D(2)

    def forward(self, x):
        return self.pool(self.relu(self.norm(self.conv(x))))


class DigitsCNN(Classifier):
    def __init__(self):
        super().__init__()
        self.first = ConvBlock(1, 8)
        self.second = ConvBlock(8, 16)
        self.flatten = nn.Flatten()
        self.hidden = nn.Linear(64, 32)
        self.relu = nn.ReLU()
        self.dropout = nn.Dropout(0.2)
        self.classify = nn.Linear(32, 10)

    def logits(self, image):
        features = self.flatten(self.second(self.first(image)))
        return self.classify(self.dropout(self.relu(self.hidden(features))))


class SelfAttention(nn.Layer):
    """General-purpose code, whose options leave ops that do nothing at their defaults."""

    def __init__(self, width, heads, temperature=1.0):
        super().__init__()
        self.width, self.heads, self.temperature = width, heads, temperature
        self.query = nn.Linear(width, width, bias_attr=False)
        self.key = nn.Linear(width, width, bias_attr=False)
        self.value = nn.Linear(width, width, bias_attr=False)
        self.dropout = nn.Dropout(0.1)

    def by_head(self, x):
        return x.reshape([0, 0, self.heads, self.width // self.heads]).transpose([0, 2, 1, 3])

    def forward(self, x, memory=()):
        context = paddle.concat([*memory, x], axis=1)
        query = self.by_head(self.query(x) * (self.width // self.heads) ** -0.5)
        key, value = self.by_head(self.key(context)), self.by_head(self.value(context))
        scores = paddle.matmul(query, key.transpose([0, 1, 3, 2])) / self.temperature
        weights = self.dropout(functional.softmax(paddle.cast(scores, "float32")))
        return paddle.matmul(weights, value).transpose([0, 2, 1, 3]).reshape([0, 0, self.width])


class RowAttention(Classifier):
    """Reads a digit as eight tokens, one for each row of pixels."""

    def __init__(self, width=16):
        super().__init__()
        self.embed = nn.Linear(8, width, bias_attr=False)
        self.position = self.create_parameter([8, width])
        self.attention = SelfAttention(width, heads=2)
        self.classify = nn.Linear(8 * 2 * width, 10)

    def logits(self, image):
        rows = (image.reshape([0, 8, 8]) - 0.5) * 2.0
        tokens = self.embed(rows) + self.position
        features = paddle.concat([tokens, self.attention(tokens)], axis=2)
        return self.classify(functional.relu(features).flatten(1))


class FaultyCast(Classifier):
    """Reduces each pixel to one of four grey levels, by way of uint8, before classifying."""

    def __init__(self):
        super().__init__()
        self.classify = nn.Linear(64, 10)

    def logits(self, image):
        levels = (image * 3.0).astype("uint8")
        return self.classify(levels.astype("float32").flatten(1))


def export(network, prefix):
    network.eval()
    paddle.jit.save(paddle.jit.to_static(network, [IMAGE], full_graph=True), str(prefix))
