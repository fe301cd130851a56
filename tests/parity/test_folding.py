"""Constant folding against Paddle's predictor: what it folds, and that it runs what we fold."""

import json

import numpy as np
import pytest

import explorer
from tests.parity import folding
from tests.parity.folding import FOLDED, FOLDED_CORPUS, RECORDED_FOLDS
from tests.support.general_cases import FOLD, FUSE, MERGE, PRUNE

RECORDS = json.loads(RECORDED_FOLDS.read_text())


@pytest.mark.parametrize(
    "name", [*FOLDED, *(pytest.param(name, marks=pytest.mark.corpus) for name in FOLDED_CORPUS)]
)
def test_the_ops_that_paddle_folded_are_folded(name):
    assert folding.removed_here((FOLDED | FOLDED_CORPUS)[name]()) == RECORDS[name]


def test_most_records_hold_folds_and_one_a_failure():
    assert sum(map(bool, RECORDS.values())) >= 30
    assert RECORDS["small/twin_branches"] is None


@pytest.mark.paddle
def test_the_records_are_what_the_predictor_does(tmp_path):
    names = ["example/fused_cnn", "small/shared_list", "small/twin_branches", "random/0"]
    folders = folding.run_in_predictor({name: FOLDED[name]() for name in names}, tmp_path)
    assert [folding.removed_in_log(folders[n]) for n in names] == [RECORDS[n] for n in names]


@pytest.mark.paddle
def test_paddle_runs_the_folded_models(tmp_path):
    graphs = {name: explorer.example(name) for name in ("digits_cnn", "attention", "digits_int8")}
    graphs["loop"] = FOLDED["small/norm_in_loop"]()
    # The quantised weights are folded into floats, or Paddle could not run them.
    passes = ["delete_quant_dequant_linear_op_pass", FUSE, MERGE, FOLD, PRUNE]
    folded = {name: explorer.trace(graph, passes).result for name, graph in graphs.items()}
    for name, folder in folding.run_in_predictor(folded, tmp_path).items():
        assert (folder / "outputs.npz").exists(), (folder / "errors.txt").read_text()
        (expected,) = explorer.run(folded[name], folder / "feeds.npz")
        with np.load(folder / "outputs.npz") as outputs:
            np.testing.assert_allclose(outputs["arr_0"], expected, atol=1e-5, err_msg=name)


@pytest.mark.paddle
def test_the_faults_that_folding_copies_are_paddles(tmp_path):
    graphs = {n: FOLDED[f"small/{n}"]() for n in ("overwritten_weight", "accumulating_in_loop")}
    for name, folder in folding.run_in_predictor(graphs, tmp_path).items():
        folded = explorer.trace(graphs[name], FOLD).result
        (right,), (ours,) = (explorer.run(g, folder / "feeds.npz") for g in (graphs[name], folded))
        assert np.abs(ours - right).max() > 0.1
        with np.load(folder / "outputs.npz") as outputs:
            np.testing.assert_allclose(outputs["arr_0"], ours, atol=1e-5, err_msg=name)
