import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from explorer import ExplorerError, load, run, save, trace
from explorer.ir import Builder, TensorType
from explorer.ir.legacy import is_legacy
from explorer.legacy import Untranslatable, translate
from explorer.passes.translate_to_pir import PASS
from tests.support.legacy_programs import FEEDS, NAMES, assert_as_recorded, write_case

# Paddle 3.3.1 runs dequantize_linear as if it were quantize_linear, cannot read oneDNN's ops, and
# has no kernels for the first versions of multiclass_nms and generate_proposals.
RUN_BY_PADDLE_3 = sorted({*NAMES} - {"linear_quantisers", "early_fusions", "first_detectors"})


@pytest.mark.parametrize("name", NAMES)
def test_both_dialects_give_paddles_outputs(name, tmp_path):
    graph = load(write_case(name, tmp_path))
    assert_as_recorded(name, run(graph, FEEDS))
    translation = trace(graph, [PASS], FEEDS)
    assert not is_legacy(translation.result)
    assert_as_recorded(name, run(translation.result, FEEDS))
    assert_as_recorded(name, run(load(save(translation.result, tmp_path / "pir.json")), FEEDS))
    assert {str(step.verdict) for step in translation.steps} == {"unchecked"}


@pytest.fixture(scope="module")
def run_by_paddle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("translated")
    np.savez(folder / "feeds.npz", **FEEDS)
    for name in RUN_BY_PADDLE_3:
        graph = load(write_case(name, tmp_path_factory.mktemp(name)))
        save(trace(graph, [PASS], FEEDS).result, folder / f"{name}.json")
    command = [sys.executable, Path(__file__).with_name("run_saved.py"), folder]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-2000:]
    return folder


@pytest.mark.paddle
@pytest.mark.parametrize("name", RUN_BY_PADDLE_3)
def test_paddle_3_runs_the_saved_translation(name, run_by_paddle):
    error = run_by_paddle / f"{name}.error"
    assert not error.exists(), error.read_text()[-400:]
    with np.load(run_by_paddle / f"{name}.npz") as outputs:
        assert_as_recorded(name, list(outputs.values()))


def one_op(kind, slots, results=("Out",), **attrs):
    builder = Builder()
    x = builder.input("x", [2, 3])
    attrs |= {"input_slots": list(slots), "output_slots": list(results)}
    types = [TensorType("float32", (2, 3))] * len(results)
    op = builder.add(f"legacy.{kind}", [x] * len(slots), attrs, types)
    return builder.finish(op.outputs[-1]), op


@pytest.mark.parametrize(
    ("kind", "slots", "attrs", "reason"),
    [
        ("sequence_erase", ["X"], {}, "no entry for sequence_erase"),
        ("relu", ["X"], {"novel": 1}, "novel=1 has no translation"),
        ("relu6", ["X"], {"threshold": 4.0}, "threshold=4.0"),
        ("conv2d", ["Input", "Filter"], {"fuse_relu": True}, "fuse_relu=True"),
        ("conv2d", ["Input", "Filter"], {"Scale_in": 2.0}, "Scale_in=2.0"),
        ("conv2d", ["Input", "Filter", "ResidualData"], {}, "operand ResidualData has no"),
        ("conv2d", ["Input"], {}, "operand Filter is missing"),
        ("relu", ["X", "X"], {}, "holds 2 variables"),
        ("transpose2", ["X"], {}, "attribute axis is missing"),
        ("cast", ["X"], {"out_dtype": 99}, "malformed"),
        ("matmul_v2", ["X", "Y"], {"head_number": 2}, "head_number=2"),
    ],
)
def test_what_is_not_translated_is_refused(kind, slots, attrs, reason):
    graph, op = one_op(kind, slots, **attrs)
    with pytest.raises(Untranslatable, match=reason):
        translate(op)
    with pytest.raises(ExplorerError, match=reason):
        run(graph)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
def test_pad2d_pads_as_numpy_does(mode):
    """Paddle 2.6.2 no longer has a kernel for it."""
    builder = Builder()
    x = builder.input("x", FEEDS["x"].shape)
    attrs = {"paddings": [1, 0, 2, 1], "mode": mode, "input_slots": ["X"], "output_slots": ["Out"]}
    pad = builder.add("legacy.pad2d", [x], attrs, [TensorType("float32", (2, 4, 4, 8))])
    (output,) = run(builder.finish(pad.output), FEEDS)
    np.testing.assert_array_equal(
        output, np.pad(FEEDS["x"], [(0, 0), (0, 0), (1, 0), (2, 1)], mode)
    )


def test_a_result_that_pir_lacks_may_not_be_read():
    _, op = one_op("reshape2", ["X"], ["Out", "XShape"], shape=[2, 3])
    with pytest.raises(Untranslatable, match="PIR has no such result"):
        translate(op)
