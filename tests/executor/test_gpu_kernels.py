"""The ops of the GPU passes against their definitions, and against Paddle where a CPU runs them."""

import numpy as np
import pytest

from explorer.executor.call import ExecutionError, map_floats, prepare
from explorer.executor.registry import Unsupported
from explorer.ir import Op
from tests.building.test_against_recordings import faults_of_signatures, faults_of_types
from tests.executor import recordings
from tests.executor.gpu_cases import DEFINITIONS, IDS, TABLES, normal
from tests.executor.test_kernels import TOLERANCE, assert_matches, load

RECORDED = recordings.read(recordings.GPU_KERNELS)
CONVOLUTION, ROTARY = "fused_conv2d_add_act: residual", "fused_rotary_position_embedding"
EMBEDDINGS, FC = "fused_embedding_eltwise_layernorm", "fused_fc_elementwise_layernorm"


def frozen(array, dtype):
    copy = array.astype(dtype)
    copy.flags.writeable = False
    return copy


def run(name, changes=None, dtype="float32"):
    """`changes` replaces operands by their index, and attributes by their name."""
    operands, attrs = list(DEFINITIONS[name].operands), dict(DEFINITIONS[name].attrs)
    for key, value in (changes or {}).items():
        (attrs if isinstance(key, str) else operands)[key] = value
    call = prepare(Op(0, f"pd_op.{name.partition(':')[0]}", attrs))
    return call.compute([map_floats(each, lambda a: frozen(a, dtype)) for each in operands])


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", TOLERANCE), ("float64", 1e-12)])
@pytest.mark.parametrize("name", DEFINITIONS)
def test_kernel_matches_its_definition(name, dtype, tolerance):
    for actual, expected in zip(run(name, dtype=dtype), DEFINITIONS[name].expected, strict=True):
        if expected is None:
            assert actual is None
        else:
            recordings.assert_close(actual, expected.astype(dtype), tolerance)


@pytest.mark.parametrize("name", RECORDED)
def test_kernel_matches_paddle_on_a_cpu(name):
    assert_matches(RECORDED[name])


@pytest.mark.parametrize("faults_of", [faults_of_types, faults_of_signatures])
def test_new_ops_are_as_paddle_makes_them(faults_of):
    assert {str(fault) for case in RECORDED.values() for fault in faults_of(load(case))} == set()


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        (CONVOLUTION, {3: normal(2, 6, 1, 1)}, "values from its residual"),
        (CONVOLUTION, {2: normal(1)}, "does not fit 6 channels"),
        (CONVOLUTION, {"data_format": "NHWC"}, "on axis 3 of the filter"),
        ("fusion_transpose_flatten_concat", {"concat_axis": -1}, "to be 0 or 1"),
        ("fused_bias_residual_layernorm", {2: normal(2, 1, 8)}, "cannot add a residual"),
        ("fused_rms_norm_quant", {2: normal(1, 5, 8)}, "values from its residual"),
        ("fused_rms_norm_quant", {3: normal(1, 1, 8)}, "does not fit rows"),
        ("fused_rms_norm_quant", {"begin_norm_axis": -1}, "begin_norm_axis=-1"),
        (FC, {2: normal(1, 5, 8)}, "cannot add a tensor"),
        (FC, {"epsilon": 0.01}, "epsilon from 0 to 0.001"),
        (EMBEDDINGS, {0: [IDS[0], IDS[1][:1]]}, "values from its ids"),
        (EMBEDDINGS, {0: [each.astype("int32") for each in IDS]}, "needs int64 ids"),
        (EMBEDDINGS, {1: [table[:2] for table in TABLES]}, "outside the 2 rows"),
        ("multihead_matmul", {3: normal(2, 1, 5, 5)}, "values from its mask"),
        ("multihead_matmul", {1: normal(3, 8, 6)}, "the weight is not"),
        ("multihead_matmul", {"head_number": 4}, "do not make 4 heads"),
        (ROTARY, {5: IDS[0][:1]}, "positions of shape"),
        (ROTARY, {5: None}, "9 rows does not fit 5 positions"),
    ],
)
def test_what_a_gpu_cannot_run_is_an_error(name, changes, words):
    with pytest.raises(ExecutionError, match=words):
        run(name, changes)


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        (CONVOLUTION, {"activation": "relux"}, "relux"),
        (CONVOLUTION, {"split_channels": [2, 4]}, "split_channels"),
        ("gemm_epilogue", {"padding_weights": True}, "padding_weights"),
        ("fused_bias_residual_layernorm", {"quant_scale": 0.5}, "quant_scale"),
        ("fused_rms_norm_quant", {"quant_scale": 0.5}, "quant_scale"),
        ("rms_norm: Paddle 3.0", {"quant_scale": 0.5}, "quant_scale"),
        ("add_group_norm_silu", {1: normal(2, 1, 8)}, "broadcast"),
        ("flash_attn", {"dropout": 0.1}, "dropout"),
        (ROTARY, {5: -1 - IDS[0]}, "a negative position"),
        (ROTARY, {3: normal(9, 4), 4: normal(9, 4)}, "part of each head"),
    ],
)
def test_what_is_not_implemented_is_refused(name, changes, words):
    with pytest.raises(Unsupported, match=words):
        run(name, changes)


def test_the_flags_that_the_gpu_does_not_read_change_nothing():
    flipped = run("multihead_matmul", {"transpose_k": False})
    np.testing.assert_array_equal(flipped, run("multihead_matmul"))
