import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import explorer
from explorer.analysis.scales import measuring
from explorer.ir import TensorType
from tests.support import small

REAL_SCALES = ["image", "pool2d_0.tmp_0", "flatten_0.tmp_0", "dropout_0.tmp_0"]
X = small.normal(4, 4)


def rows_of(build, passes="quant", feeds=None):
    b, x = small.start()
    return explorer.trace(b.finish(build(b, x)), passes, feeds or {"x": X}).scales


def add(b, *parts):
    return b.add("add", parts, types=[parts[0].type]).output


def spoiled(name, factor, kinds):
    graph = explorer.example("digits_int8")
    for op in [op for op in graph if op.kind in kinds]:
        scale = op.operand(1)
        if scale.parameter_name == f"{name}@scale":
            graph.weights["spoiled"] = graph.weights[scale.parameter_name] * np.float32(factor)
            attrs = {**scale.op.attrs, "parameter_name": "spoiled"}
            state = graph.new_op(scale.op.name, [], attrs, [scale.type], graph.block)
            op.set_inputs([op.inputs[0], graph.insert(state, op).output, *op.inputs[2:]])
    return graph


@pytest.fixture(scope="module")
def healthy():
    return explorer.trace(explorer.example("digits_int8"), "quant").scales


def test_the_trained_example_has_no_flags_and_observers_rank_last(healthy):
    assert not any(row.flags for row in healthy)
    ranked = sorted(healthy, key=lambda row: row.rank)
    assert [row.observer for row in ranked] == [False] * 8 + [True] * 13
    assert {row.parameter for row in ranked[:4]} == {f"{name}@scale" for name in REAL_SCALES}
    assert all(row.sqnr_db is None and row.seen_max > 0 for row in ranked[4:])


@pytest.mark.parametrize("name", REAL_SCALES)
@pytest.mark.parametrize(("factor", "flag"), [(10, "wastes its range"), (0.1, "clips heavily")])
@pytest.mark.parametrize(
    "kinds",
    [("quantize_linear", "dequantize_linear"), ("quantize_linear",), ("dequantize_linear",)],
)
def test_a_spoiled_scale_ranks_worst_and_changes_no_other_row(healthy, name, factor, flag, kinds):
    rows = explorer.trace(spoiled(name, factor, kinds), "quant").scales
    for row, original in zip(rows, healthy, strict=True):
        if original.parameter == f"{name}@scale":
            assert row.rank == 1
            assert (flag if len(kinds) == 2 else "mismatched") in row.flags
        else:
            assert (row.flags, row.sqnr_db) == ((), original.sqnr_db)
            assert row.seen_max == original.seen_max


@pytest.mark.parametrize("passes", [[], "clean", "bf16"])
def test_scales_that_no_pass_deletes_are_listed(healthy, passes):
    trace = explorer.trace(explorer.example("digits_int8"), passes)
    assert [(r.values, r.sqnr_db, r.step) for r in trace.scales] == [
        (r.values, r.sqnr_db, None) for r in healthy
    ]
    assert all(row.consumer_id in trace.result.ops_by_id for row in trace.scales)


def test_a_saved_result_still_lists_its_recorded_scales(healthy, tmp_path):
    trace = explorer.trace(explorer.example("digits_int8"), "quant")
    explorer.save(trace.result, tmp_path / "out.json")
    rows = explorer.trace(tmp_path / "out.json", [], trace.samples.feeds).scales
    assert {row.values for row in rows} == {row.values for row in healthy}
    assert {r.sqnr_db for r in healthy} <= {r.sqnr_db for r in rows}


def test_figures_are_over_all_the_samples():
    samples = [small.normal(4, 4, seed=seed) * (seed + 1) for seed in range(3)]
    (row,) = rows_of(lambda b, x: small.fake_quantised(b, x, 2), feeds=[{"x": x} for x in samples])
    x = np.concatenate(samples).astype(float)
    levels = np.rint(x / 2 * 127)
    error = levels.clip(-128, 127) * 2 / 127 - x
    assert (row.seen_min, row.seen_max) == (x.min(), x.max())
    assert row.clipped == np.mean((levels > 127) | (levels < -128)) > 0
    assert row.sqnr_db == pytest.approx(10 * np.log10((x**2).sum() / (error**2).sum()), abs=1e-4)
    assert (row.scale, row.step_size, row.bits) == (2, 2 / 127, 8)


def test_memory_does_not_grow_with_the_samples(monkeypatch):
    monkeypatch.setattr(measuring, "_BUDGET", 2**20)
    b, x = small.start((256, 256))
    graph = b.finish(small.fake_quantised(b, b.op("relu", x), 4))
    trace = explorer.trace(graph, "quant", [{"x": small.normal(256, 256)}] * 100)
    tracemalloc.start()
    assert trace.scales[0].sqnr_db > 30
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 256 * 256 * 4


@pytest.mark.parametrize("bad", [0, math.inf, math.nan])
def test_an_unusable_scale_is_flagged_and_worst(bad):
    rows = rows_of(lambda b, x: small.fake_quantised(b, small.fake_quantised(b, x, bad), 1), [])
    assert (rows[0].rank, rows[0].flags[0]) == (1, "zero or not finite")
    assert rows[1].seen_max == X.max()


def test_integer_weights_have_levels_and_no_sqnr():
    (row,) = rows_of(lambda b, x: b.op("matmul", x, small.int8_weight(b)))
    integers = np.random.default_rng(1).integers(-127, 128, (4, 4))
    assert (row.kind, row.sqnr_db, row.clipped) == ("weight", None, None)
    assert (row.levels, row.saturated) == (len(set(integers.flat)), np.mean(abs(integers) == 127))
    assert row.seen_max == pytest.approx((integers * [0.5, 1, 2, 4] / 127).max())
    assert "no float original" in row.note


def test_a_lost_scale_is_flagged_from_its_step_on_and_is_worst():
    b, x = small.start()
    graph = b.finish(add(b, small.fake_quantised(b, x, 3), small.int8_weight(b)))
    trace = explorer.trace(graph, "quant", {"x": X})
    assert "never recorded" not in trace.scales_at(1)[1].flags
    assert "never recorded" in trace.scales[1].flags
    assert trace.scales[1].rank == 1


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda b, x, q: add(b, q(b, x, 3), q(b, b.op("relu", x), 4)), "inputs_scale of add"),
        (lambda b, x, q: add(b, *(b.op("relu", q(b, x, s)) for s in (3, 4))), "the same tensor"),
    ],
)
def test_an_overwritten_scale_is_flagged(build, reason):
    first, second = rows_of(lambda b, x: build(b, x, small.fake_quantised))
    assert (first.flags, second.flags) == (("overwritten",), ())
    assert reason in first.note


def test_an_in_place_reader_does_not_disturb_the_figures():
    def build(b, x):
        x = small.scale(b, x, 1)
        first = b.add("relu_", [small.fake_quantised(b, x, 3)], types=[x.type]).output
        return add(b, first, small.fake_quantised(b, x, 3))

    assert [row.seen_min for row in rows_of(build, [])] == [X.min()] * 2


def test_a_scale_in_a_loop_is_measured():
    def body(b):
        return lambda x, _: small.scale(b, small.fake_quantised(b, x, 9), 2)

    (row,) = rows_of(lambda b, x: small.loop(b, x, 3, body(b)), [])
    assert row.seen_max == X.max() * 4


def test_nothing_is_measured_on_made_up_values():
    def build(b, x):
        return small.fake_quantised(b, b.add("unheard_of", [x], types=[x.type]).output, 3)

    (row,) = rows_of(build)
    assert (row.scale, row.sqnr_db, row.seen_max) == (3, None, None)
    assert "Not measured: unheard_of" in row.note


def fake(b, kind, *inputs, **attrs):
    return b.add(kind, inputs, attrs, [inputs[0].type, TensorType("float32", (-1,))]).outputs


def test_the_fake_quantisers_are_listed():
    weight = small.normal(4, 4, seed=1)

    def build(b, x):
        scale = b.weight("s", np.float32([3]))
        x, _ = fake(b, "fake_quantize_dequantize_moving_average_abs_max", x, scale, is_test=True)
        w = b.weight("w", weight)
        w, _ = fake(b, "fake_channel_wise_quantize_dequantize_abs_max", w, quant_axis=1)
        levels, scale = fake(b, "fake_quantize_abs_max", b.op("matmul", x, w), bit_length=4)
        y = b.add("fake_dequantize_max_abs", [levels, scale], {"max_range": 7.0}, [x.type]).output
        state = [b.weight(name, np.float32([v])) for name, v in (("a", 6), ("n", 4))]
        return fake(b, "moving_average_abs_max_scale", y, *state, is_test=True)[0]

    given, channels, dynamic, observer = rows_of(build)
    assert (given.scale, given.operand, given.flags) == (3, 0, ())
    assert (channels.kind, channels.values) == ("weight", tuple(abs(weight).max(0)))
    assert dynamic.scale == pytest.approx(abs(X @ weight).max())
    assert (dynamic.bits, dynamic.clipped, dynamic.flags) == (4, 0, ())
    assert 10 < dynamic.sqnr_db < 30 < channels.sqnr_db
    assert (observer.observer, observer.scale) == (True, 1.5)


def test_a_dequantiser_after_a_layer_holds_its_weights_scale():
    def build(b, x):
        levels, scale = fake(b, "fake_quantize_abs_max", x)
        y = b.op("matmul", levels, b.weight("w", np.eye(4, dtype="float32") * 127))
        attrs = {"max_range": 127 * 127 / 0.5}
        y = b.add("fake_dequantize_max_abs", [y, scale], attrs, [x.type]).output
        return small.fake_quantised(b, y, 1)

    _, weight, after = rows_of(build, [])
    assert (weight.tensor, weight.scale, weight.levels) == ("w", 0.5, 2)
    assert after.seen_max == pytest.approx(X.max() / 2)


def test_rows_make_a_data_frame_and_the_same_csv(healthy, tmp_path):
    healthy.to_csv(tmp_path / "scales.csv")
    columns = ["tensor", "scale", "rank", "seen_min", "sqnr_db", "observer"]
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "scales.csv")[columns], pd.DataFrame(healthy)[columns]
    )


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("model", "count", "observers"),
    [
        ("mobilenet_qdq", 115, 59),
        ("legacy_mobilenet_qdq", 115, 59),
        ("legacy_ppocr_cls_fakequant", 108, 0),
    ],
)
def test_real_models_list_each_scale_once_at_every_step(corpus, model, count, observers):
    folder = corpus / "models" / model
    trace = explorer.trace(folder, "quant", folder / "feeds.npz")
    for position in range(0, len(trace.steps) + 1, max(1, len(trace.steps) // 7)):
        assert len(trace.scales_at(position)) == count
    assert sum(row.observer for row in trace.scales) == observers
    assert all(row.seen_max is not None and row.consumer for row in trace.scales)
    assert [r.sqnr_db for r in trace.scales_at(0)] == [r.sqnr_db for r in trace.scales]
