"""The price of bf16, at each op and at the outputs."""

import math

import numpy as np
import pytest

import explorer
from explorer import ExplorerError, Trace
from explorer.evaluate.samples import Samples
from explorer.executor.bf16 import round_to_bf16 as bf16
from tests.support.planted import PLANTS, chain, dense, planted_digits
from tests.support.small import loop, normal, start

SAMPLES = [{"x": normal(8, 16, seed=seed)} for seed in range(3)]


def sqnr(references, others):
    reference, other = np.float64(references), np.float64(others)
    return 10 * np.log10(np.square(reference).sum() / np.square(reference - other).sum())


def first(trace):
    return next(row for row in trace.prices if row.rank == 1)


def test_figures_match_plain_arithmetic():
    graph = chain(layers=2)
    w0, w1 = graph.weights.values()
    x = np.stack([sample["x"] for sample in SAMPLES])
    hidden = np.maximum(x @ w0, 0)
    exact, own = hidden @ w1, bf16(bf16(hidden) @ bf16(w1))
    accumulated = bf16(np.maximum(bf16(bf16(x) @ bf16(w0)), 0) @ bf16(w1))

    trace = explorer.trace(graph, feeds=SAMPLES)
    row = trace.prices[2]
    assert (row.op.kind, row.layer, row.precision) == ("matmul", "Net/Dense_1", "bfloat16")
    assert row.own_sqnr_db == pytest.approx(sqnr(exact, own), abs=0.05)
    assert row.accumulated_sqnr_db == pytest.approx(sqnr(exact, accumulated), abs=0.05)
    assert row.own_error == pytest.approx(abs(exact - own).max() / abs(exact).max(), rel=0.01)
    worst = trace.accuracy().worst_sample
    alone = sqnr(np.maximum(exact[worst], 0), np.maximum(own[worst], 0))
    assert row.output_sqnr_db == pytest.approx(alone, abs=0.05)
    assert sorted(row.rank for row in trace.prices) == [1, 2, 3, 4]


def test_a_float32_op_inherits_error_and_has_no_rank():
    prices = explorer.trace(explorer.example("digits_cnn")).prices
    row = next(row for row in prices if row.op.kind.startswith("batch_norm"))
    assert (row.rank, row.own_error, row.own_sqnr_db) == (None, 0, math.inf)
    assert row.accumulated_error > 0
    assert repr(prices) == "<15 prices>"


@pytest.mark.parametrize("after", [0, 9, 18])
@pytest.mark.parametrize("plant", PLANTS)
def test_the_planted_op_ranks_first(plant, after):
    trace = explorer.trace(chain(plant, [after], layers=20), feeds=SAMPLES[0])
    assert first(trace).layer == "Planted"


@pytest.mark.parametrize("relu", range(3))
@pytest.mark.parametrize("plant", PLANTS)
def test_the_planted_op_ranks_first_in_a_trained_model(plant, relu):
    assert first(explorer.trace(planted_digits(plant, relu))).layer == "Planted"


def test_its_own_error_does_not_give_the_planted_op_away():
    trace = explorer.trace(chain("subtract", [1]), feeds=SAMPLES)
    assert first(trace).own_sqnr_db > 50
    assert first(trace).output_sqnr_db < 10


def test_ops_in_a_loop_are_priced():
    b, x = start((8, 16))

    def body(carried, _):
        return dense(b, PLANTS["subtract"](b, dense(b, b.op("tanh", carried), 0)), 1)

    trace = explorer.trace(b.finish(loop(b, x, 5, body)), feeds=SAMPLES)
    assert first(trace).layer == "Planted"
    assert all(row.own_error and row.accumulated_error for row in trace.prices if row.rank)


def test_an_op_that_never_runs_has_no_figures():
    b, x = start((8, 16))
    graph = b.finish(loop(b, x, 0, lambda carried, _: dense(b, b.op("tanh", carried), 0)))
    row = next(row for row in explorer.trace(graph).prices if row.op.kind == "matmul")
    assert (row.own_error, row.accumulated_error, row.rank) == (None, None, None)


def test_a_tight_budget_gives_the_same_prices():
    roomy = explorer.trace(chain(), feeds=SAMPLES)
    tight = Trace(roomy.history, Samples(roomy.history, SAMPLES, budget=2000))
    assert tight.prices == roomy.prices
    assert tight.samples.terms.held_bytes <= 2000


def test_what_int8_lost_is_not_charged_to_bf16():
    graph = explorer.example("digits_int8")
    without = explorer.trace(graph, "quant")
    assert without.drift.max_abs > 0
    assert without.accuracy().overall.max_abs == 0
    assert {row.rank for row in without.prices} == {None}
    trace = explorer.trace(graph)
    assert trace.accuracy().overall.sqnr_db > trace.drift.sqnr_db + 3


def test_accuracy_over_samples_and_for_the_worst():
    graph = chain()
    trace = explorer.trace(graph, feeds=SAMPLES)
    exact, rounded = ([explorer.run(g, f)[0] for f in SAMPLES] for g in (graph, trace.result))
    each = list(map(sqnr, exact, rounded))
    gaps = [abs(a - b).max() for a, b in zip(exact, rounded, strict=True)]

    found = trace.accuracy(lambda reference, outputs: abs(reference[0] - outputs[0]).max())
    assert found.overall.sqnr_db == pytest.approx(sqnr(exact, rounded))
    assert (found.worst_sample, found.worst.sqnr_db) == (np.argmin(each), pytest.approx(min(each)))
    assert (found.metric, found.worst_metric) == pytest.approx((np.mean(gaps), max(gaps)))
    assert found.overall.top1 == np.mean(np.argmax(exact, -1) == np.argmax(rounded, -1))
    assert "lowest SQNR" in found._repr_html_()


def test_a_metric_may_overwrite_its_arguments():
    def spoil(reference, outputs):
        reference[0][:] = outputs[0][:] = 0
        return 0

    trace = explorer.trace(chain(), feeds=SAMPLES)
    assert (
        trace.accuracy(spoil).overall == explorer.trace(chain(), feeds=SAMPLES).accuracy().overall
    )
    assert trace.accuracy().overall.max_abs > 0


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (lambda a, b: 1 / 0, "On sample 0, the metric raised ZeroDivisionError"),
        (lambda a, b: None, "the metric gave None"),
        (lambda a, b: "0.1", "the metric gave '0.1'"),
        (lambda a, b: math.nan, "the metric gave nan"),
        (lambda a, b: a[0] - b[0], "the metric gave array"),
        ("cer", "'cer' is not a function"),
    ],
)
def test_a_bad_metric(metric, message):
    with pytest.raises(ExplorerError, match=message):
        explorer.trace(chain()).accuracy(metric)
