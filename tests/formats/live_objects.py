"""Run by test_live.py in a process of its own, since it imports Paddle."""

import sys

import numpy as np
import paddle
import pytest

import explorer

X = np.random.default_rng(0).normal(size=(2, 4)).astype("float32")


class Gated(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear, self.norm = paddle.nn.Linear(4, 4), paddle.nn.BatchNorm1D(4)
        self.dropout = paddle.nn.Dropout()

    def forward(self, x, gate=None):
        out = self.dropout(self.norm(self.linear(x)))
        return out if gate is None else out * gate


def state(layer):
    return (
        [each.training for each in layer.sublayers(include_self=True)],
        [(name, each.name, each.numpy().tolist()) for name, each in layer.state_dict().items()],
        type(layer.forward),
        paddle.in_dynamic_mode(),
        dict(paddle.base.unique_name.generator.ids),
        len(paddle.static.default_main_program().global_block().ops),
        paddle.static.global_scope().find_var(layer.linear.weight.name),
    )


def a_layer_is_traced_and_left_alone():
    layer = Gated()
    layer.linear.eval()
    before = state(layer)
    paddle.seed(1)
    trace = explorer.trace(layer, "clean", {"gate": X + 1, "x": paddle.to_tensor(X)})
    drawn = paddle.rand([2]).tolist()
    assert state(layer)[:4] == before[:4]
    paddle.seed(1)
    assert drawn == paddle.rand([2]).tolist()
    before = state(layer)
    dynamic = explorer.trace(layer, [], [X, X[:1]]).result
    assert state(layer) == before
    assert (trace.name, trace.outcome) == ("Gated", "pass")
    assert layer.linear.weight.name in trace.result.weights
    assert dynamic.inputs["x"].shape == (-1, 4)
    layer.eval()
    expected = layer(paddle.to_tensor(X)).numpy()
    assert explorer.run(layer, X.astype("float64"))[0] == pytest.approx(expected, abs=1e-5)
    converted = paddle.jit.to_static(layer, full_graph=True)
    assert explorer.run(converted, X)[0] == pytest.approx(expected, abs=1e-5)


def a_layer_that_cannot_be_exported_is_refused():
    with pytest.raises(explorer.ExplorerError, match="Gated is a Layer, so it needs sample inputs"):
        explorer.trace(Gated())
    with pytest.raises(explorer.ExplorerError, match="Paddle cannot export Gated"):
        explorer.trace(Gated(), feeds=X[:, :3])


def a_program_is_read_with_its_scope():
    layer = Gated()
    paddle.enable_static()
    main, startup, scope = paddle.static.Program(), paddle.static.Program(), paddle.static.Scope()
    with paddle.static.program_guard(main, startup):
        out = paddle.tanh(paddle.nn.Linear(4, 3)(paddle.static.data("x", [2, 4])))
    executor, text = paddle.static.Executor(paddle.CPUPlace()), str(main)
    executor.run(startup, scope=scope)
    found = explorer.run((main, scope), X)
    assert str(main) == text
    (expected,) = executor.run(main, {"x": X}, [out], scope=scope)
    assert found[0] == pytest.approx(expected, abs=1e-6)
    assert "The scope holds no" in explorer.trace(main).findings[0].advice
    assert explorer.run(layer, X)[0].shape == (2, 4)
    assert not paddle.in_dynamic_mode()


def exporting_again_leaves_a_loaded_model_as_it_was(folder):
    def export():
        paddle.jit.save(paddle.nn.Linear(4, 4), f"{folder}/m", [paddle.static.InputSpec([2, 4])])

    export()
    graph = explorer.load(folder)
    before = explorer.run(graph, X)[0]
    export()
    assert np.array_equal(explorer.run(graph, X)[0], before)
    with pytest.raises(explorer.ExplorerError, match="Give the path"):
        explorer.run(paddle.jit.load(f"{folder}/m"), X)


a_layer_is_traced_and_left_alone()
a_layer_that_cannot_be_exported_is_refused()
exporting_again_leaves_a_loaded_model_as_it_was(sys.argv[1])
a_program_is_read_with_its_scope()
