import json
import subprocess
import sys

import pytest
from PIL import Image

import explorer
from explorer.passes import PASSES


def test_a_sound_model_exits_0(command):
    code, out, err = command("check", "digits_cnn", "--passes", "clean")
    assert (code, err) == (0, "")
    assert out.endswith("1 step: 0 wrong, 1 exact.\n")


def test_a_fault_exits_1_and_is_described(command):
    code, out, _ = command("check", "faulty_cast")
    assert code == 1
    assert "Step 0 is wrong: identity_op_clean_pass, RemoveRedundantCastPattern" in out


def test_json_is_one_strict_object(command):
    code, out, _ = command("check", "digits_int8", "--json")
    report = json.loads(out, parse_constant=pytest.fail)
    assert (code, report["format"]) == (0, 1)
    assert [step["index"] for step in report["steps"]] == list(range(len(report["steps"])))
    assert {"pass", "pattern", "verdict"} <= report["steps"][0].keys()
    assert len(report["scales"]) == 21
    assert {row["precision"] for row in report["placements"]} == {"bfloat16", "float32"}


def test_html_is_written_beside_the_report(command, tmp_path):
    code, out, _ = command("check", "faulty_cast", "--json", "--html", tmp_path / "trace.html")
    assert (code, json.loads(out)["verdicts"]["wrong"]) == (1, 1)
    assert "faulty_cast" in (tmp_path / "trace.html").read_text(encoding="utf-8")


def test_the_saved_result_runs_like_the_traces(command, tmp_path):
    assert command("check", "digits_int8", "--save", tmp_path / "out.json")[0] == 0
    feeds = explorer.example_feeds("digits_int8")
    result = explorer.trace(explorer.example("digits_int8")).result
    saved = explorer.load(tmp_path / "out.json")
    assert (explorer.run(saved, feeds)[0] == explorer.run(result, feeds)[0]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "absent.json"], "Cannot load absent.json"),
        (["check", "attention", "--passes", "claen"], "Did you mean 'clean'"),
        (["check", "attention", "--feeds", "absent.npz", "--json"], "absent.npz"),
        (["check", "attention", "--metric", "absent.py:f"], "Cannot load the metric"),
        (["check", "attention", "--metric", "math:pi"], "no function 'pi'"),
        (["check", "attention", "--min-sqnr", "nan"], "--min-sqnr is nan"),
        (["lab", "absent.json"], "Cannot load absent.json"),
    ],
)
def test_bad_input_is_one_message_and_exits_2(command, arguments, message):
    code, out, err = command(*arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_images_can_be_the_feeds(command, tmp_path):
    Image.effect_noise((20, 30), 60).save(tmp_path / "noise.png")
    options = ["--images", tmp_path, "--size", "8,8", "--mean", "0.5", "--json"]
    code, out, _ = command("check", "digits_cnn", *options, "--channels", "L")
    assert (code, json.loads(out)["seeded"]) == (0, False)
    assert "shape [1, 3, 8, 8]" in command("check", "digits_cnn", *options, "--channels", "RGB")[2]
    code, out, _ = command("check", "digits_cnn", "--images", tmp_path)
    assert (code, "No normalisation was given" in out) == (0, True)


@pytest.mark.parametrize(
    ("options", "code", "text"),
    [
        (["--min-sqnr", "30"], 0, "Against the float32 run: SQNR"),
        (["--min-sqnr", "90"], 1, "is under the limit of 90"),
        (["--limit", "1e-6"], 1, "The largest difference"),
        (["--metric", "errors.py:flips", "--limit", "0"], 0, "The metric is 0,"),
        (["--metric", "errors.py:gap", "--limit", "1e-6"], 1, "is over the limit of 1e-06"),
    ],
)
def test_a_broken_limit_exits_1(command, tmp_path, monkeypatch, options, code, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "errors.py").write_text(
        "flips = lambda a, b: (a[0].argmax(-1) != b[0].argmax(-1)).mean()\n"
        "gap = lambda a, b: abs(a[0] - b[0]).max()\n"
    )
    exit_code, out, _ = command("check", "digits_cnn", *options)
    assert exit_code == code
    assert text in out


def test_pins_keep_ops_in_float32(command):
    _, out, _ = command("check", "digits_cnn", "--pin", "matmul", "--pin", "ConvBlock_1", "--json")
    pinned = [row["op"] for row in json.loads(out)["placements"] if row["cause"] == "pinned"]
    assert pinned == ["conv2d #20", "relu #22", "pool2d #24", "matmul #26", "matmul #31"]


def test_passes_lists_every_pass(command):
    code, out, _ = command("passes")
    assert code == 0
    assert all(name in out for name in PASSES)


def test_checking_imports_neither_paddle_nor_jupyter():
    script = (
        "import sys, explorer; explorer.trace(explorer.example('attention')).check(); "
        "print(sorted({'paddle', 'IPython', 'ipywidgets', 'pygraphviz'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_step_that_every_scan_repeats_is_one_loss(command, tmp_path):
    b = explorer.Builder()
    orphan = b.op("relu", b.op("sin", b.input("x", [4, 4])))
    path = explorer.save(b.finish(b.op("sin", orphan)), tmp_path / "orphan.json")
    _, out, _ = command("check", path, "--passes", "bf16", "--verbose")
    losses = [line.partition(": ")[2] for line in out.splitlines() if " at step " in line]
    assert "did not converge" in out
    assert 0 < len(losses) == len(set(losses))


@pytest.mark.parametrize("name", [[], ["check"], ["reduce"], ["compare"], ["lab"]])
def test_each_command_has_its_help(command, name):
    code, out, _ = command(*name, "--help")
    assert (code, out.startswith("Usage: pir-explorer")) == (0, True)
