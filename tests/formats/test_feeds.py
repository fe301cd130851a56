import numpy as np
import pytest

import explorer
from explorer.executor.seeded import seeded_feeds
from explorer.formats.feeds import read_feeds, read_samples
from explorer.ir import Builder
from tests.executor.recordings import assert_close

X = np.array([[1, -2, 3]], np.float32)


def model(dtype="float32"):
    b = Builder("model")
    return b.finish(b.op("abs", b.input("x", [-1, 3], dtype)))


def test_every_form_of_feed_gives_the_declared_array(tmp_path):
    np.savez(tmp_path / "a.npz", x=X)
    np.save(tmp_path / "b.npy", X)
    forms = [{"x": X.tolist()}, {"x": X.astype(np.float64)}, X, str(tmp_path / "a.npz")]
    samples = [*read_samples(model(), forms), *read_samples(model(), tmp_path)]
    assert len(samples) == 6
    for sample in samples:
        assert_close(sample["x"], X, 0)


@pytest.mark.parametrize(
    ("feeds", "cause"),
    [
        ({"image": X}, "named 'image', but model takes 'x'"),
        ({"x": X.T}, r"shape \[3, 1\]"),
        ({"x": [["a", "b", "c"]]}, "not numbers"),
        ({"x": [[1, 2, 3], [1]]}, "different lengths"),
        ({"x": X / 2}, "cannot hold"),
        (3, "by input name"),
        ([], "empty"),
    ],
)
def test_unusable_feeds_name_the_cause(feeds, cause):
    with pytest.raises(explorer.ExplorerError, match=cause):
        read_samples(model("int64"), feeds)


def test_unreadable_files_are_named(tmp_path):
    with pytest.raises(explorer.ExplorerError, match="holds no"):
        read_samples(model(), tmp_path)
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04")
    np.savez(tmp_path / "pickled.npz", x=np.array([{}]))
    for name in ("absent.npz", "cut.npz", "pickled.npz"):
        with pytest.raises(explorer.ExplorerError, match=name):
            read_feeds(model(), tmp_path / name)


def test_seeded_feeds_repeat_and_say_so():
    first, second = explorer.run(model()), explorer.run(model())
    assert first.seeded
    assert not explorer.run(model(), {"x": X}).seeded
    assert_close(first[0], second[0], 0)


def test_dynamic_sizes_are_ones_on_which_the_model_runs():
    b = Builder()
    product = b.op("matmul", b.input("x", [-1, -1]), b.weight("w", np.ones((48, 2), np.float32)))
    assert seeded_feeds(b.finish(product))["x"].shape == (2, 48)
