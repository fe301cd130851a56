"""Quantiser cases: an op, its operands by their legacy slot names in PIR order, its attributes."""

import numpy as np


def floats(*values):
    return np.array(values, np.float32)


X = (np.random.RandomState(0).standard_normal((2, 3, 4)) * 2).astype(np.float32)
TIES = np.arange(-9, 10, dtype=np.float32) / 2
LEVELS = np.clip(X * 40, -128, 127).astype(np.int8)
ONE, PER_ROW, PER_COLUMN = floats(2.5), floats(1.5, 4), floats(1, 0, 3)


def _linear(op, x, scale, zero_point=0, **attrs):
    operands = {"X": x, "Scale": scale, "ZeroPoint": np.full(scale.shape, zero_point, np.float32)}
    return op, operands, {"quant_axis": -1, "is_test": True, **attrs}


_FAKE = [{"round_type": 0}, {"round_type": 1}, {"bit_length": 4}]

# Recorded from Paddle 2.6.2.
QUANTISERS = [
    *(_linear("quantize_linear", TIES, floats(127), round_type=kind) for kind in (0, 1)),
    *(_linear("quantize_linear", X, ONE, **attrs) for attrs in [*_FAKE, {"bit_length": 16}]),
    *(_linear("quantize_linear", X, PER_ROW, quant_axis=0, **attrs) for attrs in _FAKE),
    *(_linear("quantize_linear", X, PER_COLUMN, quant_axis=1, **attrs) for attrs in _FAKE),
    *(_linear("quantize_linear", X, floats(0), **attrs) for attrs in _FAKE),
    *(_linear(op, X, ONE, only_observer=True) for op in ("quantize_linear", "dequantize_linear")),
    *(
        _linear("dequantize_linear", x, scale, **attrs)
        for x in (LEVELS, LEVELS.astype(np.float32))
        for scale, attrs in [
            (ONE, {}),
            (ONE, {"bit_length": 4}),
            (floats(0), {}),
            (ONE.astype(np.float16), {}),
            (PER_ROW, {"quant_axis": 0}),
            (PER_COLUMN, {"quant_axis": 1}),
        ]
    ),
    *(
        case
        for verb in ("quantize", "quantize_dequantize")
        for attrs in _FAKE
        for case in [
            (f"fake_{verb}_abs_max", {"X": X}, attrs),
            (f"fake_channel_wise_{verb}_abs_max", {"X": X}, {"quant_axis": 0, **attrs}),
            (f"fake_channel_wise_{verb}_abs_max", {"X": X}, {"quant_axis": 1, **attrs}),
            (
                f"fake_{verb}_moving_average_abs_max",
                {"X": X, "InScale": ONE},
                {"is_test": True, **attrs},
            ),
        ]
    ),
    ("fake_quantize_range_abs_max", {"X": X, "InScale": ONE}, {"is_test": True}),
    ("moving_average_abs_max_scale", {"X": X}, {"is_test": True}),
    ("fake_dequantize_max_abs", {"X": X, "Scale": ONE}, {"max_range": 127.0}),
    *(
        ("fake_channel_wise_dequantize_max_abs", {"X": X, "Scales": scales}, attrs)
        for scales, attrs in [
            ([PER_ROW], {"quant_bits": [8], "quant_axis": 0}),
            ([PER_COLUMN], {"quant_bits": [4], "quant_axis": 1}),
            ([PER_COLUMN, ONE], {"quant_bits": [8, 4]}),
            ([floats(1, 2, 3, 4), ONE], {"quant_bits": [8, 8], "x_num_col_dims": 2}),
        ]
    ),
    *(
        _linear(op, x, scale, zero_point=20, quant_axis=axis)
        for op, x in [("quantize_linear", X), ("dequantize_linear", LEVELS)]
        for scale, axis in [(ONE, -1), (PER_ROW, 0)]
    ),
    # Not quantisers, but only the legacy interface can make these two.
    ("legacy_matmul", {"X": X, "Y": X + 1}, {"transpose_x": True, "alpha": 0.5}),
    *(
        ("lrn", {"X": X[None]}, {"n": 3, "k": 1.5, "alpha": 0.1, "beta": 0.6, "data_format": form})
        for form in ("NCHW", "NHWC", "AnyLayout")
    ),
]

# Recorded from Paddle 3.3.1.
ONEDNN_QUANTISERS = [
    *(
        ("quantize", {"Input": x}, {"scale": scale, "shift": shift, "is_negative_input": signed})
        for x, scale in [(TIES, 1.0), (X, 60.0)]
        for shift in (0.0, 128.0, 3.7)
        for signed in (True, False)
    ),
    *(
        ("dequantize", {"Input": x}, {"scale": scale, "shift": shift})
        for x, shift in [
            (LEVELS, 0.0),
            (LEVELS.view(np.uint8), 0.0),
            (LEVELS.view(np.uint8), 128.0),
        ]
        for scale in (1.0, 60.0)
    ),
]
