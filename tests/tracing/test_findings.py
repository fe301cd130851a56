"""One outcome for a trace, and the findings behind it."""

import numpy as np
import pytest

import explorer
from explorer import ExplorerError
from explorer.widget.overview import checks
from explorer.widget.session import Session
from tests.support import small
from tests.support.swaps import Ops, gaussian, quantised, start

DIGITS = explorer.example_feeds("digits_int8")


def rescaled(parameter, factor):
    graph = explorer.example("digits_int8")
    graph.weights[parameter] = graph.weights[parameter] * np.float32(factor)
    return graph


def dense():
    b, x = start(-1, 4)
    return b.finish(small.scale(b, b.op("matmul", x, b.weight("w", gaussian(4, 4))), 2))


@pytest.mark.parametrize("name", ["digits_cnn", "attention", "digits_int8", "digits_int8_legacy"])
def test_the_sound_examples_pass(name):
    trace = explorer.trace(explorer.example(name))
    assert trace.outcome == "pass"
    assert {finding.severity for finding in trace.findings} <= {"note"}


def test_a_wrong_step_fails_and_says_what_to_do():
    trace = explorer.trace(explorer.example("faulty_cast"), "clean")
    (finding,) = trace.findings
    assert (trace.outcome, finding.severity, finding.kind) == ("fail", "fail", "rewrite")
    assert (finding.pass_name, finding.step) == ("identity_op_clean_pass", 0)
    assert finding.op.kind == "cast"
    assert 'delete_pass("identity_op_clean_pass")' in finding.advice


def test_wrong_steps_are_ranked_by_their_harm_to_the_outputs():
    @explorer.rule("abs")
    def drop_abs(op, match):
        return op.inputs[0]

    b, x = start()
    parts = [small.scale(b, b.op("abs", x), weight) for weight in (0.01, 1, 0.1)]
    graph = b.finish(b.op("add", b.op("add_n", parts), 5.0))
    assert [finding.step for finding in explorer.trace(graph, drop_abs).findings] == [1, 2, 0]


def test_a_rule_that_raises_is_a_crash():
    @explorer.rule("matmul")
    def slip(op, match):
        return op.inputs[7]

    assert [finding.kind for finding in explorer.trace(dense(), slip).findings] == ["crash"]


@pytest.mark.parametrize("passes", ["clean", []])
def test_missing_weights_are_inconclusive(passes):
    graph = dense()
    graph.weights.clear()
    trace = explorer.trace(graph, passes)
    assert trace.outcome == "inconclusive"
    assert "the weight w was not loaded" in trace.findings[0].summary


@pytest.mark.parametrize(
    ("feed", "words"),
    [(np.full((2, 4), np.nan), "NaN"), (np.zeros((0, 4)), "empty"), (np.ones((2, 4)), "constant")],
)
def test_feeds_that_can_show_nothing_are_inconclusive(feed, words):
    trace = explorer.trace(dense(), "clean", {"x": feed})
    assert trace.outcome == "inconclusive"
    assert words in trace.findings[0].summary
    assert explorer.trace(dense(), "clean", [{"x": feed}, {"x": gaussian(2, 4)}]).outcome == "pass"


def test_a_classifier_that_answers_zero_has_still_answered():
    b, x = start(1, 3)
    graph = b.finish(b.op("argmax", x, axis=1))
    assert explorer.trace(graph, [], {"x": [[3, 1, 2]]}).outcome == "pass"


def test_a_branch_that_no_sample_enters_is_only_a_note():
    b, x = small.start()
    flag = b.input("flag", (), "bool")
    graph = b.finish(small.branch(b, flag, x.type, lambda: small.scale(b, x, 1), lambda: x))
    trace = explorer.trace(graph, "clean", {"x": gaussian(4, 4), "flag": False})
    assert (trace.outcome, [each.severity for each in trace.findings]) == ("pass", ["note"])


def test_a_ruined_scale_comes_first_under_its_own_name():
    trace = explorer.trace(rescaled("pool2d_0.tmp_0@scale", 0.02), "quant")
    first = trace.findings[0]
    assert (trace.outcome, first.kind, first.op.kind) == ("warn", "scale", "conv2d")
    assert "the result of pool2d" in first.summary
    assert "pool2d_0.tmp_0@scale" in first.summary
    assert first.output_sqnr_db < 5


def test_flagged_scales_are_ranked_by_their_harm_and_not_by_their_own_error():
    b, x = start(64, 8)
    o = Ops(b.op)
    faint, strong = quantised(o, x, 0.05), quantised(o, o.sin(x), 0.5)
    trace = explorer.trace(b.finish(o.add(o.scale(faint, 1e-3), strong)), [])
    assert [row.rank for row in trace.scales] == [1, 2]
    first, second = (each for each in trace.findings if each.kind == "scale")
    assert "the result of sin" in first.summary
    assert first.output_sqnr_db < 20 < second.output_sqnr_db


@pytest.mark.parametrize(
    ("weight", "factor", "word"),
    [("conv2d_0.w_0", 20, "large"), ("conv2d_1.w_0", 20, "large"), ("conv2d_1.w_0", 0.02, "small")],
)
def test_a_weight_is_the_suspect_when_the_rows_after_it_miss(weight, factor, word):
    findings = explorer.trace(rescaled(f"{weight}@scale", factor), "quant").findings
    (suspect,) = (each for each in findings if each.summary.startswith("The suspect"))
    assert f"the weight {weight} " in suspect.summary
    assert f"may be too {word}" in suspect.summary
    assert suspect is next(each for each in findings if each.kind == "scale")


def test_the_loss_of_bf16_is_put_at_the_op_that_does_the_harm():
    b, x = start(16, 8)
    o = Ops(b.op)
    shifted = o.add(o.relu(o.matmul(x, gaussian(8, 8))), np.full(8, 4000, np.float32))
    graph = b.finish(o.relu(o.add(o.relu(shifted), np.full(8, -4000, np.float32))))
    first = explorer.trace(graph, "bf16", {"x": gaussian(16, 8)}).findings[0]
    assert (first.severity, first.kind, first.op.id) == ("warn", "loss", shifted.op.id)
    assert f'--pin "{first.op}"' in first.advice


def test_a_small_output_is_not_hidden_by_a_large_one():
    b, x = start(64, 8)
    o = Ops(b.op)
    graph = b.finish(o.scale(x, 1e4), quantised(o, x, 4.0, bit_length=2))
    assert any("at output 1" in each.summary for each in explorer.trace(graph, []).findings)


def test_the_loss_is_also_measured_before_a_saturated_softmax():
    b, x = start(8, 8)
    lead = np.float32([40, 0, 0, 0])
    graph = b.finish(b.op("softmax", b.op("add", b.op("matmul", x, gaussian(8, 4)), lead), axis=-1))
    trace = explorer.trace(graph, "bf16", {"x": gaussian(8, 8)})
    assert trace.drift.sqnr_db > 150 > 70 > trace.drift.logits_sqnr_db > 40
    assert "which is saturated" in str(trace.drift)
    assert "is saturated" in trace.findings[0].summary


def test_figures_on_seeded_inputs_say_so():
    b, x = start(64, 8)
    trace = explorer.trace(b.finish(quantised(Ops(b.op), x, 0.1)), "quant")
    assert trace.findings
    assert all(each.summary.endswith("The inputs are seeded, not real.") for each in trace.findings)


def test_every_display_carries_the_outcome_or_the_verdict(tmp_path):
    trace = explorer.trace(explorer.example("faulty_cast"), "clean")
    assert checks(Session(trace))["outcome"] is None
    assert "Outcome: fail." in trace._repr_html_()
    assert checks(Session(trace))["outcome"]["name"] == "fail"
    for name in ("step.svg", "step.dot"):
        picture = explorer.save_picture(trace.steps[0], tmp_path / name).read_text()
        assert "Step 0 of identity_op_clean_pass is wrong." in picture


class TestExpected:
    feeds = ({"x": gaussian(2, 4)}, {"x": gaussian(3, 4)})

    def outputs(self, index):
        return list(explorer.run(dense(), self.feeds[index]))

    def outcome(self, expected, samples=1, passes="clean"):
        return explorer.trace(dense(), passes, self.feeds[:samples], expected=expected).outcome

    def test_it_may_take_any_usual_form(self, tmp_path):
        first, second = self.outputs(0), self.outputs(1)
        np.savez(tmp_path / "a.npz", *first)
        np.savez(tmp_path / "b.npz", output_0=second[0])
        for form in (
            first,
            [first],
            first[0],
            [first[0].tolist()],
            {"output_0": first[0]},
            tmp_path / "a.npz",
        ):
            assert self.outcome(form) == "pass"
        files = [tmp_path / "a.npz", str(tmp_path / "b.npz")]
        for form in ([first, second], first + second, files, tmp_path):
            assert self.outcome(form, samples=2) == "pass"

    @pytest.mark.parametrize("passes", ["clean", None, []])
    def test_outputs_unlike_it_fail(self, passes):
        (right,) = self.outputs(0)
        assert self.outcome([right], passes=passes) == "pass"
        assert self.outcome([right * 1.01], passes=passes) == "fail"
        assert self.outcome([right.T], passes=passes) == "fail"

    def test_a_large_column_hides_no_other(self):
        b, x = start(-1, 4)
        graph = b.finish(b.op("matmul", x, gaussian(4, 3) * np.float32([1e6, 1, 1])))
        (right,) = explorer.run(graph, self.feeds[0])
        for factors, outcome in (([1, 1, 1], "pass"), ([1, -1, 1], "fail")):
            expected = [right * np.float32(factors)]
            assert explorer.trace(graph, [], self.feeds[0], expected=expected).outcome == outcome

    def test_constant_outputs_can_still_be_unlike_it(self):
        b, x = start(-1, 4)
        graph = b.finish(b.op("scale", x, 0))
        for value, outcome in ((0, "inconclusive"), (1, "fail")):
            expected = [np.full((2, 4), value)]
            assert explorer.trace(graph, [], self.feeds[0], expected=expected).outcome == outcome

    def test_a_ruined_quantiser_does_not_excuse_itself(self):
        right = list(explorer.run(explorer.example("digits_int8"), DIGITS))
        ruined = rescaled("pool2d_0.tmp_0@scale", 0.02)
        assert explorer.trace(explorer.example("digits_int8"), expected=right).outcome == "pass"
        assert explorer.trace(ruined, "quant", expected=right).outcome == "fail"

    @pytest.mark.parametrize(
        ("expected", "message"),
        [
            ([np.zeros(2), np.zeros(2)], "hold 2 arrays, but graph has 1 output"),
            ([[np.zeros(2)], [np.zeros(2)]], "for 2 samples, but the feeds hold 1"),
            ({"a": [1], "b": [2]}, "are named 'a' and 'b'"),
            ([np.array(["a"])], "not numbers"),
            ("absent.npz", "Cannot read the expected outputs absent.npz"),
        ],
    )
    def test_a_mistake_is_named(self, expected, message):
        with pytest.raises(ExplorerError, match=message):
            self.outcome(expected)

    def test_it_needs_feeds(self):
        with pytest.raises(ExplorerError, match="Give those as feeds"):
            explorer.trace(dense(), expected=self.outputs(0))


@pytest.mark.corpus
def test_the_harm_of_bf16_in_the_recogniser_is_found(corpus):
    folder = corpus / "models" / "ppocrv4_rec"
    trace = explorer.trace(folder, "bf16", folder / "feeds.npz")
    assert (trace.outcome, trace.findings[0].op) == ("warn", "add #242")
