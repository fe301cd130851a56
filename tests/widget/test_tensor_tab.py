import io
import json
import pickle
from base64 import b64decode

import ml_dtypes
import numpy as np
import pytest

import explorer
from explorer.analysis import statistics
from explorer.analysis.tensors.layout import channel_axis
from explorer.rewrite import rule
from explorer.widget.answers import JOBS, plain
from explorer.widget.session import Session
from explorer.widget.tabs import TABS, tensor
from tests.draw.cases import drop_relu, transposes
from tests.support.small import QUANT_ATTRS, conv, int8_weight, normal, split_in_two, start
from tests.widget.export.test_export import exported
from tests.widget.tensor_cases import SPOILED, holding, looping, spoiled_channel
from tests.widget.test_presenters import ask

WEIGHT = {"position": 0, "value": 0}


def run(session, job, progress=lambda *_: None, **parameters):
    result = JOBS[job](session, progress, **parameters)
    return json.loads(json.dumps(plain(result), allow_nan=False))


def saved(session, source):
    content, start = b"", 0
    while start is not None:
        piece = run(session, "tensor_file", source=source, label="w", start=start)
        content, start = content + b64decode(piece["base64"]), piece["next"]
    return np.load(io.BytesIO(content), allow_pickle=False)


def page(session, start, axes, size=(2, 3)):
    rows = run(session, "tensor_page", source=WEIGHT, start=start, axes=axes, size=size)["rows"]
    return [[full for _, full in row] for row in rows]


def compared(trace, step=0, **parameters):
    session = Session(trace.check())
    about = ask(session, "comparison", step=step)
    axis = about["pairs"][0]["channelAxis"]
    return about, run(session, "tensor_difference", step=step, axis=axis, **parameters)


def replacing(kind, replacement, shape=(4, 4), feeds=None, **attrs):
    @rule(kind)
    def replace(op, match):
        return replacement(match, op.operand(0))

    b, x = start(shape)
    return explorer.trace(b.finish(b.op(kind, x, **attrs)), replace, feeds)


@pytest.fixture
def in_small_pieces(monkeypatch):
    monkeypatch.setattr(statistics, "_PIECE", 7)
    monkeypatch.setattr(tensor, "_PIECE_BYTES", 32)


@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (2, 3, 1, 2, 4)])
@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "int8",
        "int64",
        "float16",
        "bfloat16",
        "float8_e4m3fn",
        "float8_e5m2",
        "float64",
        "complex64",
    ],
)
def test_any_tensor_is_summed_up_and_saved_for_plain_numpy(in_small_pieces, dtype, shape):
    array = np.asarray(normal(*shape) * 5).astype(dtype).T
    session = Session(holding(array))
    summary, loaded = run(session, "tensor_summary", source=WEIGHT), saved(session, WEIGHT)
    assert (summary["shape"], summary["dtype"]) == (list(array.shape), dtype)
    is_foreign = hasattr(ml_dtypes, dtype)
    assert loaded.dtype.name == summary["savedAs"] == ("float32" if is_foreign else dtype)
    assert np.array_equal(loaded, array.astype(loaded.dtype))
    if array.size and dtype != "complex64":
        wide, found = loaded.astype(np.float64), summary["statistics"]
        expected = [wide.min(), wide.max(), wide.mean(), wide.std()]
        assert [found[key] for key in ("min", "max", "mean", "std")] == pytest.approx(expected)
        assert sum(summary["spread"]["counts"]) == array.size
        assert wide[tuple(summary["spread"]["landmarks"]["max"])] == wide.max()
    if array.size:
        ((text,),) = page(session, [0] * array.ndim, [])
        read = {"true": 1, "false": 0}.get(text, text)
        assert loaded.dtype.type(read) == loaded.flat[0]


def test_a_page_runs_along_any_axes_and_ends_with_the_tensor():
    session = Session(holding(np.arange(60).reshape(3, 4, 5)))
    assert page(session, [1, 2, 3], [1, 2]) == [["33", "34"], ["38", "39"]]
    assert page(session, [0, 1, 4], [2, 0]) == [["9", "29", "49"]]
    assert page(session, [2, 0, 0], [2]) == [["40", "41", "42"], ["43", "44"]]
    with pytest.raises(explorer.ExplorerError, match=r"no page at \[3, 0, 0\]"):
        page(session, [3, 0, 0], [1, 2])


def test_large_integers_keep_every_digit():
    assert page(Session(holding(np.int64([2**62 + 1]))), [0], []) == [["4611686018427387905"]]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_what_is_not_finite_is_counted_found_and_left_out_of_the_histogram(dtype):
    session = Session(holding(np.array([1, -np.inf, np.nan, 3, np.nan]).astype(dtype)))
    summary = run(session, "tensor_summary", source=WEIGHT)
    spread = summary["spread"]
    assert (summary["statistics"]["not_finite"], spread["nans"]) == (3, 2)
    assert spread["landmarks"] == {"min": [0], "max": [3], "nan": [2], "infinity": [1]}
    assert spread["counts"] == [1, 0, 0, 0, 0, 0, 0, 1]
    assert page(session, [0], [0]) == [["1.0", "-∞", "NaN"], ["3.0", "NaN"]]
    nothing = Session(holding(np.full(3, np.nan, dtype)))
    assert run(nothing, "tensor_summary", source=WEIGHT)["spread"]["counts"] == []


def test_each_bar_of_integers_holds_as_many_levels():
    session = Session(holding(np.arange(-128, 128).astype("int8")))
    spread = run(session, "tensor_summary", source=WEIGHT)["spread"]
    assert (spread["start"], spread["width"], spread["counts"]) == (-128, 4, [4] * 64)


def test_reading_a_large_tensor_can_be_cancelled_midway(in_small_pieces):
    def cancel(share, text):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(Session(holding(normal(100))), "tensor_summary", cancel, source=WEIGHT)


def test_samples_iterations_and_parts_are_told_apart():
    trace = spoiled_channel()
    source = {"position": 0, "value": trace.history.first.inputs["x"].id, "sample": 2}
    assert np.array_equal(saved(Session(trace), source), trace.samples.feeds[2]["x"])

    trace = looping()
    counter = {"position": 0, "value": trace.history.first.find("while")[0].blocks[0].args[1].id}
    samples = run(Session(trace), "tensor_summary", source=counter)["samples"]
    held = [saved(Session(trace), {**counter, "sample": at}).item() for at in range(3)]
    assert [each["iteration"] for each in samples] == held == [0, 2, 4]

    b, x = start()
    halves = split_in_two(b, x)
    trace = explorer.trace(b.finish(x), [], {"x": normal(4, 4)})
    second = saved(Session(trace), {"position": 0, "value": halves.id, "part": 1})
    assert np.array_equal(second, normal(4, 4)[2:])


def test_it_says_when_ops_read_something_else_than_it_shows():
    b, x = start()
    product = b.op("matmul", x, int8_weight(b))
    trace = explorer.trace(b.finish(b.op("relu_", product)), "quant")
    levels, overwritten = (
        ask(Session(trace), "tensor", value=value.id, positions=[len(trace.steps)])["notes"]
        for value in (trace.result.find("matmul")[0].operand(1), product)
    )
    assert levels == ["These are the stored levels. Ops read them through the recorded scale."]
    assert "overwrites them in place" in overwritten[0]


def test_a_value_that_a_step_removes_stays_as_it_was_chosen():
    session = Session(explorer.trace(transposes(), drop_relu))
    assert ask(session, "tensor", value=1, positions=[1, 0])["position"] == 0


def test_made_up_values_are_withheld_or_labelled():
    b, x = start()
    unknown = b.add("no_such_op", [x], types=[x.type]).output
    later = b.op("relu", unknown)
    session = Session(explorer.trace(b.finish(later), []))
    first, second = (
        run(session, "tensor_summary", source={"position": 0, "value": value.id})
        for value in (unknown, later)
    )
    assert "shape" not in first
    assert "no_such_op #1 cannot run" in first["absence"]
    assert "no_such_op #1 cannot run" in second["seeded"]


@pytest.mark.parametrize(
    ("name", "passes"), [("faulty_cast", None), ("digits_cnn", "bf16"), ("digits_int8", "quant")]
)
def test_the_figures_are_the_verdicts_even_once_the_tensors_are_dropped(name, passes):
    trace = explorer.trace(explorer.example(name), passes).check()
    steps = [step for step in trace.steps if step.verdict in ("wrong", "lossy")]
    assert steps
    terms = trace.samples.terms
    terms.budget, budget = 0, terms.budget
    terms._make_room(())
    terms.budget = budget
    for step in steps:
        found, verdict = compared(trace, step.index)[1], step.verdict
        figures = found["maxAbs"], found["error"], found["sqnrDb"]
        assert figures == (verdict.max_abs, verdict.error, verdict.sqnr_db)
        worst = found["worst"][0]
        peaks = [
            abs(float(np.float32(worst["before"])) - float(np.float32(worst["after"]))),
            max(each["max_abs"] for each in found["channels"]["worst"]),
            np.max(found["map"]["cells"]),
        ]
        assert peaks == pytest.approx([verdict.max_abs] * 3)


@pytest.mark.parametrize(("layout", "axis", "image"), [("NCHW", 1, [2, 3]), ("NHWC", 3, [1, 2])])
def test_a_spoiled_channel_stands_out_in_either_layout(in_small_pieces, layout, axis, image):
    trace = spoiled_channel(layout)
    about, found = compared(trace)
    assert (about["inputs"]["sample"], about["inputs"]["samples"]) == (1, 3)
    assert (found["axis"], found["map"]["axes"]) == (axis, image)
    assert [each["index"] for each in found["channels"]["worst"] if each["max_abs"]] == [SPOILED]
    sides = (trace.steps[0].before, trace.steps[0].after)
    for side, graph in zip(("before", "after"), sides, strict=True):
        (expected,) = explorer.run(graph, trace.samples.feeds[1])
        assert np.array_equal(saved(Session(trace), {"step": 0, "pair": 0, "side": side}), expected)
    gaps = saved(Session(trace), {"step": 0, "pair": 0, "side": "gap"})
    assert [each["gap"] for each in found["worst"]] == sorted(gaps[gaps > 0])[::-1][:20]
    assert compared(trace, channel=0)[1]["worst"] == []
    row, column = np.argwhere(found["map"]["cells"])[-1].tolist()
    (only,) = compared(trace, cell={"first": [row, column], "spans": [1, 1]})[1]["worst"]
    assert [only["index"][each] for each in (axis, *image)] == [SPOILED, row, column]


def test_a_single_spike_survives_in_a_long_tensor():
    spike = np.zeros((300, 700), "float32")
    spike[211, 555] = 3

    def spiked(match, x):
        return match.build("add", match.build("maximum", x, zero(match)), match.new_weight(spike))

    def zero(match):
        return match.new_weight(np.float32([0]))

    found = compared(replacing("relu", spiked, spike.shape))[1]
    (down, across), channels = found["map"]["spans"], found["channels"]
    assert np.argwhere(found["map"]["cells"]).tolist() == [[211 // down, 555 // across]]
    assert channels["worst"][555 // channels["group"]] == channels["weakest"]
    assert [each["index"] for each in found["worst"]] == [[211, 555]]


def test_channels_follow_the_ops_around_a_value():
    b, x = start((1, 4, 5, 6))
    y = b.op("relu", conv(b, x))
    moved = b.op("transpose", y, perm=[0, 2, 1, 3])
    product = b.op("matmul", moved, matrix := b.weight("matrix", normal(6, 2)))
    flat = b.op("flatten", y, start_axis=1, stop_axis=3)
    values = (x, y, moved, product, matrix, flat, y.op.operand(0).op.operand(1))
    assert [channel_axis(value) for value in values] == [1, 1, 2, -1, -1, None, 0]


def test_the_channel_that_a_verdict_names_is_the_weakest():
    def quantised(match, x):
        grid = match.new_weight(np.float32([4])), match.new_weight(np.float32([0]))
        for kind in ("quantize_linear", "dequantize_linear"):
            x = match.build(kind, x, *grid, quant_axis=-1, **QUANT_ATTRS)
        return x

    feeds = {"x": normal(1, 4, 8, 8) * np.float32([1, 1, 0.01, 1]).reshape(4, 1, 1)}
    trace = replacing("assign", quantised, (1, 4, 8, 8), feeds)
    found = compared(trace)[1]
    weakest = found["channels"]["weakest"]
    named = f"Channel 2 of axis {found['axis']} keeps only {weakest['sqnr_db']:z.1f} dB."
    assert (weakest["index"], named in trace.steps[0].verdict.reason) == (2, True)


def test_the_element_that_a_verdict_names_is_shown():
    factor = np.float32([1 + 2e-6, 1.5])
    trace = replacing(
        "abs",
        lambda match, x: match.build("multiply", x, match.new_weight(factor)),
        (2,),
        {"x": np.float32([1e6, 1])},
    )
    found = compared(trace)[1]
    assert "off by 0.5 at [1]" in trace.steps[0].verdict.reason
    assert found["worst"][0]["index"] == [0]
    assert found["named"] == {"index": [1], "before": "1.0", "after": "1.5", "gap": 0.5}


def test_a_fault_on_made_up_values_is_shown_on_them():
    trace = replacing("abs", lambda _, x: x, feeds={"x": np.abs(normal(4, 4))})
    about, _ = compared(trace)
    assert (about["inputs"]["isProbed"], about["hasCounterexample"]) == (True, True)
    after = saved(Session(trace), {"step": 0, "pair": 0, "side": "after"})
    assert np.array_equal(after, trace.steps[0].verdict.counterexample["x"])


def test_a_fault_at_other_sizes_gives_them_and_both_shapes():
    b = explorer.Builder()
    graph = b.finish(b.op("flatten", b.input("x", [-1, 2, 2]), start_axis=1, stop_axis=2))

    @rule("flatten")
    def bake_the_batch(op, match):
        return match.build("reshape", op.operand(0), [1, -1])

    trace = explorer.trace(graph, bake_the_batch, {"x": normal(1, 2, 2)})
    about, found = compared(trace)
    batch = len(trace.steps[0].verdict.counterexample["x"])
    assert (about["inputs"]["sample"], about["inputs"]["shapes"]) == (None, [["x", [batch, 2, 2]]])
    assert not found["canPair"]
    assert found["mismatch"] == f"shape [1, {4 * batch}] in place of [{batch}, 4]"


def test_a_fault_in_a_loop_names_its_iteration():
    trace = looping()
    x = np.maximum(trace.samples.feeds[0]["x"], 0)
    for _ in range(compared(trace)[0]["inputs"]["iteration"] + 1):
        x = np.tanh(2 * x)
    assert saved(Session(trace), {"step": 0, "pair": 0, "side": "before"}) == pytest.approx(x)


def test_a_new_nan_is_the_worst_element_and_an_old_one_is_equal():
    feeds = {"x": np.float32([4, np.nan, -1])}
    found = compared(replacing("abs", lambda match, x: match.build("sqrt", x), (3,), feeds))[1]
    assert found["mismatch"] == "new NaNs"
    assert [(each["after"], each["gap"]) for each in found["worst"]] == [
        ("NaN", "Infinity"),
        ("2.0", 2),
    ]


def test_a_scalar_is_compared_too():
    found = compared(replacing("abs", lambda _, x: x, (), {"x": np.float32(-2)}))[1]
    assert found["worst"] == [{"index": [], "before": "2.0", "after": "-2.0", "gap": 4}]


def test_with_nothing_to_compare_it_says_why():
    def absence(trace):
        assert not ask(Session(trace), "step", step=0)["hasDifference"]
        return ask(Session(trace), "comparison", step=0)["absence"]

    sound = explorer.trace(transposes(), "clean")
    assert "have not got" in absence(sound)
    assert "No value differs" in absence(sound.check())
    assert "rule failed" in absence(replacing("relu", lambda *_: 1 / 0).check())


def test_a_verdict_can_still_be_pickled():
    verdict = explorer.trace(transposes(), drop_relu).steps[0].verdict
    twin = pickle.loads(pickle.dumps(verdict))
    assert verdict.comparison is not None
    assert (twin, twin.reason, twin.comparison) == (verdict, verdict.reason, None)


def test_an_export_holds_nothing_of_the_tab_but_knows_the_loops_at_every_step(tmp_path):
    trace = looping()
    answers = exported(trace, tmp_path)[1]
    asked = {parameters.get("job", kind) for kind, parameters, _ in answers}
    assert asked & {*TABS["tensor"].presenters, *TABS["tensor"].jobs} == {"loop_variables"}
    stored = [
        reply["result"]["variables"] for kind, _, reply in answers if kind == "loop_variables"
    ]
    carried = [next(iter(variables.values())) for variables in stored]
    feeders = [[each[end]["opLabel"].split()[0] for end in ("first", "next")] for each in carried]
    assert feeders == [["relu", "tanh"], ["relu", "scale"]]
