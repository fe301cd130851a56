"""Each op gets its own real result, whatever its type and whatever Paddle calls it."""

from types import SimpleNamespace

import numpy as np
import pytest

import explorer
from explorer.ir.legacy import LEGACY
from explorer.ir.types import BFLOAT16
from explorer.replay.scripts.configure import copy_out
from explorer.replay.states import from_paddle
from tests.legacy.optimised import multiplies_signed_levels, recorded, write_given
from tests.support.environment import cpu_flags
from tests.support.small import conv, normal, start

needs_bf16 = pytest.mark.skipif("avx512_bf16" not in cpu_flags(), reason="needs AVX-512 BF16")


def follow_legacy(case, target, folder, python=None):
    path, feeds = write_given(case, folder), {"x": recorded()["x"]}
    return explorer.trace(path, feeds=feeds, target=target, backend="paddle", paddle_python=python)


def is_inexact_on_this_cpu(op):
    """Without VNNI, the real kernels saturate or halve their weights for a signed input."""
    return multiplies_signed_levels(op) and not any("vnni" in flag for flag in cpu_flags())


def assert_each_op_is_measured_and_sound(trace):
    rows = trace.run_predictor().ops
    ops = [op for op in trace.result if op.name.startswith(LEGACY) and op.kind != "feed"]
    assert [row.op for row in rows] == [op.label for op in ops]
    exact = [row for row, op in zip(rows, ops, strict=True) if not is_inexact_on_this_cpu(op)]
    assert [row.op for row in exact if row.is_astray or row.own_sqnr_db < 40] == []


def test_bf16_packed_into_a_float32_array_is_unpacked():
    values = normal(2, 3).astype(BFLOAT16)
    packed = np.frombuffer(values.tobytes() + bytes(values.nbytes), np.float32).reshape(2, 3)
    handle = SimpleNamespace(copy_to_cpu=packed.copy, type=lambda: SimpleNamespace(name="BFLOAT16"))
    predictor = SimpleNamespace(get_output_handle={"x": handle}.get)
    assert np.array_equal(from_paddle(copy_out(predictor, "x")), values)


@pytest.mark.paddle
@needs_bf16
def test_only_the_faulty_bf16_kernel_goes_astray():
    b, x = start((2, 4, 6, 6))
    slopes = b.weight("slopes", normal(4))
    bent = b.op("prelu", conv(b, x), slopes, data_format="NCHW", mode="channel")
    trace = explorer.trace(b.finish(b.op("relu", bent)), target="bf16", backend="paddle")
    rows = trace.run_predictor().ops
    assert [row.op.kind for row in rows if row.is_astray] == ["prelu"]
    assert min(row.own_sqnr_db for row in rows if not row.is_astray) > 45
    assert "The first op to go astray is prelu" in trace.findings[0].summary


@pytest.mark.paddle
@pytest.mark.parametrize(
    ("case", "target"),
    [("quantised", "int8"), pytest.param("transformer", "bf16", marks=needs_bf16)],
)
def test_variables_that_legacy_passes_number_are_found(case, target, tmp_path):
    assert_each_op_is_measured_and_sound(follow_legacy(case, target, tmp_path))


def test_they_are_found_in_paddle_2_too(legacy_paddle, tmp_path):
    trace = follow_legacy("quantised", "int8", tmp_path, legacy_paddle)
    assert_each_op_is_measured_and_sound(trace)


@needs_bf16
def test_no_op_is_blamed_for_bf16_results_that_paddle_2_keeps_back(legacy_paddle, tmp_path):
    report = follow_legacy("transformer", "bf16", tmp_path, legacy_paddle).run_predictor()
    assert (report.ok, list(report.ops)) == (True, [])
