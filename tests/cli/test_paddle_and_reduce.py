import json

import pytest

import explorer
from tests.check.test_faults import negative_perm
from tests.support.hangs import limit_a_hang

PADDLE = ("--backend", "paddle")


def test_reduce_writes_a_program_that_is_still_wrong(command, tmp_path):
    code, out, _ = command("reduce", "faulty_cast", "--out", tmp_path / "small", "--json")
    assert (code, json.loads(out)["ops"].count("pd_op.cast")) == (0, 2)
    feeds = tmp_path / "small" / "feeds.npz"
    assert command("check", tmp_path / "small", "--feeds", feeds)[0] == 1


def test_reduce_says_when_there_is_no_fault(command, tmp_path):
    code, out, _ = command("reduce", "attention", "--out", tmp_path / "small")
    assert (code, (tmp_path / "small").exists()) == (1, False)
    assert "nothing to reduce" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "attention", "--predictor"], "Add --backend paddle"),
        (["check", "attention", "--passes", "onednn"], "backend"),
        (["check", "attention", *PADDLE, "--paddle-python", "absent"], "absent"),
        (["reduce", "attention", "--out", "out", "--step", "999"], "no step 999"),
    ],
)
def test_options_that_cannot_work_exit_2(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    code, _, err = command(*arguments)
    assert code == 2
    assert message in err


@pytest.mark.paddle
def test_a_replay_says_that_no_kernel_ran_and_how_to_avoid_its_fault(command):
    code, out, _ = command("check", "faulty_cast", *PADDLE, "--passes", "clean")
    assert code == 1
    assert "Paddle's kernels were not run" in out
    assert "identity_op_clean_pass is not in this predictor's pipeline" in out


@pytest.mark.paddle
def test_a_pass_that_throws_is_a_fault(command, tmp_path, monkeypatch):
    limit_a_hang(monkeypatch)
    path = explorer.save(negative_perm(), tmp_path / "model.json")
    code, out, _ = command("check", path, *PADDLE, "--passes", "clean", "--json")
    assert (code, json.loads(out)["failure"]["pass"]) == (1, "remove_redundant_transpose_pass")


@pytest.mark.paddle
@pytest.mark.corpus
def test_one_command_reduces_a_real_kernel_fault_to_its_op(command, corpus, tmp_path):
    model = corpus / "models" / "ppocr_det"
    options = [*PADDLE, "--passes", "onednn", "--predictor", "--feeds", model / "feeds.npz"]
    code, out, _ = command("reduce", model, "--out", tmp_path / "small", *options, "--json")
    assert code == 0
    assert json.loads(out)["ops"] == ["pd_op.data", "pd_op.nearest_interp", "pd_op.fetch"]
