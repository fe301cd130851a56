"""Every pass of the real predictor, on PIR programs."""

from collections import Counter

import numpy as np
import pytest

import explorer
from explorer.formats.text import read_dump
from explorer.ir.attrs import Double
from explorer.passes.targets import GENERAL_PASSES
from explorer.replay.optimising import optimise
from explorer.replay.process import PaddleProcess
from tests.support.small import conv, loop, normal, start
from tests.support.transformers import export

needs_paddle = pytest.mark.paddle


def follow(model, target, feeds=None, **more):
    return explorer.trace(model, feeds=feeds, target=target, backend="paddle", **more)


def assert_follows(trace):
    dumps = optimise(trace.request.graph, trace.request.setup, PaddleProcess()).dumps
    theirs = read_dump(dumps[-1], "last")
    assert Counter(op.name for op in trace.result) == Counter(op.name for op in theirs)
    assert (trace.skipped_passes, trace.failure) == ([], None)
    assert trace.check().tally["wrong"] == 0
    assert trace.tally["unchecked"] < 0.02 * len(trace.steps)


@needs_paddle
@pytest.mark.parametrize("target", ["cpu", "onednn", "bf16"])
def test_the_trace_ends_on_the_predictors_last_program(target):
    trace = follow(explorer.example("attention"), target)
    assert_follows(trace)
    names = [pass_.name for pass_ in trace.request.passes]
    assert tuple(names[-len(GENERAL_PASSES) :]) == GENERAL_PASSES
    assert ("onednn_placement_pass" in names) == (target != "cpu")
    if target == "bf16" and "cpu_bfloat16_pass" not in names:
        assert trace.outcome == "inconclusive"
        assert "does not enable bf16" in trace.findings[0].summary


@needs_paddle
def test_a_transformer_is_followed(tmp_path):
    program = export(tmp_path, ["llama"])["llama"]
    trace = follow(program, "onednn", program.with_name("feeds.npz"))
    assert_follows(trace)
    assert trace.outcome == "pass"
    assert min(each.own_sqnr_db for each in trace.run_predictor().ops) > 90


@needs_paddle
@pytest.mark.corpus
@pytest.mark.parametrize(("name", "ops"), [("ppocrv4_rec", 454), ("slanet", 412)])
def test_real_models_are_followed(corpus, name, ops):
    folder = corpus / "models" / name
    trace = follow(folder, "onednn", folder / "feeds.npz")
    assert len(trace.result) == ops
    # slanet's loop makes its checks slow, so they end where the general passes begin.
    first = next(run for run in trace.history.runs if run.name in GENERAL_PASSES)
    between = [step for step in trace.steps[: first.start] if step.pass_name == "between passes"]
    assert len(between) <= 1
    if not between:
        assert_follows(trace)


@needs_paddle
def test_a_pass_is_listed_once_however_many_blocks_there_are():
    b, x = start()
    looping = b.finish(loop(b, x, 2, lambda carried, _: b.op("relu", carried)))
    names = [pass_.name for pass_ in follow(looping, "cpu").request.passes]
    assert len(names) == len(set(names)) == 10


@needs_paddle
def test_a_folded_constant_has_paddles_values_and_a_deleted_pass_does_not_run():
    b, x = start()
    weight = normal(4, 4)
    constant = b.op("transpose", b.op("exp", b.weight("w", weight)), perm=[1, 0])
    graph = b.finish(b.op("multiply", x, constant))
    trace = follow(graph, "cpu")
    (folded,) = trace.result.find("parameter")
    assert trace.result.weights[folded.output.label] == pytest.approx(np.exp(weight).T, rel=1e-6)
    assert trace.check().tally["unchecked"] == 0
    assert follow(graph, "cpu", delete_passes="constant_folding_pass").result.find("transpose")
    with pytest.raises(explorer.ExplorerError, match="Did you mean 'inplace_pass'"):
        follow(graph, "cpu", delete_passes=["in_place_pass"])


@needs_paddle
def test_the_gpu_list_says_that_no_kernel_ran_and_shows_a_broken_program():
    b, x = start()
    products = [b.op("tanh", b.op("matmul", x, b.weight(name, normal(4, 4)))) for name in "abc"]
    trace = follow(b.finish(*products), "gpu")
    assert any("No GPU kernel was run" in note for note in trace.notes)
    assert trace.first_wrong().pass_name == "horizontal_fuse_pass"
    assert "before they are defined" in trace.findings[0].summary


@needs_paddle
def test_an_invalid_program_is_no_fault_of_the_first_pass():
    b, x = start((1, 2, 4, 4))
    lacking_operands = b.add("nearest_interp", [x], {"scale": [2.0, 2.0]}, [x.type]).output
    with pytest.raises(explorer.ExplorerError, match=r"cannot load small: .* size of inputs"):
        follow(b.finish(lacking_operands), "cpu")


@needs_paddle
def test_a_full_temporary_folder_is_no_fault_of_paddles(monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", full)
    with pytest.raises(explorer.ExplorerError, match="no fault of Paddle's"):
        follow(explorer.example("attention"), "cpu")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"target": "onedn", "backend": "paddle"}, "Did you mean 'onednn'"),
        ({"target": "cpu", "backend": "paddle", "passes": "clean"}, "takes the place of passes"),
        ({"delete_passes": ["inplace_pass"]}, "Say which with target="),
        ({"target": "int8"}, "backend='paddle'"),
        ({"target": "cpu", "backend": "paddle", "delete_passes": [3]}, "names of passes"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(explorer.ExplorerError, match=words):
        explorer.trace(explorer.example("attention"), **arguments)


@needs_paddle
def test_a_crash_comes_with_paddles_trace():
    b, x = start((1, 4, 4, 4))
    graph = b.finish(b.op("leaky_relu", conv(b, x), negative_slope=Double(0.1)))
    finding = follow(graph, "onednn").findings[0]
    assert (finding.kind, finding.pass_name) == ("crash", "conv_activation_onednn_fuse_pass")
    assert "C++ trace, innermost first: pir::FloatAttribute::data ←" in finding.summary
