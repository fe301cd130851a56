"""The search, the blame and the advice, on a fake predictor with planted faults."""

import numpy as np
import pytest

import explorer
from explorer.executor.bf16 import round_to_bf16
from explorer.predictor.answer import Answer, read_passes
from explorer.predictor.judging import UNOPTIMISED
from tests.support import small
from tests.support.fake_predictor import FakePredictor, chain, inquiry

FILLER = ("sin", "tanh")


def off_in(kind, factor=1.05):
    return lambda op, result: result * np.float32(factor) if op.kind == kind else result


def throws_on(kind):
    return lambda graph: graph.find(kind) and ("error", f"no kernel, among {len(graph)} ops")


def kinds(report):
    return [op.kind for op in report.program if op.kind not in ("data", "fetch")]


def test_a_sound_predictor_has_no_fault():
    report = inquiry(chain(*FILLER), FakePredictor()).report()
    assert (report.ok, report.conclusive, report.kind, report.avoidance) == (True, True, None, None)
    assert report.drift.max_abs == 0
    with pytest.raises(explorer.ExplorerError, match="nothing to reduce"):
        report.reduce("unused")


def test_the_first_op_that_throws_is_found_in_few_runs():
    graph = chain(*FILLER * 100, "exp", *FILLER * 100, "exp")
    predictor = FakePredictor(fails=throws_on("exp"))
    report = inquiry(graph, predictor).report()
    assert (report.ok, report.kind, report.culprit) == (False, "kernel", "exp #201")
    assert report.message == "no kernel, among 404 ops"
    assert kinds(report) == ["exp"]
    assert len(predictor.runs) < 20
    (fed,) = report.feeds.values()
    (recorded,) = explorer.run(chain(*FILLER * 100), {"x": small.normal(4, 4)})
    np.testing.assert_array_equal(fed, recorded)


def test_a_silent_wrong_value_is_traced_to_its_op():
    report = inquiry(chain(*FILLER, "exp", *FILLER), FakePredictor(off_in("exp", 1.01))).report()
    assert (report.kind, report.culprit.kind, report.message) == ("kernel", "exp", None)
    assert "gives wrong values" in report.summary


def test_ops_that_fail_only_together_are_kept_together():
    def fails(graph):
        return graph.find("abs") and graph.find("exp") and ("crash", "Segmentation fault")

    graph = chain(*FILLER * 5, "abs", *FILLER * 5, "exp", *FILLER)
    report = inquiry(graph, FakePredictor(fails=fails, stops_in="fuse_pass")).report()
    assert kinds(report) == ["abs", "exp"]
    assert (report.kind, report.pass_name, report.culprit.kind) == ("rewrite", "fuse_pass", "exp")


def test_another_failure_of_a_cut_does_not_mislead():
    def fails(graph):
        if graph.find("exp"):
            return "error", "the real fault"
        return graph.fetches[0].operand(0).op.kind == "sin" and ("error", "an artefact")

    report = inquiry(chain(*["sin"] * 9, "exp", "tanh"), FakePredictor(fails=fails)).report()
    assert kinds(report) == ["exp"]


def test_the_search_enters_a_loop():
    b, x = small.start()
    graph = b.finish(small.loop(b, x, 2, lambda v, _: b.op("sin", b.op("exp", b.op("tanh", v)))))
    assert kinds(inquiry(graph, FakePredictor(off_in("exp"))).report()) == ["exp"]


def test_a_fault_on_a_later_sample_is_found():
    def spoil(op, result):
        return np.minimum(result, 50) if op.kind == "exp" else result

    samples = [{"x": small.normal(4, 4)}, {"x": small.normal(4, 4) + 5}]
    report = inquiry(chain("abs", "exp", "sqrt"), FakePredictor(spoil), samples).report()
    assert report.culprit.kind == "exp"


def test_a_hang_is_reported_without_more_runs():
    predictor = FakePredictor(fails=lambda _: ("hang", "No answer"))
    report = inquiry(chain(*FILLER), predictor).report()
    assert (report.ok, report.culprit, len(predictor.runs)) == (False, None, 1)


def test_a_wrong_step_takes_the_blame():
    predictor = FakePredictor(off_in("exp"), cures=["fuse_pass"])
    report = inquiry(chain("exp"), predictor, wrong={"fuse_pass": 3}).report()
    assert (report.kind, report.pass_name) == ("rewrite", "fuse_pass")
    assert "step 3" in report.summary
    assert report.avoidance.line == 'config.delete_pass("fuse_pass")'


@pytest.mark.parametrize("innocent", ["fuse_pass", "absent_pass"])
def test_a_wrong_step_does_not_hide_a_kernel_fault(innocent):
    predictor = FakePredictor(fails=throws_on("exp"))
    report = inquiry(chain("sin", "exp"), predictor, wrong={innocent: 0}).report()
    assert (report.kind, report.culprit.kind) == ("kernel", "exp")


def test_passes_that_the_trace_did_not_check_are_named():
    report = inquiry(chain("exp"), FakePredictor(off_in("exp")), passes=["placement_pass"]).report()
    assert "not in the trace: fuse_pass." in report.summary


def test_the_fastest_working_deletion_is_advised():
    predictor = FakePredictor(off_in("exp"), cures=["placement_pass", "fuse_pass"])
    found = inquiry(chain("exp"), predictor).avoid(None)
    assert (found.pass_name, found.works, found.drift.max_abs) == ("fuse_pass", True, 0)
    assert (found.latency_ms, found.baseline_latency_ms) == (2, 1)


@pytest.mark.parametrize("ending", ["error", "crash"])
def test_a_pass_that_reports_no_match_may_be_the_cure(ending):
    predictor = FakePredictor(fails=lambda _: (ending, "broken"), cures=["idle_pass"])
    assert inquiry(chain("exp"), predictor).avoid(None).pass_name == "idle_pass"


def test_a_wrong_step_takes_the_blame_for_a_later_pass_that_fails():
    predictor = FakePredictor(None, throws_on("exp"), ["fuse_pass"], stops_in="placement_pass")
    assert (
        inquiry(chain("exp"), predictor, wrong={"fuse_pass": 0}).report().pass_name == "fuse_pass"
    )


def test_advice_that_does_not_work_says_so():
    asked = inquiry(chain("exp"), FakePredictor(off_in("exp"), cures=()))
    for name, line, words in [
        (None, None, "No single deletion"),
        ("absent_pass", None, "not in this predictor's pipeline"),
        ("fuse_pass", 'config.delete_pass("fuse_pass")', "fails just the same"),
    ]:
        found = asked.avoid(name)
        assert (found.works, found.line) == (False, line)
        assert words in found.summary


def test_passes_that_are_off_are_deleted():
    predictor = FakePredictor(off_in("exp"))
    assert inquiry(chain("exp"), predictor, switched_off=["placement_pass"]).report().ok


def test_bf16_rounding_passes_only_in_bf16():
    rounding = FakePredictor(lambda _, result: round_to_bf16(result))
    graph, bf16 = chain(*FILLER, "exp"), ["cpu_bfloat16_pass"]
    assert not inquiry(graph, rounding).report().ok
    assert inquiry(graph, rounding, passes=bf16).report().ok
    assert not inquiry(graph, FakePredictor(off_in("exp", 1.2)), passes=bf16).report().ok


def test_dropping_a_quantisers_rounding_is_no_fault():
    b, x = small.start()
    graph = b.finish(small.fake_quantised(b, x, 4.0))

    def gives(factor):
        return FakePredictor(lambda op, r: factor * fed if op.kind == "dequantize_linear" else r)

    fed = small.normal(4, 4)
    assert inquiry(graph, gives(1)).report().ok
    assert not inquiry(graph, gives(1.2)).report().ok


def test_a_near_tie_may_flip():
    def spoil(op, result):
        return np.nextafter(result, -np.inf) if op.kind == "abs" else result

    fed = small.normal(4, 4) * 5
    fed[0, 0] = 3
    assert inquiry(chain("abs", "floor"), FakePredictor(spoil), [{"x": fed}]).report().ok


def saturated():
    b, x = small.start()
    return b.finish(b.op("sigmoid", small.scale(b, b.op("exp", x), 1.0, -60.0)))


def test_outputs_that_show_nothing_are_looked_behind():
    sound = inquiry(saturated(), FakePredictor()).report()
    assert (sound.ok, sound.conclusive) == (True, True)
    assert "could not have shown" in sound.summary
    faulty = inquiry(saturated(), FakePredictor(off_in("exp"))).report()
    assert (faulty.ok, faulty.culprit.kind, faulty.avoidance.works) == (False, "exp", True)


def test_a_comparison_that_could_not_fail_is_not_conclusive():
    zeros = [{"x": np.zeros((4, 4), np.float32)}]
    report = inquiry(chain(*FILLER), FakePredictor(off_in("sin")), zeros).report()
    assert (report.ok, report.conclusive) == (True, False)


def mysterious(unoptimised, optimised):
    """The report on an op that the executor lacks. Each function gives that run's output."""

    def run(_, samples, setup, timed=False):
        function = unoptimised if setup == UNOPTIMISED else optimised
        if function is None:
            return Answer("error", "no such kernel")
        outputs = [[function(feeds["x"])] for feeds in samples]
        return Answer("done", outputs=outputs, passes={"a": True}, latency_ms=1.0)

    predictor = FakePredictor()
    predictor.run = run
    return inquiry(chain("mystery"), predictor).report()


def test_unoptimised_paddle_is_the_reference_for_an_op_that_the_executor_lacks():
    sound, faulty = mysterious(np.sin, np.sin), mysterious(np.sin, np.cos)
    assert (sound.ok, sound.conclusive, sound.reference) == (True, True, "unoptimised Paddle")
    assert not faulty.ok


def test_an_op_that_only_the_optimised_predictor_runs_leaves_the_values_unchecked():
    report = mysterious(None, np.sin)
    assert (report.ok, report.conclusive, report.drift) == (True, False, None)


def test_a_model_that_paddle_cannot_load_is_no_kernel_fault():
    predictor = FakePredictor()
    predictor.run = lambda *_: Answer("error", "too new")
    with pytest.raises(explorer.ExplorerError, match="cannot load chain: too new"):
        inquiry(chain("sin"), predictor).report()


def test_models_that_cannot_run_are_refused():
    b, x = small.start()
    unweighted = b.finish(b.op("add", x, b.weight("w", [1.0])))
    unweighted.weights = {}
    for graph, words in [(unweighted, "params="), (chain("onednn_op.relu"), "before the oneDNN")]:
        with pytest.raises(explorer.ExplorerError, match=words):
            inquiry(graph, FakePredictor())


def test_the_log_gives_the_passes_under_their_registered_names():
    log = (
        "--- Running PIR pass [a_pass]\n--- detected [2] subgraphs!\n"
        "--- Running PIR pass [conv_activation_mkldnn_fuse_pass]\n"
    )
    last = "conv_activation_onednn_fuse_pass"
    assert read_passes(log) == ({"a_pass": True, last: False}, last)
    assert read_passes(log + "predictor created")[1] is None
