"""Logs and pairs of programs as traces."""

import subprocess
import sys

import pytest

import explorer
from explorer.replay.align import align
from tests.support import small
from tests.support.random_graphs import random_graph

BANNER = "===----===\n        IRPrinting on builtin.module {} {} pass\n===----===\n"
PREDICT = """
import sys
from paddle.inference import Config, create_predictor
config = Config(*sys.argv[1:])
config.enable_onednn()
config.switch_ir_debug(True)
create_predictor(config)
"""


def log_of(trace):
    """What Paddle would print around each pass of `trace`."""
    parts = []
    for run in trace.history.runs:
        graphs = (explorer.rewrite.Cursor(trace.history).seek(n) for n in (run.start, run.stop))
        for moment, graph in zip(("before", "after"), graphs, strict=True):
            parts.append(f"{BANNER.format(moment, run.name)}{graph}\n\n")
            parts.append(f"\x1b[1m\x1b[35m--- Running PIR pass [{run.name}]\x1b[0m\n")
    return "".join(parts)


def write(tmp_path, text):
    (tmp_path / "run.log").write_text(text, encoding="utf-8")
    return tmp_path / "run.log"


def test_a_log_opens_as_a_trace_that_finds_the_wrong_rewrite(tmp_path):
    original = explorer.trace(explorer.example("faulty_cast"), "clean")
    trace = explorer.trace(write(tmp_path, log_of(original)))
    assert [run.name for run in trace.history.runs] == [r.name for r in original.history.runs]
    assert [op.name for op in trace.result] == [op.name for op in original.result]
    assert trace.first_wrong().pass_name == "identity_op_clean_pass"
    assert "The text holds no weights, so the checks use seeded ones." in trace.notes


@pytest.mark.parametrize("name", ["attention", "digits_int8"])
def test_a_log_of_sound_passes_has_no_wrong_step(tmp_path, name):
    trace = explorer.trace(write(tmp_path, log_of(explorer.trace(explorer.example(name)))))
    assert trace.check().tally["wrong"] == 0
    assert trace.tally["exact"] > 0


def test_a_log_takes_the_models_weights(tmp_path):
    model = explorer.example("digits_int8")
    path = write(tmp_path, log_of(explorer.trace(model, "quant")))
    trace = explorer.trace(explorer.load(path, model.sources[1]), feeds=model.sample_feeds)
    assert trace.notes == []
    assert set(small.verdicts(trace)) == {"exact", "lossy"}


def test_passes_run_on_the_first_program_of_a_log(tmp_path):
    path = write(tmp_path, log_of(explorer.trace(explorer.example("attention"), "clean")))
    assert len(explorer.trace(path, "remove_redundant_transpose_pass").steps) == 1


@pytest.mark.parametrize(
    ("ending", "note"),
    [
        (lambda text: text[: text.rindex("(%5)")], "The log is cut off"),
        (lambda text: text[: text.rindex("IRPrinting")], "Paddle may have failed here"),
        (
            lambda text: text + log_of(explorer.trace(explorer.example("digits_cnn"), "clean")),
            "another program",
        ),
    ],
    ids=["cut off", "crashed", "two models"],
)
def test_what_comes_before_a_bad_ending_is_kept(tmp_path, ending, note):
    text = log_of(explorer.trace(explorer.example("attention"), "clean"))
    trace = explorer.trace(write(tmp_path, ending(text)))
    assert "matmul_scale_fuse_pass" in [step.pass_name for step in trace.steps]
    assert note in trace.history.runs[-1].notes[0]


@pytest.mark.paddle
def test_the_log_of_paddles_predictor_opens(tmp_path):
    command = [sys.executable, "-c", PREDICT, *explorer.example("digits_cnn").sources]
    with (tmp_path / "run.log").open("w") as log:
        subprocess.run(command, stdout=log, stderr=log, check=True, cwd=tmp_path)
    trace = explorer.trace(tmp_path / "run.log").check()
    fusions = [step for step in trace.steps if step.pass_name == "conv2d_bn_onednn_fuse_pass"]
    assert [step.verdict for step in fusions] == ["close", "close"]
    assert trace.tally["wrong"] == 0
    assert str(trace.drift) == "not measured, because the folded constants have no values"
    assert min(drift.sqnr_db for drift in trace.drifts if drift.max_abs >= 0) > 100


def test_a_graph_does_not_differ_from_itself_or_from_its_text():
    graph = random_graph(3)
    assert len(explorer.diff(graph, graph).steps) == 0
    assert len(align(graph, explorer.parse(str(graph)))) == len(graph)


def test_separate_changes_are_separate_steps():
    graph = explorer.example("digits_int8")
    trace = explorer.diff(graph, explorer.trace(graph, "quant").result)
    assert len(trace.steps) > 10
    assert set(small.verdicts(trace)) == {"exact", "lossy"}


def test_a_changed_weight_is_a_step(tmp_path):
    first, second = explorer.example("attention"), explorer.example("attention")
    second.weights["linear_1.w_0"] = second.weights["linear_1.w_0"] * 1.01
    (step,) = explorer.diff(first, explorer.save(second, tmp_path / "b.json")).steps
    assert step.verdict == "wrong"
    assert "linear_1.w_0" in step.verdict.reason


def test_unrelated_programs_can_be_compared():
    b, x = small.start()
    other = b.finish(b.op("relu", x))
    trace = explorer.diff(explorer.example("attention"), other)
    assert [op.name for op in trace.result] == [op.name for op in other]
    assert trace.first_wrong() is not None


@pytest.mark.parametrize("seed", [157, 1], ids=["weights in a branch", "an unread constant"])
def test_a_program_does_not_differ_from_itself(seed):
    graph = random_graph(seed, hazards=False)
    assert len(explorer.diff(graph, graph).steps) == 0


@pytest.mark.parametrize("seed", [*range(20), 36, 115, 121, 146, 157])
def test_pairing_invents_no_fault(seed):
    graph = random_graph(seed, hazards=False)
    for passes in ("quant", "clean", "bf16"):
        trace = explorer.diff(graph, explorer.trace(graph, passes).result)
        assert [(step, step.notes) for step in trace.steps if step.verdict == "wrong"] == []
