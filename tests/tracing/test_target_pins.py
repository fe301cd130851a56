"""Pins and repairs on the predictor's own pipeline."""

import random
from collections import Counter
from contextlib import nullcontext

import numpy as np
import pytest

import explorer
from explorer import ExplorerError
from explorer.executor.bf16 import is_placed
from explorer.passes.targets import Setup, has_avx512
from explorer.predictor.answer import Answer
from explorer.replay.process import PaddleProcess
from explorer.replay.targets import replay_target
from explorer.tracing import pin_trials
from explorer.tracing.request import Request
from tests.support.small import normal
from tests.support.target_parity import compare, with_bf16_passes


def offset_model():
    """bf16 loses the signal at the `add`."""
    net = explorer.Builder("offset")
    x = net.op("relu", net.op("matmul", net.input("x", [16, 16]), normal(16, 16)))
    offset = net.weight("offset", [300.0])
    x = net.op("subtract", net.op("add", x, offset), offset)
    return net.finish(net.op("softmax", net.op("matmul", x, normal(16, 16) / 16)))


def traced(graph=None, **options):
    return explorer.trace(graph or offset_model(), target="bf16", **options)


def in_bf16(graph):
    return Counter(op.kind for op in graph if is_placed(op.attrs))


class SimulatedPaddle:
    """Stands in for a CPU with AVX-512. It knows nothing of pins: it gets only the model."""

    def __init__(self, ending="done", passes=("cpu_bfloat16_pass",)):
        self.ending, self.passes = ending, dict.fromkeys(passes, True)

    def run(self, graph, samples, setup, timed=False):
        result = traced(graph).result
        outputs = [explorer.run(result, feeds) for feeds in samples]
        return Answer(self.ending, "", outputs, self.passes, None, float(len(graph)))


@pytest.fixture
def predictor(monkeypatch):
    def use(runner):
        monkeypatch.setattr(pin_trials, "find_spec", lambda _: runner)
        monkeypatch.setattr(pin_trials, "open_predictor", lambda _: nullcontext(runner))

    return use


@pytest.mark.parametrize("name", ["attention", "digits_cnn"])
@pytest.mark.parametrize("seed", range(4))
def test_a_pinned_model_needs_no_pins_to_give_the_same_outputs(name, seed):
    trace = traced(explorer.example(name))
    ops = [row.op for row in trace.placements if row.precision == "bfloat16"]
    pinned = trace.pin(random.Random(seed).sample(ops, seed + 1))
    model, feeds = pinned.pinned_model(), trace.samples.feeds[0]
    assert np.array_equal(explorer.run(model, feeds)[0], explorer.run(trace.model, feeds)[0])
    fenced = traced(model).result
    assert in_bf16(fenced) == in_bf16(pinned.result) != in_bf16(trace.result)
    assert np.array_equal(explorer.run(fenced, feeds)[0], explorer.run(pinned.result, feeds)[0])


def test_an_op_that_a_pass_made_of_weights_cannot_be_written_into_the_model():
    trace = traced(explorer.example("digits_cnn")).pin("multiply")
    with pytest.raises(ExplorerError, match=r"The pin on multiply #\d+ cannot be written"):
        trace.pinned_model()


def test_only_the_predictors_pipeline_has_a_pinned_model():
    with pytest.raises(ExplorerError, match="target='bf16'"):
        explorer.trace(offset_model(), pins="add").pinned_model()


def test_a_repair_is_measured_and_timed_in_the_predictor(predictor):
    predictor(SimulatedPaddle())
    repair = traced().repair(35)
    assert (repair.met, [pin.kind for pin in repair.pins]) == (True, ["add"])
    assert repair.before.sqnr_db < 35 <= repair.after.sqnr_db
    assert not repair.after.simulated
    assert repair.latency_ms == (len(offset_model()), len(repair.model))
    assert repair.headline == "The limit is met in Paddle"
    assert "latency" in repair.summary
    assert "advice" not in f"{repair!r} {repair.summary}"


@pytest.mark.parametrize(
    ("runner", "reason"),
    [
        (None, "Paddle is not installed"),
        (SimulatedPaddle(passes=()), "does not enable bf16 on this CPU"),
        (SimulatedPaddle("crash"), "predictor fails on this model"),
    ],
)
def test_a_repair_that_was_not_tried_is_advice_everywhere(predictor, runner, reason):
    predictor(runner)
    repair = traced().repair(35)
    assert (repair.met, repair.after.simulated, repair.latency_ms) == (True, True, None)
    assert reason in repair.advice
    for text in (repr(repair), repair.summary, repair.headline, repair._repr_html_()):
        assert "advice" in text


def test_a_pin_that_makes_matters_worse_is_explained():
    net = explorer.Builder("cancelling")
    x, offset = net.input("x", [8, 8]), net.weight("offset", [30.0])
    first, second = (net.op("add", x, offset, struct_name=name) for name in "AB")
    trace = traced(net.finish(net.op("subtract", net.op("subtract", first, second), x)))
    pinned = trace.pin("A")
    assert not trace.accuracy().note
    assert "amplifies small differences" in pinned.accuracy().note
    assert any("The pins make the SQNR worse" in each.summary for each in pinned.findings)


@pytest.mark.corpus
def test_the_predictors_pipeline_keeps_the_recognisers_answers(corpus):
    folder = corpus / "models" / "ppocrv4_rec"
    drift = traced(folder, feeds=folder / "feeds.npz").accuracy().overall
    assert (drift.top1, drift.sqnr_db > 15) == (1, True)


@pytest.mark.paddle
def test_paddles_own_placement_honours_a_pinned_model():
    pinned = traced(explorer.example("digits_cnn"), pins=["fused_conv2d", "softmax"])
    parity = compare(pinned.pinned_model(), "bf16", ["constant_folding_pass"])
    assert not parity.differences
    assert not parity.failure
    assert not {"fused_conv2d", "softmax"} & in_bf16(parity.result).keys()


@pytest.mark.paddle
def test_pins_on_a_replay_hand_over_to_the_built_in_passes():
    graph, paddle, setup = offset_model(), PaddleProcess(), Setup("bf16")
    replayed = replay_target(graph, with_bf16_passes(setup), paddle)
    history = Request(graph, (), ("add",), paddle=paddle, setup=setup).run(replayed)
    assert history.rewrites[0] is replayed.rewrites[0]
    assert "add" in in_bf16(replayed.result)
    assert in_bf16(history.result) == in_bf16(traced(pins="add").result)


@pytest.mark.paddle
def test_a_repair_with_the_installed_paddle():
    repair = traced().repair(35)
    assert (repair.met, [pin.kind for pin in repair.pins]) == (True, ["add"])
    assert repair.is_advice == repair.after.simulated == (not has_avx512())
