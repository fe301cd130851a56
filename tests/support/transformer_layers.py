"""The networks that `transformers.py` exports. Import this only in a child process."""

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional

WIDTH, HEADS, LAYERS, WORDS, POSITIONS = 32, 4, 2, 50, 16
HEAD = WIDTH // HEADS


def feed_forward():
    return nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH))


class VitBlock(nn.Layer):
    """One product makes the queries, keys and values, and each norm comes before its branch."""

    def __init__(self):
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.feed_forward = feed_forward()

    def forward(self, x):
        qkv = self.qkv(self.first_norm(x)).reshape([0, 0, 3, HEADS, HEAD])
        qkv = qkv.transpose([2, 0, 3, 1, 4])
        scores = paddle.matmul(qkv[0], qkv[1].transpose([0, 1, 3, 2])) * HEAD**-0.5
        mixed = paddle.matmul(functional.softmax(scores), qkv[2])
        x = x + self.out(mixed.transpose([0, 2, 1, 3]).reshape([0, 0, WIDTH]))
        return x + self.feed_forward(self.second_norm(x))


class Vit(nn.Layer):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2D(3, WIDTH, 4, stride=4)
        self.token = self.create_parameter([1, 1, WIDTH])
        self.positions = self.create_parameter([1, 17, WIDTH])
        self.blocks = nn.Sequential(*[VitBlock() for _ in range(LAYERS)])
        self.dropout, self.norm = nn.Dropout(0.1), nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, 10)

    def forward(self, image):
        x = self.patches(image).flatten(2).transpose([0, 2, 1])
        token = self.token.expand([paddle.shape(x)[0], -1, -1])
        x = self.dropout(paddle.concat([token, x], 1) + self.positions)
        return self.head(self.norm(self.blocks(x))[:, 0])


class BertBlock(nn.Layer):
    """Three products, the queries scaled first, and each norm after its branch."""

    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.feed_forward, self.dropout = feed_forward(), nn.Dropout(0.1)

    def split(self, x):
        return x.reshape([0, 0, HEADS, HEAD]).transpose([0, 2, 1, 3])

    def forward(self, x, mask):
        q, k, v = self.split(self.q(x)), self.split(self.k(x)), self.split(self.v(x))
        scores = paddle.matmul(q * HEAD**-0.5, k, transpose_y=True) + mask
        mixed = paddle.matmul(self.dropout(functional.softmax(scores)), v)
        mixed = mixed.transpose([0, 2, 1, 3]).reshape([0, 0, WIDTH])
        x = self.first_norm(x + self.dropout(self.out(mixed)))
        return self.second_norm(self.feed_forward(x) + x)


class Bert(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.segments = nn.Embedding(WORDS, WIDTH), nn.Embedding(2, WIDTH)
        self.positions, self.norm = nn.Embedding(POSITIONS, WIDTH), nn.LayerNorm(WIDTH)
        self.blocks = nn.LayerList([BertBlock() for _ in range(LAYERS)])
        self.pooler = nn.Linear(WIDTH, WIDTH)

    def forward(self, ids, segments):
        positions = paddle.cumsum(paddle.ones_like(ids), 1) - 1
        mask = ((ids == 0).astype("float32") * -1e4).unsqueeze([1, 2])
        x = self.norm(self.words(ids) + self.positions(positions) + self.segments(segments))
        for block in self.blocks:
            x = block(x, mask)
        return x, paddle.tanh(self.pooler(x[:, 0]))


class RmsNorm(nn.Layer):
    def __init__(self):
        super().__init__()
        self.weight = self.create_parameter([WIDTH], default_initializer=nn.initializer.Constant(1))

    def forward(self, x):
        return paddle.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * x * self.weight


def rotate(q, k, cos, sin, positions):
    """The rotary embedding, which pairs each head's first half with its second."""
    cos = paddle.gather_nd(cos.squeeze([0, 2]), positions.unsqueeze(-1)).unsqueeze(2)
    sin = paddle.gather_nd(sin.squeeze([0, 2]), positions.unsqueeze(-1)).unsqueeze(2)
    return _turn(q, cos, sin), _turn(k, cos, sin)


def _turn(x, cos, sin):
    first, second = x[..., : HEAD // 2], x[..., HEAD // 2 :]
    return x * cos + paddle.concat([-second, first], -1) * sin


def rotary_table(wave):
    rates = 10000.0 ** (-np.arange(0, HEAD, 2) / HEAD)
    angles = np.tile(np.outer(np.arange(POSITIONS), rates), 2).reshape(1, POSITIONS, 1, HEAD)
    return paddle.to_tensor(wave(angles), "float32")


class LlamaBlock(nn.Layer):
    """RMS norms, rotary positions and a gated feed-forward branch, with no biases."""

    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (_unbiased(WIDTH, WIDTH) for _ in range(4))
        self.gate, self.up = _unbiased(WIDTH, 2 * WIDTH), _unbiased(WIDTH, 2 * WIDTH)
        self.down = _unbiased(2 * WIDTH, WIDTH)
        self.first_norm, self.second_norm = RmsNorm(), RmsNorm()
        self.register_buffer("cos", rotary_table(np.cos))
        self.register_buffer("sin", rotary_table(np.sin))

    def split(self, x):
        return x.reshape([0, 0, HEADS, HEAD])

    def forward(self, x, positions, mask):
        normed = self.first_norm(x)
        q, k, v = self.split(self.q(normed)), self.split(self.k(normed)), self.split(self.v(normed))
        q, k = rotate(q, k, self.cos, self.sin, positions)
        scores = paddle.matmul(q.transpose([0, 2, 1, 3]) * HEAD**-0.5, k.transpose([0, 2, 3, 1]))
        mixed = paddle.matmul(functional.softmax(scores + mask), v.transpose([0, 2, 1, 3]))
        x = x + self.out(mixed.transpose([0, 2, 1, 3]).reshape([0, 0, WIDTH]))
        normed = self.second_norm(x)
        gate = self.gate(normed)
        return x + self.down(gate * functional.sigmoid(gate) * self.up(normed))


def _unbiased(inputs, outputs):
    return nn.Linear(inputs, outputs, bias_attr=False)


class Llama(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(WORDS, WIDTH), _unbiased(WIDTH, WORDS)
        self.blocks, self.norm = nn.LayerList([LlamaBlock() for _ in range(LAYERS)]), RmsNorm()

    def forward(self, ids):
        positions = paddle.cumsum(paddle.ones_like(ids), 1) - 1
        is_later = positions.unsqueeze([1, 2]) > positions.unsqueeze([1, 3])
        x, mask = self.words(ids), is_later.astype("float32") * -1e4
        for block in self.blocks:
            x = block(x, positions, mask)
        return self.head(self.norm(x))


def build(name, random):
    """The network, its feeds, and how many of each feed's leading sizes are dynamic."""
    ids = random.integers(1, WORDS, (2, 9))
    if name == "vit":
        return Vit(), {"image": random.standard_normal((2, 3, 16, 16), "float32")}, 1
    if name == "bert":
        ids[1, 6:] = 0
        return Bert(), {"ids": ids, "segments": random.integers(0, 2, ids.shape)}, 2
    if name == "llama":
        return Llama(), {"ids": ids}, 2
    raise ValueError(f"There is no network {name!r}.")


def save(name, prefix):
    paddle.seed(0)
    random = np.random.default_rng(0)
    model, feeds, dynamic = build(name, random)
    # Biases start at 0 and norms at 1, which would hide a pass that dropped or swapped them.
    for parameter in model.parameters():
        if parameter.ndim == 1:
            noise = 0.2 * random.standard_normal(parameter.shape, "float32")
            parameter.set_value(parameter.numpy() + noise)
    model.eval()
    outputs = paddle.utils.flatten(model(*map(paddle.to_tensor, feeds.values())))
    specs = [
        paddle.static.InputSpec([None] * dynamic + [*feed.shape[dynamic:]], feed.dtype.name, key)
        for key, feed in feeds.items()
    ]
    paddle.jit.save(model, str(prefix), specs)
    np.savez(prefix.parent / "feeds.npz", **feeds)
    np.savez(prefix.parent / "expected.npz", *[output.numpy() for output in outputs])
