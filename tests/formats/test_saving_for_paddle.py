"""Legacy files, and the warning that Paddle will not load a file."""

import warnings

import numpy as np
import pytest

import explorer
from explorer import ExplorerError
from explorer.formats.params import read_tensors
from tests.support.parity_cases import program
from tests.support.run_files import run_files

LEGACY = "digits_int8_legacy"


def warning_of(graph, path):
    with warnings.catch_warnings(record=True, action="always") as caught:
        saved = explorer.save(graph, path)
    return saved, " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize("name", ["", "inference", "inference.pdmodel"])
def test_a_legacy_model_saves_as_it_came(name, tmp_path):
    graph = explorer.example(LEGACY)
    assert warning_of(graph, tmp_path / name) == (tmp_path / "inference.pdmodel", "")
    assert (tmp_path / "inference.pdmodel").read_bytes() == graph.sources[0].read_bytes()
    old, new = (read_tensors(path) for path in (graph.sources[1], tmp_path / "inference.pdiparams"))
    assert [each.tobytes() for each in old] == [each.tobytes() for each in new]


def test_a_changed_legacy_program_is_written_afresh(tmp_path):
    graph = explorer.example(LEGACY)
    pool = graph.find("pool2d")[0]
    pool.attrs = {**pool.attrs, "pooling_type": "avg"}
    (saved,) = explorer.run(explorer.save(graph, tmp_path), explorer.example_feeds(LEGACY))
    assert np.array_equal(saved, explorer.run(graph)[0])
    assert not np.array_equal(saved, explorer.run(explorer.example(LEGACY))[0])


def test_a_half_translated_graph_is_refused(tmp_path):
    half = explorer.trace(explorer.example(LEGACY), "translate_to_pir").steps[5].after
    with pytest.raises(ExplorerError, match="both legacy and PIR ops"):
        explorer.save(half, tmp_path / "half")
    assert not list(tmp_path.iterdir())


def test_the_weights_of_a_pir_program_are_not_overwritten(tmp_path):
    explorer.save(explorer.example("digits_cnn"), tmp_path)
    with pytest.raises(ExplorerError, match=r"inference\.json"):
        explorer.save(explorer.example(LEGACY), tmp_path)


def test_a_translation_under_a_legacy_name_says_what_it_became(tmp_path):
    saved, text = warning_of(explorer.example("digits_cnn"), tmp_path / "new.pdmodel")
    assert saved.name == "new.pdmodel.json"
    assert "trace.model" in text


def test_a_model_without_weights_warns(tmp_path):
    graph = explorer.example("digits_cnn")
    graph.weights = {}
    assert "bare.json has no weights" in warning_of(graph, tmp_path / "bare")[1]


def test_a_weight_inside_a_loop_warns(tmp_path):
    graph = program(lambda n, x: n.loop(x, lambda v: n.op("add", v, n.parameter(4))))
    assert "is in a loop or a branch" in warning_of(graph, tmp_path / "loop")[1]


def test_the_command_prints_the_warning(command, tmp_path):
    code, _, errors = command("check", "attention", "--save", tmp_path / "a.json")
    assert code == 0
    assert "Paddle will not be able to load a.json: it cannot read onednn_op ops" in errors


@pytest.mark.paddle
def test_there_is_a_warning_just_when_paddle_fails(tmp_path):
    plain, quantised = explorer.example("digits_cnn"), explorer.example("digits_int8")
    graphs = [
        *(plain, quantised, explorer.example(LEGACY)),
        *(explorer.trace(plain, passes).result for passes in ("conv2d_bn_fuse", "bf16")),
        *(explorer.trace(plain, target=target).result for target in ("cpu", "onednn")),
        explorer.trace(quantised, "quant").result,
    ]
    saved = [warning_of(graph, tmp_path / f"model_{n}") for n, graph in enumerate(graphs)]
    np.savez(tmp_path / "feeds.npz", **explorer.example_feeds("digits_cnn"))
    found = run_files([path for path, _ in saved], tmp_path / "feeds.npz")
    assert [isinstance(each, str) or not each for each in found] == [bool(t) for _, t in saved]
