"""The line between each pair of verdicts."""

import numpy as np
import pytest

import explorer
from explorer.evaluate.samples import Samples
from explorer.ir import TensorType
from explorer.rewrite import rule
from explorer.tracing import Trace
from tests.support import small
from tests.support.small import normal, scale, verdicts


@rule("abs")
def drop_abs(op, match):
    return op.operand(0)


def only_step(graph, passes="clean", feeds=None):
    (step,) = explorer.trace(graph, passes, feeds).steps
    return step


def test_reordered_arithmetic_is_close():
    b, x = small.start((64, 64))
    step = only_step(b.finish(scale(b, b.op("matmul", x, b.weight("w", normal(64, 64))), 0.3)))
    assert step.verdict == "close"
    assert 0 < step.verdict.error < 1e-6


def test_cancellation_does_not_make_a_correct_fold_wrong():
    b, x = small.start()
    step = only_step(b.finish(scale(b, scale(b, x, 0.1, 1000.1), 3, -3000)))
    assert step.verdict == "close"
    assert step.verdict.error > 1e-5


def test_cancellation_does_not_excuse_a_real_fault():
    @rule("scale")
    def forget_the_factor(outer, match):
        inner = match.producer(outer.inputs[0], "scale")
        return match.build("scale", inner.inputs[0], match.build("full", value=0.303), bias=0.3)

    b, x = small.start()
    graph = b.finish(scale(b, scale(b, x, 0.1, 1000.1), 3, -3000))
    assert only_step(graph, forget_the_factor).verdict == "wrong"


def test_skipping_a_narrow_float_is_lossy():
    b, x = small.start()
    graph = b.finish(b.op("cast", b.op("cast", x, dtype="float16"), dtype="float32"))
    verdict = explorer.trace(graph, "clean").steps[0].verdict
    assert verdict == "lossy"
    assert 1e-5 < verdict.error <= 2**-11


def test_a_fold_in_float16_is_not_wrong():
    b, x = small.start(dtype="float16")
    assert only_step(b.finish(scale(b, scale(b, x, 0.3), 0.7))).verdict == "lossy"


@pytest.mark.parametrize(
    ("name", "attrs", "reason"),
    [
        ("transpose", {"perm": [1, 0]}, "shape [3, 2] in place of [2, 3]"),
        ("cast", {"dtype": "float64"}, "float64 in place of float32"),
        ("sqrt", {}, "new NaNs"),
    ],
)
def test_other_shapes_types_and_new_nans_are_wrong(name, attrs, reason):
    @rule("assign")
    def swap(op, match):
        return match.build(name, op.operand(0), **attrs)

    b, x = small.start((2, 3))
    verdict = only_step(b.finish(b.op("assign", x)), swap).verdict
    assert verdict == "wrong"
    assert reason in verdict.reason


def test_integers_must_be_identical():
    @rule("assign")
    def add_one(op, match):
        return match.build("scale", op.operand(0), match.build("full", value=1), bias=1.0)

    b, x = small.start((2,), "int64")
    step = only_step(b.finish(b.op("assign", x)), add_one, {"x": [2**60, 5 * 10**17]})
    assert step.verdict == "wrong"


def test_a_use_before_its_definition_is_a_broken_graph():
    @rule("sin")
    def read_ahead(op, match):
        match.require(op.output.use_count, "done")
        match.replace(op.output, match.graph.find("tanh")[0].output)

    b, x = small.start()
    graph = b.finish(b.op("cos", b.op("sin", x)), b.op("tanh", x))
    # The guard around a user's rule would stop it before the check.
    read_ahead.function.__module__ = "explorer.passes"
    assert "graph is broken" in only_step(graph, read_ahead).verdict.reason


def test_an_op_that_cannot_run_after_the_step_is_wrong():
    @rule("matmul")
    def swap_operands(op, match):
        match.require(op.operand(1).parameter_name, "done")
        match.update(op, inputs=op.inputs[::-1])

    b, x = small.start((2, 3))
    graph = b.finish(b.op("matmul", x, b.weight("w", normal(3, 4))))
    assert only_step(graph, swap_operands).verdict.reason.startswith("After the step, matmul")


def test_a_sound_rewrite_may_change_a_value_on_the_way():
    b, x = small.start()
    assert only_step(b.finish(b.op("cos", b.op("abs", x))), drop_abs).verdict == "exact"


def test_a_user_that_hides_a_fault_on_these_inputs_does_not_excuse_it():
    b, x = small.start((2,))
    graph = b.finish(b.op("maximum", b.op("abs", x), b.weight("floor", [2.0, 2.5])))
    assert only_step(graph, drop_abs, {"x": [-1, 1]}).verdict == "wrong"


@pytest.mark.parametrize("value", [0, 3, np.nan])
def test_constant_inputs_cannot_show_a_difference(value):
    b, x = small.start((3, 3))
    graph = b.finish(b.op("transpose", b.op("transpose", x, perm=[1, 0]), perm=[1, 0]))
    trace = explorer.trace(graph, feeds={"x": np.full((3, 3), value)})
    assert set(verdicts(trace)) == {"unchecked"}
    assert "could not show a difference" in trace.steps[0].notes[0]


def test_inputs_that_happen_to_hide_a_fault_are_not_exact():
    b, x = small.start((3,))
    step = only_step(b.finish(b.op("abs", x)), drop_abs, {"x": [1, 2, 3]})
    assert step.verdict == "unchecked"
    assert "on seeded values, the step is wrong" in step.verdict.reason


def test_the_verdict_is_the_worst_over_samples_of_any_shape():
    b, x = small.start((-1,))
    graph = b.finish(b.op("abs", x))
    assert only_step(graph, drop_abs, [{"x": [1, 2]}, {"x": [1, -2, 3]}]).verdict == "wrong"


def test_a_changed_weight_is_checked_at_every_reader():
    @rule("scale")
    def fold_in_place(op, match):
        matmul = match.producer(op.inputs[0], "matmul")
        match.set_weight("w", match.weight(matmul.operand(1)) * 2)
        return matmul.output

    def graph(tied):
        b, x = small.start()
        weight = b.weight("w", normal(4, 4))
        others = [b.op("add", x, weight)] if tied else []
        return b.finish(scale(b, b.op("matmul", x, weight), 2), *others)

    assert only_step(graph(tied=False), fold_in_place).verdict == "exact"
    step = only_step(graph(tied=True), fold_in_place)
    assert step.verdict == "wrong"
    assert f"{step.after.find('add')[0].label} also reads w" in step.verdict.reason


def test_steps_after_a_wrong_one_see_its_values():
    b, x = small.start((4,))
    graph = b.finish(b.op("abs", b.op("sin", b.op("abs", x))))
    trace = explorer.trace(graph, drop_abs, {"x": [-1, -0.5, 0.5, 1]})
    # The second abs gets negative values only because the first is gone.
    assert verdicts(trace) == ["wrong", "wrong"]


def test_merging_twins_is_not_blamed_for_an_earlier_loss():
    @rule("cast")
    def drop_round_trip(outer, match):
        return match.producer(outer.inputs[0], "cast").operand(0)

    @rule("sin")
    def reuse_twin(op, match):
        first = match.graph.find("sin")[0]
        match.require(first is not op, "it is the first")
        return first.output

    b, x = small.start()
    y = b.op("cast", b.op("cast", x, dtype="float16"), dtype="float32")
    graph = b.finish(b.op("sin", y), b.op("sin", y))
    both = explorer.rewrite.Pass("both", [drop_round_trip, reuse_twin])
    assert verdicts(explorer.trace(graph, both)) == ["lossy", "exact"]


def test_an_unknown_op_costs_only_its_own_region():
    b, x = small.start((-1, 4))
    unknown = b.op("custom_op.mystery", scale(b, x, 1))
    graph = b.finish(scale(b, unknown, 1))

    @rule("custom_op.mystery")
    def drop_unknown(op, match):
        return op.operand(0)

    before, after, own = explorer.trace(graph, ["clean", drop_unknown]).steps
    assert (before.verdict, before.notes) == ("exact", [])
    assert after.verdict == "exact"
    assert "seeded values" in after.notes[0]
    assert own.verdict == "unchecked"
    assert "no kernel for custom_op.mystery" in own.verdict.reason


def test_a_missing_weight_costs_only_its_own_region():
    b, x = small.start()
    folded = scale(b, b.op("matmul", x, b.weight("w", normal(4, 4))), 2)
    graph = b.finish(scale(b, b.op("sin", folded), 1))
    graph.weights.clear()
    trace = explorer.trace(graph, "clean")
    assert verdicts(trace) == ["exact", "unchecked"]
    assert "seeded values" in trace.steps[0].notes[0]
    assert trace.steps[1].verdict.reason == "No weights: the weight w was not loaded."
    assert "seeded" in trace.drift.note


def test_a_branch_is_checked_only_if_a_sample_enters_it():
    b, x = small.start()
    flag = b.input("flag", (), "bool")
    graph = b.finish(
        small.branch(b, flag, x.type, lambda: scale(b, x, 1), lambda: b.op("abs", x)),
    )
    samples = [{"x": normal(4, 4), "flag": flag} for flag in (True, False)]
    trace = explorer.trace(graph, ["clean", drop_abs], samples[0])
    assert verdicts(trace) == ["exact", "unchecked"]
    assert "Never executed" in trace.steps[1].notes[0]
    assert verdicts(explorer.trace(graph, ["clean", drop_abs], samples)) == ["exact", "wrong"]


@pytest.mark.parametrize("negative_at", [0, 20, 40], ids=["first", "middle", "last"])
def test_a_loop_is_sampled_at_its_first_a_middle_and_its_last_iteration(negative_at):
    b, x = small.start((4,))

    def body(carried, i):
        distance = scale(b, b.op("cast", i, dtype="float32"), 1, -negative_at)
        dip = scale(b, b.op("multiply", distance, distance), 1, -50)
        return b.op("add", carried, b.op("abs", dip))

    assert only_step(b.finish(small.loop(b, x, 41, body)), drop_abs).verdict == "wrong"


def test_a_branch_that_a_loop_enters_once_is_checked():
    b, x = small.start((4,))

    def body(carried, i):
        seventh = b.op("full", value=7, shape=[], dtype="int64")
        once = b.add("equal", [i, seventh], types=[TensorType("bool", ())]).output
        return small.branch(b, once, x.type, lambda: b.op("abs", carried), lambda: carried)

    assert only_step(b.finish(small.loop(b, x, 40, body)), drop_abs).verdict == "wrong"


def test_a_write_inside_a_loop_reaches_a_merged_value():
    b, x = small.start((4,))
    y = b.op("sin", x)
    copy = scale(b, y, 1)
    looped = small.loop(b, x, 2, lambda carried, i: b.op("add", carried, b.op("relu_", copy)))
    step = only_step(b.finish(looped, y), feeds={"x": [-1, 1, -2, 2]})
    assert step.verdict == "wrong"
    assert "relu_" in step.verdict.reason


def test_bf16_inside_a_loop_is_sound():
    b, x = small.start()
    weight = b.weight("w", normal(4, 4))
    looped = small.loop(b, x, 5, lambda h, i: b.op("sigmoid", b.op("matmul", h, weight)))
    assert set(verdicts(explorer.trace(b.finish(looped), "bf16"))) == {"exact", "lossy"}


def test_a_small_budget_changes_no_figure_and_is_kept():
    roomy = explorer.trace(explorer.example("digits_cnn")).check()
    budget = 300_000
    tight = Trace(roomy.history, Samples(roomy.history, roomy.samples.feeds, budget))
    for step in tight.steps:
        other = roomy.steps[step.index].verdict
        assert (step.verdict, step.verdict.error) == (other, other.error)
        assert tight.samples.terms.held_bytes <= budget
    assert roomy.samples.terms.held_bytes > 4 * budget
