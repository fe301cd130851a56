"""Giving a scale another value."""

import numpy as np
import pytest

import explorer
from explorer import ExplorerError
from tests.support import small
from tests.support.run_files import run_files

SCALE = "pool2d_0.tmp_0@scale"


def spoilt(graph, name, factor):
    graph = graph.copy()
    graph.weights[name] = graph.weights[name] * np.float32(factor)
    return graph


def pair(x, value=1.0, back=None):
    b, given = small.start(x.shape)
    return explorer.trace(b.finish(small.fake_quantised(b, given, value, back)), [], {"x": x})


def sqnr_db(x, scale):
    step = scale / 127
    error = np.clip(np.round(x / step), -128, 127) * step - x
    return 10 * np.log10(np.sum(x**2) / np.sum(error**2))


@pytest.mark.parametrize("name", ["digits_int8", "digits_int8_legacy"])
@pytest.mark.parametrize("factor", [50, 1 / 50, 0, np.nan])
def test_a_spoilt_scale_is_as_good_as_the_healthy_one_again(name, factor):
    healthy = explorer.trace(explorer.example(name), [])
    trace = explorer.trace(spoilt(healthy.model, SCALE, factor), "quant")
    mended = trace.with_scale(min(trace.scales, key=lambda row: row.rank))
    (mend,) = mended.mends
    old, new = (next(r for r in t.scales if r.parameter == SCALE) for t in (healthy, mended))
    assert (mend.parameter, new.flags, new.values) == (SCALE, (), mend.new)
    assert new.sqnr_db > old.sqnr_db - 0.25
    assert not mend.before.sqnr_db > 20
    assert mend.after.sqnr_db > 45
    np.testing.assert_array_equal(trace.model.weights[SCALE], np.float32(mend.old))


@pytest.mark.parametrize("draw", ["normal", "laplace", "exponential", "random"])
def test_no_other_value_has_a_better_sqnr(draw):
    x = getattr(np.random.default_rng(0), draw)(size=(100, 200)).astype(np.float32)
    (found,) = pair(x, 500).with_scale("x").mends[0].new
    best = max(sqnr_db(x, scale) for scale in np.geomspace(0.2, 20, 600))
    assert sqnr_db(x, found) > best - 0.05


def test_every_sample_counts():
    b, x = small.start()
    feeds = [{"x": small.normal(4, 4) * size} for size in (1, 100, 1)]
    trace = explorer.trace(b.finish(small.fake_quantised(b, x, 1)), [], feeds)
    assert trace.with_scale("x").scales[0].clipped == 0


def test_both_copies_of_a_mismatched_scale_change():
    mended = pair(small.normal(8, 8), 3, back=30).with_scale("x", 2.5)
    assert [w.item() for name, w in mended.model.weights.items() if "scale" in name] == [2.5, 2.5]
    assert mended.mends[0].before.sqnr_db < 0 < 35 < mended.mends[0].after.sqnr_db


def test_each_channel_is_calibrated():
    b, x = small.start((64, 3))
    quantised = small.linear_op(b, "quantize_linear", x, [1, 1, 7], axis=1)
    graph = b.finish(small.linear_op(b, "dequantize_linear", quantised, [1, 1, 7], axis=1))
    feed = small.normal(64, 3) * np.float32([0.01, 100, 0])
    new = explorer.trace(graph, [], {"x": feed}).with_scale("x").mends[0].new
    assert new == pytest.approx([*abs(feed).max(0)[:2], 7], rel=0.2)


def test_an_integer_weight_takes_a_value_and_keeps_its_proportions():
    b, x = small.start()
    trace = explorer.trace(b.finish(b.op("matmul", x, small.int8_weight(b))), [])
    with pytest.raises(ExplorerError, match="no float original"):
        trace.with_scale("w")
    (mend,) = trace.with_scale("w", 8).mends
    assert mend.new == (1, 2, 4, 8)
    assert "Give expected outputs" in mend.summary
    with pytest.raises(ExplorerError, match="4 numbers, one for each channel, not 2"):
        trace.with_scale("w", [1, 2])


def test_expected_outputs_are_the_reference_and_mends_add_up():
    healthy = explorer.example("digits_int8")
    other = "linear_1.w_0@scale"
    feeds = explorer.example_feeds("digits_int8")
    graph = spoilt(spoilt(healthy, SCALE, 50), other, 0.5)
    trace = explorer.trace(graph, "quant", feeds, expected=list(explorer.run(healthy, feeds)))
    mended = trace.with_scale(SCALE, healthy.weights[SCALE])
    first, second = mended.with_scale(other, healthy.weights[other]).mends
    assert first.after == second.before
    assert (second.reference, second.after.max_abs) == ("the expected outputs", 0)


def test_random_inputs_are_owned_up_to():
    b, x = small.start()
    mended = explorer.trace(b.finish(small.fake_quantised(b, x, 99)), []).with_scale("x")
    assert any("calibrated on random inputs" in note for note in mended.notes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((3,), "takes a row of trace.scales"),
        (("pool2d_0.tmp_0@scal",), f"Did you mean '{SCALE}'"),
        *(((SCALE, bad), "finite number above 0") for bad in (0, -1, np.inf, "2", True, [])),
        ((SCALE, 1e300), "float32 cannot hold"),
        ((SCALE, [1, 2]), "takes one number, not 2"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ExplorerError, match=message):
        explorer.trace(explorer.example("digits_int8"), []).with_scale(*arguments)


def test_a_tensor_of_zeros_cannot_be_calibrated_on():
    with pytest.raises(ExplorerError, match="all zero on these feeds"):
        pair(np.zeros((4, 4), np.float32)).with_scale("x")


@pytest.mark.paddle
@pytest.mark.corpus
def test_both_paddles_give_the_healthy_top_1_again(corpus, legacy_paddle, tmp_path):
    folder = corpus / "models" / "legacy_mobilenet_qdq"
    feeds, name = folder / "feeds.npz", "batch_norm_7.tmp_3@scale"
    broken = spoilt(explorer.load(folder), name, 50)
    mended = explorer.trace(broken, [], feeds).with_scale(name).model
    programs = [explorer.save(broken, tmp_path / "bad"), explorer.save(mended, tmp_path / "good")]
    assert programs[1].name == "good.pdmodel"
    assert programs[1].read_bytes() == (folder / "inference.pdmodel").read_bytes()
    healthy = next(iter(np.load(folder / "expected.npz").values())).argmax()
    for found in (run_files(programs, feeds), run_files(programs, feeds, legacy_paddle)):
        assert [np.argmax(outputs[0]) == healthy for outputs in found] == [False, True]
