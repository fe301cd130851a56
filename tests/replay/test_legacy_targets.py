"""The passes that the predictor runs on a `.pdmodel`, in Paddle 3 and in Paddle 2.6."""

import re
import subprocess
import sys
from collections import Counter
from functools import cache

import pytest

import explorer
from explorer.evaluate.samples import Samples
from explorer.formats.legacy.reader import read_legacy_program
from explorer.ir.legacy import LEGACY
from explorer.passes.targets import Setup
from explorer.replay.legacy import replay_legacy
from explorer.replay.process import PaddleProcess
from explorer.tracing import Trace
from tests.legacy.optimised import recorded, write_given
from tests.legacy.predict import predict

FEEDS = {"x": recorded()["x"]}
SOUND = [("transformer", "cpu"), ("moves", "onednn"), ("others", "int8")]


@pytest.fixture(scope="module", params=[pytest.param("3", marks=pytest.mark.paddle), "2"])
def python(request):
    return sys.executable if request.param == "3" else request.getfixturevalue("legacy_paddle")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("legacy")


@cache
def follow(case, target, python, folder):
    path = write_given(case, folder)
    return explorer.trace(path, feeds=FEEDS, target=target, backend="paddle", paddle_python=python)


def unnumbered(name):
    """Paddle numbers the variables that it adds in an order that may differ between runs."""
    return re.sub(r"/\d+$", "", name)


def outline(graph):
    """Each op by what it reads and writes, with the attributes that int8 and fusion set."""
    told = ("Scale", "Scale_in", "Scale_out", "Scale_weights", "fuse_activation")
    return Counter(
        (
            op.name,
            frozenset(unnumbered(value.name) for value in (*op.inputs, *op.outputs) if value),
            repr([op.attrs[key] for key in told if op.attrs.get(key) not in (None, "", 1, [1])]),
        )
        for op in graph
        if op.name.startswith(LEGACY)
    )


def test_the_last_program_is_the_predictors(python, folder, tmp_path):
    jobs = [(write_given(case, folder), target) for case, target in SOUND]
    for job, (last, _) in zip(SOUND, predict(python, jobs, FEEDS["x"], tmp_path), strict=True):
        real, _ = read_legacy_program(last.read_bytes(), "real")
        assert outline(follow(*job, python, folder).result) == outline(real), job


@pytest.mark.parametrize(("case", "target"), SOUND)
def test_sound_steps_are_checked_and_short_to_read(case, target, python, folder):
    trace = follow(case, target, python, folder).check()
    assert trace.failure is None
    assert trace.tally["wrong"] == trace.tally["unchecked"] == 0
    assert bool(trace.tally["lossy"]) == (target == "int8")
    assert max(len(step.summary) for step in trace.steps) < 300


def test_defaults_that_paddle_spells_out_are_no_steps(python, folder):
    steps = follow("transformer", "cpu", python, folder).steps
    assert [step.summary for step in steps if "dnn" in step.summary] == []
    assert sum(step.pass_name == "fc_fuse_pass" for step in steps) == 8


def test_an_activation_that_moves_across_a_concat_is_one_step(python, folder):
    steps = follow("moves", "onednn", python, folder).steps
    (step,) = [s for s in steps if "activation" in s.pass_name and "concat" in s.pattern]
    assert step.summary.count('fuse_activation = "relu"') == 2


def test_a_rescaled_filter_that_is_shared_is_wrong(python, folder):
    step = follow("shared_filter", "cpu", python, folder).first_wrong()
    assert step.pass_name == "conv_bn_fuse_pass"
    assert "also reads" in step.verdict.reason


def test_int8_scales_take_the_place_of_the_models_own(python, folder):
    trace = follow("quantised", "int8", python, folder)
    (removal,) = [run for run in trace.history.runs if run.name.startswith("quant_dequant")]
    assert ["never recorded" in row.flags for row in trace.scales_at(removal.stop)] == [False] * 2
    assert all(row.step is None and "It is the Scale" in row.note for row in trace.scales)
    assert [row.operand for row in trace.scales if "clips heavily" in row.flags] == ["W"]
    assert {op.output.dtype for op in trace.result.find("legacy.quantize")} == {"int8"}


@pytest.mark.paddle
def test_a_finding_says_where_int8_loses_the_accuracy_and_why(folder):
    trace = follow("quantised", "int8", sys.executable, folder)
    finding = next(each for each in trace.findings if each.kind == "loss")
    (layer,) = trace.result.find("legacy.fc")
    assert (finding.pass_name, finding.op) == ("cpu_quantize_pass", layer.label)
    assert f"{layer.label} gets Scale_in" in trace.steps[finding.step].summary
    assert "Its weight is rounded" in finding.summary
    assert "not from that column" in finding.summary


def test_the_bf16_passes_are_checked(python, folder):
    """They are listed by hand, since Paddle leaves them out on a CPU without AVX-512."""
    placement = "onednn_placement_pass" if python == sys.executable else "mkldnn_placement_pass"
    names = "cpu_bfloat16_placement_pass", "cpu_bfloat16_pass", "cpu_quantize_squash_pass"
    setup = Setup("onednn", listed=(placement, "fc_fuse_pass", *names))
    graph = explorer.load(write_given("transformer", folder))
    history = replay_legacy(graph, setup, PaddleProcess(python))
    trace = Trace(history, Samples(history, [FEEDS])).check()
    assert trace.failure is None
    assert trace.tally["wrong"] == trace.tally["unchecked"] == 0 < trace.tally["lossy"]
    assert {op.output.dtype for op in trace.result.find("legacy.quantize")} == {"bfloat16"}


def test_a_legacy_fault_is_reduced_to_a_script_for_both_versions(legacy_paddle, folder, tmp_path):
    trace = follow("shared_filter", "cpu", legacy_paddle, folder)
    assert 'config.delete_pass("conv_bn_fuse_pass") avoids' in trace.findings[0].advice
    assert trace.reduce(tmp_path).in_paddle
    assert subprocess.run([sys.executable, tmp_path / "reproduce.py"], check=False).returncode == 1


def test_a_deleted_legacy_pass_does_not_run(python, folder):
    arguments = {"target": "cpu", "backend": "paddle", "paddle_python": python}
    path = write_given("shared_filter", folder)
    trace = explorer.trace(path, feeds=FEEDS, delete_passes="conv_bn_fuse_pass", **arguments)
    assert trace.outcome == "pass"


def test_paddle_2_names_the_versions_that_read_pir(legacy_paddle):
    arguments = {"target": "cpu", "backend": "paddle", "paddle_python": legacy_paddle}
    with pytest.raises(explorer.ExplorerError, match=r"needs Paddle 3\.0 to 3\.3, .* has Paddle 2"):
        explorer.trace(explorer.example("attention"), **arguments)


@pytest.mark.paddle
@pytest.mark.corpus
def test_a_float_predictor_is_not_warned_of_scales_that_only_int8_needs(corpus):
    model = corpus / "models" / "legacy_ppocr_cls_fakequant"
    trace = explorer.trace(model, feeds=model / "feeds.npz", target="cpu", backend="paddle")
    assert any(row.flags == ("never recorded",) for row in trace.scales)
    assert [each.summary for each in trace.findings if "int8 back end" in each.advice] == []
