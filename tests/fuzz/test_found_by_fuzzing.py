"""False alarms and false passes of the explorer's own, which generated programs showed."""

import numpy as np
import pytest

import explorer
from explorer.evaluate.sizes import other_sizes
from tests.fuzz.rules import relu_twice


def built(body, *shapes, dtype="float32"):
    b = explorer.Builder()
    inputs = [b.input(f"x{index}", shape, dtype) for index, shape in enumerate(shapes)]
    return b.finish(*body(b, *inputs))


def test_constant_feeds_do_not_make_a_sound_step_wrong():
    graph = built(lambda b, x: [b.op("abs", b.op("scale", x, -1.0))], [2, 3])
    trace = explorer.trace(graph, [relu_twice()], {"x0": np.full((2, 3), 3, "float32")})
    assert trace.steps[0].verdict == "unchecked"


def test_many_dynamic_axes_do_not_make_huge_feeds():
    graph = built(lambda b, x: [b.op("relu", x)], [-1] * 5)
    trace = explorer.trace(graph, "clean", {"x0": np.ones((2, 3, 4, 5, 6), "float32")})
    sizes = [trace.samples.terms.value(each["x0"]).size for each in other_sizes(trace.samples)]
    assert sizes and max(sizes) <= 2**21


@pytest.mark.parametrize(("last", "outcome"), [("unsqueeze", "pass"), ("atan", "fail")])
def test_a_view_of_shared_memory_harms_it_only_if_its_elements_change(last, outcome):
    def body(b, x):
        view = b.op("unsqueeze", shared := b.op("relu", x), [0])
        return b.op(last, view, *[[0]] * (last == "unsqueeze")), shared

    assert explorer.trace(built(body, [3, 4]), target="onednn").outcome == outcome


def test_a_transposed_tensor_is_overwritten_like_any_plain_one():
    def body(b, x):
        return [
            b.op(kind, shared)
            for shared in [b.op("transpose", x, perm=[1, 0])]
            for kind in ("cos", "atan")
        ]

    assert (
        explorer.trace(built(body, [3, 4]), target="onednn").first_wrong().pass_name
        == "inplace_pass"
    )


def test_a_linear_layer_in_float64_is_sound():
    def body(b, x):
        return [b.op("add", b.op("matmul", x, np.eye(4)), np.arange(4.0))]

    assert explorer.trace(built(body, [3, 4], dtype="float64"), target="onednn").outcome == "pass"


def test_a_step_that_is_wrong_at_other_sizes_is_reduced_with_those(tmp_path):
    def body(b, x, addend):
        return [b.op("add", b.op("matmul", x, np.eye(4)), addend)]

    feeds = {f"x{n}": np.random.default_rng(n).normal(size=(2, 3, 4)).astype("f") for n in (0, 1)}
    graph = built(body, [-1, 3, 4], [2, 3, 4])
    explorer.trace(graph, "matmul_elementwise_add_fuse_pass", feeds).reduce(tmp_path)
    assert np.load(tmp_path / "feeds.npz")["x0"].shape == (1, 3, 4)
