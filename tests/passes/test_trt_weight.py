"""The pass is not in Paddle's CPU wheel, so it is tested against the dequantiser's kernel."""

import numpy as np
import pytest

import explorer
from tests.support import small

PASS = "trt_delete_weight_dequant_linear_op_pass"


def test_every_weight_of_a_quantised_model_is_folded():
    graph = explorer.example("digits_int8")
    trace = explorer.trace(graph, PASS)
    assert len(trace.steps) == 4
    assert set(small.verdicts(trace)) <= {"exact", "close"}
    assert trace.result.scales == {}
    assert all(
        trace.result.weights[row.tensor].dtype == np.float32
        for row in trace.scales_at(4)
        if row.kind == "weight"
    )
    assert np.abs(graph.weights["conv2d_0.w_0"]).max() == 127


@pytest.mark.parametrize(("scales", "axis"), [(2.0, -1), ([1, 2, 4, 8], 1), ([1, 2, 4, 8], 0)])
def test_the_weight_is_scaled_along_its_axis(scales, axis):
    b, x = small.start()
    weight = b.weight("w", np.full((4, 4), 127, np.int8))
    product = b.op("matmul", x, small.linear_op(b, "dequantize_linear", weight, scales, axis))
    (step,) = explorer.trace(b.finish(product), PASS).steps
    expected = np.broadcast_to(scales, (4, 4))
    assert step.after.weights["w"] == pytest.approx(expected.T if axis == 0 else expected)
    assert step.verdict in ("exact", "close")
    assert ("Paddle 3.3.1 fails here" in " ".join(step.notes)) == (axis == 0)


def test_a_weight_with_two_dequantisers_is_scaled_twice():
    b, x = small.start()
    weight = b.weight("w", np.round(small.normal(4, 4) * 40))
    for _ in range(2):
        x = b.op("matmul", x, small.linear_op(b, "dequantize_linear", weight, 0.5))
    assert "also reads w" in explorer.trace(b.finish(x), PASS).first_wrong().verdict.reason
