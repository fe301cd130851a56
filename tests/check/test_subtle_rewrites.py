"""Faults that a plain comparison on the feeds would miss, and sound rules that it would blame."""

import numpy as np
import pytest

import explorer
from explorer.ir import TensorType
from tests.check import subtle_rewrites as cases
from tests.support import small
from tests.support.swaps import exchange, gaussian, quantised, start


def differs_on(step, inputs):
    (old,) = explorer.run(step.before, inputs)
    try:
        (new,) = explorer.run(step.after, inputs)
    except explorer.ExplorerError:
        return True
    return not np.array_equal(old, new, equal_nan=True)


@pytest.mark.parametrize("name", cases.WRONG)
def test_a_subtle_fault_is_wrong_on_its_counterexample(name):
    trace = cases.WRONG[name]()
    (step,) = trace.steps
    assert (step.verdict, trace.outcome) == ("wrong", "fail")
    assert differs_on(step, step.verdict.counterexample)


@pytest.mark.parametrize("words", cases.WRONG_ELSEWHERE)
def test_a_fault_on_other_values_is_a_warning_that_says_when(words):
    trace = cases.WRONG_ELSEWHERE[words]()
    (step,), (finding,) = trace.steps, trace.findings
    assert (step.verdict, trace.outcome) == ("unchecked", "warn")
    assert (finding.kind, finding.step) == ("rewrite", 0)
    assert words in finding.summary
    assert differs_on(step, step.verdict.counterexample)


@pytest.mark.parametrize("name", cases.LARGE_LOSSES)
def test_a_large_loss_is_a_finding(name):
    trace = cases.LARGE_LOSSES[name]()
    assert (trace.steps[0].verdict, trace.outcome) == ("lossy", "warn")
    assert ("loss", 0) in [(finding.kind, finding.step) for finding in trace.findings]


@pytest.mark.parametrize("name", cases.SOUND)
def test_a_sound_rule_passes(name):
    trace = cases.SOUND[name]()
    (step,) = trace.steps
    assert step.verdict in ("exact", "close"), step.verdict.reason
    assert (trace.outcome, step.verdict.counterexample) == ("pass", None)


@pytest.mark.parametrize("name", cases.LOSSY)
def test_ordinary_rounding_is_lossy_and_passes(name):
    trace = cases.LOSSY[name]()
    assert (trace.steps[0].verdict, trace.outcome) == ("lossy", "pass")


def test_a_last_digit_that_moves_the_outputs_is_traced_to_its_step():
    @explorer.rule("divide")
    def multiply_instead(op, match):
        return match.build("multiply", op.inputs[0], 1 / match.constant(op.inputs[1]).item())

    b, x = start(400)
    parts = [b.op("floor", b.op("divide", x, divisor)) for divisor in (2.0, 4.0, 47.0, 8.0)]
    trace = explorer.trace(b.finish(*parts), multiply_instead, {"x": np.arange(400)})
    assert small.verdicts(trace) == ["exact", "exact", "close", "exact"]
    assert [(each.severity, each.kind, each.step) for each in trace.findings] == [
        ("warn", "rewrite", 2)
    ]


def test_a_fault_in_an_iteration_that_is_not_sampled_is_wrong():
    @explorer.rule("maximum")
    def drop_the_bound(op, match):
        return op.inputs[0]

    def body(carried, i):
        distance = small.scale(b, b.op("cast", i, dtype="float32"), 1, -7)
        return b.op(
            "add", carried, b.op("maximum", b.op("abs", distance), b.weight("one", np.float32(1)))
        )

    b, x = small.start((4,))
    (step,) = explorer.trace(b.finish(small.loop(b, x, 41, body)), drop_the_bound).steps
    assert step.verdict == "wrong"
    assert "Another does not" in step.notes[-1]


def test_sizes_at_which_the_original_does_not_run_are_not_held_against_a_step():
    trace = exchange(
        lambda o, x: o.add(o.flatten(x, start_axis=1, stop_axis=2), gaussian(6)),
        lambda o, x: o.add(o.reshape(x, [-1, 6]), gaussian(6)),
        gaussian(4, 2, 3),
        dynamic=(0, 1),
    )
    assert small.verdicts(trace) == ["exact"]


def test_sizes_that_a_model_computes_are_not_probed():
    @explorer.rule("cast")
    def skip_int32(outer, match):
        match.require(outer.attrs["dtype"] == "int64", "it is the inner cast")
        return match.producer(outer.inputs[0], "cast").inputs[0]

    b, x = start(-1, 4)
    sizes = b.op("cast", b.op("cast", b.op("shape64", x), dtype="int32"), dtype="int64")
    assert small.verdicts(explorer.trace(b.finish(sizes, x), skip_int32)) == ["exact"]


def test_a_renamed_output_is_wrong():
    @explorer.rule("fetch")
    def rename(op, match):
        match.require(op.attrs["name"] != "scores", "it is renamed")
        match.set_attrs(op, name="scores")

    b, x = start()
    (step,) = explorer.trace(b.finish(b.op("sin", x)), rename).steps
    assert step.verdict == "wrong"
    assert "'output_0' and is now 'scores'" in step.verdict.reason


@pytest.mark.parametrize(
    "type_",
    [TensorType("float64", (-1, 4)), TensorType("float32", (-1, 5)), TensorType("float32", (2, 4))],
    ids=["dtype", "size", "a size that is dynamic"],
)
def test_a_result_must_be_of_its_declared_type(type_):
    @explorer.rule("sin")
    def redeclare(op, match):
        match.require(op.output.type != type_, "it is redeclared")
        return match.build_op("sin", op.inputs, {}, [type_]).output

    b, x = start(-1, 4)
    graph = b.finish(b.op("cos", b.op("sin", x)))
    (step,) = explorer.trace(graph, redeclare, {"x": gaussian(2, 4)}).steps
    assert step.verdict == "wrong"
    assert f"declares the result {type_}" in step.verdict.reason


def fused_product(o, x, y):
    return getattr(o, "onednn_op.fused_matmul")(x, gaussian(4, 1), y)


def test_a_fused_product_does_not_grow_to_fit_its_addend():
    def plain(o, x, y):
        return o.add(o.matmul(x, gaussian(4, 1)), y)

    assert (
        exchange(plain, fused_product, gaussian(2, 4), gaussian(2, 1), dynamic=()).outcome == "pass"
    )
    trace = exchange(plain, fused_product, gaussian(2, 4), gaussian(2, 3), dynamic=())
    assert trace.outcome == "fail"
    assert "cannot add a tensor of shape [2, 3]" in trace.steps[0].verdict.reason


def test_a_reason_speaks_of_the_op_and_not_of_numpy():
    reason = cases.WRONG["the batch is baked in"]().steps[0].verdict.reason
    assert reason.endswith("it cannot work on tensor<1x12xf32> and [5, 3, -1] with its attributes.")


@pytest.mark.corpus
def test_a_legacy_loop_is_placed_as_paddle_places_it(corpus):
    folder = corpus / "cases" / "legacy_loop"
    assert explorer.trace(folder, feeds=folder / "feeds.npz").first_wrong() is None


TABLE = gaussian(3000, 4)
IDS = np.arange(5, 29).reshape(2, 12)


def looked_up(o, ids, table=TABLE, **attrs):
    return o.embedding(ids, table, **attrs)


@pytest.mark.parametrize(
    "faulty",
    [
        lambda o, x: looked_up(o, x, padding_idx=0),
        lambda o, x: looked_up(o, x, padding_idx=1777),
        lambda o, x: looked_up(o, x, TABLE[:-1]),
        lambda o, x: looked_up(o, o.cast(o.cast(x, dtype="float16"), dtype="int64")),
    ],
    ids=["padding at 0", "padding elsewhere", "a row is lost", "ids go through float16"],
)
def test_indices_are_tried_over_their_whole_legal_range(faulty):
    (step,) = exchange(looked_up, faulty, IDS).steps
    assert step.verdict == "unchecked"
    assert differs_on(step, step.verdict.counterexample)


def test_an_axis_is_grown_past_the_bound_of_a_slice():
    trace = exchange(
        lambda o, x: o.slice(x, [0], [300], axes=[1]), cases.same, cases.X, dynamic=(0, 1)
    )
    assert trace.steps[0].verdict == "wrong"
    assert trace.steps[0].verdict.counterexample["x"].shape[1] > 300


def test_a_guard_against_nans_is_tried_on_them():
    trace = exchange(lambda o, x: o.where(o.isnan(x), o.full_like(x, 0), x), cases.same, cases.X)
    assert "for NaNs" in trace.findings[0].summary


@pytest.mark.parametrize("change", [{"bit_length": 6}, {"round_type": 1}])
def test_a_quantiser_that_is_made_another_one_warns(change):
    trace = exchange(
        lambda o, x: quantised(o, x, 4), lambda o, x: quantised(o, x, 4, **change), cases.X
    )
    assert trace.outcome == "warn"


def test_values_that_the_op_before_cannot_give_are_no_counterexample():
    @explorer.rule("relu")
    def drop_relu(op, match):
        return op.inputs[0]

    b, x = start()
    graph = b.finish(b.op("relu", b.op("transpose", b.op("sigmoid", x), perm=[1, 0])))
    trace = explorer.trace(graph, drop_relu)
    assert (small.verdicts(trace), trace.outcome) == (["exact"], "pass")


def test_a_loop_that_amplifies_a_last_digit_makes_no_step_wrong():
    @explorer.rule("multiply")
    def divide_instead(op, match):
        return match.build("divide", op.inputs[0], 1 / 3.3)

    b, x = small.start()
    factor = b.weight("factor", np.float32(3.3))
    looped = small.loop(b, x, 60, lambda carried, _: b.op("multiply", b.op("sin", carried), factor))
    trace = explorer.trace(b.finish(looped), divide_instead)
    assert (small.verdicts(trace), trace.outcome) == (["close"], "warn")


def test_weights_cut_to_bfloat16_are_lossy():
    cut = (cases.W.view(np.uint32) & 0xFFFF0000).view(np.float32)
    assert small.verdicts(exchange(cases.product(cases.W), cases.product(cut), cases.X)) == [
        "lossy"
    ]


def with_a_pair(zero_point, scale=4.0):
    b, x = start(2, 4)
    attrs = {"quant_axis": -1, "qmin": -128, "qmax": 127}
    rounded = b.op("quantize_linear", x, np.array([4.0]), zero_point(b, x), **attrs)
    return b.finish(b.op("dequantize_linear", rounded, np.array([scale]), np.zeros(1), **attrs))


def test_a_step_that_deletes_an_input_is_wrong():
    (step,) = explorer.trace(with_a_pair(lambda b, x: b.input("zero", [1])), "quant").steps
    assert step.verdict == "wrong"
    assert "The input 'zero' is deleted" in step.verdict.reason


def test_wrong_values_are_not_reduced_to_a_deleted_input(tmp_path):
    def computed(b, x):
        return b.op("scale", b.op("reshape", b.op("max", x), [1]), 0.0)

    step = explorer.trace(with_a_pair(computed, scale=8.0), "quant").first_wrong()
    reduced = explorer.trace(step.reduce(tmp_path).program, "quant")
    assert "off by" in reduced.first_wrong().verdict.reason


def test_an_input_keeps_its_name_and_its_shape():
    @explorer.rule("data")
    def fix_the_batch(op, match):
        match.require(op.attrs["shape"][0] < 0, "it is fixed")
        match.set_attrs(op, shape=[2, 4])

    b, x = start(-1, 4)
    (step,) = explorer.trace(b.finish(b.op("sin", x)), fix_the_batch).steps
    assert step.verdict == "wrong"
    assert "The shape of the input" in step.verdict.reason


@pytest.mark.parametrize(("dtype", "verdict"), [("int64", "exact"), ("float32", "wrong")])
def test_only_the_inputs_of_a_text_are_taken_to_share_their_sizes(dtype, verdict):
    ids = np.arange(12, dtype=dtype).reshape(3, 4)
    trace = exchange(
        lambda o, x, y: o.add(x, y),
        lambda o, x, y: o.add(x, o.reshape(y, o.shape64(x))),
        ids,
        ids * 2,
        dynamic=(0, 1),
    )
    assert small.verdicts(trace) == [verdict]
