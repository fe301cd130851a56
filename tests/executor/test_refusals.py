"""What a kernel does not implement is refused, and so is what could not work in Paddle."""

import numpy as np
import pytest

from explorer import ir, run
from explorer.executor.call import ExecutionError
from explorer.executor.registry import Unsupported
from tests.executor.one_op import compute

X = np.ones((1, 2, 4, 4), np.float32)
W = np.ones((2, 2, 1, 1), np.float32)
ONE, TWO = np.ones(1, np.float32), np.ones(2, np.float32)
HUGE = 10**6


def ints(*values):
    return np.array(values, np.int64)


@pytest.mark.parametrize(
    ("op", "operands", "attrs", "cause"),
    [
        ("no_such_op", [X], {}, "no kernel"),
        ("relu", [X], {"novel": 1}, "novel=1"),
        ("batch_norm_", [X, TWO, TWO, TWO, TWO], {"is_test": False}, "training"),
        ("conv2d", [X, W], {"padding_algorithm": "FULL"}, "FULL"),
        ("conv2d", [X, W], {"data_format": "CHWN"}, "CHWN"),
        ("depthwise_conv2d", [X, W], {"fuse_relu_before_depthwise_conv": True}, "fuse_relu"),
        ("fused_conv2d", [X, W], {"fuse_activation": "erf"}, "erf"),
        ("fused_conv2d", [X, W], {"scale_in": 2.0}, "scale_in"),
        ("fused_conv2d", [X.astype(np.int8), W], {}, "int8"),
        ("pool2d", [X, ints(2, 2)], {"pooling_type": "lp"}, "lp"),
        ("pad3d", [X[None], ints(*[0] * 6)], {"mode": "mirror"}, "mirror"),
        ("quantize_linear", [X, ONE], {"is_test": False}, "training"),
        ("quantize_linear", [X, ONE], {"round_type": 2}, "round_type"),
        ("quantize_linear", [X, ONE], {"qmax": 448, "qmin": -448}, "qmax"),
        ("quantize_linear", [X, ONE], {"qmin": 0}, "qmin"),
        ("fake_quantize_moving_average_abs_max", [X, ONE], {"is_test": False}, "training"),
    ],
)
def test_unimplemented_values_are_refused(op, operands, attrs, cause):
    with pytest.raises(Unsupported, match=cause):
        compute(op, *operands, **attrs)


@pytest.mark.parametrize(
    ("op", "operands", "attrs", "cause"),
    [
        ("transpose", [X], {}, "perm is missing"),
        ("conv2d", [X, W[:, :1]], {}, "do not fit"),
        ("conv2d", [X, W], {"strides": [0, 1]}, "positive"),
        ("conv2d", [X, np.ones((2, 2, 5, 5), np.float32)], {}, "larger than"),
        ("divide", [ints(1), ints(0)], {}, "divided by zero"),
        ("embedding", [ints(-2), X[0, 0]], {}, "negative"),
        ("one_hot", [ints(3), ints(3)], {}, "outside"),
        ("split", [X, ints(1, 2), ints(3)], {}, "add up"),
        ("dequantize_linear", [X, TWO], {"quant_axis": 2}, "scales do not fit"),
        ("full", [], {"shape": [HUGE, HUGE], "value": 0.0}, "limit"),
        ("expand", [ONE, ints(HUGE, HUGE)], {}, "limit"),
        ("tile", [X, ints(HUGE, HUGE)], {}, "limit"),
        ("arange", [ints(0), ints(HUGE**2), ints(1)], {}, "limit"),
        ("pad", [X], {"paddings": [HUGE] * 8}, "limit"),
        ("pad3d", [X[None], ints(*[HUGE] * 6)], {"mode": "replicate"}, "limit"),
        ("conv2d", [X, W], {"paddings": [HUGE, HUGE]}, "limit"),
        ("conv2d_transpose", [X, W], {"strides": [HUGE, HUGE]}, "limit"),
        ("nearest_interp", [X, ints(HUGE, HUGE)], {"interp_method": "nearest"}, "limit"),
        ("add", [np.broadcast_to(ONE, (HUGE, 1)), np.broadcast_to(ONE, HUGE)], {}, "limit"),
    ],
)
def test_impossible_ops_name_the_cause(op, operands, attrs, cause):
    with pytest.raises(ExecutionError, match=cause):
        compute(op, *operands, **attrs)


def test_an_error_keeps_its_cause_apart_from_its_sentence():
    b = ir.Builder("net")
    graph = b.finish(b.op("divide", b.weight("a", [1]), b.weight("b", [0])))
    with pytest.raises(ExecutionError) as caught:
        run(graph)
    assert caught.value.cause == "an integer is divided by zero"
    label = graph.find("divide")[0].label
    assert str(caught.value) == f"Cannot run {label} of net: an integer is divided by zero."
