import os
import sys
import tempfile

import numpy as np
import pytest

import explorer
from explorer import ExplorerError
from explorer.ir.attrs import Double
from explorer.rewrite import rule
from tests.support.hangs import limit_a_hang
from tests.support.parity import differences
from tests.support.small import conv, normal, scale, start

needs_paddle = pytest.mark.paddle
OTHER_PADDLE = os.environ.get("EXPLORER_OTHER_PADDLE")

# An interpreter whose Paddle does something more in one pass.
TAMPERED = """#!{python}
import runpy, sys, time, numpy, paddle
class Manager(paddle.pir.PassManager):
    def add_pass(self, name, attrs):
        self.name, self.scope = name, attrs.get("__param_scope__")
        super().add_pass(name, attrs)
    def run(self, program):
        super().run(program)
        if self.name == "matmul_scale_fuse_pass":
            {action}
paddle.pir.PassManager = Manager
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def replay(graph, passes=None, **options):
    return explorer.trace(graph, passes, backend="paddle", **options)


def tampered(folder, action):
    path = folder / "python"
    path.write_text(TAMPERED.format(python=sys.executable, action=action))
    path.chmod(0o755)
    return path


def small_network():
    b, x = start()
    return b.finish(b.op("matmul", scale(b, x, 1.0), b.weight("w", normal(4, 4))))


def assert_sound_and_split(trace):
    assert trace.failure is None
    assert trace.check().tally["wrong"] == 0
    assert trace.tally["unchecked"] < 0.01 * len(trace.steps)
    alone = [s for s in trace.steps if not any("This step" in n for n in s.rewrite.notes)]
    assert len(alone) >= 0.95 * sum(trace.history.reported) > 0


def test_the_built_in_backend_points_to_paddle_for_onednn():
    with pytest.raises(ExplorerError, match="backend='paddle'"):
        explorer.trace(small_network(), "onednn")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"passes": rule("relu")(lambda op, match: None)}, "written in Python"),
        ({"pins": "matmul"}, "takes no pins"),
        ({"passes": "constant_folding_pass"}, "only the predictor"),
    ],
)
def test_what_paddle_cannot_run_is_refused(options, words):
    with pytest.raises(ExplorerError, match=words):
        replay(small_network(), **options)


def test_a_graph_with_onednn_ops_is_refused():
    with pytest.raises(ExplorerError, match="cannot load oneDNN ops"):
        replay(explorer.trace(small_network()).result)


@needs_paddle
def test_the_default_passes_give_what_the_built_in_ones_do(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    graph = explorer.example("digits_int8")
    ours, theirs = explorer.trace(graph), replay(graph)
    assert not list(tmp_path.iterdir())
    assert (theirs.backend, theirs.failure, theirs.first_wrong()) == ("paddle", None, None)
    assert differences(ours.result, theirs.result) == []
    assert repr(list(theirs.scales)) == repr(list(ours.scales))
    assert [(p.op.kind, p.precision) for p in theirs.placements] == [
        (p.op.kind, p.precision) for p in ours.placements
    ]
    assert [run.converged for run in theirs.history.runs].count(False) >= 1
    assert "DeleteQuantDequant" in theirs.steps[0].pattern


@needs_paddle
@pytest.mark.parametrize("name", ["digits_cnn", "digits_int8_legacy"])
def test_the_predictors_pipeline_replays(name):
    trace = replay(explorer.example(name), "onednn")
    assert trace.check().tally["wrong"] == trace.tally["unchecked"] == 0
    assert trace.result.find("onednn_op.fused_conv2d")
    assert "constant_folding_pass" in trace.skipped_passes
    assert "constant_folding_pass" in " ".join(trace.notes)
    assert "svg" in trace.steps[0]._repr_html_()


@needs_paddle
@pytest.mark.parametrize("has_file", [True, False])
def test_a_legacy_model_keeps_its_variable_names_and_its_outputs(has_file):
    graph = explorer.example("digits_int8_legacy")
    graph.sources = graph.sources if has_file else ()
    first = replay(graph, []).result
    names = [{value.name for op in each for value in op.outputs} - {""} for each in (first, graph)]
    assert names[0] & names[1]
    assert np.allclose(explorer.run(first)[0], explorer.run(graph)[0], atol=1e-5)


@needs_paddle
def test_a_fault_of_paddles_is_wrong():
    step = replay(explorer.example("faulty_cast"), "identity_op_clean").first_wrong()
    assert "RemoveRedundantCastPattern" in step.pattern


@needs_paddle
def test_a_pass_without_patterns_gives_connected_groups():
    b, x = start()
    graph = b.finish(b.op("add", b.op("relu", x), b.op("relu", x)))
    (step,) = replay(graph, "common_subexpression_elimination_pass").steps
    assert step.verdict == "exact"
    assert "may hold several matches" in step.notes[0]


@needs_paddle
def test_an_unknown_pass_gets_the_nearest_name():
    with pytest.raises(ExplorerError, match="Did you mean 'conv2d_bias_fuse_pass'"):
        replay(small_network(), "conv2d_bias_fuze_pass")


@needs_paddle
def test_an_error_keeps_the_earlier_steps():
    b, x = start((2, 3, 4))
    y = b.op("transpose", b.op("transpose", scale(b, x, 1.0), perm=[0, 2, 1]), perm=[0, -1, 1])
    trace = replay(b.finish(y), "clean")
    assert trace.failure.pass_name == "remove_redundant_transpose_pass"
    assert "axis" in trace.failure.message
    assert trace.failure.message.rstrip(".") in trace.notes[0]
    assert [step.verdict for step in trace.steps] == ["exact"]


@needs_paddle
def test_a_crash_names_the_pass():
    b, x = start((1, 4, 4, 4))
    y = b.add("leaky_relu", [conv(b, x)], {"negative_slope": Double(0.1)}, [x.type]).output
    failure = replay(b.finish(y), "conv_activation_onednn_fuse_pass").failure
    assert (failure.pass_name, failure.ending) == ("conv_activation_onednn_fuse_pass", "crash")
    assert "Segmentation fault" in failure.message


@needs_paddle
def test_a_hang_keeps_the_earlier_steps(tmp_path, monkeypatch):
    python = tampered(tmp_path, "time.sleep(600)")
    limit_a_hang(monkeypatch, python)
    trace = replay(small_network(), "clean", paddle_python=python)
    assert (trace.failure.pass_name, trace.failure.ending) == ("matmul_scale_fuse_pass", "hang")
    assert len(trace.steps) == 1


@needs_paddle
def test_a_weight_that_a_pass_overwrites_is_seen(tmp_path):
    action = (
        "w = self.scope.var('w').get_tensor(); w.set(numpy.array(w).T.copy(), paddle.CPUPlace())"
    )
    trace = replay(small_network(), "clean", paddle_python=tampered(tmp_path, action))
    assert trace.first_wrong().pass_name == "matmul_scale_fuse_pass"
    assert np.array_equal(trace.result.weights["w"], normal(4, 4).T)


@needs_paddle
def test_a_graph_without_weights_replays_until_a_pass_reads_one():
    graph = explorer.example("digits_int8")
    graph.weights = {}
    assert replay(graph, "onednn_placement_pass").steps
    with pytest.raises(ExplorerError, match="reads weights"):
        replay(graph, "quant")


@pytest.mark.skipif(not OTHER_PADDLE, reason="EXPLORER_OTHER_PADDLE names no interpreter")
def test_another_paddle_replays_a_newer_file():
    trace = replay(explorer.example("digits_cnn"), "onednn", paddle_python=OTHER_PADDLE)
    assert trace.failure is None
    assert trace.check().tally["wrong"] == trace.tally["unchecked"] == 0
    assert trace.result.find("onednn_op.fused_conv2d")


@needs_paddle
@pytest.mark.corpus
@pytest.mark.parametrize("name", ["ppocrv4_rec", "ppocr_det"])
def test_real_models_replay_one_match_at_a_time(corpus, name):
    folder = corpus / "models" / name
    assert_sound_and_split(replay(folder, "onednn", feeds=folder / "feeds.npz"))


@needs_paddle
@pytest.mark.corpus
def test_bf16_on_a_loop_crashes_paddle_and_not_us(corpus):
    trace = replay(corpus / "models" / "slanet", "bf16")
    assert trace.failure.pass_name == "cpu_bfloat16_placement_pass"
    assert {step.pass_name for step in trace.steps} == {"onednn_placement_pass"}
