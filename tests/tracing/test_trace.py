from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import explorer
from explorer.check.judge import Judge
from explorer.passes import PASSES, PIPELINES
from tests.support import small


@pytest.fixture(scope="module")
def digits():
    return explorer.trace(explorer.example("digits_int8")).check()


def test_the_examples_fire_every_default_pass_soundly():
    traces = [explorer.trace(explorer.example(name)) for name in ("digits_int8", "attention")]
    steps = [step for trace in traces for step in trace.steps]
    default = {pass_.name for name in ("quant", "clean", "bf16") for pass_ in PIPELINES[name]}
    assert {step.pass_name for step in steps} == default
    assert {step.verdict for step in steps} == {"exact", "close", "lossy"}


def test_steps_chain_from_the_first_graph_to_the_result(digits):
    assert str(digits.steps[0].before) == str(explorer.example("digits_int8"))
    assert (
        str(digits.steps[40].after) == str(digits.steps[41].before) != str(digits.steps[41].after)
    )
    assert str(digits.steps[-1].after) == str(digits.result)


def test_the_callers_graph_and_arrays_are_not_changed():
    graph, feeds = explorer.example("attention"), explorer.example_feeds("attention")
    text, copies = str(graph), {name: array.copy() for name, array in feeds.items()}
    explorer.trace(graph, feeds=feeds).check()
    assert str(graph) == text
    assert all(np.array_equal(feeds[name], copies[name]) for name in feeds)


def test_a_step_is_checked_on_demand_with_the_same_result(digits):
    trace = explorer.trace(explorer.example("digits_int8"))
    assert (trace.checked, trace.steps[3].known_verdict) == (0, None)
    assert trace.steps[3].verdict.error == digits.steps[3].verdict.error
    assert trace.checked == 4


def test_an_interrupted_check_can_go_on(digits, monkeypatch):
    trace = explorer.trace(explorer.example("digits_int8")).check(upto=50)

    def interrupt(self):
        self.sides(True)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Judge, "verdict", interrupt)
        with pytest.raises(KeyboardInterrupt):
            trace.check()
    assert trace.checked == 50
    assert small.verdicts(trace) == small.verdicts(digits)


def test_drift_is_that_of_running_both_graphs(digits):
    feeds = explorer.example_feeds("digits_int8")
    (before,), (after,) = (explorer.run(g, feeds) for g in (digits.history.first, digits.result))
    assert digits.drift.max_abs == pytest.approx(np.abs(before - after).max())
    sqnr = 10 * np.log10(np.sum(before**2) / np.sum((before - after) ** 2))
    assert digits.drift.sqnr_db == pytest.approx(sqnr, abs=1e-3)
    assert digits.drift.top1 == np.mean(before.argmax(-1) == after.argmax(-1))
    assert "simulated" in str(digits.drift)


@pytest.mark.parametrize(
    ("share", "text"), [(1, "100.0%"), (0.9996, "99.9%"), (15 / 16, "93.7%"), (0.29, "29.0%")]
)
def test_top1_is_rounded_down_as_in_the_widget(digits, share, text):
    assert f"top-1 agreement {text}" in str(replace(digits.drift, top1=share))


def test_scales_are_those_stored_in_the_model(digits):
    graph = digits.history.first
    stored = [graph.weights[op.operand(1).parameter_name] for op in graph.find("dequantize_linear")]
    recorded = [row.values for row in digits.scales]
    assert sorted(recorded) == sorted(tuple(scale.ravel().tolist()) for scale in stored)
    assert [row.step for row in digits.scales_at(3)] == [None, 0, 1, 2, *[None] * 17]
    assert len(pd.DataFrame(digits.scales)) == len(stored)


def test_placements_give_the_rules_reasons():
    b, x = small.start()
    pair = b.op("sigmoid", b.op("relu", x))
    lone = b.op("relu", b.op("tanh", b.op("sin", pair)))
    trace = explorer.trace(b.finish(b.op("cos", lone)), "bf16")
    assert [(row.op, row.precision, row.reason) for row in trace.placements] == [
        ("relu #1", "bfloat16", "it is on Paddle's bf16 list and its data is float32"),
        ("sigmoid #2", "bfloat16", "it is on Paddle's bf16 list and its data is float32"),
        ("sin #3", "float32", "oneDNN has no kernel for sin"),
        ("tanh #4", "float32", "tanh is not on Paddle's bf16 list"),
        ("relu #5", "float32", "it is an orphan between tanh #4 and cos #6"),
        ("cos #6", "float32", "oneDNN has no kernel for cos"),
    ]
    assert {row.precision for row in trace.placements_at(0)} == {"float32"}


def test_statistics_describe_the_tensor_at_a_step():
    b, x = small.start((4,))
    y = b.op("relu", x)
    trace = explorer.trace(b.finish(y), "clean", {"x": [-1, 0, 1, 3]})
    found = trace.statistics(0, y.id)
    assert (found.min, found.max, found.mean, found.zeros) == (0, 3, 1, 0.5)


def test_seeded_inputs_fit_the_model_and_are_declared():
    b, x = small.start((-1, -1))
    graph = b.finish(small.scale(b, b.op("matmul", x, b.weight("w", small.normal(48, 2))), 2))
    trace = explorer.trace(graph, "clean")
    assert small.verdicts(trace) == ["exact"]
    assert trace.samples.feeds[0]["x"].shape == (2, 48)
    assert "seeded" in trace.notes[0]


def test_reprs_are_short(digits):
    assert repr(digits) == f"<Trace of digits_int8: {len(digits.steps)} steps, 123 → 44 ops>"
    assert repr(digits.scales) == "<21 scales>"
    assert len(repr(digits.steps[0])) < 200


def test_names_stay_text_in_tables():
    b, x = small.start()
    b.graph.name = "<script>"
    trace = explorer.trace(b.finish(b.op("relu", x, struct_name="<img src=x>")), "bf16")
    html = trace._repr_html_() + trace.placements._repr_html_() + trace.result._repr_html_()
    assert "<script>" not in html
    assert "&lt;img src=x&gt;" in html


@pytest.mark.parametrize(
    "name", ["Identity Op Clean", " identity_op_clean_pass", ["IDENTITY_OP_CLEAN"]]
)
def test_pass_names_are_forgiving(name):
    (run,) = explorer.trace(explorer.example("attention"), name).history.runs
    assert run.pass_ is PASSES["identity_op_clean_pass"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"passes": "identity_op_claen_pass"}, "Did you mean 'identity_op_clean_pass'"),
        ({"passes": [3]}, "3 is not a pass"),
        ({"backend": "tvm"}, "no backend 'tvm'"),
        ({"feeds": {"y": 1}}, "are named 'y'"),
        ({"feeds": []}, "list of feeds is empty"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(explorer.ExplorerError, match=message):
        explorer.trace(explorer.example("attention"), **arguments)
