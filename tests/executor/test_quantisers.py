import numpy as np
import pytest

from explorer.executor.call import ExecutionError
from explorer.executor.registry import UNROUNDED, WIDE
from explorer.ir.types import BFLOAT16
from tests.executor import recordings
from tests.executor.one_op import compute
from tests.executor.quantiser_cases import ONEDNN_QUANTISERS, QUANTISERS, X, floats

CASES = [
    pytest.param(*case, expected, id=f"{index}-{case[0]}")
    for cases, path in [
        (QUANTISERS, recordings.QUANTISERS),
        (ONEDNN_QUANTISERS, recordings.ONEDNN_QUANTISERS),
    ]
    for index, (case, expected) in enumerate(zip(cases, recordings.read(path), strict=True))
]


@pytest.mark.parametrize(("op", "operands", "attrs", "expected"), CASES)
def test_matches_paddle(op, operands, attrs, expected):
    # A level is 1e-2 of the range at 8 bits and 3e-5 at 16, so every level must be the same.
    tolerance = 1e-3 if expected.dtype == np.float16 else 1e-6
    recordings.assert_close(compute(op, *operands.values(), **attrs), expected, tolerance)


@pytest.mark.parametrize(
    ("attrs", "levels"),
    [
        ({}, [-128, 127]),
        ({"qmin": -128, "qmax": 127}, [-128, 127]),
        ({"bit_length": 4}, [-8, 7]),
        ({"bit_length": 4, "qmin": -8, "qmax": 7}, [-8, 7]),
        ({"bit_length": 4, "qmin": -128, "qmax": 127}, [-8, 7]),
    ],
)
def test_levels_come_from_the_bit_length_or_qmax(attrs, levels):
    assert (
        compute("quantize_linear", floats(-9, 9), floats(1), quant_axis=-1, **attrs).tolist()
        == levels
    )


@pytest.mark.parametrize("scale", [floats(0.5), floats(0), floats(0.5).astype(np.float16)])
@pytest.mark.parametrize(("arithmetic", "dtype"), [(UNROUNDED, "float32"), (WIDE, "float64")])
def test_without_rounding_a_pair_is_the_identity(scale, arithmetic, dtype):
    how = {"quant_axis": -1, "arithmetic": arithmetic}
    restored = compute(
        "dequantize_linear", compute("quantize_linear", X, scale, **how), scale, **how
    )
    recordings.assert_close(restored, X.astype(dtype), 1e-6)


def test_without_rounding_the_scale_still_applies():
    levels = compute("quantize", X, scale=100.0, shift=3.0, arithmetic=UNROUNDED)
    recordings.assert_close(levels, X * 100 + 3, 1e-7)
    restored = compute("dequantize", levels, scale=100.0, shift=3.0, arithmetic=WIDE)
    recordings.assert_close(restored, X.astype(np.float64), 1e-6)


def test_bf16_values_are_held_in_float32():
    ties = floats(1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-20)
    rounded = compute("quantize", ties, bfloat16=True)
    recordings.assert_close(rounded, floats(1, 1 + 2**-6, 1 + 2**-7), 0)
    recordings.assert_close(compute("dequantize", rounded.astype(BFLOAT16)), rounded, 0)
    recordings.assert_close(compute("quantize", ties, bfloat16=True, arithmetic=UNROUNDED), ties, 0)


@pytest.mark.parametrize("op", ["quantize", "dequantize"])
@pytest.mark.parametrize(
    ("attrs", "cause"),
    [({"scale": 0.0}, "scale is 0"), ({"shift": 256.0}, "0 to 255"), ({"shift": -1.0}, "0 to 255")],
)
def test_onednn_errors(op, attrs, cause):
    with pytest.raises(ExecutionError, match=cause):
        compute(op, X, **attrs)
