"""Control flow, in-place ops and bf16 placement."""

import numpy as np
import pytest

import explorer
from explorer.executor import interpreter
from explorer.executor.bf16 import round_to_bf16
from explorer.executor.kernels import convolution
from explorer.executor.registry import UNROUNDED
from explorer.ir import Builder
from tests.executor.one_op import compute
from tests.executor.recordings import assert_close

X = np.random.default_rng(0).standard_normal((8, 8), np.float32)
W = np.random.default_rng(1).standard_normal((8, 8), np.float32)
BF16 = {"mkldnn_data_type": "bfloat16"}


@pytest.mark.parametrize(("flag", "expected"), [(True, np.abs(X)), (False, X * X)])
def test_if_runs_one_branch(flag, expected):
    b = Builder()
    x = b.input("x", X.shape)
    choice = b.add("if", [b.input("flag", [], "bool")], types=[x.type], block_args=[[], []])
    for block, name in zip(choice.blocks, ["abs", "square"], strict=True):
        with b.inside(block):
            b.add("cf.yield", [b.op(name, x)])
    assert_close(explorer.run(b.finish(choice.output), {"x": X, "flag": flag})[0], expected, 0)


def doubling_up_to_100():
    b = Builder()
    x, limit = b.input("x", [1]), b.op("full", value=100.0)
    loop = b.add("while", [b.op("less_than", x, limit), x], types=[x.type], block_args=[[x.type]])
    with b.inside(loop.blocks[0]) as (carried,):
        doubled = b.op("add", carried, carried)
        b.add("cf.yield", [b.op("less_than", doubled, limit), doubled])
    return b.finish(loop.output)


@pytest.mark.parametrize(("start", "end"), [(3, 192), (500, 500)])
def test_while_carries_its_values(start, end):
    assert explorer.run(doubling_up_to_100(), {"x": [start]})[0].tolist() == [end]


def test_an_endless_loop_is_stopped(monkeypatch):
    monkeypatch.setattr(interpreter, "MAX_ITERATIONS", 20)
    with pytest.raises(explorer.ExplorerError, match="did not end"):
        explorer.run(doubling_up_to_100(), {"x": [0]})


def test_an_in_place_op_overwrites_its_operand_but_not_the_callers_array():
    b = Builder()
    x = b.input("x", X.shape)
    earlier = b.op("assign", x)
    b.op("relu_", x)
    feed = X.copy()
    before, after = explorer.run(b.finish(earlier, b.op("assign", x)), {"x": feed})
    assert_close(before, X, 0)
    assert_close(after, np.maximum(X, 0), 0)
    assert_close(feed, X, 0)


def test_a_vector_gives_back_its_items():
    b = Builder()
    x = b.input("x", X.shape)
    vector = b.op("builtin.combine", x, b.weight("w", W))
    item = b.add("builtin.slice", [vector], {"index": 1}, [x.type]).output
    assert_close(explorer.run(b.finish(item), {"x": X})[0], W, 0)


def placed_matmul(**attrs):
    b = Builder()
    return b.finish(
        b.op("onednn_op.matmul", b.input("x", X.shape), b.weight("w", W), **BF16, **attrs)
    )


def test_a_placed_op_rounds_its_inputs_and_its_output():
    exact = (round_to_bf16(X).astype(np.float64) @ round_to_bf16(W)).astype(np.float32)
    assert_close(explorer.run(placed_matmul(force_fp32_output=True), {"x": X})[0], exact, 1e-6)
    assert_close(explorer.run(placed_matmul(), {"x": X})[0], round_to_bf16(exact), 0)


def test_placement_does_nothing_without_rounding():
    (out,) = interpreter.Interpreter(placed_matmul(), {"x": X}, UNROUNDED).run()
    assert_close(out, X @ W, 1e-6)


def test_a_placed_ops_settings_stay_float32():
    b = Builder()
    scaled = b.op("onednn_op.scale", b.input("x", X.shape), b.op("full", value=1.003), **BF16)
    expected = round_to_bf16(round_to_bf16(X) * np.float32(1.003))
    assert_close(explorer.run(b.finish(scaled), {"x": X})[0], expected, 0)


def test_without_rounding_only_casts_to_integers_lose_anything():
    assert_close(compute("cast", X, dtype="bfloat16", arithmetic=UNROUNDED), X, 0)
    assert_close(compute("cast", X, dtype="int32", arithmetic=UNROUNDED), X.astype(np.int32), 0)


@pytest.mark.parametrize("block", [1, 100, 700, 2500])
@pytest.mark.parametrize("groups", [1, 2, 4])
def test_a_convolution_is_the_same_in_blocks_of_any_size(monkeypatch, block, groups):
    random = np.random.default_rng(2)
    x, weight = random.normal(size=(3, 4, 7, 6)), random.normal(size=(8, 4 // groups, 3, 3))
    whole = compute("conv2d", x, weight, groups=groups, paddings=[1, 0])
    monkeypatch.setattr(convolution, "_DENSE_BLOCK", block)
    monkeypatch.setattr(convolution, "_DEPTHWISE_BLOCK", block)
    assert_close(compute("conv2d", x, weight, groups=groups, paddings=[1, 0]), whole, 1e-12)
