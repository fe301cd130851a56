"""The outcome that `check` prints first, and the exit code that goes with it."""

import json

import numpy as np
import pytest

import explorer
from tests.support.swaps import gaussian, start
from tests.tracing.test_findings import DIGITS, dense, rescaled


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    explorer.save(dense(), "dense.json")
    explorer.save(dense(), "bare.json").with_suffix(".pdiparams").unlink()
    explorer.save(rescaled("pool2d_0.tmp_0@scale", 0.02), "ruined.json")
    b, x = start(-1, 4)
    explorer.save(b.finish(b.op("custom_op.mystery", b.op("relu", x))), "mystery.json")
    np.savez("digits.npz", **DIGITS)
    for name, x in {
        "x": gaussian(2, 4),
        "nan": np.full((2, 4), np.nan),
        "empty": np.zeros((0, 4)),
    }.items():
        np.savez(f"{name}.npz", x=x)
    (right,) = explorer.run(dense(), "x.npz")
    np.savez("right.npz", right)
    np.savez("near.npz", right * 1.01)


@pytest.mark.parametrize(
    ("arguments", "outcome", "code"),
    [
        ("dense.json --strict", "pass", 0),
        ("dense.json --feeds x.npz --expected right.npz", "pass", 0),
        ("dense.json --feeds x.npz --expected near.npz", "fail", 1),
        ("dense.json --feeds x.npz --expected near.npz --min-sqnr 30", "pass", 0),
        ("dense.json --feeds x.npz --expected near.npz --passes clean --min-sqnr 50", "fail", 1),
        ("ruined.json --feeds digits.npz --passes quant", "warn", 0),
        ("ruined.json --feeds digits.npz --passes quant --strict", "warn", 1),
        ("ruined.json --feeds digits.npz --passes quant --min-sqnr 5", "fail", 1),
        ("bare.json", "inconclusive", 0),
        ("bare.json --strict", "inconclusive", 3),
        ("bare.json --min-sqnr 20", "inconclusive", 3),
        ("bare.json --min-sqnr 200", "inconclusive", 3),
        ("bare.json --feeds x.npz --expected right.npz", "inconclusive", 3),
        ("dense.json --feeds nan.npz --min-sqnr 90 --limit 0", "inconclusive", 3),
        ("dense.json --feeds empty.npz --min-sqnr 90 --limit 0", "inconclusive", 3),
        ("mystery.json --feeds x.npz --passes bf16 --min-sqnr 60", "inconclusive", 3),
    ],
)
def test_the_text_the_json_and_the_code_agree(command, folder, arguments, outcome, code):
    exit_code, out, _ = command("check", *arguments.split())
    assert (exit_code, out.split()[1]) == (code, f"{outcome}.")
    exit_code, out, _ = command("check", *arguments.split(), "--json")
    assert (exit_code, json.loads(out, parse_constant=pytest.fail)["outcome"]) == (code, outcome)


def test_a_limit_that_was_not_measured_shows_no_figure(command, folder):
    arguments = "check", "mystery.json", "--feeds", "x.npz", "--min-sqnr", "60"
    assert "dB" not in command(*arguments)[1]
    report = json.loads(command(*arguments, "--json")[1])
    assert (report["seeded"], report["accuracy"]["measured"]) == (True, False)


@pytest.mark.parametrize("verbose", [[], ["--verbose"]])
def test_each_line_with_a_figure_on_seeded_inputs_says_so(command, folder, verbose):
    _, out, _ = command("check", "ruined.json", "--min-sqnr", "5", *verbose)
    lines = [line for line in out.splitlines() if " dB" in line]
    assert len(lines) > 3
    assert [line for line in lines if "seeded" not in line] == []


def test_a_limit_also_holds_before_a_saturated_sigmoid(command, tmp_path):
    b, x = start(8, 8)
    logits = b.op("add", b.op("matmul", x, gaussian(8, 4)), np.float32([40] * 4))
    path = explorer.save(b.finish(b.op("sigmoid", logits)), tmp_path / "sure.json")
    code, out, _ = command("check", path, "--min-sqnr", "90")
    assert code == 1
    assert "The SQNR before the saturated sigmoid" in out


def test_findings_are_in_the_json(command):
    (finding,) = json.loads(command("check", "faulty_cast", "--json")[1])["findings"]
    assert finding.keys() >= {"severity", "kind", "summary", "advice", "pass", "step", "op"}
    assert (finding["pass"], finding["step"]) == ("identity_op_clean_pass", 0)


def test_only_verbose_lists_the_passes_that_did_nothing(command):
    assert "delete_quant_dequant" not in command("check", "digits_cnn")[1]
    assert "delete_quant_dequant" in command("check", "digits_cnn", "--verbose")[1]


@pytest.mark.paddle
def test_a_predictor_does_not_confirm_passes_that_could_not_be_checked(command, tmp_path):
    b, x = start()
    path = explorer.save(b.finish(b.op("lgamma", b.op("exp", x))), tmp_path / "gamma.json")
    arguments = "--backend", "paddle", "--passes", "clean", "--predictor"
    code, out, _ = command("check", path, *arguments)
    assert code == 3
    assert "The outputs rest on made-up values" in out
