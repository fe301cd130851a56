import numpy as np
import pytest

from explorer import ExplorerError, examples, run, save
from explorer.examples import example, example_feeds, example_names, shipped
from tests.formats.paddle_runner import run_in_paddle

NAMES = ["attention", "digits_cnn", "digits_int8", "digits_int8_legacy", "faulty_cast"]
FLOAT_NAMES = [name for name in NAMES if "int8" not in name]


def expected(name):
    with np.load(shipped(f"assets/examples/{name}/expected.npz")) as outputs:
        return outputs["arr_0"]


def test_only_readable_examples_are_offered():
    assert example_names() == NAMES


@pytest.mark.parametrize("get", [example, example_feeds])
@pytest.mark.parametrize("name", ["resnet", "../examples/attention", "", None])
def test_an_unknown_name_lists_the_known_ones(get, name):
    with pytest.raises(ExplorerError, match="attention, digits_cnn, digits_int8"):
        get(name)


@pytest.mark.parametrize("name", NAMES)
def test_an_example_has_its_weights_and_samples(name):
    graph = example(name)
    assert (graph.name, graph.missing_weights) == (name, [])
    assert graph.inputs["image"].type.admits(example_feeds(name)["image"].shape)
    assert graph.sample_feeds == shipped(f"assets/examples/{name}/feeds.npz")


@pytest.mark.parametrize("name", NAMES)
def test_an_example_is_really_trained(name):
    labels = np.load(shipped(f"assets/examples/{name}/labels.npy"))
    assert (expected(name).argmax(1) == labels).mean() > 0.9


@pytest.mark.parametrize("name", NAMES)
def test_our_executor_gives_paddles_outputs(name):
    (output,) = run(example(name), example_feeds(name))
    np.testing.assert_allclose(output, expected(name), rtol=0, atol=1e-4)


def test_ops_name_their_layers():
    assert example("digits_cnn").find("conv2d")[0].layer == "ConvBlock/Conv2D"


def test_the_examples_are_small_and_hold_no_source_paths():
    files = [path.read_bytes() for path in shipped("assets/examples").glob("*/*")]
    assert 0 < sum(map(len, files)) < 1_000_000
    assert not any(b"op_callstack" in content or b'.py"' in content for content in files)


def test_an_installed_package_uses_its_own_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "_PACKAGE", tmp_path)
    (tmp_path / "_shipped" / "notebooks").mkdir(parents=True)
    assert shipped("notebooks") == tmp_path / "_shipped" / "notebooks"
    with pytest.raises(ExplorerError, match="has no assets/examples"):
        example("attention")


@pytest.mark.paddle
@pytest.mark.parametrize("name", FLOAT_NAMES)
def test_paddles_clean_up_changes_only_the_faulty_example(name, tmp_path):
    program = save(example(name), tmp_path)
    (output,) = run_in_paddle(program, example_feeds(name), ["identity_op_clean_pass"])
    error = np.abs(output - expected(name)).max()
    assert error > 0.1 if name == "faulty_cast" else error < 1e-4
