"""What the legacy passes make, run in numpy, against what Paddle's real kernels gave."""

import numpy as np
import pytest

import explorer
from explorer.executor.interpreter import Interpreter
from explorer.legacy.levels import level_dtype
from tests.executor.recordings import assert_close
from tests.executor.test_kernels import TOLERANCE
from tests.legacy.optimised import ops_run_by_paddle, recorded, write_files

OPTIMISED, FEEDS = recorded()["optimised"], {"x": recorded()["x"]}
RAN = [key for key, case in OPTIMISED.items() if case["outputs"]]

# The outputs that oneDNN's int8 matmul spoils: it misreads an addend, and leaves out the
# transpose of an int8 result. The executor computes what the op stands for.
KERNEL_FAULTS = {"products-int8": (4, 5), "transformer-int8": (0,)}


def load(key, folder):
    return explorer.load(write_files(OPTIMISED[key]["files"], folder / key))


@pytest.mark.parametrize("key", RAN)
def test_the_executor_gives_what_the_real_kernels_do(key, tmp_path):
    outputs = explorer.run(load(key, tmp_path), FEEDS)
    for index, (ours, real) in enumerate(zip(outputs, OPTIMISED[key]["outputs"], strict=True)):
        if index in KERNEL_FAULTS.get(key.rpartition("-")[0], ()):
            assert not np.allclose(ours, real, atol=0.1 * np.abs(ours).max())
        else:
            assert_close(ours, real, TOLERANCE)


def test_the_recording_holds_every_op_that_the_passes_make():
    kinds = {op.kind for op in ops_run_by_paddle()}
    fused = "conv2d conv3d matmul softplus transpose elementwise_add elementwise_sub"
    others = "fc fusion_gru fusion_lstm multi_gru fusion_repeated_fc_relu fusion_squared_mat_sub"
    assert {*(f"fused_{each}" for each in fused.split()), *others.split()} <= kinds
    assert {"quantize", "dequantize", "requantize"} <= kinds


@pytest.mark.parametrize("key", [key for key in RAN if "-int8-" in key])
def test_the_dtype_of_levels_is_known_without_running(key, tmp_path):
    graph = load(key, tmp_path)
    interpreter = Interpreter(graph, FEEDS)
    for op in (op for op in graph if op not in graph.fetches):
        interpreter.execute(op)
        for value in (each for each in op.outputs if each.use_count):
            dtype = interpreter.memory[value.id].dtype
            assert level_dtype(value) == (dtype.name if dtype.itemsize == 1 else None), op.label


def test_each_int8_scale_has_a_row_that_is_measured_in_real_values(tmp_path):
    graph = load("quantised-int8-3", tmp_path)
    convolution, _ = graph.find("legacy.fused_conv2d")
    rows = explorer.trace(graph, [], FEEDS).scales
    image, weight, result = rows[:3]
    assert (image.scale, image.seen_max) == (pytest.approx(5), pytest.approx(FEEDS["x"].max()))
    assert (weight.kind, weight.consumer, weight.operand) == ("weight", convolution.label, "Filter")
    assert weight.values == pytest.approx([127 / s for s in convolution.attrs["Scale_weights"]])
    assert f"the Scale_out of {convolution.label}, for uint8" in result.note
    assert result.step_size == pytest.approx(1 / convolution.attrs["Scale_out"])
    # The case is calibrated with room for twice the largest value.
    assert (result.seen_min, result.clipped) == (0, 0)
    assert 0.25 < result.range_used < 0.75
