"""Seeded programs of pools among the ops that can, and cannot, follow them to NHWC."""

import random

import explorer

_UNARY = ("silu", "swish", "assign", "relu", "tanh")


def layout_program(seed, parts=8):
    """Each of its `parts` has an input of its own, so that Paddle moves it by itself."""
    chance, b, outputs = random.Random(seed), explorer.Builder(f"layout_{seed}"), []
    for part in range(parts):
        channels, side = chance.choice([4, 24, 48, 100, 130]), chance.choice([8, 8, 8, 66])
        values = [b.op("sin", b.input(f"x{part}", [1, channels, side, side]))]
        for _ in range(chance.randint(3, 9)):
            values.append(_grown(b, values, chance))
        outputs += [value for value in values if not value.use_count]
    return b.finish(*outputs)


def mixed_layouts(seed, parts=8):
    """Chains of pools, some of which are in NHWC already."""
    chance, b, outputs = random.Random(seed), explorer.Builder(f"mixed_{seed}"), []
    for part in range(parts):
        x = b.input(f"x{part}", [1, *chance.choices([4, 24, 70], k=3)])
        for _ in range(3):
            size, layout = chance.choice([1, 3, 5, 9]), chance.choice(["NCHW", "NHWC"])
            window = {"paddings": [size // 2] * 2, "strides": [1, 1], "data_format": layout}
            x = b.op(
                "pool2d", x, [size, size], pooling_type=chance.choice(["max", "avg"]), **window
            )
        outputs.append(x)
    return b.finish(*outputs)


def _grown(b, values, chance):
    x, kind = (
        chance.choice(values[-3:]),
        chance.choice(["pool", "pool", "unary", "binary", "concat"]),
    )
    like = chance.choice([value for value in values if value.shape == x.shape])
    if kind == "pool":
        size, how = chance.choice([1, 3, 3, 5, 7, 9]), chance.choice(["max", "avg"])
        window = {"paddings": [size // 2] * 2, "strides": [1, 1]}
        return b.op("pool2d", x, [size, size], pooling_type=how, **window)
    if kind == "binary":
        weight = [[[[0.5]]] * x.shape[1]]
        return b.op(chance.choice(["add", "multiply"]), x, chance.choice([like, like, weight, 2.0]))
    if kind == "concat":
        return b.op("concat", [x, like], axis=1)
    return b.op(chance.choice(_UNARY), x)
