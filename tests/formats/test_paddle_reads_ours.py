import numpy as np
import pytest

from explorer import load, save
from tests.formats.graphs import WEIGHT, branch_without_else, counting_loop, dense, with_scales
from tests.formats.paddle_runner import run_in_paddle

pytestmark = pytest.mark.paddle

ROW = np.array([[1, 2, 3]], "float32")
DENSE = (2 * ROW + 1) @ WEIGHT + [0.5, -0.5]


@pytest.mark.parametrize(
    ("make", "x", "expected"),
    [
        (dense, ROW, DENSE),
        (with_scales, ROW, DENSE),
        (counting_loop, [3], [12]),
        (branch_without_else, [-3], [-6]),
        (branch_without_else, [3], [3]),
    ],
    ids=["dense", "scales", "loop", "branch taken", "branch skipped"],
)
def test_built_graphs(make, x, expected, tmp_path):
    (output,) = run_in_paddle(save(make(), tmp_path), {"x": np.array(x, "float32")})
    np.testing.assert_array_equal(output, expected)


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["ppocrv4_rec", "slanet", "if_else"])
def test_real_models(name, corpus, tmp_path):
    folder = corpus / "models" / name
    outputs = run_in_paddle(save(load(folder), tmp_path), dict(np.load(folder / "feeds.npz")))
    for output, expected in zip(outputs, np.load(folder / "expected.npz").values(), strict=True):
        np.testing.assert_allclose(output, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
