"""Every kernel against what Paddle gave for the same program."""

import subprocess
import sys

import numpy as np
import pytest

from explorer.executor.call import find_kernel
from explorer.executor.interpreter import Interpreter
from explorer.executor.registry import KERNELS, REAL, WIDE
from explorer.formats.pir_reader import read_program
from explorer.legacy import translate
from tests.executor import recordings
from tests.executor.gpu_cases import DEFINITIONS
from tests.executor.kernel_cases import PROGRAMS
from tests.executor.kernel_inputs import INPUTS
from tests.executor.quantiser_cases import ONEDNN_QUANTISERS, QUANTISERS
from tests.legacy.optimised import ops_run_by_paddle

RECORDED = recordings.read(recordings.KERNELS)
# Each case is a few dozen float32 operations, each off by at most 6e-8.
TOLERANCE = 5e-6


class CheckedInterpreter(Interpreter):
    """Makes every result read-only, so that a kernel that writes to its operand fails."""

    def store(self, value, data):
        for array in data if isinstance(data, list) else [data]:
            if array is not None:
                array.flags.writeable = False
        super().store(value, data)


def load(case):
    graph = read_program(case["program"].encode(), "case")
    graph.weights = INPUTS
    return graph


def assert_matches(case):
    outputs = CheckedInterpreter(load(case), INPUTS, REAL).run()
    assert outputs
    for actual, expected in zip(outputs, case["outputs"], strict=True):
        recordings.assert_close(actual, expected, TOLERANCE)


@pytest.mark.parametrize("name", PROGRAMS)
def test_kernel_matches_paddle(name):
    assert_matches(RECORDED[name])


@pytest.mark.parametrize("name", [name for name in PROGRAMS if "float16" not in name])
def test_kernel_keeps_float64(name):
    feeds = {key: a.astype(np.float64) if a.dtype.kind == "f" else a for key, a in INPUTS.items()}
    outputs = CheckedInterpreter(load(RECORDED[name]), feeds, WIDE).run()
    for actual, expected in zip(outputs, RECORDED[name]["outputs"], strict=True):
        wide = expected.astype(np.float64) if expected.dtype.kind == "f" else expected
        recordings.assert_close(actual, wide, TOLERANCE)


@pytest.mark.parametrize("name", [name for name, (_, passes) in PROGRAMS.items() if passes])
def test_fusion_made_the_op_under_test(name):
    op = name.partition(":")[0]
    made = {each.name.rstrip("_") for each in load(RECORDED[name])}
    assert f"onednn_op.{op}" in made or (op == "fc" and "pd_op.fc" in made)


def test_every_kernel_has_a_case():
    files = recordings.KERNELS, recordings.DETECTION_KERNELS, recordings.RANDOM_KERNELS
    ops = [op for file in files for case in recordings.read(file).values() for op in load(case)]
    # tests/legacy/test_optimised.py compares these with Paddle.
    ops += [part for op in ops_run_by_paddle() for part in translate(op).ops]
    tested = {kernel.function for op in ops if (kernel := find_kernel(op))}
    tested |= {KERNELS[name].function for name, _, _ in [*QUANTISERS, *ONEDNN_QUANTISERS]}
    # Paddle's Python API does not make this op. test_interpreter.py covers it.
    tested.add(KERNELS["builtin.slice"].function)
    # Only a translated legacy condition has this one. tests/legacy compares those with Paddle.
    tested.add(KERNELS["select_input"].function)
    # Only legacy programs have these. tests/legacy compares them with Paddle.
    tested |= {KERNELS[name].function for name in ("multiclass_nms", "legacy_generate_proposals")}
    # Paddle runs this one only with AVX-512. The next test covers it.
    tested.add(KERNELS["self_dp_attention"].function)
    # test_gpu_kernels.py compares these with their definitions, or with a recording of its own.
    tested |= {KERNELS[name.partition(":")[0]].function for name in DEFINITIONS}
    assert [name for name, kernel in KERNELS.items() if kernel.function not in tested] == []


def test_fused_attention_is_the_attention_that_it_replaces():
    x = np.random.default_rng(0).normal(size=(2, 5, 3, 2, 4))
    scores = np.exp(0.5 * np.einsum("bqhd,bkhd->bhqk", x[:, :, 0], x[:, :, 1]))
    expected = np.einsum("bhqk,bkhd->bqhd", scores / scores.sum(-1, keepdims=True), x[:, :, 2])
    fused = KERNELS["self_dp_attention"].function(x, head_number=2, alpha=0.5)
    np.testing.assert_allclose(fused, expected, rtol=1e-9)


@pytest.mark.paddle
def test_kernels_match_the_installed_paddle(tmp_path, pytestconfig):
    command = [sys.executable, "-m", "tests.executor.record_kernels", tmp_path / "live.json.xz"]
    subprocess.run(command, check=True, cwd=pytestconfig.rootpath, timeout=600)
    live = recordings.read(tmp_path / "live.json.xz")
    assert live.keys() == PROGRAMS.keys()
    for case in live.values():
        assert_matches(case)
