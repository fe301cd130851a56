"""`pir-explorer fuzz` writes a folder for each cause, and each reproduces."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import explorer
from explorer.fuzz import hunting
from explorer.fuzz.examiners import PredictorExaminer, StepExaminer
from explorer.fuzz.pipelines import Pipeline
from explorer.fuzz.programs import realise
from explorer.fuzz.sketch import ROOT, WHOLE, Sketch
from tests.fuzz.test_generator import plainest


def only(monkeypatch, *programs):
    """Has the hunt try just these."""

    class Fixed:
        is_hit = True

        def __init__(self, program):
            self.program = program

    monkeypatch.setattr(Pipeline, "grower", lambda *_: map(Fixed, programs))


def varied(program, *entries):
    return realise(Sketch({**program.sketch.entries, **dict(entries)}))


def test_a_few_seconds_on_a_built_in_target(command, tmp_path):
    code, out, _ = command(
        "fuzz", "--target", "onednn", "--seconds", 4, "--out", tmp_path, "--json"
    )
    report = json.loads(out)
    assert (code, report["format"]) == (1, 1) and report["programs"] > 0
    for fault in report["faults"]:
        folder = Path(fault["folder"])
        assert (folder / "report.txt").read_text("utf-8").startswith(fault["summary"])
        again = explorer.trace(folder, feeds=folder / "feeds.npz", target="onednn")
        assert (fault["kind"], fault["pass"]) in [(f.kind, f.pass_name) for f in again.findings]


def test_sound_passes_exit_0(command, tmp_path):
    passes = "common_subexpression_elimination_pass,dead_code_elimination_pass"
    code, out, _ = command("fuzz", "--passes", passes, "--seconds", 1, "--out", tmp_path)
    assert code == 0 and out.startswith("Found no fault in the built-in common_sub")
    assert not any(tmp_path.iterdir())


@pytest.mark.paddle
def test_the_real_predictor_survives_a_crash_and_tells_causes_apart(command, tmp_path, monkeypatch):
    twice = [plainest(*kinds, "add", "matmul") for kinds in (("tanh", "abs"), ("abs", "sigmoid"))]
    bias = ((0, 0, 0), "shape of y"), "a vector along the last axis"
    only(
        monkeypatch,
        plainest("tanh", "leaky_relu", "conv2d"),
        plainest("relu", "conv2d"),
        *(varied(program, bias) for program in twice),
        varied(plainest("softplus"), ((ROOT, "threshold"), 0.5), ((WHOLE, "rank"), 5)),
    )
    code, out, _ = command("fuzz", "--backend", "paddle", "--out", tmp_path, "--json")
    faults = json.loads(out)["faults"]
    assert code == 1 and all(fault["in_paddle"] for fault in faults)
    assert [(fault["kind"], fault["pass"]) for fault in faults] == [
        ("crash", "conv_activation_onednn_fuse_pass"),
        ("rewrite", "fc_activation_fuse_pass"),
        ("kernel", "onednn_placement_pass"),
    ]
    assert faults[0]["summary"].endswith("crash on conv2d → leaky_relu.")
    assert faults[2]["program"] == "softplus(x, threshold=0.5), with x: [2, 3, 4]"
    folder = Path(faults[1]["folder"])
    assert 'delete_pass("fc_activation_fuse_pass") avoids it' in (folder / "report.txt").read_text()
    script = subprocess.run([sys.executable, folder / "reproduce.py"], capture_output=True)
    assert script.returncode == 1 and b"Fault: an output is off" in script.stdout


@pytest.mark.paddle
def test_a_fault_that_a_fresh_paddle_does_not_show_is_left_out(command, tmp_path, monkeypatch):
    only(monkeypatch, plainest("relu"))
    ghost = hunting.Sighting("kernel", None, "ghost", "It is haunted", "")
    monkeypatch.setattr(PredictorExaminer, "examine", lambda *_: ghost)
    code, out, _ = command("fuzz", "--backend", "paddle", "--out", tmp_path)
    assert code == 0 and "Left out: 1 more fault" in out
    assert not any(tmp_path.iterdir())


@pytest.mark.paddle
def test_legacy_programs_meet_the_legacy_passes(command, tmp_path, monkeypatch):
    only(monkeypatch, plainest("relu", "abs", "conv2d"))
    _, out, _ = command("fuzz", "--backend", "paddle", "--legacy", "--out", tmp_path)
    assert "conv_activation_onednn_fuse_pass makes the predictor give wrong values" in out
    assert next(tmp_path.glob("*/inference.pdmodel"))


def test_an_interrupt_keeps_what_was_found_beside_earlier_files(command, tmp_path, monkeypatch):
    (tmp_path / "01_mine").write_text("kept")
    wrong = varied(plainest("cast", "cast"), ((ROOT, "from"), "uint8"))
    only(monkeypatch, wrong, plainest("relu"))
    examine = StepExaminer.examine

    def interrupted(self, program):
        if program.graph.find("relu"):
            raise KeyboardInterrupt
        return examine(self, program)

    monkeypatch.setattr(StepExaminer, "examine", interrupted)
    code, out, _ = command("fuzz", "--passes", "clean", "--out", tmp_path)
    assert code == 1 and "It was stopped early." in out
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["01_mine", "02_identity_op_clean_pass"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target", "onednn", "--passes", "clean"], "takes the place of passes"),
        (["--target", "int8"], "needs an installed Paddle"),
        (["--legacy"], "needs an installed Paddle"),
        (["--target", "onedn"], "Did you mean 'onednn'?"),
        (["--seconds", "-1"], "seconds"),
        (["--out", __file__], "it is a file"),
    ],
)
def test_bad_options_are_named(command, tmp_path, options, words):
    code, _, errors = command("fuzz", "--out", tmp_path, *options)
    assert code == 2 and words in errors
