"""A target blames the right thing, gives a cure that was tried, and reduces the fault."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import explorer
from explorer.ir.attrs import Double
from tests.support.small import loop, normal, start

pytestmark = pytest.mark.paddle
OTHER_PADDLE = os.environ.get("EXPLORER_OTHER_PADDLE")
needs_two = pytest.mark.skipif(not OTHER_PADDLE, reason="EXPLORER_OTHER_PADDLE is not set")


def follow(graph):
    return explorer.trace(graph, target="onednn", backend="paddle")


def two_readers():
    b, x = start()
    product = b.op("matmul", x, b.weight("w", normal(4, 4)))
    return b.finish(b.op("cos", product), b.op("atan", product))


def overwriting_loop():
    b, x = start()
    body = lambda carried, _: b.op("add", b.op("cos", carried), carried)  # noqa: E731
    return b.finish(b.op("relu", loop(b, b.op("relu", x), 3, body)))


def low_threshold():
    b, x = start()
    return b.finish(
        b.op("relu", b.op("softplus", b.op("tanh", x), beta=Double(2), threshold=Double(0.5)))
    )


def resized():
    b, x = start((1, 2, 4, 4))
    attrs = {"scale": [Double(2)] * 2, "interp_method": "nearest", "data_format": "NCHW"}
    attrs |= {"out_d": -1, "out_h": -1, "out_w": -1, "align_corners": False, "align_mode": 1}
    return b.finish(b.op("nearest_interp", b.op("relu", x), None, None, None, **attrs))


@pytest.mark.parametrize("make", [two_readers, overwriting_loop])
def test_an_overwritten_tensor_is_the_fault_of_the_inplace_pass(make):
    trace = follow(make())
    faults = [each for each in trace.findings if each.severity == "fail"]
    assert {(each.kind, each.pass_name) for each in faults} == {("rewrite", "inplace_pass")}
    assert all('config.delete_pass("inplace_pass") avoids' in each.advice for each in faults)


def test_a_kernel_fault_names_its_op_and_keeps_onednn_for_the_others(tmp_path):
    trace = follow(low_threshold())
    finding, report = trace.findings[0], trace.run_predictor()
    assert (trace.outcome, finding.kind, finding.op.kind) == ("fail", "kernel", "softplus")
    assert [each.op.kind for each in report.ops if each.is_astray] == ["fused_softplus"]
    assert finding.advice.startswith("Export the model with softplus computed in float64")
    assert trace.reduce(tmp_path / "fault").in_paddle
    trace.to_html(tmp_path / "page.html")
    assert trace.review.measured.startswith("Measured in Paddle 3.3.1: SQNR")


def test_the_command_follows_a_target_and_reduces_its_fault(tmp_path):
    def command(*arguments):
        path = explorer.save(two_readers(), tmp_path / "readers.json")
        more = "--target", "onednn", "--backend", "paddle", "--json"
        line = [sys.executable, "-m", "explorer", *arguments, path, *more]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        return done.returncode, json.loads(done.stdout)

    code, data = command("check", "--delete-pass", "inplace_pass")
    assert (code, data["outcome"], data["target"]) == (0, "pass", "onednn")
    assert data["predictor"]["latency_ms"] > 0
    code, data = command("reduce", "--out", tmp_path / "fault")
    assert (code, data["reproduces"]) == (0, True)


def test_the_built_in_passes_note_a_kernel_that_is_known_to_be_faulty():
    b, x = start((1, 4, 4, 4))
    slope = b.weight("slope", np.full(4, 0.25, np.float32))
    graph = b.finish(b.op("relu", b.op("prelu", b.op("relu", x), slope, mode="channel")))
    notes = [each for each in explorer.trace(graph, "bf16").findings if each.kind == "kernel"]
    assert [(each.severity, each.op.kind) for each in notes] == [("note", "prelu")]


@needs_two
def test_compare_names_the_op_that_broke_and_the_script_runs_in_both(tmp_path):
    found = explorer.compare(resized(), [OTHER_PADDLE, sys.executable])
    assert (found.outcome, found.op.kind) == ("fail", "nearest_interp")
    assert "It works in Paddle 3.0.0, and goes wrong in Paddle 3.3.1" in found._repr_html_()
    found.traces[1].reduce(tmp_path / "fault")
    script = tmp_path / "fault" / "reproduce.py"
    runs = (subprocess.run([each, script], check=False) for each in (OTHER_PADDLE, sys.executable))
    assert [run.returncode for run in runs] == [0, 1]


@needs_two
def test_compare_passes_over_attributes_that_only_changed_their_spelling():
    found = explorer.compare(explorer.example("digits_cnn"), [OTHER_PADDLE, sys.executable], "cpu")
    assert (found.outcome, found.first_difference) == ("pass", None)
    assert (found.added, found.dropped) == ([], [])
