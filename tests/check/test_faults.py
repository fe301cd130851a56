"""Each kind of fault that Paddle's passes have, on a small program and on the reference ones."""

import numpy as np
import pytest

import explorer
from tests.support import small
from tests.support.environment import PIR_MODELS
from tests.support.small import normal, scale, verdicts


def cast_through_uint8():
    b, x = small.start()
    bytes_ = b.op("cast", b.op("abs", scale(b, x, 9)), dtype="uint8")
    return b.finish(b.op("cast", bytes_, dtype="float32"))


def integer_scale_chain():
    b, x = small.start(dtype="int64")
    return b.finish(scale(b, scale(b, x, 0.5), 2))


def in_place_after_identity():
    b, x = small.start()
    y = b.op("sin", x)
    return b.finish(b.op("add", b.op("relu_", scale(b, y, 1)), y))


def dequantised_addend():
    b, x = small.start()
    return b.finish(b.op("add", x, small.int8_weight(b)))


def two_quantised_operands():
    b, x = small.start()
    first, second = small.fake_quantised(b, x, 4), small.fake_quantised(b, b.op("tanh", x), 1)
    return b.finish(b.op("add", first, second))


def negative_perm():
    b, x = small.start((2, 3, 4))
    return b.finish(b.op("transpose", b.op("transpose", x, perm=[1, 0, 2]), perm=[-1, 0, 1]))


@pytest.fixture(params=["own", pytest.param("reference", marks=pytest.mark.corpus)])
def trace_of(request, corpus):
    def make(build, passes):
        if request.param == "own":
            return explorer.trace(build(), passes)
        folder = corpus / "cases" / build.__name__
        return explorer.trace(folder, passes, folder / "feeds.npz")

    return make


def test_joining_casts_through_uint8_is_wrong(trace_of):
    trace = trace_of(cast_through_uint8, None)
    assert [s.pattern for s in trace.steps if s.verdict == "wrong"] == [
        "RemoveRedundantCastPattern"
    ]


def test_joining_integer_scales_is_wrong(trace_of):
    trace = trace_of(integer_scale_chain, None)
    assert [s.pattern for s in trace.steps if s.verdict == "wrong"] == [
        "RemoveRedundantScalePattern"
    ]


def test_merging_values_under_an_in_place_op_names_the_writer_and_the_reader(trace_of):
    step = trace_of(in_place_after_identity, "clean").first_wrong()
    involved = [step.after.ops_by_id[id_] for id_ in step.verdict.involved]
    assert [op.kind for op in involved] == ["add", "relu_"]
    assert all(op.label in step.notes[0] for op in involved)


def test_a_dequantiser_before_an_add_loses_its_scale(trace_of):
    trace = trace_of(dequantised_addend, "quant")
    assert "was lost" in trace.first_wrong().verdict.reason
    assert len(trace.scales) == 1


def test_two_quantised_operands_keep_both_scales(trace_of):
    trace = trace_of(two_quantised_operands, "quant")
    assert verdicts(trace) == ["lossy", "lossy"]
    assert trace.steps[0].notes == []
    assert "is lost" in trace.steps[1].notes[0]
    assert [row.operand for row in trace.scales] == [0, 1]


def test_a_negative_axis_is_folded_correctly(trace_of):
    (step,) = trace_of(negative_perm, "remove_redundant_transpose_pass").steps
    assert step.verdict == "exact"
    assert "Paddle 3.3.1 fails here" in step.notes[0]


def test_a_quantiser_and_a_dequantiser_with_different_scales_do_not_cancel():
    b, x = small.start()
    trace = explorer.trace(b.finish(small.fake_quantised(b, x, 4, back=4.04)), "quant")
    assert verdicts(trace) == ["wrong"]


def test_a_scale_of_zero_only_clips():
    b, x = small.start()
    trace = explorer.trace(b.finish(small.fake_quantised(b, x, 0)), "quant")
    assert verdicts(trace) == ["lossy"]


def test_a_weight_with_two_dequantisers_is_scaled_once():
    b, x = small.start()
    weight = b.weight("w", np.round(normal(4, 4) * 40))
    for _ in range(2):
        x = b.op("matmul", x, small.linear_op(b, "dequantize_linear", weight, 0.5))
    trace = explorer.trace(b.finish(x), "quant")
    assert verdicts(trace) == ["exact", "exact"]
    assert trace.drift.max_abs == 0


def test_a_split_part_with_two_users_gets_no_dequantize():
    b, x = small.start()
    first, second = b.add("builtin.split", [small.split_in_two(b, b.op("relu", x))]).outputs
    trace = explorer.trace(b.finish(b.op("sin", first), b.op("cos", first), second), "bf16")
    step = trace.first_wrong()
    assert step.pattern == "SplitdoubleBf16QuantizePattern"
    assert "a dequantize is missing" in step.verdict.reason


@pytest.mark.corpus
@pytest.mark.parametrize("name", sorted(set(PIR_MODELS) - {"if_else"}))
def test_real_models_have_no_wrong_step_and_few_unchecked(corpus, name):
    folder = corpus / "models" / name
    trace = explorer.trace(folder, feeds=folder / "feeds.npz").check()
    assert trace.tally["wrong"] == 0
    assert trace.tally["lossy"] > 100
    assert trace.tally["unchecked"] < 0.01 * len(trace.steps)


@pytest.mark.corpus
def test_a_sample_for_each_branch_checks_a_real_conditional(corpus):
    feeds = [{"0": first, "1": 5} for first in (1, 2)]
    assert set(verdicts(explorer.trace(corpus / "models" / "if_else", feeds=feeds))) == {"exact"}
